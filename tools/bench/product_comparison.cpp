#include <algorithm>

#include "bench/child_process.hpp"
#include "bench/comparisons.hpp"
#include "bench/product_peers.hpp"
#include "command/describe_workers.hpp"
#include "convoy/spgemm.hpp"
#include "problems/grids.hpp"

namespace convoy::bench {
namespace {

using cli::Report;

constexpr int rounds = 2;

ProductRun fastest(const std::function<ProductRun()>& multiply) {
  ProductRun latest;
  const double seconds = fastest_run([&] { return (latest = multiply()).seconds; });
  return {seconds, latest.result};
}

struct OwnRun {
  ProductRun first = {};
  double refill = INFINITY;
  double memory = 0;  // The operands and the growth, over the operands and the result.
  int threads = 1;
};

double mib_of(const CsrMatrix<double>& matrix) {
  return static_cast<double>(8 * matrix.row_starts.size() + 12 * matrix.values.size()) / (1 << 20);
}

OwnRun run_convoy(const ProductProblem& problem) {
  Runtime runtime({.device = Device::cpu});
  const CsrMatrix<double>& a = problem.a;
  const CsrMatrix<double>& b = problem.p ? *problem.p : a;
  const CsrMatrix<double> small = problems::box_stencil(6);
  const SparseProduct warm_up(runtime, small, small);
  OwnRun own{.threads = runtime.machine().cpu_workers};
  const MemoryWatch memory;
  own.first = fastest([&] {
    const cli::Stopwatch clock;
    SparseProduct product = problem.multiply(runtime);
    const double seconds = clock.seconds();
    const CsrMatrix<double>& c = product.result();
    const ProductRun run{seconds, Fingerprint::of(c)};
    own.refill = std::min(own.refill, cli::seconds_of([&] { product.refill(a, b); }));
    if (!run.result.matches(Fingerprint::of(c)))
      throw Error("a refill differs from the first product");
    const double operands =
        mib_of(a) + (problem.p ? mib_of(b) : 0) + (problem.mask ? mib_of(*problem.mask) : 0);
    if (own.memory == 0) own.memory = (operands + memory.peak_mib()) / (operands + mib_of(c));
    return run;
  });
  return own;
}

/// Infinite for a peer that cannot be run.
double time_peer(const char* name, const OwnRun& own, const std::function<ProductRun()>& multiply,
                 Report& report) {
  ProductRun run;
  const std::string failure = run_in_child<ProductRun>(run, [&] { return fastest(multiply); });
  if (!failure.empty()) report.line(fmt::format("  {}: {}", name, failure));
  if (failure.empty() && !run.result.matches(own.first.result))
    throw Error(fmt::format("{}'s product differs from Convoy's", name));
  return failure.empty() ? run.seconds : INFINITY;
}

}  // namespace

void compare_products_on_cores(const std::vector<std::string>& names, Report& report) {
  {
    Runtime runtime({.device = Device::cpu});
    report.count(runtime);
    report.line(fmt::format("Milliseconds, on {}", cli::describe_workers(runtime.machine())));
  }
  Ratios ratios;
  for (const std::string& name : or_standard_products(names)) {
    const ProductProblem problem = product_named(name);
    double first = INFINITY;
    double refill = INFINITY;
    double mkl = INFINITY;
    double graphblas = INFINITY;
    OwnRun own;
    for (int round = 0; round < rounds; ++round) {
      const std::string failure = run_in_child<OwnRun>(own, [&] { return run_convoy(problem); });
      if (!failure.empty()) throw Error(problem.name + ": " + failure);
      first = std::min(first, own.first.seconds);
      refill = std::min(refill, own.refill);
      const auto with_mkl = [&] { return multiply_with_mkl(problem, own.threads); };
      if (problem.is_plain()) mkl = std::min(mkl, time_peer("MKL", own, with_mkl, report));
      graphblas = std::min(
          graphblas, time_peer(
                         "GraphBLAS", own,
                         [&] { return multiply_with_graphblas(problem, own.threads); }, report));
    }
    const double gain = std::min(mkl, graphblas) / first;
    add_row(problem,
            {{"convoy", 1e3 * first},
             {"refill", 1e3 * refill},
             {"mkl", 1e3 * mkl},
             {"graphblas", 1e3 * graphblas},
             {"gain", gain},
             {"memory", own.memory}},
            report);
    report.set(fmt::format("problems/{}/absolute_sum", problem.name),
               own.first.result.absolute_sum);
    ratios["against the faster peer"].push_back(gain);
    ratios["refill against the first product"].push_back(first / refill);
    ratios["memory over operands and result"].push_back(own.memory);
  }
  conclude(report, ratios);
}

}  // namespace convoy::bench
