// A model's trees in flat arrays, over only the features that they use.
#pragma once

#include <map>

#include "feature_columns.hpp"
#include "gbdt/row_kinds.hpp"

namespace convoy::gbdt {

/// A tree's nodes keep their order, from its root on.
struct Forest {
  /// The kernels compare floats, so for precise splits a value stands as the count of its
  /// feature's precise thresholds that it has reached.
  struct Column {
    std::int32_t feature;
    bool is_precise;

    bool operator<(const Column& other) const {
      return std::pair(feature, is_precise) < std::pair(other.feature, other.is_precise);
    }
  };

  explicit Forest(const BoostedModel& model);

  /// Of a row that is laid out. Leaves read its first value too.
  std::int64_t width() const { return std::max<std::int64_t>(std::ssize(places), 1); }
  /// Throws InputError for a column in use that cannot be read.
  void check_columns(const Features& features) const;
  /// Writes some rows of the features that are used, over the zeros from `values` on.
  void lay_out(const Features& features, RowRange range, float* values) const;

  int outputs;
  std::vector<bool> are_categorical;  // By feature.
  std::vector<ForestTree> trees;
  std::vector<ForestNode> nodes;
  std::vector<std::uint32_t> sets;
  std::vector<float> leaves;
  std::map<Column, std::int32_t> places;
  std::map<std::int32_t, std::vector<double>> precise_thresholds;

 private:
  void find_precise_thresholds(const BoostedModel& model);
  void add_split(const TreeNode& node, std::int32_t root);
};

}  // namespace convoy::gbdt
