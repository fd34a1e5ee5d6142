// Matrices whose answers are easily got wrong: each is right, or refused.
#include <numbers>

#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using Counts = std::vector<std::int64_t>;

Matrix laplacian(int side) { return problems::convection_diffusion(2, side, 0); }

template <class T>
Counts inertia_of(SparseSolver<T>& solver) {
  const Inertia inertia = solver.inertia();
  return {inertia.positive, inertia.negative, inertia.zero};
}

Matrix bidiagonal(int size, double above) {
  Entries entries;
  for (int row = 0; row + 1 < size; ++row) entries.push_back({row, row + 1, above});
  return shifted(square(size, entries), 0.3);
}

bool is_all_ones(const Vector& x) {
  return std::ranges::all_of(x, [](double value) { return value == Approx(1); });
}

void check_huge_solutions(const Options& options) {
  Runtime runtime(options);
  for (const auto& [size, above] : {std::pair{100, -0.7},
                                    {80, -0.7},
                                    {73, -0.7},
                                    {56, -0.7},
                                    {50, -0.7},
                                    {45, -0.7},
                                    {8, -7e5}}) {
    // A huge row beside the others must not hide their residual.
    for (const double last : {0.0, 1e40}) {
      CAPTURE(size, last);
      Entries entries = entries_of(bidiagonal(size, above));
      if (last > 0) entries.push_back({size, size, last});
      const Matrix a = square(size + (last > 0 ? 1 : 0), entries);
      SparseSolver solver = factorized(runtime, a);
      Vector x(a.rows, 1);
      try {
        solver.solve(problems::row_sums(a), x);
      } catch (const SingularError& error) {
        CHECK_THAT(error.what(), Contains("relative residual"));
      }
      CHECK(is_all_ones(x));
      CHECK(solver.log_determinant().log_magnitude ==
            Approx(size * std::log(0.3) + std::log(std::max(last, 1.0))));
    }
  }
}

TEST_CASE("an x that is grown rounding error is no success", "[solver]") {
  check_huge_solutions(on_cpu());
}
TEST_CASE("an x that is grown rounding error is no success on a GPU", "[solver][gpu]") {
  check_huge_solutions(on_gpu());
}

TEMPLATE_TEST_CASE("the limit on the residual is the user's own", "[solver]", double, float) {
  Runtime runtime(on_cpu());
  const auto a = converted<TestType>(laplacian(30));
  const std::vector<TestType> b(a.rows, 1);
  std::vector<TestType> x(a.rows);
  const double attainable = 100 * std::numeric_limits<TestType>::epsilon();
  const SolveReport report =
      factorized(runtime, a, {.max_relative_residual = attainable}).solve(b, x);
  CHECK(report.relative_residual <= attainable);
  const KnownSystems known(converted<Number>(a), 0, Transpose::none, false);
  CHECK(report.relative_residual ==
        Approx(known.relative_residual(converted<Number>(x), converted<Number>(b))).epsilon(0.5));

  const SolverOptions strict{.max_relative_residual = attainable / 100};
  CHECK_REFUSED(SingularError, "above its limit", factorized(runtime, a, strict).solve(b, x));
  BatchSolver<TestType> batch(runtime, strict);
  batch.analyze(std::span(&a, 1));
  batch.factorize(std::span(&a, 1));
  CHECK(!batch.solve(b, x).at(0));
}

void check_grid_graph(const Options& options) {
  Runtime runtime(options);
  SparseSolver solver = factorized(runtime, grid_graph(6));
  CHECK(solver.log_determinant().sign == -1);
  CHECK(solver.log_determinant().log_magnitude == Approx(0).margin(1e-10));
  CHECK(inertia_of(solver) == Counts{21, 21, 0});
  CHECK(solver.condition_estimate() <=
        DenseOracle(converted<Number>(grid_graph(6))).condition * 1.001);
  check_solution(solver, grid_graph(6));

  solver = factorized(runtime, neumann_laplacian(5));
  CHECK(inertia_of(solver) == Counts{24, 0, 1});
}

TEST_CASE("a grid without a diagonal has its determinant", "[solver][ranks]") {
  check_grid_graph(on_cpu());
  Runtime runtime(on_cpu());
  for (const Method method : {Method::automatic, Method::lu}) {
    CHECK(factorized(runtime, grid_graph(30, 1e-9), {.method = method})
              .log_determinant()
              .log_magnitude == Approx(0).margin(1e-8));
  }
}
TEST_CASE("a grid without a diagonal has its determinant on a GPU", "[solver][gpu]") {
  check_grid_graph(on_gpu());
}

