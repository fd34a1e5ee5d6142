// The sums and the search that the CPU bodies of several kinds share.
//
// Where a processor does not let a load pass a store of unknown address, as under the mitigation of
// speculative store bypass, each store whose address comes from a load holds up all that follows.
// So places are found in a pass of their own, and read several at a time.
#pragma once

#include <atomic>

#include "gbdt/node_kinds.hpp"

namespace convoy::gbdt {

/// Keeps the compiler from moving loads after the stores that follow.
inline void end_loads() { std::atomic_signal_fence(std::memory_order_seq_cst); }

/// Calls `use(at, places[at])` for each index.
template <class Use>
void by_fours(const std::int32_t* places, int count, Use use) {
  int at = 0;
  for (; count - at >= 4; at += 4) {
    const std::int32_t four[] = {places[at], places[at + 1], places[at + 2], places[at + 3]};
    end_loads();
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) use(at + k, four[k]);
  }
  for (; at < count; ++at) use(at, places[at]);
}

using RowList = View<const std::int32_t>;

/// What a group's histograms are made of.
struct HistogramSource {
  const Gradient* gradients;  // Of the rows from `first_row` on.
  std::int32_t first_row;
  std::int32_t width;
  Group group = {};  // Without features, the histogram is only the total.
  const std::uint32_t* bins = nullptr;
  const Feature* features = nullptr;

  /// Adds the rows to the histogram. One that is fresh counts as zeros, whatever it holds.
  void add(RowList rows, Sum* histogram, bool is_fresh) const;
};

/// The best of the features' splits. Their ids rise. `scratch` has a row for each bin of any one
/// feature, one more, and spare lanes.
Candidate best_split_on_core(const Sum* histogram, View<const Feature> features, const float* units,
                             Sum* scratch, const Searching& work);

}  // namespace convoy::gbdt
