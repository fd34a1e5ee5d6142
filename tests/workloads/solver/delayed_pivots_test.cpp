// Delayed pivots, the rank and the null space, against eigenvalues that are known in closed form.
#include <malloc.h>
#include <sys/resource.h>

#include <numbers>

#include "available_memory.hpp"
#include "numeric/delayed/delay_tree.hpp"
#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using Counts = std::vector<std::int64_t>;

struct Box {
  std::vector<int> sides;
  double shift;

  Matrix matrix() const { return problems::shifted_laplacian(sides, shift); }

  Vector eigenvalues() const {
    Vector sums{-shift};
    for (const int side : sides) {
      Vector next;
      for (int k = 1; k <= side; ++k) {
        for (const double sum : sums)
          next.push_back(sum + 2 - 2 * std::cos(std::numbers::pi * k / (side + 1)));
      }
      sums = next;
    }
    return sums;
  }

  Counts inertia() const {
    Counts counts(3);
    for (const double value : eigenvalues()) ++counts[std::abs(value) < 1e-13 ? 2 : value < 0];
    return counts;
  }

  double log_magnitude() const {
    double sum = 0;
    for (const double value : eigenvalues()) sum += std::log(std::abs(value));
    return sum;
  }
};

template <class T>
Counts inertia_of(SparseSolver<T>& solver) {
  const Inertia inertia = solver.inertia();
  return {inertia.positive, inertia.negative, inertia.zero};
}

/// Then again for other values, which the fronts that the delays have left must serve.
template <class T>
void check_box(Runtime& runtime, const Box& box, CsrMatrix<T> a, Method method) {
  CAPTURE(box.sides, box.shift, method);
  SparseSolver solver = factorized(runtime, a, {.method = method});
  int fallbacks = 0;
  for (const int turn : {0, 1}) {
    const LogDeterminant determinant = solver.log_determinant();
    CHECK(determinant.log_magnitude ==
          Approx(box.log_magnitude() + turn * a.rows * std::log(1.3)).margin(1e-7).epsilon(1e-10));
    if (std::is_arithmetic_v<T>)
      CHECK(std::real(determinant.sign) == (box.inertia()[1] % 2 == 0 ? 1 : -1));
    if (solver.summary().has_inertia) CHECK(inertia_of(solver) == box.inertia());
    check_solution(solver, a, 1 + 2 * turn);
    check_solution(solver, a, 3 - 2 * turn, Transpose::transposed);
    const FactorSummary summary = solver.summary();
    CHECK(summary.delayed_pivots > 0);
    CHECK(summary.raised_pivots == 0);
    // The work is shared again once the pivots are known.
    if (runtime.ranks() > 1) CHECK(summary.own_nonzeros < summary.nonzeros);
    if (turn == 1) CHECK(summary.fallbacks == fallbacks);
    fallbacks = summary.fallbacks;
    for (T& value : a.values) value *= 1.3;
    const Statistics before = runtime.statistics();
    solver.factorize(a);
    if (turn == 1) CHECK(runtime.statistics().planned_tasks == before.planned_tasks);
    if (runtime.has_gpu()) CHECK(runtime.statistics().cuda_tasks > before.cuda_tasks);
  }
}

TEST_CASE("delayed pivots give a grid's inertia and determinant", "[solver][ranks]") {
  Runtime runtime(on_cpu());
  for (const Box& box : {Box{{81, 80}, 4}, Box{{60, 60}, 2}, Box{{18, 18, 18}, 6}}) {
    for (const Method method : {Method::ldlt, Method::lu})
      check_box(runtime, box, box.matrix(), method);
  }
}

TEST_CASE("complex pivots are delayed too", "[solver]") {
  Runtime runtime(on_cpu());
  const Box box{{81, 80}, 4};
  check_box(runtime, box, with_phases(box.matrix(), true), Method::ldlt);
  check_box(runtime, box, with_phases(box.matrix(), false), Method::ldlt);
  check_box(runtime, box, with_phases(box.matrix(), true), Method::lu);
}

TEST_CASE("a GPU factorizes in the order that the delays found", "[solver][gpu]") {
  Runtime runtime(on_gpu());
  const Box box{{31, 30}, 4};
  check_box(runtime, box, box.matrix(), GENERATE(Method::ldlt, Method::lu));
}

TEST_CASE("the delays do not depend on the number of cores", "[solver]") {
  const Matrix a = Box{{16, 16, 16}, 6}.matrix();
  const auto figures = [&](const char* cores, bool fuse) {
    const Variables variables{{"STARPU_NCPU", cores}};
    Runtime runtime(on_cpu(fuse));
    SparseSolver solver = factorized(runtime, a);
    check_solution(solver, a);
    CHECK(solver.log_determinant().sign == 1);
    return Counts{solver.summary().delayed_pivots, solver.summary().nonzeros};
  };
  CHECK(figures("1", true) == figures("3", false));
}

