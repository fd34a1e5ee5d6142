// Checkpoints, the losses beyond squared error and log-loss, constraints, and SHAP values.
#include <bit>
#include <numeric>

#include "workloads/gbdt/problem.hpp"

namespace convoy::testing {
namespace {

void finish(Booster& booster) {
  while (booster.add_tree()) {
  }
}

TEST_CASE("a checkpoint goes on as if training had never stopped", "[gbdt]") {
  Runtime runtime(on_cpu());
  const ScratchFolder folder;
  Problem problem = mixed_problem(300, Objective::squared, 2);
  const Problem fresh = mixed_problem(200, Objective::squared, 2, 2);
  const Examples validation = fresh.examples();
  BoostOptions options{.outputs = 2, .learning_rate = 0.6, .row_share = 0.8, .patience = 4};
  const BoostedModel first = train_trees(runtime, problem.examples(), {.outputs = 2, .rounds = 1});
  Booster whole(runtime, problem.examples(), options, &validation, &first);
  // It is taken after the best round, so it must remember that.
  while (whole.rounds_done() < whole.rounds_kept() + 2) whole.add_tree();
  whole.checkpoint().save(folder.path("checkpoint"));
  finish(whole);
  REQUIRE(whole.rounds_done() < options.rounds);

  BoostedModel checkpoint = BoostedModel::load(folder.path("checkpoint"));
  const auto resumed = [&](const Examples* held_out) {
    return Booster(runtime, problem.examples(), options, held_out, &checkpoint);
  };
  Booster rest = resumed(&validation);
  finish(rest);
  CHECK((saved(rest.model()) == saved(whole.model())));
  CHECK(rest.validation_losses() == whole.validation_losses());
  CHECK(rest.validation_losses_by_output() == whole.validation_losses_by_output());

  const Examples other = problem.examples();
  CHECK_REFUSED(InputError, "other examples", resumed(&other));
  options.rounds = 1;
  CHECK_REFUSED(InputError, "only 1 are asked for", resumed(&validation));
  problem.targets[5] += 1;
  CHECK_REFUSED(InputError, "other examples", resumed(&validation));
  ++options.seed;
  CHECK_REFUSED(InputError, "other options", resumed(&validation));
  checkpoint.trees.pop_back();
  CHECK_REFUSED(InputError, "its progress does not fit", resumed(&validation));
}

double loss_of(const BoostOptions& options, int output, double predicted, double target) {
  const double error = std::abs(predicted - target);
  const double delta = options.huber_delta;
  if (options.objective == Objective::absolute) return error;
  if (options.objective == Objective::huber)
    return error <= delta ? error * error / 2 : delta * (error - delta / 2);
  if (options.objective == Objective::poisson)
    return 2 * ((target > 0 ? target * std::log(target / predicted) : 0) - target + predicted);
  const double level = options.quantiles[output % options.quantiles.size()];
  return error * (target > predicted ? level : 1 - level);
}

TEST_CASE("each loss reaches the best constant for each value of a feature", "[gbdt]") {
  Runtime runtime(on_cpu());
  BoostOptions options = GENERATE(
      BoostOptions{.objective = Objective::absolute}, BoostOptions{.objective = Objective::poisson},
      BoostOptions{.objective = Objective::huber, .huber_delta = 2.5},
      BoostOptions{.objective = Objective::quantile, .quantiles = {0.1, 0.5, 0.85}});
  CAPTURE(options.objective);
  options.outputs = 2;
  options.rounds = 40;
  options.learning_rate = 0.5;
  options.least_child_weight = 0;
  constexpr int values = 4;
  std::mt19937 random(3);
  Problem problem{400, {{}}};
  for (int row = 0; row < problem.rows; ++row) {
    problem.columns[0].push_back(static_cast<float>(row % values));
    problem.weights.push_back(static_cast<float>(random() % 4) / 2);
    for (const double mean : {1.0 + 9 * (row % values), 30.0 - 7 * (row % values)})
      problem.targets.push_back(
          random() % 20 == 0 ? NAN : std::floor(std::exponential_distribution(1 / mean)(random)));
  }
  Booster booster(runtime, problem.examples(), options);
  finish(booster);
  const ScratchFolder folder;
  booster.model().save(folder.path("model"));
  const BoostedModel model = BoostedModel::load(folder.path("model"));
  const std::vector<double> predicted = predict(runtime, model, problem.examples().features);
  CHECK(rms_difference(predicted, booster.training_predictions()) < 1e-5);

  const int each = model.outputs() / 2;
  for (int output = 0; output < model.outputs(); ++output) {
    double weight = 0;
    const auto total = [&](int value, double constant, double& weights) {
      double sum = 0;
      for (int row = value; row < problem.rows; row += values) {
        const double target = problem.targets[2 * row + output / each];
        if (std::isnan(target)) continue;
        sum += problem.weights[row] * loss_of(options, output, constant, target);
        weights += problem.weights[row];
      }
      return sum;
    };
    double reached = 0;
    double best = 0;
    for (int value = 0; value < values; ++value) {
      reached += total(value, predicted[value * model.outputs() + output], weight);
      double least = HUGE_VAL;
      double unused = 0;
      for (int step = 0; step < 1600; ++step)
        least = std::min(least, total(value, 1e-9 + step / 16.0, unused));
      best += least;
    }
    CHECK(reached == Approx(best).epsilon(1e-3));
    CHECK(booster.training_losses_by_output()[output] == Approx(reached / weight).epsilon(1e-5));
  }
}

TEST_CASE("quantiles come near the true ones, however far off, and despite outliers", "[gbdt]") {
  const auto truth = [](double a, double b) { return 60 * std::pow(a, 8) + 10 * b; };
  std::mt19937 random(2);
  const auto uniform = [&] { return static_cast<double>(random()) * 0x1p-32; };
  const auto problem_of = [&](int rows) {
    Problem problem{rows, {{}, {}, {}}};
    for (int row = 0; row < rows; ++row) {
      for (std::vector<float>& column : problem.columns)
        column.push_back(static_cast<float>(uniform()));
      const double noise = 4 * uniform() - 2;
      problem.targets.push_back(truth(problem.columns[0][row], problem.columns[1][row]) +
                                (row % 50 == 0 ? -1e4 : noise));
    }
    return problem;
  };
  const Problem problem = problem_of(3000);
  const Problem fresh = problem_of(1000);
  Runtime runtime(on_cpu());
  const double level = GENERATE(0.5, 0.9);
  const std::vector<double> predicted =
      predict(runtime,
              train_trees(runtime, problem.examples(),
                          {.objective = Objective::quantile, .quantiles = {level}}),
              fresh.examples().features);
  double distance = 0;
  for (int row = 0; row < fresh.rows; ++row)
    distance += std::abs(truth(fresh.columns[0][row], fresh.columns[1][row]) + 4 * level - 2 -
                         predicted[row]);
  CHECK(distance / fresh.rows < 0.5);
}

TEST_CASE("a monotone constraint holds on a dense grid, and the trees still learn", "[gbdt]") {
  Runtime runtime(on_cpu());
  const auto objective = GENERATE(Objective::squared, Objective::logistic, Objective::absolute);
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-2, 2);
  Problem problem{1500, {{}, {}, {}}};
  for (int row = 0; row < problem.rows; ++row) {
    const float x[] = {uniform(random), uniform(random), uniform(random)};
    for (int at = 0; at < 3; ++at) problem.columns[at].push_back(random() % 15 == 0 ? NAN : x[at]);
    for (const double value : {2 * x[0] + std::sin(6 * x[0]) - x[1] + x[2] * x[2] + uniform(random),
                               x[0] * x[2] - 2 * x[1] + uniform(random)})
      problem.targets.push_back(objective != Objective::logistic ? value : value > 1 ? 1 : 0);
  }
  constexpr int side = 60;
  Problem grid{side * side * 6, {{}, {}, {}}};
  for (int at = 0; at < grid.rows; ++at) {
    grid.columns[0].push_back(static_cast<float>(at % side) / 14 - 2.1F);
    grid.columns[1].push_back(static_cast<float>(at / side % side) / 14 - 2.1F);
    const int layer = at / side / side;
    grid.columns[2].push_back(layer == 0 ? NAN : static_cast<float>(layer - 3));
  }
  const auto breaches_and_loss = [&](std::vector<int> monotone) {
    Booster booster(runtime, problem.examples(),
                    {.objective = objective,
                     .outputs = 2,
                     .rounds = 20,
                     .depth = 5,
                     .learning_rate = 0.3,
                     .monotone = std::move(monotone)});
    const double first = booster.training_loss();
    finish(booster);
    const std::vector<double> all = predict(runtime, booster.model(), grid.examples().features);
    int breaches = 0;
    for (int at = 0; at < 2 * grid.rows; ++at) {
      if (at / 2 % side > 0 && all[at] < all[at - 2]) ++breaches;
      if (at / 2 / side % side > 0 && all[at] > all[at - 2 * side]) ++breaches;
    }
    return std::pair(breaches, booster.training_loss() / first);
  };
  CHECK(breaches_and_loss({}).first > 1000);
  const auto [breaches, loss] = breaches_and_loss({1, -1, 0});
  CHECK(breaches == 0);
  CHECK(loss < 0.7);
}

TEST_CASE("options that do not fit the objective or the features are refused", "[gbdt]") {
  Runtime runtime(on_cpu());
  const Problem two{2, {{0, 1}, {0, 1}}, {-1, 1}, {}, 1};
  const auto train = [&](const BoostOptions& options) {
    train_trees(runtime, two.examples(), options);
  };
  CHECK_REFUSED(InputError, "needs one or more", train({.objective = Objective::quantile}));
  CHECK_REFUSED(InputError, "a quantile is 1",
                train({.objective = Objective::quantile, .quantiles = {1}}));
  CHECK_REFUSED(InputError, "huber objective", train({.huber_delta = 1}));
  CHECK_REFUSED(InputError, "target of -1", train({.objective = Objective::poisson}));
  CHECK_REFUSED(InputError, "1 monotone constraints and 2", train({.monotone = {1}}));
  CHECK_REFUSED(InputError, "must be -1, 0 or 1", train({.monotone = {2, 0}}));
  CHECK_REFUSED(InputError, "feature 2 has categories", train({.monotone = {0, 1}}));
}

/// A tree's output if only the features in the set are known.
double expected(const Tree& tree, int id, const Problem& problem, int row, unsigned known,
                int output) {
  const TreeNode& node = tree.nodes[id];
  if (node.feature < 0) return tree.leaves[2 * node.left + output];
  const auto of = [&](int child) { return expected(tree, child, problem, row, known, output); };
  if ((known >> node.feature & 1U) != 0)
    return of(node.left + (goes_left(node, problem.columns[node.feature][row]) ? 0 : 1));
  const double left = tree.nodes[node.left].weight;
  const double right = tree.nodes[node.left + 1].weight;
  return (left * of(node.left) + right * of(node.left + 1)) / (left + right);
}

TEST_CASE("SHAP values are Shapley's sums over all sets of features", "[gbdt]") {
  Runtime runtime(on_cpu());
  constexpr int width = 6;
  Problem problem = mixed_problem(300, Objective::logistic, 2);
  problem.columns.resize(width);
  problem.categorical = 0;
  const BoostedModel model = train_trees(runtime, problem.examples(),
                                         {.objective = Objective::logistic,
                                          .outputs = 2,
                                          .rounds = 2,
                                          .depth = GENERATE(1, 2, 9),
                                          .least_child_weight = 0.3});
  const std::vector<double> values =
      CompiledForest(model).explain(problem.examples().features, &runtime);
  REQUIRE(values.size() == 300UL * 2 * (width + 1));
  for (int at = 0; at < 2 * 12; ++at) {
    std::vector<double> worth(1U << width, model.base[at % 2]);
    for (unsigned known = 0; known < worth.size(); ++known) {
      for (const Tree& tree : model.trees)
        worth[known] += expected(tree, 0, problem, at / 2, known, at % 2);
    }
    for (int feature = 0; feature < width; ++feature) {
      double part = 0;
      for (unsigned known = 0; known < worth.size(); ++known) {
        const int size = std::popcount(known);
        if (size < width)
          part += (worth[known | 1U << feature] - worth[known]) * std::tgamma(size + 1) *
                  std::tgamma(width - size) / std::tgamma(width + 1);
      }
      CHECK(values[at * (width + 1) + feature] == Approx(part).margin(1e-12));
    }
    CHECK(values[at * (width + 1) + width] == Approx(worth[0]).margin(1e-12));
  }
}

TEST_CASE("a compiled forest predicts the same for one row as for many", "[gbdt]") {
  Runtime runtime(on_cpu());
  Problem problem = mixed_problem(700, Objective::squared, 3);
  if (GENERATE(false, true)) problem.categorical = 5;
  for (float& value : problem.columns[5]) value = std::abs(2 * value);
  const BoostedModel model = train_trees(runtime, problem.examples(),
                                         {.outputs = 3, .rounds = 40, .depth = GENERATE(4, 12)});
  problem.columns[1][0] = NAN;
  problem.columns[1][1] = INFINITY;
  problem.columns[2][2] = -INFINITY;
  const CompiledForest forest(model);
  Features features = problem.examples().features;
  const std::vector<double> many = forest.predict(features, &runtime);
  features.rows = 1;
  for (int row = 0; row < problem.rows; ++row) {
    const std::vector<double> one = forest.predict(features);
    REQUIRE(one == std::vector(&many[3UL * row], &many[3UL * row] + 3));
    REQUIRE(rms_difference(one, walk(model, problem, row, 40)) < 1e-5);
    for (FeatureColumn& column : features.columns) ++column.values;
  }
  features.columns.pop_back();
  CHECK_REFUSED(InputError, "the model has 14 features", forest.predict(features));
}

}  // namespace
}  // namespace convoy::testing