TEST_CASE("derived figures do not depend on what was called before", "[solver]") {
  Runtime runtime(on_cpu());
  const Matrix a = shifted(laplacian(60), -2);
  const Method method = GENERATE(Method::automatic, Method::ldlt);
  for (int first = 0; first < 4; ++first) {
    CAPTURE(method, first);
    SparseSolver solver = factorized(runtime, a, {.method = method});
    for (int call = first; call < first + 4; ++call) {
      if (call % 4 == 0) check_solution(solver, a);
      if (call % 4 == 1) CHECK(inertia_of(solver) == Counts{2944, 656, 0});
      if (call % 4 == 2) CHECK(solver.condition_estimate() == Approx(2e4).epsilon(0.9));
      if (call % 4 != 3) continue;
      CHECK(solver.log_determinant().sign == 1);
      CHECK(solver.log_determinant().log_magnitude == Approx(1830.93).margin(0.005));
    }
  }
}

TEST_CASE("derived figures do not come from single precision that cannot bear them", "[solver]") {
  Runtime runtime(on_cpu());
  const Matrix a = shifted(neumann_laplacian(30), 1e-12);
  const SolverOptions single{.method = GENERATE(Method::automatic, Method::lu),
                             .single_precision_factors = true};
  CHECK(factorized(runtime, a, single).log_determinant().log_magnitude ==
        Approx(974.81).margin(0.005));
  CHECK(factorized(runtime, a, single).condition_estimate() == Approx(8e12).epsilon(0.01));
  SparseSolver solver = factorized(runtime, shifted(neumann_laplacian(30), -1e-12),
                                   {.single_precision_factors = true});
  CHECK(inertia_of(solver) == Counts{899, 1, 0});
}

TEMPLATE_TEST_CASE("a singular matrix is refused whatever the right-hand side", "[solver]", double,
                   std::complex<float>) {
  Runtime runtime(on_cpu());
  Entries entries;
  for (int at = 0; at < 9; ++at) entries.push_back({at / 3, at % 3, at + 2.0});
  const auto a = converted<TestType>(square(3, entries));
  SparseSolver solver = factorized(runtime, a);
  std::vector<TestType> x(3);
  for (const std::vector<TestType>& b : {converted<TestType>(Vector{9, 18, 27}), x})
    CHECK_REFUSED(SingularError, "singular or nearly so; the option allow_singular",
                  solver.solve(b, x));
  CHECK(solver.log_determinant().sign == TestType{0});
  CHECK(solver.condition_estimate() == INFINITY);

  const std::vector systems{converted<TestType>(laplacian(2)), a};
  BatchSolver<TestType> batch(runtime);
  batch.analyze(systems);
  batch.factorize(systems);
  x = converted<TestType>(Vector{2, 2, 2, 2, 9, 18, 27});
  const auto reports = batch.solve(x, x);
  CHECK((reports.at(0) && !reports.at(1)));
}

TEST_CASE("a singular matrix that is allowed serves for shift and invert", "[solver][ranks]") {
  Runtime runtime(on_cpu());
  // With an unknown that has no entries, as the Laplacian of a graph may.
  const int size = GENERATE(144, 145);
  const Matrix a = square(size, entries_of(neumann_laplacian(12)));
  SparseSolver solver = factorized(
      runtime, a, {.method = GENERATE(Method::automatic, Method::lu), .allow_singular = true});
  Vector x(size);
  for (int row = 0; row < size; ++row) x[row] = 1 + std::sin(row);
  solver.solve(x, x);
  CHECK(std::all_of(x.begin(), x.begin() + 144,
                    [&](double value) { return value == Approx(x[0]).epsilon(1e-10); }));

  // Apart from the null space, it is the inverse.
  const double angle = std::numbers::pi / 12;
  Vector mode(size);
  for (int row = 0; row < 144; ++row) mode[row] = std::cos(angle * (row % 12 + 0.5));
  solver.solve(mode, x);
  CHECK(x[0] - x[11] == Approx((mode[0] - mode[11]) / (2 - 2 * std::cos(angle))).epsilon(1e-10));
  if (solver.summary().has_inertia) CHECK(inertia_of(solver) == Counts{143, 0, size - 143});
}

