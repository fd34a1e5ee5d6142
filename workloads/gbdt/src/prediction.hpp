#pragma once

#include <array>

#include "convoy/gbdt.hpp"

namespace convoy::gbdt {

inline constexpr std::array objective_names{"squared",  "softmax", "logistic", "custom",
                                            "absolute", "huber",   "quantile", "poisson"};

/// Collective. The trees' sums as training has them: from the base, or from zero where only errors
/// count.
std::vector<float> raw_scores(Runtime& runtime, const BoostedModel& model,
                              const Features& features);

/// From those to values or probabilities.
std::vector<double> finished_scores(Runtime* runtime, Objective objective,
                                    std::span<const double> base, std::span<const float> scores);

/// Throws InputError unless the features are so many, and there is memory for their results.
void check_shape(const Features& features, std::size_t width, double bytes_per_row);

/// Throws InputError, whose message starts with `name`, for a model that is not sound.
void check_model(const BoostedModel& model, const std::string& name);

}  // namespace convoy::gbdt
