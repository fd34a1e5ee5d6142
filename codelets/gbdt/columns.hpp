// How a row of gradients, and a cell of a histogram, is laid out.
//
// Gradients are rounded to whole numbers whose sums fit 32 bits, so histograms are exact in any
// order. All other arithmetic has one order and no fused operations, on cores and GPUs alike.
#pragma once

#include <cstdint>

#include "convoy/block.hpp"
#include "convoy/view.hpp"

namespace convoy::gbdt {

using Sum = std::int32_t;

inline constexpr int lanes = 8;
/// Rows whose magnitudes are summed together, and that a thread block takes.
inline constexpr int strip = 256;

/// A gradient for each output; a Hessian for each, unless they share one; the mean Hessian; a
/// count.
struct Columns {
  std::int32_t outputs;
  bool shares_hessian;

  CONVOY_HOST_DEVICE int weight() const { return shares_hessian ? outputs : 2 * outputs; }
  CONVOY_HOST_DEVICE int count() const { return weight() + 1; }
  CONVOY_HOST_DEVICE int used() const { return count() + 1; }
  CONVOY_HOST_DEVICE int hessian(int output) const {
    return shares_hessian ? outputs : outputs + output;
  }
  CONVOY_HOST_DEVICE int width() const { return count() < 4 ? 4 : (count() / lanes + 1) * lanes; }
  CONVOY_HOST_DEVICE int padded_outputs() const { return (outputs + lanes - 1) / lanes * lanes; }

  /// A piece of units has the worth of 1 in each column; for each padded output its gradient's,
  /// over `top`, and then its Hessian's; and `top`, a bound on any sum of gradients.
  CONVOY_HOST_DEVICE int relative_units() const { return width(); }
  CONVOY_HOST_DEVICE int hessian_units() const { return width() + padded_outputs(); }
  CONVOY_HOST_DEVICE int top_unit() const { return width() + 2 * padded_outputs(); }
};

struct RowSpan {
  std::int32_t first;
  std::int32_t count;

  CONVOY_HOST_DEVICE int end() const { return first + count; }
  CONVOY_HOST_DEVICE int strips() const { return (count + strip - 1) / strip; }
  CONVOY_HOST_DEVICE RowSpan strip_at(int index) const {
    const int left = count - index * strip;
    return {first + index * strip, left < strip ? left : strip};
  }
};

struct Penalties {
  float lambda;
  float l1;
  float min_weight;
};

/// Some bins, or categories.
struct BinSet {
  std::uint32_t bits[8];

  CONVOY_HOST_DEVICE bool has(unsigned bin) const { return (bits[bin / 32] >> bin % 32 & 1U) != 0; }
  CONVOY_HOST_DEVICE void add(unsigned bin) { bits[bin / 32] |= 1U << bin % 32; }
};

/// The seed whose numbers are those of `seed`, from index `count` on.
CONVOY_HOST_DEVICE std::uint64_t skip_ahead(std::uint64_t seed, std::uint64_t count) {
  return seed + count * 0x9e3779b97f4a7c15U;
}

CONVOY_HOST_DEVICE std::uint64_t scrambled(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = skip_ahead(seed, index + 1);
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31U;
}

/// From 0 up to 1.
CONVOY_HOST_DEVICE float uniform(std::uint64_t seed, std::uint64_t index) {
  return static_cast<float>(static_cast<std::int32_t>(scrambled(seed, index) >> 40U)) * 0x1p-24F;
}

/// What a tree draws at random. Each has the seed that `seed_for` makes of the tree's.
enum class Draw : std::uint8_t { rows = 1, features, gradients };

CONVOY_HOST_DEVICE std::uint64_t seed_for(Draw draw, std::uint64_t of_tree) {
  return scrambled(of_tree, static_cast<std::uint64_t>(draw));
}

}  // namespace convoy::gbdt
