// The sparse direct solver, for float, double, std::complex<float> and std::complex<double>.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "convoy/row_blocks.hpp"
#include "convoy/runtime.hpp"
#include "convoy/sparse.hpp"

namespace convoy {

// Of convoy/arrays.hpp.
template <class T>
class Array;
template <class T>
class Csr;

/// No trustworthy answer exists: the matrix is singular or too close to it, or it is not positive
/// definite and Cholesky was asked for.
class SingularError : public NoAnswerError {
 public:
  using NoAnswerError::NoAnswerError;
};

enum class Method : std::uint8_t {
  automatic,  // Cholesky where it works, LDLᵀ for other symmetric matrices, and else LU.
  lu,
  cholesky,
  ldlt,  // For a Hermitian matrix, LDLᴴ.
};

enum class Ordering : std::uint8_t {
  automatic,  // AMD, or nested dissection where AMD leaves much work and that leaves less.
  amd,
  dissection,
  metis,
  given,  // SolverOptions::order
};

/// What a matrix's arrays hold. A triangle is either one, with the diagonal, and stored zeros count
/// as entries.
enum class Storage : std::uint8_t {
  /// Every entry; but where Method::cholesky or Method::ldlt is asked for, it may also be a
  /// triangle. For LDLᵀ of complex numbers that is ambiguous, and needs one of the other two.
  automatic,
  symmetric_triangle,
  hermitian_triangle,
};

enum class Transpose : std::uint8_t { none, transposed, adjoint };

struct SolverOptions {
  Method method = Method::automatic;
  Ordering ordering = Ordering::automatic;
  /// With Ordering::given: every unknown once, in the order to eliminate them.
  std::vector<std::int32_t> order = {};
  /// Halves the factors' memory. Refinement restores full precision; where it cannot, the factors
  /// are made again in double precision.
  bool single_precision_factors = false;
  /// Unknowns to leave uneliminated, for `schur_complement`. All else then concerns the matrix
  /// without their rows and columns: `solve` ignores them in b, and sets them to zero in x.
  std::vector<std::int32_t> schur_unknowns = {};
  /// A solution that stays above this is refused. By default 1e-12, or 1e-4 for a float matrix.
  std::optional<double> max_backward_error = {};
  /// The same for ‖b - Ax‖₂ / ‖b‖₂. By default 1e-2, since rounding x alone leaves a residual in
  /// step with the condition number; with `allow_singular`, none.
  std::optional<double> max_relative_residual = {};
  /// Solves with a matrix that is singular to working precision, as an eigensolver's shift and
  /// invert needs. x is then one of many; or, where there is none, huge along the null space.
  bool allow_singular = false;
  /// Each rank gives some consecutive rows of A, in rank order and with their true columns, and the
  /// same rows of each right-hand side; it gets those of x. A rank may have none.
  bool takes_row_blocks = false;
  Storage storage = Storage::automatic;
  /// Without this, `solve` on cores only substitutes, as most solvers do, and reports infinite
  /// errors. It is for a caller that checks x itself, such as a Krylov method. Factors in single
  /// precision or with raised pivots, and singular matrices, still get checks and refinement.
  bool checks_solutions = true;
};

/// Known after `analyze`. It changes where the solver turns to a safer factorization.
struct FactorSummary {
  Method method = Method::automatic;  // The ones that were chosen.
  Ordering ordering = Ordering::automatic;
  bool single_precision_factors = false;
  /// Whether the matrix is real symmetric or Hermitian, and the method is not LU.
  bool has_inertia = false;
  std::int64_t fronts = 0;
  std::int64_t nonzeros = 0;  // In L and U, or L alone, with the zeros that merged fronts add.
  double flops = 0;           // Real ones.
  /// The predicted peak of a factorization and a solve on cores, on one rank that has it all.
  std::int64_t memory_bytes = 0;
  /// The same on a GPU, or 0 if the runtime has none. Through a smaller GPU the factors stream.
  std::int64_t gpu_memory_bytes = 0;
  /// The shares of the non-zeros and the flops that this rank stores and does.
  std::int64_t own_nonzeros = 0;
  double own_flops = 0;
  /// Pivots of the present factors that were too small and were raised.
  std::int64_t raised_pivots = 0;
  /// How often a front passed a pivot on to its parent, to give the present order of elimination.
  std::int64_t delayed_pivots = 0;
  /// How often the solver has factorized again of its own accord: for stale pivots, in place of a
  /// failed Cholesky, or to be safer.
  int fallbacks = 0;
  /// Whether this rank holds the whole matrix, and has ordered all of it. On several ranks that is
  /// so only for a matrix that is small, or needs what blocks of rows cannot give.
  bool holds_whole_matrix = true;
  /// Whether the last matrix was taken for one triangle of a symmetric or Hermitian one.
  bool was_triangle = false;
};

/// Of several right-hand sides, the worst.
struct SolveReport {
  double backward_error = 0;     // max |b - Ax| / (|A||x| + |b|) over the rows.
  double relative_residual = 0;  // ‖b - Ax‖₂ / ‖b‖₂
  int refinement_steps = 0;      // Triangular solves after the first, with those of GMRES.
};

/// The numbers of eigenvalues of each sign. Only a matrix that is singular to working precision has
/// any `zero` ones: those below about 1e-12 once its entries are scaled to 1.
struct Inertia {
  std::int64_t positive = 0;
  std::int64_t negative = 0;
  std::int64_t zero = 0;
};

/// sign·exp(log_magnitude). The sign has modulus 1, or is 0 for a matrix that is singular to
/// working precision.
template <class T>
struct LogDeterminant {
  T sign;
  double log_magnitude;
};

/// Solves A·x = b by a multifrontal factorization. The runtime must outlive every call. On several
/// ranks, all make the same calls, and they share the analysis and the factors. Each gives the
/// whole A and b and gets the whole x, unless the options say `takes_row_blocks`.
///
/// Each of the matrix's arrays, b and x may be in the memory of a GPU that the runtime uses, with
/// all earlier work on it finished. Of whole operands on several ranks, the same must be on all.
template <class T = double>
class SparseSolver {
 public:
  explicit SparseSolver(Runtime& runtime, SolverOptions options = {});
  ~SparseSolver();
  SparseSolver(SparseSolver&&) noexcept;
  SparseSolver& operator=(SparseSolver&&) noexcept;

