#include "numeric/rank_factors.hpp"

#include <map>

#include "numeric/conversions.hpp"
#include "numeric/shared_factor_graph.hpp"
#include "numeric/shared_solve_graph.hpp"
#include "numeric/solve_graph.hpp"

namespace convoy::solver {
namespace {

template <class W, class T>
class RankFactors final : public StaticFactors<W> {
 public:
  RankFactors(Runtime& runtime, const CsrMatrix<W>& matrix, const RowShare& share,
              RankAnalysis& analysis, const Pivoting& pivoting, double tiny)
      : runtime_(runtime),
        matrix_(matrix),
        share_(share),
        analysis_(analysis),
        pivoting_(pivoting),
        rule_{analysis.form, dense::raised_size<T>(tiny)} {
    runtime.together([&] {
      own_ = std::make_unique<FrontData<T>>(runtime, analysis.own);
      shared_ = std::make_unique<SharedData<T>>(runtime, analysis);
    });
    factorization_ = runtime.record(
        [&] { submit_shared_factorization(runtime, analysis, *own_, *shared_, tiny); });
  }

  PivotSummary compute() override {
    deal_entries();
    eliminate(runtime_, factorization_);
    PivotSummary own = own_pivots().summary();
    if (own.first_failure < infinity)
      own.first_failure = analysis_.label_at[static_cast<Index>(own.first_failure)];
    PivotSummary all;
    for (const PivotSummary& part : join_over_ranks<PivotSummary>(runtime_, {&own, 1}))
      all.add(part);
    return all;
  }

  PivotList<W> pivots() override {
    if (!share_.is_whole()) return own_pivots();
    return {widen_all(by_label(own_values(own_->d, shared_->d), has_d(rule_.form) ? 2 : 1)), rule_,
            kept_labels()};
  }

  std::vector<int> swaps() override {
    return by_label(own_values(own_->swaps, shared_->swaps), rule_.form == Form::cholesky ? 0 : 1);
  }

  bool is_permutation_odd() override {
    const std::int64_t swapped = std::ranges::count_if(own_values(own_->swaps, shared_->swaps),
                                                       [](int by) { return by != 0; });
    return is_odd(pivoting_.col_of_row) != (reduce_over_ranks(runtime_, swapped) % 2 == 1);
  }

  std::function<void(Piece<ForTasks<W>>)> inverse_tasks(int, bool) override { return {}; }

  void apply(Vectors<W>& b, bool is_transposed) override {
    const Sides sides(analysis_, is_transposed);
    const Side rows{analysis_.by_rows, pivoting_.row_exponents};
    const Side cols{analysis_.by_cols, pivoting_.col_exponents};
    const Side& in = sides.are_swapped ? cols : rows;
    const Side& out = sides.are_swapped ? rows : cols;
    std::vector<double> sizes = range_keepers<T>(b, analysis_.own_rows, in.exponents);
    if (is_narrow<T>) sizes = reduce_over_ranks(runtime_, std::move(sizes), Reduction::max);
    const Substitutions& plan = substitutions(b.width, sides.are_swapped);
    send_sides(b, in, sizes, sides.conjugates_in, plan.unknowns);
    run_and_wait(runtime_, plan.graph);
    fetch_solutions(plan.unknowns, out, sizes, sides.conjugates_out, b);
    if (!share_.is_whole()) return;
    b.values =
        join_over_ranks<W>(runtime_, {b[analysis_.own_rows.begin], b[analysis_.own_rows.end]});
  }

  std::vector<W> kept_front() override {
    struct Element {
      std::size_t place;
      W value;
    };
    const std::size_t size = kept_labels().size();
    if (size == 0) return {};
    const TiledFront& kept =
        analysis_.tiling.fronts[front_of(analysis_.fronts, kept_labels().begin)];
    std::vector<Element> own;
    runtime_.locally([&] {
      for (const TiledFront::Tile tile : kept.own_tiles) {
        const std::size_t corner = kept.rows(tile.i).begin + kept.rows(tile.j).begin * size;
        runtime_.inspect(shared_->factors[tile.piece], [&](View<const T> values) {
          for (int j = 0; j < values.cols(); ++j) {
            for (int i = 0; i < values.rows(); ++i)
              own.push_back({corner + i + j * size, widen(values(i, j))});
          }
        });
      }
    });
    std::vector<W> front(size * size);
    for (const auto& [place, value] : join_over_ranks<Element>(runtime_, own)) front[place] = value;
    mirror_lower(front, size, rule_.form);
    return front;
  }

