// The tasks of a multifrontal factorization. front.hpp has the words.
//
// A panel's swaps reach its own columns and those to its right, never those to its left. In LU
// they range over all the front's remaining pivot rows, which one piece holds for each block
// column. In LDLᵀ they stay inside the diagonal block. `d` is as in dense/pivots.hpp.
#pragma once

#include <algorithm>

#include "convoy/tree_kind.hpp"
#include "frontal/front.hpp"

namespace convoy::frontal {

/// The three parts of a small front.
template <class T>
struct FrontParts {
  View<T> columns;
  View<T> upper;
  View<T> schur;

  CONVOY_HOST_DEVICE FrontParts(SmallFront front, Form form, View<T> factors, View<T> output)
      : columns(front.columns(factors)),
        upper(form == Form::lu ? front.upper(factors) : View<T>(factors.data(), 0, 0)),
        schur(output) {}

  CONVOY_HOST_DEVICE int pivots() const { return columns.cols(); }
  CONVOY_HOST_DEVICE View<T> diagonal() const { return diagonal_block(columns, 0); }
  CONVOY_HOST_DEVICE View<T> lower() const { return rows_of(columns, {pivots(), columns.rows()}); }
  CONVOY_HOST_DEVICE T& operator()(int row, int col) const {
    if (col < pivots()) return columns(row, col);
    return row < pivots() ? upper(col - pivots(), row) : schur(row - pivots(), col - pivots());
  }
};

/// Assembles and eliminates a small front. Its output is its Schur complement. `values` go to
/// `places` in `factors`.
template <class T>
struct FactorFront : SmallKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("factor_front");

  static int scratch_for(SmallFront front, Form form) {
    return has_d(form)
               ? std::max(front.pivots * front.boundary, 3 * (front.pivots + front.boundary))
               : 0;
  }

  static void cpu(TreeTask<T> task, ChildMaps maps, Map places, Read<T> values, Write<T> factors,
                  Write<int> swaps, Write<T> d, Scratch<T> scratch, Rule rule);
  CONVOY_DEVICE static void cuda(Block block, TreeTask<T> task, ChildMaps maps, Map places,
                                 Read<T> values, Write<T> factors, Write<int> swaps, Write<T> d,
                                 Scratch<T> scratch, Rule rule);

  static Cost cost(const TreeTask<T>& task, ChildMaps, Map, In<T>, In<T>, Swaps, In<T> d, In<T>,
                   Rule rule) {
    const double work = front_work(rule.form, d.cols(), task.output.rows());
    return {(front_overhead_on_core + work) * (dense::is_complex<T> ? 3 : 1), 0};
  }
  static CudaCost cuda_cost(const TreeTask<T>& task, ChildMaps, Map, In<T> values, In<T> factors,
                            Swaps, In<T> d, In<T>, Rule rule) {
    const double share = rule.form == Form::lu ? 1 : 0.5;
    const double in_update = share * d.cols() * task.output.size();
    return dense::gpu_work<T>(in_update,
                              front_flops(rule.form, d.cols(), task.output.rows()) / 2 - in_update,
                              1.5 * values.size() + share * elements_of(task.inputs) +
                                  factors.size() + task.output.size());
  }
};

/// Where a piece's first element lies in its front.
struct Corner {
  int row;
  int col;
};

/// Sets one piece of a large front to its entries plus what the children's tiles hold for it. On a
/// GPU each block sums a patch in shared memory and writes it once, for which `places` must
/// increase.
template <class T>
struct Assemble : LightKind {
  static constexpr const char* name = CONVOY_TYPED_NAME("assemble");
  static constexpr int patch_rows = 128;
  static constexpr int patch_cols = sizeof(T) == 16 ? 16 : 32;
  static constexpr int sources_at_once = 32;

  struct Shared {
    T patch[patch_cols][patch_rows];
    /// For each source, the rows and the columns that reach the patch. Then the entries that may.
    int bounds[4 * sources_at_once + 2];
  };
  static constexpr std::size_t shared_bytes = sizeof(Shared);

