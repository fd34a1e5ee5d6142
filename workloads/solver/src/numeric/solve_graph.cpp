#include "numeric/solve_graph.hpp"

#include "frontal/solve_kinds.hpp"

namespace convoy::solver {
namespace {

using namespace frontal;

/// Both sweeps pass vectors over each front's boundary, tile by tile: updates up the tree, and
/// solved unknowns down it.
template <class T>
class SolveGraph {
 public:
  SolveGraph(Runtime& runtime, const Analysis& analysis, const FrontData<T>& data,
             const Collection<T>& unknowns, int systems, bool is_transposed)
      : runtime_(runtime),
        analysis_(analysis),
        data_(data),
        unknowns_(unknowns),
        systems_(systems),
        sweep_{analysis.form, Direction::forward, is_transposed} {}

  template <class Kind>
  void submit_forward(const SolvePasses& passes) {
    for_tree<Kind>(passes.forward, LargeNodes<T>{[this](Index front, Inputs inputs) {
                     return forward(front, inputs);
                   }},
                   views_of(data_.by_child_rows, data_.child_maps), small_factors(), small_swaps(),
                   views_of(data_.by_pivots, unknowns_), sweep_);
  }

  template <class Kind>
  void submit_backward(const SolvePasses& passes) {
    sweep_.direction = Direction::backward;
    for_tree<Kind>(passes.backward, LargeNodes<T>{[this](Index front, Inputs inputs) {
                     return backward(front, inputs);
                   }},
                   views_of(data_.by_boundary, data_.own_maps), small_factors(), small_swaps(),
                   views_of(analysis_, data_.by_pivots, data_.d, &Node::first_panel),
                   views_of(data_.by_pivots, unknowns_), sweep_);
  }

 private:
  using Inputs = std::span<const typename LargeNodes<T>::Input>;

  auto small_factors() const {
    return views_of(analysis_, data_.by_factors, data_.factors, &Node::first_piece);
  }
  auto small_swaps() const {
    return views_of(analysis_, data_.by_pivots, data_.swaps, &Node::first_panel);
  }

  std::vector<Piece<T>> new_vectors(const Node& node) {
    std::vector<Piece<T>> vectors(node.tiles.parts());
    for (Index tile = 0; tile < node.tiles.parts(); ++tile)
      vectors[tile] = runtime_.temporary<T>({systems_, node.tiles[tile].size()});
    return vectors;
  }

  /// Of block columns or tiles whose updates commute. A GPU takes them all in one task.
  std::vector<Range> runs_of(Index count) const {
    std::vector<Range> runs;
    const Index length = analysis_.is_for_gpu ? count : 1;
    for (Index first = 0; first < count; first += length) runs.push_back({first, first + length});
    return runs;
  }

  /// A child's tiles follow one another among the inputs.
  void choose_updates(Inputs inputs, Range rows) {
    sources_.clear();
    maps_.clear();
    Index last_child = none;
    Index tile = none;
    for (const auto [child, vector] : inputs) {
      tile = child == last_child ? tile + 1 : analysis_.fronts[child].first_tile;
      last_child = child;
      if (!overlap(analysis_.reach[tile], rows)) continue;
      sources_.push_back(vector);
      maps_.push_back(data_.tile_maps[tile]);
    }
  }

  /// Panel by panel. The pivot rows off the diagonal come first where the panel's own unknowns are
  /// their target, and last where they are their source.
  void solve_panels(const Node& node, Piece<T> x) {
    for (Index turn = 0; turn < node.panels.parts(); ++turn) {
      const Index k = sweep_.is_forward() ? turn : node.panels.parts() - 1 - turn;
      const Range own = node.panels[k];
      const Node::Block top = node.top(k);
      const auto update_others = [&] {
        const Node::Block block = sweep_.uses_lower() ? node.below(k) : top;
        const Range rows =
            sweep_.uses_lower() ? Range{own.end, node.panels.length()} : Range{0, own.begin};
        if (rows.size() == 0) return;
        const bool reads_rows = sweep_.op() == Op::plain;
        submit_for<UpdateUnknowns<T>>(systems_, runtime_, piece(block), x,
                                      Product{reads_rows ? rows : own, within(block, rows),
                                              sweep_.op(), reads_rows ? own : rows});
      };
      if (sweep_.op() == Op::plain) update_others();
      submit_for<SolveDiagonal<T>>(systems_, runtime_, piece(top), within(top, own).begin,
                                   data_.swaps[node.first_panel + k], x, own.begin, sweep_);
      if (sweep_.op() != Op::plain) update_others();
    }
  }

  /// Updates a tile of the boundary from x, or going backward x from some tiles, through the blocks
  /// that join them to those block columns.
  void couple(const Node& node, Range tiles, Range cols, std::span<const Piece<T>> from,
              Piece<T> to) {
    factors_.clear();
    for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
      if (!sweep_.uses_lower()) factors_.push_back(piece(node.top(node.panels.parts() + tile)));
      for (Index k = cols.begin; sweep_.uses_lower() && k < cols.end; ++k)
        factors_.push_back(piece(node.lower(tile, k)));
    }
    const Index first = sweep_.uses_lower() ? node.panels[cols.begin].begin : 0;
    submit_for<UpdateVector<T>>(
        systems_, runtime_, from, factors_, to,
        sweep_.is_forward()
            ? Coupling{sweep_.op(), 1, first, 0}
            : Coupling{sweep_.op(), sweep_.uses_lower() ? cols.size() : 1, 0, first});
  }

