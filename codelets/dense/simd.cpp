#include "dense/simd.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <tuple>
#include <utility>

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

/// A product with one row reads this many columns side by side, which the prefetcher can follow.
constexpr int streams = 16;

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

/// After Goto and van de Geijn (2008): a block of `a` stays in the second cache, in strips as tall
/// as a tile, and a few columns of `b` in the first.
template <class T>
class PackedProduct {
 public:
  static void subtract(const View<const T>& a, const Oriented<T>& b, const View<T>& c,
                       Wanted wanted) {
    if (c.rows() < lanes) return subtract_product(a, b, c, wanted);
    PackedProduct& room = of_this_thread();
    const int depth = parts_of(a.cols(), parts_of(a.cols(), max_depth));
    for (int k = 0; k < a.cols(); k += depth) {
      const int count = std::min(depth, a.cols() - k);
      for (int row = 0, rows = 0; row < c.rows(); row += rows) {
        rows = next_part(c.rows() - row, block_rows);
        room.run(a.part(row, k, rows, count), b.part(k, 0, count, c.cols()),
                 c.part(row, 0, rows, c.cols()), wanted == Wanted::lower ? row : c.cols());
      }
    }
  }

 private:
  static constexpr int lanes = widest<T>;
  static constexpr int strip_rows = 3 * lanes;
  static constexpr int tile_cols = lanes * sizeof(T) == 64 ? 8 : 4;  // As many as registers allow.
  static constexpr int block_rows = 11 * strip_rows;
  static constexpr int max_depth = 192;

  /// A global's destructor may still solve, after the main thread's own objects have gone.
  static PackedProduct& of_this_thread() {
    thread_local PackedProduct* room = nullptr;
    thread_local const struct Owner {
      ~Owner() { delete std::exchange(room, nullptr); }
    } owner;
    if (room == nullptr) room = new PackedProduct;
    return *room;
  }

  /// No part is shorter than a vector.
  static int next_part(int left, int usual) { return left < usual + lanes ? left : usual; }

  /// Nothing is wanted right of column `diagonal` in the first row, and one further in each next.
  void run(View<const T> a, Oriented<T> b, View<T> c, int diagonal) {
    const int depth = a.cols();
    pack_left(a);
    for (int col = 0; col < std::min(c.cols(), diagonal + c.rows()); col += tile_cols) {
      const int cols = std::min(tile_cols, c.cols() - col);
      pack_right(b.part(0, col, depth, cols));
      for (int row = 0, rows = 0; row < c.rows(); row += rows) {
        rows = next_part(c.rows() - row, strip_rows);
        if (col >= diagonal + row + rows) continue;
        const Product<T, lanes> strip{
            {left_ + row * depth, rows, depth}, right_, tile_cols, 1, c.part(row, col, rows, cols)};
        for (int j = 0; j < cols; ++j) {
          for (int i = 0; i < rows; i += lanes) __builtin_prefetch(&strip.c(i, j), 1);
        }
        cols == tile_cols ? strip.template columns<tile_cols>(0, 0) : strip.run(Wanted::all);
      }
    }
  }

  void pack_left(View<const T> a) {
    const hn::CappedTag<T, lanes> tag;
    for (int k = 0; k < a.cols(); ++k) {
      for (int row = 0, rows = 0; row < a.rows(); row += rows) {
        rows = next_part(a.rows() - row, strip_rows);
        T* const packed = left_ + row * a.cols() + k * rows;
        for (int i = 0; i < rows; i += lanes) {
          const int at = std::min(i, rows - lanes);
          hn::StoreU(hn::LoadU(tag, &a(row + at, k)), tag, packed + at);
        }
      }
    }
  }

  void pack_right(Oriented<T> b) {
    for (int k = 0; k < b.rows(); ++k) {
      T* const packed = right_ + k * tile_cols;
      if (b.cols() < tile_cols) {
        for (int j = 0; j < b.cols(); ++j) packed[j] = b(k, j);
      } else if (b.is_plain()) {
        for (int j = 0; j < tile_cols; ++j) packed[j] = b.stored(k, j);
      } else {
        std::memcpy(packed, &b.stored(0, k), tile_cols * sizeof(T));
      }
    }
  }

  alignas(64) T left_[(block_rows + lanes) * max_depth];
  alignas(64) T right_[tile_cols * max_depth];
};

/// c[j] -= x·b(:, j) for `Cols` columns, of at least `Lanes` real numbers. As in Product, the last
/// vector steps back.
template <int Lanes, int Cols, class T>
HWY_INLINE void subtract_some_dots(const T* x, View<const T> b, T* c, int col) {
  const hn::CappedTag<T, Lanes> tag;
  const int last = b.rows() - Lanes;
  const auto tail =
      hn::IfThenZeroElse(hn::FirstN(tag, -last & (Lanes - 1)), hn::LoadU(tag, x + last));
  hn::Vec<decltype(tag)> sums[Cols];
  for (int j = 0; j < Cols; ++j) sums[j] = hn::Mul(tail, hn::LoadU(tag, &b(last, col + j)));
  for (int i = 0; i < last; i += Lanes) {
    for (int j = 0; j < Cols; ++j)
      sums[j] = hn::MulAdd(hn::LoadU(tag, x + i), hn::LoadU(tag, &b(i, col + j)), sums[j]);
  }
  for (int j = 0; j < Cols; ++j) c[col + j] -= hn::GetLane(hn::SumOfLanes(tag, sums[j]));
}

