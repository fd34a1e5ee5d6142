// How each front is cut into pieces, and where those are in their collections.
#pragma once

#include <cstdint>
#include <vector>

#include "convoy/aggregation.hpp"
#include "front_tree.hpp"
#include "frontal/front.hpp"

namespace convoy::solver {

using frontal::Range;

struct Tiling {
  Index small_front;  // Up to this size a front is one task.
  Index panel_width;
  Index tile_size;

  static Tiling for_machine(const Machine& machine);
};

/// A length cut into nearly equal parts.
class Cuts {
 public:
  /// There is always a part, so that a root's empty boundary needs no case of its own.
  Cuts(Index length, Index longest_part);

  Index length() const { return length_; }
  Index parts() const { return parts_; }
  Index part_of(Index at) const { return at / step_; }
  Range operator[](Index part) const {
    return {part * step_, std::min((part + 1) * step_, length_)};
  }

 private:
  Index length_;
  Index step_;
  Index parts_;
};

/// Block column j of a front is panel j while there are panels, and then a tile of the boundary.
struct FrontLayout {
  Cuts panels;
  Cuts tiles;
  bool is_small;
  // Its first piece in the collections of factors, of pivots, of maps and of entries.
  std::size_t first_factor;
  std::size_t first_panel;
  std::size_t first_map;
  std::size_t first_entries;
  int owner = 0;
  /// Only for a front that ranks share. A block column's pieces all have its owner.
  std::vector<int> column_owners = {};

  int owner_of(Index j) const { return column_owners.empty() ? owner : column_owners[j]; }
  double column_flops(Index j) const;

  Index block_cols() const { return panels.parts() + tiles.parts(); }
  /// Block row 0 is all the pivot rows, and block row i + 1 is tile i.
  Index block_rows() const { return 1 + tiles.parts(); }

  /// Within the front.
  Range tile_range(Index tile) const {
    return {panels.length() + tiles[tile].begin, panels.length() + tiles[tile].end};
  }
  Range cols(Index j) const {
    return j < panels.parts() ? panels[j] : tile_range(j - panels.parts());
  }
  Range rows(Index i) const { return i == 0 ? Range{0, panels.length()} : tile_range(i - 1); }

  std::size_t column_piece(Index j) const { return first_factor + j; }
  std::size_t lower_piece(Index tile, Index panel) const {
    return first_factor + block_cols() + static_cast<std::size_t>(tile) * panels.parts() + panel;
  }
  std::size_t factor_pieces() const { return lower_piece(tiles.parts(), 0) - first_factor; }

  /// A small front has one list of entries; a large one has a list for each block.
  std::size_t entry_lists() const {
    return is_small ? 1 : static_cast<std::size_t>(block_rows()) * block_cols();
  }
  std::size_t entry_list(Index i, Index j) const {
    return first_entries + (is_small ? 0 : static_cast<std::size_t>(j) * block_rows() + i);
  }
  std::size_t entry_list_at(Index row, Index col) const;
};

std::vector<FrontLayout> lay_out_fronts(const FrontTree& tree, Tiling tiling);

}  // namespace convoy::solver
