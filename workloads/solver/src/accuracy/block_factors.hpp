// The factors of a block-triangular matrix: those of its diagonal blocks. The entries between them
// are read from the matrix.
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
  void apply(const CsrMatrix<W>& matrix, Vectors<W>& b, bool is_transposed);

  /// Those whose pivots were raised or are below `limit`.
  std::vector<Index> weak_columns(double limit);
  /// Without the sign of the rows' matching.
  LogDeterminant<W> log_determinant();
  /// Without the numbers of fallbacks and raised pivots.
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

  void find_singles(const Pattern& pattern, const Pivoting& pivoting);
  void nest(Runtime& runtime, const SolverOptions& options, const CsrMatrix<W>& matrix,
            const Pivoting& pivoting);
  PivotSummary summarize_pivots() const;
  PivotRule rule() const { return {plan_.form, dense::raised_size<T>(tiny_)}; }
  template <class Width>
  void substitute(const CsrMatrix<W>& matrix, Vectors<W>& b, W* x, T* unknowns, Width width);
  template <class Width>
  void substitute_transposed(const CsrMatrix<W>& matrix, Vectors<W>& b, W* x, T* unknowns,
                             Width width);
  template <class Width>
  void solve_block(Run run, const Vectors<W>& b, W* x, T* unknowns, Width width,
                   bool is_transposed);
  void solve_nested(Nested& block, T* x, int width, bool is_transposed);

  BlockPlan plan_;
  std::vector<T> d_;  // By slot; one where a block has fronts.
  // The entries of the diagonal runs, and those pivots unscaled.
  std::vector<Source> singles_;
  std::vector<T> divisors_;
  // Only where there are other runs.
  std::vector<double> row_scales_;  // By slot.
  std::vector<double> col_scales_;
  std::vector<std::uint8_t> is_coupled_;  // By row: whether it has entries in earlier blocks.
  std::optional<ColumnFactors<W>> columns_;
  std::vector<Nested> nested_;
  double tiny_ = tiny_for(Arithmetic::wide);
};

}  // namespace convoy::solver
