// The tasks that subtract a large front's panels from its later columns.
#pragma once

#include "convoy/dense/tile_product.hpp"
#include "dense/block_pivots.cuh"
#include "frontal/factor_kinds.hpp"

namespace convoy::frontal {

template <class T>
CONVOY_ROUTINE void UpdateColumn<T>::cuda(Block block, Read<T> panel, ReadWrite<T> column,
                                          int first) {
  dense::cuda::subtract_tile<typename UpdateColumn::Tile, T>(
      block, rows_of(panel, below(panel, first)), {rows_of(column, own(panel, first))},
      rows_of(column, below(panel, first)), Wanted::all, block.index());
}

template <class T>
CONVOY_ROUTINE void WeighRows<T>::cuda(Block block, Read<T> l, Read<T> d, Write<T> weighted,
                                       int first, Form form) {
  const Range own = strip(block.index(), Block::warp_size, weighted.rows());
  dense::cuda::multiply<T>(block, rows_of(l, {first + own.begin, first + own.end}),
                           {d, is_hermitian(form)}, rows_of(weighted, own));
}

template <class T>
CONVOY_ROUTINE void UpdateTile<T>::cuda(Block block, Tiles<T> lefts, Tiles<T> rights,
                                        Commute<T> target, Update update) {
  using Tile = typename UpdateTile::Tile;
  const auto place =
      dense::cuda::tile_at<Tile>(block.index(), target.rows(), target.cols(), update.wanted);
  dense::cuda::TileProduct<Tile> product(block, place.of(target),
                                         place.template diagonal<Tile>(update.wanted));
  update.for_each_panel(lefts, rights, target, [&](In<T> left, Oriented<T> right) {
    product.subtract(left.part(place.row, 0, place.rows, left.cols()),
                     right.part(0, place.col, left.cols(), place.cols));
  });
  product.store(place.of(target));
}

}  // namespace convoy::frontal
