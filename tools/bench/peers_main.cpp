// convoy-bench: the benchmarks whose peers the product itself must not depend on.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>

#include "bench/runtime_peers.hpp"
#include "bench/solver_peers.hpp"
#include "cli/report.hpp"
#include "convoy/solver.hpp"
#include "problems/grids.hpp"

namespace convoy::bench {
namespace {

using cli::Report;
using cli::seconds_of;

constexpr int repeats = 3;
constexpr double peclet = 0.5;

/// A 3-D convection-diffusion system whose solution is all ones, and a table of who solved it how
/// fast.
class SolverRace {
 public:
  SolverRace(int side, Report& report)
      : matrix_(problems::convection_diffusion(3, side, peclet)),
        b_(problems::row_sums(matrix_)),
        report_(report) {
    report.line(
        "3-D convection-diffusion, {}^3 = {} unknowns. Seconds; the fastest of {} fresh runs.\n",
        side, matrix_.rows, repeats);
    report.line("{:<18}{:>9}{:>11}{:>9}{:>10}", "", "analyze", "factorize", "solve", "error");
  }

  SolverRun enter(
      const std::string& name,
      const std::function<SolverRun(const CsrMatrix<double>&, std::span<const double>)>& solve) {
    SolverRun best = solve(matrix_, b_);
    for (int repeat = 1; repeat < repeats; ++repeat) {
      if (SolverRun run = solve(matrix_, b_); run.factorize < best.factorize) best = std::move(run);
    }
    double error = 0;
    for (const double value : best.x)
      error = std::abs(value - 1) <= error ? error : std::abs(value - 1);
    if (!(error < 1e-9)) throw Error(fmt::format("{}'s solution is off by {:.1e}", name, error));
    report_.line("{:<18}{:>9.3f}{:>11.3f}{:>9.3f}{:>10.1e}", name, best.analyze, best.factorize,
                 best.solve, error);
    report_.set(name + "/analyze", best.analyze);
    report_.set(name + "/factorize", best.factorize);
    report_.set(name + "/solve", best.solve);
    return best;
  }

  SolverRun enter_convoy(const std::string& name, const Options& options) {
    Runtime runtime(options);
    cpu_workers_ = runtime.machine().cpu_workers;
    double flops = 0;
    double refactorize = INFINITY;
    SolverRun best = enter(name, [&](const CsrMatrix<double>& matrix, std::span<const double> b) {
      SparseSolver solver(runtime);
      SolverRun run{.x = {b.begin(), b.end()}};
      run.analyze = seconds_of([&] { solver.analyze(matrix); });
      run.factorize = seconds_of([&] { solver.factorize(matrix); });
      run.solve = seconds_of([&] { solver.solve(b, run.x); });
      refactorize = std::min(refactorize, seconds_of([&] { solver.factorize(matrix); }));
      flops = solver.summary().flops;
      return run;
    });
    report_.line("{:<27}{:>11.3f}   ({:.0f} GFLOP/s; {})", "  again, by replay", refactorize,
                 flops / refactorize * 1e-9, cli::describe_workers(runtime.machine()));
    report_.set(name + "/refactorize", refactorize);
    report_.count(runtime);
    return best;
  }

  int cpu_workers() const { return cpu_workers_; }

