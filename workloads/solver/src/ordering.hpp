// Orders the unknowns for little fill.
#pragma once

#include "convoy/solver.hpp"
#include "elimination.hpp"

namespace convoy::solver {

/// The pattern of B + Bᵀ, where B is the matrix with each row moved to `col_of_row`.
Adjacency symmetric_pattern(const CsrMatrix<double>& matrix, const std::vector<Index>& col_of_row);

struct OrderedPattern {
  Elimination elimination;
  Ordering ordering;
};

OrderedPattern order_pattern(const Adjacency& graph, Ordering wanted);

}  // namespace convoy::solver
