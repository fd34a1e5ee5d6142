#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "problems/grids.hpp"

namespace convoy::cli {
namespace {

constexpr int side = 200;
constexpr double largest_error_allowed = 1e-9;

void solve_once(Options options, bool fuse, const CsrMatrix<double>& matrix, Report& report) {
  options.fuse = fuse;
  Runtime runtime(options);
  SparseSolver solver(runtime);
  solver.analyze(matrix);
  std::vector<double> x;
  const auto factorize_and_solve = [&] {
    x = problems::row_sums(matrix);
    solver.factorize(matrix);
    solver.solve(x, x);
  };
  factorize_and_solve();
  const Statistics counts = runtime.statistics();
  const double seconds = fastest_of(2, factorize_and_solve);

  double error = 0;
  for (const double value : x) error = std::max(error, std::abs(value - 1));
  if (error > largest_error_allowed)
    throw Error(fmt::format("the demo's solution is off by {:.1e}", error));
  const std::string name = fuse ? "fused" : "unfused";
  report.line("{:<8} {:>7} {:>8} {:>8.1f} {:>10.1e}   {}", name, counts.tasks, counts.batches,
              seconds * 1e3, error, describe_workers(runtime.machine()));
  report.set("seconds/" + name, seconds);
  report.set("largest_error/" + name, error);
  report.count(runtime);
}

}  // namespace

void demo(const CommonArguments& common) {
  Report report(common.json);
  const CsrMatrix<double> matrix = problems::convection_diffusion(2, side, 0.5);
  report.line("Sparse LU and solve: convection-diffusion on a {0} x {0} grid, {1} unknowns\n", side,
              matrix.rows);
  report.line("{:<8} {:>7} {:>8} {:>8} {:>10}", "", "tasks", "batches", "ms", "error");
  if (common.runtime.fuse.value_or(true)) solve_once(common.runtime, true, matrix, report);
  solve_once(common.runtime, false, matrix, report);
  report.line("\nChecked against the known solution. Next: convoy solve FILE.mtx");
  report.finish();
}

}  // namespace convoy::cli
