// The tasks of a multifrontal LU factorization. front.hpp has the words.
//
// A panel's `pivots` are LAPACK's, followed by the number of pivots that were too small and were
// raised to `tiny`. Rows are swapped within the panel and to its right, never to its left.
#pragma once

#include <algorithm>

#include "frontal/front.hpp"

namespace convoy::frontal {

/// Above this a product fills the GPU by itself, and cuBLAS does it better.
inline constexpr double large_flops = 1e8;

inline Cost product_cost(double rows, double cols, double depth) {
  // Next to the arithmetic, reading the operands counts only where they are thin.
  return {2 * rows * cols * depth, 4 * (rows * cols + rows * depth)};
}

/// A small front whole: assembles it, eliminates its pivots, and leaves its Schur complement.
struct FactorFront : FrontalKind {
  static constexpr const char* name = "factor_front";

  static void cpu(Write<double> diagonal, Write<double> upper, Write<double> lower,
                  Write<double> schur, Write<int> pivots, Read<Entry> entries, Tiles sources,
                  Maps rows, Maps cols, double tiny);
  CONVOY_DEVICE static void cuda(Block block, Write<double> diagonal, Write<double> upper,
                                 Write<double> lower, Write<double> schur, Write<int> pivots,
                                 Read<Entry> entries, Tiles sources, Maps rows, Maps cols,
                                 double tiny);

  static Cost cost(ConstMatrix diagonal, ConstMatrix, ConstMatrix, ConstMatrix schur, Write<int>,
                   Read<Entry>, Tiles sources, Maps, Maps, double) {
    const double p = diagonal.rows();
    const double size = p + schur.rows();
    return {2 * p * (p * p / 3 + size * schur.rows()) + 1000 * p + 5000,
            8 * (size * size + total_size(sources))};
  }
};

/// Sets one piece of a large front to its entries plus what the children's tiles hold for it.
struct Assemble : FrontalKind {
  static constexpr const char* name = "assemble";
  static constexpr int cols_per_block = 8;

  static void cpu(Write<double> target, Corner corner, Read<Entry> entries, Tiles sources,
                  Maps rows, Maps cols);
  CONVOY_DEVICE static void cuda(Block block, Write<double> target, Corner corner,
                                 Read<Entry> entries, Tiles sources, Maps rows, Maps cols);

  static Cost cost(ConstMatrix target, Corner, Read<Entry>, Tiles sources, Maps, Maps) {
    return {0, 8 * (target.size() + std::min(total_size(sources), 2.0 * target.size()))};
  }
  static int blocks(ConstMatrix target, Corner, Read<Entry>, Tiles, Maps, Maps) {
    return dense::parts_of(target.cols(), cols_per_block);
  }
};

/// LU of a panel, with pivots from all the front's remaining pivot rows.
struct FactorPanel : FrontalKind {
  static constexpr const char* name = "factor_panel";

  static void cpu(ReadWrite<double> panel, Write<int> pivots, int first);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<double> panel, Write<int> pivots,
                                 int first);
  static void cuda_large(CudaLibraries& libraries, ReadWrite<double> panel, Write<int> pivots,
                         int first);

  static Cost cost(ConstMatrix panel, Write<int>, int first) {
    return product_cost(panel.rows() - first, panel.cols(), panel.cols());
  }
  static bool is_large(ConstMatrix panel, Write<int> pivots, int first) {
    return cost(panel, pivots, first).flops >= large_flops / 8;  // It has one block otherwise.
  }
};

/// Follows FactorPanel. Its multipliers are at most one, so this changes the matrix by at most
/// `tiny` in any entry.
struct RaisePivots : FrontalKind {
  static constexpr const char* name = "raise_pivots";

  static void cpu(ReadWrite<double> panel, ReadWrite<int> pivots, int first, double tiny);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<double> panel, ReadWrite<int> pivots,
                                 int first, double tiny);

  static Cost cost(ConstMatrix panel, ReadWrite<int>, int, double) {
    return {0, 64.0 * panel.cols()};
  }
};

/// Applies a panel's row swaps to a later column, and solves for that column's rows of U.
struct SolveRows : FrontalKind {
  static constexpr const char* name = "solve_rows";

  static void cpu(Read<double> panel, Read<int> pivots, ReadWrite<double> column, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<double> panel, Read<int> pivots,
                                 ReadWrite<double> column, int first);

  static Cost cost(ConstMatrix panel, Read<int>, ConstMatrix column, int) {
    return product_cost(panel.cols(), column.cols(), panel.cols() * 0.75);
  }
  static int blocks(ConstMatrix, Read<int>, ConstMatrix column, int) {
    return dense::parts_of(column.cols(), dense::product_tile_cols);
  }
};

/// column[target] -= panel[target]·column[the panel's pivot rows]
struct UpdateColumn : FrontalKind {
  static constexpr const char* name = "update_column";

  static void cpu(Read<double> panel, ReadWrite<double> column, int first, Range target);
  CONVOY_DEVICE static void cuda(Block block, Read<double> panel, ReadWrite<double> column,
                                 int first, Range target);
  static void cuda_large(CudaLibraries& libraries, Read<double> panel, ReadWrite<double> column,
                         int first, Range target);

  static Cost cost(ConstMatrix panel, ConstMatrix column, int, Range target) {
    return product_cost(target.size(), column.cols(), panel.cols());
  }
  static int blocks(ConstMatrix, ConstMatrix column, int, Range target) {
    return dense::product_tiles(target.size(), column.cols());
  }
  static bool is_large(ConstMatrix panel, ConstMatrix column, int first, Range target) {
    return cost(panel, column, first, target).flops >= large_flops;
  }
};

/// Turns a tile below a panel into its part of L.
struct SolveTile : FrontalKind {
  static constexpr const char* name = "solve_tile";

  static void cpu(Read<double> panel, ReadWrite<double> tile, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<double> panel, ReadWrite<double> tile,
                                 int first);
  static void cuda_large(CudaLibraries& libraries, Read<double> panel, ReadWrite<double> tile,
                         int first);

  static Cost cost(ConstMatrix, ConstMatrix tile, int) {
    return product_cost(tile.rows(), tile.cols(), tile.cols() * 0.6);
  }
  static int blocks(ConstMatrix, ConstMatrix tile, int) {
    return dense::parts_of(tile.rows(), dense::product_tile_rows);
  }
  static bool is_large(ConstMatrix panel, ConstMatrix tile, int first) {
    return cost(panel, tile, first).flops >= large_flops / 2;
  }
};

/// target -= left·column[the rows from `first`]
struct UpdateTile : FrontalKind {
  static constexpr const char* name = "update_tile";

  static void cpu(Read<double> left, Read<double> column, int first, Commute<double> target);
  CONVOY_DEVICE static void cuda(Block block, Read<double> left, Read<double> column, int first,
                                 Commute<double> target);
  static void cuda_large(CudaLibraries& libraries, Read<double> left, Read<double> column,
                         int first, Commute<double> target);

  static Cost cost(ConstMatrix left, ConstMatrix, int, ConstMatrix target) {
    return product_cost(target.rows(), target.cols(), left.cols());
  }
  static int blocks(ConstMatrix, ConstMatrix, int, ConstMatrix target) {
    return dense::product_tiles(target.rows(), target.cols());
  }
  static bool is_large(ConstMatrix left, ConstMatrix column, int first, ConstMatrix target) {
    return cost(left, column, first, target).flops >= large_flops;
  }
};

}  // namespace convoy::frontal
