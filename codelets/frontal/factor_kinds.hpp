// The tasks of a multifrontal factorization. front.hpp has the words.
//
// A panel's swaps reach its own columns and those to its right, never those to its left. In LU
// they range over all the front's remaining pivot rows, which one piece holds for each block
// column. In LDLᵀ they stay inside the diagonal block. `d` is as in dense/pivots.hpp.
#pragma once

#include <algorithm>

#include "frontal/front.hpp"

namespace convoy::frontal {

struct GroupWork {
  Rule rule;
  int schur_elements;  // The scratch starts with these, and ends with room for LDLᵀ.
  Cost cost;
};

/// The three parts of a small front.
template <class T>
struct FrontParts {
  View<T> columns;
  View<T> upper;
  View<T> schur;

  CONVOY_HOST_DEVICE FrontParts(const SmallFront& front, Form form, View<T> factors,
                                View<T> scratch, View<T> root_schur)
      : columns(front.columns(factors)),
        upper(form == Form::lu ? front.upper(factors) : View<T>()),
        schur(front.parent < 0
                  ? root_schur
                  : View<T>(scratch.data() + front.first_schur, front.boundary, front.boundary)) {}

  CONVOY_HOST_DEVICE int pivots() const { return columns.cols(); }
  CONVOY_HOST_DEVICE View<T> diagonal() const { return diagonal_block(columns, 0); }
  CONVOY_HOST_DEVICE View<T> lower() const { return rows_of(columns, {pivots(), columns.rows()}); }
  CONVOY_HOST_DEVICE T& operator()(int row, int col) const {
    if (col < pivots()) return columns(row, col);
    return row < pivots() ? upper(col - pivots(), row) : schur(row - pivots(), col - pivots());
  }
};

/// Assembles and eliminates a group's fronts, and leaves the Schur complement of its root.
/// `values` go to `places` in `factors`, and `maps` has each front's rows in its parent.
template <class T>
struct FactorGroup : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("factor_group");

  static void cpu(Read<SmallFront> fronts, Map maps, Map places, Read<T> values, Tiles<T> sources,
                  Maps rows, Maps cols, Write<T> factors, Write<int> swaps, Write<T> d,
                  Write<T> schur, Scratch<T> scratch, GroupWork work);
  CONVOY_DEVICE static void cuda(Block block, Read<SmallFront> fronts, Map maps, Map places,
                                 Read<T> values, Tiles<T> sources, Maps rows, Maps cols,
                                 Write<T> factors, Write<int> swaps, Write<T> d, Write<T> schur,
                                 Scratch<T> scratch, GroupWork work);

  static Cost cost(Read<SmallFront>, Map, Map, In<T>, Tiles<T>, Maps, Maps, In<T>, Swaps, In<T>,
                   In<T>, In<T>, GroupWork work) {
    return work.cost;
  }
};

/// Where a piece's first element lies in its front.
struct Corner {
  int row;
  int col;
};

/// Sets one piece of a large front to its entries plus what the children's tiles hold for it.
template <class T>
struct Assemble : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("assemble");
  static constexpr int cols_per_block = 8;

  static void cpu(Write<T> target, Corner corner, Map places, Read<T> values, Tiles<T> sources,
                  Maps rows, Maps cols, Form form);
  CONVOY_DEVICE static void cuda(Block block, Write<T> target, Corner corner, Map places,
                                 Read<T> values, Tiles<T> sources, Maps rows, Maps cols, Form form);

  static Cost cost(In<T> target, Corner, Map, In<T>, Tiles<T> sources, Maps, Maps, Form) {
    double read = 0;
    for (int index = 0; index < sources.size(); ++index) read += sources[index].size();
    return {0, sizeof(T) * (target.size() + std::min(read, 2.0 * target.size()))};
  }
  static int blocks(In<T> target, Corner, Map, In<T>, Tiles<T>, Maps, Maps, Form) {
    return dense::parts_of(target.cols(), cols_per_block);
  }
};

/// LU of a panel whose pivots start at row `first`. `rows` are LAPACK's pivots, counted from 1.
template <class T>
struct FactorPanel : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("factor_panel");

  static void cpu(ReadWrite<T> panel, Write<int> rows, int first);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<T> panel, Write<int> rows, int first);
  static void cuda_large(CudaLibraries& libraries, ReadWrite<T> panel, Write<int> rows, int first);

  static Cost cost(In<T> panel, Swaps, int first) {
    return product_cost<T>(panel.rows() - first, panel.cols(), panel.cols());
  }
  static bool is_large(In<T> panel, Swaps rows, int first) {
    return cost(panel, rows, first).flops >= large_flops / 8;  // It has one block otherwise.
  }
};

/// Follows FactorPanel: turns its rows into swaps, and raises and lists its pivots. The multipliers
/// are at most one, so this changes the matrix by no more than the raised pivot.
template <class T>
struct FinishPanel : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("finish_panel");

  static void cpu(ReadWrite<T> panel, ReadWrite<int> swaps, Write<T> d, int first, double tiny);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<T> panel, ReadWrite<int> swaps, Write<T> d,
                                 int first, double tiny);

  static Cost cost(In<T> panel, Swaps, In<T>, int, double) { return {0, 64.0 * panel.cols()}; }
};

