#pragma once

#include <cstdint>

namespace convoy {

/// What a sparse product takes for its sums and its multiplications. Only stored entries take part,
/// so the result's pattern is the same under each. Complex values take the first alone.
enum class Semiring : std::uint8_t {
  plus_times,
  /// The least a + b: shortest paths.
  min_plus,
  /// 1 if any a and its b are both other than zero, and otherwise 0: reachability.
  or_and,
  /// The number of pairs, whatever their values: common neighbours, and triangles.
  plus_pair,
};

}  // namespace convoy
