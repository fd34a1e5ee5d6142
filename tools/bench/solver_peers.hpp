// Other sparse solvers, each on A·x = b with its own ordering and all its threads.
#pragma once

#include <span>
#include <vector>

#include "convoy/sparse.hpp"

namespace convoy::bench {

struct SolverRun {
  double analyze = 0;
  double factorize = 0;  // The first, with its allocations.
  double solve = 0;
  std::vector<double> x;
};

/// MUMPS's LU with threaded BLAS, under the ordering that gives it the fastest factorization: its
/// own choice, or METIS's, which Debian's build lacks and is therefore handed.
SolverRun solve_with_mumps(const CsrMatrix<double>& matrix, std::span<const double> b, int threads);

/// cuSOLVER's sparse QR, its one solver for unsymmetric matrices that runs on the GPU, reordered by
/// METIS. It is a single call, whose time is all put under `factorize`.
SolverRun solve_with_cusolver(const CsrMatrix<double>& matrix, std::span<const double> b);

}  // namespace convoy::bench
