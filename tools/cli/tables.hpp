// From a table's file to the features and targets of a model.
#pragma once

#include "convoy/gbdt.hpp"
#include "convoy/io/table_files.hpp"

namespace convoy::cli {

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
  std::optional<bool> has_header;
  std::optional<Objective> objective;
  BoostOptions options;
};

struct Dataset {
  /// It points into this.
  Examples examples() const;

  std::int32_t rows = 0;
  std::vector<io::TableColumn> columns;  // One for each of the model's features.
  std::vector<double> targets;
  std::vector<float> weights;
};

/// Also gives the model its objective, features, targets and classes, and a base of the right size.
Dataset read_for_new_model(Runtime& runtime, const GbdtArguments& arguments, BoostedModel& model,
                           const io::Warn& warn);

/// Matches columns by name, and in a table without names by their order.
Dataset read_for_model(Runtime& runtime, const std::string& path, const GbdtArguments& arguments,
                       const BoostedModel& model, bool with_targets, const io::Warn& warn);

}  // namespace convoy::cli
