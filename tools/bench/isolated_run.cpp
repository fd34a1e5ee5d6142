#include "bench/isolated_run.hpp"

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <fstream>

#include "cli/stopwatch.hpp"
#include "problems/grids.hpp"

namespace convoy::bench {
namespace {

constexpr int most_repeats = 7;
constexpr double seconds_for_repeats = 0.7;

double status_mib(const std::string& key) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != key) {
  }
  double kib = 0;
  status >> kib;
  return kib / 1024;
}

Outcome run_once(const SolverProblem& problem, int threads, const Solve& solve, bool is_first) {
  std::vector<double> x = problem.b;
  double before = 0;
  Outcome outcome{solve({problem, threads, x, [&] {
                           if (!is_first) return;
                           malloc_trim(0);
                           std::ofstream("/proc/self/clear_refs") << 5;  // Resets the peak.
                           before = status_mib("VmRSS:");
                         }})};
  outcome.peak_mib = is_first ? status_mib("VmHWM:") - before : INFINITY;
  outcome.backward_error = backward_error(problem, x);
  return outcome;
}

Outcome failed(std::string_view why) {
  Outcome outcome;
  why.copy(outcome.failure.data(), outcome.failure.size() - 1);
  return outcome;
}

Outcome run_here(const SolverProblem& problem, int threads, double seconds_allowed,
                 const std::function<Solve()>& make_solver) try {
  const Solve solve = make_solver();
  const double peclet = problem.method == Method::lu ? 0.5 : 0;
  run_once({"", problems::convection_diffusion(3, 7, peclet), problem.method}, threads, solve,
           false);
  alarm(static_cast<unsigned>(std::ceil(seconds_allowed)));
  const cli::Stopwatch clock;
  Outcome best = run_once(problem, threads, solve, true);
  alarm(0);
  for (int repeat = 1; repeat < most_repeats && clock.seconds() < seconds_for_repeats; ++repeat)
    best.keep_best_of(run_once(problem, threads, solve, false));
  return best;
} catch (const std::exception& error) {
  return failed(error.what());
}

}  // namespace

void Outcome::keep_best_of(const Outcome& other) {
  if (other.has_failed()) return;
  for (const auto phase : {&SolverTimes::analyze, &SolverTimes::factorize, &SolverTimes::solve,
                           &SolverTimes::refactorize}) {
    times.*phase = std::min(times.*phase, other.times.*phase);
  }
  peak_mib = std::min(peak_mib, other.peak_mib);
  backward_error = std::max(backward_error, other.backward_error);
}

Outcome run_isolated(const SolverProblem& problem, int threads, double seconds_allowed,
                     const std::function<Solve()>& make_solver) {
  int ends[2];
  std::fflush(nullptr);
  const pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) throw Error("cannot start a process");
  if (child == 0) {
    const Outcome outcome = run_here(problem, threads, seconds_allowed, make_solver);
    _exit(write(ends[1], &outcome, sizeof outcome) == sizeof outcome ? 0 : 1);
  }
  close(ends[1]);
  Outcome outcome;
  const bool has_answered = read(ends[0], &outcome, sizeof outcome) == sizeof outcome;
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (has_answered) return outcome;
  return failed(WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "stopped as too slow"
                                                                   : "crashed");
}

}  // namespace convoy::bench
