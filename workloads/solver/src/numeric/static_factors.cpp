#include "numeric/static_factors.hpp"

#include <algorithm>
#include <map>

#include "dense/blas.hpp"
#include "numeric/conversions.hpp"
#include "numeric/factor_graph.hpp"
#include "numeric/front_tasks.hpp"
#include "numeric/solve_graph.hpp"

namespace convoy::solver {
namespace {

template <class W, class T>
class TypedFactors final : public StaticFactors<W> {
 public:
  TypedFactors(Runtime& runtime, const CsrMatrix<W>& matrix, ResidentMatrix<W>* resident,
               Analysis& analysis, const Pivoting& pivoting, double tiny)
      : runtime_(runtime),
        matrix_(matrix),
        resident_(resident),
        analysis_(analysis),
        pivoting_(pivoting),
        rule_{analysis.form, dense::raised_size<T>(tiny)},
        data_(runtime, analysis) {
    if (resident != nullptr) {
      entry_tasks_.emplace(runtime, analysis, data_.entries);
      pivot_tasks_.emplace(runtime, data_.d, kept_slots());
    }
    factorization_ = runtime.record([&] {
      if (entry_tasks_) entry_tasks_->submit(resident->values());
      submit_factorization(runtime, analysis, data_, tiny);
      if (pivot_tasks_) pivot_tasks_->submit(rule_);
    });
  }

  PivotSummary compute() override {
    if (pivot_tasks_) {
      const dense::blas::OneThread one_thread;
      resident_->update_resident();
      const Phase phase = runtime_.phase("eliminate");
      runtime_.run(factorization_);
      return runtime_.value(pivot_tasks_->summary());
    }
    const W* const values = matrix_.values.data();
    std::size_t next = 0;
    fill_each(data_.entries, [&](Index, View<T> entries) {
      const std::uint32_t* sources = analysis_.sources.data() + next;
      const std::int16_t* exponents = analysis_.exponents.data() + next;
      for (int at = 0; at < entries.size(); ++at)
        entries[at] = narrow<T>(times_power_of_two(values[sources[at]], exponents[at]));
      next += entries.size();
    });
    eliminate(runtime_, factorization_);
    return pivots().summary();
  }

  PivotList<W> pivots() override {
    return {widen_all(runtime_.gather(data_.d)), rule_, kept_slots()};
  }

  std::function<void(Piece<ForTasks<W>>)> inverse_tasks(int width, bool is_transposed) override {
    return [tasks = std::make_shared<InverseTasks<T>>(runtime_, analysis_, data_, width,
                                                      Sides(analysis_, is_transposed))](
               Piece<ForTasks<W>> vectors) { tasks->submit(vectors); };
  }

  bool is_permutation_odd() override {
    const auto swapped = std::ranges::count_if(swaps(), [](int by) { return by != 0; });
    return is_odd(pivoting_.col_of_row) != (swapped % 2 == 1);
  }

  void apply(Vectors<W>& b, bool is_transposed) override {
    const Sides sides(analysis_, is_transposed);
    const Side rows{analysis_.row_at, pivoting_.row_exponents};
    const Side cols{analysis_.col_at, pivoting_.col_exponents};
    const Side& in = sides.are_swapped ? cols : rows;
    const Side& out = sides.are_swapped ? rows : cols;
    const std::vector<double> sizes = range_keepers<T>(b, {0, b.size()}, in.exponents);
    std::vector<double> shrinks = sizes;
    for (double& shrink : shrinks) shrink = 1 / shrink;
    const Substitutions& plan = substitutions(b.width, sides.are_swapped);

    // As a constant, a width of one leaves no inner loops.
    const auto through = [&, values = b.values.data()](auto width) {
      runtime_.modify(plan.unknowns, [&](std::size_t node, View<T> x) {
        const Index* at = in.at.data() + analysis_.nodes[node].first_unknown;
        for (int j = 0; j < x.cols(); ++j) {
          const W* given = values + at[j] * width;
          const double scale = times_power_of_two(1.0, in.exponents[at[j]]);
          for (std::size_t i = 0; i < width; ++i) {
            const W value = given[i] * scale * shrinks[i];
            x.data()[j * width + i] = narrow<T>(sides.conjugates_in ? conjugate(value) : value);
          }
        }
      });
      run_and_wait(runtime_, plan.graph);
      runtime_.inspect(plan.unknowns, [&](std::size_t node, View<const T> x) {
        const Index* at = out.at.data() + analysis_.nodes[node].first_unknown;
        for (int j = 0; j < x.cols(); ++j) {
          W* result = values + at[j] * width;
          const double scale = times_power_of_two(1.0, out.exponents[at[j]]);
          for (std::size_t i = 0; i < width; ++i) {
            const W value = widen(x.data()[j * width + i]) * sizes[i] * scale;
            result[i] = sides.conjugates_out ? conjugate(value) : value;
          }
        }
      });
    };
    b.width == 1 ? through(std::integral_constant<std::size_t, 1>{})
                 : through(static_cast<std::size_t>(b.width));
  }

