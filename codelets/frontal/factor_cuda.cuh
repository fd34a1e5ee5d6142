// Sums run in a fixed order and without atomics, so a result has the same bits in any batch.
#pragma once

#include "dense/block_factors.cuh"
#include "dense/libraries.hpp"
#include "frontal/factor_kinds.hpp"

namespace convoy::frontal {
namespace on_block {

using namespace dense::cuda;

/// The block's share, when each block of the task takes `width` of `size`.
CONVOY_DEVICE inline Range strip(Block block, int width, int size) {
  return {block.index() * width, dense::smaller((block.index() + 1) * width, size)};
}

/// For whole columns of a piece.
template <class T>
CONVOY_DEVICE void clear(Block block, View<T> matrix) {
  for (const int at : block.split(matrix.size())) matrix[at] = 0;
}

/// Adds the tile's part `down` x `across` to `front(row, col)`. A warp takes a column, so its reads
/// are contiguous.
template <class T, class Front>
CONVOY_DEVICE void add_to(Block block, const Front& front, const Contribution<T>& tile, Range down,
                          Range across) {
  for (int j = across.begin + block.warp(); j < across.end; j += warps) {
    const int first = down.begin > tile.first_row(j) ? down.begin : tile.first_row(j);
    for (int i = first + block.lane(); i < down.end; i += Block::warp_size)
      front(tile.rows[i], tile.cols[j]) += tile.values(i, j);
  }
  block.sync();
}

template <class T>
CONVOY_DEVICE CONVOY_NOINLINE void add_whole(Block block, FrontParts<T> front,
                                             Contribution<T> tile) {
  add_to(block, front, tile, {0, tile.rows.size()}, {0, tile.cols.size()});
}

template <class T>
CONVOY_DEVICE void list_pivots(Block block, View<T> diagonal, View<T> d, double tiny) {
  for (const int k : block.split(diagonal.cols()))
    d[k] = diagonal(k, k) = dense::raised_if_below(tiny, diagonal(k, k));
  block.sync();
}

template <class T>
CONVOY_DEVICE void factor_symmetric(Block block, View<T> diagonal, View<int> swaps, View<T> d,
                                    T* work, Rule rule) {
  if (rule.form == Form::cholesky) {
    factor_cholesky(block, diagonal, d);
  } else {
    factor_ldl(block, diagonal, swaps, d, is_hermitian(rule.form), rule.tiny,
               {work, diagonal.rows(), 3});
  }
}

template <class T>
CONVOY_DEVICE void solve_below(Block block, In<T> diagonal, Swaps swaps, In<T> d, View<T> below,
                               Form form) {
  if (has_d(form)) swap_cols(block, below, swaps, Direction::forward);
  solve_on_right(block, upper_triangle(diagonal, form), below);
  if (has_d(form)) divide<T>(block, below, {d, is_hermitian(form)});
}

template <class T>
CONVOY_DEVICE void eliminate(Block block, const FrontParts<T>& front, View<int> swaps, View<T> d,
                             T* work, Rule rule) {
  const View<T> diagonal = front.diagonal();
  const View<T> lower = front.lower();
  View<T> right = lower;
  if (rule.form == Form::lu) {
    right = front.upper;
    factor_lu(block, diagonal, swaps);
    list_pivots(block, diagonal, d, rule.tiny);
    swap_cols(block, right, swaps, Direction::forward);
    solve_on_right<T>(block, {{diagonal, Op::transposed}, Half::upper, Diagonal::ones}, right);
  } else {
    factor_symmetric(block, diagonal, swaps, d, work, rule);
  }
  solve_below(block, diagonal, swaps, d, lower, rule.form);
  if (has_d(rule.form)) {
    right = {work, lower.rows(), lower.cols()};
    multiply<T>(block, lower, {d, is_hermitian(rule.form)}, right);
  }
  subtract_product<T>(block, lower, {right, mirror(rule.form)}, front.schur, wanted_of(rule.form));
}

}  // namespace on_block

template <class T>
CONVOY_DEVICE void FactorGroup<T>::cuda(Block block, Read<SmallFront> fronts, Map maps, Map places,
                                        Read<T> values, Tiles<T> sources, Maps rows, Maps cols,
                                        Write<T> factors, Write<int> swaps, Write<T> d,
                                        Write<T> schur, Scratch<T> scratch, GroupWork work) {
  const Form form = work.rule.form;
  on_block::clear(block, factors);
  on_block::clear(block, schur);
  on_block::clear(block, View<T>(scratch.data(), work.schur_elements));
  block.sync();
  for (const int entry : block.split(places.size())) factors[places[entry]] = values[entry];
  block.sync();
  int source = 0;
  for (const SmallFront front : fronts) {
    const FrontParts<T> parts(front, form, factors, scratch, schur);
    for (; source < front.sources_end; ++source)
      on_block::add_whole(block, parts, {sources[source], rows[source], cols[source], form});
    on_block::eliminate(block, parts, front.swaps(swaps), cols_of(d, front.own()),
                        scratch.data() + work.schur_elements, work.rule);
    if (front.parent < 0) continue;
    on_block::add_whole<T>(block, {fronts[front.parent], form, factors, scratch, schur},
                           {parts.schur, front.rows(maps), front.rows(maps), form});
  }
}

template <class T>
CONVOY_DEVICE void Assemble<T>::cuda(Block block, Write<T> target, Corner corner, Map places,
                                     Read<T> values, Tiles<T> sources, Maps rows, Maps cols,
                                     Form form) {
  const Range own = on_block::strip(block, cols_per_block, target.cols());
  on_block::clear(block, cols_of(target, own));
  block.sync();
  for (const int entry : block.split(places.size())) {
    const int place = places[entry];
    if (place >= own.begin * target.rows() && place < own.end * target.rows())
      target[place] = values[entry];
  }
  block.sync();
  const auto front = [&](int row, int col) -> T& {
    return target(row - corner.row, col - corner.col);
  };
  for (int index = 0; index < sources.size(); ++index) {
    const Range across = mapped_into(cols[index], {corner.col + own.begin, corner.col + own.end});
    if (across.size() == 0) continue;
    on_block::add_to<T>(block, front, {sources[index], rows[index], cols[index], form},
                        mapped_into(rows[index], {corner.row, corner.row + target.rows()}), across);
  }
}

template <class T>
CONVOY_DEVICE void FactorPanel<T>::cuda(Block block, ReadWrite<T> panel, Write<int> rows,
                                        int first) {
  on_block::factor_lu(block, rows_of(panel, {first, panel.rows()}), rows);
  for (const int k : block.split(rows.size())) rows[k] += k + 1;
}

template <class T>
void FactorPanel<T>::cuda_large(CudaLibraries& libraries, ReadWrite<T> panel, Write<int> rows,
                                int first) {
  dense::libraries::factor_lu(libraries, rows_of(panel, {first, panel.rows()}), rows.data());
}

template <class T>
CONVOY_DEVICE void FinishPanel<T>::cuda(Block block, ReadWrite<T> panel, ReadWrite<int> swaps,
                                        Write<T> d, int first, double tiny) {
  for (const int k : block.split(swaps.size())) swaps[k] -= k + 1;
  on_block::list_pivots(block, diagonal_block(panel, first), d, tiny);
}

template <class T>
CONVOY_DEVICE void SolveRows<T>::cuda(Block block, Read<T> panel, Read<int> swaps,
                                      ReadWrite<T> column, int first) {
  const View<T> part =
      cols_of(column, on_block::strip(block, dense::product_tile_cols, column.cols()));
  on_block::swap_rows(block, rows_of(part, {first, part.rows()}), swaps);
  on_block::solve_unit_lower(block, diagonal_block(panel, first),
                             rows_of(part, {first, first + panel.cols()}));
}

template <class T>
CONVOY_DEVICE void UpdateColumn<T>::cuda(Block block, Read<T> panel, ReadWrite<T> column,
                                         int first) {
  on_block::subtract_product<T>(
      block, rows_of(panel, below(panel, first)), {rows_of(column, own(panel, first))},
      rows_of(column, below(panel, first)), Wanted::all, block.index(), block.count());
}

template <class T>
void UpdateColumn<T>::cuda_large(CudaLibraries& libraries, Read<T> panel, ReadWrite<T> column,
                                 int first) {
  dense::libraries::subtract_product<T>(libraries, rows_of(panel, below(panel, first)),
                                        {rows_of(column, own(panel, first))},
                                        rows_of(column, below(panel, first)), Wanted::all);
}

template <class T>
CONVOY_DEVICE void FactorSymmetric<T>::cuda(Block block, ReadWrite<T> diagonal, Write<int> swaps,
                                            Write<T> d, Scratch<T> scratch, Rule rule) {
  on_block::factor_symmetric(block, diagonal, swaps, d, scratch.data(), rule);
}

template <class T>
CONVOY_DEVICE void SolveTile<T>::cuda(Block block, Read<T> panel, Read<int> swaps, Read<T> d,
                                      ReadWrite<T> tile, int first, Form form) {
  on_block::solve_below(
      block, diagonal_block(panel, first), swaps, d,
      rows_of(tile, on_block::strip(block, dense::product_tile_rows, tile.rows())), form);
}

template <class T>
void SolveTile<T>::cuda_large(CudaLibraries& libraries, Read<T> panel, Read<int>, Read<T>,
                              ReadWrite<T> tile, int first, Form form) {
  dense::libraries::solve_on_right(libraries, upper_triangle(diagonal_block(panel, first), form),
                                   tile);
}

template <class T>
CONVOY_DEVICE void WeighRows<T>::cuda(Block block, Read<T> l, Read<T> d, Write<T> weighted,
                                      int first, Form form) {
  const Range own = on_block::strip(block, Block::warp_size, weighted.rows());
  on_block::multiply<T>(block, rows_of(l, {first + own.begin, first + own.end}),
                        {d, is_hermitian(form)}, rows_of(weighted, own));
}

template <class T>
CONVOY_DEVICE void UpdateTile<T>::cuda(Block block, Read<T> left, Read<T> right, Commute<T> target,
                                       Product product) {
  on_block::subtract_product(block, product.left(left), product.right(right),
                             cols_of(target, product.target), product.wanted, block.index(),
                             block.count());
}

template <class T>
void UpdateTile<T>::cuda_large(CudaLibraries& libraries, Read<T> left, Read<T> right,
                               Commute<T> target, Product product) {
  dense::libraries::subtract_product(libraries, product.left(left), product.right(right),
                                     cols_of(target, product.target), product.wanted);
}

}  // namespace convoy::frontal
