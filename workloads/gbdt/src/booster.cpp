#include <fmt/core.h>

#include "available_memory.hpp"
#include "grower.hpp"
#include "prediction.hpp"
#include "problem_checks.hpp"
#include "recorded_grower.hpp"
#include "sharing.hpp"

namespace convoy {
namespace {

using namespace gbdt;

BoostedModel first_model(const Examples& training, const RowShares& shares,
                         const BoostOptions& options) {
  BoostedModel model{options.objective, base_scores(training, shares, options)};
  model.quantiles = options.quantiles;
  for (const FeatureColumn& column : training.features.columns) {
    model.features.push_back({std::to_string(model.features.size() + 1)});
    if (column.is_categorical) model.features.back().categories.emplace();
  }
  return model;
}

/// Of the rows that this rank holds, those that have any weight.
std::vector<std::int32_t> held_active_rows(ActiveRows active, const SetShares& shares) {
  if (!shares.moves()) return std::move(active.rows);
  const std::vector<std::uint8_t> flags = shares.given.move(
      std::vector<std::uint8_t>(active.flags.begin(), active.flags.end()), 1, shares.held);
  std::vector<std::int32_t> rows;
  for (std::int32_t row = 0; row < std::ssize(flags); ++row) {
    if (flags[row] != 0) rows.push_back(row);
  }
  return rows;
}

/// Each of a target's quantiles is an output, with a copy of that target.
struct RepeatedTargets {
  RepeatedTargets(const Examples& given, std::size_t times) : examples(given) {
    if (times <= 1) return;
    for (const double target : given.targets) targets.insert(targets.end(), times, target);
    examples.targets = targets;
  }

  Examples examples;
  std::vector<double> targets;
};

/// A quantile of few rows is biased, and follows their outliers. So such a leaf needs more, unless
/// less than the usual weight of 1 is asked for.
double min_leaf_weight(const BoostOptions& options, std::int64_t rows) {
  const double asked = options.least_child_weight;
  if (!is_linear(loss_of(options.objective))) return asked;
  return std::max(asked, std::min(static_cast<double>(rows) / 20, 20.0) * std::min(asked, 1.0));
}

bool are_same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace

struct Booster::State {
  State(const Examples& training, const Examples& validation, const GivenRows& given,
        const BoostOptions& its_options, BoostedModel start)
      : runtime(given.training.runtime()),
        options(its_options),
        model(std::move(start)),
        progress{digest_of(options), static_cast<std::int32_t>(model.trees.size())} {
    require_room_for(given.training.count() + given.validation.count());
    const GradientLayout layout(training, given.training, options);
    const std::vector<double> scales = target_scales(training, given.training, options);
    ActiveRows active(training, given.training);
    options.least_child_weight = min_leaf_weight(options, active.total);
    Binnings binnings({training, model, scales}, validation.features, active, options.bins);
    for (Binning& binning : binnings.all) {
      if (!options.monotone.empty())
        binning.feature.direction = static_cast<std::int8_t>(options.monotone[binning.source]);
    }
    if (given.training.is_split()) {
      sharing = options.sharing != Sharing::automatic
                    ? options.sharing
                    : cheaper_sharing(binnings.all, given.training, given.validation.total(),
                                      layout, options);
    }
    const SetShares trained = shares_of(given.training);
    const SetShares validated = shares_of(given.validation);
    const std::int32_t rows = trained.held.count() + validated.held.count();
    if (trained.moves()) require_room_for(rows);
    binned = std::make_unique<BinnedFeatures>(std::move(binnings.all), trained, validated,
                                              layout.for_splits().width(), !binnings.is_on_gpu);
    binned->take_rows(binnings, trained, validated);
    binnings.table.reset();
    scores =
        std::make_unique<Scores>(trained, validated, options, layout, scales,
                                 loss_parameters(training, given.training, options, model.base));
    scores->take_examples(training, validation, model, seed_of_tree(model.trees.size()));
    // Trees fitted to a sample of the rows may do the others a little harm.
    tolerance = 1e-3 + 4 * (1 / options.row_share - 1) / static_cast<double>(active.total);
    const auto features = static_cast<std::int32_t>(model.features.size());
    if (RecordedGrower::suits(options, *binned, trained.held, *scores)) {
      grower = std::make_unique<RecordedGrower>(options, *binned, features, trained.held,
                                                active.total, rows, *scores);
    } else {
      grower =
          std::make_unique<Grower>(options, *binned, features, trained.held,
                                   held_active_rows(std::move(active), trained), rows, *scores);
    }
    progress.first = losses(false);
    if (given.validation.total() > 0) validate();
    if (const auto earlier = std::exchange(model.progress, std::nullopt)) resume(*earlier);
  }

  /// Losses have the same bits wherever they are taken, so they tell other examples apart.
  void resume(const TrainingProgress& earlier) {
    const std::vector<double>& now = progress.validation_losses;
    if (!are_same(earlier.last.overall, progress.first.overall) ||
        now.empty() != earlier.validation_losses.empty() ||
        (!now.empty() && !are_same(now.back(), earlier.validation_losses.back())))
      throw InputError("the checkpoint is of a training on other examples");
    progress = earlier;
    if (rounds_done() > options.rounds)
      throw InputError(fmt::format("the checkpoint has {} rounds, and only {} are asked for",
                                   rounds_done(), options.rounds));
  }

  std::uint64_t seed_of_tree(std::size_t index) const { return scrambled(options.seed, index); }

