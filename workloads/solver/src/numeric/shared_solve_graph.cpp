// The factors stay where they are. A solved tile of the vectors goes to the ranks that multiply it,
// and each of those sends one sum for a tile to its home, which is the owner of its diagonal tile.
#include "numeric/shared_solve_graph.hpp"

#include "frontal/solve_kinds.hpp"
#include "numeric/steps.hpp"

namespace convoy::solver {
namespace {

using namespace frontal;

template <class T>
class SharedSolveGraph {
 public:
  SharedSolveGraph(Runtime& runtime, const RankAnalysis& analysis, const SharedData<T>& data,
                   const SharedUnknowns<T>& unknowns, int systems, bool is_transposed)
      : runtime_(runtime),
        rank_(runtime.rank()),
        analysis_(analysis),
        data_(data),
        unknowns_(unknowns),
        systems_(systems),
        sweep_{analysis.form, Direction::forward, is_transposed},
        post_(runtime),
        states_(analysis.tiling) {
    for (std::size_t outlet = 0; outlet < analysis.outlet_domains.size(); ++outlet)
      states_[analysis.outlet_domains[outlet]].x[0] = unknowns.own[analysis.outlet_nodes[outlet]];
  }

  void submit() {
    const auto end_step = [&] { post_.end_step(); };
    Timetable(analysis_, rank_, TreeOrder::children_first, 2, 1)
        .submit(
            runtime_, [&](Index front, int step) { forward(front, step); },
            [&](Index child) { hand_up(child); }, end_step);
    sweep_.direction = Direction::backward;
    Timetable(analysis_, rank_, TreeOrder::parents_first, 2, 2)
        .submit(
            runtime_, [&](Index front, int step) { backward(front, step); },
            [&](Index child) { hand_down(child); }, end_step);
  }

 private:
  /// Vectors that are to be added up, and their rows in the front.
  struct Terms {
    std::vector<Piece<T>> vectors;
    std::vector<Piece<Index>> maps;
  };

  /// All by tile.
  struct FrontState {
    std::map<Index, Terms> terms;      // At its home.
    std::map<Index, Piece<T>> x;       // At its home.
    std::map<Index, Piece<T>> copies;  // Of x, where it is multiplied.
    std::map<Index, Piece<T>> sums;    // Of this rank's products.
  };

  const TiledFront& present() const { return states_.front(); }
  FrontState& state() const { return states_.state(); }

  Shape shape_of(Range rows) const { return {systems_, rows.size()}; }
  Piece<Index> own_map(Index tile) const { return data_.maps[present().first_map + tile]; }

  /// The tile of the factors that takes one tile of the vectors to another.
  std::pair<Index, Index> joining(Index source, Index target) const {
    return sweep_.op() == Op::transposed ? std::pair(target, source) : std::pair(source, target);
  }

  int owner(Index source, Index target) const {
    const auto [i, j] = joining(source, target);
    return present().owner(i, j);
  }

  static void add_term(Terms& terms, Piece<T> vector, Piece<Index> map) {
    terms.vectors.push_back(vector);
    terms.maps.push_back(map);
  }

  Piece<T> sum_into(Piece<T> target, Index first_row, const Terms& terms) {
    runtime_.submit<StartUpdate<T>>(target, first_row, terms.vectors, terms.maps);
    return target;
  }

  Piece<T> new_sum(Range rows, const Terms& terms) {
    return sum_into(runtime_.temporary<T>(shape_of(rows)), rows.begin, terms);
  }

  Terms take_terms(Index tile) { return std::exchange(state().terms[tile], {}); }

  void send_out(Index source, Range targets) {
    Readers readers{{present().home(source)}};
    for (Index target = targets.begin; target < targets.end; ++target)
      readers.add(owner(source, target));
    Piece<T>& copy = state().copies[source] = state().x[source];
    for (const int reader : readers.ranks)
      copy = post_.move(present().home(source), reader, copy, shape_of(present().rows(source)));
  }

  void multiply(Index source, Range targets) {
    for (Index target = targets.begin; target < targets.end; ++target) {
      if (owner(source, target) != rank_) continue;
      const auto [sum, is_new] = state().sums.try_emplace(target);
      if (is_new) sum->second = new_sum(present().rows(target), {});
      const auto [i, j] = joining(source, target);
      submit_for<UpdateVector<T>>(systems_, runtime_, std::array{state().copies[source]},
                                  std::array{data_.factors[present().own_tile(i, j).piece]},
                                  sum->second, Coupling{sweep_.op(), 1, 0, 0});
    }
  }

  void send_home(Index target, Range sources) {
    Readers senders;
    for (Index source = sources.begin; source < sources.end; ++source)
      senders.add(owner(source, target));
    for (const int sender : senders.ranks) {
      const Piece<T> sum = post_.move(sender, present().home(target), state().sums[target],
                                      shape_of(present().rows(target)));
      if (present().home(target) == rank_) add_term(state().terms[target], sum, own_map(target));
    }
    state().sums.erase(target);
  }

  void solve_diagonal(Index k) {
    submit_for<SolveDiagonal<T>>(systems_, runtime_, data_.factors[present().own_tile(k, k).piece],
                                 0, data_.swaps[present().panel_piece[k]], state().x[k], 0, sweep_);
  }

