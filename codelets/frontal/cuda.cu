// Sums run in a fixed order and without atomics, so a result has the same bits in any batch.
#include "convoy/kernels.cuh"
#include "dense/cuda.cuh"
#include "dense/libraries.hpp"
#include "frontal/factor_kinds.hpp"
#include "frontal/solve_kinds.hpp"

namespace convoy::frontal {
namespace {

using namespace dense::cuda;

/// The block's share, when each block of the task takes `width` of `size`.
CONVOY_DEVICE Range strip(Block block, int width, int size) {
  return {block.index() * width, smaller((block.index() + 1) * width, size)};
}

CONVOY_DEVICE Matrix cols_of(Matrix matrix, Range cols) {
  return matrix.part(0, cols.begin, matrix.rows(), cols.size());
}

/// For whole columns of a piece.
CONVOY_DEVICE void clear(Block block, Matrix matrix) {
  for (const int at : block.split(matrix.size())) matrix[at] = 0;
}

/// Adds what the tiles hold for the rectangle `down` x `across` of a front. `at(row, col)` gives
/// the front's element. A warp takes a column, so its reads are contiguous.
template <class Locate>
CONVOY_DEVICE void assemble(Block block, Range down, Range across, Read<Entry> entries,
                            Tiles sources, Maps rows, Maps cols, Locate at) {
  for (const int index : block.split(entries.size())) {
    const Entry entry = entries[index];
    if (entry.col >= across.begin && entry.col < across.end) at(entry.row, entry.col) = entry.value;
  }
  block.sync();
  for (int index = 0; index < sources.size(); ++index) {
    const Map col_map = cols[index];
    const Range source_cols = mapped_into(col_map, across);
    if (source_cols.size() == 0) continue;
    const ConstMatrix source = sources[index];
    const Map row_map = rows[index];
    const Range source_rows = mapped_into(row_map, down);
    for (int j = source_cols.begin + block.warp(); j < source_cols.end; j += block.warps()) {
      const int col = col_map[j];
      for (int i = source_rows.begin + block.lane(); i < source_rows.end; i += Block::warp_size) {
        at(row_map[i], col) += source(i, j);
      }
    }
    block.sync();
  }
}

CONVOY_DEVICE void raise_tiny(Block block, Matrix square, int& raised, double tiny) {
  if (block.warp() == 0) {
    int count = 0;
    for (int k = block.lane(); k < square.cols(); k += Block::warp_size) {
      if (fabs(square(k, k)) >= tiny) continue;
      square(k, k) = square(k, k) < 0 ? -tiny : tiny;
      ++count;
    }
    count = block.reduce_warp(count, [](int a, int b) { return a + b; });
    if (block.lane() == 0) raised = count;
  }
  block.sync();
}

CONVOY_DEVICE void add_updates(Block block, Matrix target, int first, Tiles sources, Maps rows) {
  for (int index = 0; index < sources.size(); ++index) {
    const ConstMatrix source = sources[index];
    const Map map = rows[index];
    for (const int i : block.split(map.size())) {
      const int row = map[i] - first;
      if (row < 0 || row >= target.rows()) continue;
      for (int j = 0; j < target.cols(); ++j) target(row, j) += source(i, j);
    }
    block.sync();
  }
}

}  // namespace

CONVOY_DEVICE void FactorFront::cuda(Block block, Write<double> diagonal, Write<double> upper,
                                     Write<double> lower, Write<double> schur, Write<int> pivots,
                                     Read<Entry> entries, Tiles sources, Maps rows, Maps cols,
                                     double tiny) {
  const int count = diagonal.rows();
  clear(block, diagonal);
  clear(block, upper);
  clear(block, lower);
  clear(block, schur);
  block.sync();
  const Range all{0, count + schur.rows()};
  assemble(block, all, all, entries, sources, rows, cols, [&](int row, int col) -> double& {
    if (row < count) return col < count ? diagonal(row, col) : upper(row, col - count);
    return col < count ? lower(row - count, col) : schur(row - count, col - count);
  });

  factor(block, diagonal, pivots);
  raise_tiny(block, diagonal, pivots[count], tiny);
  swap_rows(block, upper, pivots, count);
  solve_unit_lower(block, diagonal, upper);
  solve_upper_on_right(block, diagonal, lower);
  subtract_product(block, lower, upper, schur);
}

CONVOY_DEVICE void Assemble::cuda(Block block, Write<double> target, Corner corner,
                                  Read<Entry> entries, Tiles sources, Maps rows, Maps cols) {
  const Range own = strip(block, cols_per_block, target.cols());
  clear(block, cols_of(target, own));
  block.sync();
  assemble(block, {corner.row, corner.row + target.rows()},
           {corner.col + own.begin, corner.col + own.end}, entries, sources, rows, cols,
           [&](int row, int col) -> double& { return target(row - corner.row, col - corner.col); });
}

CONVOY_DEVICE void FactorPanel::cuda(Block block, ReadWrite<double> panel, Write<int> pivots,
                                     int first) {
  factor(block, rows_of(panel, active_rows(panel, first)), pivots);
}

void FactorPanel::cuda_large(CudaLibraries& libraries, ReadWrite<double> panel, Write<int> pivots,
                             int first) {
  dense::libraries::factor(libraries, rows_of(panel, active_rows(panel, first)), pivots.data());
}

CONVOY_DEVICE void RaisePivots::cuda(Block block, ReadWrite<double> panel, ReadWrite<int> pivots,
                                     int first, double tiny) {
  raise_tiny(block, rows_of(panel, pivot_rows(panel, first)), pivots[panel.cols()], tiny);
}

CONVOY_DEVICE void SolveRows::cuda(Block block, Read<double> panel, Read<int> pivots,
                                   ReadWrite<double> column, int first) {
  const Matrix part = cols_of(column, strip(block, dense::product_tile_cols, column.cols()));
  const Range own = pivot_rows(panel, first);
  swap_rows(block, rows_of(part, active_rows(panel, first)), pivots, own.size());
  solve_unit_lower(block, rows_of(panel, own), rows_of(part, own));
}

CONVOY_DEVICE void UpdateColumn::cuda(Block block, Read<double> panel, ReadWrite<double> column,
                                      int first, Range target) {
  subtract_product(block, rows_of(panel, target), rows_of(column, pivot_rows(panel, first)),
                   rows_of(column, target), block.index(), block.count());
}

void UpdateColumn::cuda_large(CudaLibraries& libraries, Read<double> panel,
                              ReadWrite<double> column, int first, Range target) {
  dense::libraries::subtract_product(libraries, rows_of(panel, target),
                                     rows_of(column, pivot_rows(panel, first)),
                                     rows_of(column, target));
}

CONVOY_DEVICE void SolveTile::cuda(Block block, Read<double> panel, ReadWrite<double> tile,
                                   int first) {
  solve_upper_on_right(block, rows_of(panel, pivot_rows(panel, first)),
                       rows_of(tile, strip(block, dense::product_tile_rows, tile.rows())));
}

void SolveTile::cuda_large(CudaLibraries& libraries, Read<double> panel, ReadWrite<double> tile,
                           int first) {
  dense::libraries::solve_upper_on_right(libraries, rows_of(panel, pivot_rows(panel, first)), tile);
}

CONVOY_DEVICE void UpdateTile::cuda(Block block, Read<double> left, Read<double> column, int first,
                                    Commute<double> target) {
  subtract_product(block, left, rows_of(column, pivot_rows(left, first)), target, block.index(),
                   block.count());
}

void UpdateTile::cuda_large(CudaLibraries& libraries, Read<double> left, Read<double> column,
                            int first, Commute<double> target) {
  dense::libraries::subtract_product(libraries, left, rows_of(column, pivot_rows(left, first)),
                                     target);
}

CONVOY_DEVICE void ForwardFront::cuda(Block block, Read<double> diagonal, Read<double> lower,
                                      Read<int> pivots, ReadWrite<double> x, Write<double> update,
                                      Tiles sources, Maps rows) {
  StartUpdate::cuda(block, update, x.rows(), sources, rows);
  add_updates(block, x, 0, sources, rows);
  swap_rows(block, x, pivots, x.rows());
  solve_unit_lower(block, diagonal, x);
  subtract_product(block, lower, x, update);
}

CONVOY_DEVICE void BackwardFront::cuda(Block block, Read<double> diagonal, Read<double> upper,
                                       ReadWrite<double> x, Write<double> boundary, Map rows,
                                       Tiles parent) {
  GatherBoundary::cuda(block, boundary, rows, parent);
  block.sync();
  subtract_product(block, upper, boundary, x);
  solve_upper(block, diagonal, x);
}

CONVOY_DEVICE void AddUpdates::cuda(Block block, ReadWrite<double> x, Tiles sources, Maps rows) {
  add_updates(block, x, 0, sources, rows);
}

CONVOY_DEVICE void StartUpdate::cuda(Block block, Write<double> update, int first, Tiles sources,
                                     Maps rows) {
  clear(block, update);
  block.sync();
  add_updates(block, update, first, sources, rows);
}

CONVOY_DEVICE void GatherBoundary::cuda(Block block, Write<double> boundary, Map rows,
                                        Tiles parent) {
  for (const int i : block.split(rows.size())) {
    int row = rows[i];
    int index = 0;
    while (row >= parent[index].rows()) row -= parent[index++].rows();
    for (int j = 0; j < boundary.cols(); ++j) boundary(i, j) = parent[index](row, j);
  }
}

CONVOY_DEVICE void SolveDiagonal::cuda(Block block, Read<double> panel, ReadWrite<double> x,
                                       int first) {
  const Range own = pivot_rows(panel, first);
  solve_upper(block, rows_of(panel, own), rows_of(x, own));
}

// The solves' graph shares three kinds with the factorization's, so one kernel holds them all.
CONVOY_CUDA_KINDS(FactorFront, Assemble, FactorPanel, RaisePivots, SolveRows, UpdateColumn,
                  SolveTile, UpdateTile, ForwardFront, BackwardFront, AddUpdates, StartUpdate,
                  GatherBoundary, SolveDiagonal);

}  // namespace convoy::frontal
