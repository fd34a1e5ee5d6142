// Solves with the caller's own arrays, and again when their values change.
#include <cmath>
#include <convoy/solver.hpp>
#include <cstdio>

int main() {
  const std::vector<std::int64_t> row_starts{0, 2, 5, 7};
  const std::vector<std::int32_t> columns{0, 1, 0, 1, 2, 1, 2};
  std::vector<double> values{4, 1, 2, 5, 1, 3, 6};
  const std::vector<double> b{6, 15, 24};
  std::vector<double> x(3);

  convoy::Runtime runtime;
  const convoy::CsrView<double> a(3, 3, row_starts, columns, values);
  convoy::SparseSolver<double> solver(runtime);
  solver.analyze(a);
  solver.factorize(a);
  const convoy::SolveReport report = solver.solve(b, x);
  std::printf("x = %g %g %g, backward error %.1e\n", x[0], x[1], x[2], report.backward_error);
  const bool is_right = std::abs(x[0] - 1) + std::abs(x[1] - 2) + std::abs(x[2] - 3) < 1e-12;

  for (double& value : values) value *= 2;
  solver.factorize(a);  // The same pattern: its graph is replayed.
  solver.solve(b, x);
  return is_right && std::abs(x[2] - 1.5) < 1e-12 ? 0 : 1;
}
