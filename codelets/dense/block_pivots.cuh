// Finding pivots, and applying their swaps and their block diagonal, by one thread block.
#pragma once

#include "dense/pivots.hpp"
#include "dense/team.cuh"
#include "dense/tiling.hpp"

namespace convoy::dense::cuda {

struct Candidate {
  double magnitude;
  int row;
};

/// The first of the largest magnitude in rows `first` and on, leaving out row `skipped`.
template <class T>
CONVOY_ROUTINE Candidate find_largest(Team block, In<T> column, int first, int skipped = -1) {
  Candidate best{0, first};
  const auto consider = [&](double magnitude, int row) {
    if (magnitude > best.magnitude || (magnitude == best.magnitude && row < best.row))
      best = {magnitude, row};
  };
  for (int i = first + block.thread(); i < column.rows(); i += block.threads()) {
    if (i != skipped) consider(magnitude(column(i, 0)), i);
  }
  const int busy_warps = smaller(block.warps(), (column.rows() - first) / Block::warp_size + 1);
  auto& candidates = block.shared<Candidate[Block::warp_size]>();
  if (block.warp() < busy_warps) {
    for (int distance = Block::warp_size / 2; distance > 0; distance /= 2) {
      const int other = block.lane() ^ distance;
      const double magnitude = block.shuffle(best.magnitude, other);
      consider(magnitude, block.shuffle(best.row, other));
    }
    if (block.lane() == 0) candidates[block.warp()] = best;
  }
  block.sync();
  best = candidates[0];
  for (int warp = 1; warp < busy_warps; ++warp)
    consider(candidates[warp].magnitude, candidates[warp].row);
  block.sync();
  return best;
}

/// Applies the swaps to `lines` rows or columns, whose elements are `element(line, place)`. One
/// after another they would each wait for memory, so a thread first follows one place through them.
template <class T, int Together, class Element>
CONVOY_ROUTINE void permute(Team block, Swaps swaps, Direction direction, int lines,
                            Element element) {
  const int longest = block.threads() / 2;
  const bool is_forward = direction == Direction::forward;
  for (int done = 0; done < swaps.size(); done += longest) {
    const int count = smaller(longest, swaps.size() - done);
    const int first = is_forward ? done : swaps.size() - done - count;
    const int own = first + block.thread() % longest;
    const int distance = own < first + count ? swaps[own] : 0;
    if (!block.any(distance != 0)) continue;

    // The first half of the block takes the swaps' own places, and the second their partners.
    const bool is_partner = block.thread() >= longest;
    const int to = is_partner ? own + distance : own;
    bool moves = own < first + count && (!is_partner || to >= first + count);
    int from = to;
    for (int turn = 0; turn < count; ++turn) {
      const int k = is_forward ? first + count - 1 - turn : first + turn;
      const int partner = k + swaps[k];
      if (is_partner && partner == to && k > own) moves = false;  // That swap's thread has it.
      from = from == k ? partner : (from == partner ? k : from);
    }
    moves = moves && from != to;
    CONVOY_ROLLED
    for (int line = 0; line < lines; line += Together) {
      T values[Together];
      CONVOY_UNROLL
      for (int u = 0; u < Together; ++u)
        values[u] = moves && line + u < lines ? element(line + u, from) : T{0};
      block.sync();
      CONVOY_UNROLL
      for (int u = 0; u < Together; ++u) {
        if (moves && line + u < lines) element(line + u, to) = values[u];
      }
    }
    block.sync();
  }
}

template <class T>
CONVOY_ROUTINE void swap_rows(Team block, View<T> a, Swaps swaps) {
  permute<T, 64 / sizeof(T)>(block, swaps, Direction::forward, a.cols(),
                             [&](int col, int row) -> T& { return a(row, col); });
}

/// Of one row.
template <class T>
CONVOY_ROUTINE void swap_cols(Team block, View<T> a, Swaps swaps, Direction direction) {
  permute<T, 1>(block, swaps, direction, 1, [&](int, int col) -> T& { return a(0, col); });
}

template <class T>
CONVOY_ROUTINE void swap_cols_of_many(Team block, View<T> a, Swaps swaps, Direction direction) {
  bool has_any = false;
  block.for_each(swaps.size(), [&](int k) { has_any |= swaps[k] != 0; });
  if (!block.any(has_any)) return;
  block.for_each(a.rows(), [&](int i) {
    for (int index = 0; index < swaps.size(); ++index) {
      const int k = direction == Direction::forward ? index : swaps.size() - 1 - index;
      if (swaps[k] != 0) exchange(a(i, k), a(i, k + swaps[k]));
    }
  });
  block.sync();
}

/// The first of a pair takes the second along.
template <class T>
CONVOY_INLINED void divide_element(View<T> a, int i, int k, BlockDiagonal<T> pivots) {
  if (pivots.starts_pair(k)) {
    pivots.pair_inverse(k).apply(a(i, k), a(i, k + 1));
  } else if (!pivots.ends_pair(k)) {
    a(i, k) *= reciprocal(pivots.d(0, k));
  }
}

template <class T>
CONVOY_ROUTINE void divide(Team block, View<T> a, BlockDiagonal<T> pivots) {
  block.for_each(a.size(),
                 [&](int at) { divide_element(a, at % a.rows(), at / a.rows(), pivots); });
  block.sync();
}

template <class T>
CONVOY_ROUTINE void multiply(Team block, In<T> a, BlockDiagonal<T> pivots, View<T> product) {
  block.for_each(a.size(), [&](int at) {
    const int i = at % a.rows();
    product(i, at / a.rows()) = pivots.product(a, i, at / a.rows());
  });
  block.sync();
}

}  // namespace convoy::dense::cuda