  static void cpu(Write<T> target, Corner corner, Map places, Read<T> values, Tiles<T> sources,
                  Maps rows, Maps cols, Form form);
  CONVOY_DEVICE static void cuda(Block block, Write<T> target, Corner corner, Map places,
                                 Read<T> values, Tiles<T> sources, Maps rows, Maps cols, Form form);

  static Cost cost(In<T> target, Corner, Map, In<T>, Tiles<T> sources, Maps, Maps, Form) {
    return {0, sizeof(T) * (target.size() + std::min(elements_of(sources), 2.0 * target.size()))};
  }
  static CudaCost cuda_cost(In<T> target, Corner corner, Map, In<T> values, Tiles<T> sources, Maps,
                            Maps, Form form) {
    // A tile is listed for each piece that it touches, and in all a front's children are about as
    // large as it is.
    const double read = std::min(elements_of(sources), 1.0 * target.size()) *
                        (form != Form::lu && corner.row == corner.col ? 0.5 : 1);
    return dense::gpu_work<T>(0, 0, target.size() + read + 1.5 * values.size());
  }
  static int blocks(In<T> target, Corner, Map, In<T>, Tiles<T>, Maps, Maps, Form) {
    return dense::parts_of(target.rows(), patch_rows) * dense::parts_of(target.cols(), patch_cols);
  }
};

/// The multiply-adds of a panel's LU that a GPU does in tiles.
inline double tiled_products(int rows, int cols) {
  double products = 0;
  for (int done = dense::settled_columns; done < cols; done += dense::settled_columns)
    products += 1.0 * (rows - done) * (cols - done) * dense::settled_columns;
  return products;
}

/// LU of those rows of a panel, with its small pivots raised. The multipliers are at most one, so
/// that changes the matrix by no more than the raised pivot.
template <class T>
struct FactorPanel : PanelKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("factor_panel");

  static void cpu(ReadWrite<T> panel, Write<int> swaps, Write<T> d, Range rows, double tiny);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<T> panel, Write<int> swaps, Write<T> d,
                                 Range rows, double tiny);

  static Cost cost(In<T> panel, Swaps, In<T>, Range rows, double) {
    return product_cost<T>(rows.size(), panel.cols(), panel.cols());
  }
  static CudaCost cuda_cost(In<T> panel, Swaps, In<T>, Range rows, double) {
    const double size = 1.0 * rows.size() * panel.cols();
    const double all = (size - panel.cols() / 3.0 * panel.cols()) * panel.cols() / 2;
    const double tiled = tiled_products(rows.size(), panel.cols());
    return dense::gpu_work<T>(tiled, all - tiled, 2 * size);
  }
};

/// The work of a triangular solve for so many systems.
template <class T>
CudaCost solve_work(double size, double systems) {
  const double on_diagonal = std::min<double>(size, dense::PanelTiling<T>::cols);
  return dense::gpu_work<T>(systems * size * (size - on_diagonal) / 2,
                            systems * size * on_diagonal / 2, size * (2 * systems + size / 2));
}

/// One block is too slow for a tall panel, so a GPU first takes the pivots from the diagonal block
/// alone. This then finds the multipliers below that, and marks each strip of rows that has a large
/// one.
template <class T>
struct SolveColumn : PanelKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("solve_column");

  CONVOY_HOST_DEVICE static bool is_too_large(T multiplier) {
    return !(dense::magnitude(multiplier) <= 10);
  }
  static int strips(int rows) { return dense::parts_of(rows, PanelKind<T>::Tile::rows); }

  static void cpu(ReadWrite<T> panel, Write<int> doubts, int first);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<T> panel, Write<int> doubts, int first);

  static Cost cost(In<T> panel, Swaps, int first) {
    return product_cost<T>(panel.rows() - first - panel.cols(), panel.cols(), panel.cols() * 0.6);
  }
  static CudaCost cuda_cost(In<T> panel, Swaps, int first) {
    return solve_work<T>(panel.cols(), panel.rows() - first - panel.cols());
  }
  static int blocks(In<T>, Swaps doubts, int) { return doubts.size(); }
};

