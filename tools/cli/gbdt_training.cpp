// `convoy gbdt train` and `cv`.
#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "cli/column_places.hpp"
#include "cli/cross_validation.hpp"
#include "cli/gbdt.hpp"
#include "cli/progress.hpp"
#include "convoy/io/labels.hpp"
#include "convoy/over_ranks.hpp"
#include "simulation.hpp"

namespace convoy::cli {
namespace {

const char* metric_of(Objective objective) {
  return std::array{"RMSE", "log-loss", "log-loss", "loss", "MAE", "Huber", "pinball", "deviance"}
      .at(static_cast<int>(objective));
}

void report_targets(Booster& booster, const BoostedModel& model, Report& report) {
  constexpr std::size_t most_shown = 32;
  const Names names = output_names(model);
  if (names.size() < 2) return;
  const std::vector<double> training = booster.training_losses_by_output();
  const bool validates = !booster.validation_losses().empty();
  const auto validation = validates ? booster.validation_losses_by_output() : std::vector<double>();
  for (std::size_t at = 0; at < training.size() && training.size() <= most_shown; ++at)
    report.line(fmt::format("           {:.6g} in training{}: {}", training[at],
                            validates ? fmt::format(", {:.6g} in validation", validation[at]) : "",
                            names[at]));
  report.set("targets/names", names);
  report.set("targets/training_losses", training);
  if (validates) report.set("targets/validation_losses", validation);
}

void run_rounds(Runtime& runtime, Booster& booster, const BoostOptions& options,
                const std::function<void()>& after_round, const Stopwatch& clock, Report& report) {
  ProgressLines progress(runtime, report);
  const std::vector<double>& losses = booster.validation_losses();
  std::vector<double> seconds{clock.seconds()};
  while (booster.add_tree()) {
    seconds.push_back(clock.seconds());
    after_round();
    if (!progress.is_due()) continue;
    report.note(
        fmt::format("round {} of {}: {} {:.5g}{}", booster.rounds_done(), options.rounds,
                    metric_of(options.objective), booster.training_loss(),
                    losses.empty() ? "" : fmt::format(", {:.5g} in validation", losses.back())));
  }
  report.line(
      fmt::format("train      {:.3f} s   {} rounds", clock.seconds(), booster.rounds_done()));
  report.set("seconds/train", clock.seconds());
  report.set("seconds/to_round", seconds);
  const double loss = booster.training_loss();
  report.line(fmt::format("{:<10} {:.6g} in training", metric_of(options.objective), loss));
  report.set("training_loss", loss);
  if (losses.empty()) return;
  const auto kept = losses.begin() + booster.rounds_kept();
  report.line(fmt::format("           {:.6g} in validation, after the {} rounds that are kept",
                          *kept, kept - losses.begin()));
  report.set("validation_loss", *kept);
  report.set("validation_losses", losses);
}

void report_sharing(const Runtime& runtime, const Booster& booster, Report& report) {
  if (runtime.ranks() == 1) return;
  const char* shared = booster.sharing() == Sharing::rows ? "rows" : "features";
  report.line(fmt::format("sharing    by {}", shared));
  report.set("sharing", shared);
}

std::vector<double> levels_in(const std::string& list) {
  std::vector<double> levels;
  for (const std::string& item : items_of(list)) {
    const char* const end = item.data() + item.size();
    const auto [stop, error] = std::from_chars(item.data(), end, levels.emplace_back());
    if (error != std::errc() || stop != end)
      throw InputError(fmt::format("--quantiles has '{}', which is not a number", item));
  }
  return levels;
}

std::vector<int> directions_of(const GbdtArguments& arguments, const BoostedModel& model) {
  if (arguments.increasing.empty() && arguments.decreasing.empty()) return {};
  Names names;
  for (const FeatureName& feature : model.features) names.push_back(feature.name);
  const io::LabelIndex index(names);
  std::vector<int> directions(names.size());
  for (const int direction : {1, -1}) {
    for (const std::string& name :
         items_of(direction > 0 ? arguments.increasing : arguments.decreasing)) {
      const auto found = index.find(name);
      if (!found) throw InputError(fmt::format("there is no feature '{}' to constrain", name));
      if (std::exchange(directions[*found], direction) == -direction)
        throw InputError(fmt::format("'{}' cannot be both increasing and decreasing", name));
    }
  }
  return directions;
}

/// A new model has a base for each target, and one that has been trained for each output.
BoostOptions options_for(const GbdtArguments& arguments, const BoostedModel& model) {
  BoostOptions options = arguments.options;
  options.objective = model.objective;
  options.outputs = model.outputs() / std::max(static_cast<int>(model.quantiles.size()), 1);
  options.quantiles =
      arguments.quantiles.empty() ? model.quantiles : levels_in(arguments.quantiles);
  options.monotone = directions_of(arguments, model);
  return options;
}

void report_problem(const Dataset& data, const BoostedModel& model, const BoostOptions& options,
                    double seconds, Report& report) {
  const std::size_t outputs = options.outputs * std::max<std::size_t>(options.quantiles.size(), 1);
  report.line(fmt::format("read       {:.3f} s   {} rows, {} features", seconds, data.whole_rows,
                          model.features.size()));
  report.line(fmt::format("objective  {}, with {} output{}", name_of(model.objective), outputs,
                          outputs == 1 ? "" : "s"));
  report.set("seconds/read", seconds);
  report.set("objective", name_of(model.objective));
}

/// The names and kinds are the table's, and the rest is the training's.
BoostedModel with_names(BoostedModel trained, BoostedModel named) {
  named.base = std::move(trained.base);
  named.trees = std::move(trained.trees);
  named.quantiles = std::move(trained.quantiles);
  named.progress = std::move(trained.progress);
  return named;
}

/// Rank 0 wrote it, and every rank must find it.
std::optional<BoostedModel> checkpoint_at(Runtime& runtime, const std::string& path,
                                          const io::Warn& warn) {
  if (of_each_rank(runtime, std::filesystem::exists(path) ? 1 : 0).front() == 0) {
    warn("there is no " + path + ", so the run starts from the beginning");
    return {};
  }
  BoostedModel model = load_together(runtime, path);
  if (!model.progress) throw InputError(path + ": this is a finished model, and no checkpoint");
  return model;
}

}  // namespace

void run_gbdt_train(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
  const double memory_before = peak_mib();
  const Stopwatch reading;
  const io::Warn warn = warnings_of(report);
  const bool goes_on = !arguments.model.empty();
  BoostedModel named;
  std::optional<BoostedModel> start;
  Dataset training;
  Dataset validation;
  read_together(runtime, [&] {
    if (goes_on) named = load_together(runtime, arguments.model);
    named.progress.reset();
    if (goes_on && arguments.objective.value_or(named.objective) != named.objective)
      throw InputError(
          fmt::format("{}: its objective is {}", arguments.model, name_of(named.objective)));
    if (arguments.resumes) start = checkpoint_at(runtime, arguments.checkpoint(), warn);
    training = goes_on ? read_for_model(runtime, arguments.table, arguments, named, true, warn)
                       : read_for_new_model(runtime, arguments, named, warn);
    if (!arguments.validation.empty())
      validation = read_for_model(runtime, arguments.validation, arguments, named, true, warn);
  });
  const BoostOptions options = options_for(arguments, named);
  report_problem(training, named, options, reading.seconds(), report);
  if (goes_on || !arguments.validation.empty())
    report_unseen(arguments.validation.empty() ? training : validation, named, report);

  const Stopwatch clock;
  const Examples held_out = validation.examples();
  if (goes_on && !start) start = named;
  named.trees.clear();
  Booster booster(runtime, training.examples(), options,
                  arguments.validation.empty() ? nullptr : &held_out, start ? &*start : nullptr);
  training = validation = {};
  start.reset();
  report_sharing(runtime, booster, report);
  report.set("resumed_at", std::int64_t{booster.rounds_done()});
  const auto save_if_due = [&] {
    const int every = arguments.checkpoint_every;
    if (every == 0 || booster.rounds_done() % every != 0) return;
    const BoostedModel so_far = with_names(booster.checkpoint(), named);
    runtime.together([&] {
      if (runtime.rank() == 0) so_far.save(arguments.checkpoint());
    });
  };
  run_rounds(runtime, booster, options, save_if_due, clock, report);
  named.quantiles = options.quantiles;
  report_targets(booster, named, report);

  const BoostedModel model = with_names(booster.model(), std::move(named));
  report_importance(model, 5, report);
  if (runtime.rank() == 0) model.save(arguments.output);
  if (std::error_code absent; runtime.rank() == 0 && !is_simulated())
    std::filesystem::remove(arguments.checkpoint(), absent);
  report_memory(runtime, memory_before, report);
}

void run_gbdt_cv(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
  const Stopwatch reading;
  BoostedModel named;
  Dataset data;
  read_together(runtime,
                [&] { data = read_for_new_model(runtime, arguments, named, warnings_of(report)); });
  const BoostOptions options = options_for(arguments, named);
  report_problem(data, named, options, reading.seconds(), report);
  cross_validate(runtime, data, options, arguments.folds, metric_of(named.objective), report);
}

}  // namespace convoy::cli
