// The solver on blocks of rows, where no rank has the whole matrix.
#include <numbers>
#include <set>

#include "convoy/arrays.hpp"
#include "convoy/over_ranks.hpp"
#include "ordering/ordering.hpp"
#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "symbolic/tile_dealing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using problems::convection_diffusion;

const SolverOptions in_blocks{.ordering = Ordering::dissection, .takes_row_blocks = true};

/// They grow with the rank, and rank 0 has none unless it is alone.
RowRange uneven_rows(const Runtime& runtime, int rows) {
  if (runtime.ranks() == 1) return {0, rows};
  const auto first = [&](int rank) {
    return rows * rank * (rank - 1) / (runtime.ranks() * (runtime.ranks() - 1));
  };
  return {first(runtime.rank()), first(runtime.rank() + 1)};
}

template <class T>
CsrMatrix<T> own_block(const Runtime& runtime, const CsrMatrix<T>& a) {
  return row_block(a, uneven_rows(runtime, a.rows));
}

template <class T>
SolveReport check_blocks(Runtime& runtime, SparseSolver<T>& solver, const CsrMatrix<T>& a,
                         int count = 1, Transpose op = Transpose::none) {
  const KnownSystems known(converted<Number>(a), count, op, !std::is_arithmetic_v<T>);
  const std::vector<T> b = converted<T>(known.b);
  const auto [first, end] = uneven_rows(runtime, a.rows);
  std::vector<T> own;
  for (int column = 0; column < count; ++column)
    own.insert(own.end(), b.begin() + column * a.rows + first, b.begin() + column * a.rows + end);
  const SolveReport report = solver.solve(own, own, op);
  std::vector<Number> x;
  for (int column = 0; column < count; ++column) {
    const auto part = std::span(own).subspan(column * (end - first), end - first);
    std::ranges::copy(converted<Number>(join_over_ranks<T>(runtime, part)), std::back_inserter(x));
  }
  check_errors(known.forward_error(x), known.backward_error(x, converted<Number>(b)),
               report.backward_error, sizeof(std::real(T{})) == sizeof(float));
  return report;
}

/// Refinement would hide slightly wrong factors, so it must have little to do.
template <class T>
void check_method(Runtime& runtime, const CsrMatrix<T>& a, Method expected) {
  CAPTURE(a.rows, expected, sizeof(T));
  SparseSolver solver = factorized(runtime, own_block(runtime, a), in_blocks);
  CHECK(check_blocks(runtime, solver, a, 3, Transpose::adjoint).refinement_steps <= 1);
  if (expected == Method::lu) CHECK(check_blocks(runtime, solver, a).refinement_steps <= 1);
  CHECK(solver.summary().method == expected);
  CHECK(solver.summary().holds_whole_matrix == (runtime.ranks() == 1));
}

/// Its eigenvalues are on both sides of zero, and far from it.
Matrix indefinite(int dimensions, int side) {
  Entries entries = entries_of(convection_diffusion(dimensions, side, 0));
  for (auto& [row, col, value] : entries) value += row == col && row % 3 == 0 ? -4 * dimensions : 0;
  return square(static_cast<int>(std::pow(side, dimensions)), entries);
}

Matrix shuffled(const Matrix& a) {
  std::vector<int> places(a.rows);
  std::iota(places.begin(), places.end(), 0);
  std::ranges::shuffle(places, std::mt19937(1));
  Entries entries = entries_of(a);
  for (auto& entry : entries) entry = {places[entry.row], places[entry.col], entry.value};
  return square(a.rows, entries);
}

TEST_CASE("each method works on blocks of rows", "[many]") {
  Runtime runtime(on_cpu());
  check_method(runtime, convection_diffusion(3, 22, 1.0), Method::lu);
  check_method(runtime, indefinite(3, 22), Method::ldlt);
}

TEST_CASE("saddle points are factorized from blocks of rows", "[many]") {
  Runtime runtime(on_cpu());
  std::mt19937 random(1);
  const Matrix stokes = problems::stokes(12);
  for (const Matrix& a :
       {stokes, shuffled(stokes), problems::stokes(2), random_saddle_point(900, 300, 6, random)}) {
    check_method(runtime, a, Method::ldlt);
    SparseSolver solver = factorized(runtime, own_block(runtime, a), in_blocks);
    CHECK(solver.summary().raised_pivots == 0);
    const auto on_diagonal = std::ranges::count_if(
        entries_of(a), [](const auto& entry) { return entry.row == entry.col && entry.value > 0; });
    CHECK(solver.inertia().negative == a.rows - on_diagonal);
    CHECK(solver.summary().holds_whole_matrix == (runtime.ranks() == 1));
  }
}