/// Follows SolveColumn. If that marked a strip, it starts again with the choice of all the rows.
template <class T>
struct RedoPanel : PanelKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("redo_panel");

  static void cpu(Read<T> original, Read<int> doubts, ReadWrite<T> panel, ReadWrite<int> swaps,
                  ReadWrite<T> d, int first, double tiny);
  CONVOY_DEVICE static void cuda(Block block, Read<T> original, Read<int> doubts,
                                 ReadWrite<T> panel, ReadWrite<int> swaps, ReadWrite<T> d,
                                 int first, double tiny);

  static Cost cost(In<T>, Swaps doubts, In<T>, Swaps, In<T>, int, double) {
    return {0, 1.0 * sizeof(int) * doubts.size()};
  }
};

/// Applies an LU panel's swaps to a later column, and solves for that column's rows of U.
template <class T>
struct SolveRows : PanelKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("solve_rows");

  static void cpu(Read<T> panel, Read<int> swaps, ReadWrite<T> column, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<T> panel, Read<int> swaps, ReadWrite<T> column,
                                 int first);

  static Cost cost(In<T> panel, Swaps, In<T> column, int) {
    return product_cost<T>(panel.cols(), column.cols(), panel.cols() * 0.75);
  }
  static CudaCost cuda_cost(In<T> panel, Swaps, In<T> column, int) {
    return solve_work<T>(panel.cols(), column.cols());
  }
  static int blocks(In<T>, Swaps, In<T> column, int) {
    return dense::parts_of(column.cols(), PanelKind<T>::Tile::cols);
  }
};

/// Follows SolveRows: updates the column's pivot rows below those of the panel.
template <class T>
struct UpdateColumn : ProductKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_column");

  static void cpu(Read<T> panel, ReadWrite<T> column, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<T> panel, ReadWrite<T> column, int first);

  CONVOY_HOST_DEVICE static Range own(In<T> panel, int first) {
    return {first, first + panel.cols()};
  }
  CONVOY_HOST_DEVICE static Range below(In<T> panel, int first) {
    return {first + panel.cols(), panel.rows()};
  }
  static Cost cost(In<T> panel, In<T> column, int first) {
    return product_cost<T>(below(panel, first).size(), column.cols(), panel.cols());
  }
  static CudaCost cuda_cost(In<T> panel, In<T> column, int first) {
    const double rows = below(panel, first).size();
    return dense::gpu_work<T>(rows * column.cols() * panel.cols(), 0,
                              2 * rows * column.cols() + (rows + column.cols()) * panel.cols());
  }
  static int blocks(In<T> panel, In<T> column, int first) {
    return ProductKind<T>::Tile::tiles(below(panel, first).size(), column.cols(), Wanted::all);
  }
};

/// Cholesky or LDLᵀ of a diagonal block. LDLᵀ needs ldl_work_columns of it in `scratch`.
template <class T>
struct FactorSymmetric : PanelKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("factor_symmetric");

  static void cpu(ReadWrite<T> diagonal, Write<int> swaps, Write<T> d, Scratch<T> scratch,
                  Rule rule);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<T> diagonal, Write<int> swaps, Write<T> d,
                                 Scratch<T> scratch, Rule rule);

  static Cost cost(In<T> diagonal, Swaps, In<T>, In<T>, Rule) {
    return product_cost<T>(diagonal.rows(), diagonal.cols(), diagonal.cols() * 0.5);
  }
  static CudaCost cuda_cost(In<T> diagonal, Swaps, In<T>, In<T>, Rule) {
    const double size = diagonal.cols();
    const double tiled = tiled_products(diagonal.rows(), diagonal.cols()) / 2;
    return dense::gpu_work<T>(tiled, size * size * size / 6 - tiled, size * size);
  }
};

