// The factors of a block-triangular matrix: those of its diagonal blocks, and the entries between
// them as they are.
#pragma once

#include <optional>

#include "numeric/column_factors.hpp"
#include "numeric/static_factors.hpp"

namespace convoy::solver {

template <class W>
class Factorization;

/// All of the scaled matrix. A block that needs fronts is a Factorization of its own, with its own
/// fallbacks. On several ranks each does the rest of the work for itself.
template <class W>
class BlockFactors {
 public:
  BlockFactors(Runtime& runtime, const SolverOptions& options, const CsrMatrix<W>& matrix,
               BlockPlan plan, const Pivoting& pivoting);
  ~BlockFactors();
  BlockFactors(const BlockFactors&) = delete;
  BlockFactors& operator=(const BlockFactors&) = delete;

  const BlockPlan& plan() const { return plan_; }

  PivotSummary compute(const CsrMatrix<W>& matrix, Arithmetic arithmetic);
  /// Returns the new pivots, or nothing if no block has a step left.
  std::optional<PivotSummary> make_safer(const CsrMatrix<W>& matrix);
  /// Replaces b with the factors' answer to A·x = b, or to Aᵀ·x = b.
  void apply(Vectors<W>& b, bool is_transposed);

  /// Those whose pivots were raised or are below `limit`.
  std::vector<Index> weak_columns(double limit);
  /// Without the sign of the rows' matching.
  LogDeterminant<W> log_determinant();
  /// All but the numbers of fallbacks and raised pivots are complete.
  FactorSummary summary(const CsrMatrix<W>& matrix) const;

 private:
  using T = ForTasks<W>;
  using Run = BlockPlan::Run;
  using Kind = BlockPlan::Kind;

  struct Nested {
    Run run;
    std::vector<Source> sources;
    std::unique_ptr<Factorization<W>> factorization;
  };

  void sort_entries(const Pattern& pattern, const Pivoting& pivoting);
  void nest(Runtime& runtime, const SolverOptions& options, const CsrMatrix<W>& matrix,
            const Pivoting& pivoting);
  PivotSummary summarize_pivots() const;
  PivotRule rule() const { return {plan_.form, dense::raised_size<T>(tiny_)}; }
  template <class Unknowns>
  void substitute(Unknowns x, int width);
  template <class Unknowns>
  void substitute_transposed(Unknowns x, int width);
  void solve_nested(Nested& block, T* x, int width, bool is_transposed);

  BlockPlan plan_;
  // By slot.
  std::vector<double> row_scales_;
  std::vector<double> col_scales_;
  std::vector<T> d_;  // One where a block has fronts.
  std::vector<T> unknowns_;
  Lists<Term<T>> coupling_;  // By row.
  std::vector<Source> coupling_sources_;
  /// The entries of the diagonal runs. A matrix that may be singular can lack some.
  std::vector<std::pair<Index, Source>> singles_;
  std::optional<ColumnFactors<W>> columns_;
  std::vector<Nested> nested_;
  double tiny_ = tiny_for(Arithmetic::wide);
};

}  // namespace convoy::solver
