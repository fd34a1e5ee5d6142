// Products and triangular solves by one thread block, with the meanings of cpu.hpp. Each routine
// needs a barrier before it if other threads wrote its input, and ends with one.
//
// The large ones are not inlined: a kernel calls each from many places, and would otherwise take
// minutes to compile and the registers of all of them at once.
#pragma once

#include "convoy/block.hpp"
#include "dense/pivots.hpp"

namespace convoy::dense::cuda {

/// The depth of a product's step, and the size of the triangles that one thread solves.
inline constexpr int step = 16;
inline constexpr int warps = cuda_threads / Block::warp_size;

struct Candidate {
  double magnitude;
  int row;
  int unused;
};

template <class T>
struct Shared {
  T a[step][product_tile_rows];
  T b[product_tile_cols][step + 1];  // Padded against bank conflicts.
  Candidate candidates[warps];
};

template <class T>
CONVOY_DEVICE Shared<T>& shared_of(Block block) {
  static_assert(sizeof(Shared<T>) <= cuda_shared_bytes<T>);
  return block.shared<Shared<T>>();
}

/// For a tile of at most 64 x 32. A thread holds 4 x 4 of it, its rows 16 apart so that a warp's
/// loads and stores are contiguous.
template <class T>
CONVOY_DEVICE void subtract_tile(Block block, In<T> a, Oriented<T> b, View<T> c) {
  auto& shared = shared_of<T>(block);
  const int row = block.thread() % 16;
  const int col = block.thread() / 16 * 4;
  T sums[4][4] = {};
  for (int first = 0; first < a.cols(); first += step) {
    const int depth = smaller(step, a.cols() - first);
    for (int at = block.thread(); at < depth * product_tile_rows; at += cuda_threads) {
      const int i = at % product_tile_rows;
      const int k = at / product_tile_rows;
      shared.a[k][i] = i < c.rows() ? a(i, first + k) : T{0};
    }
    for (int at = block.thread(); at < step * product_tile_cols; at += cuda_threads) {
      const int k = b.is_plain() ? at % step : at / product_tile_cols;
      const int j = b.is_plain() ? at / step : at % product_tile_cols;
      shared.b[j][k] = k < depth && j < c.cols() ? b(first + k, j) : T{0};
    }
    block.sync();
    for (int k = 0; k < depth && col < c.cols(); ++k) {
      CONVOY_UNROLL
      for (int j = 0; j < 4; ++j) {
        CONVOY_UNROLL
        for (int i = 0; i < 4; ++i) sums[i][j] += shared.a[k][row + 16 * i] * shared.b[col + j][k];
      }
    }
    block.sync();
  }
  CONVOY_UNROLL
  for (int j = 0; j < 4; ++j) {
    CONVOY_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (row + 16 * i < c.rows() && col + j < c.cols()) c(row + 16 * i, col + j) -= sums[i][j];
    }
  }
}

/// For one row of at most 32 columns. Four threads sum each, laid out along b's memory.
template <class T>
CONVOY_DEVICE void subtract_row(Block block, In<T> a, Oriented<T> b, View<T> c) {
  auto& partial = shared_of<T>(block).b;
  const int col = b.is_plain() ? block.thread() / warps : block.lane();
  const int share = b.is_plain() ? block.thread() % warps : block.warp();
  T sum = 0;
  for (int k = share; col < c.cols() && k < a.cols(); k += warps) sum += a(0, k) * b(k, col);
  partial[col][share] = sum;
  block.sync();
  if (const int j = block.thread(); j < c.cols())
    c(0, j) -= (partial[j][0] + partial[j][1]) + (partial[j][2] + partial[j][3]);
  block.sync();
}

/// Does tiles `first`, `first + stride`, ... so that several blocks can share a product.
template <class T>
CONVOY_DEVICE CONVOY_NOINLINE void subtract_product(Block block, In<T> a, Oriented<T> b, View<T> c,
                                                    Wanted wanted = Wanted::all, int first = 0,
                                                    int stride = 1) {
  const int tiles = product_tiles(c.rows(), c.cols());
  if (tiles == 0 || a.cols() == 0) return;
  const int tiles_down = parts_of(c.rows(), product_tile_rows);
  for (int tile = first; tile < tiles; tile += stride) {
    const int row = tile % tiles_down * product_tile_rows;
    const int col = tile / tiles_down * product_tile_cols;
    const int rows = smaller(product_tile_rows, c.rows() - row);
    const int cols = smaller(product_tile_cols, c.cols() - col);
    if (wanted == Wanted::lower && row + rows <= col) continue;
    const In<T> left = a.part(row, 0, rows, a.cols());
    const Oriented<T> right = b.part(0, col, a.cols(), cols);
    if (rows == 1) {
      subtract_row(block, left, right, c.part(row, col, rows, cols));
    } else {
      subtract_tile(block, left, right, c.part(row, col, rows, cols));
    }
  }
  block.sync();
}

