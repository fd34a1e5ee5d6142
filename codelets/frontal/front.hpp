// What the multifrontal kinds share.
//
// A front has pivot rows and columns first and boundary ones after. Eliminating its pivots leaves a
// Schur complement on the boundary, which is added to its parent. A small front is one task, and
// a node of a TaskTree. A large front is cut into block columns, and its boundary rows into tiles.
// A panel is a block column that holds pivots.
#pragma once

#include <cstdint>

#include "convoy/block.hpp"
#include "convoy/kind.hpp"
#include "dense/pivots.hpp"
#include "dense/tiling.hpp"

/// A kind's name, followed by its number type T.
#define CONVOY_TYPED_NAME(stem)                                                 \
  ::convoy::dense::pick<T, const char*, const char*, const char*, const char*>( \
      stem "_f32", stem "_f64", stem "_c64", stem "_c128")

namespace convoy::frontal {

using dense::BlockDiagonal;
using dense::Diagonal;
using dense::Direction;
using dense::Half;
using dense::In;
using dense::Op;
using dense::Oriented;
using dense::Swaps;
using dense::Triangle;
using dense::Wanted;

/// All but LU keep only the lower triangle of a front.
enum class Form : std::uint8_t { lu, cholesky, ldlt, ldlh };

CONVOY_HOST_DEVICE bool has_d(Form form) { return form == Form::ldlt || form == Form::ldlh; }
CONVOY_HOST_DEVICE bool is_hermitian(Form form) {
  return form == Form::cholesky || form == Form::ldlh;
}
/// What turns the lower half of a front into the upper.
CONVOY_HOST_DEVICE Op mirror(Form form) {
  return is_hermitian(form) ? Op::adjoint : Op::transposed;
}
CONVOY_HOST_DEVICE Wanted wanted_of(Form form) {
  return form == Form::lu ? Wanted::all : Wanted::lower;
}

struct Rule {
  Form form;
  double tiny;  // A smaller pivot is raised.
};

/// The triangle of a factorized diagonal block that the rows below it are divided by.
template <class T>
CONVOY_HOST_DEVICE Triangle<T> upper_triangle(View<const T> diagonal, Form form) {
  return {{diagonal, form == Form::lu ? Op::plain : mirror(form)},
          Half::upper,
          has_d(form) ? Diagonal::ones : Diagonal::stored};
}

struct Range {
  int begin;
  int end;
  CONVOY_HOST_DEVICE int size() const { return end - begin; }
};

template <class T>
CONVOY_HOST_DEVICE View<T> rows_of(View<T> matrix, Range rows) {
  return matrix.part(rows.begin, 0, rows.size(), matrix.cols());
}

template <class T>
CONVOY_HOST_DEVICE View<T> cols_of(View<T> matrix, Range cols) {
  return dense::cols_of(matrix, cols.begin, cols.size());
}

/// The diagonal block of a panel whose pivots start at row `first`.
template <class T>
CONVOY_HOST_DEVICE View<T> diagonal_block(View<T> panel, int first) {
  return panel.part(first, 0, panel.cols(), panel.cols());
}

/// Where a tile's rows, or columns, lie in the parent. Increasing.
using Map = Read<std::int32_t>;
using Maps = Many<Map>;
template <class T>
using Tiles = Many<Read<T>>;

/// How many of an increasing list's items are below `bound`.
CONVOY_HOST_DEVICE int count_below(View<const std::int32_t> list, int bound) {
  int low = 0;
  int high = list.size();
  while (low < high) {
    const int middle = (low + high) / 2;
    if (list[middle] < bound) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// The part of `map` that points into `range`.
CONVOY_HOST_DEVICE Range mapped_into(View<const std::int32_t> map, Range range) {
  return {count_below(map, range.begin), count_below(map, range.end)};
}

/// A block's share, when each block of its task takes `width` of `size`.
CONVOY_HOST_DEVICE Range strip(int block, int width, int size) {
  return {dense::smaller(block * width, size), dense::smaller((block + 1) * width, size)};
}

/// A tile of a Schur complement, and where it goes in the parent.
template <class T, class Row = std::int32_t>
struct Contribution {
  View<const T> values;
  View<const Row> rows;
  View<const Row> cols;
  Form form;

  /// Of a symmetric tile on the diagonal, only the lower triangle holds anything.
  CONVOY_HOST_DEVICE int first_row(int col) const {
    return form != Form::lu && rows[0] == cols[0] ? col : 0;
  }
};

/// Its factors are its pivot columns, and for LU then the transpose of its rows of U.
struct SmallFront {
  int pivots;
  int boundary;

  int elements(Form form) const {
    return pivots * (pivots + (form == Form::lu ? 2 : 1) * boundary);
  }

  template <class T>
  CONVOY_HOST_DEVICE View<T> columns(View<T> factors) const {
    return {factors.data(), pivots + boundary, pivots};
  }
  template <class T>
  CONVOY_HOST_DEVICE View<T> lower(View<T> factors) const {
    return columns(factors).part(pivots, 0, boundary, pivots);
  }
  template <class T>
  CONVOY_HOST_DEVICE View<T> upper(View<T> factors) const {
    return {factors.data() + (pivots + boundary) * pivots, boundary, pivots};
  }
};

/// A row of a small front, which has at most 256.
using SmallRow = std::uint8_t;
/// A small front's children's maps, one after another.
using ChildMaps = Read<SmallRow>;

CONVOY_HOST_DEVICE View<const SmallRow> next_map(const SmallRow*& maps, int rows) {
  maps += rows;
  return {maps - rows, rows};
}

inline double front_entries(Form form, double pivots, double boundary) {
  return form == Form::lu ? pivots * (pivots + 2 * boundary)
                          : pivots * ((pivots + 1) / 2 + boundary);
}

inline double front_flops(Form form, double pivots, double boundary) {
  return (form == Form::lu ? 2 : 1) * pivots *
         (pivots * pivots / 3 + boundary * (pivots + boundary));
}

/// The time, in flops, of a front's arithmetic, of assembling its Schur complement, and of storing
/// its factors and reading them in the solves.
inline double front_work(Form form, double pivots, double boundary) {
  return front_flops(form, pivots, boundary) + (form == Form::lu ? 30 : 18) * boundary * boundary +
         60 * front_entries(form, pivots, boundary);
}

/// What any front takes on a core beside that.
inline constexpr double front_overhead_on_core = 1500;

template <class T>
Cost product_cost(double rows, double cols, double depth) {
  // Next to the arithmetic, reading the operands counts only where they are thin.
  return {(dense::is_complex<T> ? 8 : 2) * rows * cols * depth,
          0.5 * sizeof(T) * (rows * cols + rows * depth + depth * cols)};
}

template <class List>
double elements_of(const List& pieces) {
  double elements = 0;
  for (int index = 0; index < pieces.size(); ++index) elements += pieces[index].size();
  return elements;
}

// A kind's resources on a GPU.
template <class T>
struct SmallKind : dense::Tiled<dense::NarrowTiling<T>> {
  /// Its operands wait behind the tiles.
  static constexpr std::size_t shared_bytes = dense::NarrowTiling<T>::shared_bytes + 256;
};
template <class T>
using PanelKind = dense::Tiled<dense::PanelTiling<T>>;
template <class T>
using ProductKind = dense::Tiled<dense::WideTiling<T>>;
/// It only moves data, and so needs many warps under way.
struct LightKind {
  static constexpr int threads = 256;
  static constexpr int max_registers = 64;
};
/// It takes each element of the factors once, which needs as many.
template <class T>
struct VectorKind {
  static constexpr int threads = dense::vector_threads;
  static constexpr int max_registers = sizeof(T) == 16 ? 128 : 80;
  static constexpr std::size_t shared_bytes = sizeof(dense::VectorShared<T>);
};

}  // namespace convoy::frontal
