// The elimination tree and the column counts of a symmetric pattern, in near-linear time.
#pragma once

#include <vector>

#include "lists.hpp"

namespace convoy::solver {

/// Each vertex's neighbours, without itself.
using Adjacency = Lists<Index>;

/// Indexed by step of elimination. Children come before their parents.
struct Elimination {
  std::vector<Index> vertex;
  std::vector<Index> parent;
  /// Entries below the diagonal in that column of L.
  std::vector<Index> below;

  double lu_flops() const;
};

/// The steps follow `order`, rearranged into a postorder of the tree, which leaves the same fill.
Elimination eliminate(const Adjacency& graph, const std::vector<Index>& order);

/// A forest's nodes with every subtree contiguous and its root last. Siblings keep their order.
std::vector<Index> postorder(const std::vector<Index>& parent);

}  // namespace convoy::solver