/// Applies an LU panel's swaps to a later column, and solves for that column's rows of U.
template <class T>
struct SolveRows : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("solve_rows");

  static void cpu(Read<T> panel, Read<int> swaps, ReadWrite<T> column, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<T> panel, Read<int> swaps, ReadWrite<T> column,
                                 int first);

  static Cost cost(In<T> panel, Swaps, In<T> column, int) {
    return product_cost<T>(panel.cols(), column.cols(), panel.cols() * 0.75);
  }
  static int blocks(In<T>, Swaps, In<T> column, int) {
    return dense::parts_of(column.cols(), dense::product_tile_cols);
  }
};

/// Follows SolveRows: updates the column's pivot rows below those of the panel.
template <class T>
struct UpdateColumn : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_column");

  static void cpu(Read<T> panel, ReadWrite<T> column, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<T> panel, ReadWrite<T> column, int first);
  static void cuda_large(CudaLibraries& libraries, Read<T> panel, ReadWrite<T> column, int first);

  CONVOY_HOST_DEVICE static Range own(In<T> panel, int first) {
    return {first, first + panel.cols()};
  }
  CONVOY_HOST_DEVICE static Range below(In<T> panel, int first) {
    return {first + panel.cols(), panel.rows()};
  }
  static Cost cost(In<T> panel, In<T> column, int first) {
    return product_cost<T>(below(panel, first).size(), column.cols(), panel.cols());
  }
  static int blocks(In<T> panel, In<T> column, int first) {
    return dense::product_tiles(below(panel, first).size(), column.cols());
  }
  static bool is_large(In<T> panel, In<T> column, int first) {
    return cost(panel, column, first).flops >= large_flops;
  }
};

/// Cholesky or LDLᵀ of a diagonal block. LDLᵀ needs three of its columns in `scratch`.
template <class T>
struct FactorSymmetric : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("factor_symmetric");

  static void cpu(ReadWrite<T> diagonal, Write<int> swaps, Write<T> d, Scratch<T> scratch,
                  Rule rule);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<T> diagonal, Write<int> swaps, Write<T> d,
                                 Scratch<T> scratch, Rule rule);

  static Cost cost(In<T> diagonal, Swaps, In<T>, In<T>, Rule) {
    return product_cost<T>(diagonal.rows(), diagonal.cols(), diagonal.cols() * 0.5);
  }
};

/// Turns rows below a panel's pivots into their part of L.
template <class T>
struct SolveTile : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("solve_tile");

  static void cpu(Read<T> panel, Read<int> swaps, Read<T> d, ReadWrite<T> tile, int first,
                  Form form);
  CONVOY_DEVICE static void cuda(Block block, Read<T> panel, Read<int> swaps, Read<T> d,
                                 ReadWrite<T> tile, int first, Form form);
  static void cuda_large(CudaLibraries& libraries, Read<T> panel, Read<int> swaps, Read<T> d,
                         ReadWrite<T> tile, int first, Form form);

  static Cost cost(In<T>, Swaps, In<T>, In<T> tile, int, Form) {
    return product_cost<T>(tile.rows(), tile.cols(), tile.cols() * 0.6);
  }
  static int blocks(In<T>, Swaps, In<T>, In<T> tile, int, Form) {
    return dense::parts_of(tile.rows(), dense::product_tile_rows);
  }
  static bool is_large(In<T> panel, Swaps swaps, In<T> d, In<T> tile, int first, Form form) {
    return !has_d(form) && cost(panel, swaps, d, tile, first, form).flops >= large_flops / 2;
  }
};

/// weighted = l[the rows from `first`]·D, which is to LDLᵀ's updates what U is to LU's.
template <class T>
struct WeighRows : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("weigh_rows");

  static void cpu(Read<T> l, Read<T> d, Write<T> weighted, int first, Form form);
  CONVOY_DEVICE static void cuda(Block block, Read<T> l, Read<T> d, Write<T> weighted, int first,
                                 Form form);

  static Cost cost(In<T>, In<T>, In<T> weighted, int, Form) {
    return {0, 2.0 * sizeof(T) * weighted.size()};
  }
  static int blocks(In<T>, In<T>, In<T> weighted, int, Form) {
    return dense::parts_of(weighted.rows(), Block::warp_size);
  }
};

template <class T>
struct UpdateTile : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_tile");

  static void cpu(Read<T> left, Read<T> right, Commute<T> target, Product product);
  CONVOY_DEVICE static void cuda(Block block, Read<T> left, Read<T> right, Commute<T> target,
                                 Product product);
  static void cuda_large(CudaLibraries& libraries, Read<T> left, Read<T> right, Commute<T> target,
                         Product product);

  static Cost cost(In<T>, In<T>, In<T> target, Product product) {
    return product_cost<T>(target.rows() * (product.wanted == Wanted::all ? 1 : 0.6),
                           product.target.size(), product.left_cols.size());
  }
  static int blocks(In<T>, In<T>, In<T> target, Product product) {
    return dense::product_tiles(target.rows(), product.target.size());
  }
  static bool is_large(In<T> left, In<T> right, In<T> target, Product product) {
    return cost(left, right, target, product).flops >= large_flops;
  }
};

#define CONVOY_FACTOR_KINDS(T)                                                                \
  FactorGroup<T>, Assemble<T>, FactorPanel<T>, FinishPanel<T>, SolveRows<T>, UpdateColumn<T>, \
      FactorSymmetric<T>, SolveTile<T>, WeighRows<T>, UpdateTile<T>

}  // namespace convoy::frontal
