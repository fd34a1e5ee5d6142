// Each rank makes only its own share of the input, so that its peak memory is the workload's.
#include <array>

#include "bench/benchmarks.hpp"
#include "convoy/gbdt.hpp"
#include "convoy/lda.hpp"
#include "convoy/row_blocks.hpp"
#include "convoy/sddmm.hpp"
#include "problems/corpora.hpp"
#include "problems/graphs.hpp"
#include "problems/tables.hpp"

namespace convoy::cli {
namespace {

struct Timed {
  double seconds;
  int runs;  // Of what was timed, in all.
};

/// A band, as a partitioned mesh or windowed attention has.
Timed sample_band(Runtime& runtime, int percent) {
  constexpr int depth = 128;
  constexpr int reach = 2048;
  constexpr int runs = 10;
  const int size = 4096 * percent;
  const RowRange own = even_share(size, runtime.rank(), runtime.ranks());
  const int rows = own.end - own.begin;
  CsrMatrix<double> pattern = problems::random_mask(rows, 2 * reach, 32.0 / (2 * reach));
  pattern.cols = size;
  for (int row = 0; row < rows; ++row) {
    for (auto at = pattern.row_starts[row]; at < pattern.row_starts[row + 1]; ++at)
      pattern.columns[at] = (pattern.columns[at] + own.begin + row + size - reach) % size;
  }
  const std::vector<float> a = problems::signed_noise(1UL * rows * depth, 0);
  const std::vector<float> b = problems::signed_noise(a.size(), a.size());
  std::vector<float> p(pattern.columns.size());
  const auto operands = SampledProduct(runtime, pattern)
                            .bind<float>({a.data(), rows, depth}, {b.data(), rows, depth}, p);
  const Graph graph = runtime.record([&] { operands.submit(); });
  return {fastest_of(runs,
                     [&] {
                       runtime.run(graph);
                       runtime.wait();
                     }),
          runs};
}

Timed sweep_topics(Runtime& runtime, int percent) {
  constexpr int runs = 20;
  problems::CorpusShape shape = problems::twenty_million_tokens;
  shape.documents = 160 * percent;
  const Documents own =
      problems::zipf_documents(shape, even_share(shape.documents, runtime.rank(), runtime.ranks()));
  TopicTrainer trainer(runtime, own, {.topics = 256});
  return {seconds_of([&] {
            while (trainer.sweeps_done() < runs) trainer.sweep();
          }) / runs,
          runs + 1};
}

Timed grow_trees(Runtime& runtime, int percent) {
  constexpr int runs = 10;
  constexpr int features = 200;
  const int rows = 1000 * percent;
  const problems::RegressionTable table(rows, features, 10,
                                        even_share(features, runtime.rank(), runtime.ranks()));
  Booster booster(runtime, table.examples({0, rows}), {.outputs = table.outputs});
  return {fastest_of(runs, [&] { booster.add_tree(); }), runs};
}

}  // namespace

void bench_shares(Runtime& runtime, const std::string& workload, int percent, Report& report) {
  const double before = peak_mib();
  const auto [seconds, runs] = (workload == "sddmm" ? sample_band
                                : workload == "lda" ? sweep_topics
                                                    : grow_trees)(runtime, percent);
  const double sent = static_cast<double>(runtime.statistics().bytes_sent) / (1 << 20) / runs;
  report.line(fmt::format("{} on {} ranks\nseconds {:.4f}", workload, runtime.ranks(), seconds));
  report.set("seconds/step", seconds);
  const auto shares = from_all_ranks(runtime, std::array{peak_mib() - before, sent});
  for (std::size_t rank = 0; rank < shares.size(); ++rank) {
    report.line(fmt::format("  rank {}: {:.0f} MiB at the peak, {:.2f} MiB sent a step", rank,
                            shares[rank][0], shares[rank][1]));
    report.set(fmt::format("per_rank/{}/peak_mib", rank), shares[rank][0]);
    report.set(fmt::format("per_rank/{}/mib_sent", rank), shares[rank][1]);
  }
}

}  // namespace convoy::cli