 private:
  struct Side {
    const VectorRoute& route;
    const std::vector<int>& exponents;
  };

  struct Substitutions {
    SolvePasses passes;
    SharedUnknowns<T> unknowns;
    Graph graph;
  };

  void deal_entries() {
    const std::vector<int> col_exponents = share_.with_ghosts(pivoting_.col_exponents);
    const auto [begin, end] = analysis_.own_rows;
    std::vector<T> values;
    values.reserve(matrix_.row_starts[end] - matrix_.row_starts[begin]);
    for (Index row = begin; row < end; ++row) {
      for (auto at = matrix_.row_starts[row]; at < matrix_.row_starts[row + 1]; ++at) {
        values.push_back(narrow<T>(
            times_power_of_two(matrix_.values[at],
                               pivoting_.row_exponents[row] + col_exponents[matrix_.columns[at]])));
      }
    }
    const auto send_on = [&](const Route& route, const std::vector<std::uint32_t>& sources,
                             const Collection<T>& entries) {
      values = route.send([&](Route::Item at) { return values[at]; });
      auto source = sources.begin();
      runtime_.modify(entries, [&](std::size_t, View<T> piece) {
        for (T& entry : piece) entry = values[*source++];
      });
    };
    send_on(analysis_.to_fronts, analysis_.own.sources, own_->entries);
    send_on(analysis_.to_tiles, analysis_.tile_sources, shared_->entries);
  }

  /// Calls `visit(first own slot, x)` for each piece that has pivots.
  template <class Access, class Visit>
  void for_each_piece(const SharedUnknowns<T>& unknowns, Access access, Visit visit) const {
    std::size_t slot = 0;
    const auto next = [&](auto x) { visit(std::exchange(slot, slot + x.cols()), x); };
    access(unknowns.own, [&](std::size_t node, auto x) {
      if (analysis_.own.nodes[node].outlet == none) next(x);
    });
    access(unknowns.shared, [&](std::size_t, auto x) { next(x); });
  }

  void send_sides(const Vectors<W>& b, const Side& side, const std::vector<double>& sizes,
                  bool conjugates, const SharedUnknowns<T>& unknowns) {
    const auto list = [&](Index item, std::vector<T>& values) {
      const Index row = analysis_.own_rows.begin + item;
      const double scale = times_power_of_two(1.0, side.exponents[row]);
      for (int i = 0; i < b.width; ++i) {
        const W value = b[row][i] * scale / sizes[i];
        values.push_back(narrow<T>(conjugates ? conjugate(value) : value));
      }
    };
    const std::vector<T> arrived = side.route.route.template send_lists<T>(list);
    const std::vector<Index> arrival_at = inverse(side.route.own_slots);
    for_each_piece(
        unknowns, [&](const auto& pieces, auto use) { runtime_.modify(pieces, use); },
        [&](std::size_t first, View<T> x) {
          for (int j = 0; j < x.cols(); ++j)
            std::copy_n(&arrived[std::size_t{1} * arrival_at[first + j] * b.width], b.width,
                        &x(0, j));
        });
  }

  void fetch_solutions(const SharedUnknowns<T>& unknowns, const Side& side,
                       const std::vector<double>& sizes, bool conjugates, Vectors<W>& b) {
    const std::vector<Index> arrival_at = inverse(side.route.own_slots);
    std::vector<T> answers(arrival_at.size() * b.width);
    for_each_piece(
        unknowns, [&](const auto& pieces, auto use) { runtime_.inspect(pieces, use); },
        [&](std::size_t first, View<const T> x) {
          for (int j = 0; j < x.cols(); ++j)
            std::copy_n(&x(0, j), b.width,
                        &answers[std::size_t{1} * arrival_at[first + j] * b.width]);
        });
    side.route.route.reply(std::move(answers), b.width, [&](Index item, const T* x) {
      const Index row = analysis_.own_rows.begin + item;
      const double scale = times_power_of_two(1.0, side.exponents[row]);
      for (int i = 0; i < b.width; ++i) {
        const W value = widen(x[i]) * sizes[i] * scale;
        b[row][i] = conjugates ? conjugate(value) : value;
      }
    });
  }