TEST_CASE("settled fronts part no pair", "[solver]") {
  using solver::Index;
  Runtime runtime(on_cpu());
  constexpr Index size = 100;
  constexpr Index width = 16;
  const Matrix a = Box{{size}, 0}.matrix();
  const std::vector<Index> all = solver::identity(size);
  solver::FrontTree one{all, {0, size}, {solver::none}, {{0, 0}, {}}, {}, {}};
  const solver::DelayTree tree(runtime, a, all, solver::Form::ldlh, std::move(one), false);
  solver::PivotOrder order{all, all, {size}, {}};
  for (Index at = 2; at < size; at += at < 50 ? 2 : 3) order.seconds.push_back(at);
  const solver::FrontTree fronts = settle_fronts(tree, a, order, width, true).tree;
  CHECK(fronts.vertex_at == all);
  CHECK(fronts.first_pivot.back() == size);
  for (Index front = 0; front < fronts.size(); ++front) {
    const solver::Cuts panels(fronts.pivots(front), width);
    for (Index panel = 0; panel < panels.parts(); ++panel)
      CHECK(std::ranges::count(order.seconds, fronts.first_pivot[front] + panels[panel].end) == 0);
    CHECK(fronts.parent[front] == (front + 1 < fronts.size() ? front + 1 : solver::none));
  }
}

TEST_CASE("pivots are delayed below a Schur complement", "[solver][ranks]") {
  Runtime runtime(on_cpu());
  const Matrix grid = Box{{41, 40}, 4}.matrix();
  const int size = grid.rows;
  Entries entries = entries_of(grid);
  entries.insert(entries.end(), {{size, 0, 1}, {0, size, 1}, {size + 1, 1, 2}, {1, size + 1, 2}});
  Vector column(size);
  column[0] = 1;
  factorized(runtime, grid).solve(column, column);
  const Matrix a = square(size + 2, entries);
  SparseSolver solver = factorized(
      runtime, a,
      {.method = GENERATE(Method::ldlt, Method::lu), .schur_unknowns = {size, size + 1}});
  for (int turn = 0; turn < 2; ++turn) {
    CHECK_THAT(solver.schur_complement(),
               Catch::Approx(Vector{0, -2 * column[1], -2 * column[1], 0}).margin(1e-10));
    CHECK(solver.summary().delayed_pivots > 0);
    solver.factorize(a);
  }
}

TEST_CASE("each step of an interior-point method has its inertia", "[solver]") {
  // With H diagonal and B square, [H Bᵀ; B 0] has as many eigenvalues of each sign, whatever H is.
  // Each further unknown, which no constraint touches, adds the sign of its own entry.
  Runtime runtime(on_cpu());
  const Matrix b = problems::convection_diffusion(2, 24, 0.4);
  const int size = b.rows;
  constexpr int loose = 20;
  std::mt19937 random(Catch::rngSeed());
  std::uniform_real_distribution<double> uniform(-1, 1);
  Vector trends(size);
  for (double& trend : trends) trend = uniform(random);
  SparseSolver solver(runtime);
  for (int step = 0; step <= 12; ++step) {
    Entries entries;
    for (const auto& [row, col, value] : entries_of(b))
      entries.insert(entries.end(), {{size + row, col, value}, {col, size + row, value}});
    for (int at = 0; at < size; ++at)
      entries.push_back({at, at, std::pow(10.0, step * trends[at] + uniform(random) / 2)});
    for (int at = 0; at < loose; ++at)
      entries.push_back({2 * size + at, 2 * size + at, std::pow(0.1, step) * (at < step ? -1 : 1)});
    const Matrix a = square(2 * size + loose, entries);
    if (step == 0) solver.analyze(a);
    solver.factorize(a);
    CAPTURE(step);
    CHECK(inertia_of(solver) == Counts{size + loose - step, size + step, 0});
  }
}

template <class T>
void check_null_space(SparseSolver<T>& solver, const CsrMatrix<T>& a, int dimension) {
  CHECK(solver.rank() == a.rows - dimension);
  for (const Transpose op : {Transpose::none, Transpose::transposed, Transpose::adjoint}) {
    const std::vector<Number> basis = converted<Number>(solver.null_space(op));
    REQUIRE(std::ssize(basis) == std::int64_t{a.rows} * dimension);
    double worst = 0;
    for (int i = 0; i < dimension; ++i) {
      const Number* const x = &basis[std::size_t{1} * i * a.rows];
      std::vector<Number> image(a.rows);
      solver::Pattern(a).for_each([&](int row, int col, auto at) {
        const Number value = a.values[at];
        if (op == Transpose::none) image[row] += value * x[col];
        if (op != Transpose::none)
          image[col] += (op == Transpose::adjoint ? std::conj(value) : value) * x[row];
      });
      for (const Number value : image) worst = std::max(worst, std::abs(value));
      for (int j = 0; j <= i; ++j) {
        Number product = i == j ? -1 : 0;
        for (int row = 0; row < a.rows; ++row)
          product += std::conj(x[row]) * basis[std::size_t{1} * j * a.rows + row];
        worst = std::max(worst, std::abs(product));
      }
    }
    CHECK(worst < 1e-11);
  }
}

