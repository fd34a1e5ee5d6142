// The sparse direct solver.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "convoy/runtime.hpp"
#include "convoy/sparse.hpp"

namespace convoy {

/// No trustworthy answer exists: the matrix is singular, or too close to it.
class SingularError : public Error {
 public:
  using Error::Error;
};

enum class Ordering : std::uint8_t {
  automatic,  // AMD, or METIS where AMD leaves much work and METIS leaves less.
  amd,
  metis,
};

struct SolverOptions {
  Ordering ordering = Ordering::automatic;
  /// A solution that stays above either of these is refused.
  double max_backward_error = 1e-12;
  double max_relative_residual = 1e-6;
};

/// Known after `analyze`.
struct FactorSummary {
  Ordering ordering = Ordering::automatic;  // The one that was chosen.
  std::int64_t fronts = 0;
  std::int64_t nonzeros = 0;  // Stored in L and U, with the zeros that merged fronts add.
  double flops = 0;
  /// The shares of those two that this rank stores and does.
  std::int64_t own_nonzeros = 0;
  double own_flops = 0;
  /// Pivots that the last `factorize` found too small and raised. Refinement makes up for them.
  std::int64_t raised_pivots = 0;
};

struct SolveReport {
  double backward_error = 0;     // max |b - Ax| / (|A||x| + |b|) over the rows.
  double relative_residual = 0;  // ‖b - Ax‖₂ / ‖b‖₂
  int refinement_steps = 0;      // Triangular solves after the first.
};

/// For a matrix of which each rank has some consecutive rows, in rank order, with their true column
/// numbers: the whole of it, on every rank, as SparseSolver takes it.
CsrMatrix<double> join_row_blocks(Runtime& runtime, const CsrMatrix<double>& block);

/// Solves A·x = b by multifrontal LU. The runtime must outlive every call. On several ranks, all
/// make the same calls with the same A and b, and all get x; the factors are shared among them.
class SparseSolver {
 public:
  explicit SparseSolver(Runtime& runtime, const SolverOptions& options = {});
  ~SparseSolver();
  SparseSolver(SparseSolver&&) noexcept;
  SparseSolver& operator=(SparseSolver&&) noexcept;

  /// Chooses a permutation and a scaling from the values, and the fronts from the pattern. Stored
  /// zeros count as entries. Throws SingularError if no permutation puts non-zeros on the diagonal.
  void analyze(const CsrMatrix<double>& matrix);

  /// The matrix must have the analyzed pattern. Calls after the first replay its task graph; where
  /// the values have changed beyond recognition, analyze again.
  void factorize(const CsrMatrix<double>& matrix);

  /// Solves and refines. Throws SingularError, and leaves `x` alone, unless the result meets the
  /// options' limits. `b` and `x` may be the same array.
  SolveReport solve(std::span<const double> b, std::span<double> x);

  FactorSummary summary() const;

 private:
  struct State;

  Runtime* runtime_;
  SolverOptions options_;
  std::unique_ptr<State> state_;
};

}  // namespace convoy