  const Substitutions& substitutions(int width, bool is_transposed) {
    const std::pair key(width, is_transposed);
    if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
    // A wide plan holds as much memory as its vectors.
    if (width > 1) std::erase_if(plans_, [&](const auto& plan) { return plan.first.first > 8; });
    Substitutions plan{
        SolvePasses(analysis_.own, width),
        {own_collection<T>(runtime_, "unknowns", unknowns_layout(analysis_.own, width)),
         own_collection<T>(runtime_, "shared unknowns", by_shared_panel(analysis_.tiling, width))},
        {}};
    plan.graph = runtime_.record([&] {
      submit_substitutions(runtime_, analysis_.own, *own_, plan.passes, plan.unknowns.own,
                           is_transposed, [&] {
                             submit_shared_substitutions(runtime_, analysis_, *shared_,
                                                         plan.unknowns, width, is_transposed);
                           });
    });
    return plans_.emplace(key, std::move(plan)).first->second;
  }

  /// By own slot.
  template <class E>
  std::vector<E> own_values(const Collection<E>& of_domains, const Collection<E>& of_tiles) const {
    std::vector<E> values;
    for (const Collection<E>* pieces : {&of_domains, &of_tiles}) {
      runtime_.inspect(*pieces, [&](std::size_t, View<const E> piece) {
        values.insert(values.end(), piece.begin(), piece.end());
      });
    }
    return values;
  }

  template <class E>
  std::vector<E> by_label(const std::vector<E>& own, std::size_t per_slot) const {
    const std::vector<Index> labels = join_over_ranks<Index>(runtime_, analysis_.label_at);
    const std::vector<E> joined = join_over_ranks<E>(runtime_, own);
    std::vector<E> all(joined.size());
    for (std::size_t at = 0; at < joined.size(); ++at)
      all[labels[at / per_slot] * per_slot + at % per_slot] = joined[at];
    return all;
  }

  PivotList<W> own_pivots() const {
    // The kept front is the last, and so are its slots.
    const auto slots = static_cast<Index>(analysis_.label_at.size());
    const auto kept =
        std::ranges::count_if(analysis_.label_at, [labels = kept_labels()](Index label) {
          return label >= labels.begin && label < labels.end;
        });
    return {widen_all(own_values(own_->d, shared_->d)),
            rule_,
            {slots - static_cast<Index>(kept), slots}};
  }

  Range kept_labels() const {
    const auto kept = std::ranges::find(analysis_.fronts, SharedFront::kept, &SharedFront::kind);
    return kept == analysis_.fronts.end() ? Range{0, 0} : Range{kept->first, kept->end()};
  }

  Runtime& runtime_;
  const CsrMatrix<W>& matrix_;
  const RowShare& share_;
  const RankAnalysis& analysis_;
  const Pivoting& pivoting_;
  PivotRule rule_;
  std::unique_ptr<FrontData<T>> own_;
  std::unique_ptr<SharedData<T>> shared_;
  Graph factorization_;
  std::map<std::pair<int, bool>, Substitutions> plans_;
};

}  // namespace

template <class W>
std::unique_ptr<StaticFactors<W>> make_rank_factors(Runtime& runtime, const CsrMatrix<W>& matrix,
                                                    const RowShare& share, RankAnalysis& analysis,
                                                    const Pivoting& pivoting,
                                                    Arithmetic arithmetic) {
  const double tiny = tiny_for(arithmetic);
  if (arithmetic == Arithmetic::single) {
    return std::make_unique<RankFactors<W, InPrecision<W, float>>>(runtime, matrix, share, analysis,
                                                                   pivoting, tiny);
  }
  return std::make_unique<RankFactors<W, InPrecision<W, double>>>(runtime, matrix, share, analysis,
                                                                  pivoting, tiny);
}

#define CONVOY_INSTANTIATE(W)                                   \
  template std::unique_ptr<StaticFactors<W>> make_rank_factors( \
      Runtime&, const CsrMatrix<W>&, const RowShare&, RankAnalysis&, const Pivoting&, Arithmetic)
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
