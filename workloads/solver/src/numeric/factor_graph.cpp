#include "numeric/factor_graph.hpp"

#include <utility>

#include "frontal/factor_kinds.hpp"

namespace convoy::solver {
namespace {

using namespace frontal;

template <class T>
class FactorGraph {
 public:
  FactorGraph(Runtime& runtime, const Analysis& analysis, const FrontData<T>& data, double tiny,
              const DrainOutlet<T>& drain)
      : runtime_(runtime),
        analysis_(analysis),
        data_(data),
        drain_(drain),
        rule_{analysis.form, tiny},
        outgoing_(analysis.nodes.size()) {}

  void submit() {
    const auto by_piece = [&](const TreeLayout& layout, const auto& pieces) {
      return views_of(analysis_, layout, pieces, &Node::first_piece);
    };
    for_tree<FactorFront<T>>(
        data_.elimination,
        LargeNodes<T>{[this](Index front, Inputs inputs) { return submit_large(front, inputs); }},
        views_of(data_.by_child_rows, data_.child_maps), by_piece(data_.by_entries, data_.places),
        by_piece(data_.by_entries, data_.entries), by_piece(data_.by_factors, data_.factors),
        views_of(analysis_, data_.by_pivots, data_.swaps, &Node::first_panel),
        views_of(analysis_, data_.by_pivots, data_.d, &Node::first_panel),
        [this](Index front) {
          return FactorFront<T>::scratch_for(analysis_.fronts[front].sizes(), rule_.form);
        },
        rule_);
  }

 private:
  using Inputs = std::span<const typename LargeNodes<T>::Input>;

  /// A tile of a Schur complement, on its way to the parent. Tiles are numbered over all nodes.
  struct SchurTile {
    Piece<T> values;
    Index down;
    Index across;
  };

  void choose_sources(Range rows, Range cols) {
    sources_.clear();
    row_maps_.clear();
    col_maps_.clear();
    for (const auto [values, down, across] : incoming_) {
      if (!overlap(analysis_.reach[down], rows) || !overlap(analysis_.reach[across], cols))
        continue;
      sources_.push_back(values);
      row_maps_.push_back(data_.tile_maps[down]);
      col_maps_.push_back(data_.tile_maps[across]);
    }
  }

  void discard_sources_left_of(Index col) {
    std::erase_if(incoming_, [&](const SchurTile& tile) {
      const bool is_done = analysis_.reach[tile.across].end <= col;
      if (is_done) runtime_.discard(tile.values);
      return is_done;
    });
  }

  Piece<T> new_schur_tile(Index down, Index across) {
    const Node& node = *node_;
    const auto values = runtime_.temporary<T>({node.tiles[down].size(), node.tiles[across].size()});
    outgoing_[index_].push_back({values, node.first_tile + down, node.first_tile + across});
    return values;
  }

  /// Block column by block column, so that the children's tiles go as the front's own come. Returns
  /// those. A small parent has fewer rows than a tile, and so gets one.
  std::vector<Piece<T>> submit_large(Index front, Inputs inputs) {
    for (const auto [child, values] : inputs) {
      const Front& below = analysis_.fronts[child];
      if (analysis_.nodes[below.node].is_small)
        incoming_.push_back({values, below.first_tile, below.first_tile});
      const std::vector<SchurTile> tiles = std::exchange(outgoing_[below.node], {});
      incoming_.insert(incoming_.end(), tiles.begin(), tiles.end());
    }
    index_ = analysis_.fronts[front].node;
    node_ = &analysis_.nodes[index_];
    const Node& node = *node_;
    if (node.outlet != none) {
      drain(node);
      return {};
    }
    for (Index j = 0; j < node.panels.parts() + node.boundary_tiles(); ++j) {
      if (node.is_kept) {
        assemble(node.top(j));
        if (node.form != Form::lu) assemble(node.below(j));
      } else if (node.form == Form::lu) {
        submit_lu_column(j);
      } else {
        submit_symmetric_column(j);
      }
      discard_sources_left_of(node.cols(j).end);
    }
    std::vector<Piece<T>> tiles(outgoing_[index_].size());
    std::ranges::transform(outgoing_[index_], tiles.begin(), &SchurTile::values);
    return tiles;
  }

