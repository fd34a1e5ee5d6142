#pragma once

#include "convoy/view.hpp"

namespace convoy::dense {

using Matrix = View<double>;
using ConstMatrix = View<const double>;

CONVOY_HOST_DEVICE constexpr int parts_of(int size, int part_size) {
  return (size + part_size - 1) / part_size;
}

/// How a task's thread blocks divide a product: a tile of it each.
inline constexpr int product_tile_rows = 64;
inline constexpr int product_tile_cols = 32;

CONVOY_HOST_DEVICE constexpr int product_tiles(int rows, int cols) {
  return parts_of(rows, product_tile_rows) * parts_of(cols, product_tile_cols);
}

/// The block size and the shared memory that the routines of cuda.cuh need.
inline constexpr int cuda_threads = 128;
inline constexpr std::size_t cuda_shared_bytes = 12800;

}  // namespace convoy::dense
