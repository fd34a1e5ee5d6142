// A shared front is factorized tile by tile, right-looking, with one panel of look-ahead: the next
// panel is updated, factorized and on its way before the rest of the last update is submitted.
// Pivots are chosen within the diagonal tile.
#include "numeric/shared_factor_graph.hpp"

#include "frontal/factor_kinds.hpp"
#include "numeric/factor_graph.hpp"
#include "numeric/steps.hpp"

namespace convoy::solver {
namespace {

using namespace frontal;

constexpr Priority urgent{1};

/// What a panel's steps do, while the diagonal tile and then the others take their two hops.
enum Stage : std::uint8_t { factor_diagonal, pass_diagonal_on, solve_tiles, update_rest, stages };

template <class T>
class SharedFactorGraph {
 public:
  SharedFactorGraph(Runtime& runtime, const RankAnalysis& analysis, const FrontData<T>& own,
                    const SharedData<T>& data, double tiny)
      : runtime_(runtime),
        rank_(runtime.rank()),
        analysis_(analysis),
        own_(own),
        data_(data),
        rule_{analysis.form, tiny},
        post_(runtime, hold()),
        swaps_post_(runtime),
        states_(analysis.tiling) {}

  void submit() {
    runtime_.locally([&] {
      submit_factorization<T>(runtime_, analysis_.own, own_, rule_.tiny,
                              [&](Index outlet, const SumBlock<T>& sum) { drain(outlet, sum); });
    });
    Timetable(analysis_, rank_, TreeOrder::children_first, stages, 1)
        .submit(
            runtime_, [&](Index front, int step) { work(front, step); },
            [&](Index child) { hand_up(child); },
            [&] {
              swaps_post_.end_step(rule_.form != Form::cholesky);
              post_.end_step();
            });
  }

 private:
  static_assert(solve_tiles == Post<T>::hops && stages == 2 * Post<T>::hops);

  /// Of a child's Schur complement.
  struct SchurBlock {
    Piece<T> values;
    const Segment* down;
    const Segment* across;
  };

  /// What this rank has of a panel, or copies of it. Rights are U, or L, or L·D.
  struct Panel {
    Piece<T> diagonal;
    Piece<int> swaps;
    Piece<T> d;
    std::map<Index, Piece<T>> lefts;
    std::map<Index, Piece<T>> rights;
  };

  struct FrontState {
    std::map<std::pair<Index, Index>, std::vector<SchurBlock>> incoming;  // By tile.
    std::vector<Piece<T>> tiles;    // In step with the own tiles.
    std::vector<Piece<T>> drained;  // For a domain, its blocks.
    Panel last;
    Panel next;
  };

  bool is_lu() const { return rule_.form == Form::lu; }
  const TiledFront& tiling(Index front) const { return analysis_.tiling.fronts[front]; }

  /// On a GPU a message has memory of its own, which this would not hold back.
  typename Post<T>::Hold hold() {
    if (runtime_.has_gpu()) return {};
    return [this](Piece<T> target, Piece<T> earlier) {
      const std::array no_rows{last_of(data_.places)};
      runtime_.submit<Assemble<T>>(urgent, target, Corner{0, 0}, last_of(data_.places),
                                   last_of(data_.entries), std::array{earlier}, no_rows, no_rows,
                                   rule_.form);
    };
  }

  /// Column after column.
  template <class Visit>
  void for_each_block(const TiledFront& front, Visit visit) const {
    const std::span segments(front.segments);
    for (std::size_t col = 0; col < segments.size(); ++col) {
      for (const Segment& down : segments.subspan(is_lu() ? 0 : col)) visit(down, segments[col]);
    }
  }

  void drain(Index outlet, const SumBlock<T>& sum) {
    const Index domain = analysis_.outlet_domains[outlet];
    for_each_block(tiling(domain), [&](const Segment& down, const Segment& across) {
      states_[domain].drained.push_back(sum(down.rows, across.rows));
    });
  }

  void assemble(Piece<T> target, Corner corner, Index entries, const std::vector<Piece<T>>& sources,
                const std::vector<Piece<Index>>& rows, const std::vector<Piece<Index>>& cols) {
    const std::size_t list = entries == none ? data_.factors.size() : entries;
    runtime_.submit<Assemble<T>>(target, corner, data_.places[list], data_.entries[list], sources,
                                 rows, cols, rule_.form);
  }