  void drain(const Node& node) {
    drain_(node.outlet, [this](Range rows, Range cols) {
      discard_sources_left_of(cols.begin);
      const Piece<T> block = runtime_.temporary<T>({rows.size(), cols.size()});
      assemble(block, rows, cols, no_entries());
      return block;
    });
    discard_sources_left_of(node.panels.length());
  }

  void submit_lu_column(Index j) {
    const Node& node = *node_;
    const Piece<T> column = assemble(node.top(j));
    rights_.clear();
    for (Index k = 0; k < std::min(j, node.panels.parts()); ++k) {
      const Range own = node.panels[k];
      const Priority priority = k + 1 == j ? urgency(j) : Priority{};
      runtime_.submit<SolveRows<T>>(priority, piece(node.top(k)), swaps(k), column, own.begin);
      if (own.end < node.panels.length())
        runtime_.submit<UpdateColumn<T>>(priority, piece(node.top(k)), column, own.begin);
      rights_.push_back(column);
    }
    if (j < node.panels.parts()) factor_lu_panel(column, j);
    submit_tiles(j, 0);
  }

  void factor_lu_panel(Piece<T> column, Index j) {
    const auto [first, end] = node_->panels[j];
    const Index pivots = node_->panels.length();
    if (!analysis_.is_for_gpu || end == pivots) {
      return runtime_.submit<FactorPanel<T>>(urgency(j), column, swaps(j), d(j),
                                             Range{first, pivots}, rule_.tiny);
    }
    const Piece<T> original = runtime_.temporary<T>(runtime_.shape(column));
    const Piece<int> doubts = runtime_.temporary<int>({SolveColumn<T>::strips(pivots - end)});
    runtime_.copy(column, original);
    runtime_.submit<FactorPanel<T>>(urgency(j), column, swaps(j), d(j), Range{first, end},
                                    rule_.tiny);
    runtime_.submit<SolveColumn<T>>(urgency(j), column, doubts, first);
    runtime_.submit<RedoPanel<T>>(urgency(j), original, doubts, column, swaps(j), d(j), first,
                                  rule_.tiny);
    runtime_.discard(original);
    runtime_.discard(doubts);
  }

  void submit_symmetric_column(Index j) {
    const Node& node = *node_;
    const Index panels = node.panels.parts();
    const Range cols = node.cols(j);
    rights_.clear();
    for (Index k = 0; k < std::min(j, panels); ++k) {
      const Node::Block l = j < panels ? node.below(k) : node.lower(j - panels, k);
      rights_.push_back(piece(l));
      if (!has_d(node.form)) continue;
      rights_.back() = runtime_.temporary<T>({cols.size(), node.panels[k].size()});
      runtime_.submit<WeighRows<T>>(k + 1 == j ? urgency(j) : Priority{}, piece(l), d(k),
                                    rights_.back(), within(l, cols).begin, node.form);
    }
    if (j < panels) {
      const auto pivot_rows = [&](Index k) { return node.below(k); };
      const Piece<T> diagonal = assemble(node.top(j));
      update(diagonal, cols, j, pivot_rows);
      runtime_.submit<FactorSymmetric<T>>(
          urgency(j), diagonal, swaps(j), d(j),
          has_d(node.form) ? dense::ldl_work_columns * cols.size() : 0, rule_);
      if (const Node::Block below = node.below(j); below.rows.size() > 0) {
        update(assemble(below), below.rows, j, pivot_rows);
        solve_tile(piece(below), j);
      }
    }
    submit_tiles(j, std::max(j - panels, 0));
    for (const Piece<T> right : rights_) {
      if (has_d(node.form)) runtime_.discard(right);
    }
  }

  void submit_tiles(Index j, Index first_tile) {
    const Node& node = *node_;
    const Index panels = node.panels.parts();
    for (Index i = first_tile; i < node.boundary_tiles(); ++i) {
      const Piece<T> tile = j < panels ? assemble(node.lower(i, j)) : new_schur_tile(i, j - panels);
      if (j >= panels) assemble(tile, node.tile_range(i), node.cols(j), no_entries());
      update(tile, node.tile_range(i), j, [&](Index k) { return node.lower(i, k); });
      if (j < panels) solve_tile(tile, j);
    }
  }