TEST_CASE("an allowed singular system with solutions costs only its solve", "[solver]") {
  Runtime runtime(on_cpu());
  const Matrix a = neumann_laplacian(60);
  const auto tasks_to_solve = [&](const Matrix& matrix) {
    SparseSolver solver = factorized(runtime, matrix, {.allow_singular = true});
    const KnownSystems known(converted<Number>(matrix), 1, Transpose::none, false);
    Vector x = converted<double>(known.b);
    const auto before = runtime.statistics().tasks;
    const int solves = 1 + solver.solve(x, x).refinement_steps;
    const auto tasks = runtime.statistics().tasks - before;
    CHECK(known.relative_residual(converted<Number>(x), known.b) < 1e-12);
    CHECK(solver.is_singular() == (&matrix == &a));
    return tasks / solves;
  };
  const auto of_regular = tasks_to_solve(shifted(a, 1));
  CHECK(of_regular > 0);
  CHECK(tasks_to_solve(a) < 1.1 * of_regular);
}

TEMPLATE_TEST_CASE("underflow is no failure", "[solver]", double, float) {
  Runtime runtime(on_cpu());
  Matrix a = laplacian(20);
  const double stiffness = GENERATE(100, 1e20);
  for (double& value : a.values) value *= stiffness;
  SparseSolver solver = factorized(runtime, converted<TestType>(shifted(a, 1)));
  std::vector<TestType> u(a.rows, 1);
  const std::vector<TestType> zeros(a.rows);
  double worst = 0;
  for (int step = 0; step < 500 && u != zeros; ++step)
    worst = std::max(worst, solver.solve(u, u).backward_error);
  CHECK(u == zeros);
  CHECK(worst <= 40 * std::numeric_limits<TestType>::epsilon());
}

TEST_CASE("the ends of the range are solved until x overflows", "[solver]") {
  Runtime runtime(on_cpu());
  const Matrix a = laplacian(4);
  SparseSolver solver = factorized(runtime, a);
  for (const double scale : {0x1p-1060, 0x1p1022}) {
    Vector x = problems::row_sums(a);
    for (double& value : x) value *= scale;
    solver.solve(x, x);
    for (double& value : x) value /= scale;
    CHECK(is_all_ones(x));
  }
  Vector x(a.rows, 1.7e308);
  CHECK_REFUSED(SingularError, "overflows", solver.solve(x, x));
}

TEST_CASE("growth under partial pivoting is no obstacle", "[solver]") {
  Runtime runtime(on_cpu());
  const int size = GENERATE(90, 300);
  const double below = GENERATE(-1.0, -0.9);
  Entries entries;
  for (int row = 0; row < size; ++row) {
    for (int col = 0; col < row; ++col) entries.push_back({row, col, below});
    if (row + 1 < size) entries.push_back({row, size - 1, 1});
  }
  const Matrix a = shifted(square(size, entries), 1);
  SparseSolver solver = factorized(runtime, a);
  check_solution(solver, a);
  check_solution(solver, a, 2, Transpose::transposed);
  CHECK(factorized(runtime, a).log_determinant().log_magnitude ==
        Approx((size - 1) * std::log(1 - below)));
  CHECK(factorized(runtime, a).condition_estimate() == Approx(size).epsilon(0.7));
}

TEST_CASE("a Schur complement comes from delayed pivots too", "[solver]") {
  Runtime runtime(on_cpu());
  // The interior is Wilkinson's matrix W. W⁻¹ has 1/2 in its first corner.
  constexpr int size = 300;
  Entries entries{{size, 0, 1}, {0, size, 1}, {size, size, 2}};
  for (int row = 0; row < size; ++row) {
    for (int col = 0; col < row; ++col) entries.push_back({row, col, -1});
    if (row + 1 < size) entries.push_back({row, size - 1, 1});
  }
  SparseSolver solver =
      factorized(runtime, shifted(square(size + 1, entries), 1), {.schur_unknowns = {size}});
  CHECK(solver.condition_estimate() == Approx(size).epsilon(0.7));
  CHECK(solver.summary().fallbacks > 0);
  CHECK(solver.schur_complement().at(0) == Approx(2.5));
}

}  // namespace
}  // namespace convoy::testing
