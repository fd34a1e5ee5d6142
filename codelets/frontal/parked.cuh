// A small front's block finds its operands anew from shared memory at every step: all of them
// together would leave the products too few registers.
#pragma once

#include "dense/team.cuh"
#include "frontal/front.hpp"

namespace convoy::frontal {

using dense::in_global_memory;
using dense::Team;

namespace on_block {

using dense::Parked;

/// Copies `operands` behind the tiles in shared memory. A barrier must follow.
template <class Operands>
CONVOY_INLINED const Operands& park(Team block, const Operands& operands) {
  struct Shared {
    std::byte tiles[Operands::Tile::shared_bytes];
    Operands operands;
  };
  static_assert(sizeof(Shared) <= SmallKind<typename Operands::Tile::Scalar>::shared_bytes);
  if (block.thread() == 0) block.shared<Shared>().operands = operands;
  return block.shared<Shared>().operands;
}

template <class T>
CONVOY_ROUTINE void clear(Team block, View<T> piece) {
  block.for_each(piece.size(), [&](int at) { piece[at] = 0; });
}

}  // namespace on_block
}  // namespace convoy::frontal