TEST_CASE("assembly's noise beside a zero diagonal is no asymmetry, but a small entry is") {
  Runtime runtime(on_cpu());
  const Matrix stokes = problems::stokes(6);
  for (const double unit : {1e-9, 1.0, 1e9}) {
    for (const auto& [gap, method] : {std::pair(1e-16, Method::ldlt), {1e-11, Method::lu}}) {
      Entries entries = entries_of(stokes);
      const int last = stokes.rows - 1;
      entries.push_back({last, 0, gap});
      entries.push_back({0, last, -gap});
      for (auto& [row, col, value] : entries) value *= row == last || col == last ? unit : 1;
      CAPTURE(unit, gap);
      SparseSolver solver(runtime, in_blocks);
      solver.analyze(own_block(runtime, square(stokes.rows, entries)));
      CHECK(solver.summary().method == method);
    }
  }
}

TEST_CASE("a tiny diagonal entry excuses no asymmetry beside zeros") {
  Runtime runtime(on_cpu());
  const Entries border{{0, 2, 1}, {2, 0, 1}, {1, 2, 1}, {2, 1, 1}, {2, 2, 1e-30}, {1, 0, 3}};
  for (const int row : {0, 1}) {
    Entries entries = border;
    entries.push_back({row, 1, 1});
    SparseSolver solver(runtime, in_blocks);
    solver.analyze(own_block(runtime, square(3, entries)));
    CHECK(solver.summary().method == Method::lu);
  }
}

TEST_CASE("each number type works on blocks of rows") {
  Runtime runtime(on_cpu());
  const Matrix laplacian = convection_diffusion(3, 17, 0);
  check_method(runtime, with_phases(laplacian, true), Method::cholesky);
  check_method(runtime, with_phases(laplacian, false), Method::ldlt);
  check_method(runtime, converted<float>(laplacian), Method::cholesky);
  check_method(runtime, converted<std::complex<float>>(convection_diffusion(2, 30, 0.5)),
               Method::lu);
}

TEST_CASE("ranks with and without GPUs share the fronts", "[gpu]") {
  const int rank = Runtime(on_cpu()).rank();
  Runtime runtime(rank % 2 == 0 ? on_gpu() : on_cpu());
  check_method(runtime, convection_diffusion(3, 14, 0), Method::cholesky);
  check_method(runtime, convection_diffusion(3, 9, 1.0), Method::lu);
  const Matrix saddle = problems::stokes(5);
  SparseSolver solver = factorized(runtime, saddle);
  CHECK(check_solution(solver, saddle).refinement_steps <= 1);
  CHECK((runtime.statistics().cuda_tasks > 0) == (rank % 2 == 0));
}

TEST_CASE("the ranks' dissection leaves the fill of one rank's, and shares it out", "[many]") {
  Runtime runtime(on_cpu());
  const Matrix a = convection_diffusion(3, 30, 0);
  SparseSolver solver(runtime, {.takes_row_blocks = true});
  solver.analyze(row_block(a, even_share(a.rows, runtime.rank(), runtime.ranks())));
  const FactorSummary summary = solver.summary();
  CHECK(summary.holds_whole_matrix == (runtime.ranks() == 1));
  CHECK(reduce_over_ranks(runtime, summary.own_nonzeros) == summary.nonzeros);
  CHECK(summary.own_nonzeros < summary.nonzeros * 15 / 10 / runtime.ranks());
  if (runtime.rank() != 0) return;
  const solver::Adjacency graph = solver::symmetric_pattern(a, solver::identity(a.rows));
  const auto alone = solver::order_pattern(graph, {.ordering = Ordering::dissection}).elimination;
  CHECK(summary.flops < 1.35 * alone.lu_flops() / 2);
}

/// Each entry becomes a full 3 x 3 block. The result is definite if `a` is.
Matrix with_three_unknowns_a_point(const Matrix& a) {
  Entries entries;
  for (const auto [row, col, value] : entries_of(a)) {
    for (int at = 0; at < 9; ++at)
      entries.push_back({3 * row + at / 3, 3 * col + at % 3, value * (at % 4 == 0 ? 4 : 1)});
  }
  return square(3 * a.rows, entries);
}

