#include "dense/simd.hpp"

#include <algorithm>
#include <cstddef>
#include <tuple>

// Highway compiles this file once for each instruction set, and picks one at run time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#define HWY_TARGET_INCLUDE "dense/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace convoy::dense::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Capped, so that the lane count is a constant and vectors fit in arrays.
template <class T>
constexpr int widest = static_cast<int>(hn::MaxLanes(hn::CappedTag<T, 64 / sizeof(T)>{}));

/// c -= a·b for real numbers and at least `Lanes` rows.
template <class T, int Lanes>
struct Product {
  using Tag = hn::CappedTag<T, Lanes>;
  using Vector = hn::Vec<Tag>;

  View<const T> a;
  const T* b;
  std::ptrdiff_t b_down;
  std::ptrdiff_t b_across;
  View<T> c;

  /// The rows from `row`, held in registers. The last vector starts at `last_row`: where the rows
  /// end inside it, it steps back over rows already done and leaves those alone.
  template <int Vectors, int Cols>
  HWY_INLINE void tile(int row, int last_row, int col) const {
    const Tag tag;
    int rows[Vectors];
    Vector sums[Vectors][Cols];
    for (int v = 0; v < Vectors; ++v) {
      rows[v] = v + 1 < Vectors ? row + v * Lanes : last_row;
      for (int j = 0; j < Cols; ++j) sums[v][j] = hn::Zero(tag);
    }
    const T* weights = b + col * b_across;
    for (int k = 0; k < a.cols(); ++k, weights += b_down) {
      Vector left[Vectors];
      for (int v = 0; v < Vectors; ++v) left[v] = hn::LoadU(tag, &a(rows[v], k));
      for (int j = 0; j < Cols; ++j) {
        const Vector right = hn::Set(tag, weights[j * b_across]);
        for (int v = 0; v < Vectors; ++v) sums[v][j] = hn::MulAdd(left[v], right, sums[v][j]);
      }
    }
    const auto done = hn::FirstN(tag, row + (Vectors - 1) * Lanes - last_row);
    for (int j = 0; j < Cols; ++j) {
      sums[Vectors - 1][j] = hn::IfThenZeroElse(done, sums[Vectors - 1][j]);
      // All loads come first: one that overlaps an earlier store would wait for it.
      for (int v = 0; v < Vectors; ++v)
        sums[v][j] = hn::Sub(hn::LoadU(tag, &c(rows[v], col + j)), sums[v][j]);
      for (int v = Vectors - 1; v >= 0; --v) hn::StoreU(sums[v][j], tag, &c(rows[v], col + j));
    }
  }

  template <int Cols>
  HWY_INLINE void columns(int row, int col) const {
    const int last_row = c.rows() - Lanes;
    if constexpr (Lanes == widest<T>) {
      for (; c.rows() - row > 2 * Lanes; row += 3 * Lanes)
        tile<3, Cols>(row, std::min(row + 2 * Lanes, last_row), col);
    }
    if (c.rows() - row > Lanes) {
      tile<2, Cols>(row, last_row, col);
    } else if (c.rows() > row) {
      tile<1, Cols>(row, last_row, col);
    }
  }

  HWY_INLINE void run(Wanted wanted) const {
    if constexpr (Lanes > 1) {
      if (c.rows() < Lanes) return Product<T, Lanes / 2>{a, b, b_down, b_across, c}.run(wanted);
    }
    const int slope = wanted == Wanted::lower ? 1 : 0;
    int col = 0;
    for (; col + 4 <= c.cols(); col += 4) columns<4>(slope * col, col);
    for (; col < c.cols(); ++col) columns<1>(slope * col, col);
  }
};

template <class T>
void subtract_product(const View<const T>& a, const Oriented<T>& b, const View<T>& c,
                      Wanted wanted) {
  if constexpr (is_complex<T>) {
    for (int j = 0; j < c.cols(); ++j) {
      T* __restrict target = &c(0, j);
      for (int k = 0; k < a.cols(); ++k) {
        const T weight = b(k, j);
        for (int i = wanted == Wanted::lower ? j : 0; i < c.rows(); ++i)
          target[i] -= a(i, k) * weight;
      }
    }
  } else {
    const int stride = b.stored.stride();
    Product<T, widest<T>>{a, b.stored.data(), b.is_plain() ? 1 : stride, b.is_plain() ? stride : 1,
                          c}
        .run(wanted);
  }
}