  std::vector<int> swaps() override { return runtime_.gather(data_.swaps); }

  std::vector<W> kept_front() override {
    const Node* node = kept_node();
    if (node == nullptr) return {};
    const std::size_t size = node->panels.length();
    std::vector<W> front(size * size);
    for (const Node::Block block : node->blocks()) {
      runtime_.inspect(data_.factors[block.piece], [&](View<const T> piece) {
        for (int j = 0; j < piece.cols(); ++j) {
          for (int i = 0; i < piece.rows(); ++i)
            front[block.rows.begin + i + (node->cols(block.j).begin + j) * size] =
                widen(piece(i, j));
        }
      });
    }
    mirror_lower(front, size, node->form);
    return front;
  }

 private:
  struct Side {
    const std::vector<Index>& at;
    const std::vector<int>& exponents;
  };

  struct Substitutions {
    SolvePasses passes;
    Collection<T> unknowns;
    Graph graph;
  };

  const Substitutions& substitutions(int width, bool is_transposed) {
    const std::pair key(width, is_transposed);
    if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
    // A wide plan holds as much memory as its vectors.
    if (width > 1) std::erase_if(plans_, [&](const auto& plan) { return plan.first.first > 8; });
    Substitutions plan{SolvePasses(analysis_, width),
                       runtime_.collection<T>("unknowns", unknowns_layout(analysis_, width)),
                       {}};
    plan.graph = runtime_.record([&] {
      submit_substitutions(runtime_, analysis_, data_, plan.passes, plan.unknowns, is_transposed);
    });
    return plans_.emplace(key, std::move(plan)).first->second;
  }

  const Node* kept_node() const {
    const auto node = std::ranges::find_if(analysis_.nodes, &Node::is_kept);
    return node == analysis_.nodes.end() ? nullptr : &*node;
  }

  Range kept_slots() const {
    const Node* kept = kept_node();
    if (kept == nullptr) return {0, 0};
    return {kept->first_unknown, kept->first_unknown + kept->panels.length()};
  }

  template <class Fill>
  void fill_each(const Collection<T>& pieces, Fill fill) {
    for (Index index = 0; index < static_cast<Index>(pieces.size()); ++index)
      runtime_.modify(pieces[index], [&](View<T> view) { fill(index, view); });
  }

  Runtime& runtime_;
  const CsrMatrix<W>& matrix_;
  ResidentMatrix<W>* resident_;
  const Analysis& analysis_;
  const Pivoting& pivoting_;
  PivotRule rule_;
  FrontData<T> data_;
  std::optional<EntryTasks<T>> entry_tasks_;
  std::optional<PivotTasks<T>> pivot_tasks_;
  Graph factorization_;
  std::map<std::pair<int, bool>, Substitutions> plans_;
};

template <class W, class Real>
using FactorsIn = TypedFactors<W, InPrecision<W, Real>>;

}  // namespace

template <class W>
std::unique_ptr<StaticFactors<W>> StaticFactors<W>::make(
    Runtime& runtime, const CsrMatrix<W>& matrix, ResidentMatrix<W>* resident, Analysis& analysis,
    const Pivoting& pivoting, Arithmetic arithmetic) {
  const double tiny = tiny_for(arithmetic);
  if (arithmetic == Arithmetic::single)
    return std::make_unique<FactorsIn<W, float>>(runtime, matrix, resident, analysis, pivoting,
                                                 tiny);
  return std::make_unique<FactorsIn<W, double>>(runtime, matrix, resident, analysis, pivoting,
                                                tiny);
}

#define CONVOY_INSTANTIATE(W) template class StaticFactors<W>
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
