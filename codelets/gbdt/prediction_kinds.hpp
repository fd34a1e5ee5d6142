// The tasks before and after Predict, for rows that live in the runtime.
#pragma once

#include "gbdt/row_kinds.hpp"
#include "gbdt/values.hpp"

namespace convoy::gbdt {

/// A feature as the trees read it.
struct ForestColumn {
  std::int32_t feature;
  /// If it has any precise thresholds, a value stands as the count of those that it has reached.
  std::int32_t first_threshold;
  std::int32_t thresholds;
  bool is_categorical;

  CONVOY_HOST_DEVICE float read(float value, const double* all_thresholds) const {
    if (is_missing(value) || (is_categorical && !is_category(value))) return NAN;
    if (thresholds == 0) return rounded(value);
    const double* const own = all_thresholds + first_threshold;
    int last = 0;
    for (int count = thresholds; count > 1; count -= count / 2)
      last += own[last + count / 2] <= value ? count / 2 : 0;
    return static_cast<float>(last + (own[last] <= value ? 1 : 0));
  }
};

/// Takes the columns that the trees use from rows of equal length, and gives each row its first
/// scores. It fails where `starts` shows a row of another length.
struct PrepareRows : RowKind {
  static constexpr const char* name = "gbdt_prepare_rows";

  static int blocks(Read<int> starts, Read<float>, Read<ForestColumn>, Read<double>, Read<float>,
                    Write<float>, Write<float>) {
    return RowSpan{0, starts.size() - 1}.strips();
  }
  static void cpu(Read<int> starts, Read<float> given, Read<ForestColumn> columns,
                  Read<double> thresholds, Read<float> first_scores, Write<float> features,
                  Write<float> scores);
  CONVOY_DEVICE static void cuda(Block block, Read<int> starts, Read<float> given,
                                 Read<ForestColumn> columns, Read<double> thresholds,
                                 Read<float> first_scores, Write<float> features,
                                 Write<float> scores);
};

/// Turns scores into values or probabilities.
struct FinishScores : RowKind {
  static constexpr const char* name = "gbdt_finish_scores";

  CONVOY_HOST_DEVICE static void finish_row(const float* scores, View<const double> base, Loss loss,
                                            double* results) {
    double largest = scores[0];
    for (int k = 1; k < base.size(); ++k) largest = scores[k] > largest ? scores[k] : largest;
    double sum = 0;
    for (int k = 0; k < base.size(); ++k) {
      double value = scores[k];
      if (is_of_errors(loss)) value += base[k];
      if (loss == Loss::poisson) value = std::exp(value);
      if (loss == Loss::logistic) value = 1 / (1 + std::exp(-value));
      if (loss == Loss::softmax) sum += value = std::exp(value - largest);
      results[k] = value;
    }
    for (int k = 0; k < base.size() && sum > 0; ++k) results[k] /= sum;
  }

  static constexpr double bytes_per_score = 100;
  static int blocks(Read<float> scores, Read<double> base, Write<double>, Loss) {
    return RowSpan{0, scores.size() / base.size()}.strips();
  }
  static Cost cost(Read<float> scores, Read<double>, Write<double>, Loss) {
    return {0, bytes_per_score * scores.size()};
  }
  static void cpu(Read<float> scores, Read<double> base, Write<double> results, Loss loss);
  CONVOY_DEVICE static void cuda(Block block, Read<float> scores, Read<double> base,
                                 Write<double> results, Loss loss);
};

}  // namespace convoy::gbdt