/// Solves `count` systems with a triangle of at most `step`, a thread for each. `element(i, j)` is
/// unknown j of system i. The triangle goes to shared memory as an upper one with reciprocals on
/// its diagonal, so that the loops have constant bounds and the unknowns stay in registers.
template <class T, class Element>
CONVOY_DEVICE void substitute(Block block, Triangle<T> t, int count, Element element) {
  const int size = t.matrix.rows();
  const auto place = [&](int j) { return t.half == Half::upper ? j : size - 1 - j; };
  auto& weights = shared_of<T>(block).a;
  for (const int at : block.split(size * step)) {
    const int k = at % step;
    const int j = at / step;
    if (k < j) weights[j][k] = t.matrix(place(k), place(j));
    if (k == j)
      weights[j][j] =
          t.diagonal == Diagonal::ones ? T{1} : reciprocal(t.matrix(place(j), place(j)));
  }
  block.sync();
  for (const int i : block.split(count)) {
    T x[step];
    CONVOY_UNROLL
    for (int j = 0; j < step; ++j) {
      if (j >= size) break;
      x[j] = element(i, place(j));
      CONVOY_UNROLL
      for (int k = 0; k < j; ++k) x[j] -= x[k] * weights[j][k];
      element(i, place(j)) = x[j] *= weights[j][j];
    }
  }
  block.sync();
}

template <class T>
CONVOY_DEVICE CONVOY_NOINLINE void solve_on_right(Block block, Triangle<T> t, View<T> b) {
  for (int done = 0; done < b.cols() && b.rows() > 0; done += step) {
    const int size = smaller(step, b.cols() - done);
    const int rest = b.cols() - done - size;
    const int first = t.half == Half::upper ? done : rest;
    const int first_of_rest = t.half == Half::upper ? done + size : 0;
    const View<T> solved = cols_of(b, first, size);
    substitute(block, t.part(first, size), b.rows(),
               [&](int i, int j) -> T& { return solved(i, j); });
    subtract_product(block, solved, t.matrix.part(first, first_of_rest, size, rest),
                     cols_of(b, first_of_rest, rest));
  }
}

template <class T>
CONVOY_DEVICE CONVOY_NOINLINE void solve_unit_lower(Block block, In<T> lu, View<T> b) {
  const Triangle<T> transposed{{lu, Op::transposed}, Half::upper, Diagonal::ones};
  for (int first = 0; first < b.rows() && b.cols() > 0; first += step) {
    const int size = smaller(step, b.rows() - first);
    const int rest = b.rows() - first - size;
    const View<T> solved = b.part(first, 0, size, b.cols());
    substitute(block, transposed.part(first, size), b.cols(),
               [&](int j, int i) -> T& { return solved(i, j); });
    subtract_product<T>(block, lu.part(first + size, first, rest, size), {solved},
                        b.part(first + size, 0, rest, b.cols()));
  }
}

template <class T>
CONVOY_DEVICE void swap_rows(Block block, View<T> a, Swaps swaps) {
  for (const int j : block.split(a.cols())) {
    for (int k = 0; k < swaps.size(); ++k) {
      if (swaps[k] != 0) exchange(a(k, j), a(k + swaps[k], j));
    }
  }
  block.sync();
}

template <class T>
CONVOY_DEVICE void swap_cols(Block block, View<T> a, Swaps swaps, Direction direction) {
  for (const int i : block.split(a.rows())) {
    for (int index = 0; index < swaps.size(); ++index) {
      const int k = direction == Direction::forward ? index : swaps.size() - 1 - index;
      if (swaps[k] != 0) exchange(a(i, k), a(i, k + swaps[k]));
    }
  }
  block.sync();
}

template <class T>
CONVOY_DEVICE CONVOY_NOINLINE void divide(Block block, View<T> a, BlockDiagonal<T> pivots) {
  for (const int at : block.split(a.size())) {
    const int i = at % a.rows();
    const int k = at / a.rows();
    if (pivots.starts_pair(k)) {
      pivots.pair_inverse(k).apply(a(i, k), a(i, k + 1));
    } else if (!pivots.ends_pair(k)) {
      a(i, k) *= reciprocal(pivots.d(0, k));
    }
  }
  block.sync();
}

template <class T>
CONVOY_DEVICE void multiply(Block block, In<T> a, BlockDiagonal<T> pivots, View<T> product) {
  for (const int at : block.split(a.size())) {
    const int i = at % a.rows();
    product(i, at / a.rows()) = pivots.product(a, i, at / a.rows());
  }
  block.sync();
}

}  // namespace convoy::dense::cuda
