#pragma once

#include "cli/commands.hpp"
#include "cli/tables.hpp"

namespace convoy::cli {

/// Trains once for each fold, with that fold held out, and reports the mean loss after each round.
/// The folds go in step, so early stopping follows their mean.
void cross_validate(Runtime& runtime, const Dataset& data, BoostOptions options, int folds,
                    const char* metric, Report& report);

}  // namespace convoy::cli
