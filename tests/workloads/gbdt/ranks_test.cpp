// Ranks that each give some of the rows must grow the trees that whole columns give. Those are held
// to a search of all splits in splits_test.cpp.
#include <numeric>

#include "convoy/over_ranks.hpp"
#include "convoy/row_blocks.hpp"
#include "workloads/gbdt/problem.hpp"

namespace convoy::testing {
namespace {

/// Uneven runs, and none for rank 1 if there is a rank after it.
RowRange uneven_share(const Runtime& runtime, int rows) {
  const auto first = [&](std::int64_t rank) {
    if (rank == 2 && runtime.ranks() > 2) rank = 1;
    return static_cast<std::int32_t>(rows * rank * rank / runtime.ranks() / runtime.ranks());
  };
  return {first(runtime.rank()), first(runtime.rank() + 1)};
}

/// Of dense columns.
Examples own_rows(const Examples& all, RowRange rows) {
  const std::size_t count = rows.end - rows.begin;
  const std::size_t in_row = all.targets.size() / all.features.rows;
  Examples own{{rows.end - rows.begin, all.features.columns},
               all.targets.subspan(rows.begin * in_row, count * in_row),
               all.weights.empty() ? all.weights : all.weights.subspan(rows.begin, count),
               true};
  for (FeatureColumn& column : own.features.columns) {
    if (column.values != nullptr) column.values += rows.begin;
    if (column.precise != nullptr) column.precise += rows.begin;
  }
  return own;
}

Examples own_rows(const Runtime& runtime, const Examples& all) {
  return own_rows(all, uneven_share(runtime, all.features.rows));
}

struct Outcome {
  std::string model;
  std::vector<double> losses;
};

Outcome trained(Runtime& runtime, const Examples& training, const BoostOptions& options,
                const Examples* validation = nullptr, const BoostedModel* start = nullptr) {
  Booster booster(runtime, training, options, validation, start);
  if (options.sharing != Sharing::automatic && runtime.ranks() > 1)
    CHECK(booster.sharing() == options.sharing);
  while (booster.add_tree()) {
  }
  Outcome outcome{saved(booster.model()), booster.validation_losses()};
  if (!options.loss) outcome.losses.push_back(booster.training_loss());
  return outcome;
}

/// Returns the model's text.
std::string check_one_model(Runtime& runtime, const Examples& training, BoostOptions options,
                            const Examples* validation = nullptr,
                            const BoostedModel* start = nullptr) {
  const Outcome whole = trained(runtime, training, options, validation, start);
  const Examples own_validation =
      validation != nullptr ? own_rows(runtime, *validation) : Examples{};
  for (const Sharing sharing : {Sharing::rows, Sharing::features}) {
    CAPTURE(sharing);
    options.sharing = sharing;
    const Outcome parted = trained(runtime, own_rows(runtime, training), options,
                                   validation != nullptr ? &own_validation : nullptr, start);
    CHECK((parted.model == whole.model));
    CHECK(parted.losses == whole.losses);
  }
  return whole.model;
}

TEST_CASE("own rows give the forest of whole columns, with every option", "[small]") {
  Runtime runtime(on_cpu());
  Problem problem = mixed_problem(2300, Objective::softmax, 5);
  Problem fresh = mixed_problem(700, Objective::softmax, 5, 2);
  problem.categorical = fresh.categorical = 0;
  for (int row = 0; row < problem.rows; ++row)
    problem.weights.push_back(row < 300 ? 0 : static_cast<float>(row % 4) * 0.37F);
  const Examples validation = fresh.examples();
  check_one_model(runtime, problem.examples(),
                  {.objective = Objective::softmax,
                   .outputs = 5,
                   .rounds = 2,
                   .depth = 4,
                   .row_share = 0.7,
                   .column_share = 0.6,
                   .sketch = 2,
                   .patience = 1},
                  &validation);
}

TEST_CASE("own rows give the quantiles and the constraints of whole columns", "[small]") {
  Runtime runtime(on_cpu());
  const Problem problem = mixed_problem(900, Objective::squared, 2);
  std::vector<int> monotone(problem.columns.size());
  monotone[1] = 1;
  check_one_model(runtime, problem.examples(),
                  {.objective = Objective::quantile,
                   .outputs = 2,
                   .rounds = 2,
                   .depth = 3,
                   .quantiles = {0.2, 0.7},
                   .monotone = monotone});
}

TEST_CASE("ranks may outnumber the rows, and the features that can split", "[small]") {
  Runtime runtime(on_cpu());
  const Problem problem{3, {{1, 1, 1}, {2, NAN, GENERATE(5.F, 2.F)}}, {1, 2, 6}};
  check_one_model(runtime, problem.examples(), {.rounds = 1, .least_child_weight = 0});
  const Problem constant{3, {{1, 1, 1}}, {1, 2, 6}};
  check_one_model(runtime, constant.examples(), {.rounds = 1});
}

TEST_CASE("own rows give deep trees, scaled targets with gaps, and more trees for a model") {
  Runtime runtime(on_cpu());
  Problem problem = mixed_problem(3000, Objective::squared, 3);
  for (std::size_t at = 0; at < problem.targets.size(); at += 3) problem.targets[at] *= 777.7;
  problem.targets.back() = NAN;
  const BoostedModel start =
      train_trees(runtime, problem.examples(), {.outputs = 3, .rounds = 1, .depth = 2});
  // Its levels have more nodes than one wait takes, and not all can keep their histograms.
  check_one_model(runtime, problem.examples(),
                  {.outputs = 3, .rounds = 1, .depth = 13, .lambda = 0, .histogram_mib = 0.3},
                  nullptr, &start);
}

TEST_CASE("a level's histograms may take several exchanges") {
  Runtime runtime(on_cpu());
  Problem problem = mixed_problem(600, Objective::logistic, 4100);
  problem.columns.resize(3);
  // A histogram has 17 MB, so each goes alone.
  check_one_model(runtime, problem.examples(),
                  {.objective = Objective::logistic, .outputs = 4100, .rounds = 1, .depth = 3});
}

TEST_CASE("own rows give the order of many categories, and splits in double precision") {
  Runtime runtime(on_cpu());
  std::mt19937 random(1);
  Problem problem{4000, {{}}, {}, {}, 0};
  std::vector<double> times;
  std::vector<double> tiny;
  for (int row = 0; row < problem.rows; ++row) {
    const auto store = static_cast<int>(random() % 900);
    problem.columns[0].push_back(row > 3990 ? NAN : static_cast<float>(3 * store));
    times.push_back(1.7e9 + static_cast<double>(random() % 60));
    tiny.push_back(1e-60 * static_cast<double>(random() % 3));
    const double effect = store % 2 + std::fmod(times.back(), 20) / 10 + 1e60 * tiny.back();
    problem.targets.insert(problem.targets.end(), {effect > 2 ? 1.0 : 0.0, 1.0 * (store % 2)});
  }
  Examples examples = problem.examples();
  examples.features.columns.push_back({.precise = times.data()});
  examples.features.columns.push_back({.precise = tiny.data()});
  const std::string model = check_one_model(
      runtime, examples, {.objective = Objective::logistic, .outputs = 2, .rounds = 2, .depth = 4},
      &examples);
  CHECK_THAT(model,
             Contains("\"precise\"") && Contains("\"categories\":[") && Contains("\"feature\":2"));
}

TEST_CASE("own rows give the samples and the sums of a table of over a million rows") {
  Runtime runtime(on_cpu());
  std::mt19937 random(1);
  Problem problem{1'200'000, {{}, {}}, {}, {}, 1};
  for (int row = 0; row < problem.rows; ++row) {
    const float value = static_cast<float>(random()) * 0x1p-32F;
    problem.columns[0].push_back(row % 7 == 0 ? 0 : value);
    problem.columns[1].push_back(row % 20 == 0 ? static_cast<float>(random() % 400) : 77);
    problem.targets.push_back(value / 3.0 + (problem.columns[1].back() > 200 ? 0.7 : 0));
  }
  check_one_model(runtime, problem.examples(), {.rounds = 1, .depth = 2});
}

TEST_CASE("a loss of your own is asked about the rows that its rank gave") {
  Runtime runtime(on_cpu());
  const Problem problem = mixed_problem(900, Objective::squared, 2);
  const auto with_loss = [&](const Examples& examples, Sharing sharing) {
    const auto loss = [&](auto scores, auto gradients, auto hessians) {
      REQUIRE(scores.size() == examples.targets.size());
      for (std::size_t at = 0; at < scores.size(); ++at) {
        gradients[at] = scores[at] - static_cast<float>(examples.targets[at]);
        hessians[at] = 1;
      }
    };
    return trained(runtime, examples,
                   {.objective = Objective::custom,
                    .outputs = 2,
                    .rounds = 2,
                    .depth = 2,
                    .loss = loss,
                    .sharing = sharing})
        .model;
  };
  const std::string whole = with_loss(problem.examples(), Sharing::automatic);
  for (const Sharing sharing : {Sharing::rows, Sharing::features})
    CHECK((with_loss(own_rows(runtime, problem.examples()), sharing) == whole));
}

TEST_CASE("ranks share what sends less, and rows that are added send no more") {
  Runtime runtime(on_cpu());
  const auto sharing_and_bytes = [&](int rows, int outputs, int depth) {
    Problem problem = mixed_problem(rows, Objective::squared, outputs);
    problem.columns.resize(3);
    const Examples own =
        own_rows(problem.examples(), even_share(rows, runtime.rank(), runtime.ranks()));
    Booster booster(runtime, own, {.outputs = outputs, .rounds = 1, .depth = depth});
    const std::uint64_t before = runtime.statistics().bytes_sent;
    booster.add_tree();
    return std::pair(
        booster.sharing(),
        reduce_over_ranks(runtime, runtime.statistics().bytes_sent - before, Reduction::max));
  };
  const auto [of_tall, tall_bytes] = sharing_and_bytes(60000, 1, 2);
  CHECK(of_tall == Sharing::rows);
  // Two histograms of 518 cells, and a little more.
  CHECK(tall_bytes < 2 * 518 * 16 + 3000);
  CHECK(sharing_and_bytes(120000, 1, 2).second == tall_bytes);
  const auto [of_short, short_bytes] = sharing_and_bytes(2000, 30, 4);
  CHECK(of_short == Sharing::features);
  CHECK(short_bytes < 518 * 32 * 4);  // Less than one histogram.
}

TEST_CASE("what is wrong on one rank is refused on all", "[small]") {
  Runtime runtime(on_cpu());
  const bool is_last = runtime.rank() == runtime.ranks() - 1;
  Problem problem = mixed_problem(40, Objective::logistic, 1);
  const auto train = [&](const Examples& examples, BoostOptions options = {}) {
    options.objective = Objective::logistic;
    options.rounds = 1;
    train_trees(runtime, examples, options);
  };
  const Examples own = own_rows(runtime, problem.examples());
  CHECK_REFUSED(Error, "only if each gives its own",
                train(problem.examples(), {.sharing = Sharing::rows}));
  CHECK_REFUSED(Error, "all ranks or none", train(is_last ? problem.examples() : own));
  CHECK_REFUSED(Error, "their seed", train(own, {.seed = is_last ? 1U : 0U}));
  Examples other = own;
  other.features.columns[0].is_categorical = is_last;
  CHECK_REFUSED(Error, "number or kinds", train(other));
  other.features.columns[0].is_categorical = true;
  problem.columns[0].back() = 0.5;
  CHECK_REFUSED(Error, "row 40 of categorical feature 1", train(other));
  CHECK_REFUSED(Error, "has no rows", train(own_rows(problem.examples(), {0, 0})));
  train(own);
  problem.targets.back() = 2;
  CHECK_REFUSED(Error, "row 40 of the training set has a target of 2", train(own));
}

TEST_CASE("GPUs that share the rows wait once for each of the cores' trees", "[gpu]") {
  Problem problem = mixed_problem(600, Objective::squared, 30);
  problem.categorical = 0;
  const BoostOptions options{.outputs = 30, .rounds = 2, .depth = 2, .sharing = Sharing::rows};
  const auto second_tree = [&](const Options& device) {
    Runtime runtime(device);
    Booster booster(runtime, own_rows(runtime, problem.examples()), options);
    booster.add_tree();
    const std::uint64_t before = runtime.statistics().gpu.host_waits;
    booster.add_tree();
    CHECK(runtime.statistics().gpu.host_waits - before <= 1);
    return saved(booster.model());
  };
  CHECK((second_tree(on_cpu()) == second_tree(on_gpu())));
}

TEST_CASE("GPUs that share the rows grow the cores' forest, with no more waits", "[gpu]") {
  const auto method =
      GENERATE(HistogramMethod::global, HistogramMethod::shared, HistogramMethod::sorted);
  Problem problem = mixed_problem(600, Objective::squared, 2);
  problem.columns.resize(3);
  BoostOptions options{
      .outputs = 2, .rounds = 2, .depth = 3, .bins = 8, .histogram_method = method};
  std::string on_cores;
  {
    Runtime runtime(on_cpu());
    on_cores = trained(runtime, problem.examples(), options).model;
  }
  Runtime runtime(on_gpu());
  const auto waits_for_second_tree = [&](Sharing sharing) {
    options.sharing = sharing;
    Booster booster(runtime, own_rows(runtime, problem.examples()), options);
    booster.add_tree();
    const std::uint64_t before = runtime.statistics().gpu.host_waits;
    booster.add_tree();
    const std::uint64_t waits = runtime.statistics().gpu.host_waits - before;
    CHECK((saved(booster.model()) == on_cores));
    return waits;
  };
  const std::uint64_t by_rows = waits_for_second_tree(Sharing::rows);
  CHECK(by_rows > 0);
  CHECK(by_rows <= waits_for_second_tree(Sharing::features));
}

}  // namespace
}  // namespace convoy::testing
