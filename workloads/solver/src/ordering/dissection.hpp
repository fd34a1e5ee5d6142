// Nested dissection on several cores. The order does not depend on how many.
#pragma once

#include <functional>

#include "convoy/runtime.hpp"
#include "ordering/elimination.hpp"

namespace convoy::solver {

/// Where the graph is what earlier cuts have left of a larger one.
struct Surroundings {
  int depth = 0;
  /// The last so many vertices are in those cuts. They stay last, and in order.
  Index border = 0;
};

/// For a graph that `is_plain_grid`.
std::vector<Index> order_grid(const Adjacency& graph, const std::vector<Index>& weights,
                              Runtime* runtime);

/// One core first calls `is_wanted`, if there is one, while the others begin. If that returns
/// false they all stop, and the result is of no use.
std::vector<Index> order_by_dissection(const Adjacency& graph, const std::vector<Index>& weights,
                                       Runtime* runtime,
                                       const std::function<bool()>& is_wanted = {},
                                       Surroundings surroundings = {});

}  // namespace convoy::solver
