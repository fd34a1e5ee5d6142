#include <algorithm>
#include <array>
#include <numeric>

#include "cli/commands.hpp"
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
      report.line(
          fmt::format("{:>9.1f}% of the gain: {}", 100 * shares[at], model.features[at].name));
    names.push_back(model.features[at].name);
    sorted.push_back(shares[at]);
  }
  report.set("importance/features", names);
  report.set("importance/shares", sorted);
}

void run_rounds(Runtime& runtime, Booster& booster, const BoostOptions& options,
                const Stopwatch& clock, Report& report) {
  ProgressLines progress(runtime, report);
  const std::vector<double>& losses = booster.validation_losses();
  std::vector<double> seconds{clock.seconds()};
  while (booster.add_tree()) {
    seconds.push_back(clock.seconds());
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
  const auto kept = options.patience > 0 ? std::ranges::min_element(losses) : losses.end() - 1;
  report.line(fmt::format("           {:.6g} in validation, after the {} rounds that are kept",
                          *kept, kept - losses.begin()));
  report.set("validation_loss", *kept);
  report.set("validation_losses", losses);
}

void train_on(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
  const double memory_before = peak_mib();
  const Stopwatch reading;
  const io::Warn warn = warnings_of(report);
  const bool goes_on = !arguments.model.empty();
  BoostedModel named;
  Dataset training;
  Dataset validation;
  read_together(runtime, [&] {
    if (runtime.rank() == 0) io::check_output(arguments.output);
    if (goes_on) named = BoostedModel::load(arguments.model);
    if (goes_on && arguments.objective.value_or(named.objective) != named.objective)
      throw InputError(
          fmt::format("{}: its objective is {}", arguments.model, name_of(named.objective)));
    training = goes_on ? read_for_model(runtime, arguments.table, arguments, named, true, warn)
                       : read_for_new_model(runtime, arguments, named, warn);
    if (!arguments.validation.empty())
      validation = read_for_model(runtime, arguments.validation, arguments, named, true, warn);
  });
  report.line(fmt::format("read       {:.3f} s   {} rows, {} features", reading.seconds(),
                          training.rows, named.features.size()));
  report.line(fmt::format("objective  {}, with {} output{}", name_of(named.objective),
                          named.outputs(), named.outputs() == 1 ? "" : "s"));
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
  run_rounds(runtime, booster, options, clock, report);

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
  read_together(runtime, [&] {
    model = BoostedModel::load(arguments.model);
    data.columns.resize(model.features.size());
    if (runtime.rank() != 0) return;
    io::check_dense_output(arguments.output);
    data = read_for_model(runtime, arguments.table, arguments, model, false, warnings_of(report));
  });
  report.set("seconds/read", reading.seconds());
  const Stopwatch clock;
  const std::vector<double> results = predict(runtime, model, data.examples().features);
  report.line(fmt::format("predict    {:.3f} s   {} rows", clock.seconds(), data.rows));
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

void add_header_flags(Command command, GbdtArguments& arguments) {
  const Option header = command.flag(
      "--header", [&] { arguments.has_header = true; }, "The first row names the columns");
  command.flag(
             "--no-header", [&] { arguments.has_header = false; }, "It does not")
      .excludes(header);
}

void add_gbdt_train(Command gbdt, GbdtArguments& arguments) {
  const Command command = gbdt.add("train", "Train boosted trees",
                                   "convoy gbdt train arm.csv --targets 22-28 -o arm.json");
  BoostOptions& options = arguments.options;
  command.option("TABLE", arguments.table, "CSV, TSV, LIBSVM or .npy").required();
  command.option("-o,--output", arguments.output, "Where the model goes").required();
  command.option("--targets", arguments.targets,
                 "Names, numbers from 1 and ranges, with commas; the last column by default");
  command.option("--weights", arguments.weights, "The column of the rows' weights");
  command.option("--categorical", arguments.categorical,
                 "Columns of categories, besides those of text");
  command.option("--ignore", arguments.ignored, "Columns to leave out");
  add_header_flags(command, arguments);
  command.choice<Objective>("--objective", arguments.objective, {"squared", "softmax", "logistic"},
                            "By default it follows from the targets");
  command.option("--valid", arguments.validation, "A table whose loss is followed");
  command.option("--continue", arguments.model,
                 "Add trees to this model, with its columns and objective");
  const auto add = [&](const char* flag, auto& value, const char* help) {
    command.option(flag, value, help).shows_default();
  };
  add("--rounds", options.rounds, "Trees");
  add("--early-stopping", options.patience, "Stop after N rounds without a better validation loss");
  add("--depth", options.depth, "Up to 16");
  add("--learning-rate", options.learning_rate, "The share of each tree's step that is taken");
  add("--bins", options.bins, "For each feature; up to 256");
  add("--lambda", options.lambda, "The L2 penalty on leaves");
  add("--l1", options.l1, "The L1 penalty");
  add("--min-gain", options.least_gain, "That a split must have");
  add("--min-child-weight", options.least_child_weight,
      "The Hessians of a leaf's rows, averaged over outputs");
  add("--row-share", options.row_share, "That each tree is grown on");
  add("--column-share", options.column_share, "Likewise");
  add("--sketch", options.sketch, "Choose splits from N mixtures of the outputs; 0 for all");
  add("--seed", options.seed, "One seed gives one model");
  add("--histogram-mib", options.histogram_mib, "Memory for the histograms that are kept");
  command.choice<HistogramMethod>("--histogram", options.histogram_method,
                                  {"auto", "global", "shared", "sorted"},
                                  "A GPU's method; it changes only the speed");
  command.computes([&](Runtime& runtime, Report& report) { train_on(runtime, arguments, report); });
}

}  // namespace

void add_gbdt(Command program) {
  const Command gbdt = program.add("gbdt", "Boosted trees for many outputs",
                                   "convoy gbdt train arm.csv --targets 22-28 -o arm.json");
  auto& arguments = gbdt.keep<GbdtArguments>();
  add_gbdt_train(gbdt, arguments);

  const Command predict =
      add_model_command(gbdt, "predict", "Predict a table's targets",
                        "convoy gbdt predict arm.json new.csv -o out.csv", arguments.model);
  predict.option("TABLE", arguments.table, "With the model's features").required();
  predict.option("-o,--output", arguments.output, ".csv, .npy or .mtx").required();
  add_header_flags(predict, arguments);
  predict.computes(
      [&](Runtime& runtime, Report& report) { predict_on(runtime, arguments, report); });

  add_model_command(gbdt, "importance", "Show each feature's share of the gain",
                    "convoy gbdt importance arm.json", arguments.model)
      .runs([&](Report& report) {
        report_importance(BoostedModel::load(arguments.model), SIZE_MAX, report);
      });

  const Command out =
      add_model_command(gbdt, "export", "Write a model for XGBoost",
                        "convoy gbdt export arm.json --xgboost out.json", arguments.model);
  out.option("--xgboost,-o", arguments.output, "Where it goes").required();
  out.runs(
      [&](Report&) { BoostedModel::load(arguments.model).save_for_xgboost(arguments.output); });
}

}  // namespace convoy::cli
