#include <cfloat>

#include "convoy/gbdt_arrays.hpp"
#include "workloads/gbdt/problem.hpp"

namespace convoy::testing {
namespace {

std::string trained(const Options& device, const Problem& problem, const BoostOptions& options) {
  Runtime runtime(device);
  return saved(train_trees(runtime, problem.examples(), options));
}

TEST_CASE("one seed gives one forest", "[gbdt]") {
  const Problem problem = mixed_problem(6000, Objective::softmax, 5);
  BoostOptions options{.objective = Objective::softmax,
                       .outputs = 5,
                       .rounds = 3,
                       .depth = 10,
                       .bins = 32,
                       .least_child_weight = 0,
                       .row_share = 0.7,
                       .column_share = 0.8,
                       .sketch = GENERATE(0, 2)};
  const std::string first = trained(on_cpu(), problem, options);
  const Variables workers{{"STARPU_NCPU", "5"}};
  options.histogram_mib = 0;
  CHECK((first == trained(on_cpu(false), problem, options)));
  ++options.seed;
  CHECK((first != trained(on_cpu(), problem, options)));
}

TEST_CASE("cores grow the same trees level by level as node by node", "[gbdt]") {
  const int outputs = GENERATE(1, 7, 11, 43);
  const Objective objective = outputs == 7    ? Objective::squared
                              : outputs == 11 ? Objective::softmax
                                              : Objective::logistic;
  CAPTURE(outputs);
  Problem problem = mixed_problem(9000, objective, outputs);
  Problem fresh = mixed_problem(700, objective, outputs, 2);
  problem.categorical = fresh.categorical = 0;
  const Examples validation = fresh.examples();
  BoostOptions options{.objective = objective, .outputs = outputs, .rounds = 2, .depth = 7};
  if (GENERATE(false, true)) {
    options.l1 = 0.2;
    options.column_share = 0.7;
    options.histogram_mib = 0.002 * (outputs + 10);  // For a few nodes.
    for (int row = 0; row < problem.rows; ++row) problem.weights.push_back(row % 7 == 0 ? 0 : 1);
  }
  const Variables workers{{"STARPU_NCPU", "3"}};
  Runtime runtime(on_cpu());
  const auto outcome = [&](HistogramMethod method) {
    options.histogram_method = method;
    Booster booster(runtime, problem.examples(), options, &validation);
    while (booster.add_tree()) {
    }
    return std::tuple(saved(booster.model()), booster.validation_losses(),
                      booster.training_predictions());
  };
  CHECK((outcome(HistogramMethod::automatic) == outcome(HistogramMethod::global)));
}

TEST_CASE("wide sparse rows that are summed cell by cell give the trees of dense ones", "[gbdt]") {
  Problem sparse = mixed_problem(2000, Objective::logistic, 59);
  sparse.columns.erase(sparse.columns.begin(), sparse.columns.begin() + 5);
  // Columns stay dense unless eight are thin. The last two repeat others, so they win no split.
  Problem dense = sparse;
  dense.columns.resize(7);
  sparse.columns[7] = sparse.columns[0];
  sparse.columns[8] = sparse.columns[1];
  Runtime runtime(on_cpu());
  const auto predictions = [&](const Problem& problem) {
    Booster booster(runtime, problem.examples(),
                    {.objective = Objective::logistic, .outputs = 59, .rounds = 2, .depth = 5});
    while (booster.add_tree()) {
    }
    return booster.training_predictions();
  };
  CHECK((predictions(sparse) == predictions(dense)));
}

TEST_CASE("every histogram method gives the cores' forest", "[gbdt][gpu]") {
  const auto method =
      GENERATE(HistogramMethod::global, HistogramMethod::shared, HistogramMethod::sorted);
  Problem problem = mixed_problem(300, Objective::softmax, 5);
  for (unsigned seed = 2; seed < 7; ++seed)
    problem.columns.push_back(mixed_problem(300, Objective::squared, 1, seed).columns[1]);
  problem.categorical = 0;
  const BoostOptions options{.objective = Objective::softmax,
                             .outputs = 5,
                             .rounds = 2,
                             .depth = 2,
                             .column_share = 0.9,
                             .sketch = method == HistogramMethod::global ? 2 : 0,
                             .histogram_method = method};
  CHECK((trained(on_cpu(), problem, options) == trained(on_gpu(), problem, options)));
}

TEST_CASE("calibrated methods and subtraction give the cores' forest", "[gbdt][gpu]") {
  Problem problem = mixed_problem(4200, Objective::squared, 2);
  problem.columns.resize(2);
  const BoostOptions options{.outputs = 2, .rounds = 1, .depth = 0, .bins = 16, .least_gain = 100};
  CHECK((trained(on_cpu(), problem, options) == trained(on_gpu(), problem, options)));
}

TEST_CASE("gradients in several blocks give the forest and losses of one", "[gbdt][gpu]") {
  const Problem problem = mixed_problem(600, Objective::softmax, 20);
  const Examples examples = problem.examples();
  const BoostOptions options{
      .objective = Objective::softmax,
      .outputs = 20,
      .rounds = 2,
      .depth = 2,
      .bins = 8,
      .sketch = 2,
      .histogram_method = GENERATE(HistogramMethod::automatic, HistogramMethod::global)};
  const auto train = [&](const Options& where) {
    Runtime runtime(where);
    Booster booster(runtime, examples, options, &examples);
    while (booster.add_tree()) {
    }
    if (where.device == Device::cuda)
      CHECK(runtime.statistics().cuda_tasks == runtime.statistics().tasks);
    return std::pair(saved(booster.model()), booster.validation_losses());
  };
  const auto whole = train(on_cpu());
  // A part may have 64 KiB, which are the gradients of 341 rows.
  const Variables small{
      {"STARPU_LIMIT_CUDA_MEM", "1"}, {"STARPU_NCUDA", "1"}, {"STARPU_NWORKER_PER_CUDA", "2"}};
  CHECK((train(on_gpu()) == whole));
}

TEST_CASE("ranks send only splits and bitmaps, and need only their own columns", "[gbdt][ranks]") {
  Runtime runtime(on_cpu());
  Problem problem = mixed_problem(8000, Objective::squared, 4);
  const BoostOptions options{.outputs = 4, .rounds = 1, .depth = 3};
  const std::string whole = saved(train_trees(runtime, problem.examples(), options));
  for (int column = 0; column < 14; ++column) {
    if (column < 14 * runtime.rank() / runtime.ranks() ||
        column >= 14 * (runtime.rank() + 1) / runtime.ranks())
      problem.columns[column] = std::vector<float>();
  }
  Booster booster(runtime, problem.examples(), options);
  const std::uint64_t before = runtime.statistics().bytes_sent;
  booster.add_tree();
  CHECK(runtime.statistics().bytes_sent - before <= (runtime.ranks() - 1UL) * 3 * (8000 / 8 + 800));
  CHECK((saved(booster.model()) == whole));
}

void predictions_follow_the_trees(const Options& device) {
  Runtime runtime(device);
  const auto objective = GENERATE(Objective::squared, Objective::softmax, Objective::logistic);
  Problem problem = mixed_problem(120, objective, 3);
  Problem fresh = mixed_problem(270, objective, 3, 2);
  problem.categorical = fresh.categorical = 0;
  fresh.columns[1][0] = fresh.columns[6][1] = NAN;
  const Examples validation = fresh.examples();
  Booster booster(
      runtime, problem.examples(),
      {.objective = objective, .outputs = 3, .rounds = 2, .depth = 3, .learning_rate = 0.4},
      &validation);
  while (booster.add_tree()) {
  }
  const BoostedModel model = booster.model();
  const std::vector<double> predicted = predict(runtime, model, validation.features);
  double loss = 0;
  for (int row = 0; row < fresh.rows; ++row) {
    const std::vector<double> expected = walk(model, fresh, row, 2);
    for (int k = 0; k < 3; ++k) {
      REQUIRE(predicted[row * 3 + k] == Approx(expected[k]).margin(1e-6));
      if (objective == Objective::softmax)
        loss -= fresh.targets[row] == k ? 3 * std::log(expected[k]) : 0;
      if (objective == Objective::logistic)
        loss -= std::log(fresh.targets[row * 3 + k] == 1 ? expected[k] : 1 - expected[k]);
      if (objective == Objective::squared)
        loss += std::pow(fresh.targets[row * 3 + k] - expected[k], 2);
    }
  }
  loss /= 3 * fresh.rows;
  CHECK(booster.validation_losses().back() ==
        Approx(objective == Objective::squared ? std::sqrt(loss) : loss));
}

TEST_CASE("predictions and validation losses follow the trees", "[gbdt]") {
  predictions_follow_the_trees(on_cpu());
}
TEST_CASE("predictions and validation losses follow the trees on a GPU", "[gbdt][gpu]") {
  predictions_follow_the_trees(on_gpu());
}

/// With a split by categories, one in double precision, and one that only missing values fail.
BoostedModel model_of_every_split(Objective objective) {
  const auto stump = [](TreeNode split, float step) {
    return Tree{{std::move(split), {.left = 0}, {.left = 1}}, {step, 0, -step, 2 * step}};
  };
  return {objective,
          {0.25, -1},
          {stump({0, 1, 0, true, {1, 3}}, 1), stump({1, 1, 0.1, false, {}, 0, 0, true}, 0.5F),
           stump({1, 1, -0.7, true, {}, 0, 0, true}, 0.25F), stump({2, 1, FLT_MAX, false}, 0.125F)},
          {{"a", std::vector<std::string>()}, {"b"}, {"c"}, {"d"}}};
}

void predictor_follows_the_trees(const Options& device) {
  Runtime runtime(device);
  BoostedModel model = model_of_every_split(GENERATE(Objective::squared, Objective::softmax));
  if (GENERATE(false, true)) model.trees = {Tree{{TreeNode{}}, {1, 2}}};
  Problem problem = mixed_problem(4200, Objective::squared, 1);
  problem.columns[0][0] = 1.5;
  problem.columns[1][1] = 0.1F;
  problem.columns[1][2] = -0.7F;
  problem.columns[1][3] = NAN;
  const auto rows_of = [&](const auto& length_of) {
    return Ragged<float>(runtime, "rows", problem.rows, [&](std::int64_t row, const auto& add) {
      for (int column = 0; column < length_of(row); ++column) add(problem.columns[column][row]);
    });
  };
  const Predictor predictor(runtime, model);
  const Ragged<float> rows = rows_of([](std::int64_t) { return 4; });
  const Ragged<double> results = predictor.predict(rows);
  runtime.wait();
  if (runtime.ranks() == 1) CHECK(runtime.statistics().gpu.bytes_from_device < 1000);
  std::vector<double> expected;
  for (int row = 0; row < problem.rows; ++row)
    std::ranges::copy(walk(model, problem, row, model.trees.size()), std::back_inserter(expected));
  CHECK(rms_difference(expected, results.gather().items) < 1e-9);

  CHECK_REFUSED(Error, "the model has 4 features",
                predictor.predict(rows_of([](std::int64_t) { return 3; })));
  const Ragged<float> uneven = rows_of([](std::int64_t row) { return row > 1 ? 4 : 3 + 2 * row; });
  CHECK_REFUSED(TaskError, "gbdt_prepare_rows", predictor.predict(uneven).gather());
}

TEST_CASE("rows in the runtime get the trees' predictions", "[gbdt][ranks][arrays]") {
  predictor_follows_the_trees(on_cpu());
}
TEST_CASE("rows in the runtime get the trees' predictions on a GPU", "[gbdt][gpu][arrays]") {
  predictor_follows_the_trees(on_gpu());
}

TEST_CASE("equal problems give equal forests", "[gbdt]") {
  Runtime runtime(on_cpu());
  const ScratchFolder folder;
  Problem problem = mixed_problem(400, Objective::squared, 2);
  BoostOptions options{.outputs = 2, .rounds = 6, .row_share = 0.8};
  const BoostedModel whole = train_trees(runtime, problem.examples(), options);

  SECTION("from sparse columns") {
    std::vector<std::vector<int>> rows(14);
    Problem stored = problem;
    Examples sparse = stored.examples();
    for (int column = 0; column < 14; ++column) {
      for (int row = 0; row < problem.rows; ++row) {
        if (problem.columns[column][row] != 0) rows[column].push_back(row);
      }
      if (std::erase(stored.columns[column], 0) > 0)
        sparse.features.columns[column].rows = rows[column];
    }
    CHECK((saved(train_trees(runtime, sparse, options)) == saved(whole)));
    CHECK((predict(runtime, whole, sparse.features) ==
           predict(runtime, whole, problem.examples().features)));
  }
  SECTION("in two goes, through a file") {
    const double unit = GENERATE(1, 777);
    for (std::size_t at = 0; at < problem.targets.size(); at += 2) problem.targets[at] *= unit;
    const BoostedModel at_once = train_trees(runtime, problem.examples(), options);
    options.rounds = 3;
    train_trees(runtime, problem.examples(), options).save(folder.path("half"));
    const BoostedModel half = BoostedModel::load(folder.path("half"));
    Booster rest(runtime, problem.examples(), options, nullptr, &half);
    while (rest.add_tree()) {
    }
    CHECK((saved(rest.model()) == saved(at_once)));
  }
  SECTION("with the loss written out") {
    options.objective = Objective::custom;
    options.loss = [&](auto scores, auto gradients, auto hessians) {
      for (std::size_t at = 0; at < scores.size(); ++at) {
        gradients[at] = scores[at] - static_cast<float>(problem.targets[at] - whole.base[at % 2]);
        hessians[at] = 1;
      }
    };
    const std::vector<double> own = predict(
        runtime, train_trees(runtime, problem.examples(), options), problem.examples().features);
    for (int row = 0; row < problem.rows; ++row)
      REQUIRE(own[2 * row] + whole.base[0] == Approx(walk(whole, problem, row, 6)[0]).margin(1e-4));
  }
}

TEST_CASE("early stopping keeps the best rounds, and a sketch still learns", "[gbdt]") {
  Runtime runtime(on_cpu());
  const Problem problem = mixed_problem(300, Objective::squared, 20);
  const Problem fresh = mixed_problem(300, Objective::squared, 20, 2);
  const Examples validation = fresh.examples();
  Booster booster(runtime, problem.examples(),
                  {.outputs = 20, .rounds = 500, .learning_rate = 0.4, .sketch = 3, .patience = 4},
                  &validation);
  while (booster.add_tree()) {
  }
  const std::vector<double>& losses = booster.validation_losses();
  const std::size_t kept = booster.model().trees.size();
  CHECK(kept + 4 == static_cast<std::size_t>(booster.rounds_done()));
  CHECK(losses.at(kept) == std::ranges::min(losses));
  CHECK(losses[kept] < 0.7 * losses[0]);
  const std::vector<double> shares = booster.model().importance();
  CHECK(shares[0] > 0.15);
  CHECK(shares[3] + shares[4] == 0);
}

TEST_CASE("wrong examples, options and model files are refused", "[gbdt]") {
  Runtime runtime(on_cpu());
  const Problem two{2, {{0, 1}}, {0, 2}};
  CHECK_REFUSED(InputError, "depth is -1", train_trees(runtime, two.examples(), {.depth = -1}));
  CHECK_REFUSED(InputError, "needs 2 for each",
                train_trees(runtime, two.examples(), {.outputs = 2}));
  CHECK_REFUSED(InputError, "row 2 of the training set has a target of 2",
                train_trees(runtime, two.examples(), {.objective = Objective::logistic}));
  CHECK_REFUSED(InputError, "weight above zero",
                train_trees(runtime, Problem{2, {{0, 1}}, {0, 2}, {0, 0}}.examples(), {}));
  CHECK_REFUSED(InputError, "needs a validation set",
                train_trees(runtime, two.examples(), {.patience = 1}));

  const ScratchFolder folder;
  const std::string text = saved(train_trees(runtime, two.examples(), {.rounds = 2}));
  const auto load_with = [&](const std::string& old, const std::string& changed) {
    std::string damaged = text.substr(0, text.rfind(old));
    damaged += changed;
    BoostedModel::load(folder.write("model", damaged + text.substr(text.rfind(old) + old.size())));
  };
  CHECK_REFUSED(InputError, "node 0 of tree 1 has children", load_with("\"left\":1", "\"left\":0"));
  CHECK_REFUSED(InputError, "node 0 of tree 1 names a feature",
                load_with("\"feature\":0", "\"feature\":1"));
  CHECK_REFUSED(InputError, "in tree 1, key 'gain'", load_with("gain", "again"));
  CHECK_REFUSED(InputError, "at line 4", load_with("]}]}", ""));
  CHECK_REFUSED(InputError, "version 4", load_with("\"version\":2", "\"version\":4"));
  CHECK_REFUSED(InputError, "nested",
                BoostedModel::load(folder.write("model", std::string(100000, '['))));
}

}  // namespace
}  // namespace convoy::testing
