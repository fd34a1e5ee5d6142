#include "dense/cpu.hpp"

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>

// Highway compiles this file once for each instruction set, and picks one at run time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#define HWY_TARGET_INCLUDE "dense/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace convoy::dense::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Capped, so that the lane count is a constant and vectors fit in arrays.
using Tag = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Tag>;
constexpr Tag tag;
constexpr int lanes = static_cast<int>(hn::MaxLanes(tag));
/// Where the recursions end.
constexpr int leaf = 8;
/// Up to this many elements of `a`, it stays in cache without BLAS's packing.
constexpr int unpacked_elements = 96 * 96;

int split_point(int size) { return std::max(leaf, size / 2 / leaf * leaf); }

/// c -= a·b on the rows from `row`, held in registers. The last vector starts at `last_row`: where
/// the rows end inside it, it steps back over rows already done and leaves those alone.
template <int Vectors, int Cols>
HWY_INLINE void subtract_tile(ConstMatrix a, ConstMatrix b, Matrix c, int row, int last_row,
                              int col) {
  int rows[Vectors];
  Vector sums[Vectors][Cols];
  for (int v = 0; v < Vectors; ++v) {
    rows[v] = v + 1 < Vectors ? row + v * lanes : last_row;
    for (int j = 0; j < Cols; ++j) sums[v][j] = hn::Zero(tag);
  }
  for (int k = 0; k < a.cols(); ++k) {
    Vector left[Vectors];
    for (int v = 0; v < Vectors; ++v) left[v] = hn::LoadU(tag, &a(rows[v], k));
    for (int j = 0; j < Cols; ++j) {
      const Vector right = hn::Set(tag, b(k, col + j));
      for (int v = 0; v < Vectors; ++v) sums[v][j] = hn::MulAdd(left[v], right, sums[v][j]);
    }
  }
  const auto done = hn::FirstN(tag, row + (Vectors - 1) * lanes - last_row);
  for (int j = 0; j < Cols; ++j) {
    sums[Vectors - 1][j] = hn::IfThenZeroElse(done, sums[Vectors - 1][j]);
    for (int v = 0; v < Vectors; ++v) {
      double* target = &c(rows[v], col + j);
      hn::StoreU(hn::Sub(hn::LoadU(tag, target), sums[v][j]), tag, target);
    }
  }
}

template <int Cols>
HWY_INLINE void subtract_columns(ConstMatrix a, ConstMatrix b, Matrix c, int col) {
  const int last_row = c.rows() - lanes;
  int row = 0;
  for (; c.rows() - row > 2 * lanes; row += 3 * lanes) {
    subtract_tile<3, Cols>(a, b, c, row, std::min(row + 2 * lanes, last_row), col);
  }
  if (c.rows() - row > lanes) {
    subtract_tile<2, Cols>(a, b, c, row, last_row, col);
  } else if (c.rows() > row) {
    subtract_tile<1, Cols>(a, b, c, row, last_row, col);
  }
}

void subtract_product(ConstMatrix a, ConstMatrix b, Matrix c) {
  if (c.size() == 0 || a.cols() == 0) return;
  if (a.size() > unpacked_elements && c.cols() == 1) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, a.rows(), a.cols(), -1, a.data(), a.stride(), b.data(),
                1, 1, c.data(), 1);
  } else if (a.size() > unpacked_elements && c.cols() > leaf) {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, c.rows(), c.cols(), a.cols(), -1,
                a.data(), a.stride(), b.data(), b.stride(), 1, c.data(), c.stride());
  } else if (c.rows() >= lanes) {
    int col = 0;
    for (; col + 4 <= c.cols(); col += 4) subtract_columns<4>(a, b, c, col);
    for (; col < c.cols(); ++col) subtract_columns<1>(a, b, c, col);
  } else {
    for (int j = 0; j < c.cols(); ++j) {
      for (int i = 0; i < c.rows(); ++i) {
        double sum = 0;
        for (int k = 0; k < a.cols(); ++k) sum += a(i, k) * b(k, j);
        c(i, j) -= sum;
      }
    }
  }
}

template <int Size>
void solve_unit_lower_leaf(ConstMatrix lu, Matrix b) {
  if constexpr (Size > 1) {
    if (b.rows() < Size) return solve_unit_lower_leaf<Size - 1>(lu, b);
    for (int j = 0; j < b.cols(); ++j) {
      double x[Size];
      HWY_UNROLL(8)
      for (int i = 0; i < Size; ++i) {
        x[i] = b(i, j);
        HWY_UNROLL(8)
        for (int k = 0; k < i; ++k) x[i] -= lu(i, k) * x[k];
        b(i, j) = x[i];
      }
    }
  }
}

void solve_unit_lower(ConstMatrix lu, Matrix b) {
  const int size = b.rows();
  if (size <= leaf) return solve_unit_lower_leaf<leaf>(lu, b);
  const int half = split_point(size);
  const Matrix top = b.part(0, 0, half, b.cols());
  const Matrix bottom = b.part(half, 0, size - half, b.cols());
  solve_unit_lower(lu.part(0, 0, half, half), top);
  subtract_product(lu.part(half, 0, size - half, half), top, bottom);
  solve_unit_lower(lu.part(half, half, size - half, size - half), bottom);
}

void solve_upper(ConstMatrix lu, Matrix b) {
  const int size = b.rows();
  if (size <= leaf) {
    for (int j = 0; j < b.cols(); ++j) {
      for (int k = size - 1; k >= 0; --k) {
        const double x = b(k, j) /= lu(k, k);
        for (int i = 0; i < k; ++i) b(i, j) -= lu(i, k) * x;
      }
    }
    return;
  }
  const int half = split_point(size);
  const Matrix top = b.part(0, 0, half, b.cols());
  const Matrix bottom = b.part(half, 0, size - half, b.cols());
  solve_upper(lu.part(half, half, size - half, size - half), bottom);
  subtract_product(lu.part(0, half, half, size - half), bottom, top);
  solve_upper(lu.part(0, 0, half, half), top);
}

/// Column `col` of `b` becomes (itself - b[:, :col]·weights)·scale.
HWY_INLINE void eliminate_into(Matrix b, int col, const double* weights, double scale) {
  int i = 0;
  for (; i + lanes <= b.rows(); i += lanes) {
    Vector x = hn::LoadU(tag, &b(i, col));
    for (int k = 0; k < col; ++k) {
      x = hn::NegMulAdd(hn::LoadU(tag, &b(i, k)), hn::Set(tag, weights[k]), x);
    }
    hn::StoreU(hn::Mul(x, hn::Set(tag, scale)), tag, &b(i, col));
  }
  for (; i < b.rows(); ++i) {
    double x = b(i, col);
    for (int k = 0; k < col; ++k) x -= b(i, k) * weights[k];
    b(i, col) = x * scale;
  }
}

void solve_upper_on_right(ConstMatrix lu, Matrix b) {
  const int size = b.cols();
  if (size <= leaf) {
    for (int j = 0; j < size; ++j) eliminate_into(b, j, &lu(0, j), 1 / lu(j, j));
    return;
  }
  const int half = split_point(size);
  const Matrix left = b.part(0, 0, b.rows(), half);
  const Matrix right = b.part(0, half, b.rows(), size - half);
  solve_upper_on_right(lu.part(0, 0, half, half), left);
  subtract_product(left, lu.part(0, half, half, size - half), right);
  solve_upper_on_right(lu.part(half, half, size - half, size - half), right);
}