TEST_CASE("a singular grid has its rank, null space and inertia", "[solver][ranks]") {
  Runtime runtime(on_cpu());
  for (const Box& box : {Box{{8, 8}, 4}, Box{{34, 34}, 4}, Box{{29, 29}, 2}, Box{{7, 7, 7}, 6}}) {
    if (runtime.ranks() > 1 && box.sides[0] != 8) break;  // Each does the same as one alone.
    CAPTURE(box.sides, box.shift);
    const auto dimension = static_cast<int>(box.inertia()[2]);
    REQUIRE(dimension > 0);
    const CsrMatrix<Number> a = with_phases(box.matrix(), true);
    for (const Method method : {Method::ldlt, Method::lu}) {
      SparseSolver solver = factorized(runtime, a, {.method = method, .allow_singular = true});
      CHECK(solver.is_singular());
      check_null_space(solver, a, dimension);
      if (method == Method::ldlt) CHECK(inertia_of(solver) == box.inertia());
    }
  }
}

TEST_CASE("the null space is found however the matrix is singular", "[solver]") {
  Runtime runtime(on_cpu());
  const auto check = [&](const Matrix& a, int dimension, SolverOptions options = {}) {
    CAPTURE(a.rows, dimension);
    options.allow_singular = true;
    SparseSolver solver = factorized(runtime, a, options);
    check_null_space(solver, a, dimension);
  };
  check(Box{{9, 8}, 0}.matrix(), 0);
  check(square(3, {}), 3);
  check(square(905, entries_of(neumann_laplacian(30))), 6);

  // Rounding leaves its last pivot far above zero.
  Matrix rough = neumann_laplacian(150);
  for (double& value : rough.values) value *= 0.7;
  check(rough, 1);

  // A Markov chain's generator: its rows sum to zero, and its columns do not.
  Entries entries = entries_of(problems::convection_diffusion(2, 25, 0.6));
  const Vector sums = problems::row_sums(square(625, entries));
  for (int row = 0; row < 625; ++row) entries.push_back({row, row, -sums[row]});
  check(square(625, entries), 1);

  // Moler's matrix: its smallest eigenvalue is near 1e-20, and all its pivots are one.
  entries.clear();
  for (int row = 0; row < 34; ++row) {
    for (int col = 0; col < 34; ++col)
      entries.push_back({row, col, row == col ? row + 1.0 : std::min(row, col) - 1.0});
  }
  check(square(34, entries), 1, {.ordering = Ordering::given, .order = solver::identity(34)});

  // Kahan's matrix is triangular, and one singular value is far below its smallest pivot.
  entries.clear();
  for (int row = 0; row < 150; ++row) {
    for (int col = row; col < 150; ++col)
      entries.push_back(
          {row, col, std::pow(std::sin(1.2), row) * (row == col ? 1 : -std::cos(1.2))});
  }
  check(square(150, entries), 1);
}

/// A bidiagonal block, stored whole, that only the matching scales well; then [1 1; 1 `corner`].
Matrix steep_chain_and_pair(double corner) {
  Entries entries{{4, 4, 1}, {4, 5, 1}, {5, 4, 1}, {5, 5, corner}};
  for (int row = 0; row < 4; ++row) {
    for (int col = 0; col < 4; ++col)
      entries.push_back({row, col, row == col ? 1.1 : (row == col + 1 ? -1e8 / 7 : 0)});
  }
  return square(6, entries);
}

TEST_CASE("a singular matrix leaves no mark on the next values", "[solver][ranks]") {
  Runtime runtime(on_cpu());
  SparseSolver solver = factorized(runtime, steep_chain_and_pair(1));
  CHECK(solver.is_singular());
  solver.factorize(steep_chain_and_pair(2));
  CHECK(solver.log_determinant().sign == 1);
  CHECK(solver.log_determinant().log_magnitude == Approx(4 * std::log(1.1)));
  CHECK(solver.rank() == 6);
}

TEST_CASE("unlike units add nothing to the null space", "[solver][ranks]") {
  Runtime runtime(on_cpu());
  SparseSolver chain = factorized(runtime, steep_chain_and_pair(1));
  CHECK(chain.rank() == 5);
  const Vector basis = chain.null_space();
  REQUIRE(basis.size() == 6);
  CHECK(basis[4] * basis[5] == Approx(-0.5));

  // The block has the eigenvalues -2 and 2 ± √32 before it is scaled.
  const double block[3][3] = {{2, 4, 4}, {4, 0, 2}, {4, 2, 0}};
  const double units[] = {1e-7, 1e6, 1e-10};
  Entries entries;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) entries.push_back({i, j, units[i] * units[j] * block[i][j]});
  }
  const Matrix a = square(4, entries);
  SparseSolver solver = factorized(runtime, a, {.allow_singular = true});
  check_null_space(solver, a, 1);
  CHECK(inertia_of(solver) == Counts{1, 2, 1});
}

TEMPLATE_TEST_CASE("a singular system that has solutions gets one", "[solver][ranks]", double,
                   float) {
  Runtime runtime(on_cpu());
  const double rows[5][5] = {
      {8, 0, -2, 9, -7}, {8, 0, -2, 9, -7}, {-6, 0, -4, 0, -4}, {2, 0, 8, -1, 0}, {-9, 0, 1, 3, 4}};
  Entries entries;
  for (int i = 0; i < 5; ++i) {
    for (const int j : {0, 2, 3, 4}) {
      if (rows[i][j] != 0) entries.push_back({i, j, static_cast<TestType>(rows[i][j] / 10)});
    }
  }
  const auto check = [&](int size, bool is_transposed) {
    CAPTURE(size, is_transposed);
    const auto multiply = [&](const auto& x) {
      Vector image(size);
      for (const auto& [row, col, value] : entries)
        image[is_transposed ? col : row] += value * x[is_transposed ? row : col];
      return image;
    };
    // The second right-hand side is out of the range, and must stay so.
    Vector b = multiply(Vector(size, 1));
    for (int row = 0; row < size; ++row) b.push_back(std::sin(row + 1));
    std::vector<TestType> x = converted<TestType>(b);
    factorized(runtime, converted<TestType>(square(size, entries)), {.allow_singular = true})
        .solve(x, x, is_transposed ? Transpose::transposed : Transpose::none);
    CHECK(std::ranges::any_of(std::span(x).last(size),
                              [](double value) { return std::abs(value) > 1e10; }));
    b.resize(size);
    CHECK_THAT(multiply(x),
               Catch::Approx(b).margin(1e3 * std::numeric_limits<TestType>::epsilon()).epsilon(0));
  };
  for (const bool is_transposed : {false, true}) check(5, is_transposed);
  entries = {{0, 0, 0.2F},  {0, 1, 0.2F}, {1, 0, 0.2F}, {1, 1, 0.2F},
             {2, 0, -0.3F}, {2, 1, 0.6F}, {2, 2, -0.2F}};
  for (const bool is_transposed : {false, true}) check(3, is_transposed);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("a rank whose factors would not fit in memory is refused", "[memory]") {
  const Variables one_core{{"STARPU_NCPU", "1"}};
  Runtime runtime(on_cpu());
  // Each triangular block fills a front that would fit by itself.
  constexpr int block = 3000;
  constexpr int size = 40 * block;
  std::mt19937 random(Catch::rngSeed());
  Entries entries;
  for (int row = 0; row < size; ++row) {
    if (row != size / 2) entries.push_back({row, row, 1});
    for (int k = 0; k < 4 && row % block > 0; ++k)
      entries.push_back({row, row - 1 - static_cast<int>(random() % (row % block)), 0.2});
  }
  SparseSolver solver = factorized(runtime, square(size, entries), {.allow_singular = true});
  REQUIRE(solver.is_singular());
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit tight{static_cast<rlim_t>(own_memory("VmSize:") + 0x1p28), before.rlim_max};
  REQUIRE(setrlimit(RLIMIT_AS, &tight) == 0);
  CHECK_REFUSED(std::bad_alloc, "GiB more is needed", solver.rank());
  setrlimit(RLIMIT_AS, &before);
}

TEST_CASE("the analysis predicts the peak of main memory", "[memory]") {
  const Variables one_core{{"STARPU_NCPU", "1"}};
  Runtime runtime(on_cpu());
  const bool is_cube = GENERATE(true, false);
  const Matrix a = is_cube ? problems::convection_diffusion(3, 32, 0.5)
                           : problems::convection_diffusion(2, 420, 0);
  Vector x(a.rows, 1);
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
  const double before = own_memory("VmHWM:");
  SparseSolver solver(runtime);
  solver.analyze(a);
  const FactorSummary predicted = solver.summary();
  solver.factorize(a);
  solver.solve(x, x);
  CHECK(own_memory("VmHWM:") - before == Approx(predicted.memory_bytes).epsilon(0.25));
  CHECK(predicted.gpu_memory_bytes == 0);
}
#endif

}  // namespace
}  // namespace convoy::testing