TEST_CASE("a mesh point's unknowns are dissected as one, even where ranks part them", "[many]") {
  Runtime runtime(on_cpu());
  const Matrix mesh = convection_diffusion(3, 16, 0);
  const Matrix a = with_three_unknowns_a_point(mesh);
  check_method(runtime, a, Method::cholesky);
  const auto flops_of = [&](const Matrix& matrix) {
    SparseSolver solver(runtime, in_blocks);
    solver.analyze(own_block(runtime, matrix));
    return solver.summary().flops;
  };
  CHECK(flops_of(a) < 1.2 * 27 * flops_of(mesh));
}

TEST_CASE("graphs of any shape and numbering are dissected") {
  Runtime runtime(on_cpu());
  constexpr int size = 7000;
  Entries diagonal;
  for (int row = 0; row < size; ++row) diagonal.push_back({row, row, 4.0 + row % 5});
  Entries islands = diagonal;
  Entries arrow = diagonal;
  Entries chain = diagonal;
  for (int row = 1; row < size; ++row) {
    islands.push_back({row, row / 50 * 50, -1});
    arrow.insert(arrow.end(), {{row, 0, 1}, {0, row, 1e-4}});
    chain.push_back({row - 1, row, -1});
  }
  check_method(runtime, square(size, diagonal), Method::cholesky);
  for (const Entries& entries : {islands, arrow, chain})
    check_method(runtime, square(size, entries), Method::lu);
  check_method(runtime, shuffled(convection_diffusion(2, 70, 0)), Method::cholesky);
  for (const auto& [name, matrix] : awkward_matrices()) {
    CAPTURE(name);
    SparseSolver solver = factorized(runtime, own_block(runtime, matrix), in_blocks);
    check_blocks(runtime, solver, matrix);
  }
}

TEST_CASE("the determinant, inertia and condition come from blocks of rows") {
  Runtime runtime(on_cpu());
  constexpr int side = 18;
  constexpr double shift = -1.03;
  const Matrix a = shifted(convection_diffusion(2, side, 0), shift);
  double log_magnitude = 0;
  std::int64_t negative = 0;
  const auto wave = [](int k) { return 2 - 2 * std::cos((k + 1) * std::numbers::pi / (side + 1)); };
  for (int mode = 0; mode < a.rows; ++mode) {
    const double eigenvalue = wave(mode / side) + wave(mode % side) + shift;
    log_magnitude += std::log(std::abs(eigenvalue));
    negative += eigenvalue < 0 ? 1 : 0;
  }
  for (const Method method : {Method::automatic, Method::lu}) {
    SolverOptions options = in_blocks;
    options.method = method;
    SparseSolver solver = factorized(runtime, own_block(runtime, a), options);
    if (method != Method::lu) CHECK(solver.inertia().negative == negative);
    CHECK(solver.log_determinant().log_magnitude == Approx(log_magnitude).epsilon(1e-10));
    CHECK(solver.log_determinant().sign == (negative % 2 == 0 ? 1 : -1));
    CHECK(solver.summary().holds_whole_matrix == (runtime.ranks() == 1));
  }

  const Matrix small = convection_diffusion(2, 8, 0.7);
  SparseSolver solver = factorized(runtime, own_block(runtime, small), in_blocks);
  CHECK(solver.condition_estimate() == Approx(DenseOracle(converted<Number>(small)).condition));
  CHECK(solver.summary().holds_whole_matrix == (runtime.ranks() == 1));
}

