// The chain of fallbacks, and what is refused at its end or before it.
#include "accuracy/refinement.hpp"
#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using problems::convection_diffusion;

/// Blocks whose two rows are equal within them, each joined to a large dense block through a
/// border. The matrix is sound, but no pivoting inside a block's front finds a second pivot.
Matrix singular_blocks(int count, bool is_symmetric) {
  std::mt19937 random(Catch::rngSeed());
  std::uniform_real_distribution<double> weight(-1, 1);
  constexpr int hub = 300;
  Entries entries;
  const auto couple = [&](int row, int col, double value) {
    entries.insert(entries.end(),
                   {{row, col, value}, {col, row, is_symmetric ? value : 0.9 * value}});
  };
  for (int row = 0; row < hub; ++row) {
    couple(row, row, 1);
    for (int col = 0; col < row; ++col) couple(row, col, weight(random) / hub);
  }
  for (int block = 0, first = hub; block < count; ++block, first += 2) {
    entries.insert(entries.end(), {{first, first, 1},
                                   {first, first + 1, 1},
                                   {first + 1, first, 1},
                                   {first + 1, first + 1, 1}});
    couple(first, block, 0.3 + weight(random) / 9);
    couple(first + 1, block, -0.3 + weight(random) / 9);
  }
  return square(hub + 2 * count, entries);
}

TEST_CASE("pivots that no front can supply are raised, and then postponed or delayed",
          "[solver][ranks]") {
  Runtime runtime(on_cpu());
  const bool is_symmetric = GENERATE(false, true);
  const int count = GENERATE(10, 40);
  const Matrix a = singular_blocks(count, is_symmetric);
  SparseSolver solver =
      factorized(runtime, a, {.method = is_symmetric ? Method::ldlt : Method::lu});
  REQUIRE(solver.summary().raised_pivots == count);
  // The rows are long, so the reported error is itself only right to a few roundings.
  const auto solve = [&] {
    const KnownSystems known(converted<Number>(a), 2, Transpose::none, false);
    Vector x = converted<double>(known.b);
    const SolveReport report = solver.solve(x, x);
    CHECK(known.backward_error(converted<Number>(x), known.b) < 1e-14);
    return report;
  };
  solve();

  const LogDeterminant determinant = solver.log_determinant();
  CHECK(solver.summary().raised_pivots == 0);
  CHECK(solver.summary().fallbacks == 1);
  CHECK((solver.summary().delayed_pivots == 0) == (runtime.ranks() > 1 && count == 10));
  CHECK(solve().refinement_steps <= 1);
  SparseSolver whole = factorized(
      runtime, a,
      {.method = Method::lu, .ordering = Ordering::given, .order = solver::identity(a.rows)});
  REQUIRE(whole.summary().raised_pivots == 0);
  CHECK(determinant.log_magnitude == Approx(whole.log_determinant().log_magnitude));
  CHECK(determinant.sign == whole.log_determinant().sign);
  if (is_symmetric) CHECK(solver.inertia().negative == count);
}

TEST_CASE("scaled columns hide no error", "[solver]") {
  Runtime runtime(on_cpu());
  const Matrix grid = convection_diffusion(2, 20, 0.5);
  std::mt19937 random(Catch::rngSeed());
  Vector scales(grid.rows);
  for (double& scale : scales) scale = random() % 2 == 0 ? 1e150 : 1e-150;
  Matrix a = grid;
  for (std::size_t at = 0; at < a.values.size(); ++at) a.values[at] *= scales[a.columns[at]];
  Vector x = problems::row_sums(grid);
  factorized(runtime, a).solve(x, x);
  CHECK(std::ranges::equal(x, scales,
                           [](double value, double scale) { return value * scale == Approx(1); }));
}

TEST_CASE("GMRES converges where refinement does not", "[solver]") {
  // The inverse that it is given is that of the diagonal, which is wrong in three directions.
  Entries entries;
  for (int row = 0; row < 50; ++row) {
    entries.push_back({row, row, 1});
    for (int col = 0; col < 3; ++col)
      entries.push_back({row, col, 4 * std::sin(row * row + 5 * col)});
  }
  const CsrMatrix<Number> a = with_phases(square(50, entries), true);
  const KnownSystems known(a, 1, Transpose::none, true);
  const std::vector<int> unscaled(a.rows);
  const std::array starts{0, a.rows};
  const solver::Systems<Number> system{a, starts, unscaled};
  solver::Vectors<Number> b(a.rows, 1);
  b.values = known.b;
  const solver::ApplyInverse<Number> inverse = [](solver::Vectors<Number>&) {};
  solver::Solution solution = solver::solve_and_refine(system, b, inverse, 1e-15);
  REQUIRE(solution.errors[0].backward > 1e-3);
  solver::refine_by_gmres(system, b, inverse, 1e-15, solution);
  CHECK(known.backward_error(solution.x.values, known.b) < 1e-14);
  CHECK(solution.steps < 15);
}

TEST_CASE("single-precision factors are refined or replaced", "[solver]") {
  Runtime runtime(on_cpu());
  const SolverOptions single{.single_precision_factors = true};
  for (const auto& [name, matrix] : awkward_matrices()) {
    CAPTURE(name);
    SparseSolver solver = factorized(runtime, matrix, single);
    check_solution(solver, matrix);
    CHECK(solver.summary().single_precision_factors == (name != "unsorted with repeats"));
  }
  const Matrix grid = convection_diffusion(3, 16, 0);
  CHECK(factorized(runtime, grid, single).summary().memory_bytes <
        factorized(runtime, grid).summary().memory_bytes * 3 / 4);

  // Pairs of rows that differ by less than a float can hold.
  std::mt19937 random(Catch::rngSeed());
  std::uniform_real_distribution<double> gap(1e-9, 1e-8);
  Entries entries;
  for (int first = 0; first < 600; first += 2) {
    entries.insert(entries.end(),
                   {{first, first, 1},
                    {first, first + 1, 2},
                    {first + 1, first, 1},
                    {first + 1, first + 1, 2 + gap(random) * (first % 4 - 1) / (1 + first)}});
  }
  SparseSolver solver = factorized(runtime, square(600, entries), single);
  Vector x(600);
  for (int row = 0; row < 600; ++row) x[row] = row % 2;
  CHECK(solver.solve(x, x).backward_error < 1e-14);
  CHECK(!solver.summary().single_precision_factors);
}

TEST_CASE("stale choices are noticed and made again", "[solver]") {
  Runtime runtime(on_cpu());
  const auto two_by_two = [](double corner, double above) {
    return square(2, {{0, 0, corner}, {0, 1, above}, {1, 0, 1}, {1, 1, 2}});
  };
  for (const Method method : {Method::automatic, Method::lu, Method::ldlt}) {
    SparseSolver solver = factorized(runtime, two_by_two(1, 1), {.method = method});
    solver.factorize(two_by_two(1e-16, 1));
    check_solution(solver, two_by_two(1e-16, 1));
    if (method == Method::ldlt) {
      CHECK_REFUSED(InputError, "(1, 2) and (2, 1) do not match",
                    solver.factorize(two_by_two(1, 3)));
      continue;
    }
    solver.factorize(two_by_two(1, 3));
    check_solution(solver, two_by_two(1, 3));
    CHECK(solver.summary().method == Method::lu);
  }

  // The large entries move off the diagonal, into other fronts; and then all shrink.
  const Matrix before = convection_diffusion(2, 30, 0.5);
  Entries entries = entries_of(before);
  for (auto& entry : entries) entry.value *= entry.col == (entry.row ^ 1) ? 1 : 1e-20;
  SparseSolver solver = factorized(runtime, before, {.ordering = Ordering::dissection});
  for (const int fallbacks : {1, 2}) {
    solver.factorize(square(900, entries));
    CHECK(solver.summary().fallbacks == fallbacks);
    CHECK(solver.summary().raised_pivots == 0);
    CHECK(check_solution(solver, square(900, entries)).refinement_steps <= 1);
    for (auto& entry : entries) entry.value *= 1e-30;
  }
}

TEST_CASE("Cholesky names the column at which it fails", "[solver][ranks]") {
  Runtime runtime(on_cpu());
  const Matrix a = square(3, {{0, 0, 1}, {1, 1, 1}, {2, 2, 1}, {0, 2, 2}, {2, 0, 2}});
  SolverOptions options{
      .method = Method::cholesky, .ordering = Ordering::given, .order = {0, 1, 2}};
  CHECK_REFUSED(SingularError, "fails at column 3", factorized(runtime, a, options));
  options.order = {2, 0, 1};
  CHECK_REFUSED(SingularError, "fails at column 1", factorized(runtime, a, options));
  CHECK_REFUSED(
      SingularError, "fails at column 2",
      factorized(runtime, square(2, {{0, 0, 1}, {1, 1, -1}}), {.method = Method::cholesky}));
  SparseSolver solver = factorized(runtime, a);
  CHECK(solver.summary().method == Method::ldlt);
  check_solution(solver, a);
}

TEST_CASE("a badly conditioned matrix is not taken for a singular one", "[solver]") {
  Runtime runtime(on_cpu());
  Entries beam;
  for (int row = 0; row < 1000; ++row) {
    for (int col = std::max(row - 2, 0); col < std::min(row + 3, 1000); ++col)
      beam.push_back({row, col, std::array{6.0, -4.0, 1.0}.at(std::abs(row - col))});
  }
  Vector x(1000, 1);
  const SolveReport report = factorized(runtime, square(1000, beam)).solve(x, x);
  CHECK(report.backward_error < 1e-14);
  CHECK(x[499] == Approx(500.0 * 501 * 501 * 502 / 24)
                      .epsilon(1e-4));  // The quartic through its four fixed points.

  std::ranges::fill(x, 1);
  const auto ones = std::span(x).first(100);
  // Its large rows cancel, so no x in doubles has a small residual.
  const Matrix scaled = awkward_matrices().at("scaled rows");
  CHECK_REFUSED(SingularError, "above its limit", factorized(runtime, scaled).solve(ones, ones));
  CHECK(factorized(runtime, scaled, {.max_relative_residual = INFINITY})
            .solve(ones, ones)
            .backward_error < 1e-14);
}

TEST_CASE("a sparse or zero right-hand side is solved", "[solver]") {
  Runtime runtime(on_cpu());
  SparseSolver solver(runtime);
  const Matrix a = convection_diffusion(2, 25, 0.3);
  solver.analyze(a);
  solver.factorize(a);
  Vector x(a.rows);
  CHECK(solver.solve(x, x).backward_error == 0);
  Vector column(a.rows);
  for (const auto& entry : entries_of(a)) column[entry.row] += entry.col == 300 ? entry.value : 0;
  solver.solve(column, x);
  CHECK(x[300] == Approx(1));
  CHECK(std::abs(x[0]) < 1e-15);
}

TEST_CASE("a singular system is refused with the reason", "[solver]") {
  Runtime runtime(on_cpu());
  SparseSolver solver(runtime);
  CHECK_REFUSED(SingularError, "row 2 (from 1) has no non-zero",
                solver.analyze(square(2, {{0, 0, 1}, {0, 1, 1}, {1, 1, 0}})));
  CHECK_REFUSED(SingularError, "column 2 (from 1) has no non-zero",
                solver.analyze(square(2, {{0, 0, 1}, {1, 0, 1}})));
  CHECK_REFUSED(SingularError,
                "2 rows, among them row 2 (from 1), have all their non-zeros in 1 column",
                solver.analyze(square(3, {{0, 0, 1}, {1, 0, 1}, {2, 1, 1}, {2, 2, 1}})));

  // The rows sum to zero, so b = 1 has no solution, but one that sums to zero has many.
  SolverOptions options{.method = GENERATE(Method::automatic, Method::lu),
                        .single_precision_factors = GENERATE(false, true)};
  solver = factorized(runtime, neumann_laplacian(20), options);
  Vector b(400);
  b[3] = 1;
  b[250] = -1;
  Vector x(400, 5);
  CHECK_REFUSED(SingularError, "singular or nearly so", solver.solve(b, x));
  CHECK_REFUSED(SingularError, "singular or nearly so", solver.solve(Vector(400, 1), x));
  CHECK(x == Vector(400, 5));
  options.allow_singular = true;
  CHECK(factorized(runtime, neumann_laplacian(20), options).solve(b, x).relative_residual < 1e-13);
}

TEST_CASE("bad input and wrong calls are refused and lose nothing", "[solver]") {
  Runtime runtime(on_cpu());
  SparseSolver solver(runtime);
  const Matrix a = square(2, {{0, 0, 2}, {1, 1, 4}});
  Vector x(2);
  CHECK_REFUSED(UsageError, "needs analyze", solver.factorize(a));
  solver.analyze(a);
  CHECK_REFUSED(UsageError, "needs factorize", solver.solve(x, x));
  solver.factorize(a);

  CHECK_REFUSED(InputError, "1 x 2", solver.analyze(CsrMatrix<double>{1, 2, {0, 1}, {0}, {1}}));
  CHECK_REFUSED(InputError, "needs 3 row starts",
                solver.analyze(CsrMatrix<double>{2, 2, {0, 1}, {0}, {1}}));
  CHECK_REFUSED(InputError, "never decrease",
                solver.analyze(CsrMatrix<double>{2, 2, {0, 2, 1}, {0}, {1}}));
  CHECK_REFUSED(InputError, "2 columns and 1 values",
                solver.analyze(CsrMatrix<double>{2, 2, {0, 1, 2}, {0, 1}, {1}}));
  CHECK_REFUSED(InputError, "column 2, outside 0 to 1",
                solver.analyze(CsrMatrix<double>{2, 2, {0, 1, 2}, {0, 2}, {1, 1}}));
  CHECK_REFUSED(InputError, "row 2, column 2 (from 1) is nan",
                solver.factorize(square(2, {{0, 0, 1}, {1, 1, NAN}})));
  CHECK_REFUSED(InputError, "not the analyzed one",
                solver.factorize(square(2, {{0, 1, 1}, {1, 0, 1}})));
  CHECK_REFUSED(InputError, "b has 3", solver.solve(Vector(3), x));
  CHECK_REFUSED(InputError, "row 1 (from 1) of the right-hand side is inf",
                solver.solve(Vector{INFINITY, 0}, x));
  CHECK_REFUSED(UsageError, "needs schur_unknowns", solver.schur_complement());
  check_solution(solver, a);

  const auto analyze_with = [&](const SolverOptions& options) {
    SparseSolver(runtime, options).analyze(a);
  };
  CHECK_REFUSED(InputError, "order has 1 unknowns",
                analyze_with({.ordering = Ordering::given, .order = {0}}));
  CHECK_REFUSED(InputError, "unknown 1 twice",
                analyze_with({.ordering = Ordering::given, .order = {1, 1}}));
  CHECK_REFUSED(UsageError, "only with Ordering::given", analyze_with({.order = {0, 1}}));
  CHECK_REFUSED(InputError, "unknown 2, outside 0 to 1", analyze_with({.schur_unknowns = {2}}));
  CHECK_REFUSED(UsageError, "inertia needs",
                factorized(runtime, a, {.method = Method::lu}).inertia());
  std::vector<float> huge{1e30F};
  CHECK_REFUSED(
      SingularError, "single precision's range",
      factorized(runtime, CsrMatrix<float>{1, 1, {0, 1}, {0}, {1e-30F}}).solve(huge, huge));
}

}  // namespace
}  // namespace convoy::testing
