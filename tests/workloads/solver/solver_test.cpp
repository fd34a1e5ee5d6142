#include "convoy/solver.hpp"

#include <cmath>

#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using Matrix = CsrMatrix<double>;
using Vector = std::vector<double>;
using problems::convection_diffusion;

/// A·x, and |A|·|x|.
std::pair<std::vector<long double>, Vector> multiply(const Matrix& a, const Vector& x) {
  std::vector<long double> product(a.rows);
  Vector magnitude(a.rows);
  for (int row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
      product[row] += static_cast<long double>(a.values[at]) * x[a.columns[at]];
      magnitude[row] += std::abs(a.values[at] * x[a.columns[at]]);
    }
  }
  return {product, magnitude};
}

/// Solves for a known x, and checks the result by itself and not by the solver's report.
SolveReport check_solution(SparseSolver& solver, const Matrix& a) {
  Vector wanted(a.rows);
  for (int i = 0; i < a.rows; ++i) wanted[i] = 2 + std::sin(i);
  const auto exact = multiply(a, wanted).first;
  const Vector b(exact.begin(), exact.end());
  Vector x(a.rows);
  const SolveReport report = solver.solve(b, x);
  const auto [product, magnitude] = multiply(a, x);
  double backward_error = 0;
  bool near_wanted = true;
  for (int i = 0; i < a.rows; ++i) {
    backward_error = std::max(backward_error, std::abs(static_cast<double>(b[i] - product[i])) /
                                                  (magnitude[i] + std::abs(b[i])));
    near_wanted &= std::abs(x[i] - wanted[i]) < 1e-7;
  }
  CHECK(near_wanted);
  CHECK(backward_error <= 1e-15);
  CHECK(report.backward_error == Approx(backward_error).epsilon(0.05).margin(1e-18));
  return report;
}

SolveReport check_solves(Runtime& runtime, const Matrix& a,
                         Ordering ordering = Ordering::automatic) {
  SparseSolver solver(runtime, {.ordering = ordering});
  solver.analyze(a);
  solver.factorize(a);
  return check_solution(solver, a);
}

Entries entries_of(const Matrix& a) {
  Entries entries;
  for (int row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at)
      entries.push_back({row, a.columns[at], a.values[at]});
  }
  return entries;
}

std::map<std::string, Matrix> awkward_matrices() {
  std::mt19937 random(Catch::rngSeed());
  Entries diagonal;
  Entries chain;
  Entries arrow;
  Entries forest;
  for (int i = 0; i < 200; ++i) {
    diagonal.push_back({i, i, i - 99.5});
    chain.insert(chain.end(),
                 {{i, i, 4}, {i, std::max(i - 1, 0), -1}, {i, std::min(i + 1, 199), -2}});
    arrow.insert(arrow.end(), {{i, i, 3}, {0, i, 1}, {i, 0, -1}});
    forest.insert(forest.end(), {{i, i, 1}, {i, i / 5 * 5 + (i + 1) % 5, 3}});
  }
  const Matrix grid = convection_diffusion(2, 10, 0.5);
  Entries scaled = entries_of(grid);
  for (auto& entry : scaled) entry.value *= entry.row % 2 == 0 ? 1e150 : 1e-150;
  Entries saddle = entries_of(grid);
  for (int i = 0; i < 40; ++i) {
    saddle.insert(saddle.end(), {{100 + i, 2 * i, 1},
                                 {2 * i, 100 + i, 1},
                                 {100 + i, 2 * i + 1, -2},
                                 {2 * i + 1, 100 + i, -2}});
  }
  return {
      {"empty", square(0, {})},
      {"one", square(1, {{0, 0, -4}})},
      {"swap", square(2, {{0, 1, 1}, {1, 0, 1}})},
      {"zero pivot after matching",
       square(3, {{0, 0, 1}, {0, 1, 1}, {1, 0, 1}, {1, 1, 1}, {1, 2, 1}, {2, 1, 1}, {2, 2, 1}})},
      {"diagonal", square(200, diagonal)},
      {"chain", square(200, chain)},
      {"arrow", square(200, arrow)},
      {"forest", square(200, forest)},
      {"scaled rows", square(100, scaled)},
      {"saddle point", square(140, saddle)},
      {"empty diagonal", random_matrix(100, 10, 0, random)},
      {"unsorted with repeats", {2, 2, {0, 3, 4}, {1, 0, 1, 0}, {1, 5, 2, 7}}}};
}

