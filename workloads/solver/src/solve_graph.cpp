#include "solve_graph.hpp"

#include "frontal/factor_kinds.hpp"
#include "frontal/solve_kinds.hpp"

namespace convoy::solver {
namespace {

using namespace frontal;

/// Both sweeps pass a vector over each front's boundary, tile by tile: updates up the tree, and
/// solved unknowns down it.
class SolveGraph {
 public:
  SolveGraph(Runtime& runtime, const Analysis& analysis, const FrontData& data)
      : runtime_(runtime),
        analysis_(analysis),
        tree_(analysis.tree),
        data_(data),
        vectors_(data.maps.size()) {}

  void submit() {
    for (Index front = 0; front < tree_.size(); ++front) {
      forward(front);
      for (const Index child : tree_.children[front]) discard_vectors(child);
      if (tree_.parent[front] == none) discard_vectors(front);
    }
    for (Index front = tree_.size() - 1; front >= 0; --front) {
      backward(front);
      const Index parent = tree_.parent[front];
      if (parent != none && tree_.children[parent].front() == front) discard_vectors(parent);
      if (tree_.children[front].empty()) discard_vectors(front);
    }
  }

 private:
  std::span<Piece<double>> vectors_of(Index front) {
    const FrontLayout& layout = analysis_.fronts[front];
    return std::span(vectors_).subspan(layout.first_map, layout.tiles.parts());
  }

  std::span<Piece<double>> new_vectors(Index front) {
    const Cuts& tiles = analysis_.fronts[front].tiles;
    for (Index tile = 0; tile < tiles.parts(); ++tile) {
      vectors_of(front)[tile] = runtime_.temporary<double>({tiles[tile].size()});
    }
    return vectors_of(front);
  }

  void discard_vectors(Index front) {
    for (const Piece<double> vector : vectors_of(front)) runtime_.discard(vector);
  }

  void choose_updates(Index front, Range rows) {
    sources_.clear();
    maps_.clear();
    for (const Index child : tree_.children[front]) {
      const FrontLayout& layout = analysis_.fronts[child];
      for (Index tile = 0; tile < layout.tiles.parts(); ++tile) {
        if (!overlap(reach_in_parent(analysis_, child, tile), rows)) continue;
        sources_.push_back(vectors_of(child)[tile]);
        maps_.push_back(data_.maps[layout.first_map + tile]);
      }
    }
  }

  void forward(Index front) {
    const FrontLayout& layout = analysis_.fronts[front];
    const Piece<double> x = data_.unknowns[front];
    const auto updates = new_vectors(front);
    if (layout.is_small) {
      choose_updates(front, {0, layout.rows(1).end});
      runtime_.submit<ForwardFront>(column(layout, 0), data_.factors[layout.lower_piece(0, 0)],
                                    data_.pivots[layout.first_panel], x, updates[0], sources_,
                                    maps_);
      return;
    }
    choose_updates(front, layout.rows(0));
    runtime_.submit<AddUpdates>(x, sources_, maps_);
    for (Index k = 0; k < layout.panels.parts(); ++k) {
      const Range own = layout.panels[k];
      const Range below{own.end, layout.panels.length()};
      runtime_.submit<SolveRows>(column(layout, k), data_.pivots[layout.first_panel + k], x,
                                 own.begin);
      if (below.size() > 0) runtime_.submit<UpdateColumn>(column(layout, k), x, own.begin, below);
    }
    for (Index tile = 0; tile < layout.tiles.parts() && layout.tiles.length() > 0; ++tile) {
      choose_updates(front, layout.tile_range(tile));
      runtime_.submit<StartUpdate>(updates[tile], layout.tile_range(tile).begin, sources_, maps_);
      for (Index k = 0; k < layout.panels.parts(); ++k) {
        runtime_.submit<UpdateTile>(data_.factors[layout.lower_piece(tile, k)], x,
                                    layout.panels[k].begin, updates[tile]);
      }
    }
  }

  void backward(Index front) {
    const FrontLayout& layout = analysis_.fronts[front];
    const Piece<double> x = data_.unknowns[front];
    const auto boundary = new_vectors(front);
    sources_.clear();
    if (const Index parent = tree_.parent[front]; parent != none) {
      sources_.push_back(data_.unknowns[parent]);
      std::ranges::copy(vectors_of(parent), std::back_inserter(sources_));
    }
    if (layout.is_small) {
      runtime_.submit<BackwardFront>(column(layout, 0), column(layout, 1), x, boundary[0],
                                     data_.maps[layout.first_map], sources_);
      return;
    }
    for (Index tile = 0; tile < layout.tiles.parts(); ++tile) {
      runtime_.submit<GatherBoundary>(boundary[tile], data_.maps[layout.first_map + tile],
                                      sources_);
      runtime_.submit<UpdateTile>(column(layout, layout.panels.parts() + tile), boundary[tile], 0,
                                  x);
    }
    for (Index k = layout.panels.parts() - 1; k >= 0; --k) {
      const Index first = layout.panels[k].begin;
      runtime_.submit<SolveDiagonal>(column(layout, k), x, first);
      if (first > 0) runtime_.submit<UpdateColumn>(column(layout, k), x, first, Range{0, first});
    }
  }

  Piece<double> column(const FrontLayout& layout, Index j) const {
    return data_.factors[layout.column_piece(j)];
  }

  Runtime& runtime_;
  const Analysis& analysis_;
  const FrontTree& tree_;
  const FrontData& data_;
  std::vector<Piece<double>> vectors_;  // In step with the maps.
  std::vector<Piece<double>> sources_;
  std::vector<Piece<Index>> maps_;
};

}  // namespace

void submit_substitutions(Runtime& runtime, const Analysis& analysis, const FrontData& data) {
  SolveGraph(runtime, analysis, data).submit();
}

}  // namespace convoy::solver
