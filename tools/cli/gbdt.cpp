// The options of `convoy gbdt`.
#include "cli/gbdt.hpp"

#include <algorithm>

#include "cli/encoding_option.hpp"
#include "cli/table_layout.hpp"

namespace convoy::cli {
namespace {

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
    run_gbdt_train(runtime, with_objective(arguments), report);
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
    run_gbdt_cv(runtime, with_objective(arguments), report);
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
      [&](Runtime& runtime, Report& report) { run_gbdt_predict(runtime, arguments, report); });

  const Command explain =
      add_model_command(gbdt, "explain", "Write each feature's exact SHAP value for each output",
                        "convoy gbdt explain arm.json new.csv -o shap.npy", arguments.model);
  add_table_to_predict(explain, arguments);
  explain
      .option("-o,--output", arguments.output, "A .npy of rows, outputs and features, and the base")
      .required()
      .names_output();
  explain.computes(
      [&](Runtime& runtime, Report& report) { run_gbdt_explain(runtime, arguments, report); });

  add_model_command(gbdt, "importance", "Show each feature's share of the gain",
                    "convoy gbdt importance arm.json", arguments.model)
      .runs([&](Report& report) {
        report_importance(BoostedModel::load(arguments.model), SIZE_MAX, report);
      });

  add_gbdt_export(gbdt, arguments);
}

}  // namespace convoy::cli
