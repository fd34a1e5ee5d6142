// What commands and benchmarks measure with.
#pragma once

#include <fmt/core.h>

#include "available_memory.hpp"
#include "cli/stopwatch.hpp"
#include "convoy/command.hpp"
#include "rank_pieces.hpp"

namespace convoy::cli {

/// Every rank's `own`, in rank order.
template <class T>
std::vector<T> from_all_ranks(Runtime& runtime, T own) {
  return join_over_ranks<T>(runtime, {&own, 1});
}

inline std::int64_t sum_over_ranks(Runtime& runtime, std::int64_t own) {
  return reduce_over_ranks(runtime, own);
}

/// The most memory that the process has held. getrusage's figure would start at its launcher's.
inline double peak_mib() { return own_memory("VmHWM:") / 0x1p20; }

}  // namespace convoy::cli
