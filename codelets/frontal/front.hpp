// What the multifrontal kinds share.
//
// A front has pivot rows and columns first and boundary ones after. It is stored in block columns:
// each has one piece for all the pivot rows, here called a column, and tiles for the boundary rows.
// A panel is a column that holds pivots; its own start at row `first`.
#pragma once

#include <cstdint>

#include "convoy/block.hpp"
#include "convoy/detail/record.hpp"
#include "dense/matrix.hpp"

namespace convoy {
class CudaLibraries;
}

namespace convoy::frontal {

using dense::ConstMatrix;
using dense::Matrix;

/// An entry of the matrix, at its place in its front.
struct Entry {
  std::int32_t row;
  std::int32_t col;
  double value;
};

struct Range {
  int begin;
  int end;
  CONVOY_HOST_DEVICE int size() const { return end - begin; }
};

/// Where a piece's first element lies in its front.
struct Corner {
  int row;
  int col;
};

/// Where a tile's rows, or columns, lie in the parent front. Increasing.
using Map = Read<std::int32_t>;
using Maps = Many<Map>;
using Tiles = Many<Read<double>>;

/// The part of `map` that points into `range`.
CONVOY_HOST_DEVICE Range mapped_into(View<const std::int32_t> map, Range range) {
  int bounds[2] = {range.begin, range.end};
  for (int& bound : bounds) {
    int low = 0;
    int high = map.size();
    while (low < high) {
      const int middle = (low + high) / 2;
      if (map[middle] < bound) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    bound = low;
  }
  return {bounds[0], bounds[1]};
}

template <class T>
CONVOY_HOST_DEVICE View<T> rows_of(View<T> matrix, Range rows) {
  return matrix.part(rows.begin, 0, rows.size(), matrix.cols());
}

/// The rows of a panel's pivots, and those rows and all below.
CONVOY_HOST_DEVICE Range pivot_rows(ConstMatrix panel, int first) {
  return {first, first + panel.cols()};
}
CONVOY_HOST_DEVICE Range active_rows(ConstMatrix panel, int first) { return {first, panel.rows()}; }

inline double total_size(Tiles tiles) {
  double size = 0;
  for (int index = 0; index < tiles.size(); ++index) size += tiles[index].size();
  return size;
}

struct FrontalKind {
  static constexpr int threads = dense::cuda_threads;
  static constexpr std::size_t shared_bytes = dense::cuda_shared_bytes;
};

}  // namespace convoy::frontal
