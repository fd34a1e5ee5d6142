#include "problems/grids.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace convoy::problems {

CsrMatrix<double> convection_diffusion(int dimensions, int side, double peclet) {
  const std::array<int, 4> strides{1, side, side * side, side * side * side};
  CsrMatrix<double> matrix;
  matrix.rows = matrix.cols = strides.at(dimensions);
  const auto add = [&](int col, double value) {
    matrix.columns.push_back(col);
    matrix.values.push_back(value);
  };
  for (int cell = 0; cell < matrix.rows; ++cell) {
    const auto place = [&](int axis) { return cell / strides.at(axis) % side; };
    const auto wind = [&](int axis) {
      const double across = 2.0 * (place((axis + 1) % dimensions) + 0.5) / side - 1;
      return peclet * (axis == 0 ? across : -across);
    };
    for (int axis = dimensions - 1; axis >= 0; --axis) {
      if (place(axis) > 0) add(cell - strides.at(axis), -1 - wind(axis));
    }
    add(cell, 2.0 * dimensions);
    for (int axis = 0; axis < dimensions; ++axis) {
      if (place(axis) + 1 < side) add(cell + strides.at(axis), -1 + wind(axis));
    }
    matrix.row_starts.push_back(std::ssize(matrix.columns));
  }
  return matrix;
}

CsrMatrix<double> shifted_laplacian(const std::vector<int>& sides, double shift) {
  std::vector<int> strides{1};
  for (const int side : sides) strides.push_back(strides.back() * side);
  const double diagonal = 2.0 * static_cast<double>(sides.size()) - shift;
  CsrMatrix<double> matrix;
  matrix.rows = matrix.cols = strides.back();
  const auto add = [&](int col, double value) {
    matrix.columns.push_back(col);
    matrix.values.push_back(value);
  };
  for (int cell = 0; cell < matrix.rows; ++cell) {
    for (std::size_t axis = sides.size(); axis-- > 0;) {
      if (cell / strides[axis] % sides[axis] > 0) add(cell - strides[axis], -1);
    }
    if (diagonal != 0) add(cell, diagonal);
    for (std::size_t axis = 0; axis < sides.size(); ++axis) {
      if (cell / strides[axis] % sides[axis] + 1 < sides[axis]) add(cell + strides[axis], -1);
    }
    matrix.row_starts.push_back(std::ssize(matrix.columns));
  }
  return matrix;
}

CsrMatrix<double> box_stencil(int side) {
  CsrMatrix<double> matrix;
  matrix.rows = matrix.cols = side * side * side;
  for (int cell = 0; cell < matrix.rows; ++cell) {
    for (int step = 0; step < 27; ++step) {
      const std::array to{cell / side / side + step / 9 - 1, cell / side % side + step / 3 % 3 - 1,
                          cell % side + step % 3 - 1};
      if (std::ranges::min(to) < 0 || std::ranges::max(to) >= side) continue;
      matrix.columns.push_back((to[0] * side + to[1]) * side + to[2]);
      matrix.values.push_back(step == 13 ? 26 : -1);
    }
    matrix.row_starts.push_back(std::ssize(matrix.columns));
  }
  return matrix;
}

CsrMatrix<double> smoothed_prolongator(const CsrMatrix<double>& matrix, int side) {
  const int coarse = (side + 2) / 3;
  const double diagonal = std::ranges::max(matrix.values);
  CsrMatrix<double> p = matrix;
  p.cols = coarse * coarse * coarse;
  for (int row = 0; row < p.rows; ++row) {
    for (auto at = p.row_starts[row]; at < p.row_starts[row + 1]; ++at) {
      const int cell = p.columns[at];
      p.columns[at] =
          (cell / side / side / 3 * coarse + cell / side % side / 3) * coarse + cell % side / 3;
      p.values[at] = (cell == row ? 1 : 0) - 2 * p.values[at] / (3 * diagonal);
    }
  }
  return canonical(std::move(p));
}

CsrMatrix<double> stokes(int side) {
  const CsrMatrix<double> laplacian = convection_diffusion(3, side, 0);
  const int cells = laplacian.rows;
  const std::array<int, 3> strides{1, side, side * side};
  CsrMatrix<double> matrix;
  matrix.rows = matrix.cols = 4 * cells;
  const auto add = [&](int field, int cell, double value) {
    matrix.columns.push_back(field * cells + cell);
    matrix.values.push_back(value);
  };
  constexpr int pressure = 3;
  for (int axis = 0; axis < 3; ++axis) {
    for (int cell = 0; cell < cells; ++cell) {
      for (auto at = laplacian.row_starts[cell]; at < laplacian.row_starts[cell + 1]; ++at)
        add(axis, laplacian.columns[at], laplacian.values[at]);
      add(pressure, cell, 1);
      if (cell / strides.at(axis) % side + 1 < side) add(pressure, cell + strides.at(axis), -1);
      matrix.row_starts.push_back(std::ssize(matrix.columns));
    }
  }
  for (int cell = 0; cell < cells; ++cell) {
    for (int axis = 0; axis < 3; ++axis) {
      if (cell / strides.at(axis) % side > 0) add(axis, cell - strides.at(axis), -1);
      add(axis, cell, 1);
    }
    matrix.row_starts.push_back(std::ssize(matrix.columns));
  }
  return matrix;
}

std::vector<double> row_sums(const CsrMatrix<double>& matrix) {
  std::vector<double> sums(matrix.rows);
  for (int row = 0; row < matrix.rows; ++row) {
    sums[row] = std::accumulate(matrix.values.begin() + matrix.row_starts[row],
                                matrix.values.begin() + matrix.row_starts[row + 1], 0.0);
  }
  return sums;
}

}  // namespace convoy::problems
