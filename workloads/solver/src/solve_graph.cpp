#include "solve_graph.hpp"

#include <ranges>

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
    for (const Index front : analysis_.schedule) {
      forward(front);
      for (const Index child : tree_.children[front]) discard_vectors(child);
      if (tree_.parent[front] == none) discard_vectors(front);
    }
    std::vector<std::size_t> children_done(tree_.size());
    for (const Index front : std::views::reverse(analysis_.schedule)) {
      backward(front);
      const Index parent = tree_.parent[front];
      if (parent != none && ++children_done[parent] == tree_.children[parent].size())
        discard_vectors(parent);
      if (tree_.children[front].empty()) discard_vectors(front);
    }
  }

 private:
  std::span<Piece<double>> vectors_of(Index front) {
    const FrontLayout& layout = analysis_.fronts[front];
    return std::span(vectors_).subspan(layout.first_map, layout.tiles.parts());
  }

  std::span<Piece<double>> new_vectors(Index front) {
    const FrontLayout& layout = analysis_.fronts[front];
    for (Index tile = 0; tile < layout.tiles.parts(); ++tile) {
      vectors_of(front)[tile] = runtime_.temporary<double>(
          {layout.tiles[tile].size()}, layout.owner_of(layout.panels.parts() + tile));
    }
    return vectors_of(front);
  }

  /// Calls `update(j, vector)` for each of `cols`, with the vector on that block column's owner. A
  /// task runs where its result lives, so this way the vector travels and the factors stay.
  template <class Update>
  void visit_columns(const FrontLayout& layout, const std::vector<Index>& cols, Piece<double> home,
                     Update update) {
    Piece<double> vector = home;
    const auto move_to = [&](int rank) {
      if (runtime_.owner(vector) == rank) return;
      const bool is_leaving_home = runtime_.owner(vector) == runtime_.owner(home);
      const Piece<double> next = rank == runtime_.owner(home)
                                     ? home
                                     : runtime_.temporary<double>(runtime_.shape(home), rank);
      runtime_.copy(vector, next);
      if (!is_leaving_home) runtime_.discard(vector);
      vector = next;
    };
    for (const Index j : cols) {
      move_to(layout.owner_of(j));
      update(j, vector);
    }
    move_to(runtime_.owner(home));
  }

  static std::vector<Index> columns_from(Index first, Index count) {
    std::vector<Index> cols(count);
    std::iota(cols.begin(), cols.end(), first);
    return cols;
  }

  /// For updates that commute: each rank is visited once.
  static std::vector<Index> by_owner(const FrontLayout& layout, std::vector<Index> cols) {
    std::ranges::stable_sort(cols, {}, [&](Index j) { return layout.owner_of(j); });
    return cols;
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
    const std::vector<Index> panels = columns_from(0, layout.panels.parts());
    visit_columns(layout, panels, x, [&](Index k, Piece<double> vector) {
      const Range own = layout.panels[k];
      const Range below{own.end, layout.panels.length()};
      runtime_.submit<SolveRows>(column(layout, k), data_.pivots[layout.first_panel + k], vector,
                                 own.begin);
      if (below.size() > 0)
        runtime_.submit<UpdateColumn>(column(layout, k), vector, own.begin, below);
    });
    for (Index tile = 0; tile < layout.tiles.parts() && layout.tiles.length() > 0; ++tile) {
      choose_updates(front, layout.tile_range(tile));
      runtime_.submit<StartUpdate>(updates[tile], layout.tile_range(tile).begin, sources_, maps_);
      visit_columns(layout, by_owner(layout, panels), updates[tile],
                    [&](Index k, Piece<double> vector) {
                      runtime_.submit<UpdateTile>(data_.factors[layout.lower_piece(tile, k)], x,
                                                  layout.panels[k].begin, vector);
                    });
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
    const Index panels = layout.panels.parts();
    for (Index tile = 0; tile < layout.tiles.parts(); ++tile) {
      runtime_.submit<GatherBoundary>(boundary[tile], data_.maps[layout.first_map + tile],
                                      sources_);
    }
    visit_columns(layout, by_owner(layout, columns_from(panels, layout.tiles.parts())), x,
                  [&](Index j, Piece<double> vector) {
                    runtime_.submit<UpdateTile>(column(layout, j), boundary[j - panels], 0, vector);
                  });
    std::vector<Index> last_to_first = columns_from(0, panels);
    std::ranges::reverse(last_to_first);
    visit_columns(layout, last_to_first, x, [&](Index k, Piece<double> vector) {
      const Index first = layout.panels[k].begin;
      runtime_.submit<SolveDiagonal>(column(layout, k), vector, first);
      if (first > 0)
        runtime_.submit<UpdateColumn>(column(layout, k), vector, first, Range{0, first});
    });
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
