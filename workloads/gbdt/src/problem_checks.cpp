#include "problem_checks.hpp"

#include <fmt/core.h>

#include <bit>

#include "gbdt/columns.hpp"
#include "prediction.hpp"
#include "targets.hpp"

namespace convoy::gbdt {
namespace {

/// Beyond this the rounded gradients' sums, and the places of the bins, may not fit 32 bits.
constexpr std::int64_t max_rows = 1 << 28;

void check_options(const BoostOptions& options) {
  const auto within = [](const char* name, double value, double low, double high) {
    if (!(value >= low && value <= high))
      throw InputError(fmt::format("{} is {}; it must be from {} to {}", name, value, low, high));
  };
  within("the number of outputs", options.outputs, options.objective == Objective::softmax ? 2 : 1,
         1 << 16);
  within("the number of rounds", options.rounds, 0, 1e9);
  within("the depth", options.depth, 0, 1e9);
  within("the learning rate", options.learning_rate, 1e-9, 100);
  within("the number of bins", options.bins, 2, 256);
  within("lambda", options.lambda, 0, 1e30);
  within("the L1 penalty", options.l1, 0, 1e30);
  within("the least gain", options.least_gain, 0, 1e300);
  within("the least child weight", options.least_child_weight, 0, 1e30);
  within("the share of rows", options.row_share, 1e-6, 1);
  within("the share of columns", options.column_share, 1e-6, 1);
  within("the sketch", options.sketch, 0, 1 << 16);
  within("the patience", options.patience, 0, 1e9);
  within("the histograms' memory in MiB", options.histogram_mib, 0, 1e9);
  within("Huber's delta", options.huber_delta, 0, 1e30);
  if (options.huber_delta > 0 && options.objective != Objective::huber)
    throw InputError("Huber's delta goes with the huber objective");
  if ((options.objective == Objective::quantile) == options.quantiles.empty())
    throw InputError("quantiles go with the quantile objective, and that needs one or more");
  for (const double level : options.quantiles) within("a quantile", level, 1e-6, 1 - 1e-6);
  if ((options.objective == Objective::custom) != static_cast<bool>(options.loss))
    throw InputError("a loss of your own goes with the custom objective, and that needs one");
}

void check_directions(const std::vector<FeatureColumn>& columns, const BoostOptions& options) {
  if (options.monotone.empty()) return;
  if (options.monotone.size() != columns.size())
    throw InputError(fmt::format("there are {} monotone constraints and {} features",
                                 options.monotone.size(), columns.size()));
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const int direction = options.monotone[at];
    if (direction < -1 || direction > 1)
      throw InputError(
          fmt::format("a monotone constraint is {}; it must be -1, 0 or 1", direction));
    if (direction != 0 && columns[at].is_categorical)
      throw InputError(fmt::format(
          "feature {} has categories, which have no order for a monotone constraint", at + 1));
    if (direction != 0 && options.objective == Objective::softmax)
      throw InputError("softmax takes no monotone constraints, since its chances add up to 1");
  }
}

void check_features(const Examples& training, const Examples* validation,
                    const BoostOptions& options, const BoostedModel* start) {
  const std::vector<FeatureColumn>& columns = training.features.columns;
  check_directions(columns, options);
  if (validation != nullptr) {
    if (options.objective == Objective::custom && options.patience > 0)
      throw InputError("a loss of your own has no validation loss to stop by");
    if (validation->are_own_rows != training.are_own_rows)
      throw InputError("ranks must give their own rows of both sets, or of neither");
    if (!std::ranges::equal(validation->features.columns, columns, {},
                            &FeatureColumn::is_categorical, &FeatureColumn::is_categorical))
      throw InputError(fmt::format(
          "the validation set's {} features are not of the kinds of the training set's {}",
          validation->features.columns.size(), columns.size()));
  } else if (options.patience > 0) {
    throw InputError("early stopping needs a validation set");
  }
  if (start == nullptr) return;
  check_model(*start, "the model to go on from");
  const auto is_alike = [](const FeatureName& known, const FeatureColumn& column) {
    return known.categories.has_value() == column.is_categorical;
  };
  if (start->objective != options.objective || start->outputs() != options.outputs ||
      start->quantiles != options.quantiles ||
      !std::ranges::equal(start->features, columns, is_alike))
    throw InputError(
        "the model to go on from has another objective, other outputs or other features");
  if (start->progress && start->progress->options != digest_of(options))
    throw InputError("the checkpoint is of a training with other options");
}

std::uint64_t digest_with(std::uint64_t digest, std::initializer_list<double> values) {
  for (const double value : values) digest = scrambled(digest, std::bit_cast<std::uint64_t>(value));
  return digest;
}

/// Ranks with their own rows add up what they find, so they must look for the same.
void check_ranks_agree(Runtime& runtime, const Examples& training, const Examples* validation,
                       const BoostOptions& options, const BoostedModel* start) {
  const auto require_same = [&](std::uint64_t own, const char* message) {
    const auto ends = reduce_over_ranks(runtime, std::vector{own, ~own}, Reduction::max);
    if (ends[0] != ~ends[1]) throw InputError(message);
  };
  require_same((training.are_own_rows ? 2 : 0) + (validation != nullptr ? 1 : 0),
               "either all ranks or none must give their own rows, and likewise a validation set");
  std::uint64_t shape = scrambled(training.are_own_rows ? 0 : training.features.rows,
                                  training.features.columns.size());
  for (const FeatureColumn& column : training.features.columns)
    shape = scrambled(shape, training.are_own_rows && column.is_categorical ? 1 : 0);
  require_same(shape, training.are_own_rows
                          ? "the ranks' training sets differ in their features' number or kinds"
                          : "the ranks' training sets differ in their rows or columns");
  if (!training.are_own_rows) {
    if (options.sharing == Sharing::rows)
      throw InputError("ranks can share by rows only if each gives its own");
    return;
  }
  const std::uint64_t chosen = digest_with(
      digest_of(options),
      {1.0 * options.rounds, options.histogram_mib, 1.0 * static_cast<int>(options.sharing)});
  require_same(scrambled(chosen, start != nullptr ? 1 + start->trees.size() : 0),
               "the ranks differ in their options, their seed, or the model to go on from");
}

}  // namespace

