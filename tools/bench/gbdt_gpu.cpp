#include "bench/comparisons.hpp"
#include "problems/tables.hpp"

namespace convoy::bench {
namespace {

constexpr int rounds = 100;
constexpr int compared_rounds = 3;

BoostOptions options_for(const problems::RegressionTable& table) {
  return {.outputs = table.outputs, .rounds = rounds, .depth = 7};
}

/// Losses have the same bits wherever the trees are the same.
double loss_on_cores(const problems::RegressionTable& table, int rows) {
  Runtime runtime({.device = Device::cpu});
  Booster booster(runtime, table.examples({0, rows}), options_for(table));
  while (booster.rounds_done() < compared_rounds) booster.add_tree();
  return booster.training_loss();
}

}  // namespace

void boost_on_gpu(int rows, cli::Report& report) {
  const problems::RegressionTable table(rows, 784, 10);
  const double expected = loss_on_cores(table, rows);
  Runtime runtime({.device = Device::cuda});
  report.count(runtime);
  // The first run also loads the kernels and allocates the GPU's memory.
  for (const char* run : {"first", "again"}) {
    const cli::Stopwatch clock;
    Booster booster(runtime, table.examples({0, rows}), options_for(table));
    const double binning = clock.seconds();
    const GpuCounts before = runtime.statistics().gpu;
    while (booster.add_tree()) {
      if (booster.rounds_done() == compared_rounds && booster.training_loss() != expected)
        throw Error("the GPU grew other trees than the cores");
    }
    const GpuCounts after = runtime.statistics().gpu;
    const double loss = booster.training_loss();
    const double seconds = clock.seconds();
    report.line(fmt::format(
        "{:<6} {:.3f} s for {} trees, of which {:.3f} s binning; RMSE {:.4f}; {} launches and {} "
        "waits",
        run, seconds, rounds, binning, loss, after.launches - before.launches,
        after.host_waits - before.host_waits));
    keep(report, fmt::format("seconds/{}/trees_{}", run, rounds), seconds);
    keep(report, fmt::format("seconds/{}/binning", run), binning);
  }
}

}  // namespace convoy::bench
