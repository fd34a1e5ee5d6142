// Each call of the solver beside KLU's, which is the fastest on small systems and circuits.
#include <filesystem>
#include <ranges>

#include "bench/comparisons.hpp"
#include "bench/isolated_run.hpp"

namespace convoy::bench {
namespace {

constexpr double seconds_for_peers = 2;

constexpr std::pair<const char*, double SolverTimes::*> phases[] = {
    {"analyze", &SolverTimes::analyze},
    {"factorize", &SolverTimes::factorize},
    {"solve", &SolverTimes::solve},
    {"refactorize", &SolverTimes::refactorize},
    {"solve_again", &SolverTimes::solve_again}};

}  // namespace

void compare_phases(const std::vector<std::string>& arguments, cli::Report& report) {
  std::vector<std::string> names = arguments;
  const bool has_mumps = std::erase(names, "mumps") > 0;
  if (names.empty()) throw UsageError("name a file or a grid, such as convection2d:10");
  const std::pair<const char*, std::function<Solve()>> solvers[] = {
      {"convoy", start_convoy},
      {"klu", []() -> Solve { return solve_with_klu; }},
      {"mumps",
       []() -> Solve { return [](auto& call) { return solve_with_mumps(call, false); }; }}};
  const int threads = Runtime({.device = Device::cpu}).machine().cpu_workers;

  report.line(
      "| Matrix | Rows | Analysis | Factorization | Solve | Refactorization | Next solve | "
      "First three | Last two |");
  report.line("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
  for (const std::string& name : names) {
    const SolverProblem problem(std::filesystem::path(name).filename(), matrix_named(name),
                                Method::lu);
    std::vector<Outcome> outcomes;
    for (const auto& [solver, make] : solvers | std::views::take(has_mumps ? 3 : 2)) {
      const bool is_ours = outcomes.empty();
      const Outcome& outcome = outcomes.emplace_back(
          run_isolated(problem, {threads, is_ours ? 1e4 : seconds_for_peers, true}, make));
      const bool counts =
          !outcome.has_failed() && outcome.backward_error < (is_ours ? 1e-14 : 1e-6);
      if (is_ours && !counts) throw Error(fmt::format("Convoy failed: {}", outcome.failure.data()));
      const std::string key = fmt::format("problems/{}/{}/", problem.name, solver);
      if (!counts)
        report.set(key + "failure", outcome.has_failed() ? outcome.failure.data() : "wrong");
      for (const auto& [phase, seconds] : phases) report.set(key + phase, outcome.times.*seconds);
    }
    const SolverTimes& ours = outcomes[0].times;
    const SolverTimes& klu = outcomes[1].times;
    std::string line = fmt::format("| {} | {} |", problem.name, problem.matrix.rows);
    for (const auto& [phase, seconds] : phases)
      line += fmt::format(" {:.1f} / {:.1f} |", 1e6 * (ours.*seconds), 1e6 * (klu.*seconds));
    report.line(
        fmt::format("{} {:.2f}x | {:.2f}x |", line, klu.total() / ours.total(),
                    (klu.refactorize + klu.solve_again) / (ours.refactorize + ours.solve_again)));
  }
  report.line("Microseconds, as Convoy's / KLU's.");
}

}  // namespace convoy::bench
