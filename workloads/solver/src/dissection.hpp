// Nested dissection on several threads. The order does not depend on how many.
#pragma once

#include <stop_token>

#include "elimination.hpp"

namespace convoy::solver {

/// After a stop the result is of no use.
std::vector<Index> order_by_dissection(const Adjacency& graph, const std::vector<Index>& weights,
                                       int threads, const std::stop_token& stop = {});

}  // namespace convoy::solver
