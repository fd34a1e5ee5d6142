#include <algorithm>
#include <array>
#include <numeric>

#include "cli/progress.hpp"
#include "cli/tables.hpp"

namespace convoy::cli {
namespace {

const char* name_of(Objective objective) {
  return std::array{"squared", "softmax", "logistic", "custom"}.at(static_cast<int>(objective));
}
const char* metric_of(Objective objective) {
  return objective == Objective::squared ? "RMSE" : "log-loss";
}

void report_importance(const BoostedModel& model, std::size_t shown, Report& report) {
  const std::vector<double> shares = model.importance();
  std::vector<std::size_t> order(shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t at) { return shares[at]; });
  std::vector<std::string> names;
  std::vector<double> sorted;
  for (const std::size_t at : order) {
    if (names.size() < shown && shares[at] > 0)
      report.line("{:>9.1f}% of the gain: {}", 100 * shares[at], model.features[at].name);
    names.push_back(model.features[at].name);
    sorted.push_back(shares[at]);
  }
  report.set("importance/features", names);
  report.set("importance/shares", sorted);
}

void run_rounds(Runtime& runtime, Booster& booster, const BoostOptions& options,
                const Stopwatch& clock, bool shows_progress, Report& report) {
  Progress progress(runtime, shows_progress);
  const std::vector<double>& losses = booster.validation_losses();
  std::vector<double> seconds{clock.seconds()};
  while (booster.add_tree()) {
    seconds.push_back(clock.seconds());
    if (!progress.is_due()) continue;
    progress.show(
        fmt::format("round {} of {}: {} {:.5g}{}", booster.rounds_done(), options.rounds,
                    metric_of(options.objective), booster.training_loss(),
                    losses.empty() ? "" : fmt::format(", {:.5g} in validation", losses.back())));
  }
  report.line("train      {:.3f} s   {} rounds", clock.seconds(), booster.rounds_done());
  report.set("seconds/train", clock.seconds());
  report.set("seconds/to_round", seconds);
  const double loss = booster.training_loss();
  report.line("{:<10} {:.6g} in training", metric_of(options.objective), loss);
  report.set("training_loss", loss);
  if (losses.empty()) return;
  const auto kept = options.patience > 0 ? std::ranges::min_element(losses) : losses.end() - 1;
  report.line("           {:.6g} in validation, after the {} rounds that are kept", *kept,
              kept - losses.begin());
  report.set("validation_loss", *kept);
  report.set("validation_losses", losses);
}

void train_on(Runtime& runtime, const GbdtArguments& arguments, bool shows_progress,
              Report& report) {
  const double memory_before = peak_mib();
  const Stopwatch reading;
  const io::Warn warn = warnings_of(runtime);
  const bool goes_on = !arguments.model.empty();
  BoostedModel named;
  Dataset training;
  Dataset validation;
  runtime.together([&] {
    if (runtime.rank() == 0) io::check_output(arguments.output);
    if (goes_on) named = BoostedModel::load(arguments.model);
    if (goes_on && arguments.objective.value_or(named.objective) != named.objective)
      throw InputError(
          fmt::format("{}: its objective is {}", arguments.model, name_of(named.objective)));
    training = goes_on ? read_for_model(arguments.table, arguments, named, true, warn)
                       : read_for_new_model(arguments, named, warn);
    if (!arguments.validation.empty())
      validation = read_for_model(arguments.validation, arguments, named, true, warn);
  });
  report.line("read       {:.3f} s   {} rows, {} features", reading.seconds(), training.rows,
              named.features.size());
  report.line("objective  {}, with {} output{}", name_of(named.objective), named.outputs(),
              named.outputs() == 1 ? "" : "s");
  report.set("seconds/read", reading.seconds());
  report.set("objective", name_of(named.objective));

  BoostOptions options = arguments.options;
  options.objective = named.objective;
  options.outputs = named.outputs();
  const Stopwatch clock;
  const Examples held_out = validation.examples();
  Booster booster(runtime, training.examples(), options,
                  arguments.validation.empty() ? nullptr : &held_out, goes_on ? &named : nullptr);
  training = validation = {};
  run_rounds(runtime, booster, options, clock, shows_progress, report);

  BoostedModel model = booster.model();
  model.features = std::move(named.features);
  model.targets = std::move(named.targets);
  model.classes = std::move(named.classes);
  report_importance(model, 5, report);
  if (runtime.rank() == 0) model.save(arguments.output);
  report.set("peak_mib", peak_mib());
  report.set("growth_mib", peak_mib() - memory_before);
}

/// The first rank predicts every row; the others would have to be sent the result.
void predict_on(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
  const Stopwatch reading;
  BoostedModel model;
  Dataset data;
  runtime.together([&] {
    model = BoostedModel::load(arguments.model);
    data.columns.resize(model.features.size());
    if (runtime.rank() != 0) return;
    io::check_dense_output(arguments.output);
    data = read_for_model(arguments.table, arguments, model, false, warnings_of(runtime));
  });
  report.set("seconds/read", reading.seconds());
  const Stopwatch clock;
  const std::vector<double> results = predict(runtime, model, data.examples().features);
  report.line("predict    {:.3f} s   {} rows", clock.seconds(), data.rows);
  report.set("seconds/predict", clock.seconds());
  if (runtime.rank() != 0) return;
  std::vector<std::string> names = model.classes.empty() ? model.targets : model.classes;
  while (std::ssize(names) < model.outputs())
    names.push_back(fmt::format("output{}", names.size() + 1));
  const std::size_t outputs = model.outputs();
  io::write_table(
      arguments.output, names, data.rows, [&](std::int32_t row, std::span<double> values) {
        values[0] = 1 - results[row * outputs];  // It stays only for the first of two classes.
        std::copy_n(&results[row * outputs], outputs, values.last(outputs).begin());
      });
}

}  // namespace

void gbdt_train(const CommonArguments& common, const GbdtArguments& arguments) {
  compute(common, [&](Runtime& runtime, Report& report) {
    train_on(runtime, arguments, !common.json, report);
  });
}

void gbdt_predict(const CommonArguments& common, const GbdtArguments& arguments) {
  compute(common,
          [&](Runtime& runtime, Report& report) { predict_on(runtime, arguments, report); });
}

void gbdt_importance(const CommonArguments& common, const GbdtArguments& arguments) {
  Report report(common.json);
  report.on_rank(0);
  report_importance(BoostedModel::load(arguments.model), SIZE_MAX, report);
  report.finish();
}

void gbdt_export(const CommonArguments& common, const GbdtArguments& arguments) {
  Report report(common.json);
  report.on_rank(0);
  BoostedModel::load(arguments.model).save_for_xgboost(arguments.output);
  report.finish();
}

}  // namespace convoy::cli
