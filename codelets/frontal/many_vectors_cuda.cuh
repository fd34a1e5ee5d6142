// The tasks of a solve with several right-hand sides, which go through the tiled routines.
#pragma once

#include "dense/block_solves.cuh"
#include "frontal/parked.cuh"
#include "frontal/vector_moves.cuh"

namespace convoy::frontal {
namespace on_block {

/// `x` starts at the panel's pivots, and goes on as far as its swaps reach.
template <class Tile, class T>
CONVOY_ROUTINE void substitute(Team block, In<T> diagonal, Swaps swaps, View<T> x, Sweep sweep) {
  const bool has_swaps = sweep.uses_lower() && swaps.size() > 0;
  if (has_swaps && sweep.is_forward()) swap_cols_of_many(block, x, swaps, Direction::forward);
  solve_on_right<Tile>(block, sweep.triangle(diagonal), cols_of(x, {0, diagonal.cols()}));
  if (has_swaps && !sweep.is_forward()) swap_cols_of_many(block, x, swaps, Direction::backward);
}

template <class T>
struct FrontSweep {
  using Tile = typename SmallKind<T>::Tile;

  Parked<const T> factors;
  Parked<const int> swaps;
  Parked<T> x;
  Parked<T> boundary;

  CONVOY_INLINED SmallFront front() const { return {x().cols(), boundary().cols()}; }

  CONVOY_ROUTINE void solve(Team block, Sweep sweep) const {
    substitute<Tile>(block, diagonal_block(front().columns(factors()), 0), swaps(), x(), sweep);
  }

  CONVOY_ROUTINE void couple(Team block, Sweep sweep) const {
    subtract_product<Tile>(block, sweep.is_forward() ? x() : boundary(),
                           sweep.coupling(front(), factors()),
                           sweep.is_forward() ? boundary() : x());
  }
};

}  // namespace on_block

template <class T>
CONVOY_ROUTINE void ForwardFront<T>::cuda(Block block, TreeTask<T> task, ChildMaps maps,
                                          Read<T> factors, Read<int> swaps, ReadWrite<T> x,
                                          Sweep sweep) {
  sweep.direction = Direction::forward;  // So that the other's code is left out.
  const auto& parked =
      on_block::park<on_block::FrontSweep<T>>(block, {{factors}, {swaps}, {x}, {task.output}});
  on_block::clear(block, task.output);
  block.sync();
  const FrontUnknowns<T> unknowns{x, task.output};
  const SmallRow* next = maps.data();
  CONVOY_ROLLED
  for (int index = 0; index < task.inputs.size(); ++index) {
    const In<T> child = task.inputs[index];
    const View<const SmallRow> map = in_global_memory(next_map(next, child.cols()));
    on_block::for_each(block, x.rows(), {0, map.size()},
                       [&](int system, int j) { unknowns(system, map[j]) += child(system, j); });
  }
  parked.solve(block, sweep);
  parked.couple(block, sweep);
}

template <class T>
CONVOY_ROUTINE void BackwardFront<T>::cuda(Block block, TreeTask<T> task, Map map, Read<T> factors,
                                           Read<int> swaps, Read<T> d, ReadWrite<T> x,
                                           Sweep sweep) {
  sweep.direction = Direction::backward;  // So that the other's code is left out.
  const int passed = task.output.cols() - map.size();
  const View<T> known = cols_of<T>(task.output, {passed, task.output.cols()});
  const auto& parked =
      on_block::park<on_block::FrontSweep<T>>(block, {{factors}, {swaps}, {x}, {known}});
  on_block::gather(block, known, {0, known.cols()}, map, task.inputs);
  on_block::turn_back<T>(block, d, x, sweep.form);
  parked.couple(block, sweep);
  parked.solve(block, sweep);
  const View<T> solved = parked.x();
  const int count = solved.rows() * passed;
  T* const copies = parked.boundary().data() - count;
  Team(block).for_each(count, [&](int at) { copies[at] = solved[at]; });
}

template <class T>
CONVOY_ROUTINE void SolveDiagonal<T>::cuda(Block block, Read<T> panel, int panel_row,
                                           Read<int> swaps, ReadWrite<T> x, int first,
                                           Sweep sweep) {
  on_block::substitute<typename SolveDiagonal::Tile>(block, diagonal_block(panel, panel_row), swaps,
                                                     cols_of(x, {first, x.cols()}), sweep);
}

template <class T>
CONVOY_ROUTINE void UpdateUnknowns<T>::cuda(Block block, Read<T> factor, ReadWrite<T> x,
                                            Product product) {
  using Tile = typename UpdateUnknowns::Tile;
  const Oriented<T> all = product.of(factor);
  const Range own = strip(block.index(), Tile::cols, all.cols());
  on_block::subtract_product<Tile>(block, cols_of(x, product.from),
                                   all.part(0, own.begin, all.rows(), own.size()),
                                   cols_of(cols_of(x, product.to), own));
}

template <class T>
CONVOY_ROUTINE void UpdateVector<T>::cuda(Block block, Tiles<T> from, Tiles<T> factors,
                                          Commute<T> to, Coupling coupling) {
  using Tile = typename UpdateVector::Tile;
  const Coupling::Share<T> share = coupling.share_of<T>(block, factors, to, Tile::cols);
  if (share.own.size() == 0) return;
  coupling.for_each_down(from, factors, share.across, [&](In<T> vectors, Oriented<T> factor) {
    on_block::subtract_product<Tile>(
        block, vectors, factor.part(0, share.own.begin, factor.rows(), share.own.size()),
        share.target);
  });
}

}  // namespace convoy::frontal
