// The top of the tree, as all ranks know it. Its size follows the number of ranks.
#pragma once

#include <algorithm>
#include <vector>

#include "common/lists.hpp"

namespace convoy::solver {

/// An unknown with a weak diagonal entry, and a neighbour whose elimination fills that, and which
/// must therefore come first.
struct Tie {
  Index follower;
  Index leader;

  bool operator==(const Tie&) const = default;
};

/// Unknowns are numbered by label: front after front, with children before their parents.
struct SharedFront {
  enum Kind : std::uint8_t {
    domain,  // No front, but some subtrees that one rank has to itself.
    tiled,
    postponed,  // Its pivots are one tile, and so have all the choice there is.
    kept,       // Assembled but not eliminated: the user's Schur complement.
  };

  Kind kind;
  Index parent;
  std::vector<int> ranks;
  Index first = 0;
  Index unknowns = 0;
  /// The later labels that its unknowns touch, increasing. A rank needs them only if it takes part
  /// in this front, its parent or a child.
  std::vector<Index> boundary = {};

  Index end() const { return first + unknowns; }
  bool has(int rank) const { return std::ranges::find(ranks, rank) != ranks.end(); }
  /// Where a front's ranks are split among its children, each of those has another.
  int leader() const { return ranks[ranks.size() / 2]; }
};

/// A label's place among a front's unknowns and then its boundary, where it has one.
inline Index row_in(const SharedFront& front, Index label) {
  return label < front.end() ? label - front.first
                             : front.unknowns + place_in(front.boundary, label);
}

inline Index front_of(const std::vector<SharedFront>& fronts, Index label) {
  const auto is_before = [label](const SharedFront& front) { return front.end() <= label; };
  return static_cast<Index>(std::ranges::partition_point(fronts, is_before) - fronts.begin());
}

}  // namespace convoy::solver