std::uint64_t digest_of(const BoostOptions& options) {
  std::uint64_t digest = digest_with(
      options.seed,
      {1.0 * static_cast<int>(options.objective), 1.0 * options.outputs, 1.0 * options.depth,
       options.learning_rate, 1.0 * options.bins, options.lambda, options.l1, options.least_gain,
       options.least_child_weight, options.row_share, options.column_share, 1.0 * options.sketch,
       1.0 * options.patience, options.balances_targets ? 1.0 : 0.0, options.huber_delta});
  for (const double level : options.quantiles) digest = digest_with(digest, {level});
  for (const int direction : options.monotone) digest = digest_with(digest, {1.0 * direction});
  return digest;
}

GivenRows check_problem(Runtime& runtime, const Examples& training, const Examples* validation,
                        const BoostOptions& options, const BoostedModel* start) {
  runtime.together([&] {
    check_options(options);
    check_features(training, validation, options, start);
  });
  if (runtime.ranks() > 1) check_ranks_agree(runtime, training, validation, options, start);
  const auto shares_of = [&](const Examples* examples) {
    const std::int32_t rows = examples != nullptr ? std::max(examples->features.rows, 0) : 0;
    return training.are_own_rows ? RowShares::of_own(runtime, rows)
                                 : RowShares::whole(runtime, rows);
  };
  GivenRows given{shares_of(&training), shares_of(validation)};
  if (const std::int64_t rows = given.training.total() + given.validation.total(); rows > max_rows)
    throw InputError(fmt::format("{} rows are too many; the limit is {}", rows, max_rows));
  check_examples(training, given.training, options, "training");
  if (validation != nullptr) check_examples(*validation, given.validation, options, "validation");
  return given;
}

}  // namespace convoy::gbdt
