// Generated matrices for the demo, the benchmarks and the tests.
#pragma once

#include <vector>

#include "convoy/sparse.hpp"

namespace convoy::problems {

/// -Δu + w·∇u by central differences on a cube (or square) of side `side`, with a swirling wind and
/// fixed values around it. `peclet` is the wind's strength across one cell; 0 gives the Laplacian.
CsrMatrix<double> convection_diffusion(int dimensions, int side, double peclet);

/// The Laplacian of a box with those sides, less `shift` times the identity. A diagonal that this
/// makes zero is left out.
CsrMatrix<double> shifted_laplacian(const std::vector<int>& sides, double shift);

/// The 27-point Laplacian on a cube.
CsrMatrix<double> box_stencil(int side);

/// For a matrix on a cube: aggregates of 3 x 3 x 3 points, smoothed by one step of damped Jacobi.
CsrMatrix<double> smoothed_prolongator(const CsrMatrix<double>& matrix, int side);

/// Stokes flow in a cube, on staggered grids: three Laplacians, a divergence, and a zero block.
CsrMatrix<double> stokes(int side);

/// A·1, for which the solution is known.
std::vector<double> row_sums(const CsrMatrix<double>& matrix);

}  // namespace convoy::problems