  /// On a GPU a front's panels are a chain of small launches, which the updates of later columns
  /// must not hold up.
  Priority urgency(Index j) const {
    const Index panels = node_->panels.parts();
    return {analysis_.is_for_gpu && panels > 1 && j < panels ? 1 : 0};
  }

  /// The end of the run of panels from k that update block column j in one task. On a GPU deep runs
  /// pass over their target less often, and columns end theirs in turn, so that each panel releases
  /// as much work. The next panel waits for no more than the last.
  Index end_of_run(Index k, Index j) const {
    const Index panels = node_->panels.parts();
    const Index longest = j < panels ? 2 : 4;
    if (!analysis_.is_for_gpu || k + 1 == j) return k + 1;
    if (j >= panels && panels <= longest) return panels;
    return std::min(k + 1 + (j - 2 - k) % longest, panels);
  }

  /// Subtracts what each earlier panel k has for those rows of block column j, from `left_of(k)`.
  template <class LeftOf>
  void update(Piece<T> target, Range rows, Index j, LeftOf left_of) {
    const Node& node = *node_;
    const Range cols = node.cols(j);
    const Wanted wanted = rows.begin == cols.begin ? wanted_of(node.form) : Wanted::all;
    const bool is_lu = node.form == Form::lu;
    const bool has_gap = node.form == Form::cholesky && j < node.panels.parts();
    for (Index first = 0, end = 0; first < std::ssize(rights_); first = end) {
      end = end_of_run(first, j);
      lefts_.clear();
      for (Index k = first; k < end; ++k) lefts_.push_back(piece(left_of(k)));
      const Index right_gap = is_lu ? node.panels.length() - node.panels[first].begin
                                    : (has_gap ? node.panels.length() - cols.end : 0);
      runtime_.submit<UpdateTile<T>>(end == j ? urgency(j) : Priority{}, lefts_,
                                     std::span(rights_).subspan(first, is_lu ? 1 : end - first),
                                     target,
                                     Update{left_of(first).rows.end - rows.end, right_gap,
                                            is_lu ? Op::plain : mirror(node.form), wanted});
    }
  }

  void solve_tile(Piece<T> tile, Index j) {
    const Node::Block top = node_->top(j);
    runtime_.submit<SolveTile<T>>(urgency(j), piece(top), swaps(j), d(j), tile,
                                  within(top, node_->panels[j]).begin, rule_.form);
  }

  std::size_t no_entries() const { return data_.factors.size(); }

  void assemble(Piece<T> target, Range rows, Range cols, std::size_t entries) {
    choose_sources(rows, cols);
    runtime_.submit<Assemble<T>>(target, Corner{rows.begin, cols.begin}, data_.places[entries],
                                 data_.entries[entries], sources_, row_maps_, col_maps_,
                                 rule_.form);
  }

  Piece<T> assemble(Node::Block block) {
    assemble(piece(block), block.rows, node_->cols(block.j), block.piece);
    return piece(block);
  }

  Piece<T> piece(Node::Block block) const { return data_.factors[block.piece]; }
  Piece<int> swaps(Index panel) const { return data_.swaps[node_->first_panel + panel]; }
  Piece<T> d(Index panel) const { return data_.d[node_->first_panel + panel]; }

  Runtime& runtime_;
  const Analysis& analysis_;
  const FrontData<T>& data_;
  const DrainOutlet<T>& drain_;
  Rule rule_;
  Index index_ = none;
  const Node* node_ = nullptr;
  std::vector<std::vector<SchurTile>> outgoing_;
  std::vector<SchurTile> incoming_;
  /// For each earlier panel, the piece with its rows of U for the present block column.
  std::vector<Piece<T>> rights_;
  std::vector<Piece<T>> lefts_;
  std::vector<Piece<T>> sources_;
  std::vector<Piece<Index>> row_maps_;
  std::vector<Piece<Index>> col_maps_;
};

}  // namespace

template <class T>
void submit_factorization(Runtime& runtime, const Analysis& analysis, const FrontData<T>& data,
                          double tiny, const DrainOutlet<T>& drain) {
  FactorGraph<T>(runtime, analysis, data, tiny, drain).submit();
}

#define CONVOY_INSTANTIATE(T)                                                                \
  template void submit_factorization(Runtime&, const Analysis&, const FrontData<T>&, double, \
                                     const DrainOutlet<T>&)
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
