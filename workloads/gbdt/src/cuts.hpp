// Where a numeric feature is cut into bins.
#pragma once

#include "feature_columns.hpp"
#include "gbdt/cutting.hpp"

namespace convoy::gbdt {

/// As in a TreeNode.
struct Threshold {
  double value;
  bool is_precise;

  static Threshold between(double low, double high);

  /// The smallest double that goes right.
  double bound() const;
};

/// A feature's values in this rank's active rows, rounded to float. Zeros are counted apart, so a
/// sparse column gives what a dense one does.
struct OwnValues {
  OwnValues(const FeatureColumn& column, const ActiveRows& active);

  /// Leaves the nonzeros that are in the sample, if these are those from `first` on among `all`.
  void keep_sample(std::size_t first, std::size_t all);

  std::vector<float> nonzeros;
  std::size_t missing = 0;
  bool is_rounded = false;
};

/// The distinct values of a sample, rising, with the rows that they stand for among `all`.
std::vector<Run> runs_of(std::vector<float> sample, std::size_t all);

/// Many rows whose values round to one float.
struct Crowd {
  /// As 0.1 + 0.2 and 0.3 are, which differ only by the errors of arithmetic.
  bool are_alike(double lower, double higher) const;
  bool is_of_one_value() const { return are_alike(low, high); }

  float rounded;
  double range;  // Of the whole feature.
  double low = rounded == 0 ? 0 : DBL_MAX;
  double high = -low;
  std::vector<Run> values = {};  // But for zeros, which a sparse column does not store.
};

/// These give a feature's crowds, which rise, their `low` and `high`, and their `values`.
void measure_crowds(std::span<Crowd> crowds, const FeatureColumn& column, const ActiveRows& active);
void fill_crowds(std::span<Crowd> crowds, const FeatureColumn& column, const ActiveRows& active);

/// A feature's values in the active rows of all ranks.
struct Distribution {
  /// Where this rank has all the rows. Values are rounded to float, except where that would merge
  /// many rows that `bins` can part.
  Distribution(const FeatureColumn& column, const ActiveRows& active, int bins);
  /// From the runs of the values that are not zero.
  Distribution(std::vector<Run> of_nonzeros, std::size_t nonzeros, std::size_t gaps,
               std::size_t rows);

  std::vector<Crowd> crowds(int bins) const;
  /// Parts the runs in which rounding has merged many rows of different values.
  void refine(std::span<Crowd> filled, int bins);

  CommonestBin cut(int bins, std::vector<Threshold>& cuts) const;

  std::vector<Run> runs;  // The distinct values, rising.
  std::size_t present = 0;
  std::size_t missing = 0;
  std::size_t zeros = 0;

 private:
  double min_crowd(int bins) const;
};

}  // namespace convoy::gbdt