template <int Cols, class T>
HWY_INLINE void subtract_some_dots(const T* x, View<const T> b, T* c, int col) {
  T sums[Cols] = {};
  int i = 0;
  if constexpr (!is_complex<T>) {
    const hn::CappedTag<T, widest<T>> tag;
    if (b.rows() >= 2 * widest<T>) {
      hn::Vec<decltype(tag)> partial[Cols];
      for (auto& sum : partial) sum = hn::Zero(tag);
      for (; i + widest<T> <= b.rows(); i += widest<T>) {
        for (int j = 0; j < Cols; ++j)
          partial[j] =
              hn::MulAdd(hn::LoadU(tag, x + i), hn::LoadU(tag, &b(i, col + j)), partial[j]);
      }
      for (int j = 0; j < Cols; ++j) sums[j] = hn::GetLane(hn::SumOfLanes(tag, partial[j]));
    }
  }
  for (; i < b.rows(); ++i) {
    for (int j = 0; j < Cols; ++j) sums[j] += x[i] * b(i, col + j);
  }
  for (int j = 0; j < Cols; ++j) c[col + j] -= sums[j];
}

template <class T>
void subtract_dots(const T* x, const View<const T>& b, T* c) {
  int col = 0;
  for (; col + 4 <= b.cols(); col += 4) subtract_some_dots<4>(x, b, c, col);
  for (; col < b.cols(); ++col) subtract_some_dots<1>(x, b, c, col);
}

/// A triangle as an upper one, with reciprocals on its diagonal. A lower one is turned round.
template <class T>
struct LeafSolve {
  T weights[leaf][leaf];
  T* columns[leaf];
  int size;

  HWY_INLINE LeafSolve(const Triangle<T>& t, View<T> b) : size(b.cols()) {
    const auto place = [&](int j) { return t.half == Half::upper ? j : size - 1 - j; };
    for (int j = 0; j < size; ++j) {
      columns[j] = &b(0, place(j));
      for (int k = 0; k < j; ++k) weights[j][k] = t.matrix(place(k), place(j));
      weights[j][j] =
          t.diagonal == Diagonal::ones ? T{1} : reciprocal(t.matrix(place(j), place(j)));
    }
  }

  /// `Vectors` at a time, whose chains of dependent operations then overlap.
  template <int Vectors>
  HWY_INLINE void solve_vectors(int& row, int rows) const {
    const hn::CappedTag<T, widest<T>> tag;
    for (; row + Vectors * widest<T> <= rows; row += Vectors * widest<T>) {
      for (int j = 0; j < size; ++j) {
        hn::Vec<decltype(tag)> x[Vectors];
        for (int v = 0; v < Vectors; ++v) x[v] = hn::LoadU(tag, columns[j] + row + v * widest<T>);
        for (int k = 0; k < j; ++k) {
          for (int v = 0; v < Vectors; ++v) {
            x[v] = hn::NegMulAdd(hn::LoadU(tag, columns[k] + row + v * widest<T>),
                                 hn::Set(tag, weights[j][k]), x[v]);
          }
        }
        for (int v = 0; v < Vectors; ++v) {
          hn::StoreU(hn::Mul(x[v], hn::Set(tag, weights[j][j])), tag,
                     columns[j] + row + v * widest<T>);
        }
      }
    }
  }
};

template <class T>
void solve_on_right(const Triangle<T>& t, const View<T>& b) {
  const LeafSolve<T> solve(t, b);
  int first_row = 0;
  if constexpr (!is_complex<T>) {
    solve.template solve_vectors<4>(first_row, b.rows());
    solve.template solve_vectors<1>(first_row, b.rows());
  }
  for (int row = first_row; row < b.rows(); ++row) {
    for (int j = 0; j < solve.size; ++j) {
      T x = solve.columns[j][row];
      for (int k = 0; k < j; ++k) x -= solve.columns[k][row] * solve.weights[j][k];
      solve.columns[j][row] = x * solve.weights[j][j];
    }
  }
}

template <class T>
int index_of_largest(const T* x, int size) {
  Real<T> largest = 0;
  int i = 0;
  if constexpr (!is_complex<T>) {
    const hn::CappedTag<T, widest<T>> tag;
    auto lanes = hn::Zero(tag);
    for (; i + widest<T> <= size; i += widest<T>)
      lanes = hn::Max(lanes, hn::Abs(hn::LoadU(tag, x + i)));
    largest = hn::GetLane(hn::MaxOfLanes(tag, lanes));
  }
  for (; i < size; ++i) largest = std::max(largest, magnitude(x[i]));
  for (i = 0; i < size; ++i) {
    if (magnitude(x[i]) == largest) return i;
  }
  return 0;  // NaN
}

template <class T>
constexpr Loops<T> loops_of{subtract_product<T>, subtract_dots<T>, solve_on_right<T>,
                            index_of_largest<T>};

const auto* all_loops() {
  static constexpr std::tuple all{loops_of<float>, loops_of<double>, loops_of<Complex<float>>,
                                  loops_of<Complex<double>>};
  return &all;
}

}  // namespace convoy::dense::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::dense::cpu {

HWY_EXPORT(all_loops);

template <class T>
const Loops<T>& loops() {
  return std::get<Loops<T>>(*HWY_DYNAMIC_DISPATCH(all_loops)());
}

#define CONVOY_INSTANTIATE(T) template const Loops<T>& loops()
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::dense::cpu
#endif