  /// The solver keeps the matrix, for refinement, so the arrays are free after each call.
  ///
  /// Chooses a method, a permutation and a scaling from the values, and the fronts from the
  /// pattern, in which stored zeros count. Throws SingularError if no permutation puts non-zeros on
  /// the diagonal.
  void analyze(CsrView<T> matrix);

  /// The matrix must have the analyzed pattern or a part of it, and means what it would to
  /// `analyze`: entries that are left out are zeros, unless it is a triangle as Storage says. Calls
  /// after the first replay the task graph. Where the choices of `analyze` no longer suit the
  /// values, the solver makes them again.
  void factorize(CsrView<T> matrix);

  /// `b` holds any number of right-hand sides, one after another, and may be the same array as `x`.
  /// Throws SingularError, and leaves `x` alone, if the matrix is singular to working precision, or
  /// a result does not meet the options' limits.
  SolveReport solve(std::span<const T> b, std::span<T> x, Transpose transpose = Transpose::none);
  /// The same for sparse right-hand sides in main memory. Each row of `b` is one, so a matrix B in
  /// compressed columns is given as it lies. `x` is dense.
  SolveReport solve_sparse(CsrView<T> b, std::span<T> x, Transpose transpose = Transpose::none);

  /// The same for data that lives in the runtime. `analyze` reads the matrix on the host. On one
  /// rank `factorize` and `solve` submit their tasks behind those that write the matrix and b, and
  /// leave the data where it is; later tasks may read x at once. If this `factorize` throws, the
  /// earlier factors are gone too. On several ranks each works from its own rows.
  void analyze(const Csr<T>& matrix);
  void factorize(const Csr<T>& matrix);
  SolveReport solve(const Array<T>& b, Array<T>& x, Transpose transpose = Transpose::none);

  /// This and the next two first test the factors against the matrix, with a few solves, and make
  /// safer ones where they cannot support the figure. If none can, they throw SingularError.
  LogDeterminant<T> log_determinant();
  /// Where the summary says that there is one.
  Inertia inertia();
  /// An estimate of ‖A‖₁·‖A⁻¹‖₁ from a few solves: a lower bound, seldom off by more than 3x.
  /// Infinite for a singular matrix.
  double condition_estimate();
  /// Whether `solve` would take the matrix for singular. It is free unless a pivot is near zero.
  bool is_singular();
  /// The rows, less the dimension of the null space. Only a matrix that is singular to working
  /// precision has one: the singular values below about 1e-12 once its entries are scaled to 1.
  std::int64_t rank();
  /// An orthonormal basis of the x with A·x = 0, or Aᵀ·x = 0 or Aᴴ·x = 0, laid out as x is. For a
  /// singular matrix this and `rank` may each factorize it again, on each rank's cores.
  std::vector<T> null_space(Transpose transpose = Transpose::none);
  /// A₂₂ - A₂₁·A₁₁⁻¹·A₁₂ for the options' `schur_unknowns`, in their order, column after column.
  std::vector<T> schur_complement();

  /// The latest values in the analyzed pattern, as `analyze` would take them: with a stated
  /// Storage the lower triangle, and with `takes_row_blocks` this rank's rows.
  CsrMatrix<T> matrix() const;

  FactorSummary summary() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Many independent systems of any sizes and patterns, whose tasks share batches. They get one
/// method, and the options must not name unknowns.
template <class T = double>
class BatchSolver {
 public:
  explicit BatchSolver(Runtime& runtime, SolverOptions options = {});
  ~BatchSolver();
  BatchSolver(BatchSolver&&) noexcept;
  BatchSolver& operator=(BatchSolver&&) noexcept;

  void analyze(std::span<const CsrView<T>> matrices);
  void factorize(std::span<const CsrView<T>> matrices);
  void analyze(std::span<const CsrMatrix<T>> matrices) { analyze(views_of(matrices)); }
  void factorize(std::span<const CsrMatrix<T>> matrices) { factorize(views_of(matrices)); }

  /// `b` holds each system's right-hand side, one after another. A system with no trustworthy
  /// answer gets no report, and its part of `x` is left alone.
  std::vector<std::optional<SolveReport>> solve(std::span<const T> b, std::span<T> x);

  FactorSummary summary() const;

 private:
  static std::vector<CsrView<T>> views_of(std::span<const CsrMatrix<T>> matrices) {
    return {matrices.begin(), matrices.end()};
  }

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy
