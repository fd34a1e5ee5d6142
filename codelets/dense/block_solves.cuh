// Triangular solves by one thread block: products off the diagonal, and substitution on it.
// Multiplying by inverted diagonal blocks would do twice their arithmetic, and is not stable.
#pragma once

#include "convoy/dense/tile_product.hpp"
#include "dense/team.cuh"
#include "dense/tiling.hpp"

namespace convoy::dense::cuda {

/// Substitution through a triangle of at most Tile::cols, for at most 64 systems in shared memory.
/// A thread takes a few unknowns of one system into its registers at a time.
template <class Tile>
class StripSolver {
 public:
  using T = typename Tile::Scalar;

  CONVOY_ROUTINE StripSolver(Team block, Triangle<T> t)
      : block_(block), size_(t.matrix.rows()), is_reversed_(t.half == Half::lower) {
    const int padded = parts_of(size_, step) * step;
    const int along = block.thread() % Tile::cols;
    // Several loads go before the first store, behind which they would wait one by one.
    constexpr int hop = Tile::threads / Tile::cols;
    constexpr int together =
        smaller(Tile::cols / hop, sizeof(T) == 16 ? 1 : (is_complex<T> ? 4 : 8));
    CONVOY_ROLLED
    for (int other = block.thread() / Tile::cols; other < padded && along < padded;
         other += together * hop) {
      const auto for_each = [&](auto visit) {
        CONVOY_UNROLL
        for (int u = 0; u < together; ++u) {
          visit(u, t.matrix.is_plain() ? along : other + u * hop,
                t.matrix.is_plain() ? other + u * hop : along);
        }
      };
      T values[together];
      for_each([&](int u, int k, int j) {
        const bool is_stored = j < size_ && (k < j || (k == j && t.diagonal == Diagonal::stored));
        values[u] = is_stored ? t.matrix(place(k), place(j)) : T(k == j ? 1 : 0);
      });
      for_each([&](int u, int k, int j) {
        if (k <= j && j < padded) weights(k / step, j / step)[k % step][j % step] = values[u];
      });
    }
  }

  CONVOY_INLINED T& operator()(int system, int unknown) const {
    return strip().x[place(unknown)][system];
  }

  /// Starts and ends with a barrier.
  CONVOY_ROUTINE void solve(int systems) const {
    block_.sync();
    if (const int j = block_.thread(); j < size_) {
      T& diagonal = weights(j / step, j / step)[j % step][j % step];
      diagonal = reciprocal(diagonal);
    }
    const int system = block_.thread() % 64;
    const int own = system < systems ? block_.thread() / 64 : Tile::cols;
    block_.sync();
    CONVOY_ROLLED
    for (int part = 0; part * step < size_; ++part) {
      if (own == 0) {
        change(system, part, [&](T(&x)[step]) {
          CONVOY_UNROLL
          for (int k = 0; k < step; ++k) {
            x[k] *= weights(part, part)[k][k];
            CONVOY_UNROLL
            for (int j = k + 1; j < step; ++j) x[j] -= x[k] * weights(part, part)[k][j];
          }
        });
      }
      block_.sync();
      if ((part + 1) * step >= size_) return;
      CONVOY_ROLLED
      for (int later = part + 1 + own; later * step < size_; later += Tile::threads / 64) {
        change(system, later, [&](T(&x)[step]) {
          CONVOY_UNROLL_BY(2)
          for (int k = 0; k < step; ++k) {
            const T known = strip().x[part * step + k][system];
            CONVOY_UNROLL
            for (int j = 0; j < step; ++j) x[j] -= known * weights(part, later)[k][j];
          }
        });
      }
      block_.sync();
    }
  }

 private:
  static constexpr int step = Tile::Strip::step;

  template <class Change>
  CONVOY_INLINED void change(int system, int part, Change in_registers) const {
    T x[step];
    CONVOY_UNROLL
    for (int j = 0; j < step; ++j)
      x[j] = part * step + j < size_ ? strip().x[part * step + j][system] : T{0};
    in_registers(x);
    CONVOY_UNROLL
    for (int j = 0; j < step; ++j) strip().x[part * step + j][system] = x[j];
  }

  CONVOY_INLINED typename Tile::Strip& strip() const {
    return block_.shared<typename Tile::Strip>();
  }
  CONVOY_INLINED auto& weights(int down, int across) const {
    return strip().weights[across * (across + 1) / 2 + down];
  }
  /// A lower triangle is an upper one from its other end.
  CONVOY_INLINED int place(int unknown) const {
    return is_reversed_ ? size_ - 1 - unknown : unknown;
  }

  Team block_;
  int size_;
  bool is_reversed_;
};

/// The next `size` unknowns of a substitution that has `done` of `all`, and where those lie.
struct SolveStep {
  int first;
  int size;
  int first_known;

  CONVOY_INLINED SolveStep(Half half, int all, int done, int longest)
      : size(smaller(longest, all - done)), first_known(half == Half::upper ? 0 : all - done) {
    first = half == Half::upper ? done : first_known - size;
  }
};

template <class Tile, class T>
CONVOY_ROUTINE void solve_on_right(Team block, Triangle<T> t, View<T> b) {
  static_assert(Tile::rows == 64);
  CONVOY_ROLLED
  for (int top = 0; top < b.rows(); top += 64) {
    const int rows = smaller(64, b.rows() - top);
    CONVOY_ROLLED
    for (int done = 0; done < b.cols(); done += Tile::cols) {
      const SolveStep next(t.half, b.cols(), done, Tile::cols);
      const View<T> own = b.part(top, next.first, rows, next.size);
      TileProduct<Tile> product(block, own);
      if (done > 0) {
        product.subtract(b.part(top, next.first_known, rows, done),
                         t.matrix.part(next.first_known, next.first, done, next.size));
      }
      const StripSolver<Tile> strip(block, t.part(next.first, next.size));
      product.for_each(rows, next.size, [&](int i, int j, T value) { strip(i, j) = value; });
      strip.solve(rows);
      const int i = block.thread() % 64;
      for (int j = block.thread() / 64; j < next.size && i < rows; j += Tile::threads / 64)
        own(i, j) = strip(i, j);
      block.sync();
    }
  }
}

template <class Tile, class T>
CONVOY_ROUTINE void solve_unit_lower(Team block, In<T> lu, View<T> b) {
  const Triangle<T> transposed{{lu, Op::transposed}, Half::upper, Diagonal::ones};
  CONVOY_ROLLED
  for (int left = 0; left < b.cols(); left += Tile::cols) {
    const int cols = smaller(Tile::cols, b.cols() - left);
    CONVOY_ROLLED
    for (int done = 0; done < b.rows(); done += Tile::cols) {
      const int size = smaller(Tile::cols, b.rows() - done);
      const View<T> own = b.part(done, left, size, cols);
      TileProduct<Tile> product(block, own);
      if (done > 0) product.subtract(lu.part(done, 0, size, done), {b.part(0, left, done, cols)});
      const StripSolver<Tile> strip(block, transposed.part(done, size));
      product.for_each(size, cols, [&](int i, int j, T value) { strip(j, i) = value; });
      strip.solve(cols);
      const int i = block.thread() % Tile::cols;
      for (int j = block.thread() / Tile::cols; j < cols && i < size;
           j += Tile::threads / Tile::cols) {
        own(i, j) = strip(j, i);
      }
      block.sync();
    }
  }
}

}  // namespace convoy::dense::cuda
