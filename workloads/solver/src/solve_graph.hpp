#pragma once

#include "front_data.hpp"

namespace convoy::solver {

/// Submits the tasks that turn the right-hand side in `data.unknowns` into the solution.
void submit_substitutions(Runtime& runtime, const Analysis& analysis, const FrontData& data);

}  // namespace convoy::solver
