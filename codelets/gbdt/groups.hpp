// Binned features, in groups that share a histogram.
#pragma once

#include "gbdt/columns.hpp"

namespace convoy::gbdt {

struct Feature {
  std::int32_t id;
  std::int32_t first_cell;
  std::int16_t value_bins;  // The next is that of missing values.
  std::int16_t bins;        // With that one, if a training row has it.
  /// In a sparse group the commonest bin has no entries and no cell: it is the total less the
  /// others. In a dense one this is past all bins.
  std::int16_t skipped;
  bool is_categorical;
  bool is_used;  // By this tree.
  /// 1 if no output may fall as it rises, and -1 if none may rise.
  std::int8_t direction = 0;

  CONVOY_HOST_DEVICE int cells() const { return bins - (skipped < bins ? 1 : 0); }
  CONVOY_HOST_DEVICE int cell_of(int bin) const {
    return first_cell + bin - (bin > skipped ? 1 : 0);
  }
};

/// A dense group packs a row's bins four to a word. A sparse one starts with where each row's
/// entries do; an entry is its feature's place in the group times 256, plus its bin.
struct Group {
  std::int32_t features;
  std::int32_t cells;  // One more follows them, for the total.
  bool is_sparse;
  float entries_per_row;

  CONVOY_HOST_DEVICE int words() const { return (features + 3) / 4; }
};

CONVOY_HOST_DEVICE unsigned bin_in(std::uint32_t word, int place) {
  return word >> (8 * (place % 4)) & 255U;
}

/// A feature's best split of a node. With no gain there is none.
struct Candidate {
  double gain;
  std::int32_t feature;
  std::int32_t left_rows;
  std::int32_t right_rows;
  float left_weight;
  float right_weight;
  BinSet left;  // These two have only bins with rows in the node.
  BinSet right;

  CONVOY_HOST_DEVICE bool beats(const Candidate& other) const {
    return gain > other.gain || (gain == other.gain && feature < other.feature);
  }
};

/// What the host learns of a node.
struct Verdict {
  Candidate best;
  std::int32_t own_rows;  // Those that this rank has. Not set for the root.
};

/// Where a node of the growing tree sends its rows.
struct Route {
  std::int32_t left;   // The right child is the next node. 0 while it has none.
  std::int32_t group;  // -1 for another rank's feature. What follows is then zero.
  std::int32_t place;
  std::int16_t words;  // 0 in a sparse group.
  std::int16_t skipped;
  BinSet goes_right;

  CONVOY_HOST_DEVICE bool sends_right(const std::uint32_t* bins, int row) const {
    if (words > 0) return goes_right.has(bin_in(bins[row * words + place / 4], place));
    std::uint32_t first = bins[row];
    const std::uint32_t end = bins[row + 1];
    for (std::uint32_t count = end - first; count > 1; count -= count / 2)
      first += static_cast<int>(bins[first + count / 2] >> 8U) <= place ? count / 2 : 0;
    return goes_right.has(
        first < end && static_cast<int>(bins[first] >> 8U) == place ? bins[first] & 255U : skipped);
  }
};

/// What it takes to turn a feature's candidate into a route.
struct FeaturePlace {
  Route route;  // But for its children and its sides.
  std::int16_t value_bins;
  std::int16_t missing_bin;
  std::int16_t zero_bin;  // If missing values must go the way of zero. Otherwise -1.
  bool is_categorical;
};

/// The side of every bin. Those without rows in the node are shared between the two sides. Such a
/// category goes with the missing values, and failing those to the heavier side.
class Sides {
 public:
  CONVOY_HOST_DEVICE Sides(const Candidate& split, const FeaturePlace& place)
      : split_(split),
        place_(place),
        missing_goes_left_(
            split.left.has(place.missing_bin) ||
            (!split.right.has(place.missing_bin) && split.left_weight >= split.right_weight)) {
    if (place.is_categorical) return;
    const int bins = place.value_bins;
    int left = bins - 1;
    while (left >= 0 && !split.left.has(left))
      left -= split.left.bits[left / 32] == 0 ? left % 32 + 1 : 1;
    int right = left + 1;
    while (right < bins && !split.right.has(right)) ++right;
    last_left_ = right == bins ? bins - 1 : (left + right - 1) / 2;
    if (place.zero_bin >= 0) missing_goes_left_ = place.zero_bin <= last_left_;
  }

  /// Of a numeric feature's value bins.
  CONVOY_HOST_DEVICE int last_left() const { return last_left_; }
  CONVOY_HOST_DEVICE bool missing_goes_left() const { return missing_goes_left_; }
  CONVOY_HOST_DEVICE bool goes_right(int bin) const {
    if (bin > place_.value_bins) return false;
    if (place_.is_categorical)
      return split_.right.has(bin) || (!split_.left.has(bin) && !missing_goes_left_);
    return bin == place_.value_bins ? !missing_goes_left_ : bin > last_left_;
  }

  /// To the children from `left` on.
  Route route(std::int32_t left) const {
    Route made = place_.route;
    made.left = left;
    for (int bin = 0; bin <= place_.value_bins; ++bin) {
      if (goes_right(bin)) made.goes_right.add(bin);
    }
    return made;
  }

 private:
  const Candidate& split_;
  const FeaturePlace& place_;
  bool missing_goes_left_;
  int last_left_ = 0;
};

inline constexpr Route no_route{0, -1, 0, 0, 0, {}};

}  // namespace convoy::gbdt
