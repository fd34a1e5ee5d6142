#include <cmath>
#include <random>

#include "bench/comparisons.hpp"
#include "bench/isolated_run.hpp"
#include "convoy/solver.hpp"
#include "problems/grids.hpp"

namespace convoy::bench {
namespace {

using cli::fastest_of;

void check_all_ones(const std::vector<double>& x) {
  for (const double value : x) {
    if (!(std::abs(value - 1) < 1e-9)) throw Error("a solution is wrong");
  }
}

constexpr int sides = 192;

SolverProblem with_many_sides(int side) {
  SolverProblem problem("", problems::convection_diffusion(3, side, 0.5), Method::lu);
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::uniform_real_distribution<double> uniform(-1, 1);
  problem.b.resize(problem.b.size() * sides);
  for (double& value : problem.b) value = uniform(random);
  return problem;
}

/// Each solver's first solve with them, in the faster of two processes. A virtual machine may have
/// given idle pages back to its host, and then the earlier process pays for them.
void many_sides_beside_peers(const SolverProblem& problem, cli::Report& report) {
  const auto peer = [](auto solve, auto settings) -> std::function<Solve()> {
    return [=]() -> Solve { return [=](const SolverCall& call) { return solve(call, settings); }; };
  };
  const std::pair<const char*, std::function<Solve()>> solvers[] = {
      {"Convoy", start_convoy},
      {"PARDISO", peer(solve_with_pardiso, PardisoSettings{false, false})},
      {"PARDISO, two-level", peer(solve_with_pardiso, PardisoSettings{false, true})},
      {"MUMPS, METIS", peer(solve_with_mumps, true)}};
  const int threads = Runtime({.device = Device::cpu}).machine().cpu_workers;
  std::vector<double> seconds;
  for (const auto& [name, make] : solvers) {
    Outcome outcome = run_isolated(problem, {threads, 1e4, false}, make);
    const double earlier = outcome.times.solve;
    outcome.keep_best_of(run_isolated(problem, {threads, 1e4, false}, make));
    const bool counts =
        !outcome.has_failed() && outcome.backward_error < (seconds.empty() ? 1e-14 : 1e-6);
    if (!counts && seconds.empty()) throw Error("Convoy has failed");
    if (counts) seconds.push_back(outcome.times.solve);
    report.line(counts ? fmt::format("{}: each of {} right-hand sides takes {:.2f} ms, and {:.2f} "
                                     "in the earlier process",
                                     name, sides, 1e3 * outcome.times.solve / sides,
                                     1e3 * earlier / sides)
                       : fmt::format("{} has failed: {}", name, outcome.failure.data()));
  }
  if (seconds.size() == 1) return;
  conclude(report, "many right-hand sides against the fastest peer",
           *std::min_element(seconds.begin() + 1, seconds.end()) / seconds[0]);
}

void sparse_sides(Runtime& runtime, const SolverProblem& problem, cli::Report& report) {
  const int rows = problem.matrix.rows;
  SparseSolver solver(runtime);
  solver.analyze(problem.matrix);
  solver.factorize(problem.matrix);
  std::vector<double> units(problem.b.size());
  for (int index = 0; index < sides; ++index) units[index * (rows + 1UL) % units.size()] = 1;
  std::vector<double> x(units.size());
  for (const int count : {1, sides}) {
    const auto each = [&](std::span<const double> b) {
      const std::size_t size = std::size_t{1} * count * rows;
      return fastest_of(count == 1 ? 5 : 2,
                        [&] { solver.solve(b.first(size), std::span(x).first(size)); }) /
             count;
    };
    report.line(
        fmt::format("Of {} at a time, a dense one takes {:.2f} ms, and a unit vector {:.2f}", count,
                    1e3 * each(problem.b), 1e3 * each(units)));
  }
}

void many_systems(Runtime& runtime, cli::Report& report) {
  constexpr int count = 5000;
  std::vector<CsrMatrix<double>> matrices;
  std::vector<double> b;
  for (int index = 0; index < count; ++index) {
    matrices.push_back(problems::convection_diffusion(2, 3 + index % 8, 0.1 + 1e-4 * index));
    for (const double sum : problems::row_sums(matrices.back())) b.push_back(sum);
  }
  std::vector<double> x(b.size());
  const double in_turn = fastest_of(2, [&] {
    std::size_t first = 0;
    for (const CsrMatrix<double>& matrix : matrices) {
      SparseSolver solver(runtime);
      solver.analyze(matrix);
      solver.factorize(matrix);
      solver.solve(std::span(b).subspan(first, matrix.rows),
                   std::span(x).subspan(first, matrix.rows));
      first += matrix.rows;
    }
  });
  check_all_ones(std::exchange(x, std::vector<double>(b.size())));
  BatchSolver batch(runtime);
  const auto numeric_phases = [&] {
    batch.factorize(matrices);
    batch.solve(b, x);
  };
  const double together = fastest_of(2, [&] {
    batch.analyze(matrices);
    numeric_phases();
  });
  const double again = fastest_of(3, numeric_phases);
  check_all_ones(x);
  report.line(fmt::format(
      "{} systems of 9 to 100 unknowns, each: {:.1f} us in turn, {:.1f} us as a batch, {:.1f} us "
      "without the analysis",
      count, 1e6 * in_turn / count, 1e6 * together / count, 1e6 * again / count));
  conclude(report, "a batch against one after another", in_turn / together);
}

}  // namespace

void compare_in_bulk(int side, cli::Report& report) {
  const SolverProblem problem = with_many_sides(side);
  many_sides_beside_peers(problem, report);
  Runtime runtime;
  sparse_sides(runtime, problem, report);
  many_systems(runtime, report);
  report.count(runtime);
}

}  // namespace convoy::bench
