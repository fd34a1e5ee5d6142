#pragma once

#include "ordering/elimination.hpp"

namespace convoy::solver {

/// Whether it is a regular grid with hardly any diagonal edges, and of a size at which dissection
/// by the levels of searches alone gives the soonest solution.
bool is_plain_grid(const Adjacency& graph);

}  // namespace convoy::solver
