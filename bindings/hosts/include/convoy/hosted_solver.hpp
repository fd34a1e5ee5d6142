// The solver as the adapters for PETSc, Eigen and Ipopt use it. Their hosts know nothing of a
// runtime, make solvers on any thread, and want to hear of a singular matrix when it is factorized.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "convoy/solver.hpp"

namespace convoy {

/// The runtime of the process's hosted solvers. If there is none it is started, with these options,
/// and is kept until the process ends.
std::shared_ptr<Runtime> shared_runtime(const Options& options = {.is_alone = true});

/// Makes later hosted solvers use the program's own runtime. The program's own calls to it take no
/// turns with theirs. Null lets go of the shared runtime, which then ends with its last solver.
void share_runtime(std::shared_ptr<Runtime> runtime);

/// All calls of all hosted solvers take turns, so any thread may make them.
template <class T>
class HostedSolver {
 public:
  /// With `is_symmetric`, the automatic method is Cholesky or LDLᵀ, and never LU.
  HostedSolver(std::shared_ptr<Runtime> runtime, SolverOptions options, bool is_symmetric = false);
  ~HostedSolver();
  HostedSolver(const HostedSolver&) = delete;
  HostedSolver& operator=(const HostedSolver&) = delete;

  /// Analyzes first, unless the last analysis serves. Throws SingularError for a singular matrix,
  /// unless the options allow one.
  void factorize(CsrView<T> matrix);

  /// These are those of SparseSolver. The last three also serve a matrix that `factorize` has found
  /// singular, if it `has_factors`.
  SolveReport solve(std::span<const T> b, std::span<T> x, Transpose transpose = Transpose::none);
  Inertia inertia();
  LogDeterminant<T> log_determinant();
  FactorSummary summary() const;

  bool has_factors() const { return has_factors_; }
  /// How often `factorize` has met a new pattern.
  int analyses() const { return analyses_; }

 private:
  void analyze(CsrView<T> matrix);
  bool factorize_as_analyzed(CsrView<T> matrix);
  SparseSolver<T>& factorized() const;

  std::shared_ptr<Runtime> runtime_;
  SolverOptions options_;
  bool is_symmetric_;
  std::unique_ptr<SparseSolver<T>> analyzed_;
  bool has_factors_ = false;
  int analyses_ = 0;
};

}  // namespace convoy
