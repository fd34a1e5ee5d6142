#include "bench/isolated_run.hpp"

#include <sys/time.h>

#include <cmath>
#include <optional>

#include "bench/child_process.hpp"
#include "cli/stopwatch.hpp"
#include "problems/grids.hpp"

namespace convoy::bench {
namespace {

constexpr int usual_repeats = 7;
constexpr double min_seconds = 0.05;
constexpr double seconds_for_repeats = 0.7;

/// 0 takes it back.
void set_alarm(double seconds) {
  const std::int64_t microseconds = std::llround(1e6 * seconds);
  const itimerval timer{.it_interval = {},
                        .it_value = {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

Outcome run_once(const SolverProblem& problem, const RunSettings& settings, const Solve& solve,
                 bool is_first) {
  std::vector<double> x = problem.b;
  std::optional<MemoryWatch> memory;
  const auto start = [&] {
    if (!is_first) return;
    memory.emplace();
    set_alarm(settings.seconds_allowed);
  };
  Outcome outcome{solve({problem, settings.threads, x, start, settings.refactorizes})};
  set_alarm(0);
  outcome.peak_mib = memory ? memory->peak_mib() : INFINITY;
  outcome.backward_error = backward_error(problem, x);
  return outcome;
}

Outcome run_here(const SolverProblem& problem, const RunSettings& settings,
                 const std::function<Solve()>& make_solver) {
  const Solve solve = make_solver();
  const double peclet = problem.method == Method::lu ? 0.5 : 0;
  run_once({"", problems::convection_diffusion(3, 7, peclet), problem.method}, settings, solve,
           false);
  const cli::Stopwatch clock;
  Outcome best = run_once(problem, settings, solve, true);
  for (int repeat = 1;
       clock.seconds() < (repeat < usual_repeats ? seconds_for_repeats : min_seconds); ++repeat)
    best.keep_best_of(run_once(problem, settings, solve, false));
  return best;
}

}  // namespace

void Outcome::keep_best_of(const Outcome& other) {
  if (other.has_failed()) return;
  for (const auto phase : {&SolverTimes::analyze, &SolverTimes::factorize, &SolverTimes::solve,
                           &SolverTimes::refactorize, &SolverTimes::solve_again}) {
    times.*phase = std::min(times.*phase, other.times.*phase);
  }
  peak_mib = std::min(peak_mib, other.peak_mib);
  backward_error = std::max(backward_error, other.backward_error);
}

Solve start_convoy() {
  return [runtime = std::make_shared<Runtime>(Options{.device = Device::cpu})](auto& call) {
    FactorSummary summary;
    return solve_with_convoy(call, *runtime, &summary);
  };
}

Outcome run_isolated(const SolverProblem& problem, const RunSettings& settings,
                     const std::function<Solve()>& make_solver) {
  Outcome outcome;
  run_in_child<Outcome>(outcome, [&] {
    return run_here(problem, settings, make_solver);
  }).copy(outcome.failure.data(), outcome.failure.size() - 1);
  return outcome;
}

}  // namespace convoy::bench
