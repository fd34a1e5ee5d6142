// The block-triangular form, and the factors that need no fronts.
#include "ordering/blocks.hpp"

#include <bitset>

#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using problems::convection_diffusion;

/// The blocks along the diagonal, and in each later row two entries in earlier blocks.
Matrix coupled(const std::vector<Matrix>& blocks, std::mt19937& random) {
  Entries entries;
  int first = 0;
  for (const Matrix& block : blocks) {
    for (const auto& [row, col, value] : entries_of(block))
      entries.push_back({first + row, first + col, value});
    for (int at = 0; first > 0 && at < 2 * block.rows; ++at)
      entries.push_back({first + at / 2, static_cast<int>(random() % first), at % 3 * 0.04 - 0.05});
    first += block.rows;
  }
  return square(first, entries);
}

Matrix triangular(int size, std::mt19937& random) {
  std::vector<Matrix> diagonal;
  diagonal.reserve(size);
  for (int at = 0; at < size; ++at)
    diagonal.push_back(square(1, {{0, 0, at % 3 == 0 ? -2.0 : 1.5}}));
  return coupled(diagonal, random);
}

Matrix shuffled(const Matrix& a, std::mt19937& random) {
  std::vector<int> rows = solver::identity(a.rows);
  std::vector<int> cols = rows;
  std::ranges::shuffle(rows, random);
  std::ranges::shuffle(cols, random);
  Entries entries = entries_of(a);
  for (auto& entry : entries) entry = {rows[entry.row], cols[entry.col], entry.value};
  return square(a.rows, entries);
}

Matrix dense(int size, std::mt19937& random) {
  std::uniform_real_distribution<double> uniform(-1, 1);
  Entries entries;
  for (int at = 0; at < size * size; ++at)
    entries.push_back({at / size, at % size, uniform(random) + (at % (size + 1) == 0 ? 15 : 0)});
  return square(size, entries);
}

/// The diagonal is the best matching, and yet any pivot on it leaves the next one nearly zero.
Matrix needing_swaps() {
  constexpr double near = 1 - 1e-9;
  return square(3, {{0, 0, 1},
                    {0, 1, near},
                    {0, 2, near},
                    {1, 0, near},
                    {1, 1, 1},
                    {1, 2, -near},
                    {2, 0, near},
                    {2, 1, near / 2},
                    {2, 2, 1}});
}

template <class T>
void check_every_solve(SparseSolver<T>& solver, const CsrMatrix<T>& a) {
  for (const Transpose op : {Transpose::none, Transpose::transposed, Transpose::adjoint}) {
    for (const int count : {1, 11})
      CHECK(check_solution(solver, a, count, op).refinement_steps <= 1);
  }
  CHECK(solver.summary().fallbacks == 0);
}

template <class T>
void check_determinant(SparseSolver<T>& solver, const CsrMatrix<T>& a) {
  const LogDeterminant<Number> wanted = DenseOracle(converted<Number>(a)).determinant;
  const LogDeterminant<T> found = solver.log_determinant();
  CHECK(std::abs(Number(found.sign) - wanted.sign) < 1e-9);
  CHECK(found.log_magnitude == Approx(wanted.log_magnitude).margin(1e-8));
}

void check_triangular(Runtime& runtime, int size) {
  std::mt19937 random(1);
  const Matrix lower = triangular(size, random);
  Entries upper = entries_of(lower);
  for (auto& entry : upper) std::swap(entry.row, entry.col);
  for (const Matrix& a : {lower, square(size, upper), shuffled(lower, random)}) {
    SparseSolver solver = factorized(runtime, a);
    CHECK(solver.summary().nonzeros == std::ssize(a.values));
    CHECK(solver.summary().flops == 0);
    check_every_solve(solver, a);
    const int negative = (size + 2) / 3;
    CHECK(solver.log_determinant().log_magnitude ==
          Approx(negative * std::log(2) + (size - negative) * std::log(1.5)));
  }
}

void check_mixed_blocks(Runtime& runtime) {
  std::mt19937 random(2);
  const Matrix large = dense(80, random);
  Matrix a = shuffled(coupled({triangular(20, random), large, needing_swaps(),
                               convection_diffusion(2, 6, 0.5), large, triangular(9, random)},
                              random),
                      random);
  SparseSolver solver = factorized(runtime, a);
  CHECK(solver.summary().fronts == 2);
  CHECK(solver.summary().nonzeros <= std::ssize(a.values) + 36 * 2 * 6);  // The grid's band.
  check_every_solve(solver, a);
  check_determinant(solver, a);
  for (std::size_t at = 0; at < a.values.size(); at += 7) a.values[at] *= 0.75;
  solver.factorize(a);
  check_solution(solver, a);

  const CsrMatrix<Number> turned = with_phases(a, false);
  SparseSolver complex = factorized(runtime, turned);
  check_every_solve(complex, turned);
  check_determinant(complex, turned);
  SparseSolver single = factorized(runtime, converted<float>(a));
  check_solution(single, converted<float>(a));
  CHECK(single.summary().single_precision_factors);
}

