// Matrices that are given by one triangle or as a part of the pattern, on any number of ranks.
#include "convoy/over_ranks.hpp"
#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using problems::convection_diffusion;
using Complex = CsrMatrix<Number>;

Complex part_of(const Complex& a, const std::function<bool(int, int)>& keeps) {
  Complex part{a.rows, a.cols, {0}, {}, {}};
  for (int row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
      if (!keeps(row, a.columns[at])) continue;
      part.columns.push_back(a.columns[at]);
      part.values.push_back(a.values[at]);
    }
    part.row_starts.push_back(std::ssize(part.values));
  }
  return part;
}

Complex lower(const Complex& a) { return part_of(a, std::greater_equal{}); }
Complex upper(const Complex& a) { return part_of(a, std::less_equal{}); }
Complex thinned(const Complex& a) {
  return part_of(a, [](int row, int col) { return row == col || (row + col) % 3 != 0; });
}

/// Gives a solver whole operands or blocks, which ranks then share or join.
struct Caller {
  Caller(SolverOptions options, const Options& device = on_cpu()) : runtime(device) {
    options.takes_row_blocks = has_blocks = GENERATE(false, true);
    options.ordering = GENERATE(Ordering::amd, Ordering::dissection);
    solver = std::make_unique<SparseSolver<Number>>(runtime, options);
  }

  RowRange rows(const Complex& a) const {
    return has_blocks ? even_share(a.rows, runtime.rank(), runtime.ranks()) : RowRange{0, a.rows};
  }
  void analyze(const Complex& a) { solver->analyze(row_block(a, rows(a))); }
  void factorize(const Complex& a) { solver->factorize(row_block(a, rows(a))); }

  void check(const Complex& given, const Complex& meant) {
    factorize(given);
    CHECK(solver->summary().was_triangle == (given.values.size() < meant.values.size()));
    const KnownSystems known(meant, 1, Transpose::none, true);
    std::vector x(known.b.begin() + rows(meant).begin, known.b.begin() + rows(meant).end);
    solver->solve(x, x);
    CHECK(known.forward_error(has_blocks ? join_over_ranks<Number>(runtime, x) : x) < 1e-12);
  }

  Runtime runtime;
  bool has_blocks;
  std::unique_ptr<SparseSolver<Number>> solver;
};

const Matrix& laplacian() {
  static const Matrix a = convection_diffusion(2, 9, 0);
  return a;
}

void check_cholesky(const Options& device) {
  Caller caller({.method = Method::cholesky}, device);
  const Complex a = with_phases(laplacian(), true);
  caller.analyze(lower(a));
  for (const Complex& meant : {a, thinned(a), a}) {
    for (const Complex& given : {lower(meant), lower(meant), upper(meant), meant})
      caller.check(given, meant);
  }
}

TEST_CASE("Cholesky takes either triangle, or both", "[triangles]") { check_cholesky(on_cpu()); }
TEST_CASE("a GPU takes either triangle, or both", "[triangles][gpu]") { check_cholesky(on_gpu()); }

TEST_CASE("a triangle of a complex matrix is mirrored as stated", "[triangles]") {
  const bool is_hermitian = GENERATE(false, true);
  Caller caller(
      {.storage = is_hermitian ? Storage::hermitian_triangle : Storage::symmetric_triangle});
  const Complex a = with_phases(laplacian(), is_hermitian);
  caller.analyze(upper(a));
  caller.check(lower(a), a);
  CHECK(caller.solver->summary().method == (is_hermitian ? Method::cholesky : Method::ldlt));
  CHECK_REFUSED(InputError, "entries in both", caller.factorize(a));
  CHECK_REFUSED(InputError, "entries in both", caller.analyze(a));
}

TEST_CASE("LDLT takes a triangle only where it has one meaning", "[triangles]") {
  Caller caller({.method = Method::ldlt});
  const Complex real = converted<Number>(shifted(laplacian(), -1.1));
  caller.analyze(upper(real));
  caller.check(upper(real), real);
  const Complex ambiguous = upper(with_phases(laplacian(), true));
  CHECK_REFUSED(InputError, "say which", caller.factorize(ambiguous));
  CHECK_REFUSED(InputError, "say which", caller.analyze(ambiguous));
  const Complex lopsided = part_of(real, [](int row, int col) { return row >= col || row == 40; });
  CHECK_REFUSED(InputError, "do not match", caller.factorize(lopsided));
}

