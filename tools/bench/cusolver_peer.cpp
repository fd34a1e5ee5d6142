#define DISABLE_CUSOLVER_DEPRECATED
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusolverSp.h>

#include <algorithm>

#include "bench/device_array.hpp"
#include "bench/solver_peers.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {

SolverTimes solve_with_cusolver(const SolverCall& call) {
  const CsrMatrix<double>& matrix = call.problem.matrix;
  const std::span<const double> b = call.problem.b;
  constexpr int reorder_by_metis = 3;
  const DeviceArray<int> starts(
      std::vector<int>(matrix.row_starts.begin(), matrix.row_starts.end()));
  const DeviceArray<int> columns(matrix.columns);
  const DeviceArray<double> values(matrix.values);
  const DeviceArray<double> rhs(b);
  const DeviceArray<double> x(b);
  cusolverSpHandle_t handle = nullptr;
  cusparseMatDescr_t description = nullptr;
  check_status(cusolverSpCreate(&handle), "cusolverSpCreate");
  check_status(cusparseCreateMatDescr(&description), "cusparseCreateMatDescr");

  auto* const solve =
      call.problem.method == Method::cholesky ? cusolverSpDcsrlsvchol : cusolverSpDcsrlsvqr;
  SolverTimes run;
  int singular_at = 0;
  run.factorize = cli::seconds_of([&] {
    check_status(solve(handle, matrix.rows, static_cast<int>(matrix.values.size()), description,
                       values.data(), starts.data(), columns.data(), rhs.data(), 1e-14,
                       reorder_by_metis, x.data(), &singular_at),
                 "cuSOLVER's sparse solve");
    check_status(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  });
  std::ranges::copy(x.to_host(), call.x.begin());
  cusparseDestroyMatDescr(description);
  cusolverSpDestroy(handle);
  return run;
}

}  // namespace convoy::bench
