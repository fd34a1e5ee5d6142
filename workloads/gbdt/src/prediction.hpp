#pragma once

#include "convoy/gbdt.hpp"

namespace convoy::gbdt {

/// Collective. The trees' sums as training has them: from the base, or from zero for squared error.
std::vector<float> raw_scores(Runtime& runtime, const BoostedModel& model,
                              const Features& features);

/// Throws InputError, whose message starts with `name`, for a model that is not sound.
void check_model(const BoostedModel& model, const std::string& name);

}  // namespace convoy::gbdt
