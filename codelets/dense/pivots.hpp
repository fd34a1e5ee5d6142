// The rules for pivots, which a core and a GPU must share.
//
// The D of an LDLᵀ or LDLᴴ is stored in two rows: d(0, k) is D(k, k), and d(1, k) is D(k + 1, k),
// which is zero unless a 2 x 2 pivot starts at k. LU and Cholesky list their pivots in one row.
#pragma once

#include "dense/matrix.hpp"

namespace convoy::dense {

/// What takes the place of a pivot below `tiny`: about the root of the rounding error, which evens
/// out the change to the matrix and the growth that follows.
template <class T>
CONVOY_HOST_DEVICE Real<T> raised_size(double tiny) {
  return static_cast<Real<T>>(std::sqrt(tiny) / 32);
}

template <class T>
CONVOY_HOST_DEVICE T raised_if_below(double tiny, T pivot) {
  if (!(magnitude(pivot) < static_cast<Real<T>>(tiny))) return pivot;
  return real_part(pivot) < 0 ? -raised_size<T>(tiny) : raised_size<T>(tiny);
}

template <class T>
struct BlockDiagonal {
  View<const T> d;
  bool is_hermitian;

  CONVOY_HOST_DEVICE bool starts_pair(int k) const { return !(d(1, k) == T{0}); }
  CONVOY_HOST_DEVICE bool ends_pair(int k) const { return k > 0 && starts_pair(k - 1); }
  CONVOY_HOST_DEVICE T above(int k) const { return conjugate_if(is_hermitian, d(1, k)); }

  /// (l·D)(row, k)
  CONVOY_HOST_DEVICE T product(In<T> l, int row, int k) const {
    const T own = l(row, k) * d(0, k);
    if (starts_pair(k)) return own + l(row, k + 1) * d(1, k);
    return ends_pair(k) ? own + l(row, k - 1) * above(k - 1) : own;
  }

  /// Multiplies a row's two elements by the inverse of a 2 x 2 pivot.
  struct PairInverse {
    T elements[2][2];

    CONVOY_HOST_DEVICE void apply(T& first, T& second) const {
      const T was_first = first;
      first = was_first * elements[0][0] + second * elements[1][0];
      second = was_first * elements[0][1] + second * elements[1][1];
    }
  };

  CONVOY_HOST_DEVICE PairInverse pair_inverse(int k) const {
    const T scale = reciprocal(d(0, k) * d(0, k + 1) - d(1, k) * above(k));
    return {{{d(0, k + 1) * scale, T{0} - above(k) * scale},
             {T{0} - d(1, k) * scale, d(0, k) * scale}}};
  }
};

/// The choice of Bunch and Kaufman (1977), from magnitudes. The rival is the row with the largest
/// element below the diagonal.
struct BunchKaufman {
  enum Choice : std::uint8_t { own, rival, pair };
  static constexpr double alpha = 0.6404;

  double own_diagonal;
  double own_largest;

  CONVOY_HOST_DEVICE bool needs_rival(double tiny) const {
    return own_diagonal < alpha * own_largest && own_largest >= tiny;
  }
  CONVOY_HOST_DEVICE Choice choose(double rival_diagonal, double rival_largest) const {
    if (own_diagonal * rival_largest >= alpha * own_largest * own_largest) return own;
    return rival_diagonal >= alpha * rival_largest ? rival : pair;
  }
};

/// One step of a left-looking LDLᵀ. Columns before `k` hold L, and the rest are as they were given.
/// Each function handles one index, so that a core can loop over them and a block divide them.
template <class T>
struct LdlStep {
  View<T> a;
  View<T> d;
  bool is_hermitian;
  int k;

  CONVOY_HOST_DEVICE BlockDiagonal<T> pivots() const { return {d, is_hermitian}; }

  /// The updated column `col` is given(i, col) - Σ a(i, j)·weight(j, col) over j < k.
  CONVOY_HOST_DEVICE T given(int i, int col) const {
    return i >= col ? a(i, col) : conjugate_if(is_hermitian, a(col, i));
  }
  CONVOY_HOST_DEVICE T weight(int j, int col) const {
    return conjugate_if(is_hermitian, pivots().product(a, col, j));
  }

  /// Swaps unknowns `from` and `to`, where column `from` is about to be overwritten.
  CONVOY_HOST_DEVICE void swap(int i, int from, int to) const {
    if (i < k) exchange(a(from, i), a(to, i));
    if (i == to) a(to, to) = a(from, from);
    if (i > from && i < to) a(to, i) = conjugate_if(is_hermitian, a(i, from));
    if (i > to) a(i, to) = a(i, from);
  }

  CONVOY_HOST_DEVICE T on_diagonal(T x) const { return is_hermitian ? T{real_part(x)} : x; }
};

}  // namespace convoy::dense
