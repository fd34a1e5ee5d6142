// Other sparse solvers, each on A·x = b with its own ordering and all its threads.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "convoy/solver.hpp"

namespace convoy::bench {

/// A file, or a generated one such as laplacian:50.
CsrMatrix<double> matrix_named(const std::string& name);

struct SolverProblem {
  std::string name;
  CsrMatrix<double> matrix;
  std::vector<double> b;  // Convoy, PARDISO and MUMPS take several, one after another.
  /// What the peers are told of the matrix: it suits Cholesky, LDLᵀ, or only LU.
  Method method = Method::lu;

  SolverProblem(std::string label, CsrMatrix<double> a, Method suits);
  /// For a symmetric matrix, the upper triangle with all of its diagonal; otherwise the whole.
  CsrMatrix<double> stored_part() const;
};

/// Seconds. Bringing the matrix into a solver's own form is not counted.
struct SolverTimes {
  double analyze = 0;
  double factorize = 0;  // The first, with its allocations.
  double solve = 0;
  double refactorize = 0;
  double solve_again = 0;  // Only of Convoy, KLU and the peers on a GPU.
  // What the first factorization found. Only in the comparison of indefinite matrices.
  std::int64_t negative_eigenvalues = 0;
  std::int64_t nonzeros = 0;
  double flops = 0;

  double total() const { return analyze + factorize + solve; }
};

/// Each calls `start` once its input is ready, and leaves the solution in `x`, which comes as b.
struct SolverCall {
  const SolverProblem& problem;
  int threads;
  std::span<double> x;
  std::function<void()> start = [] {};
  bool refactorizes = true;
};

/// Debian's MUMPS has threaded BLAS and no METIS, whose order it can be handed.
SolverTimes solve_with_mumps(const SolverCall& call, bool with_metis);
SolverTimes solve_with_cholmod(const SolverCall& call);
SolverTimes solve_with_umfpack(const SolverCall& call, bool with_metis);
SolverTimes solve_with_klu(const SolverCall& call);

struct PardisoSettings {
  bool matches;       // Weighted matching and scaling.
  bool is_two_level;  // Its other factorization algorithm.
};
/// Loads libmkl_rt.so.2 when called, and throws if it is not on the library path.
SolverTimes solve_with_pardiso(const SolverCall& call, PardisoSettings settings);

/// cuSOLVER's sparse solvers on the GPU, reordered by METIS: Cholesky, or else QR. Each is a single
/// call, whose time is all put under `factorize`.
SolverTimes solve_with_cusolver(const SolverCall& call);
/// Whether libcudss.so.1 is on the library path.
bool has_cudss();
/// With its operands on the GPU, and the fewest steps of refinement, up to two, that reach the
/// backward error `wanted`. The repeated calls' times are the best of `repeats`.
SolverTimes solve_with_cudss(const SolverCall& solver_call, double wanted, int repeats);
SolverTimes solve_with_convoy(const SolverCall& call, Runtime& runtime, FactorSummary* summary);

/// Componentwise, and of several right-hand sides the worst.
double backward_error(const SolverProblem& problem, std::span<const double> x);

}  // namespace convoy::bench
