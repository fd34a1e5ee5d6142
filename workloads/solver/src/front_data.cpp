#include "front_data.hpp"

#include <algorithm>

namespace convoy::solver {
namespace {

struct Pieces {
  std::vector<Shape> shapes;
  std::vector<int> owners;

  void add(Shape shape, int owner) {
    shapes.push_back(shape);
    owners.push_back(owner);
  }
};

/// `add_pieces(front, pieces)` appends one front's.
template <class AddPieces>
Layout layout_of(const Analysis& analysis, AddPieces add_pieces) {
  Pieces pieces;
  for (const FrontLayout& front : analysis.fronts) add_pieces(front, pieces);
  Layout layout(std::move(pieces.shapes));
  layout.owned_by([owners = std::move(pieces.owners)](std::size_t piece) { return owners[piece]; });
  return layout;
}

void add_factors(const FrontLayout& front, Pieces& pieces) {
  for (Index j = 0; j < front.block_cols(); ++j)
    pieces.add({front.panels.length(), front.cols(j).size()}, front.owner_of(j));
  for (Index tile = 0; tile < front.tiles.parts(); ++tile) {
    for (Index panel = 0; panel < front.panels.parts(); ++panel) {
      pieces.add({front.tiles[tile].size(), front.panels[panel].size()}, front.owner_of(panel));
    }
  }
}

void add_pivots(const FrontLayout& front, Pieces& pieces) {
  for (Index panel = 0; panel < front.panels.parts(); ++panel)
    pieces.add({front.panels[panel].size() + 1}, front.owner_of(panel));
}

void add_maps(const FrontLayout& front, Pieces& pieces) {
  for (Index tile = 0; tile < front.tiles.parts(); ++tile)
    pieces.add({front.tiles[tile].size()}, front.owner);
}

void add_unknowns(const FrontLayout& front, Pieces& pieces) {
  pieces.add({front.panels.length()}, front.owner);
}

const Index* parent_rows_of(const Analysis& analysis, Index front, Index tile) {
  return analysis.parent_rows.data() + analysis.tree.boundary.starts[front] +
         analysis.fronts[front].tiles[tile].begin;
}

}  // namespace

FrontData::FrontData(Runtime& runtime, const Analysis& analysis)
    : maps(runtime.collection<Index>("maps", layout_of(analysis, add_maps))),
      factors(runtime.collection<double>("factors", layout_of(analysis, add_factors))),
      pivots(runtime.collection<int>("pivots", layout_of(analysis, add_pivots))),
      unknowns(runtime.collection<double>("unknowns", layout_of(analysis, add_unknowns))) {
  const auto add_entries = [&](const FrontLayout& front, Pieces& pieces) {
    for (Index list = 0; list < static_cast<Index>(front.entry_lists()); ++list) {
      const auto sources = analysis.entries[static_cast<Index>(front.first_entries) + list];
      pieces.add({std::ssize(sources)}, front.owner_of(list / front.block_rows()));
    }
  };
  entries = runtime.collection<frontal::Entry>("entries", layout_of(analysis, add_entries));

  runtime.locally([&] {
    for (Index front = 0; front < analysis.tree.size(); ++front) {
      const FrontLayout& layout = analysis.fronts[front];
      for (Index tile = 0; tile < layout.tiles.parts() && layout.owner == runtime.rank(); ++tile) {
        runtime.modify(maps[layout.first_map + tile], [&](View<Index> map) {
          std::copy_n(parent_rows_of(analysis, front, tile), map.size(), map.begin());
        });
      }
    }
  });
}

Range reach_in_parent(const Analysis& analysis, Index child, Index tile) {
  const Index* rows = parent_rows_of(analysis, child, tile);
  return {rows[0], rows[analysis.fronts[child].tiles[tile].size() - 1] + 1};
}

}  // namespace convoy::solver