TEST_CASE("by default a triangular matrix is just that", "[triangles]") {
  Caller caller({});
  const Complex a = with_phases(laplacian(), true);
  caller.analyze(a);
  for (const Complex& given : {a, thinned(a), lower(a), upper(a), a}) caller.check(given, given);
  caller.analyze(lower(a));
  caller.check(lower(a), lower(a));
  CHECK_REFUSED(InputError, "row 1, column 2 (from 1) is new", caller.factorize(a));
  caller.check(thinned(lower(a)), thinned(lower(a)));
  CHECK_THROWS_AS(caller.check(part_of(a, std::greater{}), a), SingularError);
}

TEST_CASE("repeated entries of a triangle add, in any order", "[triangles]") {
  Runtime runtime(on_cpu());
  Matrix half{2, 2, {0, 1, 5}, {0, 1, 0, 1, 0}, {4, 2, 0.25, 3, 0.75}};
  SparseSolver solver = factorized(runtime, half, {.method = Method::cholesky});
  check_solution(solver, square(2, {{0, 0, 4}, {0, 1, 1}, {1, 0, 1}, {1, 1, 5}}));
  half.values = {4, 1e308, 0, 1e308, 0};
  CHECK_REFUSED(InputError, "row 2, column 2 (from 1) is inf", solver.factorize(half));
  half.values.pop_back();
  CHECK_REFUSED(InputError, "5 columns and 4 values", solver.factorize(half));
}

TEST_CASE("sparse right-hand sides give what dense ones do", "[triangles]") {
  Runtime runtime(on_cpu());
  const Matrix a = convection_diffusion(2, 3, 0.5);
  SparseSolver solver = factorized(runtime, a);
  Vector x(81);  // The rows of A are the columns of its transpose.
  solver.solve_sparse(a, x, Transpose::transposed);
  for (int at = 0; at < 81; ++at) CHECK(x[at] == Approx(at % 10 == 0 ? 1 : 0).margin(1e-14));
  CHECK_REFUSED(InputError, "and x has 80", solver.solve_sparse(a, std::span(x).first(80)));
}

TEST_CASE("a solver gives its matrix back as it took it", "[triangles]") {
  Caller caller({.storage = Storage::hermitian_triangle});
  const Complex a = with_phases(laplacian(), true);
  caller.analyze(upper(a));
  const Complex expected = row_block(lower(a), caller.rows(a));
  const Complex found = caller.solver->matrix();
  CHECK((found.row_starts == expected.row_starts && found.columns == expected.columns));
  for (std::size_t at = 0; at < found.values.size(); ++at)
    CHECK(std::abs(found.values[at] - expected.values.at(at)) < 1e-14);
}

TEST_CASE("solutions go unchecked only on request, and only from plain factors", "[triangles]") {
  Runtime runtime(on_cpu());
  const Matrix a = convection_diffusion(2, 9, 0.5);
  const KnownSystems known(converted<Number>(a), 3, Transpose::transposed, false);
  for (const bool is_single : {false, true}) {
    SparseSolver solver = factorized(runtime, a,
                                     {.ordering = Ordering::dissection,
                                      .single_precision_factors = is_single,
                                      .checks_solutions = false});
    Vector x = converted<double>(known.b);
    CHECK(std::isfinite(solver.solve(x, x, Transpose::transposed).backward_error) == is_single);
    CHECK(known.forward_error(converted<Number>(x)) < 1e-12);
  }
  Vector x(81, 1);
  CHECK_THROWS_AS(
      factorized(runtime, neumann_laplacian(9), {.checks_solutions = false}).solve(x, x),
      SingularError);
}

TEST_CASE("each system of a batch may be a triangle or a part", "[triangles]") {
  Runtime runtime(on_cpu());
  const Complex a = with_phases(laplacian(), true);
  BatchSolver<Number> solver(runtime, {.method = Method::cholesky});
  solver.analyze(std::vector{thinned(a), lower(a)});
  solver.factorize(std::vector{upper(thinned(a)), thinned(a)});
  const KnownSystems known(thinned(a), 2, Transpose::none, true);
  std::vector<Number> x(known.b.size());
  solver.solve(known.b, x);
  CHECK(known.forward_error(x) < 1e-12);
  CHECK_REFUSED(InputError, "system 1 (from 1)", solver.factorize(std::vector{a, a}));
}

}  // namespace
}  // namespace convoy::testing
