#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <ranges>

#include "bench/comparisons.hpp"
#include "bench/isolated_run.hpp"
#include "problems/grids.hpp"

namespace convoy::bench {
namespace {

using cli::Report;

constexpr int rounds = 4;
/// Convoy must reach 1e-14. A peer counts as long as it is roughly right.
constexpr double error_allowed_to_peers = 1e-6;

struct Candidate {
  std::string name;
  std::function<Solve()> make_solver;
  Outcome outcome = {};

  bool is_peer() const { return !name.starts_with("convoy"); }
  bool counts() const {
    return !outcome.has_failed() && outcome.backward_error <= error_allowed_to_peers;
  }
};

std::vector<Candidate> candidates_for(Method method) {
  std::vector<Candidate> all;
  for (const bool fuse : {true, false}) {
    all.push_back({fuse ? "convoy" : "convoy, unfused", [fuse]() -> Solve {
                     auto runtime = std::make_shared<Runtime>(Options{Device::cpu, fuse});
                     return [runtime](const SolverCall& call) {
                       FactorSummary summary;
                       return solve_with_convoy(call, *runtime, &summary);
                     };
                   }});
  }
  const auto add = [&](const char* name, auto solve, auto... settings) {
    all.push_back({name, [=]() -> Solve {
                     return [=](const SolverCall& call) { return solve(call, settings...); };
                   }});
  };
  add("pardiso", solve_with_pardiso, PardisoSettings{false, false});
  add("pardiso, two-level", solve_with_pardiso, PardisoSettings{false, true});
  if (method != Method::cholesky)
    add("pardiso, matching", solve_with_pardiso, PardisoSettings{true, false});
  add("mumps", solve_with_mumps, false);
  add("mumps, metis", solve_with_mumps, true);
  if (method == Method::cholesky) add("cholmod", solve_with_cholmod);
  add("umfpack", solve_with_umfpack, false);
  add("umfpack, metis", solve_with_umfpack, true);
  add("klu", solve_with_klu);
  return all;
}

FactorSummary survey(const CsrMatrix<double>& matrix, int& threads, Report& report) {
  Runtime runtime({.device = Device::cpu});
  threads = runtime.machine().cpu_workers;
  SparseSolver solver(runtime);
  solver.analyze(matrix);
  solver.factorize(matrix);
  report.count(runtime);
  return solver.summary();
}

double dgemm_gflops(int threads) {
  constexpr int size = 2048;
  const std::vector<double> a(std::size_t{size} * size, 0.5);
  std::vector<double> c(a.size());
  openblas_set_num_threads(threads);
  return 2e-9 * std::pow(size, 3) / cli::fastest_of(5, [&] {
           cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, size, size, size, 1, a.data(), size,
                       a.data(), size, 0, c.data(), size);
         });
}

/// They take turns, there and back, since pages that the last one has just freed come faster. One
/// that has failed, or is far behind in everything, sits out the later rounds.
void run_rounds(const SolverProblem& problem, int threads, std::vector<Candidate>& candidates) {
  const SolverTimes& ours = candidates.front().outcome.times;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < candidates.size(); ++turn) {
      Candidate& candidate = candidates[round % 2 == 0 ? turn : candidates.size() - 1 - turn];
      const SolverTimes& times = candidate.outcome.times;
      if (round > 0 && (!candidate.counts() || (times.factorize > 3 * ours.factorize &&
                                                times.total() > 3 * ours.total()))) {
        continue;
      }
      const double allowed = candidate.is_peer() ? 1 + 8 * (ours.total() + ours.refactorize) : 1e4;
      const Outcome outcome =
          run_isolated(problem, {threads, allowed, true}, candidate.make_solver);
      round == 0 ? void(candidate.outcome = outcome) : candidate.outcome.keep_best_of(outcome);
    }
  }
}