/// Turns rows below a panel's pivots into their part of L.
template <class T>
struct SolveTile : PanelKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("solve_tile");

  static void cpu(Read<T> panel, Read<int> swaps, Read<T> d, ReadWrite<T> tile, int first,
                  Form form);
  CONVOY_DEVICE static void cuda(Block block, Read<T> panel, Read<int> swaps, Read<T> d,
                                 ReadWrite<T> tile, int first, Form form);

  static Cost cost(In<T>, Swaps, In<T>, In<T> tile, int, Form) {
    return product_cost<T>(tile.rows(), tile.cols(), tile.cols() * 0.6);
  }
  static CudaCost cuda_cost(In<T>, Swaps, In<T>, In<T> tile, int, Form) {
    return solve_work<T>(tile.cols(), tile.rows());
  }
  static int blocks(In<T>, Swaps, In<T>, In<T> tile, int, Form) {
    return dense::parts_of(tile.rows(), PanelKind<T>::Tile::rows);
  }
};

/// weighted = l[the rows from `first`]·D, which is to LDLᵀ's updates what U is to LU's.
template <class T>
struct WeighRows : LightKind {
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

/// Which rows of its operands an update takes. A front's panels end together and begin at
/// different rows, so rows are found by the gap that follows them.
struct Update {
  int left_gap;
  int right_gap;
  Op op;
  Wanted wanted = Wanted::all;

  /// Calls `visit(left, right)` for each panel. In LU, one piece has the rows of U for all of them,
  /// and `right_gap` is counted from the first of those.
  template <class T, class Visit>
  CONVOY_HOST_DEVICE void for_each_panel(Tiles<T> lefts, Tiles<T> rights, In<T> target,
                                         Visit visit) const {
    int gap = right_gap;
    for (int index = 0; index < lefts.size(); ++index) {
      const In<T> left = lefts[index];
      const In<T> right = rights[op == Op::plain ? 0 : index];
      if (op == Op::plain) gap -= left.cols();
      visit(before_gap(left, target.rows(), left_gap),
            Oriented<T>{before_gap(right, op == Op::plain ? left.cols() : target.cols(), gap), op});
    }
  }

  template <class T>
  CONVOY_HOST_DEVICE static View<T> before_gap(View<T> piece, int rows, int gap) {
    return piece.part(piece.rows() - gap - rows, 0, rows, piece.cols());
  }
};

/// target -= Σ left·op(right) over a run of panels.
template <class T>
struct UpdateTile : ProductKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_tile");

  static void cpu(Tiles<T> lefts, Tiles<T> rights, Commute<T> target, Update update);
  CONVOY_DEVICE static void cuda(Block block, Tiles<T> lefts, Tiles<T> rights, Commute<T> target,
                                 Update update);

  static double depth_of(Tiles<T> lefts) {
    double depth = 0;
    for (int index = 0; index < lefts.size(); ++index) depth += lefts[index].cols();
    return depth;
  }
  static Cost cost(Tiles<T> lefts, Tiles<T>, In<T> target, Update update) {
    return product_cost<T>(target.rows() * (update.wanted == Wanted::all ? 1 : 0.6), target.cols(),
                           depth_of(lefts));
  }
  static CudaCost cuda_cost(Tiles<T> lefts, Tiles<T>, In<T> target, Update update) {
    const double depth = depth_of(lefts);
    const bool is_whole = update.wanted == Wanted::all;
    const double size = target.rows() * (is_whole ? target.cols() : (target.cols() + 1) / 2.0);
    return dense::gpu_work<T>(size * depth, 0,
                              2 * size + depth * (target.rows() + (is_whole ? target.cols() : 0)));
  }
  static int blocks(Tiles<T>, Tiles<T>, In<T> target, Update update) {
    return ProductKind<T>::Tile::tiles(target.rows(), target.cols(), update.wanted);
  }
};

}  // namespace convoy::frontal

#define CONVOY_DECLARE_LOOP(T) extern CONVOY_TREE_LOOP(convoy::frontal::FactorFront<T>)
CONVOY_FOR_EACH_SCALAR(CONVOY_DECLARE_LOOP);
#undef CONVOY_DECLARE_LOOP