void check_awkward(const Options& options) {
  Runtime runtime(options);
  for (const auto& [name, matrix] : awkward_matrices()) {
    for (const Ordering ordering : {Ordering::amd, Ordering::metis}) {
      CAPTURE(name, static_cast<int>(ordering));
      check_solves(runtime, matrix, ordering);
    }
  }
}

/// Refinement would hide a slightly wrong factorization, so it must have little to do.
void check_tiled_fronts(const Options& options, int side, int dense_size) {
  Runtime runtime(options);
  std::mt19937 random(Catch::rngSeed());
  CHECK(
      check_solves(runtime, convection_diffusion(3, side, 2.0), Ordering::metis).refinement_steps <=
      1);
  CHECK(check_solves(runtime, random_matrix(dense_size, 40, 0, random)).refinement_steps <= 1);
  CHECK(runtime.statistics().cuda_tasks ==
        (options.device == Device::cuda ? runtime.statistics().tasks : 0));
}

TEST_CASE("awkward matrices are solved on cores", "[solver]") {
  check_awkward(on_cpu(GENERATE(true, false)));
}
TEST_CASE("awkward matrices are solved on a GPU", "[solver][gpu][sanitize]") {
  check_awkward(on_gpu(GENERATE(true, false)));
}

TEST_CASE("large fronts are tiled on cores", "[solver]") {
  const Variables variables{{"STARPU_SCHED", GENERATE("convoy", "dmdas", "lws", "eager")},
                            {"STARPU_NCPU", "3"}};
  check_tiled_fronts(on_cpu(), 26, 900);
}

TEST_CASE("large fronts are tiled on a GPU", "[solver][gpu]") {
  const auto [scheduler, fuse] =
      GENERATE(table<const char*, bool>({{"convoy", true}, {"convoy", false}, {"dmdas", true}}));
  const Variables variables{{"STARPU_SCHED", scheduler}};
  check_tiled_fronts(on_gpu(fuse), 13, 650);
}

