// Generated regression tables for the demo and the benchmarks.
#pragma once

#include <vector>

#include "convoy/gbdt.hpp"
#include "convoy/row_blocks.hpp"

namespace convoy::problems {

/// The outputs are random mixtures of eight hidden functions of three features each, plus noise.
struct RegressionTable {
  /// Only the features in `wanted` are made.
  RegressionTable(int rows, int features, int its_outputs, RowRange wanted);
  RegressionTable(int rows, int features, int its_outputs)
      : RegressionTable(rows, features, its_outputs, {0, features}) {}

  /// Some of its rows. They point into this.
  Examples examples(RowRange rows) const;

  std::vector<std::vector<float>> columns;
  std::vector<double> targets;
  int outputs;
};

}  // namespace convoy::problems
