// How thread blocks divide dense work, and the resources that they need for it.
#pragma once

#include <algorithm>

#include "convoy/dense/tile_shape.hpp"
#include "dense/matrix.hpp"

namespace convoy::dense {

/// A tile of a product, whose block also solves triangles.
template <class T, int WarpsAcross, int Down>
struct Tiling : TileShape<T, WarpsAcross, Down> {
  using Shape = TileShape<T, WarpsAcross, Down>;
  using Shape::cols;
  using Shape::depth;

  /// A strip of 64 systems, and the upper triangle that it is solved with, in squares.
  struct Strip {
    static constexpr int step = depth / 2;  // The side of a square.
    static constexpr int parts = cols / step;
    T x[cols][64 + 2];
    alignas(16) T weights[parts * (parts + 1) / 2][step][step + 2];
  };

  /// Under the 64 KiB that the oldest supported cards allow.
  static constexpr std::size_t shared_bytes =
      std::max(Shape::shared_bytes, Down == 1 ? sizeof(Strip) : 0);
};

/// For large products, whose speed is in the flops for each byte from the L2 cache.
template <class T>
using WideTiling = Tiling<T, 2, sizeof(T) == 16 ? 1 : 2>;
/// For work on a critical path, which is over sooner with less for each thread.
template <class T>
using PanelTiling = Tiling<T, 2, 1>;
/// For small matrices, of which a multiprocessor then holds more.
template <class T>
using NarrowTiling = Tiling<T, 1, 1>;

/// A GPU updates what is left of a panel after so many columns, or in LDLᵀ one more to end a pair.
/// LDLᵀ keeps those, times D, beside the three columns that a core needs.
inline constexpr int settled_columns = 64;
inline constexpr int ldl_work_columns = 3 + settled_columns + 1;

/// Of a block that works on one vector.
inline constexpr int vector_threads = 256;

template <class T>
struct VectorShared {
  /// The unknowns that a substitution finds between two barriers.
  static constexpr int step = 64 / sizeof(T);
  T values[vector_threads];
  T weights[step][vector_threads + 2];
};

/// The members by which a kind asks for a tiling's resources: 25% of a multiprocessor's threads.
template <class Its>
struct Tiled {
  using Tile = Its;
  static constexpr int threads = Tile::threads;
  static constexpr int max_registers = 128;
  static constexpr std::size_t shared_bytes = Tile::shared_bytes;
};

/// The work of so many multiply-adds in tiled products, and so many others. Single precision keeps
/// to the ordinary units, where it runs at twice the rate: most cards have few for FP64.
template <class T>
CudaCost gpu_work(double tiled, double others, double elements_moved) {
  constexpr double flops = is_complex<T> ? 8 : 2;
  const double bytes = sizeof(T) * elements_moved;
  if (sizeof(Real<T>) == 4) return {flops * (tiled + others) / 2, bytes, 0};
  return {flops * others, bytes, flops * tiled};
}

}  // namespace convoy::dense
