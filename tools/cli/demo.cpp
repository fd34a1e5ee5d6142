#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "convoy/spgemm.hpp"
#include "problems/grids.hpp"

namespace convoy::cli {
namespace {

constexpr int side = 200;
constexpr double largest_error_allowed = 1e-9;

struct Outcome {
  Statistics counts;  // Of one run.
  double seconds;
  double error;
};

Outcome solve_for_ones(Runtime& runtime, const CsrMatrix<double>& matrix) {
  SparseSolver solver(runtime);
  solver.analyze(matrix);
  std::vector<double> x;
  const auto factorize_and_solve = [&] {
    x = problems::row_sums(matrix);
    solver.factorize(matrix);
    solver.solve(x, x);
  };
  factorize_and_solve();
  Outcome outcome{runtime.statistics(), fastest_of(2, factorize_and_solve), 0};
  for (const double value : x) outcome.error = std::max(outcome.error, std::abs(value - 1));
  return outcome;
}

/// Checked by (A·A)·1 = A·(A·1).
Outcome square(Runtime& runtime, const CsrMatrix<double>& matrix) {
  const CsrMatrix<double> own =
      row_block(matrix, even_share(matrix.rows, runtime.rank(), runtime.ranks()));
  CsrMatrix<double> product;
  const auto multiply = [&] { product = SparseProduct(runtime, own, own).result(); };
  multiply();
  Outcome outcome{runtime.statistics(), fastest_of(2, multiply), 0};
  const std::vector<double> sums = problems::row_sums(matrix);
  std::vector<double> misses = problems::row_sums(join_row_blocks(runtime, product));
  for (int row = 0; row < matrix.rows; ++row) {
    for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at)
      misses[row] -= matrix.values[at] * sums[matrix.columns[at]];
    outcome.error = std::max(outcome.error, std::abs(misses[row]));
  }
  return outcome;
}

void show(const char* workload, decltype(square) run, Options options, bool fuse,
          const CsrMatrix<double>& matrix, Report& report) {
  options.fuse = fuse;
  Runtime runtime(options);
  const auto [counts, seconds, error] = run(runtime, matrix);
  if (error > largest_error_allowed)
    throw Error(fmt::format("the demo's {} is off by {:.1e}", workload, error));
  const char* mode = fuse ? "fused" : "unfused";
  report.line("{:<7}{:<8} {:>7} {:>8} {:>8.1f} {:>10.1e}   {}", workload, mode, counts.tasks,
              counts.batches, seconds * 1e3, error, describe_workers(runtime.machine()));
  report.set(fmt::format("seconds/{}/{}", workload, mode), seconds);
  report.set(fmt::format("largest_error/{}/{}", workload, mode), error);
  report.count(runtime);
}

}  // namespace

void demo(const CommonArguments& common) {
  Report report(common.json);
  const CsrMatrix<double> matrix = problems::convection_diffusion(2, side, 0.5);
  report.line("A is convection-diffusion on a {0} x {0} grid, with {1} rows\n", side, matrix.rows);
  report.line("{:<15} {:>7} {:>8} {:>8} {:>10}", "", "tasks", "batches", "ms", "error");
  for (const auto& [workload, run] : {std::pair{"solve", &solve_for_ones}, {"spgemm", &square}}) {
    if (common.runtime.fuse.value_or(true))
      show(workload, run, common.runtime, true, matrix, report);
    show(workload, run, common.runtime, false, matrix, report);
  }
  report.line("\nEach result is checked. Next: convoy solve FILE.mtx");
  report.finish();
}

}  // namespace convoy::cli