 private:
  CsrMatrix<double> matrix_;
  std::vector<double> b_;
  Report& report_;
  int cpu_workers_ = 0;
};

void conclude(Report& report, const std::string& what, double gain) {
  report.line("{}: {:.2f}x", what, gain);
  report.set("gain/" + what, gain);
}

void against_mumps(int side, Report& report) {
  SolverRace race(side, report);
  const SolverRun fused = race.enter_convoy("convoy", {.device = Device::cpu, .fuse = true});
  const SolverRun unfused =
      race.enter_convoy("convoy_unfused", {.device = Device::cpu, .fuse = false});
  const SolverRun mumps = race.enter("mumps", [&](const auto& matrix, auto b) {
    return solve_with_mumps(matrix, b, race.cpu_workers());
  });
  conclude(report, "factorization against MUMPS", mumps.factorize / fused.factorize);
  conclude(report, "factorization against unfused", unfused.factorize / fused.factorize);
}

#ifdef CONVOY_WITH_CUDA
void solver_on_gpu(int side, Report& report) {
  SolverRace race(side, report);
  const SolverRun fused = race.enter_convoy("convoy_cuda", {.device = Device::cuda, .fuse = true});
  const SolverRun unfused =
      race.enter_convoy("convoy_cuda_unfused", {.device = Device::cuda, .fuse = false});
  const SolverRun on_cpu = race.enter_convoy("convoy_cpu", {.device = Device::cpu, .fuse = true});
  conclude(report, "factorization against unfused", unfused.factorize / fused.factorize);
  conclude(report, "factorization against all cores", on_cpu.factorize / fused.factorize);
}

void against_cusolver(int side, Report& report) {
  SolverRace race(side, report);
  const SolverRun ours = race.enter_convoy("convoy_cuda", {.device = Device::cuda});
  const SolverRun theirs = race.enter("cusolver_qr", solve_with_cusolver);
  conclude(report, "whole solve against cuSOLVER",
           theirs.factorize / (ours.analyze + ours.factorize + ours.solve));
}

void against_launches(int tasks, Report& report) {
  const TinyGraph graph = random_graph(tasks);
  double first_run = 0;
  double replay = 0;
  {
    Runtime runtime({.device = Device::cuda});
    TinyProgram program(runtime, graph);
    first_run = cli::fastest_of(repeats, [&] {
      program.submit();
      runtime.wait();
    });
    const Graph recorded = runtime.record([&] { program.submit(); });
    replay = cli::fastest_of(repeats, [&] {
      runtime.run(recorded);
      runtime.wait();
    });
    program.check(2 * repeats);
    report.count(runtime);
  }
  const double bare = run_as_bare_launches(graph);
  for (const auto& [name, seconds] :
       {std::pair{"launch_each", bare}, {"planned", first_run}, {"replay", replay}}) {
    report.line("{:<12}{:>8.1f} ns a task", name, seconds * 1e9 / tasks);
    report.set(fmt::format("nanoseconds_per_task/{}", name), seconds * 1e9 / tasks);
  }
  conclude(report, "planned against a launch each", bare / first_run);
  conclude(report, "replay against a launch each", bare / replay);
}
#endif

struct Benchmark {
  void (*run)(int size, Report&);
  int default_size;
  const char* help;
};

int run(std::vector<std::string> arguments) {
  const std::map<std::string, Benchmark> benchmarks{
      {"mumps", {against_mumps, 40, "LU on the cores beside MUMPS; SIZE is the grid's side"}},
#ifdef CONVOY_WITH_CUDA
      {"gpu-solver", {solver_on_gpu, 64, "LU on the GPU: fused, unfused, and on the cores"}},
      {"cusolver", {against_cusolver, 24, "a whole solve on the GPU beside cuSOLVER's sparse QR"}},
      {"launches", {against_launches, 1 << 20, "SIZE tiny mixed tasks beside a launch for each"}},
#endif
  };
  const bool json = std::erase(arguments, "--json") > 0;
  const auto chosen = arguments.empty() ? benchmarks.end() : benchmarks.find(arguments[0]);
  const long size = arguments.size() == 2 ? std::strtol(arguments[1].c_str(), nullptr, 10) : 0;
  if (chosen == benchmarks.end() || (arguments.size() > 1 && (size < 2 || size > 1 << 26))) {
    fmt::print(stderr, "usage: convoy-bench NAME [SIZE] [--json]\n");
    for (const auto& [name, benchmark] : benchmarks)
      fmt::print(stderr, "  {:<12}{}\n", name, benchmark.help);
    return 2;
  }
  Report report(json);
  chosen->second.run(size > 0 ? static_cast<int>(size) : chosen->second.default_size, report);
  report.finish();
  return 0;
}

}  // namespace
}  // namespace convoy::bench

int main(int argc, char** argv) {
  setenv("STARPU_SILENT", "1", 0);
  try {
    return convoy::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "convoy-bench: %s\n", error.what());
    return 1;
  }
}
