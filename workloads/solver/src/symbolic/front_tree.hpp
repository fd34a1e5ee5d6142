// Groups the steps of an elimination into fronts: supernodes, merged where that saves time.
#pragma once

#include <vector>

#include "ordering/elimination.hpp"
#include "symbolic/tuning.hpp"

namespace convoy::solver {

/// Fronts are in postorder, and any merge fronts follow. Unknowns are numbered by position, front
/// after front.
struct FrontTree {
  std::vector<Index> vertex_at;  // By position.
  std::vector<Index> first_pivot{0};
  std::vector<Index> parent;
  /// The later positions that a front's pivots touch, increasing.
  Lists<Index> boundary;
  /// Those that Link::closed_front started.
  std::vector<Index> closed;
  /// On several ranks: roots that stand for the rows which their subtrees touch in shared fronts.
  std::vector<Index> outlets;

  Index size() const { return static_cast<Index>(parent.size()); }
  Index pivots(Index front) const { return first_pivot[front + 1] - first_pivot[front]; }
  Index boundary_size(Index front) const { return static_cast<Index>(boundary[front].size()); }
  bool is_small(Index front, const Tuning& tuning) const;
};

/// In each front, pairs of linked steps come first, so that a cut at an even place parts none.
FrontTree build_front_tree(const Adjacency& graph, const Elimination& elimination, Form form,
                           const Tuning& tuning);

/// Completes a tree that has all else.
void find_boundaries(const Adjacency& graph, FrontTree& tree);

/// Spares a front with very many children the adding of each. A merge front has no pivots: it adds
/// up the Schur complements of some of them, which overlap, and passes on the sum.
void add_merge_fronts(FrontTree& tree, const Tuning& tuning);

}  // namespace convoy::solver
