// Dense linear algebra by one thread block, with the meanings of cpu.hpp. Each routine needs a
// barrier before it if other threads wrote its input, and ends with one.
#pragma once

#include <cfloat>
#include <cmath>

#include "convoy/block.hpp"
#include "dense/matrix.hpp"

namespace convoy::dense::cuda {

/// The depth of a product's step, and the size of the triangles that one thread solves.
inline constexpr int step = 16;

struct Candidate {
  double magnitude;
  int row;
  int unused;
};

struct Shared {
  double a[step][product_tile_rows];
  double b[product_tile_cols][step + 1];  // Padded against bank conflicts.
  Candidate candidates[cuda_threads / Block::warp_size];
};
static_assert(sizeof(Shared) <= cuda_shared_bytes);

CONVOY_DEVICE inline int smaller(int a, int b) { return a < b ? a : b; }

/// For a tile of at most 64 x 32. A thread holds 4 x 4 of it, its rows 16 apart so that a warp's
/// loads and stores are contiguous.
CONVOY_DEVICE inline void subtract_tile(Block block, ConstMatrix a, ConstMatrix b, Matrix c) {
  auto& shared = block.shared<Shared>();
  const int row = block.thread() % 16;
  const int col = block.thread() / 16 * 4;
  double sums[4][4] = {};
  for (int first = 0; first < a.cols(); first += step) {
    const int depth = smaller(step, a.cols() - first);
    for (int at = block.thread(); at < depth * product_tile_rows; at += cuda_threads) {
      const int i = at % product_tile_rows;
      const int k = at / product_tile_rows;
      shared.a[k][i] = i < c.rows() ? a(i, first + k) : 0;
    }
    for (int at = block.thread(); at < step * product_tile_cols; at += cuda_threads) {
      const int k = at % step;
      const int j = at / step;
      shared.b[j][k] = k < depth && j < c.cols() ? b(first + k, j) : 0;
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

/// For one column of at most 64 rows, which two threads to a row sum half each.
CONVOY_DEVICE inline void subtract_vector(Block block, ConstMatrix a, ConstMatrix b, Matrix c) {
  const int row = block.warp() * 16 + block.lane() % 16;
  double sum = 0;
  if (row < c.rows()) {
    for (int k = block.lane() / 16; k < a.cols(); k += 2) sum += a(row, k) * b(k, 0);
  }
  sum += block.shuffle(sum, block.lane() ^ 16);
  if (row < c.rows() && block.lane() < 16) c(row, 0) -= sum;
}

/// Does tiles `first`, `first + stride`, ... so that several blocks can share a product.
CONVOY_DEVICE inline void subtract_product(Block block, ConstMatrix a, ConstMatrix b, Matrix c,
                                           int first = 0, int stride = 1) {
  const int tiles = product_tiles(c.rows(), c.cols());
  if (tiles == 0 || a.cols() == 0) return;
  const int tiles_down = parts_of(c.rows(), product_tile_rows);
  for (int tile = first; tile < tiles; tile += stride) {
    const int row = tile % tiles_down * product_tile_rows;
    const int col = tile / tiles_down * product_tile_cols;
    const int rows = smaller(product_tile_rows, c.rows() - row);
    const int cols = smaller(product_tile_cols, c.cols() - col);
    const ConstMatrix left = a.part(row, 0, rows, a.cols());
    const ConstMatrix right = b.part(0, col, b.rows(), cols);
    if (cols == 1) {
      subtract_vector(block, left, right, c.part(row, col, rows, cols));
    } else {
      subtract_tile(block, left, right, c.part(row, col, rows, cols));
    }
  }
  block.sync();
}

/// Puts the triangle in shared memory, filled up with the identity, so that the loops over it have
/// constant bounds and each thread's unknowns stay in registers.
CONVOY_DEVICE inline auto& stage_triangle(Block block, ConstMatrix lu, int first, int size) {
  auto& triangle = block.shared<Shared>().a;
  for (const int at : block.split(step * step)) {
    const int i = at % step;
    const int j = at / step;
    triangle[j][i] = i < size && j < size ? lu(first + i, first + j) : static_cast<double>(i == j);
  }
  block.sync();
  return triangle;
}

CONVOY_DEVICE inline void solve_unit_lower(Block block, ConstMatrix lu, Matrix b) {
  for (int first = 0; first < b.rows() && b.cols() > 0; first += step) {
    const int size = smaller(step, b.rows() - first);
    const auto& triangle = stage_triangle(block, lu, first, size);
    for (const int j : block.split(b.cols())) {
      double x[step];
      CONVOY_UNROLL
      for (int i = 0; i < step; ++i) {
        if (i >= size) break;
        x[i] = b(first + i, j);
        CONVOY_UNROLL
        for (int k = 0; k < i; ++k) x[i] -= triangle[k][i] * x[k];
        b(first + i, j) = x[i];
      }
    }
    block.sync();
    const int rest = b.rows() - first - size;
    subtract_product(block, lu.part(first + size, first, rest, size),
                     b.part(first, 0, size, b.cols()), b.part(first + size, 0, rest, b.cols()));
  }
}

CONVOY_DEVICE inline void solve_upper(Block block, ConstMatrix lu, Matrix b) {
  for (int first = (parts_of(b.rows(), step) - 1) * step; first >= 0; first -= step) {
    const int size = smaller(step, b.rows() - first);
    const auto& triangle = stage_triangle(block, lu, first, size);
    for (const int j : block.split(b.cols())) {
      double x[step];
      CONVOY_UNROLL
      for (int i = step - 1; i >= 0; --i) {
        x[i] = i < size ? b(first + i, j) : 0;
        CONVOY_UNROLL
        for (int k = i + 1; k < step; ++k) x[i] -= triangle[k][i] * x[k];
        x[i] /= triangle[i][i];
        if (i < size) b(first + i, j) = x[i];
      }
    }
    block.sync();
    subtract_product(block, lu.part(0, first, first, size), b.part(first, 0, size, b.cols()),
                     b.part(0, 0, first, b.cols()));
  }
}

CONVOY_DEVICE inline void solve_upper_on_right(Block block, ConstMatrix lu, Matrix b) {
  for (int first = 0; first < b.cols() && b.rows() > 0; first += step) {
    const int size = smaller(step, b.cols() - first);
    const auto& triangle = stage_triangle(block, lu, first, size);
    for (const int i : block.split(b.rows())) {
      double x[step];
      CONVOY_UNROLL
      for (int j = 0; j < step; ++j) {
        if (j >= size) break;
        x[j] = b(i, first + j);
        CONVOY_UNROLL
        for (int k = 0; k < j; ++k) x[j] -= x[k] * triangle[j][k];
        x[j] /= triangle[j][j];
        b(i, first + j) = x[j];
      }
    }
    block.sync();
    const int rest = b.cols() - first - size;
    subtract_product(block, b.part(0, first, b.rows(), size),
                     lu.part(first, first + size, size, rest),
                     b.part(0, first + size, b.rows(), rest));
  }
}

CONVOY_DEVICE inline void swap_in_column(Matrix a, int col, int row, int other) {
  const double kept = a(row, col);
  a(row, col) = a(other, col);
  a(other, col) = kept;
}

CONVOY_DEVICE inline void swap_rows(Block block, Matrix a, View<const int> pivots, int count) {
  for (const int j : block.split(a.cols())) {
    for (int k = 0; k < count; ++k) {
      if (pivots[k] != k + 1) swap_in_column(a, j, k, pivots[k] - 1);
    }
  }
  block.sync();
}

/// The first row of the largest magnitude in column `k`, from the diagonal down.
CONVOY_DEVICE inline int find_pivot(Block block, ConstMatrix a, int k) {
  const auto better = [](Candidate x, Candidate y) {
    return y.magnitude > x.magnitude || (y.magnitude == x.magnitude && y.row < x.row) ? y : x;
  };
  Candidate best{-1, k, 0};
  for (const int i : block.split(a.rows() - k)) best = better(best, {fabs(a(k + i, k)), k + i, 0});
  const int busy_warps = smaller(block.warps(), parts_of(a.rows() - k, Block::warp_size));
  auto& candidates = block.shared<Shared>().candidates;
  if (block.warp() < busy_warps) {
    best = block.reduce_warp(best, better);
    if (block.lane() == 0) candidates[block.warp()] = best;
  }
  block.sync();
  best = candidates[0];
  for (int warp = 1; warp < busy_warps; ++warp) best = better(best, candidates[warp]);
  return best.row;
}

CONVOY_DEVICE inline void factor(Block block, Matrix a, View<int> pivots) {
  for (int first = 0; first < a.cols(); first += step) {
    const int end = smaller(first + step, a.cols());
    for (int k = first; k < end; ++k) {
      const int best = find_pivot(block, a, k);
      if (block.thread() == 0) pivots[k] = best + 1;
      if (best != k) {
        for (const int j : block.split(a.cols())) swap_in_column(a, j, k, best);
        block.sync();
      }
      const double scale = fabs(a(k, k)) >= DBL_MIN ? 1 / a(k, k) : 1;
      for (const int below : block.split(a.rows() - k - 1)) {
        const int i = k + 1 + below;
        const double multiplier = a(i, k) *= scale;
        for (int j = k + 1; j < end; ++j) a(i, j) -= multiplier * a(k, j);
      }
      block.sync();
    }
    const Matrix upper = a.part(first, end, end - first, a.cols() - end);
    solve_unit_lower(block, a.part(first, first, end - first, end - first), upper);
    subtract_product(block, a.part(end, first, a.rows() - end, end - first), upper,
                     a.part(end, end, a.rows() - end, a.cols() - end));
  }
}

}  // namespace convoy::dense::cuda
