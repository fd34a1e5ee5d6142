// SuiteSparse's approximate minimum degree orderings.
#pragma once

#include "ordering/elimination.hpp"

namespace convoy::solver {

std::vector<Index> order_by_minimum_degree(const Adjacency& graph);

/// With upper bounds on what it leaves.
struct CountedOrder {
  std::vector<Index> order;
  double below = 0;  // L's entries below its diagonal.
  double lu_flops = 0;
};

/// For a graph whose edges an int counts a few times over.
CountedOrder order_and_count(const Adjacency& graph);

/// Orders the vertices before `count`. The others add to their degrees, but are not eliminated.
std::vector<Index> order_first_by_minimum_degree(const Adjacency& graph, Index count);

}  // namespace convoy::solver
