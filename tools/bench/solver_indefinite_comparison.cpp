// Symmetric matrices whose pivots must be delayed, or may be, with their inertia.
#include <filesystem>
#include <ranges>

#include "bench/comparisons.hpp"
#include "bench/isolated_run.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {
namespace {

/// The inertia counts as part of each factorization, since MUMPS's comes with it. The first
/// refactorization may analyze again, so the time is the mean of three.
SolverTimes solve_with_inertia(const SolverCall& call, Runtime& runtime) {
  CsrMatrix<double> matrix = call.problem.matrix;
  call.start();
  SparseSolver solver(runtime);
  SolverTimes times;
  const auto factorize = [&] {
    solver.factorize(matrix);
    times.negative_eigenvalues = solver.inertia().negative;
  };
  times.analyze = cli::seconds_of([&] { solver.analyze(matrix); });
  times.factorize = cli::seconds_of(factorize);
  times.solve = cli::seconds_of([&] { solver.solve(call.x, call.x); });
  times.flops = solver.summary().flops;
  times.nonzeros = solver.summary().nonzeros;
  for (int turn = 0; call.refactorizes && turn < 3; ++turn) {
    for (double& value : matrix.values) value *= 1.1;
    times.refactorize += cli::seconds_of(factorize) / 3;
  }
  return times;
}

int cores() { return Runtime({.device = Device::cpu}).machine().cpu_workers; }

}  // namespace

void compare_indefinite(const std::vector<std::string>& arguments, cli::Report& report) {
  std::vector<std::string> names = arguments;
  const bool has_peers = std::erase(names, "alone") == 0;
  const bool refactorizes = std::erase(names, "once") == 0;
  if (names.empty()) names = {"hollow2d:316", "hollow3d:46", "shifted2d:316", "shifted3d:46"};
  const std::pair<const char*, std::function<Solve()>> solvers[] = {
      {"Convoy",
       []() -> Solve {
         auto runtime = std::make_shared<Runtime>(Options{.device = Device::cpu});
         return [runtime](const SolverCall& call) { return solve_with_inertia(call, *runtime); };
       }},
      {"MUMPS", []() -> Solve { return [](auto& call) { return solve_with_mumps(call, false); }; }},
      {"MUMPS, METIS",
       []() -> Solve { return [](auto& call) { return solve_with_mumps(call, true); }; }}};
  const int threads = cores();

  report.line(
      "| Matrix | Solver | Negative eigenvalues | Analysis, ms | Factorization | Solve | All three "
      "| Refactorization | Million entries | GFLOP | Peak MiB | Backward error |");
  report.line("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
  for (const std::string& name : names) {
    const SolverProblem problem(std::filesystem::path(name).filename(), matrix_named(name),
                                Method::ldlt);
    std::optional<SolverTimes> ours;
    for (const auto& [solver, make] : solvers | std::views::take(has_peers ? 3 : 1)) {
      const double allowed = ours ? 1 + 4 * (ours->total() + ours->refactorize) : 1e4;
      const Outcome outcome = run_isolated(problem, {threads, allowed, refactorizes}, make);
      if (outcome.has_failed()) {
        if (!ours) throw Error(fmt::format("Convoy failed: {}", outcome.failure.data()));
        report.line(fmt::format("| | {} | {} |", solver, outcome.failure.data()));
        continue;
      }
      const SolverTimes& times = outcome.times;
      report.line(fmt::format(
          "| {} | {} | {} | {:.0f} | {:.0f} | {:.0f} | {:.0f} | {:.0f} | {:.1f} | {:.1f} | {:.0f} "
          "| "
          "{:.0e} |",
          ours ? "" : problem.name, solver, times.negative_eigenvalues, 1e3 * times.analyze,
          1e3 * times.factorize, 1e3 * times.solve, 1e3 * times.total(), 1e3 * times.refactorize,
          1e-6 * static_cast<double>(times.nonzeros), 1e-9 * times.flops, outcome.peak_mib,
          outcome.backward_error));
      const std::string key = fmt::format("problems/{}/{}/", problem.name, solver);
      report.set(key + "seconds", times.total());
      report.set(key + "negative", times.negative_eigenvalues);
      if (!ours) ours = times;
      if (times.negative_eigenvalues != ours->negative_eigenvalues)
        throw Error("the solvers disagree about the inertia");
    }
  }
}

}  // namespace convoy::bench
