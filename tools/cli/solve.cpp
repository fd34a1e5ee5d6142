#include <algorithm>
#include <cstdio>

#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "convoy/io/matrix_files.hpp"
#include "problems/grids.hpp"

namespace convoy::cli {
namespace {

/// Both checks come before anything is allocated for the size that the file claims.
CsrMatrix<double> read_system_matrix(const std::string& path, const io::Warn& warn) {
  const io::Triplets triplets = io::read_matrix_market(path, warn);
  if (triplets.rows != triplets.cols) {
    throw InputError(fmt::format("{}: the matrix is {} x {}; solving needs a square one", path,
                                 triplets.rows, triplets.cols));
  }
  if (std::ssize(triplets.entries) < triplets.rows) {
    throw SingularError(fmt::format("the matrix is singular: it has {} rows and only {} entries",
                                    triplets.rows, triplets.entries.size()));
  }
  return io::to_csr(triplets);
}

io::DenseMatrix read_right_hand_sides(const std::string& path, const CsrMatrix<double>& matrix,
                                      const io::Warn& warn) {
  if (path.empty()) return {matrix.rows, 1, problems::row_sums(matrix)};
  const io::Triplets triplets = io::read_matrix_market(path, warn);
  if (triplets.rows != matrix.rows || triplets.cols == 0) {
    throw InputError(
        fmt::format("{}: the right-hand side is {} x {}; it needs the matrix's {} "
                    "rows, and a column for each system",
                    path, triplets.rows, triplets.cols, matrix.rows));
  }
  return io::to_dense(triplets);
}

/// Returns the worst figures of all the columns.
SolveReport solve_columns(SparseSolver& solver, const io::DenseMatrix& b, io::DenseMatrix& x) {
  SolveReport worst;
  const auto rows = static_cast<std::size_t>(b.rows);
  for (std::int32_t col = 0; col < b.cols; ++col) {
    const SolveReport one = solver.solve(std::span(b.values).subspan(col * rows, rows),
                                         std::span(x.values).subspan(col * rows, rows));
    worst.backward_error = std::max(worst.backward_error, one.backward_error);
    worst.relative_residual = std::max(worst.relative_residual, one.relative_residual);
    worst.refinement_steps = std::max(worst.refinement_steps, one.refinement_steps);
  }
  return worst;
}

void solve_on(Runtime& runtime, const SolveArguments& arguments, Report& report) {
  const bool is_first = runtime.rank() == 0;
  const io::Warn warn = [&](const std::string& message) {
    if (is_first) fmt::print(stderr, "convoy: warning: {}\n", message);
  };
  if (is_first && !arguments.output.empty()) io::check_dense_output(arguments.output);
  const Stopwatch reading;
  const CsrMatrix<double> matrix = read_system_matrix(arguments.matrix, warn);
  const io::DenseMatrix b = read_right_hand_sides(arguments.rhs, matrix, warn);
  const double read_seconds = reading.seconds();

  SparseSolver solver(runtime, arguments.solver);
  io::DenseMatrix x = b;
  SolveReport errors;
  const double analyze_seconds = seconds_of([&] { solver.analyze(matrix); });
  const double factorize_seconds = fastest_of(arguments.repeat, [&] { solver.factorize(matrix); });
  const double solve_seconds =
      fastest_of(arguments.repeat, [&] { errors = solve_columns(solver, b, x); });
  if (is_first && !arguments.output.empty()) io::write_dense(arguments.output, x);

  const FactorSummary factors = solver.summary();
  const Statistics counts = report.count(runtime);
  const char* ordering = factors.ordering == Ordering::metis ? "metis" : "amd";
  report.line("matrix     {} x {}, {} entries, read in {:.3f} s", matrix.rows, matrix.cols,
              matrix.values.size(), read_seconds);
  report.line("analyze    {:.3f} s   {} ordering, {} fronts, {} entries in L and U",
              analyze_seconds, ordering, factors.fronts, factors.nonzeros);
  report.line("factorize  {:.3f} s   LU, {:.1f} GFLOP/s, {} pivots raised", factorize_seconds,
              factors.flops / factorize_seconds * 1e-9, factors.raised_pivots);
  report.line("solve      {:.3f} s   {}, refinement steps: {}", solve_seconds,
              arguments.rhs.empty() ? "b = A·1" : fmt::format("right-hand sides: {}", b.cols),
              errors.refinement_steps);
  report.line("runtime    {} tasks in {} batches, {} on a GPU; {}", counts.tasks, counts.batches,
              counts.cuda_tasks, describe_workers(runtime.machine()));
  if (runtime.ranks() > 1) {
    report.line("ranks      {}, which sent {:.1f} MiB in {} messages", runtime.ranks(),
                static_cast<double>(counts.bytes_sent) / (1 << 20), counts.messages);
  }
  report.line("backward error {:.1e}, relative residual {:.1e}", errors.backward_error,
              errors.relative_residual);

  report.set("seconds/read", read_seconds);
  report.set("seconds/analyze", analyze_seconds);
  report.set("seconds/factorize", factorize_seconds);
  report.set("seconds/solve", solve_seconds);
  report.set("backward_error", errors.backward_error);
  report.set("relative_residual", errors.relative_residual);
  report.set("refinement_steps", std::int64_t{errors.refinement_steps});
  report.set("rows", std::int64_t{matrix.rows});
  report.set("method", "lu");
  report.set("ordering", ordering);
  report.set("factor_nonzeros", factors.nonzeros);
  report.set("flops", factors.flops);
  report.set("raised_pivots", factors.raised_pivots);
}

}  // namespace

void solve(const CommonArguments& common, const SolveArguments& arguments) {
  Report report(common.json);
  Runtime runtime(common.runtime);
  runtime.together([&] { solve_on(runtime, arguments, report); });
  report.finish();
}

}  // namespace convoy::cli
