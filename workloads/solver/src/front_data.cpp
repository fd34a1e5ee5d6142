#include "front_data.hpp"

#include <algorithm>

namespace convoy::solver {
namespace {

/// `add_shapes(layout, shapes)` appends one front's pieces.
template <class AddShapes>
Layout layout_of(const Analysis& analysis, AddShapes add_shapes) {
  std::vector<Shape> shapes;
  for (const FrontLayout& front : analysis.fronts) add_shapes(front, shapes);
  return Layout(std::move(shapes));
}

using Shapes = std::vector<Shape>;

void add_factors(const FrontLayout& front, Shapes& shapes) {
  for (Index j = 0; j < front.block_cols(); ++j)
    shapes.push_back({front.panels.length(), front.cols(j).size()});
  for (Index tile = 0; tile < front.tiles.parts(); ++tile) {
    for (Index panel = 0; panel < front.panels.parts(); ++panel) {
      shapes.push_back({front.tiles[tile].size(), front.panels[panel].size()});
    }
  }
}

void add_pivots(const FrontLayout& front, Shapes& shapes) {
  for (Index panel = 0; panel < front.panels.parts(); ++panel)
    shapes.push_back({front.panels[panel].size() + 1});
}

void add_maps(const FrontLayout& front, Shapes& shapes) {
  for (Index tile = 0; tile < front.tiles.parts(); ++tile)
    shapes.push_back({front.tiles[tile].size()});
}

void add_unknowns(const FrontLayout& front, Shapes& shapes) {
  shapes.push_back({front.panels.length()});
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
  Shapes lists;
  for (Index list = 0; list < analysis.entries.size(); ++list)
    lists.push_back({std::ssize(analysis.entries[list])});
  entries = runtime.collection<frontal::Entry>("entries", Layout(std::move(lists)));

  for (Index front = 0; front < analysis.tree.size(); ++front) {
    const FrontLayout& layout = analysis.fronts[front];
    for (Index tile = 0; tile < layout.tiles.parts(); ++tile) {
      runtime.modify(maps[layout.first_map + tile], [&](View<Index> map) {
        std::copy_n(parent_rows_of(analysis, front, tile), map.size(), map.begin());
      });
    }
  }
}

Range reach_in_parent(const Analysis& analysis, Index child, Index tile) {
  const Index* rows = parent_rows_of(analysis, child, tile);
  return {rows[0], rows[analysis.fronts[child].tiles[tile].size() - 1] + 1};
}

}  // namespace convoy::solver