/// Finds only who is fastest in all three phases together, so a peer is stopped once it cannot be.
/// The margin is for a first run's fresh pages. Those within it run again, in the other order.
void run_whole_solves(const SolverProblem& problem, int threads,
                      std::vector<Candidate>& candidates) {
  constexpr double margin = 1.5;
  constexpr double seconds_of_grace = 0.3;
  double fastest_peer = INFINITY;
  const auto run = [&](const Candidate& candidate) {
    const double ours = candidates.front().outcome.times.total();
    const double allowed =
        seconds_of_grace + margin * (std::isinf(fastest_peer) ? 8 * ours : fastest_peer);
    return run_isolated(problem, {threads, candidate.is_peer() ? allowed : 1e4, false},
                        candidate.make_solver);
  };
  for (Candidate& candidate : candidates) {
    candidate.outcome = run(candidate);
    if (candidate.is_peer() && candidate.counts())
      fastest_peer = std::min(fastest_peer, candidate.outcome.times.total());
  }
  for (Candidate& candidate : candidates | std::views::reverse) {
    if (candidate.counts() &&
        (!candidate.is_peer() || candidate.outcome.times.total() < margin * fastest_peer))
      candidate.outcome.keep_best_of(run(candidate));
  }
}

void print_table(const std::string& problem, const std::vector<Candidate>& candidates,
                 Report& report) {
  report.line(fmt::format("  {:<20}{:>10}{:>11}{:>9}{:>13}{:>10}{:>9}", "ms", "analyze",
                          "factorize", "solve", "refactorize", "peak MiB", "error"));
  for (const auto& [name, make_solver, outcome] : candidates) {
    const std::string key = fmt::format("problems/{}/{}/", problem, name);
    if (outcome.has_failed()) {
      report.line(fmt::format("  {:<20}{}", name, outcome.failure.data()));
      report.set(key + "failure", outcome.failure.data());
      continue;
    }
    const SolverTimes& times = outcome.times;
    const auto [analyze, factorize, solve, refactorize] =
        std::tie(times.analyze, times.factorize, times.solve, times.refactorize);
    report.line(fmt::format("  {:<20}{:>10.1f}{:>11.2f}{:>9.2f}{:>13.2f}{:>10.1f}{:>9.0e}", name,
                            1e3 * analyze, 1e3 * factorize, 1e3 * solve, 1e3 * refactorize,
                            outcome.peak_mib, outcome.backward_error));
    for (const auto& [figure, value] : {std::pair{"analyze", analyze},
                                        {"factorize", factorize},
                                        {"solve", solve},
                                        {"refactorize", refactorize},
                                        {"peak_mib", outcome.peak_mib},
                                        {"backward_error", outcome.backward_error}}) {
      report.set(key + figure, value);
    }
  }
}

const Outcome& own_outcome(const std::vector<Candidate>& candidates) {
  const Outcome& ours = candidates[0].outcome;
  if (ours.has_failed()) throw Error(fmt::format("Convoy failed: {}", ours.failure.data()));
  if (ours.backward_error > 1e-14) throw Error("Convoy's solution is wrong");
  return ours;
}

const Candidate& best_peer(const std::vector<Candidate>& candidates, auto figure) {
  const auto best = std::ranges::min_element(candidates, {}, [&](const Candidate& candidate) {
    return candidate.is_peer() && candidate.counts() ? std::invoke(figure, candidate.outcome.times)
                                                     : INFINITY;
  });
  if (!best->is_peer()) throw Error("no peer has solved the problem");
  return *best;
}

