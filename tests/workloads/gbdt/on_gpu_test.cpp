// GPUs must grow the trees that cores do. Those are held to a search of all splits in
// splits_test.cpp.
#include <cuda_runtime_api.h>

#include "workloads/gbdt/problem.hpp"

namespace convoy::testing {
namespace {

std::string trained(const Options& device, const Examples& examples, const BoostOptions& options) {
  Runtime runtime(device);
  return saved(train_trees(runtime, examples, options));
}

void check_alike(const Problem& problem, const BoostOptions& options) {
  CAPTURE(problem.rows, options.objective, options.outputs, options.depth);
  CHECK((trained(on_cpu(), problem.examples(), options) ==
         trained(on_gpu(), problem.examples(), options)));
}

/// Of few values, of many, and with gaps.
Problem dense_problem(int rows, Objective objective, int outputs) {
  Problem problem = mixed_problem(rows, objective, outputs);
  problem.columns.resize(3);
  return problem;
}

TEST_CASE("histograms that stay in shared memory give the cores' forest", "[gbdt][gpu]") {
  Problem problem = dense_problem(400, Objective::squared, 10);
  for (unsigned seed = 2; seed < 5; ++seed)
    problem.columns.push_back(mixed_problem(400, Objective::squared, 1, seed).columns[2]);
  problem.columns.push_back(problem.columns[1]);  // It ties with its twin, in another tile.
  check_alike(problem,
              {.outputs = 10, .rounds = 2, .depth = 3, .row_share = 0.8, .column_share = 0.8});
  check_alike(dense_problem(300, Objective::softmax, 3), {.objective = Objective::softmax,
                                                          .outputs = 3,
                                                          .rounds = 1,
                                                          .depth = 4,
                                                          .bins = 9,
                                                          .l1 = 0.1,
                                                          .least_gain = 0.5});
}

TEST_CASE("stored histograms give the cores' forest", "[gbdt][gpu]") {
  // Its rows take several blocks, and the larger siblings come from subtraction.
  check_alike(dense_problem(4200, Objective::logistic, 1),
              {.objective = Objective::logistic, .rounds = 1, .depth = 3, .bins = 16});
  // With sparse features and categories, in slices of the outputs, and without subtraction.
  Problem problem = mixed_problem(200, Objective::logistic, 28);
  problem.categorical = 0;
  check_alike(problem, {.objective = Objective::logistic,
                        .outputs = 28,
                        .rounds = 1,
                        .depth = 2,
                        .bins = 8,
                        .histogram_mib = 0});
  check_alike(problem, {.objective = Objective::logistic,
                        .outputs = 28,
                        .rounds = 2,
                        .depth = 2,
                        .bins = 8,
                        .sketch = 2});
}

TEST_CASE("a tree that has more children than a thread block counts is the cores'", "[gbdt][gpu]") {
  Problem problem = dense_problem(300, Objective::squared, 1);
  problem.columns.resize(2);
  check_alike(problem, {.rounds = 1, .depth = 9, .bins = 8, .lambda = 0});
}

TEST_CASE("other losses and constraints give the cores' forest", "[gbdt][gpu]") {
  Problem problem = dense_problem(200, Objective::squared, 2);
  problem.targets[3] = NAN;
  check_alike(problem, {.objective = Objective::quantile,
                        .outputs = 2,
                        .rounds = 1,
                        .depth = 2,
                        .bins = 8,
                        .quantiles = {0.1, 0.6},
                        .monotone = {0, 1, -1}});
  for (double& target : problem.targets) target = std::floor(std::abs(target));
  for (const Objective objective : {Objective::huber, Objective::poisson})
    check_alike(problem,
                {.objective = objective, .outputs = 2, .rounds = 2, .depth = 1, .bins = 8});
}

TEST_CASE("a tree is one graph of at most 40 launches, and one wait", "[gbdt][gpu]") {
  const Variables one{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  Problem problem = dense_problem(60, Objective::squared, 2);
  problem.categorical = 0;  // So every level is stored, which takes the most launches.
  Booster booster(runtime, problem.examples(), {.outputs = 2, .depth = 7, .bins = 4});
  booster.add_tree();
  runtime.wait();
  const GpuCounts before = runtime.statistics().gpu;
  booster.add_tree();
  CHECK(runtime.statistics().gpu.host_waits - before.host_waits == 1);
  runtime.wait();
  const GpuCounts after = runtime.statistics().gpu;
  CHECK(after.graph_launches - before.graph_launches == 1);
  CHECK(after.launches - before.launches <= 40);
}

/// A problem's features in a GPU's memory, row by row or column by column.
class TableOnGpu {
 public:
  TableOnGpu(const Problem& problem, bool goes_by_rows) : examples(problem.examples()) {
    const std::int64_t width = std::ssize(problem.columns);
    const std::int64_t row_step = goes_by_rows ? width : 1;
    const std::int64_t column_step = goes_by_rows ? 1 : problem.rows;
    std::vector<float> values(width * problem.rows);
    for (std::int64_t at = 0; at < std::ssize(values); ++at)
      values[at / width * row_step + at % width * column_step] =
          problem.columns[at % width][at / width];
    const std::size_t bytes = values.size() * sizeof(float);
    REQUIRE(cudaMalloc(&address_, bytes) == cudaSuccess);
    REQUIRE(cudaMemcpy(address_, values.data(), bytes, cudaMemcpyHostToDevice) == cudaSuccess);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    for (std::int64_t at = 0; at < width; ++at)
      examples.features.columns[at] = {static_cast<const float*>(address_) + at * column_step,
                                       row_step};
  }
  ~TableOnGpu() { cudaFree(address_); }
  TableOnGpu(const TableOnGpu&) = delete;
  TableOnGpu& operator=(const TableOnGpu&) = delete;

  Examples examples;

 private:
  void* address_ = nullptr;
};

TEST_CASE("a table on a GPU gives the forest and predictions of one in main memory",
          "[gbdt][gpu]") {
  Problem problem = mixed_problem(2500, Objective::squared, 1);
  problem.columns.resize(6);
  problem.columns[1][7] = INFINITY;
  for (int row = 0; row < problem.rows; ++row) problem.weights.push_back(row % 5 == 0 ? 0 : 1);
  const BoostOptions options{.rounds = 1, .depth = 3, .bins = 40};
  const auto outcome = [&](Runtime& runtime, const Examples& examples) {
    Booster booster(runtime, examples, options, &examples);
    booster.add_tree();
    return std::tuple(saved(booster.model()), booster.validation_losses(),
                      predict(runtime, booster.model(), examples.features));
  };
  const auto expected = [&] {
    Runtime cores(on_cpu());
    return outcome(cores, problem.examples());
  }();
  const Variables one{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  const TableOnGpu table(problem, GENERATE(true, false));
  CHECK((outcome(runtime, table.examples) == expected));
  // The cuts and the predictions come down, and the table's 60,000 bytes do not.
  CHECK(runtime.statistics().gpu.bytes_from_device < 30000);

  Examples mixed = table.examples;
  mixed.features.columns[2] = problem.examples().features.columns[2];
  CHECK_REFUSED(InputError, "must all be there", train_trees(runtime, mixed, options));
  const Examples on_host = problem.examples();
  CHECK_REFUSED(InputError, "both be on a GPU",
                train_trees(runtime, table.examples, options, &on_host));
}

TEST_CASE("a GPU draws the cores' sample of a long column", "[gbdt][gpu]") {
  Problem problem{270'000, {{}}};
  for (int row = 0; row < problem.rows; ++row) {
    problem.columns[0].push_back(std::sin(static_cast<float>(row)));
    problem.targets.push_back(problem.columns[0].back());
  }
  const BoostOptions options{.rounds = 1, .depth = 1};
  const std::string expected = trained(on_cpu(), problem.examples(), options);
  const Variables quick{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  CHECK((saved(train_trees(runtime, TableOnGpu(problem, true).examples, options)) == expected));
}

}  // namespace
}  // namespace convoy::testing