  Piece<T> cut_out(const Segment& down, const Segment& across) {
    const Piece<T> whole = tile(down.tile, across.tile);
    if (down.rows.size() == present().rows(down.tile).size() &&
        across.rows.size() == present().rows(across.tile).size())
      return whole;
    const Piece<T> block = runtime_.temporary<T>({down.rows.size(), across.rows.size()});
    assemble(block, {down.rows.begin, across.rows.begin}, none, {whole},
             {data_.maps[present().first_map + down.tile]},
             {data_.maps[present().first_map + across.tile]});
    return block;
  }

  void hand_up(Index child) {
    states_.turn_to(child);
    const Index parent = analysis_.fronts[child].parent;
    const bool is_domain = analysis_.fronts[child].kind == SharedFront::domain;
    std::size_t next = 0;
    for_each_block(present(), [&](const Segment& down, const Segment& across) {
      const int from = present().owner(down.tile, across.tile);
      const int to = tiling(parent).owner(down.parent_tile, across.parent_tile);
      Piece<T> block;
      if (from == rank_) block = is_domain ? state().drained[next++] : cut_out(down, across);
      block = post_.move(from, to, block, {down.rows.size(), across.rows.size()});
      if (to != rank_) return;
      states_[parent].incoming[{down.parent_tile, across.parent_tile}].push_back(
          {block, &down, &across});
    });
    states_.erase(child);
  }

  const TiledFront& present() const { return states_.front(); }
  FrontState& state() const { return states_.state(); }

  void work(Index front, int step) {
    states_.turn_to(front);
    if (step == 0) assemble_own_tiles();
    const Index k = step / stages;
    if (k == eliminated_panels(analysis_, front)) {
      if (k > 0) update(state().next, {k, present().tiles()}, {});
    } else if (step % stages == factor_diagonal) {
      state().last = std::exchange(state().next, {});
      if (k > 0) update(state().last, {k, k + 1}, urgent);
      factorize_diagonal(k);
    } else if (step % stages == solve_tiles) {
      solve_panel(k);
    } else if (step % stages == update_rest && k > 0) {
      update(state().last, {k + 1, present().tiles()}, {});
    }
  }

  Shape shape_of(Index i, Index j) const {
    return {present().rows(i).size(), present().rows(j).size()};
  }

  /// No piece where it is another rank's.
  Piece<T> tile(Index i, Index j) const {
    if (present().owner(i, j) != rank_) return {};
    return state().tiles[&present().own_tile(i, j) - present().own_tiles.data()];
  }

  void assemble_own_tiles() {
    for (const auto [i, j, piece] : present().own_tiles) {
      std::vector<Piece<T>> sources;
      std::vector<Piece<Index>> rows;
      std::vector<Piece<Index>> cols;
      for (const auto [values, down, across] : state().incoming[{i, j}]) {
        sources.push_back(values);
        rows.push_back(data_.maps[down->parent_map]);
        cols.push_back(data_.maps[across->parent_map]);
      }
      state().tiles.push_back(piece == none ? runtime_.temporary<T>(shape_of(i, j))
                                            : data_.factors[piece]);
      assemble(state().tiles.back(), {present().rows(i).begin, present().rows(j).begin}, piece,
               sources, rows, cols);
    }
    state().incoming.clear();
  }

  /// Appends the owners of the tiles of row i from column `first` on, as far as it goes.
  void add_row(Index i, Index first, Readers& readers) const {
    for (Index j = first; j < (is_lu() ? present().tiles() : i + 1); ++j)
      readers.add(present().owner(i, j));
  }

  void add_column(Index j, Index first, Readers& readers) const {
    for (Index i = first; i < present().tiles(); ++i) readers.add(present().owner(i, j));
  }

