// The factorizations of cpu.hpp by one thread block. Barriers are as in block_products.cuh.
#pragma once

#include "dense/block_products.cuh"

namespace convoy::dense::cuda {

/// The first of the largest magnitude in rows `first` and on, leaving out row `skipped`.
template <class T>
CONVOY_DEVICE CONVOY_NOINLINE Candidate find_largest(Block block, In<T> column, int first,
                                                     int skipped = -1) {
  const auto better = [](Candidate x, Candidate y) {
    return y.magnitude > x.magnitude || (y.magnitude == x.magnitude && y.row < x.row) ? y : x;
  };
  Candidate best{0, first, 0};
  for (const int below : block.split(column.rows() - first)) {
    const int i = first + below;
    if (i != skipped) best = better(best, {magnitude(column(i, 0)), i, 0});
  }
  const int busy_warps = smaller(warps, (column.rows() - first) / Block::warp_size + 1);
  auto& candidates = shared_of<T>(block).candidates;
  if (block.warp() < busy_warps) {
    best = block.reduce_warp(best, better);
    if (block.lane() == 0) candidates[block.warp()] = best;
  }
  block.sync();
  best = candidates[0];
  for (int warp = 1; warp < busy_warps; ++warp) best = better(best, candidates[warp]);
  block.sync();
  return best;
}

template <class T>
CONVOY_DEVICE CONVOY_NOINLINE void factor_lu(Block block, View<T> a, View<int> swaps) {
  for (int first = 0; first < a.cols(); first += step) {
    const int end = smaller(first + step, a.cols());
    for (int k = first; k < end; ++k) {
      const int best = find_largest<T>(block, cols_of(a, k, 1), k).row;
      if (block.thread() == 0) swaps[k] = best - k;
      if (best != k) {
        for (const int j : block.split(a.cols())) exchange(a(k, j), a(best, j));
        block.sync();
      }
      const T scale = magnitude(a(k, k)) >= smallest_divisor<T> ? reciprocal(a(k, k)) : T{1};
      for (const int below : block.split(a.rows() - k - 1)) {
        const int i = k + 1 + below;
        const T multiplier = a(i, k) *= scale;
        for (int j = k + 1; j < end; ++j) a(i, j) -= multiplier * a(k, j);
      }
      block.sync();
    }
    const View<T> upper = a.part(first, end, end - first, a.cols() - end);
    solve_unit_lower(block, a.part(first, first, end - first, end - first), upper);
    subtract_product<T>(block, a.part(end, first, a.rows() - end, end - first), {upper},
                        a.part(end, end, a.rows() - end, a.cols() - end));
  }
}

/// One warp, in shared memory, a lane for each row.
template <class T>
CONVOY_DEVICE void factor_cholesky_step(Block block, View<T> a, View<T> d) {
  auto& l = shared_of<T>(block).a;
  const int i = block.lane();
  for (int j = 0; j < a.cols(); ++j) {
    const bool has_element = i >= j && i < a.rows();
    T x = has_element ? a(i, j) : T{0};
    for (int k = 0; has_element && k < j; ++k) x -= l[k][i] * conjugate_if(true, l[k][j]);
    const Real<T> pivot = block.shuffle(real_part(x), j);
    const Real<T> root = pivot > 0 ? std::sqrt(pivot) : 1;
    if (i == j) d[j] = pivot;
    if (has_element) a(i, j) = l[j][i] = i == j ? T{root} : x * T{1 / root};
    block.sync_warp();
  }
}

template <class T>
CONVOY_DEVICE CONVOY_NOINLINE void factor_cholesky(Block block, View<T> a, View<T> d) {
  for (int first = 0; first < a.cols(); first += step) {
    const int size = smaller(step, a.cols() - first);
    const int end = first + size;
    const View<T> top = a.part(first, first, size, size);
    const View<T> below = a.part(end, first, a.rows() - end, size);
    if (block.warp() == 0) factor_cholesky_step(block, top, cols_of(d, first, size));
    block.sync();
    solve_on_right<T>(block, {{top, Op::adjoint}, Half::upper, Diagonal::stored}, below);
    subtract_product<T>(block, below, {below, Op::adjoint},
                        a.part(end, end, below.rows(), below.rows()), Wanted::lower);
  }
}

template <class T>
struct LdlFactorization {
  Block block;
  LdlStep<T> at;
  View<T> work;

