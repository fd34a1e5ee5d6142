#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/commands.hpp"
#include "command/describe_workers.hpp"
#include "convoy/gbdt.hpp"
#include "convoy/lda.hpp"
#include "convoy/sddmm.hpp"
#include "convoy/solver.hpp"
#include "convoy/spgemm.hpp"
#include "problems/corpora.hpp"
#include "problems/graphs.hpp"
#include "problems/grids.hpp"
#include "problems/tables.hpp"

namespace convoy::cli {
namespace {

constexpr int side = 200;

struct Outcome {
  Statistics counts;  // Of one run.
  double seconds;
  double error;
};

Outcome solve_for_ones(Runtime& runtime, const CsrMatrix<double>& matrix) {
  SparseSolver solver(runtime);
  solver.analyze(matrix);
  std::vector<double> x;
  const auto factorize_and_solve = [&] {
    x = problems::row_sums(matrix);
    solver.factorize(matrix);
    solver.solve(x, x);
  };
  factorize_and_solve();
  Outcome outcome{runtime.statistics(), fastest_of(2, factorize_and_solve), 0};
  for (const double value : x) outcome.error = std::max(outcome.error, std::abs(value - 1));
  return outcome;
}

/// Checked by (A·A)·1 = A·(A·1).
Outcome square(Runtime& runtime, const CsrMatrix<double>& matrix) {
  const CsrMatrix<double> own =
      row_block(matrix, even_share(matrix.rows, runtime.rank(), runtime.ranks()));
  CsrMatrix<double> product;
  const auto multiply = [&] { product = SparseProduct(runtime, own, own).result(); };
  multiply();
  Outcome outcome{runtime.statistics(), fastest_of(2, multiply), 0};
  const std::vector<double> sums = problems::row_sums(matrix);
  std::vector<double> misses = problems::row_sums(join_row_blocks(runtime, product));
  for (int row = 0; row < matrix.rows; ++row) {
    for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at)
      misses[row] -= matrix.values[at] * sums[matrix.columns[at]];
    outcome.error = std::max(outcome.error, std::abs(misses[row]));
  }
  return outcome;
}

/// Checked against plain loops.
Outcome sample_pattern(Runtime& runtime, const CsrMatrix<double>& matrix) {
  constexpr int depth = 32;
  const RowRange rows = even_share(matrix.rows, runtime.rank(), runtime.ranks());
  const CsrMatrix<double> own = row_block(matrix, rows);
  const std::vector<float> x = problems::signed_noise(1UL * matrix.rows * depth, 0);
  const DenseRows<float> own_x{x.data() + rows.begin * depth, own.rows, depth};
  std::vector<float> p(own.columns.size());
  const SampledProduct product(runtime, own);
  const auto compute = [&] { product.compute(own_x, own_x, p); };
  compute();
  Outcome outcome{runtime.statistics(), fastest_of(2, compute), 0};
  for (int row = 0; row < own.rows; ++row) {
    const float* a = own_x.data + row * depth;
    for (auto at = own.row_starts[row]; at < own.row_starts[row + 1]; ++at)
      outcome.error =
          std::max(outcome.error,
                   std::abs(p[at] - std::inner_product(a, a + depth,
                                                       &x[1UL * own.columns[at] * depth], 0.0)));
  }
  return outcome;
}

/// The error is the perplexity of new documents over that of a model with one topic.
Outcome find_topics(Runtime& runtime, const CsrMatrix<double>&) {
  const problems::CorpusShape shape{240, 300, 100, 12};
  const RowRange own = even_share(shape.documents, runtime.rank(), runtime.ranks());
  const auto documents = problems::zipf_documents(shape, own);
  const auto fresh = problems::zipf_documents(
      shape, {shape.documents + own.begin / 8, shape.documents + own.end / 8});
  TopicModel model;
  const double seconds =
      seconds_of([&] { model = train_topics(runtime, documents, {.topics = 12, .sweeps = 40}); });
  Outcome outcome{runtime.statistics(), seconds, perplexity(runtime, model, fresh, {.sweeps = 10})};
  outcome.error /= perplexity(runtime, train_topics(runtime, documents, {.topics = 1, .sweeps = 0}),
                              fresh, {.sweeps = 1});
  return outcome;
}

/// The error is the validation loss over that of the mean.
Outcome boost_trees(Runtime& runtime, const CsrMatrix<double>&) {
  const problems::RegressionTable table(2500, 6, 6);
  const Examples validation = table.examples({2000, 2500});
  const Stopwatch clock;
  Booster booster(runtime, table.examples({0, 2000}),
                  {.outputs = table.outputs, .rounds = 8, .depth = 5, .learning_rate = 0.5},
                  &validation);
  while (booster.add_tree()) {
  }
  return {runtime.statistics(), clock.seconds(),
          booster.validation_losses().back() / booster.validation_losses().front()};
}

struct Workload {
  const char* name;
  decltype(&square) run;
  double largest_error;
};

void show(const Workload& shown, Options options, bool fuse, const CsrMatrix<double>& matrix,
          Report& report) {
  const auto [workload, run, largest_error] = shown;
  options.fuse = fuse;
  Runtime runtime(options);
  const Phase phase = runtime.phase(fmt::format("{}, {}", workload, fuse ? "fused" : "unfused"));
  const auto [counts, seconds, error] = run(runtime, matrix);
  if (!(error <= largest_error))
    throw Error(fmt::format("the demo's {} is off by {:.1e}", workload, error));
  const char* mode = fuse ? "fused" : "unfused";
  report.line(fmt::format("{:<7}{:<8} {:>7} {:>8} {:>8.1f} {:>10.1e}   {}", workload, mode,
                          counts.tasks, counts.batches, seconds * 1e3, error,
                          describe_workers(runtime.machine())));
  report.set(fmt::format("seconds/{}/{}", workload, mode), seconds);
  report.set(fmt::format("largest_error/{}/{}", workload, mode), error);
  report.count(runtime);
}

void demo(const Options& options, Report& report) {
  const CsrMatrix<double> matrix = problems::convection_diffusion(2, side, 0.5);
  report.line(fmt::format("A is convection-diffusion on a {0} x {0} grid, with {1} rows\n", side,
                          matrix.rows));
  report.line(
      fmt::format("{:<15} {:>7} {:>8} {:>8} {:>10}", "", "tasks", "batches", "ms", "error"));
  for (const Workload& workload : {Workload{"solve", solve_for_ones, 1e-9},
                                   {"spgemm", square, 1e-9},
                                   {"sddmm", sample_pattern, 1e-4},
                                   {"lda", find_topics, 0.98},
                                   {"gbdt", boost_trees, 0.8}}) {
    if (options.fuse.value_or(true)) show(workload, options, true, matrix, report);
    show(workload, options, false, matrix, report);
  }
  report.line(
      "\nEach result is checked; a model's error is its loss on new data over that of no "
      "model.\nNext: convoy solve FILE.mtx");
}

}  // namespace

void add_demo(Command program) {
  program.add("demo", "Run each workload on generated data, fused and unfused", "convoy demo")
      .starts_runtimes(demo);
}

}  // namespace convoy::cli