  void factorize_diagonal(Index k) {
    Panel& panel = state().next;
    const Index width = present().rows(k).size();
    panel.swaps = last_of(data_.swaps);
    panel.d = last_of(data_.d);
    if (present().home(k) == rank_) {
      panel.diagonal = tile(k, k);
      panel.swaps = data_.swaps[present().panel_piece[k]];
      panel.d = data_.d[present().panel_piece[k]];
      if (is_lu()) {
        runtime_.submit<FactorPanel<T>>(urgent, panel.diagonal, panel.swaps, panel.d,
                                        Range{0, width}, rule_.tiny);
      } else {
        runtime_.submit<FactorSymmetric<T>>(urgent, panel.diagonal, panel.swaps, panel.d,
                                            has_d(rule_.form) ? dense::ldl_work_columns * width : 0,
                                            rule_);
      }
    }
    Readers readers;
    add_column(k, k, readers);
    if (is_lu()) add_row(k, k, readers);
    panel.diagonal = post_.spread(readers.ranks, panel.diagonal, {width, width});
    if (rule_.form != Form::cholesky)
      panel.swaps = swaps_post_.spread(readers.ranks, panel.swaps, {1, width});
    if (!has_d(rule_.form)) return;
    for (Index j = k + 1; j < present().tiles(); ++j) add_column(j, j, readers);
    panel.d = post_.spread(readers.ranks, panel.d, {2, width});
  }

  void solve_panel(Index k) {
    Panel& panel = state().next;
    // Only the lines in which this rank has a tile still to be done concern it.
    std::vector<bool> has_row(present().tiles());
    std::vector<bool> has_col(present().tiles());
    for (const auto [i, j, piece] : present().own_tiles) {
      if (std::min(i, j) >= k) has_row[i] = (is_lu() ? has_col : has_row)[j] = true;
    }
    for (Index line = k + 1; line < present().tiles(); ++line) {
      if (has_row[line]) {
        if (present().owner(line, k) == rank_) {
          runtime_.submit<SolveTile<T>>(urgent, panel.diagonal, panel.swaps, panel.d, tile(line, k),
                                        0, rule_.form);
        }
        Readers readers;
        add_row(line, k, readers);
        if (!is_lu()) add_column(line, line, readers);
        panel.lefts[line] = post_.spread(readers.ranks, tile(line, k), shape_of(line, k));
      }
      if (!has_col[line]) continue;
      if (present().owner(k, line) == rank_)
        runtime_.submit<SolveRows<T>>(urgent, panel.diagonal, panel.swaps, tile(k, line), 0);
      Readers readers;
      add_column(line, k, readers);
      panel.rights[line] = post_.spread(readers.ranks, tile(k, line), shape_of(k, line));
    }
  }

  Piece<T> right_of(Panel& panel, Index j, Priority priority) {
    if (is_lu()) return panel.rights.at(j);
    const Piece<T> l = panel.lefts.at(j);
    if (!has_d(rule_.form)) return l;
    const auto [right, is_new] = panel.rights.try_emplace(j);
    if (is_new) {
      right->second = runtime_.temporary<T>(runtime_.shape(l));
      runtime_.submit<WeighRows<T>>(priority, l, panel.d, right->second, 0, rule_.form);
    }
    return right->second;
  }

  /// Subtracts the panel's product from the own tiles whose lesser index is in `lines`.
  void update(Panel& panel, Range lines, Priority priority) {
    for (std::size_t index = 0; index < state().tiles.size(); ++index) {
      const auto [i, j, piece] = present().own_tiles[index];
      if (std::min(i, j) < lines.begin || std::min(i, j) >= lines.end) continue;
      const std::array left{panel.lefts.at(i)};
      const std::array right{right_of(panel, j, priority)};
      const auto depth = static_cast<int>(runtime_.shape(left[0]).cols);
      runtime_.submit<UpdateTile<T>>(
          priority, left, right, state().tiles[index],
          Update{0, is_lu() ? depth : 0, is_lu() ? Op::plain : mirror(rule_.form),
                 i == j ? wanted_of(rule_.form) : Wanted::all});
    }
  }

  Runtime& runtime_;
  int rank_;
  const RankAnalysis& analysis_;
  const FrontData<T>& own_;
  const SharedData<T>& data_;
  Rule rule_;
  Post<T> post_;
  Post<int> swaps_post_;
  FrontStates<FrontState> states_;
};

}  // namespace

template <class T>
void submit_shared_factorization(Runtime& runtime, const RankAnalysis& analysis,
                                 const FrontData<T>& own, const SharedData<T>& shared,
                                 double tiny) {
  SharedFactorGraph<T>(runtime, analysis, own, shared, tiny).submit();
}

#define CONVOY_INSTANTIATE(T)                                                                   \
  template void submit_shared_factorization(Runtime&, const RankAnalysis&, const FrontData<T>&, \
                                            const SharedData<T>&, double)
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
