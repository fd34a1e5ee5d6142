// The solver on a GPU, beside its own other ways and NVIDIA's solvers.
#include <algorithm>
#include <filesystem>
#include <optional>

#include "bench/comparisons.hpp"
#include "bench/device_array.hpp"
#include "bench/solver_peers.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {
namespace {

namespace fs = std::filesystem;
using cli::Report;

constexpr double error_allowed_to_convoy = 1e-14;
/// A peer counts as long as it is roughly right.
constexpr double error_allowed_to_peers = 1e-6;
/// Above it, a run is too long to repeat, or to make unfused.
constexpr double flops_of_a_long_run = 2e12;
/// Of a refactorization and the solve after it, on a GPU.
constexpr int repeats = 3;
static_assert(repeats % 2 == 1);

/// With the doubled values and the matrix's own in turn, so that the solver has every check to
/// make. An odd number of `rounds` leaves half the solution.
SolverTimes time_convoy(SparseSolver<double>& solver, CsrView<double> matrix,
                        std::span<const double> doubled_values, std::span<const double> b,
                        std::span<double> x, int rounds) {
  CsrView<double> doubled = matrix;
  doubled.values = doubled_values;
  SolverTimes times{.refactorize = INFINITY, .solve_again = INFINITY};
  times.analyze = cli::seconds_of([&] { solver.analyze(matrix); });
  times.factorize = cli::seconds_of([&] { solver.factorize(matrix); });
  times.solve = cli::seconds_of([&] { solver.solve(b, x); });
  for (int round = 0; round < rounds; ++round) {
    const auto factorize = [&] { solver.factorize(round % 2 == 0 ? doubled : matrix); };
    times.refactorize = std::min(times.refactorize, cli::seconds_of(factorize));
    times.solve_again = std::min(times.solve_again, cli::seconds_of([&] { solver.solve(b, x); }));
  }
  return times;
}

/// The operands start and end where the solver runs, as cuDSS's do.
SolverTimes time_convoy(SparseSolver<double>& solver, const SolverCall& call, bool is_on_gpu) {
  const CsrMatrix<double>& a = call.problem.matrix;
  std::vector<double> doubled_values = a.values;
  for (double& value : doubled_values) value *= 2;
  if (!is_on_gpu) return time_convoy(solver, a, doubled_values, call.problem.b, call.x, 1);

  const DeviceArray<std::int64_t> starts(a.row_starts);
  const DeviceArray<int> columns(a.columns);
  const DeviceArray<double> values(a.values);
  const DeviceArray<double> others(doubled_values);
  const DeviceArray<double> b(call.problem.b);
  const DeviceArray<double> x(call.x.size());
  CsrView<double> matrix = a;
  matrix.row_starts = {starts.data(), a.row_starts.size()};
  matrix.columns = {columns.data(), a.columns.size()};
  matrix.values = {values.data(), a.values.size()};
  const SolverTimes times =
      time_convoy(solver, matrix, {others.data(), a.values.size()}, {b.data(), call.x.size()},
                  {x.data(), call.x.size()}, repeats);
  std::ranges::copy(x.to_host(), call.x.begin());
  return times;
}

/// A side stands for both of its grids, and a folder for its files, the smallest first.
std::vector<std::string> problems_in(const std::vector<std::string>& arguments) {
  std::vector<std::string> names;
  for (const std::string& argument : arguments) {
    if (!argument.empty() && argument.find_first_not_of("0123456789") == std::string::npos) {
      names.push_back("laplacian:" + argument);
      if (std::stod(argument) <= 80) names.push_back("convection3d:" + argument);
    } else if (fs::is_directory(argument)) {
      std::vector<std::pair<std::uintmax_t, std::string>> files;
      for (const auto& entry : fs::recursive_directory_iterator(argument)) {
        if (entry.is_regular_file()) files.emplace_back(entry.file_size(), entry.path());
      }
      std::ranges::sort(files);
      for (const auto& [bytes, path] : files) names.push_back(path);
    } else {
      names.push_back(argument);
    }
  }
  return names;
}

/// Who solved one problem how fast.
class Comparison {
 public:
  Comparison(const std::string& name, Ratios& ratios, Report& report)
      : problem_(fs::path(name).filename(), matrix_named(name), Method::lu),
        ratios_(ratios),
        report_(report) {
    report.line(fmt::format("{:<24.23}{:>9}{:>11}{:>9}{:>13}{:>13}{:>10}", problem_.name + ", ms",
                            "analyze", "factorize", "solve", "refactorize", "solve again",
                            "error"));
  }

