#include "symbolic/tiled_front.hpp"

#include "symbolic/node.hpp"
#include "symbolic/tile_dealing.hpp"

namespace convoy::solver {
namespace {

Index pivots_of(const SharedFront& front) {
  return front.kind == SharedFront::domain ? 0 : front.unknowns;
}

void add_tiles(Index length, Index longest, std::vector<Index>& bounds) {
  const Cuts cuts(length, longest);
  for (Index part = 0; length > 0 && part < cuts.parts(); ++part)
    bounds.push_back(bounds.back() + cuts[part].size());
}

/// Those that this rank takes part in, and their parents and children.
std::vector<bool> concerning(const std::vector<SharedFront>& shared, int rank) {
  std::vector<bool> concerns(shared.size());
  for (std::size_t index = 0; index < shared.size(); ++index) {
    const Index parent = shared[index].parent;
    if (!shared[index].has(rank) && (parent == none || !shared[parent].has(rank))) continue;
    concerns[index] = true;
    if (parent != none) concerns[parent] = true;
  }
  return concerns;
}

void deal(const SharedFront& shared, Form form, Index tile_size, TiledFront& front) {
  const auto boundary = static_cast<Index>(shared.boundary.size());
  add_tiles(boundary, shared.kind == SharedFront::domain ? boundary : tile_size, front.bounds);
  front.owners = deal_tiles({front.tiles(), front.panels, form != Form::lu},
                            static_cast<int>(shared.ranks.size()));
  for (int& owner : front.owners) owner = owner == none ? none : shared.ranks[owner];
}

template <class ItemOf>
Index add_map(Range rows, ItemOf item_of, Lists<Index>& maps) {
  for (Index row = rows.begin; row < rows.end; ++row) maps.items.push_back(item_of(row));
  maps.end_list();
  return maps.size() - 1;
}

void cut_segments(const SharedFront& shared, const SharedFront& shared_parent,
                  const TiledFront& parent, TiledFront& front, Lists<Index>& maps) {
  const auto above = [&](Index row) {
    return row_in(shared_parent, shared.boundary[row - pivots_of(shared)]);
  };
  for (Index tile = front.panels; tile < front.tiles(); ++tile) {
    for (Index begin = front.rows(tile).begin, end = begin; end < front.rows(tile).end;
         begin = end) {
      const Index parent_tile = parent.tile_of(above(begin));
      const Range target = parent.rows(parent_tile);
      while (end < front.rows(tile).end && above(end) < target.end) ++end;
      const Range rows{begin, end};
      front.segments.push_back(
          {rows, tile, parent_tile, add_map(rows, std::identity{}, maps),
           add_map(rows, above, maps),
           add_map(rows, [&](Index row) { return above(row) - target.begin; }, maps)});
    }
  }
}

void take_own(const SharedFront& shared, int rank, TiledFront& front, SharedTiling& tiling) {
  front.first_map = tiling.maps.size();
  front.panel_piece.assign(front.panels, none);
  for (Index j = 0; j < front.tiles(); ++j) {
    const Range cols = front.rows(j);
    add_map(cols, std::identity{}, tiling.maps);
    for (Index i = 0; i < front.tiles() && shared.kind != SharedFront::domain; ++i) {
      if (front.owner(i, j) != rank) continue;
      const bool is_factor = std::min(i, j) < front.panels;
      front.own_tiles.push_back(
          {i, j, is_factor ? static_cast<Index>(tiling.piece_shapes.size()) : none});
      if (is_factor) tiling.piece_shapes.push_back({front.rows(i).size(), cols.size()});
      if (!is_factor || i != j) continue;
      front.panel_piece[j] = static_cast<Index>(tiling.panel_labels.size());
      tiling.panel_labels.push_back({shared.first + cols.begin, shared.first + cols.end});
    }
  }
}

}  // namespace

const TiledFront::Tile& TiledFront::own_tile(Index i, Index j) const {
  return *std::ranges::lower_bound(own_tiles, std::pair(j, i), {},
                                   [](const Tile& tile) { return std::pair(tile.j, tile.i); });
}

SharedTiling::SharedTiling(Runtime& runtime, const std::vector<SharedFront>& shared, Form form,
                           Index tile_size)
    : fronts(shared.size()) {
  const int rank = runtime.rank();
  const std::vector<bool> concerns = concerning(shared, rank);
  std::vector<std::size_t> dealt;
  for (std::size_t index = 0; index < shared.size(); ++index) {
    TiledFront front;
    const Index pivots = pivots_of(shared[index]);
    add_tiles(pivots, shared[index].kind == SharedFront::postponed ? pivots : tile_size,
              front.bounds);
    fronts[index].panels = front.panels = front.tiles();
    if (!concerns[index]) continue;
    fronts[index] = std::move(front);
    dealt.push_back(index);
  }
  // The root has the most ranks, and takes the longest.
  runtime.parallel("deal_tiles", static_cast<int>(dealt.size()), [&](int turn) {
    const std::size_t index = dealt.rbegin()[turn];
    deal(shared[index], form, tile_size, fronts[index]);
  });
  for (const std::size_t index : dealt) {
    if (shared[index].has(rank)) take_own(shared[index], rank, fronts[index], *this);
  }
  for (std::size_t index = 0; index < shared.size(); ++index) {
    const Index parent = shared[index].parent;
    if (parent != none && (shared[index].has(rank) || shared[parent].has(rank)))
      cut_segments(shared[index], shared[parent], fronts[parent], fronts[index], maps);
  }
  maps.items.shrink_to_fit();
}

}  // namespace convoy::solver
