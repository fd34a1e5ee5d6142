#include "front_layout.hpp"

#include <algorithm>

namespace convoy::solver {

using dense::parts_of;

Tiling Tiling::for_machine(const Machine& machine) {
  // One thread block is slow on a front that a core does at once, and cuBLAS wants larger tiles.
  if (machine.gpus > 0) return {.small_front = 128, .panel_width = 256, .tile_size = 1024};
  return {.small_front = 320, .panel_width = 192, .tile_size = 512};
}

Cuts::Cuts(Index length, Index longest_part)
    : length_(length), step_(std::max(length, 1)), parts_(1) {
  if (length <= longest_part) return;
  constexpr Index vector_multiple = 8;
  step_ =
      parts_of(parts_of(length, parts_of(length, longest_part)), vector_multiple) * vector_multiple;
  parts_ = parts_of(length, step_);
}

double FrontLayout::column_flops(Index j) const {
  const double pivots = panels.length();
  const double size = pivots + tiles.length();
  if (j >= panels.parts()) return cols(j).size() * pivots * (2 * size - pivots);
  // The same for a column with x pivots before it, summed over the panel.
  const auto up_to = [size](double x) { return x * x * (size - x / 3); };
  return up_to(cols(j).end) - up_to(cols(j).begin);
}

std::size_t FrontLayout::entry_list_at(Index row, Index col) const {
  if (is_small) return first_entries;
  const Index pivots = panels.length();
  return entry_list(
      row < pivots ? 0 : 1 + tiles.part_of(row - pivots),
      col < pivots ? panels.part_of(col) : panels.parts() + tiles.part_of(col - pivots));
}

std::vector<FrontLayout> lay_out_fronts(const FrontTree& tree, Tiling tiling) {
  std::vector<FrontLayout> layouts;
  layouts.reserve(tree.size());
  std::size_t factors = 0;
  std::size_t panels = 0;
  std::size_t maps = 0;
  std::size_t entries = 0;
  for (Index front = 0; front < tree.size(); ++front) {
    const Index pivots = tree.pivots(front);
    const auto boundary = static_cast<Index>(tree.boundary[front].size());
    const bool is_small = pivots + boundary <= tiling.small_front;
    const FrontLayout layout{Cuts(pivots, is_small ? pivots : tiling.panel_width),
                             Cuts(boundary, is_small ? boundary : tiling.tile_size),
                             is_small,
                             factors,
                             panels,
                             maps,
                             entries};
    factors += layout.factor_pieces();
    panels += layout.panels.parts();
    maps += layout.tiles.parts();
    entries += layout.entry_lists();
    layouts.push_back(layout);
  }
  return layouts;
}

}  // namespace convoy::solver
