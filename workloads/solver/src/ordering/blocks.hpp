// The block-triangular form: the strongly connected components of a matrix's graph.
#pragma once

#include <optional>
#include <vector>

#include "common/pattern.hpp"

namespace convoy::solver {

/// A row belongs to the block of its diagonal entry's column, and has no entry in a later block.
struct Blocks {
  Index count = 1;
  std::vector<Index> of_col = {};  // Empty where there is one.
};

/// With each column's diagonal entry in `row_of_col`. Any full matching gives the same blocks.
Blocks find_blocks(const Pattern& pattern, const std::vector<Index>& row_of_col);

/// The same, at a glance, for a matrix that is triangular as it stands and has all of its diagonal.
std::optional<Blocks> blocks_of_triangle(const Pattern& pattern);

/// The columns of each block, in increasing order.
Lists<Index> members_of(const Blocks& blocks);

}  // namespace convoy::solver
