#include <algorithm>
#include <cmath>
#include <map>

#include "bench/solver_peers.hpp"
#include "cli/stopwatch.hpp"
#include "convoy/io/matrix_files.hpp"
#include "problems/grids.hpp"

namespace convoy::bench {

CsrMatrix<double> matrix_named(const std::string& name) {
  const std::map<std::string, std::function<CsrMatrix<double>(int)>> generated{
      {"laplacian", [](int side) { return problems::convection_diffusion(3, side, 0); }},
      {"convection3d", [](int side) { return problems::convection_diffusion(3, side, 0.5); }},
      {"convection2d", [](int side) { return problems::convection_diffusion(2, side, 0.5); }},
      {"hollow2d", [](int side) { return problems::shifted_laplacian({side + 1, side}, 4); }},
      {"hollow3d", [](int side) { return problems::shifted_laplacian({side, side, side}, 6); }},
      {"shifted2d", [](int side) { return problems::shifted_laplacian({side, side}, 2); }},
      {"shifted3d", [](int side) { return problems::shifted_laplacian({side, side, side}, 2); }},
      {"stokes", problems::stokes}};
  const std::size_t colon = name.find(':');
  const auto found = generated.find(name.substr(0, colon));
  if (found == generated.end() || colon == std::string::npos)
    return io::to_csr(io::read_matrix(name, [](const std::string&) {}));
  return found->second(std::clamp(std::stoi(name.substr(colon + 1)), 2, 1200));
}

SolverProblem::SolverProblem(std::string label, CsrMatrix<double> a, Method suits)
    : name(std::move(label)), matrix(std::move(a)), b(problems::row_sums(matrix)), method(suits) {}

CsrMatrix<double> SolverProblem::stored_part() const {
  if (method == Method::lu) return matrix;
  CsrMatrix<double> upper{matrix.rows, matrix.cols, {0}, {}, {}};
  for (int row = 0; row < matrix.rows; ++row) {
    upper.columns.push_back(row);
    upper.values.push_back(0);
    for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
      if (matrix.columns[at] < row) continue;
      upper.columns.push_back(matrix.columns[at]);
      upper.values.push_back(matrix.values[at]);
    }
    upper.row_starts.push_back(std::ssize(upper.values));
  }
  return canonical(std::move(upper));
}

double backward_error(const SolverProblem& problem, std::span<const double> x) {
  const CsrMatrix<double>& a = problem.matrix;
  double worst = 0;
  for (std::int64_t element = 0; element < std::ssize(x); ++element) {
    const std::int64_t row = element % a.rows;
    const std::span<const double> own = x.subspan(element - row);
    long double residual = problem.b[element];
    double size = std::abs(problem.b[element]);
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
      residual -= static_cast<long double>(a.values[at]) * own[a.columns[at]];
      size += std::abs(a.values[at] * own[a.columns[at]]);
    }
    const double error = residual == 0 ? 0 : std::abs(static_cast<double>(residual)) / size;
    if (std::isnan(error)) return INFINITY;
    worst = std::max(worst, error);
  }
  return worst;
}

SolverTimes solve_with_convoy(const SolverCall& call, Runtime& runtime, FactorSummary* summary) {
  const CsrMatrix<double>& matrix = call.problem.matrix;
  // Other values, so that the solver has every check to make.
  CsrMatrix<double> changed = matrix;
  for (double& value : changed.values) value *= 1.25;
  call.start();
  SparseSolver solver(runtime);
  SolverTimes times;
  times.analyze = cli::seconds_of([&] { solver.analyze(matrix); });
  times.factorize = cli::seconds_of([&] { solver.factorize(matrix); });
  times.solve = cli::seconds_of([&] { solver.solve(call.x, call.x); });
  if (call.refactorizes) {
    std::vector<double> x = call.problem.b;
    times.refactorize = cli::seconds_of([&] { solver.factorize(changed); });
    times.solve_again = cli::seconds_of([&] { solver.solve(x, x); });
  }
  *summary = solver.summary();
  return times;
}

}  // namespace convoy::bench
