// What the solves' CUDA bodies share, for any number of right-hand sides.
#pragma once

#include "dense/block_pivots.cuh"
#include "frontal/solve_kinds.hpp"

namespace convoy::frontal::on_block {

using namespace dense::cuda;
using dense::Team;

/// Calls `visit(system, unknown)` for each element of some vectors, and ends with a barrier.
template <class Visit>
CONVOY_INLINED void for_each(Team block, int systems, Range unknowns, Visit visit) {
  block.for_each(systems * unknowns.size(),
                 [&](int at) { visit(at % systems, unknowns.begin + at / systems); });
  block.sync();
}

/// `parent` is a list of vectors, whose unknowns follow one another.
template <class T, class List>
CONVOY_ROUTINE void gather(Team block, View<T> boundary, Range own, Map map, List parent) {
  for_each(block, boundary.rows(), own, [&](int system, int j) {
    int unknown = map[j];
    int index = 0;
    while (unknown >= parent[index].cols()) unknown -= parent[index++].cols();
    boundary(system, j) = parent[index](system, unknown);
  });
}

template <class T>
CONVOY_ROUTINE void turn_back(Team block, In<T> d, View<T> x, Form form) {
  if (dense::is_complex<T> && is_hermitian(form)) {
    for_each(block, x.rows(), {0, x.cols()},
             [&](int system, int j) { x(system, j) = dense::conjugate_if(true, x(system, j)); });
  }
  if (has_d(form)) divide<T>(block, x, {d, is_hermitian(form)});
}

}  // namespace convoy::frontal::on_block
