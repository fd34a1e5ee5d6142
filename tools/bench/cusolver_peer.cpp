#define DISABLE_CUSOLVER_DEPRECATED
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusolverSp.h>

#include "bench/device_array.hpp"
#include "bench/solver_peers.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {

SolverRun solve_with_cusolver(const CsrMatrix<double>& matrix, std::span<const double> b) {
  constexpr int reorder_by_metis = 3;
  const DeviceArray<int> starts(
      std::vector<int>(matrix.row_starts.begin(), matrix.row_starts.end()));
  const DeviceArray<int> columns(matrix.columns);
  const DeviceArray<double> values(matrix.values);
  const DeviceArray<double> rhs(b);
  const DeviceArray<double> x(b);
  cusolverSpHandle_t handle = nullptr;
  cusparseMatDescr_t description = nullptr;
  check_cuda(cusolverSpCreate(&handle), "cusolverSpCreate");
  check_cuda(cusparseCreateMatDescr(&description), "cusparseCreateMatDescr");

  SolverRun run;
  int singular_at = 0;
  run.factorize = cli::seconds_of([&] {
    check_cuda(cusolverSpDcsrlsvqr(handle, matrix.rows, static_cast<int>(matrix.values.size()),
                                   description, values.data(), starts.data(), columns.data(),
                                   rhs.data(), 1e-14, reorder_by_metis, x.data(), &singular_at),
               "cusolverSpDcsrlsvqr");
    check_cuda(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  });
  run.x = x.to_host();
  cusparseDestroyMatDescr(description);
  cusolverSpDestroy(handle);
  return run;
}

}  // namespace convoy::bench
