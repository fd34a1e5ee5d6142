// Solves a Poisson problem by smoothed aggregation: sparse products build the levels, and the
// direct solver takes the coarsest.
#include <algorithm>
#include <cmath>
#include <convoy/solver.hpp>
#include <convoy/spgemm.hpp>
#include <cstdio>
#include <numeric>

using Matrix = convoy::CsrMatrix<double>;
using Vector = std::vector<double>;

namespace {

Matrix poisson(int side) {
  Matrix a{side * side, side * side, {0}, {}, {}};
  for (int cell = 0; cell < a.rows; ++cell) {
    for (const int other : {cell - side, cell - 1, cell, cell + 1, cell + side}) {
      if (other < 0 || other >= a.rows || std::abs(other % side - cell % side) > 1) continue;
      a.columns.push_back(other);
      a.values.push_back(other == cell ? 4 : -1);
    }
    a.row_starts.push_back(std::ssize(a.columns));
  }
  return a;
}

/// Calls `visit(row, col, value)`.
template <class SomeMatrix, class Visit>
void for_each_entry(SomeMatrix& a, Visit visit) {
  for (int row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at)
      visit(row, a.columns[at], a.values[at]);
  }
}

/// A column for each aggregate: a point with its neighbours, and the leftovers next to it.
Matrix aggregate(const Matrix& a) {
  Matrix tentative{a.rows, 0, std::vector<std::int64_t>(a.rows + 1), std::vector<int>(a.rows, -1),
                   Vector(a.rows, 1)};
  std::iota(tentative.row_starts.begin(), tentative.row_starts.end(), 0);
  std::vector<int>& home = tentative.columns;
  for (int row = 0; row < a.rows; ++row) {
    const std::span around(a.columns.begin() + a.row_starts[row],
                           a.columns.begin() + a.row_starts[row + 1]);
    if (std::ranges::any_of(around, [&](int other) { return home[other] >= 0; })) continue;
    for (const int other : around) home[other] = tentative.cols;
    ++tentative.cols;
  }
  const std::vector<int> seeded = home;
  for_each_entry(
      a, [&](int row, int col, double) { home[row] = home[row] < 0 ? seeded[col] : home[row]; });
  return tentative;
}

struct Level {
  Matrix a;
  Vector weights;  // Of a damped Jacobi step.
  Matrix p;
};

Level make_level(convoy::Runtime& runtime, Matrix a) {
  Vector weights(a.rows);
  for_each_entry(a, [&](int row, int, double value) { weights[row] += std::abs(value); });
  for (double& weight : weights) weight = 4 / (3 * weight);
  Matrix jacobi = a;
  for_each_entry(jacobi, [&](int row, int col, double& value) {
    value = (row == col ? 1 : 0) - weights[row] * value;
  });
  Matrix p = convoy::SparseProduct(runtime, jacobi, aggregate(a)).result();
  return {std::move(a), std::move(weights), std::move(p)};
}

Vector residual(const Matrix& a, Vector b, const Vector& x) {
  for_each_entry(a, [&](int row, int col, double value) { b[row] -= value * x[col]; });
  return b;
}

void v_cycle(std::span<const Level> levels, convoy::SparseSolver<>& coarsest, const Vector& b,
             Vector& x) {
  if (levels.empty()) {
    coarsest.solve(b, x);
    return;
  }
  const Level& level = levels.front();
  const auto smooth = [&] {
    for (int step = 0; step < 2; ++step) {
      const Vector r = residual(level.a, b, x);
      for (int row = 0; row < level.a.rows; ++row) x[row] += level.weights[row] * r[row];
    }
  };
  smooth();
  const Vector r = residual(level.a, b, x);
  Vector coarse_b(level.p.cols);
  Vector coarse_x(level.p.cols);
  for_each_entry(level.p, [&](int row, int col, double value) { coarse_b[col] += value * r[row]; });
  v_cycle(levels.subspan(1), coarsest, coarse_b, coarse_x);
  for_each_entry(level.p, [&](int row, int col, double value) { x[row] += value * coarse_x[col]; });
  smooth();
}

}  // namespace

int main() try {
  convoy::Runtime runtime;
  std::vector<Level> levels;
  Matrix a = poisson(300);
  while (a.rows > 2000) {
    const Level& level = levels.emplace_back(make_level(runtime, std::move(a)));
    a = convoy::SparseProduct<>::triple(runtime, level.a, level.p).result();
    std::printf("%d unknowns become %d\n", level.a.rows, a.rows);
  }
  convoy::SparseSolver coarsest(runtime);
  coarsest.analyze(a);
  coarsest.factorize(a);

  const Vector b(levels.front().a.rows, 1);
  Vector x(b.size());
  for (int cycle = 1; cycle <= 50; ++cycle) {
    v_cycle(levels, coarsest, b, x);
    const Vector r = residual(levels.front().a, b, x);
    if (std::ranges::all_of(r, [](double value) { return std::abs(value) < 1e-8; })) {
      std::printf("converged in %d cycles\n", cycle);
      return 0;
    }
  }
  throw convoy::Error("the cycles did not converge");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