  CONVOY_DEVICE int size() const { return at.a.rows(); }

  CONVOY_DEVICE void update_column(int col, int into) const {
    for (const int j : block.split(at.k)) work(j, 2) = at.weight(j, col);
    block.sync();
    for (const int below : block.split(size() - at.k)) {
      const int i = at.k + below;
      T x = at.given(i, col);
      for (int j = 0; j < at.k; ++j) x -= at.a(i, j) * work(j, 2);
      work(i, into) = x;
    }
    block.sync();
  }

  CONVOY_DEVICE void swap(int from, int to) const {
    if (from == to) return;
    block.sync();
    for (const int i : block.split(size())) at.swap(i, from, to);
    for (const int column : block.split(2)) exchange(work(from, column), work(to, column));
    block.sync();
  }

  CONVOY_DEVICE void store_single(int column, double tiny) {
    const int k = at.k++;
    const T pivot = raised_if_below(tiny, at.on_diagonal(work(k, column)));
    if (block.thread() == 0) {
      at.d(0, k) = pivot;
      at.d(1, k) = 0;
      at.a(k, k) = 1;
    }
    const T factor = reciprocal(pivot);
    for (const int below : block.split(size() - k - 1))
      at.a(k + 1 + below, k) = work(k + 1 + below, column) * factor;
    block.sync();
  }

  CONVOY_DEVICE void store_pair() {
    const int k = at.k;
    at.k += 2;
    if (block.thread() == 0) {
      at.d(0, k) = at.on_diagonal(work(k, 0));
      at.d(0, k + 1) = at.on_diagonal(work(k + 1, 1));
      at.d(1, k) = work(k + 1, 0);
      at.d(1, k + 1) = at.a(k + 1, k) = 0;
      at.a(k, k) = at.a(k + 1, k + 1) = 1;
    }
    block.sync();
    const auto inverse = at.pivots().pair_inverse(k);
    for (const int below : block.split(size() - at.k)) {
      const int i = at.k + below;
      inverse.apply(at.a(i, k) = work(i, 0), at.a(i, k + 1) = work(i, 1));
    }
    block.sync();
  }
};

template <class T>
CONVOY_DEVICE CONVOY_NOINLINE void factor_ldl(Block block, View<T> a, View<int> swaps, View<T> d,
                                              bool is_hermitian, double tiny, View<T> work) {
  LdlFactorization<T> ldl{block, {a, d, is_hermitian, 0}, work};
  while (ldl.at.k < a.rows()) {
    const int k = ldl.at.k;
    ldl.update_column(k, 0);
    const Candidate rival = find_largest<T>(block, cols_of(work, 0, 1), k + 1);
    const BunchKaufman rule{magnitude(work(k, 0)), rival.magnitude};
    auto choice = BunchKaufman::own;
    if (rule.needs_rival(tiny)) {
      ldl.update_column(rival.row, 1);
      choice = rule.choose(magnitude(work(rival.row, 1)),
                           find_largest<T>(block, cols_of(work, 1, 1), k, rival.row).magnitude);
    }
    const int from = choice == BunchKaufman::pair ? k + 1 : k;
    const int to = choice == BunchKaufman::own ? k : rival.row;
    if (block.thread() == 0) {
      swaps[k] = 0;
      swaps[from] = to - from;
    }
    ldl.swap(from, to);
    if (choice == BunchKaufman::pair) {
      ldl.store_pair();
    } else {
      ldl.store_single(choice == BunchKaufman::own ? 0 : 1, tiny);
    }
  }
}

}  // namespace convoy::dense::cuda