  bool is_long() const { return summary_.flops > flops_of_a_long_run; }

  SolverTimes enter_convoy(const std::string& name, const Options& options) {
    Runtime runtime(options);
    const auto solve = [&](const SolverCall& call) {
      SparseSolver<double> solver(runtime);
      const SolverTimes times = time_convoy(solver, call, options.device == Device::cuda);
      for (double& element : call.x) element *= 2;
      summary_ = solver.summary();
      if (runtime.machine().gpus > 0) keep_counts(name, runtime.statistics().gpu);
      return times;
    };
    const SolverTimes best = enter(name, error_allowed_to_convoy, solve);
    problem_.method = summary_.method;
    note(name, "gflops", 1e-9 * summary_.flops / best.refactorize);
    note(name, "cpu_workers", std::int64_t{runtime.machine().cpu_workers});
    report_.count(runtime);
    return best;
  }

  /// A peer's failure is noted, and is not the benchmark's.
  std::optional<SolverTimes> enter_peer(
      const std::string& name, const std::function<SolverTimes(const SolverCall&)>& solve) {
    try {
      return enter(name, error_allowed_to_peers, solve);
    } catch (const Error& error) {
      report_.line(fmt::format("  {:<22}{}", name, error.what()));
      note(name, "failure", std::string(error.what()));
      return std::nullopt;
    }
  }

  void compare(const std::string& what, double theirs, double ours) {
    conclude(report_, fmt::format("{}, {}", problem_.name, what), theirs / ours);
    ratios_[what].push_back(theirs / ours);
  }

 private:
  void note(const std::string& who, const std::string& what, const Report::Value& value) {
    keep(report_, fmt::format("problems/{}/{}/{}", problem_.name, who, what), value);
  }

  /// Of the first run alone: an analysis, and all its factorizations and solves.
  void keep_counts(const std::string& who, const GpuCounts& gpu) {
    if (std::exchange(counted_, who) == who) return;
    for (const auto& [what, count] : {std::pair{"launches", gpu.launches},
                                      {"library_calls", gpu.library_calls},
                                      {"allocations", gpu.allocations},
                                      {"host_waits", gpu.host_waits},
                                      {"bytes_to_device", gpu.bytes_to_device},
                                      {"bytes_from_device", gpu.bytes_from_device}})
      note(who, std::string("gpu/") + what, count);
  }

  /// Each phase's fastest of two fresh runs, of which the first also loads the kernels. A long
  /// run is made once.
  SolverTimes enter(const std::string& name, double allowed,
                    const std::function<SolverTimes(const SolverCall&)>& solve) {
    SolverTimes best{INFINITY, INFINITY, INFINITY, INFINITY, INFINITY};
    double error = 0;
    for (int run = 0; run < (is_long() ? 1 : 2); ++run) {
      std::vector<double> x = problem_.b;
      const SolverTimes times = solve({problem_, 1, x});
      error = std::max(error, backward_error(problem_, x));
      if (error > allowed) throw Error(fmt::format("{}'s backward error is {:.1e}", name, error));
      for (const auto& [phase, seconds] : {std::pair{"analyze", &SolverTimes::analyze},
                                           {"factorize", &SolverTimes::factorize},
                                           {"solve", &SolverTimes::solve},
                                           {"refactorize", &SolverTimes::refactorize},
                                           {"solve_again", &SolverTimes::solve_again}}) {
        best.*seconds = std::min(best.*seconds, times.*seconds);
        note(name, phase, best.*seconds);
      }
      note(name, "backward_error", error);
    }
    report_.line(fmt::format("  {:<22}{:>9.1f}{:>11.2f}{:>9.2f}{:>13.2f}{:>13.2f}{:>10.1e}", name,
                             1e3 * best.analyze, 1e3 * best.factorize, 1e3 * best.solve,
                             1e3 * best.refactorize, 1e3 * best.solve_again, error));
    return best;
  }