template <int Lanes, class T>
HWY_INLINE void subtract_dots(const T* x, View<const T> b, T* c) {
  if constexpr (Lanes > 1) {
    if (b.rows() < Lanes) return subtract_dots<Lanes / 2>(x, b, c);
  }
  int col = 0;
  for (; col + 4 <= b.cols(); col += 4) subtract_some_dots<Lanes, 4>(x, b, c, col);
  for (; col < b.cols(); ++col) subtract_some_dots<Lanes, 1>(x, b, c, col);
}

template <int Lanes, class T>
HWY_INLINE void subtract_columns(const T* x, View<const T> b, T* c) {
  if constexpr (Lanes > 1) {
    if (b.rows() < Lanes) return subtract_columns<Lanes / 2>(x, b, c);
  }
  for (int first = 0; first < b.cols(); first += streams) {
    const View<const T> some = cols_of(b, first, std::min(streams, b.cols() - first));
    Product<T, Lanes>{some, x + first, 1, 0, {c, b.rows()}}.template columns<1>(0, 0);
  }
}

template <class T>
void subtract_row_product(const T* x, const Oriented<T>& b, T* c) {
  const View<const T> stored = b.stored;
  if (stored.size() == 0) return;
  if constexpr (is_complex<T>) {
    if (!b.is_plain())
      return subtract_product<T>(stored, {{x, stored.cols()}}, {c, stored.rows()}, Wanted::all);
    for (int j = 0; j < stored.cols(); ++j) {
      T sum = 0;
      for (int i = 0; i < stored.rows(); ++i) sum += x[i] * stored(i, j);
      c[j] -= sum;
    }
  } else if (b.is_plain()) {
    subtract_dots<widest<T>>(x, stored, c);
  } else {
    subtract_columns<widest<T>>(x, stored, c);
  }
}

/// With the unknowns in registers. `Step` is 1 for an upper triangle, and -1 for a lower one.
template <int Step, class T>
HWY_INLINE void solve_row_leaf(const Triangle<T>& t, int first, int size, T* x) {
  const std::ptrdiff_t stride = t.matrix.stored.stride();
  const std::ptrdiff_t down = Step * (t.matrix.is_plain() ? 1 : stride);
  const std::ptrdiff_t across = Step * (t.matrix.is_plain() ? stride : 1);
  const int start = Step > 0 ? first : first + size - 1;
  const T* const corner = &t.matrix.stored(start, start);
  const bool divides = t.diagonal == Diagonal::stored;
  T known[leaf];
#pragma GCC unroll 8
  for (int j = 0; j < leaf; ++j) {
    if (j >= size) break;
    const T* const column = corner + j * across;
    T sum = x[start + Step * j];
#pragma GCC unroll 8
    for (int k = 0; k < j; ++k) sum -= known[k] * column[k * down];
    x[start + Step * j] = known[j] = divides ? sum * reciprocal(column[j * down]) : sum;
  }
}

/// Leaf by leaf, and always along the stored columns: sums before a leaf, or updates after it.
template <class T>
void solve_row(const Triangle<T>& t, T* x) {
  const int size = t.matrix.stored.cols();
  const bool is_upper = t.half == Half::upper;
  for (int done = 0; done < size; done += leaf) {
    const int own = std::min(leaf, size - done);
    const int rest = size - done - own;
    const int first = is_upper ? done : rest;
    if (const int known = is_upper ? 0 : size - done; done > 0 && t.matrix.is_plain())
      subtract_row_product(x + known, t.matrix.part(known, first, done, own), x + first);
    is_upper ? solve_row_leaf<1>(t, first, own, x) : solve_row_leaf<-1>(t, first, own, x);
    if (const int later = is_upper ? done + own : 0; rest > 0 && !t.matrix.is_plain())
      subtract_row_product(x + first, t.matrix.part(first, later, own, rest), x + later);
  }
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
constexpr Loops<T> loops_of() {
  Loops<T> all{subtract_product<T>,
               nullptr,
               subtract_row_product<T>,
               solve_row<T>,
               solve_on_right<T>,
               index_of_largest<T>,
               widest<float> * sizeof(float)};
  if constexpr (!is_complex<T>) all.subtract_packed_product = PackedProduct<T>::subtract;
  return all;
}

const auto* all_loops() {
  static constexpr std::tuple all{loops_of<float>(), loops_of<double>(), loops_of<Complex<float>>(),
                                  loops_of<Complex<double>>()};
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
