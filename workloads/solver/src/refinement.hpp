// Makes an approximate inverse's answer as good as the original matrix allows, and measures it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "convoy/solver.hpp"

namespace convoy::solver {

/// Replaces b with an approximation of A⁻¹·b.
using ApplyInverse = std::function<void(std::span<double>)>;

struct Solution {
  std::vector<double> x;
  SolveReport report;
};

/// Iterative refinement, until the backward error reaches rounding or stops halving.
Solution solve_and_refine(const CsrMatrix<double>& matrix, std::span<const double> b,
                          const ApplyInverse& apply_inverse);

}  // namespace convoy::solver
