// Maximum-product matching and its scaling, after Duff and Koster (2001).
#pragma once

#include <bit>
#include <limits>
#include <vector>

#include "ordering/blocks.hpp"

namespace convoy::solver {

/// -log2 of a magnitude, in units of 1 / cost_of_halving. Integers keep ties exact.
using LogCost = std::int32_t;
inline constexpr LogCost cost_of_halving = 256;
inline constexpr LogCost cost_of_zero = std::numeric_limits<LogCost>::max();

inline LogCost cost_of(double magnitude) {
  if (magnitude == 0) return cost_of_zero;
  // The bits of a double are its logarithm by straight lines; a parabola mends that to 1%.
  const auto straight = static_cast<LogCost>(std::bit_cast<std::uint64_t>(magnitude) >> 44U);
  const LogCost fraction = straight % cost_of_halving;
  return 1023 * cost_of_halving - straight - fraction * (cost_of_halving - fraction) / 740;
}

/// The power of two that undoes a cost, most nearly.
inline int exponent_for(std::int64_t cost) {
  return static_cast<int>((cost + (cost < 0 ? -1 : 1) * cost_of_halving / 2) / cost_of_halving);
}

struct Matching {
  /// Moving each row to its column's place maximises the product of the diagonal's magnitudes.
  std::vector<Index> col_of_row;
  /// Scaling by these powers of two is exact. It brings the matched entries near 1, and no other
  /// entry above 2.
  std::vector<int> row_exponents;
  std::vector<int> col_exponents;
  Blocks blocks = {};  // Only from `match_in_blocks`.
};

/// Throws SingularError if there is no full matching, unless the matrix `may_be_singular`: then the
/// rows that are left over get the columns that are.
Matching match_and_scale(const Pattern& pattern, std::span<const LogCost> costs,
                         bool may_be_singular = false);

/// The same, with the block-triangular form. No full matching has an entry between blocks, so where
/// the diagonal is one, the search keeps within them.
Matching match_in_blocks(const Pattern& pattern, std::span<const LogCost> costs,
                         bool may_be_singular = false);

}  // namespace convoy::solver
