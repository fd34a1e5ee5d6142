#include <array>
#include <string>

#include "bench/mkl.hpp"
#include "bench/solver_peers.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {
namespace {

enum Phase : std::int8_t { analyze = 11, factorize = 22, solve = 33, release = -1 };

}  // namespace

SolverTimes solve_with_pardiso(const SolverCall& call, PardisoSettings settings) {
  using Int = const int*;
  auto* const pardiso = from_mkl<void(void**, Int, Int, Int, Int, Int, const void*, Int, Int, int*,
                                      Int, int*, Int, void*, void*, int*)>("pardiso");
  from_mkl<void(int)>("MKL_Set_Num_Threads")(call.threads);
  const CsrMatrix<double> matrix = call.problem.stored_part();
  const std::vector<int> starts(matrix.row_starts.begin(), matrix.row_starts.end());
  std::vector<double> b = call.problem.b;
  call.start();

  const Method method = call.problem.method;
  const int type = method == Method::lu ? 11 : (method == Method::ldlt ? -2 : 2);
  std::array<void*, 64> handle{};
  std::array<int, 64> iparm{};
  from_mkl<void(void**, Int, int*)>("pardisoinit")(handle.data(), &type, iparm.data());
  iparm[1] = 3;                                // Parallel nested dissection.
  if (b.size() > starts.size()) iparm[7] = 0;  // Several are refined only where pivots were raised.
  iparm[10] = iparm[12] = settings.matches ? 1 : 0;
  iparm[23] = settings.is_two_level ? 1 : 0;
  iparm[34] = 1;  // Indices from 0.
  const auto run = [&](int phase) {
    return cli::seconds_of([&] {
      const int one = 1;
      const auto count = static_cast<int>(b.size()) / matrix.rows;
      const int quiet = 0;
      int error = 0;
      pardiso(handle.data(), &one, &one, &type, &phase, &matrix.rows, matrix.values.data(),
              starts.data(), matrix.columns.data(), nullptr, &count, iparm.data(), &quiet, b.data(),
              call.x.data(), &error);
      if (error != 0) throw Error("PARDISO failed with error " + std::to_string(error));
    });
  };
  const SolverTimes times{run(analyze), run(factorize), run(solve),
                          call.refactorizes ? run(factorize) : 0};
  run(release);
  return times;
}

}  // namespace convoy::bench
