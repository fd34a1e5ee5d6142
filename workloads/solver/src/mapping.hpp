// Shares the fronts among ranks.
#pragma once

#include <vector>

#include "front_layout.hpp"

namespace convoy::solver {

/// Gives whole subtrees to ranks by their work, and deals the block columns of each front above
/// them to the ranks below it. Returns the fronts in the order to work on them: all the subtrees
/// come first, so that no rank waits at a shared front while it has work of its own.
std::vector<Index> map_fronts(const FrontTree& tree, int ranks, std::vector<FrontLayout>& fronts);

}  // namespace convoy::solver