TEST_CASE("two unknowns share a block exactly if each depends on the other", "[solver]") {
  constexpr int size = 40;
  std::mt19937 random(GENERATE(range(0, 20)));
  Entries entries;
  std::vector<std::bitset<size>> reaches(size);
  for (int at = 0; at < size; ++at) entries.push_back({at, at, 1});
  for (int at = 0; at < 55; ++at)
    entries.push_back({static_cast<int>(random() % size), static_cast<int>(random() % size), 1});
  for (const auto& entry : entries) reaches[entry.row].set(entry.col);
  for (int between = 0; between < size; ++between) {
    for (auto& row : reaches) row |= row[between] ? reaches[between] : 0;
  }
  const Matrix a = square(size, entries);
  const std::vector<int> block = solver::find_blocks(a, solver::identity(size)).of_col;
  REQUIRE(block.size() == size);
  for (int at = 0; at < size * size; ++at) {
    const auto [row, col] = std::div(at, size);
    REQUIRE((block[row] == block[col]) == (reaches[row][col] && reaches[col][row]));
    REQUIRE((!reaches[row][col] || block[col] <= block[row]));
  }
}

TEST_CASE("only diagonal blocks are factorized, on cores", "[solver]") {
  Runtime runtime(on_cpu());
  check_triangular(runtime, 20000);
  check_mixed_blocks(runtime);
}

TEST_CASE("only diagonal blocks are factorized, on a GPU", "[solver][gpu]") {
  Runtime runtime(on_gpu());
  check_triangular(runtime, 500);
  check_mixed_blocks(runtime);
  CHECK(runtime.statistics().cuda_tasks > 0);
}

TEST_CASE("only diagonal blocks are factorized, across ranks", "[ranks]") {
  Runtime runtime(on_cpu());
  check_triangular(runtime, 12000);  // Enough for the ranks to start from blocks of rows.
  check_mixed_blocks(runtime);
}

TEST_CASE("small and very sparse matrices need no fronts", "[solver]") {
  Runtime runtime(on_cpu());
  std::mt19937 random(3);
  const Matrix laplacian = convection_diffusion(2, 12, 0);
  for (const Matrix& a : {laplacian, convection_diffusion(2, 12, 0.5), needing_swaps(),
                          shuffled(convection_diffusion(2, 12, 3), random)}) {
    SparseSolver solver = factorized(runtime, a);
    check_every_solve(solver, a);
    check_determinant(solver, a);
    CHECK(solver.summary().fronts == 0);
  }
  const CsrMatrix<Number> hermitian = with_phases(laplacian, true);
  SparseSolver solver = factorized(runtime, hermitian);
  check_every_solve(solver, hermitian);
  CHECK(solver.summary().method == Method::cholesky);
  CHECK(solver.inertia().positive == hermitian.rows);
  CHECK(runtime.statistics().planned_tasks == 0);
}

TEST_CASE("columns get new pivots where new values need them", "[solver]") {
  Runtime runtime(on_cpu());
  std::mt19937 random(4);
  Matrix a = dense(12, random);
  SparseSolver solver = factorized(runtime, a);
  for (int at = 0; at < 12; ++at) a.values[at * 13UL] = 1e-7;
  solver.factorize(a);
  check_every_solve(solver, a);
  check_determinant(solver, a);
}

TEST_CASE("a batch of triangular systems tells the singular one apart", "[solver]") {
  Runtime runtime(on_cpu());
  std::mt19937 random(5);
  const std::vector matrices{triangular(30, random),
                             coupled({triangular(4, random), neumann_laplacian(3)}, random),
                             shuffled(triangular(50, random), random)};
  std::vector<double> b;
  for (const Matrix& a : matrices) std::ranges::copy(problems::row_sums(a), std::back_inserter(b));
  BatchSolver solver(runtime);
  solver.analyze(matrices);
  solver.factorize(matrices);
  std::vector<double> x(b.size(), 7);
  const auto reports = solver.solve(b, x);
  CHECK((reports[0] && !reports[1] && reports[2]));
  for (int at = 0; at < std::ssize(x); ++at) REQUIRE(x[at] == Approx(at >= 30 && at < 43 ? 7 : 1));
}

TEST_CASE("a large batch of tiny systems goes by columns", "[solver]") {
  Runtime runtime(on_cpu());
  std::vector<Matrix> matrices{square(1, {{0, 0, 3}}), needing_swaps()};
  for (int at = 0; at < 2500; ++at) matrices.push_back(convection_diffusion(2, 5 + at % 5, 0.3));
  std::vector<double> b;
  for (const Matrix& a : matrices) std::ranges::copy(problems::row_sums(a), std::back_inserter(b));
  BatchSolver solver(runtime);
  solver.analyze(matrices);
  solver.factorize(matrices);
  CHECK(std::ranges::count(solver.solve(b, b), false, &std::optional<SolveReport>::has_value) == 0);
  CHECK(std::ranges::all_of(b, [](double x) { return std::abs(x - 1) < 1e-12; }));
  CHECK(solver.summary().fronts == 0);
}

}  // namespace
}  // namespace convoy::testing
