#pragma once

#include "front_data.hpp"

namespace convoy::solver {

/// Submits the tasks that turn `data.entries` into `data.factors` and `data.pivots`.
void submit_factorization(Runtime& runtime, const Analysis& analysis, const FrontData& data);

}  // namespace convoy::solver
