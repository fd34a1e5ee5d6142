#pragma once

#include "frontal/factor_cuda.cuh"
#include "frontal/solve_kinds.hpp"

namespace convoy::frontal {
namespace on_block {

/// Calls `visit(system, unknown)` for each element of a piece of vectors, and ends with a barrier.
template <class Visit>
CONVOY_DEVICE void for_each(Block block, int systems, int unknowns, Visit visit) {
  for (const int at : block.split(systems * unknowns)) visit(at % systems, at / systems);
  block.sync();
}

template <class T>
CONVOY_DEVICE CONVOY_NOINLINE void add_updates(Block block, View<T> target, int first,
                                               Tiles<T> sources, Maps maps) {
  for (int index = 0; index < sources.size(); ++index) {
    const In<T> source = sources[index];
    const Map map = maps[index];
    for_each(block, target.rows(), map.size(), [&](int system, int j) {
      const int unknown = map[j] - first;
      if (unknown >= 0 && unknown < target.cols()) target(system, unknown) += source(system, j);
    });
  }
}

/// `x` starts at the panel's pivots, and goes on as far as its swaps reach.
template <class T>
CONVOY_DEVICE void substitute(Block block, In<T> diagonal, Swaps swaps, View<T> x, Sweep sweep) {
  if (sweep.uses_lower() && sweep.is_forward()) swap_cols(block, x, swaps, sweep.direction);
  solve_on_right(block, sweep.triangle(diagonal), cols_of(x, {0, diagonal.cols()}));
  if (sweep.uses_lower() && !sweep.is_forward()) swap_cols(block, x, swaps, sweep.direction);
}

}  // namespace on_block

template <class T>
CONVOY_DEVICE void ForwardGroup<T>::cuda(Block block, Read<SmallFront> fronts, Map rows,
                                         Read<T> factors, Read<int> swaps, ReadWrite<T> x,
                                         Write<T> update, Tiles<T> sources, Maps maps,
                                         Scratch<T> scratch, Sweep sweep) {
  StartUpdate<T>::cuda(block, update, x.cols(), sources, maps);
  on_block::add_updates(block, x, 0, sources, maps);
  const GroupUnknowns<T> unknowns{x, update};
  for (const SmallFront front : fronts) {
    const View<T> own = cols_of(x, front.own());
    const View<T> change(scratch.data(), x.rows(), front.boundary);
    on_block::substitute(block, diagonal_block(front.columns(factors), 0), front.swaps(swaps), own,
                         sweep);
    on_block::for_each(block, x.rows(), front.boundary, [&](int system, int j) {
      change(system, j) = unknowns(system, front.rows(rows)[j]);
    });
    on_block::subtract_product(block, own, sweep.coupling(front, factors), change);
    on_block::for_each(block, x.rows(), front.boundary, [&](int system, int j) {
      unknowns(system, front.rows(rows)[j]) = change(system, j);
    });
  }
}

template <class T>
CONVOY_DEVICE void BackwardGroup<T>::cuda(Block block, Read<SmallFront> fronts, Map rows,
                                          Read<T> factors, Read<int> swaps, Read<T> d,
                                          ReadWrite<T> x, Write<T> boundary, Map map,
                                          Tiles<T> parent, Scratch<T> scratch, Sweep sweep) {
  GatherBoundary<T>::cuda(block, boundary, map, parent);
  TurnBack<T>::cuda(block, d, x, 0, sweep.form);
  const GroupUnknowns<T> unknowns{x, boundary};
  for (int index = fronts.size() - 1; index >= 0; --index) {
    const SmallFront front = fronts[index];
    const View<T> own = cols_of(x, front.own());
    const View<T> known(scratch.data(), x.rows(), front.boundary);
    on_block::for_each(block, x.rows(), front.boundary, [&](int system, int j) {
      known(system, j) = unknowns(system, front.rows(rows)[j]);
    });
    on_block::subtract_product(block, known, sweep.coupling(front, factors), own);
    on_block::substitute(block, diagonal_block(front.columns(factors), 0), front.swaps(swaps), own,
                         sweep);
  }
}

template <class T>
CONVOY_DEVICE void AddUpdates<T>::cuda(Block block, ReadWrite<T> x, Tiles<T> sources, Maps maps) {
  on_block::add_updates(block, x, 0, sources, maps);
}

template <class T>
CONVOY_DEVICE void StartUpdate<T>::cuda(Block block, Write<T> update, int first, Tiles<T> sources,
                                        Maps maps) {
  on_block::clear(block, update);
  block.sync();
  on_block::add_updates(block, update, first, sources, maps);
}

template <class T>
CONVOY_DEVICE void GatherBoundary<T>::cuda(Block block, Write<T> boundary, Map map,
                                           Tiles<T> parent) {
  on_block::for_each(block, boundary.rows(), map.size(), [&](int system, int j) {
    int unknown = map[j];
    int index = 0;
    while (unknown >= parent[index].cols()) unknown -= parent[index++].cols();
    boundary(system, j) = parent[index](system, unknown);
  });
}

template <class T>
CONVOY_DEVICE void TurnBack<T>::cuda(Block block, Read<T> d, ReadWrite<T> x, int first, Form form) {
  const View<T> own = cols_of(x, {first, first + d.cols()});
  if (dense::is_complex<T> && is_hermitian(form)) {
    on_block::for_each(block, own.rows(), own.cols(), [&](int system, int j) {
      own(system, j) = dense::conjugate_if(true, own(system, j));
    });
  }
  if (has_d(form)) on_block::divide<T>(block, own, {d, is_hermitian(form)});
}

template <class T>
CONVOY_DEVICE void SolveDiagonal<T>::cuda(Block block, Read<T> panel, int panel_row,
                                          Read<int> swaps, ReadWrite<T> x, int first, Sweep sweep) {
  on_block::substitute(block, diagonal_block(panel, panel_row), swaps,
                       cols_of(x, {first, x.cols()}), sweep);
}

template <class T>
CONVOY_DEVICE void UpdateUnknowns<T>::cuda(Block block, Read<T> factor, ReadWrite<T> x,
                                           Product product) {
  on_block::subtract_product(block, product.left(x), product.right(factor),
                             cols_of(x, product.target), Wanted::all, block.index(), block.count());
}

}  // namespace convoy::frontal
