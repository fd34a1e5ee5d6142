// What the runtime itself costs on a GPU.
#pragma once

#include "bench/kept_figures.hpp"

namespace convoy::bench {

/// Tiny mixed tasks beside a launch for each.
void compare_with_launches(int tasks, cli::Report& report);
/// From one tiny task's submission to its result; and so many MiB to the GPU and back.
void time_round_trips(int mib, cli::Report& report);

}  // namespace convoy::bench