TEST_CASE("blocks of rows are joined where their values need it") {
  Runtime runtime(on_cpu());
  const Matrix singular = neumann_laplacian(20);
  const Matrix a = shifted(singular, 1);
  SolverOptions options = in_blocks;
  options.single_precision_factors = true;
  SparseSolver solver = factorized(runtime, own_block(runtime, a), options);
  const Csr<double> doubled(runtime, "2a", a.rows, a.cols, [&](int row, const auto& add) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at)
      add(a.columns[at], 2 * a.values[at]);
  });
  check_blocks(runtime, solver, a, 9);
  CHECK(solver.summary().holds_whole_matrix == (runtime.ranks() == 1));

  Matrix hollow = grid_graph(20, 4);
  solver = factorized(runtime, own_block(runtime, hollow), in_blocks);
  for (double& value : hollow.values) value = value == 4 ? 0 : value;
  solver.factorize(own_block(runtime, hollow));
  CHECK(solver.summary().holds_whole_matrix);
  check_blocks(runtime, solver, hollow, 2);

  solver = factorized(runtime, own_block(runtime, singular), in_blocks);
  Vector x(own_block(runtime, singular).rows, 5);
  CHECK_REFUSED(SingularError, "singular", solver.solve(x, x));
  CHECK(std::ranges::count(x, 5) == std::ssize(x));
  CHECK(solver.inertia().zero == 1);

  solver = SparseSolver(runtime, {.ordering = Ordering::dissection});
  solver.analyze(a);
  solver.factorize(doubled);
  Array<double> b(runtime, "b", 3L * a.rows, [&](std::int64_t at) { return 2 + at / a.rows * 2; });
  solver.solve(b, b);
  const Vector found = b.gather();
  for (const int at : {0, a.rows - 1, a.rows, 3 * a.rows - 1})
    CHECK(found[at] == Approx(1 + at / a.rows));
  CHECK(solver.summary().holds_whole_matrix == (runtime.ranks() == 1));
}

TEST_CASE("a fault in one rank's block is refused on all") {
  Runtime runtime(on_cpu());
  const Matrix a = convection_diffusion(2, 10, 0);
  const bool is_last = runtime.rank() == runtime.ranks() - 1;
  SparseSolver solver = factorized(runtime, own_block(runtime, a), in_blocks);
  const auto changed = [&](auto change) {
    Matrix block = own_block(runtime, a);
    if (is_last) change(block);
    return block;
  };
  CHECK_REFUSED(InputError, "row 100, column 100 (from 1) is nan",
                solver.factorize(changed([](Matrix& own) { own.values.back() = NAN; })));
  CHECK_REFUSED(InputError, "not the analyzed one",
                solver.factorize(changed([](Matrix& own) { --own.columns.end()[-2]; })));
  CHECK_REFUSED(InputError, "100 x 101", solver.analyze(changed([](Matrix& own) { ++own.cols; })));
  Vector b(own_block(runtime, a).rows, 1);
  if (is_last) b.back() = INFINITY;
  CHECK_REFUSED(InputError, "row 100 (from 1)", solver.solve(b, b));
  if (is_last) b.pop_back();
  CHECK_REFUSED(InputError, "rows", solver.solve(b, b));
  check_blocks(runtime, solver, a);

  SolverOptions options = in_blocks;
  options.method = Method::cholesky;
  const auto factorize = [&](auto change) { factorized(runtime, changed(change), options); };
  CHECK_REFUSED(InputError, "(100, 99)", factorize([](Matrix& own) { own.values.end()[-2] = 7; }));
  CHECK_REFUSED(SingularError, "column 100",
                factorize([](Matrix& own) { own.values.back() = -1; }));
  CHECK_REFUSED(SingularError, "not positive definite",
                factorize([](Matrix& own) { own.values.back() = 0.1; }));
}

TEST_CASE("a tile's line has about the root of the ranks", "[alone]") {
  const auto [ranks, is_symmetric, max_ranks_in_line] = GENERATE(table<int, bool, double>(
      {{7, true, 4}, {16, true, 5.5}, {16, false, 5}, {64, true, 11.5}, {256, true, 26}}));
  constexpr int tiles = 120;
  const std::vector<int> owners = solver::deal_tiles({tiles, tiles, is_symmetric}, ranks);
  std::set<std::pair<int, int>> lines;
  std::vector<int> counts(ranks);
  for (int j = 0; j < tiles; ++j) {
    for (int i = is_symmetric ? j : 0; i < tiles; ++i) {
      const int owner = owners[i + j * tiles];
      ++counts.at(owner);
      lines.insert({{i, owner}, {is_symmetric ? j : tiles + j, owner}});
    }
  }
  CHECK(1.0 * lines.size() / (is_symmetric ? tiles : 2 * tiles) < max_ranks_in_line);
  CHECK(std::ranges::max(counts) < 1.3 * std::reduce(counts.begin(), counts.end()) / ranks);
}

}  // namespace
}  // namespace convoy::testing
