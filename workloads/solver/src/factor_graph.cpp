#include "factor_graph.hpp"

#include "frontal/factor_kinds.hpp"

namespace convoy::solver {
namespace {

using namespace frontal;

/// The scaled matrix has entries near 1.
constexpr double tiny_pivot = 1e-13;

class FactorGraph {
 public:
  FactorGraph(Runtime& runtime, const Analysis& analysis, const FrontData& data)
      : runtime_(runtime), analysis_(analysis), data_(data), waiting_(analysis.tree.size()) {}

  void submit() {
    for (const Index front : analysis_.schedule) {
      incoming_ = std::move(waiting_[front]);
      if (analysis_.fronts[front].is_small) {
        submit_small(front);
      } else {
        submit_large(front);
      }
    }
  }

 private:
  /// A tile of a front's Schur complement, on its way to the parent.
  struct SchurTile {
    Piece<double> values;
    Piece<Index> row_map;
    Piece<Index> col_map;
    Range rows;  // Its reach in the parent.
    Range cols;
  };

  void choose_sources(Range rows, Range cols) {
    sources_.clear();
    row_maps_.clear();
    col_maps_.clear();
    for (const SchurTile& tile : incoming_) {
      if (!overlap(tile.rows, rows) || !overlap(tile.cols, cols)) continue;
      sources_.push_back(tile.values);
      row_maps_.push_back(tile.row_map);
      col_maps_.push_back(tile.col_map);
    }
  }

  void discard_sources_left_of(Index col) {
    std::erase_if(incoming_, [&](const SchurTile& tile) {
      if (tile.cols.end <= col) runtime_.discard(tile.values);
      return tile.cols.end <= col;
    });
  }

  Piece<double> new_schur_tile(Index front, Index down, Index across) {
    const FrontLayout& layout = analysis_.fronts[front];
    const auto values =
        runtime_.temporary<double>({layout.tiles[down].size(), layout.tiles[across].size()},
                                   layout.owner_of(layout.panels.parts() + across));
    if (layout.tiles.length() > 0) {
      waiting_[analysis_.tree.parent[front]].push_back(
          {values, data_.maps[layout.first_map + down], data_.maps[layout.first_map + across],
           reach_in_parent(analysis_, front, down), reach_in_parent(analysis_, front, across)});
    }
    return values;
  }

  void submit_small(Index front) {
    const FrontLayout& layout = analysis_.fronts[front];
    const Range all{0, layout.panels.length() + layout.tiles.length()};
    choose_sources(all, all);
    const Piece<double> schur = new_schur_tile(front, 0, 0);
    runtime_.submit<FactorFront>(column(layout, 0), column(layout, 1), lower(layout, 0, 0), schur,
                                 data_.pivots[layout.first_panel],
                                 data_.entries[layout.first_entries], sources_, row_maps_,
                                 col_maps_, tiny_pivot);
    discard_sources_left_of(all.end);
    if (layout.tiles.length() == 0) runtime_.discard(schur);
  }

  /// Block column by block column, so that the children's tiles go as the front's own come.
  void submit_large(Index front) {
    const FrontLayout& layout = analysis_.fronts[front];
    const Index panels = layout.panels.parts();
    const Index tiles = layout.tiles.length() > 0 ? layout.tiles.parts() : 0;
    for (Index j = 0; j < panels + tiles; ++j) {
      submit_column(layout, j);
      for (Index i = 0; i < tiles; ++i) {
        const Piece<double> tile =
            j < panels ? lower(layout, i, j) : new_schur_tile(front, i, j - panels);
        submit_assembly(layout, i + 1, j, tile);
        for (Index k = 0; k < std::min(j, panels); ++k) {
          runtime_.submit<UpdateTile>(lower(layout, i, k), column(layout, j),
                                      layout.panels[k].begin, tile);
        }
        if (j < panels) runtime_.submit<SolveTile>(column(layout, j), tile, layout.panels[j].begin);
      }
      discard_sources_left_of(layout.cols(j).end);
    }
  }

  void submit_column(const FrontLayout& layout, Index j) {
    const Piece<double> target = column(layout, j);
    submit_assembly(layout, 0, j, target);
    for (Index k = 0; k < std::min(j, layout.panels.parts()); ++k) {
      const Range own = layout.panels[k];
      const Range below{own.end, layout.panels.length()};
      runtime_.submit<SolveRows>(column(layout, k), data_.pivots[layout.first_panel + k], target,
                                 own.begin);
      if (below.size() > 0)
        runtime_.submit<UpdateColumn>(column(layout, k), target, own.begin, below);
    }
    if (j < layout.panels.parts()) {
      const Piece<int> pivots = data_.pivots[layout.first_panel + j];
      runtime_.submit<FactorPanel>(target, pivots, layout.panels[j].begin);
      runtime_.submit<RaisePivots>(target, pivots, layout.panels[j].begin, tiny_pivot);
    }
  }

  void submit_assembly(const FrontLayout& layout, Index i, Index j, Piece<double> target) {
    choose_sources(layout.rows(i), layout.cols(j));
    runtime_.submit<Assemble>(target, Corner{layout.rows(i).begin, layout.cols(j).begin},
                              data_.entries[layout.entry_list(i, j)], sources_, row_maps_,
                              col_maps_);
  }

  Piece<double> column(const FrontLayout& layout, Index j) const {
    return data_.factors[layout.column_piece(j)];
  }
  Piece<double> lower(const FrontLayout& layout, Index tile, Index panel) const {
    return data_.factors[layout.lower_piece(tile, panel)];
  }

  Runtime& runtime_;
  const Analysis& analysis_;
  const FrontData& data_;
  std::vector<std::vector<SchurTile>> waiting_;  // By parent.
  std::vector<SchurTile> incoming_;
  std::vector<Piece<double>> sources_;
  std::vector<Piece<Index>> row_maps_;
  std::vector<Piece<Index>> col_maps_;
};

}  // namespace

void submit_factorization(Runtime& runtime, const Analysis& analysis, const FrontData& data) {
  FactorGraph(runtime, analysis, data).submit();
}

}  // namespace convoy::solver
