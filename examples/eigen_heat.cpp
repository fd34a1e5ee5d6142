// Steps the heat equation on a rod with Eigen's matrices, and Convoy in place of Eigen's solver.
#include <convoy/eigen.hpp>
#include <iostream>

int main() {
  using Matrix = Eigen::SparseMatrix<double>;
  constexpr int points = 1000;
  Matrix a(points, points);
  for (int i = 0; i < points; ++i) {
    a.insert(i, i) = i == 0 || i == points - 1 ? 51 : 101;
    if (i + 1 < points) a.insert(i + 1, i) = -50;
  }
  Eigen::VectorXd u = Eigen::VectorXd::LinSpaced(points, 0, 2);

  convoy::EigenLLT<Matrix> solver(a);  // In place of Eigen::SimplicialLLT<Matrix>.
  for (int step = 0; step < 100; ++step) u = solver.solve(u);
  if (solver.info() != Eigen::Success) std::cerr << solver.lastErrorMessage() << '\n';

  std::cout << "mean temperature " << u.mean() << '\n';
  return solver.info() == Eigen::Success ? 0 : 1;
}