  SetShares shares_of(const RowShares& given) const {
    return {given, sharing == Sharing::rows ? RowShares::in_strips(runtime, given.total())
                                            : RowShares::whole(runtime, given.total())};
  }

  /// For the scores twice, as they are set up, and the gradients.
  void require_room_for(std::int32_t rows) const {
    const double bytes = 3.0 * sizeof(float) * rows * options.outputs;
    runtime.together([&] {
      if (bytes >= surely_available) require_available(bytes);
    });
  }

  int rounds_done() const { return static_cast<int>(model.trees.size()) - progress.first_trees; }

  Losses losses(bool of_validation) const { return scores->losses(of_validation); }

  std::vector<double> predictions(bool of_validation) const {
    return finished_scores(&runtime, model.objective, model.base,
                           scores->given_scores(of_validation));
  }

  void validate() {
    Losses now = losses(true);
    progress.validation_losses.push_back(now.overall);
    if (options.patience > 0 && rounds_done() > 0 && !(now.balanced < progress.best.balanced))
      return;
    progress.best = std::move(now);
    progress.best_round = rounds_done();
  }

  void check_loss_is_within(double factor) {
    if (options.objective == Objective::custom) return;
    const Losses now = losses(false);
    if (now.balanced <= factor * progress.first.balanced) return;
    throw NoAnswerError(fmt::format(
        "the training loss rose from {:.5g} to {:.5g} in {} rounds; lower the learning rate{}",
        progress.first.overall, now.overall, rounds_done(),
        options.row_share < 1 ? ", or raise the share of rows" : ""));
  }

  Runtime& runtime;
  BoostOptions options;
  BoostedModel model;
  TrainingProgress progress;
  Sharing sharing = Sharing::features;
  std::unique_ptr<BinnedFeatures> binned;
  std::unique_ptr<Scores> scores;
  std::unique_ptr<TreeGrower> grower;
  double tolerance;
};

Booster::Booster(Runtime& runtime, const Examples& training, const BoostOptions& options,
                 const Examples* validation, const BoostedModel* start) {
  const Phase phase = runtime.phase("bin features");
  runtime.together([&] {
    const std::int64_t each = std::max<std::int64_t>(std::ssize(options.quantiles), 1);
    BoostOptions by_output = options;
    by_output.outputs =
        static_cast<int>(std::clamp<std::int64_t>(options.outputs * each, INT32_MIN, INT32_MAX));
    const RepeatedTargets trained(training, each);
    const RepeatedTargets validated(validation != nullptr ? *validation : Examples{}, each);
    const GivenRows given =
        check_problem(runtime, trained.examples,
                      validation != nullptr ? &validated.examples : nullptr, by_output, start);
    state_ = std::make_unique<State>(
        trained.examples, validated.examples, given, by_output,
        start != nullptr ? *start : first_model(trained.examples, given.training, by_output));
  });
}

Booster::~Booster() = default;
Booster::Booster(Booster&&) noexcept = default;
Booster& Booster::operator=(Booster&&) noexcept = default;

Sharing Booster::sharing() const { return state_->sharing; }
int Booster::rounds_done() const { return state_->rounds_done(); }
int Booster::rounds_kept() const {
  return state_->options.patience > 0 ? state_->progress.best_round : rounds_done();
}
double Booster::training_loss() { return state_->losses(false).overall; }
const std::vector<double>& Booster::validation_losses() const {
  return state_->progress.validation_losses;
}
std::vector<double> Booster::training_losses_by_output() { return state_->losses(false).by_output; }
std::vector<double> Booster::validation_losses_by_output() const {
  return state_->progress.best.by_output;
}
std::vector<double> Booster::training_predictions() { return state_->predictions(false); }
std::vector<double> Booster::validation_predictions() { return state_->predictions(true); }

bool Booster::add_tree() {
  State& state = *state_;
  const int patience = state.options.patience;
  if (rounds_done() >= state.options.rounds ||
      (patience > 0 && rounds_done() - rounds_kept() >= patience))
    return false;
  const Phase phase = state.runtime.phase("grow a tree");
  if (state.options.loss) state.scores->call_custom_loss();
  std::vector<Tree>& trees = state.model.trees;
  trees.push_back(state.scores->add_tree(state.grower->grow(state.seed_of_tree(trees.size())),
                                         state.seed_of_tree(trees.size() + 1)));
  // Such a rate can multiply the errors in each round, and would end in an overflow.
  if (state.options.learning_rate > 1) state.check_loss_is_within(1e4);
  if (!validation_losses().empty()) state.validate();
  return true;
}

BoostedModel Booster::model() const {
  // Early stopping drops the rounds that went wrong, unless it has no others.
  if (rounds_kept() == rounds_done() || rounds_kept() == 0)
    state_->check_loss_is_within(1 + state_->tolerance);
  BoostedModel model = state_->model;
  model.trees.resize(state_->progress.first_trees + rounds_kept());
  return model;
}

BoostedModel Booster::checkpoint() const {
  BoostedModel model = state_->model;
  model.progress.emplace(state_->progress).last = state_->losses(false);
  return model;
}

BoostedModel train_trees(Runtime& runtime, const Examples& training, const BoostOptions& options,
                         const Examples* validation) {
  Booster booster(runtime, training, options, validation);
  while (booster.add_tree()) {
  }
  return booster.model();
}

}  // namespace convoy
