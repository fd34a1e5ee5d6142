// Finds the panels: sets of up to 16 rows that have many of their columns in common.
#pragma once

#include "convoy/row_blocks.hpp"
#include "convoy/sparse_plan.hpp"
#include "pattern.hpp"
#include "sddmm/units.hpp"

namespace convoy::sddmm {

/// A section's rows that have entries, in panels, of which only some may be worth having.
struct CountedPanels : Panels {
  /// Each panel's entries, and its distinct columns. A repeated entry counts as a column for every
  /// entry of its panel, since a tile has no room for it.
  struct Counts {
    std::int64_t entries;
    std::int64_t columns;
  };
  std::vector<Counts> counts = {};
  std::int64_t dense_entries_in_given_order = 0;

  /// Whether at least `fill` entries share a column, on average.
  bool is_dense(Index panel, double fill) const {
    return static_cast<double>(counts[panel].entries) >=
           fill * static_cast<double>(counts[panel].columns);
  }
};

/// The entries in a column from which a panel is worth having, for the sampled product.
double usual_fill(const Runtime& runtime);

/// Each row's columns must ascend, unless there is to be no planning, which finds no panel.
CountedPanels find_panels(Runtime& runtime, Pattern pattern, RowRange section, Planning planning);

inline std::int64_t tiles_for(std::int64_t columns) {
  return (columns + tile_width - 1) / tile_width;
}

/// Fills the panel's tiles. Their entries count from the pattern's entry `origin`.
void write_tiles(Pattern pattern, std::span<const Index> rows, std::int64_t origin,
                 std::span<Tile> tiles);

}  // namespace convoy::sddmm