HWY_INLINE int index_of_largest(const double* x, int size) {
  Vector largest = hn::Zero(tag);
  int i = 0;
  for (; i + lanes <= size; i += lanes) largest = hn::Max(largest, hn::Abs(hn::LoadU(tag, x + i)));
  double magnitude = hn::GetLane(hn::MaxOfLanes(tag, largest));
  for (; i < size; ++i) magnitude = std::max(magnitude, std::abs(x[i]));
  for (i = 0; i < size; ++i) {
    if (std::abs(x[i]) == magnitude) return i;
  }
  return 0;  // NaN
}

/// Left-looking, so that each column is written twice and not once for every pivot before it.
void factor_leaf(Matrix a, int* pivots) {
  for (int j = 0; j < a.cols(); ++j) {
    for (int i = 1; i < j; ++i) {
      for (int k = 0; k < i; ++k) a(i, j) -= a(i, k) * a(k, j);
    }
    const int below = a.rows() - j;
    if (j > 0) eliminate_into(a.part(j, 0, below, j + 1), j, &a(0, j), 1);
    const int best = j + index_of_largest(&a(j, j), below);
    pivots[j] = best + 1;
    if (best != j) {
      for (int k = 0; k < a.cols(); ++k) std::swap(a(j, k), a(best, k));
    }
    if (std::abs(a(j, j)) >= std::numeric_limits<double>::min()) {
      eliminate_into(a.part(j + 1, j, below - 1, 1), 0, nullptr, 1 / a(j, j));
    }
  }
}

void factor(Matrix a, int* pivots) {
  if (a.cols() <= leaf) return factor_leaf(a, pivots);
  const int half = split_point(a.cols());
  const int rest = a.cols() - half;
  const Matrix lower_left = a.part(half, 0, a.rows() - half, half);
  const Matrix upper_right = a.part(0, half, half, rest);
  const Matrix lower_right = a.part(half, half, a.rows() - half, rest);
  factor(a.part(0, 0, a.rows(), half), pivots);
  swap_rows(a.part(0, half, a.rows(), rest), pivots, half);
  solve_unit_lower(a.part(0, 0, half, half), upper_right);
  subtract_product(lower_left, upper_right, lower_right);
  factor(lower_right, pivots + half);
  swap_rows(lower_left, pivots + half, rest);
  for (int k = half; k < a.cols(); ++k) pivots[k] += half;
}

}  // namespace convoy::dense::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::dense::cpu {

HWY_EXPORT(subtract_product);
HWY_EXPORT(solve_unit_lower);
HWY_EXPORT(solve_upper);
HWY_EXPORT(solve_upper_on_right);
HWY_EXPORT(factor);

void subtract_product(ConstMatrix a, ConstMatrix b, Matrix c) {
  HWY_DYNAMIC_DISPATCH(subtract_product)(a, b, c);
}

void solve_unit_lower(ConstMatrix lu, Matrix b) { HWY_DYNAMIC_DISPATCH(solve_unit_lower)(lu, b); }
void solve_upper(ConstMatrix lu, Matrix b) { HWY_DYNAMIC_DISPATCH(solve_upper)(lu, b); }

void solve_upper_on_right(ConstMatrix lu, Matrix b) {
  HWY_DYNAMIC_DISPATCH(solve_upper_on_right)(lu, b);
}

void factor(Matrix a, int* pivots) { HWY_DYNAMIC_DISPATCH(factor)(a, pivots); }

void swap_rows(Matrix a, const int* pivots, int count) {
  // After matching most pivots are on the diagonal already.
  int first = 0;
  while (first < count && pivots[first] == first + 1) ++first;
  while (count > first && pivots[count - 1] == count) --count;
  if (first == count) return;
  for (int j = 0; j < a.cols(); ++j) {
    for (int k = first; k < count; ++k) std::swap(a(k, j), a(pivots[k] - 1, j));
  }
}

SerialBlas::SerialBlas() : threads_before_(openblas_get_num_threads()) {
  openblas_set_num_threads(1);
}

SerialBlas::~SerialBlas() { openblas_set_num_threads(threads_before_); }

}  // namespace convoy::dense::cpu
#endif