  Piece<T> unknowns_of(Index k) const { return unknowns_.shared[present().panel_piece[k]]; }
  bool is_domain(Index front) const { return analysis_.fronts[front].kind == SharedFront::domain; }

  void forward(Index front, int step) {
    if (is_domain(front)) return;
    states_.turn_to(front);
    const Index panels = eliminated_panels(analysis_, front);
    const Index k = step / 2;
    const Range later{k + 1, present().tiles()};
    if (k == panels) {
      for (Index tile = present().panels; tile < present().tiles(); ++tile) {
        if (present().home(tile) == rank_)
          state().x[tile] = new_sum(present().rows(tile), take_terms(tile));
      }
    } else if (step % 2 == 0) {
      if (present().home(k) == rank_) {
        add_term(state().terms[k], unknowns_of(k), own_map(k));
        state().x[k] = new_sum(present().rows(k), take_terms(k));
        solve_diagonal(k);
      }
      send_out(k, later);
    } else {
      multiply(k, later);
      for (Index tile = k + 1; tile < (k + 1 < panels ? k + 2 : later.end); ++tile)
        send_home(tile, {0, k + 1});
    }
  }

  /// The boundary's tiles take the first two steps, as a panel's take the later ones.
  void backward(Index front, int step) {
    states_.turn_to(front);
    if (is_domain(front)) {
      if (present().tiles() > 0) sum_into(state().x[0], 0, take_terms(0));
      return;
    }
    const Index panels = eliminated_panels(analysis_, front);
    const Index k = panels - step / 2;
    for (Index tile = k; tile < (k == panels ? present().tiles() : k + 1); ++tile) {
      if (step % 2 == 1) {
        multiply(tile, {0, k});
        continue;
      }
      if (present().home(tile) == rank_) state().x[tile] = solve_backward(tile, panels);
      send_out(tile, {0, k});
    }
    if (step % 2 == 1 && k > 0) send_home(k - 1, {k, present().tiles()});
  }

  Piece<T> solve_backward(Index tile, Index panels) {
    const Range rows = present().rows(tile);
    if (tile >= present().panels) return new_sum(rows, take_terms(tile));
    if (tile >= panels) return sum_into(unknowns_of(tile), rows.begin, {});
    if (has_d(sweep_.form) || (dense::is_complex<T> && is_hermitian(sweep_.form))) {
      runtime_.submit<TurnBack<T>>(data_.d[present().panel_piece[tile]], state().x[tile], 0,
                                   sweep_.form);
    }
    add_term(state().terms[tile], state().x[tile], own_map(tile));
    state().x[tile] = sum_into(unknowns_of(tile), rows.begin, take_terms(tile));
    solve_diagonal(tile);
    return state().x[tile];
  }

  void hand_up(Index child) {
    states_.turn_to(child);
    const Index parent = analysis_.fronts[child].parent;
    if (analysis_.fronts[parent].kind == SharedFront::kept) return;
    for (const Segment& segment : present().segments) {
      const int from = present().home(segment.tile);
      const int to = analysis_.tiling.fronts[parent].home(segment.parent_tile);
      Piece<T> part;
      if (from == rank_)
        part = new_sum(segment.rows, {{state().x[segment.tile]}, {own_map(segment.tile)}});
      part = post_.move(from, to, part, shape_of(segment.rows));
      if (to == rank_)
        add_term(states_[parent].terms[segment.parent_tile], part, data_.maps[segment.parent_map]);
    }
  }

  void hand_down(Index child) {
    states_.turn_to(child);
    const Index parent = analysis_.fronts[child].parent;
    for (const Segment& segment : present().segments) {
      const int from = analysis_.tiling.fronts[parent].home(segment.parent_tile);
      const int to = present().home(segment.tile);
      Piece<T> part;
      if (from == rank_) {
        part = runtime_.temporary<T>(shape_of(segment.rows));
        runtime_.submit<GatherBoundary<T>>(part, data_.maps[segment.parent_tile_map],
                                           std::array{states_[parent].x[segment.parent_tile]});
      }
      part = post_.move(from, to, part, shape_of(segment.rows));
      if (to == rank_) add_term(state().terms[segment.tile], part, data_.maps[segment.own_map]);
    }
  }

  Runtime& runtime_;
  int rank_;
  const RankAnalysis& analysis_;
  const SharedData<T>& data_;
  const SharedUnknowns<T>& unknowns_;
  std::int64_t systems_;
  Sweep sweep_;
  Post<T> post_;
  FrontStates<FrontState> states_;
};

}  // namespace

template <class T>
void submit_shared_substitutions(Runtime& runtime, const RankAnalysis& analysis,
                                 const SharedData<T>& data, const SharedUnknowns<T>& unknowns,
                                 int systems, bool is_transposed) {
  SharedSolveGraph<T>(runtime, analysis, data, unknowns, systems, is_transposed).submit();
}

#define CONVOY_INSTANTIATE(T)                                                                    \
  template void submit_shared_substitutions(Runtime&, const RankAnalysis&, const SharedData<T>&, \
                                            const SharedUnknowns<T>&, int, bool)
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
