// How the shared fronts that concern this rank are cut into tiles, and who has each.
#pragma once

#include "convoy/runtime.hpp"
#include "frontal/front.hpp"
#include "ordering/shared_front.hpp"

namespace convoy::solver {

using frontal::Form;
using frontal::Range;

/// Rows of a front's boundary that lie in one of its tiles, and in one of its parent's. A Schur
/// complement goes up in blocks of two segments, so that each element travels once.
struct Segment {
  Range rows;
  Index tile;
  Index parent_tile;
  // These name lists in `SharedTiling::maps`: the rows in their front, in its parent, and in the
  // parent's tile.
  Index own_map;
  Index parent_map;
  Index parent_tile_map;
};

/// Rows and columns are cut alike: the pivots into panels, and then the boundary. A domain has no
/// pivots here, and one tile.
struct TiledFront {
  struct Tile {
    Index i;
    Index j;
    Index piece;  // Of the shared factors; none in the Schur complement.
  };

  std::vector<Index> bounds{0};
  Index panels = 0;
  std::vector<int> owners;  // As `deal_tiles` lists them.

  /// Only where this rank takes part in the front or its parent.
  std::vector<Segment> segments;

  // Only where it takes part in the front.
  std::vector<Tile> own_tiles;     // Column after column.
  std::vector<Index> panel_piece;  // By panel, where it has the diagonal tile.
  Index first_map = none;          // Each tile's rows in the front.

  Index tiles() const { return static_cast<Index>(bounds.size() - 1); }
  Range rows(Index tile) const { return {bounds[tile], bounds[tile + 1]}; }
  Index tile_of(Index row) const { return place_in(bounds, row + 1) - 1; }
  int owner(Index i, Index j) const { return owners[i + std::size_t{1} * j * tiles()]; }
  /// Which has that tile of a vector.
  int home(Index tile) const { return owner(tile, tile); }
  const Tile& own_tile(Index i, Index j) const;
};

struct SharedTiling {
  SharedTiling() = default;
  SharedTiling(Runtime& runtime, const std::vector<SharedFront>& shared, Form form,
               Index tile_size);

  /// In step with the shared fronts. Those that do not concern this rank have only their `panels`.
  std::vector<TiledFront> fronts;
  Lists<Index> maps;
  /// Of this rank's pieces of the factors, and the labels of its diagonal tiles' pivots.
  std::vector<Shape> piece_shapes;
  std::vector<Range> panel_labels;
};

}  // namespace convoy::solver
