// From a table's file to the features and targets of a model. Each rank reads its own rows.
#pragma once

#include "convoy/gbdt_columns.hpp"

namespace convoy::cli {

using Names = std::vector<std::string>;

struct GbdtArguments {
  std::string table;
  std::string model;
  std::string output;
  std::string validation;
  /// Lists of columns.
  std::string targets;
  std::string weights;
  std::string categorical;
  std::string ignored;
  std::string ids;
  Names missing_marks;
  std::optional<int> index_base;
  io::TableOptions reading{.totals_row = io::TableOptions::DoubtfulRows::ask,
                           .last_empty_rows = io::TableOptions::DoubtfulRows::ask};
  std::optional<int> named_objective;  // Its place among the command's.
  std::optional<Objective> objective;
  BoostOptions options;
  std::string quantiles;
  /// Lists of features.
  std::string increasing;
  std::string decreasing;
  int checkpoint_every = 0;
  bool resumes = false;
  int folds = 5;
  std::string treelite;

  /// Empty if the run has none.
  std::string checkpoint() const {
    return checkpoint_every > 0 || resumes ? output + ".checkpoint" : "";
  }
};

struct Dataset {
  /// It points into this.
  Examples examples() const { return {table.features(), targets, weights, true}; }

  std::int32_t whole_rows = 0;
  FeatureTable table;
  std::vector<double> targets;
  std::vector<float> weights;
  Names id_names;
  std::vector<io::TableColumn> ids;
};

/// Also gives the model all but its trees, with a base of the right size.
Dataset read_for_new_model(Runtime& runtime, const GbdtArguments& arguments, BoostedModel& model,
                           const io::Warn& warn);

/// Without targets it is for prediction, where every row counts.
Dataset read_for_model(Runtime& runtime, const std::string& path, const GbdtArguments& arguments,
                       const BoostedModel& model, bool with_targets, const io::Warn& warn);

}  // namespace convoy::cli