  SolverProblem problem_;
  FactorSummary summary_;
  std::string counted_;
  Ratios& ratios_;
  Report& report_;
};

/// Goes on after a problem that Convoy fails on, and throws at the end. Of a folder's files, those
/// that are no square real matrix, or are singular, are only noted.
void for_each_problem(const std::vector<std::string>& arguments, Report& report,
                      const std::function<void(Comparison&, const SolverTimes&)>& compare) {
  Ratios ratios;
  std::string failures;
  for (const std::string& name : problems_in(arguments)) {
    const auto note = [&](const char* what, const Error& error) {
      report.line(fmt::format("{}: {}", name, error.what()));
      keep(report, fmt::format("problems/{}/{}", fs::path(name).filename().string(), what),
           std::string(error.what()));
    };
    try {
      Comparison comparison(name, ratios, report);
      compare(comparison, comparison.enter_convoy("convoy_cuda", {Device::cuda, true}));
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      const bool is_unfit = dynamic_cast<const InputError*>(&error) != nullptr ||
                            dynamic_cast<const NoAnswerError*>(&error) != nullptr;
      const bool is_excused =
          is_unfit && fs::exists(name) && std::ranges::count(arguments, name) == 0;
      note(is_excused ? "refusal" : "failure", error);
      if (!is_excused) failures += fmt::format("; {}: {}", name, error.what());
    }
  }
  conclude(report, ratios);
  if (!failures.empty()) throw Error(failures.substr(2));
}

}  // namespace

void compare_on_gpu(const std::vector<std::string>& problems, Report& report) {
  const auto compare = [](Comparison& comparison, const SolverTimes& ours) {
    const auto cudss = [](const SolverCall& call) {
      return solve_with_cudss(call, error_allowed_to_convoy, repeats);
    };
    // cuDSS plans and allocates in its analysis, and Convoy in its first factorization and solve.
    // So those two phases are compared once both are planned, and the first calls by their sum.
    if (const auto theirs = has_cudss() ? comparison.enter_peer("cudss", cudss) : std::nullopt) {
      comparison.compare("factorization against cuDSS",
                         std::min(theirs->factorize, theirs->refactorize), ours.refactorize);
      comparison.compare("solve against cuDSS", theirs->solve_again, ours.solve_again);
      comparison.compare("all three first calls against cuDSS", theirs->total(), ours.total());
    }
    const SolverTimes on_cores = comparison.enter_convoy("convoy_cpu", {Device::cpu, true});
    comparison.compare("factorization against all cores", on_cores.refactorize, ours.refactorize);
    comparison.compare("first call against all cores", on_cores.factorize, ours.factorize);
    if (comparison.is_long()) return;
    const SolverTimes unfused =
        comparison.enter_convoy("convoy_cuda_unfused", {Device::cuda, false});
    comparison.compare("factorization against unfused", unfused.refactorize, ours.refactorize);
  };
  for_each_problem(problems.empty() ? std::vector<std::string>{"50"} : problems, report, compare);
}

void compare_against_cusolver(const std::vector<std::string>& problems, Report& report) {
  const auto compare = [](Comparison& comparison, const SolverTimes& ours) {
    if (const auto theirs = comparison.enter_peer("cusolver", solve_with_cusolver))
      comparison.compare("all three phases against cuSOLVER", theirs->total(), ours.total());
  };
  for_each_problem(problems.empty() ? std::vector<std::string>{"24"} : problems, report, compare);
}

void solve_on_gpu(const std::vector<std::string>& problems, Report& report) {
  for_each_problem(problems.empty() ? std::vector<std::string>{"50"} : problems, report,
                   [](Comparison&, const SolverTimes&) {});
}

}  // namespace convoy::bench