TEST_CASE("factors larger than the GPU's memory stream through it", "[solver][gpu]") {
  const Variables variables{{"STARPU_LIMIT_CUDA_MEM", "2"}, {"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  const Matrix a = convection_diffusion(2, 100, 0.5);
  SparseSolver solver(runtime);
  solver.analyze(a);
  solver.factorize(a);
  check_solution(solver, a);
  CHECK(solver.summary().nonzeros * sizeof(double) > 4 << 20);
  CHECK(runtime.statistics().cuda_tasks > runtime.statistics().tasks * 9 / 10);
}

void check_on_ranks(const Options& options, int side, int dense_size) {
  check_tiled_fronts(options, side, dense_size);
  Runtime runtime(options);
  for (const auto& [name, matrix] : awkward_matrices()) {
    CAPTURE(name);
    check_solves(runtime, matrix);
  }
}

TEST_CASE("systems are solved across ranks", "[ranks]") { check_on_ranks(on_cpu(), 24, 900); }
TEST_CASE("systems are solved across ranks with GPUs", "[ranks][gpu]") {
  check_on_ranks(on_gpu(), 11, 400);
}

TEST_CASE("ranks share the factors of a matrix given as row blocks", "[ranks]") {
  Runtime runtime(on_cpu());
  const Matrix a = convection_diffusion(3, 24, 0.5);
  // Rank 0 has no rows, unless it is alone.
  const auto first_row = [&](int rank) {
    return runtime.ranks() == 1 ? rank * a.rows
                                : std::max(rank - 1, 0) * a.rows / (runtime.ranks() - 1);
  };
  io::Triplets block{first_row(runtime.rank() + 1) - first_row(runtime.rank()), a.cols, {}};
  for (auto entry : entries_of(a)) {
    entry.row -= first_row(runtime.rank());
    if (entry.row >= 0 && entry.row < block.rows) block.entries.push_back(entry);
  }
  const Matrix joined = join_row_blocks(runtime, io::to_csr(block));
  SparseSolver solver(runtime);
  solver.analyze(joined);
  solver.factorize(joined);
  check_solution(solver, a);

  const FactorSummary summary = solver.summary();
  CHECK(summary.own_nonzeros <= summary.nonzeros * 16 / 10 / runtime.ranks());
  const std::uint64_t before = runtime.statistics().bytes_sent;
  check_solution(solver, a);
  CHECK(runtime.statistics().bytes_sent - before <
        summary.own_nonzeros * sizeof(double) / 8);  // Factors stay put.
}

TEST_CASE("new values are factorized by replay", "[solver]") {
  Runtime runtime(on_cpu());
  SparseSolver solver(runtime);
  solver.analyze(convection_diffusion(2, 30, 0));
  std::uint64_t planned = 0;
  for (const double peclet : {0.0, 0.9, 3.0}) {
    const Matrix a = convection_diffusion(2, 30, peclet);
    solver.factorize(a);
    check_solution(solver, a);
    if (planned == 0) planned = runtime.statistics().planned_tasks;
  }
  CHECK(runtime.statistics().planned_tasks == planned);
}

TEST_CASE("a sparse or zero right-hand side is solved", "[solver]") {
  Runtime runtime(on_cpu());
  SparseSolver solver(runtime);
  const Matrix a = convection_diffusion(2, 25, 0.3);
  solver.analyze(a);
  solver.factorize(a);
  Vector x(a.rows);
  CHECK(solver.solve(x, x).backward_error == 0);
  x[300] = 1;
  const auto column = multiply(a, x).first;
  solver.solve(Vector(column.begin(), column.end()), x);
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

  // A Laplacian with free edges: its rows sum to zero, so b = 1 has no solution.
  Entries neumann = entries_of(convection_diffusion(2, 20, 0));
  const Vector sums = problems::row_sums(square(400, neumann));
  for (int row = 0; row < 400; ++row) neumann.push_back({row, row, -sums[row]});
  solver.analyze(square(400, neumann));
  solver.factorize(square(400, neumann));
  Vector x(400, 5);
  CHECK_REFUSED(SingularError, "singular or nearly so", solver.solve(Vector(400, 1), x));
  CHECK(x == Vector(400, 5));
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

  CHECK_REFUSED(InputError, "1 x 2", solver.analyze({1, 2, {0, 1}, {0}, {1}}));
  CHECK_REFUSED(InputError, "needs 3 row starts", solver.analyze({2, 2, {0, 1}, {0}, {1}}));
  CHECK_REFUSED(InputError, "never decrease", solver.analyze({2, 2, {0, 2, 1}, {0}, {1}}));
  CHECK_REFUSED(InputError, "2 columns and 1 values",
                solver.analyze({2, 2, {0, 1, 2}, {0, 1}, {1}}));
  CHECK_REFUSED(InputError, "column 2, outside 0 to 1",
                solver.analyze({2, 2, {0, 1, 2}, {0, 2}, {1, 1}}));
  CHECK_REFUSED(InputError, "row 2, column 2 (from 1) is nan",
                solver.factorize(square(2, {{0, 0, 1}, {1, 1, NAN}})));
  CHECK_REFUSED(InputError, "not the analyzed one",
                solver.factorize(square(2, {{0, 1, 1}, {1, 0, 1}})));
  CHECK_REFUSED(InputError, "b has 3", solver.solve(Vector(3), x));
  CHECK_REFUSED(InputError, "row 1 (from 1) of the right-hand side is inf",
                solver.solve(Vector{INFINITY, 0}, x));
  check_solution(solver, a);
}

}  // namespace
}  // namespace convoy::testing
