#include "dense/cpu.hpp"

#include <algorithm>
#include <utility>

#include "dense/blas.hpp"
#include "dense/simd.hpp"

namespace convoy::dense::cpu {
namespace {

/// Up to this size the left operand stays in cache without BLAS's packing.
constexpr std::size_t unpacked_bytes = std::size_t{72} << 10U;
/// A matrix-vector product reads this many columns side by side, which the prefetcher can follow.
constexpr int streams = 8;

int split_point(int size) { return std::max(leaf, size / 2 / leaf * leaf); }

template <class T>
bool is_worth_blas(In<T> a, View<T> c) {
  if (is_complex<T>) return c.rows() > 3 && c.cols() > 3 && 1.0 * a.size() * c.cols() > 1000;
  return a.size() * sizeof(T) > unpacked_bytes && c.cols() > leaf;
}

template <class T>
void subtract_matrix_vector(In<T> a, const Oriented<T>& x, View<T> c) {
  const int step = a.size() * sizeof(T) > unpacked_bytes ? streams : a.cols();
  for (int first = 0; first < a.cols(); first += step) {
    const int count = std::min(step, a.cols() - first);
    loops<T>().subtract_product(cols_of(a, first, count), x.part(first, 0, count, 1), c,
                                Wanted::all);
  }
}

template <class T>
void solve_unit_lower_leaf(In<T> lu, View<T> b) {
  for (int j = 0; j < b.cols(); ++j) {
    T x[leaf];
#pragma GCC unroll 8
    for (int i = 0; i < leaf; ++i) {
      if (i >= b.rows()) break;
      x[i] = b(i, j);
#pragma GCC unroll 8
      for (int k = 0; k < i; ++k) x[i] -= lu(i, k) * x[k];
      b(i, j) = x[i];
    }
  }
}

template <class T>
void scale(T* x, int size, T factor) {
  for (int i = 0; i < size; ++i) x[i] *= factor;
}

/// Left-looking, so that each column is written twice and not once for every pivot before it.
template <class T>
void factor_lu_leaf(View<T> a, View<int> swaps) {
  const Loops<T>& simd = loops<T>();
  for (int j = 0; j < a.cols(); ++j) {
    for (int i = 1; i < j; ++i) {
      for (int k = 0; k < i; ++k) a(i, j) -= a(i, k) * a(k, j);
    }
    const int below = a.rows() - j;
    if (j > 0) {
      simd.subtract_product(a.part(j, 0, below, j), {a.part(0, j, j, 1)}, a.part(j, j, below, 1),
                            Wanted::all);
    }
    swaps[j] = simd.index_of_largest(&a(j, j), below);
    for (int k = 0; swaps[j] > 0 && k < a.cols(); ++k) exchange(a(j, k), a(j + swaps[j], k));
    if (magnitude(a(j, j)) >= smallest_divisor<T>)
      scale(&a(j, j) + 1, below - 1, reciprocal(a(j, j)));
  }
}

template <class T>
void factor_cholesky_leaf(View<T> a, View<T> d) {
  for (int j = 0; j < a.cols(); ++j) {
    for (int k = 0; k < j; ++k) {
      const T weight = conjugate_if(true, a(j, k));
      for (int i = j; i < a.rows(); ++i) a(i, j) -= a(i, k) * weight;
    }
    const Real<T> pivot = real_part(a(j, j));
    d[j] = pivot;
    a(j, j) = pivot > 0 ? std::sqrt(pivot) : 1;
    scale(&a(j, j) + 1, a.rows() - j - 1, T{1 / real_part(a(j, j))});
  }
}

template <class T>
class LdlFactorization {
 public:
  LdlFactorization(LdlStep<T> step, View<int> swaps, double tiny, View<T> work)
      : step_(step), swaps_(swaps), tiny_(tiny), size_(step.a.rows()), work_(work) {}

  void run() {
    T* const own = &work_(0, 0);
    T* const rival = &work_(0, 1);
    while (step_.k < size_) {
      const int k = step_.k;
      update_column(k, own);
      const int row = k + 1 < size_ ? largest_from(own, k + 1) : k;
      const BunchKaufman rule{magnitude(own[k]), row > k ? magnitude(own[row]) : 0};
      auto choice = BunchKaufman::own;
      if (rule.needs_rival(tiny_)) {
        update_column(row, rival);
        const T diagonal = std::exchange(rival[row], T{0});
        choice = rule.choose(magnitude(diagonal), magnitude(rival[largest_from(rival, k)]));
        rival[row] = diagonal;
      }
      swaps_[k] = 0;
      if (choice != BunchKaufman::own) swap(choice == BunchKaufman::pair ? k + 1 : k, row);
      if (choice == BunchKaufman::pair) {
        store_pair(own, rival);
      } else {
        store_single(choice == BunchKaufman::own ? own : rival);
      }
    }
  }

 private:
  int largest_from(const T* x, int first) const {
    return first + loops<T>().index_of_largest(x + first, size_ - first);
  }

