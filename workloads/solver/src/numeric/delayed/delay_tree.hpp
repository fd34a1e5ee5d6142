// The fronts before any pivot is delayed, and the fronts that the delays then make of them.
#pragma once

#include "symbolic/analysis.hpp"

namespace convoy::solver {

/// The pivots that a factorization took, front after front.
struct PivotOrder {
  std::vector<Index> rows;
  std::vector<Index> cols;
  std::vector<Index> counts;  // By front.
  /// The places of the second unknowns of 2 x 2 pivots, increasing.
  std::vector<Index> seconds;
};

/// It depends on the values only through the matching, and so serves any number of factorizations.
struct DelayTree {
  struct Entry {
    std::uint32_t source;
    Index row;  // These count the front's own pivots, and then its boundary.
    Index col;
  };

  /// If `has_kept`, the last closed front is not eliminated.
  DelayTree(Runtime& runtime, const Pattern& pattern, std::vector<Index> matching, Form form,
            FrontTree tree, bool has_kept);

  /// Whether several cores share it.
  bool is_large(Index front) const;
  /// The rows of a front's boundary that are not kept. They come first.
  Index open_boundary(Index front) const;

  std::vector<Index> col_of_row;
  std::vector<Index> row_at;  // By position.
  FrontTree fronts;
  Index kept;  // A front, or none.
  TaskTree tasks;
  Lists<Entry> entries;
  /// In step with the boundaries: their rows in the parent front.
  Lists<Index> maps;
};

/// Fronts within which the recorded factorization finds pivots as good as those of `order`.
struct SettledFronts {
  FrontTree tree;
  std::vector<Index> col_of_row;
};

/// No pair is parted by a cut into panels of `panel_width`. If LU `swaps_whole_fronts`, a row stays
/// matched to its column wherever the two share a front, which keeps the pattern more symmetric.
SettledFronts settle_fronts(const DelayTree& tree, const Pattern& pattern, const PivotOrder& order,
                            Index panel_width, bool swaps_whole_fronts);

}  // namespace convoy::solver
