// The tasks that factorize a large front's panels.
#pragma once

#include "dense/block_solves.cuh"
#include "frontal/eliminate_cuda.cuh"
#include "frontal/factor_kinds.hpp"

namespace convoy::frontal {

template <class T>
CONVOY_ROUTINE void FactorPanel<T>::cuda(Block block, ReadWrite<T> panel, Write<int> swaps,
                                         Write<T> d, Range rows, double tiny) {
  const View<T> own = rows_of(panel, rows);
  on_block::Elimination<typename FactorPanel::Tile, on_block::Eliminated::lu_panel>(
      block, own, own.rows(), Form::lu, {{}, {swaps}, {d}, {}, tiny})
      .run();
}

template <class T>
CONVOY_ROUTINE void SolveColumn<T>::cuda(Block block, ReadWrite<T> panel, Write<int> doubts,
                                         int first) {
  using Tile = typename SolveColumn::Tile;
  const View<T> below = rows_of(panel, {first + panel.cols(), panel.rows()});
  const View<T> own = rows_of(below, strip(block.index(), Tile::rows, below.rows()));
  on_block::solve_on_right<Tile>(block, upper_triangle<T>(diagonal_block(panel, first), Form::lu),
                                 own);
  bool is_doubtful = false;
  const int thread = dense::Team(block).thread();
  if (const int i = thread % Tile::rows; i < own.rows()) {
    CONVOY_UNROLL_BY(8)
    for (int j = thread / Tile::rows; j < own.cols(); j += Tile::threads / Tile::rows)
      is_doubtful |= is_too_large(own(i, j));
  }
  is_doubtful = block.any(is_doubtful);
  if (thread == 0) doubts[block.index()] = is_doubtful ? 1 : 0;
}

template <class T>
CONVOY_ROUTINE void RedoPanel<T>::cuda(Block block, Read<T> original, Read<int> doubts,
                                       ReadWrite<T> panel, ReadWrite<int> swaps, ReadWrite<T> d,
                                       int first, double tiny) {
  const dense::Team team(block);
  bool is_doubtful = false;
  team.for_each(doubts.size(), [&](int at) { is_doubtful |= doubts[at] != 0; });
  if (!block.any(is_doubtful)) return;
  team.for_each(panel.rows() - first, [&](int below) {
    CONVOY_UNROLL_BY(8)
    for (int j = 0; j < panel.cols(); ++j) panel(first + below, j) = original(first + below, j);
  });
  block.sync();
  FactorPanel<T>::cuda(block, panel, {swaps}, {d}, {first, panel.rows()}, tiny);
}

template <class T>
CONVOY_ROUTINE void SolveRows<T>::cuda(Block block, Read<T> panel, Read<int> swaps,
                                       ReadWrite<T> column, int first) {
  using Tile = typename SolveRows::Tile;
  const View<T> part = cols_of(column, strip(block.index(), Tile::cols, column.cols()));
  on_block::swap_rows(block, rows_of(part, {first, part.rows()}), swaps);
  on_block::solve_unit_lower<Tile>(block, diagonal_block(panel, first),
                                   rows_of(part, {first, first + panel.cols()}));
}

template <class T>
CONVOY_ROUTINE void FactorSymmetric<T>::cuda(Block block, ReadWrite<T> diagonal, Write<int> swaps,
                                             Write<T> d, Scratch<T> scratch, Rule rule) {
  on_block::Elimination<typename FactorSymmetric::Tile, on_block::Eliminated::symmetric_panel>(
      block, diagonal, diagonal.rows(), rule.form, {{}, {swaps}, {d}, {scratch}, rule.tiny})
      .run();
}

template <class T>
CONVOY_ROUTINE void SolveTile<T>::cuda(Block block, Read<T> panel, Read<int> swaps, Read<T> d,
                                       ReadWrite<T> tile, int first, Form form) {
  using Tile = typename SolveTile::Tile;
  const View<T> own = rows_of(tile, strip(block.index(), Tile::rows, tile.rows()));
  if (has_d(form)) on_block::swap_cols_of_many(block, own, swaps, Direction::forward);
  on_block::solve_on_right<Tile>(block, upper_triangle(diagonal_block(panel, first), form), own);
  if (has_d(form)) on_block::divide<T>(block, own, {d, is_hermitian(form)});
}

}  // namespace convoy::frontal