  void update_column(int col, T* result) {
    const int k = step_.k;
    for (int i = k; i < size_; ++i) result[i] = step_.given(i, col);
    for (int j = 0; j < k; ++j) work_(j, 2) = step_.weight(j, col);
    subtract_product<T>(step_.a.part(k, 0, size_ - k, k), {work_.part(0, 2, k, 1)},
                        View<T>(result + k, size_ - k));
  }

  void swap(int from, int to) {
    swaps_[from] = to - from;
    if (from == to) return;
    for (int i = 0; i < size_; ++i) step_.swap(i, from, to);
    for (const int column : {0, 1}) exchange(work_(from, column), work_(to, column));
  }

  void store_single(const T* column) {
    const int k = step_.k++;
    step_.d(0, k) = raised_if_below(tiny_, step_.on_diagonal(column[k]));
    step_.d(1, k) = 0;
    const T factor = reciprocal(step_.d(0, k));
    step_.a(k, k) = 1;
    for (int i = k + 1; i < size_; ++i) step_.a(i, k) = column[i] * factor;
  }

  void store_pair(T* first, T* second) {
    const int k = std::exchange(step_.k, step_.k + 2);
    step_.d(0, k) = step_.on_diagonal(first[k]);
    step_.d(0, k + 1) = step_.on_diagonal(second[k + 1]);
    step_.d(1, k) = first[k + 1];
    step_.d(1, k + 1) = step_.a(k + 1, k) = 0;
    step_.a(k, k) = step_.a(k + 1, k + 1) = 1;
    const auto inverse = step_.pivots().pair_inverse(k);
    for (int i = k + 2; i < size_; ++i) {
      inverse.apply(first[i], second[i]);
      step_.a(i, k) = first[i];
      step_.a(i, k + 1) = second[i];
    }
  }

