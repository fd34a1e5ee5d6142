// Groups the steps of an elimination into fronts: supernodes, merged where that saves time.
#pragma once

#include <vector>

#include "elimination.hpp"

namespace convoy::solver {

/// Fronts are in postorder. Unknowns are numbered by position, front after front.
struct FrontTree {
  std::vector<Index> vertex_at;  // By position.
  std::vector<Index> first_pivot{0};
  std::vector<Index> parent;
  Lists<Index> children;
  /// The later positions that a front's pivots touch, increasing.
  Lists<Index> boundary;

  Index size() const { return static_cast<Index>(parent.size()); }
  Index pivots(Index front) const { return first_pivot[front + 1] - first_pivot[front]; }
};

FrontTree build_front_tree(const Adjacency& graph, const Elimination& elimination);

inline double front_entries(double pivots, double boundary) {
  return pivots * (pivots + 2 * boundary);
}

inline double front_flops(double pivots, double boundary) {
  return 2 * pivots * (pivots * pivots / 3 + boundary * (pivots + boundary));
}

}  // namespace convoy::solver
