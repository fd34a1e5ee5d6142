#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <numeric>

#include "cli/column_places.hpp"
#include "cli/commands.hpp"
#include "cli/cross_validation.hpp"
#include "cli/encoding_option.hpp"
#include "cli/progress.hpp"
#include "cli/table_layout.hpp"
#include "cli/tables.hpp"
#include "convoy/io/joint_file.hpp"
#include "convoy/io/labels.hpp"
#include "convoy/io/table_parts.hpp"
#include "convoy/over_ranks.hpp"
#include "simulation.hpp"

namespace convoy::cli {
namespace {

const char* metric_of(Objective objective) {
  return std::array{"RMSE", "log-loss", "log-loss", "loss", "MAE", "Huber", "pinball", "deviance"}
      .at(static_cast<int>(objective));
}

/// A target's quantiles are told apart by their levels, as in "price_q0.9".
Names output_names(const BoostedModel& model) {
  if (model.quantiles.empty()) return model.targets;
  Names names;
  for (const std::string& target : model.targets) {
    for (const double level : model.quantiles)
      names.push_back(fmt::format("{}_q{}", target, level));
  }
  return names;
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

void report_unseen(const Dataset& data, const BoostedModel& model, Report& report) {
  const FeatureTable& table = data.table;
  Names names;
  std::vector<std::int64_t> counts;
  for (std::size_t at = 0; at < table.unseen.size(); ++at) {
    if (table.unseen[at] == 0) continue;
    names.push_back(model.features[at].name);
    counts.push_back(table.unseen[at]);
    report.line(
        fmt::format("unseen     {} of {} rows have a '{}' that is new, and counts as missing",
                    counts.back(), data.whole_rows, names.back()));
  }
  report.set("unseen/features", names);
  report.set("unseen/rows", counts);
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

BoostedModel load_together(Runtime& runtime, const std::string& path) {
  BoostedModel model;
  runtime.together([&] { model = BoostedModel::load(path); });
  return model;
}

void report_sharing(const Runtime& runtime, const Booster& booster, Report& report) {
  if (runtime.ranks() == 1) return;
  const char* shared = booster.sharing() == Sharing::rows ? "rows" : "features";
  report.line(fmt::format("sharing    by {}", shared));
  report.set("sharing", shared);
}

/// Of the rank that has the most.
void report_memory(Runtime& runtime, double mib_before, Report& report) {
  const std::vector<double> most =
      reduce_over_ranks(runtime, std::vector{peak_mib(), peak_mib() - mib_before}, Reduction::max);
  report.set("peak_mib", most[0]);
  report.set("growth_mib", most[1]);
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

void train_on(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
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

void cross_validate_on(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
  const Stopwatch reading;
  BoostedModel named;
  Dataset data;
  read_together(runtime,
                [&] { data = read_for_new_model(runtime, arguments, named, warnings_of(report)); });
  const BoostOptions options = options_for(arguments, named);
  report_problem(data, named, options, reading.seconds(), report);
  cross_validate(runtime, data, options, arguments.folds, metric_of(named.objective), report);
}

/// Of an array of doubles. NumPy pads it to a multiple of 64 bytes.
std::string npy_header(std::int64_t rows, int outputs, std::size_t values) {
  const std::string fields = fmt::format(
      "{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}, {}), }}", rows, outputs, values);
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + fmt::format("{:<117}\n", fields);
}

void explain_on(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
  if (!arguments.output.ends_with(".npy"))
    throw InputError(arguments.output + ": SHAP values have three axes, so they need a .npy file");
  const Stopwatch reading;
  BoostedModel model;
  Dataset data;
  read_together(runtime, [&] {
    model = load_together(runtime, arguments.model);
    data = read_for_model(runtime, arguments.table, arguments, model, false, warnings_of(report));
  });
  report.set("seconds/read", reading.seconds());
  const Stopwatch clock;
  std::vector<double> values;
  runtime.together(
      [&] { values = CompiledForest(model).explain(data.table.features(), &runtime); });
  report.line(fmt::format("explain    {:.3f} s   {} rows", clock.seconds(), data.whole_rows));
  report_unseen(data, model, report);
  report.set("seconds/explain", clock.seconds());
  Names names;
  for (const FeatureName& feature : model.features) names.push_back(feature.name);
  report.set("features", names);
  io::JointFile file(&runtime, arguments.output);
  file.write_once(npy_header(data.whole_rows, model.outputs(), names.size() + 1));
  file.write_parts(std::string_view(reinterpret_cast<const char*>(values.data()),
                                    values.size() * sizeof(double)));
  file.commit();
}

void predict_on(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
  const double memory_before = peak_mib();
  const Stopwatch reading;
  BoostedModel model;
  Dataset data;
  read_together(runtime, [&] {
    model = load_together(runtime, arguments.model);
    runtime.together([&] {
      if (runtime.rank() == 0) io::check_dense_output(arguments.output);
    });
    if (!arguments.ids.empty() && !arguments.output.ends_with(".csv"))
      throw InputError("--id needs an output whose name ends in .csv");
    data = read_for_model(runtime, arguments.table, arguments, model, false, warnings_of(report));
  });
  report.set("seconds/read", reading.seconds());
  const Stopwatch clock;
  const std::vector<double> results = predict(runtime, model, data.examples().features);
  report.line(fmt::format("predict    {:.3f} s   {} rows", clock.seconds(), data.whole_rows));
  report_unseen(data, model, report);
  report.set("seconds/predict", clock.seconds());
  std::vector<std::string> names = model.classes.empty() ? output_names(model) : model.classes;
  while (std::ssize(names) < model.outputs())
    names.push_back(fmt::format("output{}", names.size() + 1));
  names.insert(names.begin(), data.id_names.begin(), data.id_names.end());
  const std::size_t outputs = model.outputs();
  io::write_table(
      runtime, arguments.output, names, data.table.rows,
      [&](std::int32_t row, std::span<double> values) {
        values[0] = 1 - results[row * outputs];  // It stays only for the first of two classes.
        std::copy_n(&results[row * outputs], outputs, values.last(outputs).begin());
      },
      data.ids);
  report_memory(runtime, memory_before, report);
}

void add_reading_options(Command command, GbdtArguments& arguments) {
  using Table = io::TableOptions;
  Table& reading = arguments.reading;
  command.option("--ignore", arguments.ignored, "Columns to leave out");
  add_table_layout(command, reading);
  add_encoding(command, reading.encoding);
  command.option("--missing", arguments.missing_marks,
                 "Cells that are gaps in any column, with commas, as in NA,-999; '' for none");
  command.choice<Table::DateOrder>("--dates", reading.date_order, {"day-first", "month-first"},
                                   "Likewise for dates such as 01/02/2024");
  command.choice<int>("--index-base", arguments.index_base, {"0", "1"},
                      "A LIBSVM file's index for the model's first feature");
}

void add_training_options(Command command, GbdtArguments& arguments) {
  BoostOptions& options = arguments.options;
  command.option("TABLE", arguments.table, "CSV, TSV, Parquet, Arrow, LIBSVM or .npy")
      .required()
      .names_input();
  command.option("--targets", arguments.targets,
                 "Names, numbers from 1 and ranges, with commas; the last column by default");
  command.option("--weights", arguments.weights, "The column of the rows' weights");
  command.option("--categorical", arguments.categorical,
                 "Columns of categories, besides those of text");
  add_reading_options(command, arguments);
  command.choice<int>(
      "--objective", arguments.named_objective,
      {"squared", "softmax", "logistic", "absolute", "huber", "quantile", "poisson"},
      "By default it follows from the targets");
  command.option("--quantiles", arguments.quantiles,
                 "The levels to predict, with commas, as in 0.1,0.5,0.9");
  command.option(
      "--huber-delta", options.huber_delta,
      "Where that loss turns linear; by default each target's mean distance from its median");
  command.option("--increasing", arguments.increasing,
                 "Features with which no prediction may fall");
  command.option("--decreasing", arguments.decreasing, "Features with which none may rise");
  const auto add = [&](const char* flag, auto& value, const char* help) {
    command.option(flag, value, help).shows_default();
  };
  add("--rounds", options.rounds, "Trees");
  add("--early-stopping", options.patience, "Stop after N rounds without a better validation loss");
  add("--depth", options.depth, "0 for no limit");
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
  command.flag(
      "--raw-scales", [&] { options.balances_targets = false; },
      "Let each target count by its variance, rather than all alike");
  add("--seed", options.seed, "One seed gives one model");
  add("--histogram-mib", options.histogram_mib, "Memory for the histograms that are kept");
  command.choice<HistogramMethod>("--histogram", options.histogram_method,
                                  {"auto", "global", "shared", "sorted"},
                                  "A GPU's method; it changes only the speed");
  command.choice<Sharing>("--share", options.sharing, {"auto", "rows", "features"},
                          "What ranks divide; it changes only memory and traffic");
}

/// The command has no loss of your own, so the later objectives are listed one place early.
GbdtArguments with_objective(GbdtArguments arguments) {
  constexpr int custom = static_cast<int>(Objective::custom);
  if (const std::optional<int> place = arguments.named_objective)
    arguments.objective = static_cast<Objective>(*place < custom ? *place : *place + 1);
  if (!arguments.objective && !arguments.quantiles.empty())
    arguments.objective = Objective::quantile;
  return arguments;
}

void add_gbdt_train(Command gbdt, GbdtArguments& arguments) {
  const Command command = gbdt.add("train", "Train boosted trees",
                                   "convoy gbdt train arm.csv --targets 22-28 -o arm.json");
  const Option output = command.option("-o,--output", arguments.output, "Where the model goes")
                            .required()
                            .names_output();
  add_training_options(command, arguments);
  command.option("--valid", arguments.validation, "A table whose loss is followed").names_input();
  output.may_replace(command
                         .option("--continue", arguments.model,
                                 "Add trees to this model, with its columns and objective")
                         .names_input());
  command
      .option("--checkpoint-every", arguments.checkpoint_every,
              "Write OUTPUT.checkpoint every N rounds")
      .within(1, INT_MAX);
  command.flag("--resume", arguments.resumes, "Go on from OUTPUT.checkpoint");
  command.also_writes("the checkpoint", [&] { return arguments.checkpoint(); });
  command.computes([&](Runtime& runtime, Report& report) {
    train_on(runtime, with_objective(arguments), report);
  });
}

void add_gbdt_cv(Command gbdt, GbdtArguments& arguments) {
  const Command command = gbdt.add("cv", "Cross-validate, and find the best number of rounds",
                                   "convoy gbdt cv arm.csv --targets 22-28 --folds 5");
  add_training_options(command, arguments);
  command.option("--folds", arguments.folds, "Each is held out once")
      .within(2, 1000)
      .shows_default();
  command.computes([&](Runtime& runtime, Report& report) {
    cross_validate_on(runtime, with_objective(arguments), report);
  });
}

void add_table_to_predict(Command command, GbdtArguments& arguments) {
  command.option("TABLE", arguments.table, "With the model's features").required().names_input();
  add_reading_options(command, arguments);
  command.choice<io::TableOptions::DoubtfulRows>(
      "--last-empty-rows", arguments.reading.last_empty_rows, {"keep", "skip"},
      "For rows of bare delimiters at the table's end");
}

void add_gbdt_export(Command gbdt, GbdtArguments& arguments) {
  const Command command =
      add_model_command(gbdt, "export", "Write a model for XGBoost or Treelite",
                        "convoy gbdt export arm.json --xgboost out.json", arguments.model);
  command.option("--xgboost,-o", arguments.output, "Where XGBoost's JSON goes").names_output();
  command.option("--treelite", arguments.treelite, "Where Treelite's checkpoint goes")
      .names_output();
  command.runs([&](Report& report) {
    if (arguments.output.empty() && arguments.treelite.empty())
      throw UsageError("give --xgboost or --treelite, and a file");
    const BoostedModel model = BoostedModel::load(arguments.model);
    if (!arguments.output.empty())
      std::ranges::for_each(model.save_for_xgboost(arguments.output), warnings_of(report));
    if (!arguments.treelite.empty())
      std::ranges::for_each(model.save_for_treelite(arguments.treelite), warnings_of(report));
  });
}

}  // namespace

void add_gbdt(Command program) {
  const Command gbdt = program.add("gbdt", "Boosted trees for many outputs",
                                   "convoy gbdt train arm.csv --targets 22-28 -o arm.json");
  auto& arguments = gbdt.keep<GbdtArguments>();
  add_gbdt_train(gbdt, arguments);
  add_gbdt_cv(gbdt, arguments);

  const Command predict =
      add_model_command(gbdt, "predict", "Predict a table's targets",
                        "convoy gbdt predict arm.json new.csv -o out.csv", arguments.model);
  add_table_to_predict(predict, arguments);
  predict.option("-o,--output", arguments.output, ".csv, .npy or .mtx").required().names_output();
  predict.option("--id", arguments.ids, "Columns to copy into the output, before the predictions");
  predict.computes(
      [&](Runtime& runtime, Report& report) { predict_on(runtime, arguments, report); });

  const Command explain =
      add_model_command(gbdt, "explain", "Write each feature's exact SHAP value for each output",
                        "convoy gbdt explain arm.json new.csv -o shap.npy", arguments.model);
  add_table_to_predict(explain, arguments);
  explain
      .option("-o,--output", arguments.output, "A .npy of rows, outputs and features, and the base")
      .required()
      .names_output();
  explain.computes(
      [&](Runtime& runtime, Report& report) { explain_on(runtime, arguments, report); });

  add_model_command(gbdt, "importance", "Show each feature's share of the gain",
                    "convoy gbdt importance arm.json", arguments.model)
      .runs([&](Report& report) {
        report_importance(BoostedModel::load(arguments.model), SIZE_MAX, report);
      });

  add_gbdt_export(gbdt, arguments);
}

}  // namespace convoy::cli
