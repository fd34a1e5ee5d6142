// What training needs to know of the targets before its first tree.
#pragma once

#include <utility>

#include "convoy/gbdt.hpp"
#include "gbdt/losses.hpp"
#include "row_shares.hpp"

namespace convoy::gbdt {

inline float weight_of(const Examples& examples, std::size_t row) {
  return examples.weights.empty() ? 1 : examples.weights[row];
}

inline Loss loss_of(Objective objective) { return static_cast<Loss>(objective); }

/// How many targets a row has. A loss of the caller's own has none.
inline int targets_per_row(Objective objective, int outputs) {
  return objective == Objective::custom ? 0 : objective == Objective::softmax ? 1 : outputs;
}

// These five are collective, and are about the rows of all ranks.

/// Throws InputError for sizes, targets or weights that do not fit the options.
void check_examples(const Examples& examples, const RowShares& shares, const BoostOptions& options,
                    const char* name);

/// For each target, the weight of the rows that have it.
std::vector<double> target_weights(const Examples& examples, const RowShares& shares, int targets);

/// The scores that are best before any tree.
std::vector<double> base_scores(const Examples& examples, const RowShares& shares,
                                const BoostOptions& options);

/// What the loss takes for each output: a quantile's level, or Huber's delta. A linear loss's
/// stresses follow: one over the median distance from the base of the targets that have any.
std::vector<float> loss_parameters(const Examples& examples, const RowShares& shares,
                                   const BoostOptions& options, std::span<const double> base);

/// The factors that give all targets one deviation, and keep the sum of their variances. Empty
/// where the targets are left as they are.
std::vector<double> target_scales(const Examples& examples, const RowShares& shares,
                                  const BoostOptions& options);

/// The output on which some rows stand out most from the base, and by how much.
using Leaning = std::pair<int, double>;
Leaning leaning(const Examples& examples, const BoostedModel& model, std::span<const double> scales,
                std::span<const std::int32_t> rows);

}  // namespace convoy::gbdt