  std::vector<Piece<T>> forward(Index front, Inputs inputs) {
    const Node& node = analysis_.nodes[analysis_.fronts[front].node];
    if (node.is_kept) return {};
    const Piece<T> x = unknowns_[analysis_.fronts[front].node];
    choose_updates(inputs, {0, node.panels.length()});
    if (node.outlet != none) {
      runtime_.submit<StartUpdate<T>>(x, 0, sources_, maps_);
      return {};
    }
    std::vector<Piece<T>> updates = new_vectors(node);
    runtime_.submit<AddUpdates<T>>(x, sources_, maps_);
    solve_panels(node, x);
    for (Index tile = 0; tile < node.boundary_tiles(); ++tile) {
      choose_updates(inputs, node.tile_range(tile));
      runtime_.submit<StartUpdate<T>>(updates[tile], node.tile_range(tile).begin, sources_, maps_);
      for (const Range cols : runs_of(sweep_.uses_lower() ? node.panels.parts() : 1))
        couple(node, {tile, tile + 1}, cols, {&x, 1}, updates[tile]);
    }
    return updates;
  }

  /// Returns the front's x, and then its boundary's tiles.
  std::vector<Piece<T>> backward(Index front, Inputs inputs) {
    const Node& node = analysis_.nodes[analysis_.fronts[front].node];
    const Piece<T> x = unknowns_[analysis_.fronts[front].node];
    std::vector<Piece<T>> vectors = new_vectors(node);
    sources_.clear();
    maps_.clear();
    for (const auto& input : inputs) sources_.push_back(input.piece);
    solve_backward(node, x, vectors);
    vectors.insert(vectors.begin(), x);
    return vectors;
  }

  void solve_backward(const Node& node, Piece<T> x, std::span<const Piece<T>> boundary) {
    for (Index tile = 0; tile < node.tiles.parts(); ++tile) {
      runtime_.submit<GatherBoundary<T>>(boundary[tile], data_.tile_maps[node.first_tile + tile],
                                         sources_);
    }
    if (node.is_kept) return runtime_.submit<StartUpdate<T>>(x, 0, sources_, maps_);
    if (node.outlet != none) return;
    const bool turns = has_d(node.form) || (dense::is_complex<T> && is_hermitian(node.form));
    for (const Range cols : runs_of(sweep_.uses_lower() ? node.panels.parts() : 1)) {
      for (Index k = cols.begin; turns && k < cols.end; ++k) {
        runtime_.submit<TurnBack<T>>(data_.d[node.first_panel + k], x, node.panels[k].begin,
                                     node.form);
      }
      for (const Range tiles : runs_of(node.boundary_tiles()))
        couple(node, tiles, cols, boundary.subspan(tiles.begin, tiles.size()), x);
    }
    solve_panels(node, x);
  }

  Piece<T> piece(Node::Block block) const { return data_.factors[block.piece]; }

  Runtime& runtime_;
  const Analysis& analysis_;
  const FrontData<T>& data_;
  const Collection<T>& unknowns_;
  std::int64_t systems_;
  Sweep sweep_;
  std::vector<Piece<T>> sources_;
  std::vector<Piece<T>> factors_;
  std::vector<Piece<Index>> maps_;
};

TreeOutputs backward_outputs(const Analysis& analysis, int systems) {
  return {[&analysis, systems](Index index) {
            const Front& front = analysis.fronts[index];
            return Shape{systems, (front.child_rows > 0 ? front.pivots : 0) + front.boundary};
          },
          [&analysis, systems](Index front) {
            const Node& node = analysis.nodes[analysis.fronts[front].node];
            std::vector<Shape> shapes(1 + node.tiles.parts(), {systems, node.panels.length()});
            for (Index tile = 0; tile < node.tiles.parts(); ++tile)
              shapes[1 + tile].cols = node.tiles[tile].size();
            return shapes;
          }};
}

}  // namespace

SolvePasses::SolvePasses(const Analysis& analysis, int width)
    : systems(width),
      forward(*analysis.tasks, TreeOrder::children_first,
              {[&](Index front) { return Shape{width, analysis.fronts[front].boundary}; }}),
      backward(*analysis.tasks, TreeOrder::parents_first, backward_outputs(analysis, width)) {}

template <class T>
void submit_substitutions(Runtime& runtime, const Analysis& analysis, const FrontData<T>& data,
                          const SolvePasses& passes, const Collection<T>& unknowns,
                          bool is_transposed, const std::function<void()>& between) {
  SolveGraph<T> graph(runtime, analysis, data, unknowns, passes.systems, is_transposed);
  // On several ranks, `between` is collective and the sweeps are not.
  const auto alone = [&](const std::function<void()>& sweep) {
    between ? runtime.locally(sweep) : sweep();
  };
  alone([&] {
    if (passes.systems == 1) return graph.template submit_forward<OfOne<ForwardFront<T>>>(passes);
    graph.template submit_forward<ForwardFront<T>>(passes);
  });
  if (between) between();
  alone([&] {
    if (passes.systems == 1) return graph.template submit_backward<OfOne<BackwardFront<T>>>(passes);
    graph.template submit_backward<BackwardFront<T>>(passes);
  });
}

#define CONVOY_INSTANTIATE(T)                                                        \
  template void submit_substitutions(Runtime&, const Analysis&, const FrontData<T>&, \
                                     const SolvePasses&, const Collection<T>&, bool, \
                                     const std::function<void()>&)
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