void compare(const std::string& problem, const std::vector<Candidate>& candidates, Ratios& ratios,
             Report& report) {
  const Outcome& ours = own_outcome(candidates);
  const auto note = [&](const char* key, const char* what, const Candidate& other, double ratio) {
    report.set(fmt::format("problems/{}/ratios/{}", problem, key), ratio);
    report.line(fmt::format("  {} ({}): {:.2f}x", what, other.name, ratio));
    ratios[what].push_back(ratio);
  };
  const Candidate& fastest = best_peer(candidates, &SolverTimes::factorize);
  const Candidate& overall = best_peer(candidates, &SolverTimes::total);
  report.set(fmt::format("problems/{}/fastest_to_factorize", problem), fastest.name);
  report.set(fmt::format("problems/{}/fastest_in_all", problem), overall.name);
  note("factorize", "factorization against the fastest peer", fastest,
       fastest.outcome.times.factorize / ours.times.factorize);
  note("all", "all three phases against the fastest peer", overall,
       overall.outcome.times.total() / ours.times.total());
  note("memory", "memory over that of the fastest to factorize", fastest,
       ours.peak_mib / fastest.outcome.peak_mib);
  note("unfused", "factorization against unfused", candidates[1],
       candidates[1].outcome.times.factorize / ours.times.factorize);
  if (const Candidate& klu = candidates.back();
      klu.counts() && klu.outcome.times.factorize < 3 * fastest.outcome.times.factorize)
    note("refactorize", "refactorization against KLU, where it suits", klu,
         klu.outcome.times.refactorize / ours.times.refactorize);
}

}  // namespace

void compare_whole_solves(const std::vector<std::string>& problems, Report& report) {
  if (problems.empty()) throw UsageError("name a file or a grid, such as laplacian:50");
  for (const std::string& name : problems) {
    SolverProblem problem(std::filesystem::path(name).filename(), matrix_named(name), Method::lu);
    int threads = 1;
    problem.method = survey(problem.matrix, threads, report).method;
    std::vector<Candidate> candidates = candidates_for(problem.method);
    candidates.erase(candidates.begin() + 1);  // Convoy unfused.
    run_whole_solves(problem, threads, candidates);

    report.line(problem.name);
    print_table(problem.name, candidates, report);
    const double ours = own_outcome(candidates).times.total();
    const Candidate& fastest = best_peer(candidates, &SolverTimes::total);
    report.line(
        fmt::format("  against {}: {:.2f}x", fastest.name, fastest.outcome.times.total() / ours));
    report.set(fmt::format("problems/{}/rows", problem.name), std::int64_t{problem.matrix.rows});
    report.set(fmt::format("problems/{}/fastest_in_all", problem.name), fastest.name);
  }
}

void compare_on_cores(const std::vector<std::string>& problems, Report& report) {
  if (problems.empty()) throw UsageError("name a file or a grid, such as laplacian:50");
  Ratios ratios;
  double dgemm = 0;
  for (const std::string& name : problems) {
    SolverProblem problem(std::filesystem::path(name).filename(), matrix_named(name), Method::lu);
    int threads = 1;
    const FactorSummary summary = survey(problem.matrix, threads, report);
    problem.method = summary.method;
    if (dgemm == 0) dgemm = dgemm_gflops(threads);
    std::vector<Candidate> candidates = candidates_for(problem.method);
    run_rounds(problem, threads, candidates);

    const double gflops = 1e-9 * summary.flops / candidates[0].outcome.times.factorize;
    report.line(fmt::format(
        "{}: {} rows, {} entries, {} threads. Convoy does {:.3g} GFLOP at {:.1f} GFLOP/s, {:.0f}% "
        "of DGEMM's {:.0f}",
        problem.name, problem.matrix.rows, problem.matrix.values.size(), threads,
        1e-9 * summary.flops, gflops, 100 * gflops / dgemm, dgemm));
    report.set(fmt::format("problems/{}/gflops", problem.name), gflops);
    report.set(fmt::format("problems/{}/rows", problem.name), std::int64_t{problem.matrix.rows});
    print_table(problem.name, candidates, report);
    compare(problem.name, candidates, ratios, report);
    report.line("");
  }
  report.set("dgemm_gflops", dgemm);
  conclude(report, ratios);
}

}  // namespace convoy::bench
