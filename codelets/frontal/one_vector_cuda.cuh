// The tasks of a solve with one right-hand side, and those that only move vectors.
#pragma once

#include "dense/block_pivots.cuh"
#include "dense/warp_vectors.cuh"
#include "frontal/vector_moves.cuh"

namespace convoy::frontal {
namespace on_block {

/// `x` starts at the panel's pivots, and goes on as far as its swaps reach.
template <class Threads, class T>
CONVOY_ROUTINE void substitute_one(Threads team, In<T> diagonal, Swaps swaps, View<T> x,
                                   Sweep sweep) {
  const bool has_swaps = sweep.uses_lower() && swaps.size() > 0;
  if (has_swaps && sweep.is_forward()) swap_cols(team, x, swaps, Direction::forward);
  solve_row(team, sweep.triangle(diagonal), cols_of(x, {0, diagonal.cols()}));
  if (has_swaps && !sweep.is_forward()) swap_cols(team, x, swaps, Direction::backward);
}

/// The unknowns that this block moves.
template <class T>
CONVOY_INLINED Range moved_by(Team block, View<T> vectors) {
  return strip(block.index(), moved_per_block(vectors.rows()), vectors.cols());
}

/// Adds what the sources hold for the unknowns in `range` to `target(system, unknown)`.
template <class T, class Target>
CONVOY_ROUTINE void add_updates(Team block, Target target, Range range, Tiles<T> sources,
                                Maps maps) {
  CONVOY_ROLLED
  for (int index = 0; index < sources.size(); ++index) {
    const In<T> source = sources[index];
    const Map map = maps[index];
    // For one vector, looking at the whole map at once is sooner over than searching it.
    const Range part = source.rows() > 1 ? mapped_into(map, range) : Range{0, map.size()};
    for_each(block, source.rows(), part, [&](int system, int j) {
      if (map[j] >= range.begin && map[j] < range.end) target(system, map[j]) += source(system, j);
    });
  }
}

}  // namespace on_block

template <class T>
CONVOY_ROUTINE void OfOne<ForwardFront<T>>::cuda(Warp warp, TreeTask<T> task, ChildMaps maps,
                                                 Read<T> factors, Read<int> swaps, ReadWrite<T> x,
                                                 Sweep sweep) {
  sweep.direction = Direction::forward;  // So that the other's code is left out.
  dense::prefetch(factors.data(), factors.size(), warp.lane(), Warp::size);
  const View<T> update = task.output;
  CONVOY_ROLLED
  for (int j = warp.lane(); j < update.cols(); j += Warp::size) update[j] = 0;
  warp.sync();
  const SmallRow* next = maps.data();
  CONVOY_ROLLED
  for (int index = 0; index < task.inputs.size(); ++index) {
    const In<T> child = task.inputs[index];
    const View<const SmallRow> map = dense::in_global_memory(next_map(next, child.cols()));
    CONVOY_ROLLED
    for (int j = warp.lane(); j < map.size(); j += Warp::size) {
      const int row = map[j];
      T* const target = row < x.cols() ? x.data() + row : update.data() + (row - x.cols());
      dense::in_global_memory(View<T>(target, 1))[0] += child[j];
    }
    warp.sync();
  }
  const SmallFront front{x.cols(), update.cols()};
  on_block::substitute_one(warp, diagonal_block(front.columns(factors), 0), swaps, x, sweep);
  const Oriented<T> coupling = sweep.coupling(front, factors);
  on_block::subtract_row<T>(warp, x, {dense::in_global_memory(coupling.stored), coupling.op},
                            update);
}

template <class T>
CONVOY_ROUTINE void OfOne<BackwardFront<T>>::cuda(Warp warp, TreeTask<T> task, Map map,
                                                  Read<T> factors, Read<int> swaps, Read<T> d,
                                                  ReadWrite<T> x, Sweep sweep) {
  sweep.direction = Direction::backward;  // So that the other's code is left out.
  dense::prefetch(factors.data(), factors.size(), warp.lane(), Warp::size);
  const SmallFront front{x.cols(), map.size()};
  const int passed = task.output.cols() - front.boundary;
  const View<T> known = cols_of<T>(task.output, {passed, task.output.cols()});
  CONVOY_ROLLED
  for (int index = 0, first = 0; index < task.inputs.size(); ++index) {
    const In<T> part = task.inputs[index];
    CONVOY_ROLLED
    for (int j = warp.lane(); j < front.boundary; j += Warp::size) {
      if (map[j] >= first && map[j] < first + part.cols()) known[j] = part[map[j] - first];
    }
    first += part.cols();
  }
  if (dense::is_complex<T> && is_hermitian(sweep.form)) {
    CONVOY_ROLLED
    for (int k = warp.lane(); k < front.pivots; k += Warp::size)
      x[k] = dense::conjugate_if(true, x[k]);
    warp.sync();
  }
  CONVOY_ROLLED
  for (int k = warp.lane(); has_d(sweep.form) && k < front.pivots; k += Warp::size)
    on_block::divide_element<T>(x, 0, k, {d, is_hermitian(sweep.form)});
  warp.sync();
  const Oriented<T> coupling = sweep.coupling(front, factors);
  on_block::subtract_row<T>(warp, known, {dense::in_global_memory(coupling.stored), coupling.op},
                            x);
  on_block::substitute_one(warp, diagonal_block(front.columns(factors), 0), swaps, x, sweep);
  CONVOY_ROLLED
  for (int k = warp.lane(); k < passed; k += Warp::size) task.output[k] = x[k];
}

template <class T>
CONVOY_ROUTINE void AddUpdates<T>::cuda(Block block, ReadWrite<T> x, Tiles<T> sources, Maps maps) {
  on_block::add_updates(block, x, on_block::moved_by(block, x), sources, maps);
}

template <class T>
CONVOY_ROUTINE void StartUpdate<T>::cuda(Block block, Write<T> update, int first, Tiles<T> sources,
                                         Maps maps) {
  const Range own = on_block::moved_by(block, update);
  on_block::for_each(block, update.rows(), own, [&](int system, int j) { update(system, j) = 0; });
  on_block::add_updates(
      block, [&](int system, int unknown) -> T& { return update(system, unknown - first); },
      {first + own.begin, first + own.end}, sources, maps);
}

template <class T>
CONVOY_ROUTINE void GatherBoundary<T>::cuda(Block block, Write<T> boundary, Map map,
                                            Tiles<T> parent) {
  on_block::gather(block, boundary, on_block::moved_by(block, boundary), map, parent);
}

template <class T>
CONVOY_ROUTINE void TurnBack<T>::cuda(Block block, Read<T> d, ReadWrite<T> x, int first,
                                      Form form) {
  on_block::turn_back<T>(block, d, cols_of(x, {first, first + d.cols()}), form);
}

template <class T>
CONVOY_ROUTINE void OfOne<SolveDiagonal<T>>::cuda(Block block, Read<T> panel, int panel_row,
                                                  Read<int> swaps, ReadWrite<T> x, int first,
                                                  Sweep sweep) {
  on_block::substitute_one(dense::Team(block), diagonal_block(panel, panel_row), swaps,
                           View<T>(x.data() + first, 1, x.cols() - first), sweep);
}

template <class T>
CONVOY_ROUTINE void OfOne<UpdateUnknowns<T>>::cuda(Block block, Read<T> factor, ReadWrite<T> x,
                                                   Product product) {
  const Oriented<T> all = product.of(factor);
  const Range own = strip(block.index(), unknowns_per_block(all), all.cols());
  on_block::RowProduct<T> sums(block, cols_of(cols_of(x, product.to), own), all.is_plain());
  sums.subtract(cols_of(x, product.from), all.part(0, own.begin, all.rows(), own.size()));
  sums.store();
}

template <class T>
CONVOY_ROUTINE void OfOne<UpdateVector<T>>::cuda(Block block, Tiles<T> from, Tiles<T> factors,
                                                 Commute<T> to, Coupling coupling) {
  const Coupling::Share<T> share =
      coupling.share_of<T>(block, factors, to, unknowns_per_block<T>({factors[0], coupling.op}));
  if (share.own.size() == 0) return;
  on_block::RowProduct<T> sums(block, share.target, coupling.op == Op::plain);
  coupling.for_each_down(from, factors, share.across, [&](In<T> vector, Oriented<T> factor) {
    sums.subtract(vector, factor.part(0, share.own.begin, factor.rows(), share.own.size()));
  });
  sums.store();
}

}  // namespace convoy::frontal