  LdlStep<T> step_;
  View<int> swaps_;
  double tiny_;
  int size_;
  View<T> work_;
};

}  // namespace

template <class T>
void subtract_product(In<T> a, const Oriented<T>& b, View<T> c, Wanted wanted) {
  if (c.size() == 0 || a.cols() == 0) return;
  if (c.rows() == 1 && a.stride() == 1 && c.stride() == 1 && b.op != Op::adjoint)
    return loops<T>().subtract_row_product(a.data(), b, c.data());
  if (c.cols() == 1) return subtract_matrix_vector<T>(a, b, c);
  if (!is_worth_blas(a, c)) return loops<T>().subtract_product(a, b, c, wanted);
  // An OpenBLAS that is older than the processor takes vectors of half the width.
  if (!is_complex<T> && loops<T>().vector_bytes == 64 && !blas::has_avx512())
    return loops<T>().subtract_packed_product(a, b, c, wanted);
  if (wanted == Wanted::all) return blas::subtract_product(a, b, c);
  const bool is_square = a.data() == b.stored.data() && c.rows() == c.cols() &&
                         (is_complex<T> ? b.op == Op::adjoint : !b.is_plain());
  if (is_square) return blas::subtract_square(a, c);

  const int half = c.cols() <= 4 * leaf ? c.cols() : split_point(c.cols());
  const int rest = c.rows() - half;
  subtract_product(a.part(0, 0, half, a.cols()), b.part(0, 0, a.cols(), half),
                   c.part(0, 0, half, half), half < c.cols() ? Wanted::lower : Wanted::all);
  subtract_product(a.part(half, 0, rest, a.cols()), b.part(0, 0, a.cols(), half),
                   c.part(half, 0, rest, half));
  subtract_product(a.part(half, 0, rest, a.cols()), b.part(0, half, a.cols(), c.cols() - half),
                   c.part(half, half, rest, c.cols() - half), Wanted::lower);
}

template <class T>
void solve_on_right(const Triangle<T>& t, View<T> b) {
  if (b.size() == 0) return;
  if (b.rows() == 1 && b.stride() == 1 && t.matrix.op != Op::adjoint)
    return loops<T>().solve_row(t, b.data());
  if (b.cols() <= leaf) return loops<T>().solve_on_right(t, b);
  const int half = split_point(b.cols());
  const int sizes[] = {half, b.cols() - half};
  const int early = t.half == Half::upper ? 0 : 1;
  const int late = 1 - early;
  const View<T> solved = cols_of(b, early * half, sizes[early]);
  const View<T> rest = cols_of(b, late * half, sizes[late]);
  solve_on_right(t.part(early * half, sizes[early]), solved);
  subtract_product(solved, t.matrix.part(early * half, late * half, sizes[early], sizes[late]),
                   rest);
  solve_on_right(t.part(late * half, sizes[late]), rest);
}

template <class T>
void solve_unit_lower(In<T> lu, View<T> b) {
  const int size = b.rows();
  if (size <= leaf) return solve_unit_lower_leaf(lu, b);
  const int half = split_point(size);
  const View<T> top = b.part(0, 0, half, b.cols());
  const View<T> bottom = b.part(half, 0, size - half, b.cols());
  solve_unit_lower(lu.part(0, 0, half, half), top);
  subtract_product<T>(lu.part(half, 0, size - half, half), {top}, bottom);
  solve_unit_lower(lu.part(half, half, size - half, size - half), bottom);
}

template <class T>
void swap_rows(View<T> a, Swaps swaps) {
  // After matching most pivots are on the diagonal already.
  int first = 0;
  int end = swaps.size();
  while (first < end && swaps[first] == 0) ++first;
  while (end > first && swaps[end - 1] == 0) --end;
  for (int j = 0; first < end && j < a.cols(); ++j) {
    for (int k = first; k < end; ++k) exchange(a(k, j), a(k + swaps[k], j));
  }
}

template <class T>
void swap_cols(View<T> a, Swaps swaps, Direction direction) {
  for (int index = 0; index < swaps.size(); ++index) {
    const int k = direction == Direction::forward ? index : swaps.size() - 1 - index;
    if (swaps[k] != 0) std::swap_ranges(&a(0, k), &a(0, k) + a.rows(), &a(0, k + swaps[k]));
  }
}

template <class T>
void divide(View<T> a, BlockDiagonal<T> pivots) {
  for (int k = 0; k < a.cols(); ++k) {
    if (pivots.starts_pair(k)) {
      const auto inverse = pivots.pair_inverse(k++);
      for (int i = 0; i < a.rows(); ++i) inverse.apply(a(i, k - 1), a(i, k));
    } else if (a.rows() == 1) {
      a(0, k) *= reciprocal(pivots.d(0, k));
    } else {
      scale(&a(0, k), a.rows(), reciprocal(pivots.d(0, k)));
    }
  }
}

template <class T>
void multiply(In<T> a, BlockDiagonal<T> pivots, View<T> product) {
  for (int k = 0; k < a.cols(); ++k) {
    const int other = pivots.starts_pair(k) ? k + 1 : k - (pivots.ends_pair(k) ? 1 : 0);
    const T own = pivots.d(0, k);
    const T coupling = other < k ? pivots.above(other) : pivots.d(1, k);
    T* __restrict column = &product(0, k);
    for (int i = 0; i < a.rows(); ++i) column[i] = a(i, k) * own + a(i, other) * coupling;
  }
}

template <class T>
void factor_lu(View<T> a, View<int> swaps) {
  if (a.cols() <= leaf) return factor_lu_leaf(a, swaps);
  const int half = split_point(a.cols());
  const int rest = a.cols() - half;
  const View<T> lower_left = a.part(half, 0, a.rows() - half, half);
  const View<T> upper_right = a.part(0, half, half, rest);
  const View<T> lower_right = a.part(half, half, a.rows() - half, rest);
  const View<int> early(swaps.data(), half);
  const View<int> late(swaps.data() + half, rest);
  factor_lu(cols_of(a, 0, half), early);
  swap_rows(cols_of(a, half, rest), early);
  solve_unit_lower(a.part(0, 0, half, half), upper_right);
  subtract_product<T>(lower_left, {upper_right}, lower_right);
  factor_lu(lower_right, late);
  swap_rows(lower_left, late);
}

template <class T>
void factor_cholesky(View<T> a, View<T> d) {
  if (a.cols() <= leaf) return factor_cholesky_leaf(a, d);
  const int half = split_point(a.cols());
  const int rest = a.cols() - half;
  const View<T> top = a.part(0, 0, half, half);
  const View<T> below = a.part(half, 0, rest, half);
  factor_cholesky(top, cols_of(d, 0, half));
  solve_on_right<T>({{top, Op::adjoint}, Half::upper, Diagonal::stored}, below);
  subtract_product<T>(below, {below, Op::adjoint}, a.part(half, half, rest, rest), Wanted::lower);
  factor_cholesky(a.part(half, half, rest, rest), cols_of(d, half, rest));
}

template <class T>
void factor_ldl(View<T> a, View<int> swaps, View<T> d, bool is_hermitian, double tiny,
                View<T> work) {
  LdlFactorization<T>({a, d, is_hermitian, 0}, swaps, tiny, work).run();
}

#define CONVOY_INSTANTIATE(T)                                                 \
  template void subtract_product(In<T>, const Oriented<T>&, View<T>, Wanted); \
  template void solve_on_right(const Triangle<T>&, View<T>);                  \
  template void solve_unit_lower(In<T>, View<T>);                             \
  template void swap_rows(View<T>, Swaps);                                    \
  template void swap_cols(View<T>, Swaps, Direction);                         \
  template void divide(View<T>, BlockDiagonal<T>);                            \
  template void multiply(In<T>, BlockDiagonal<T>, View<T>);                   \
  template void factor_lu(View<T>, View<int>);                                \
  template void factor_cholesky(View<T>, View<T>);                            \
  template void factor_ldl(View<T>, View<int>, View<T>, bool, double, View<T>)
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::dense::cpu
