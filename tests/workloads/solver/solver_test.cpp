// Each method and number type, on cores, on GPUs and across ranks.
#include <numeric>

#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using problems::convection_diffusion;

void check_awkward(const Options& options, std::initializer_list<Ordering> orderings) {
  Runtime runtime(options);
  for (const auto& [name, matrix] : awkward_matrices()) {
    for (const Ordering ordering : orderings) {
      CAPTURE(name, ordering);
      SparseSolver solver = factorized(runtime, matrix, {.ordering = ordering});
      check_solution(solver, matrix);
      CHECK(solver.summary().fallbacks <= (name == "zero pivot after matching" ? 1 : 0));
    }
  }
}

/// The fallbacks would hide a slightly wrong factorization, so they must have little to do.
template <class T>
void check_method(Runtime& runtime, const CsrMatrix<T>& a, Method expected, int systems = 3) {
  CAPTURE(a.rows, expected, sizeof(T));
  SparseSolver solver = factorized(runtime, a, {.ordering = Ordering::dissection});
  CHECK(check_solution(solver, a).refinement_steps <= 1);
  CHECK(check_solution(solver, a, systems, Transpose::transposed).refinement_steps <= 1);
  if (!std::is_arithmetic_v<T>)
    CHECK(check_solution(solver, a, 1, Transpose::adjoint).refinement_steps <= 1);
  CHECK(solver.summary().method == expected);
  CHECK(solver.summary().fallbacks == 0);
}

/// Sizes at which fronts have several panels and several tiles.
void check_tiled_fronts(const Options& options, int side, int dense_size) {
  Runtime runtime(options);
  std::mt19937 random(Catch::rngSeed());
  check_method(runtime, convection_diffusion(3, side, 2.0), Method::lu);
  check_method(runtime, convection_diffusion(3, side, 0), Method::cholesky);
  check_method(runtime, problems::stokes(side * 6 / 10), Method::ldlt);
  check_method(runtime, random_matrix(dense_size, 40, 0, random), Method::lu);
  check_method(runtime, random_saddle_point(dense_size * 2 / 3, dense_size / 3, 20, random),
               Method::ldlt);
  CHECK(runtime.statistics().cuda_tasks ==
        (options.device == Device::cuda ? runtime.statistics().tasks : 0));
}

void check_number_types(const Options& options, int size) {
  Runtime runtime(options);
  std::mt19937 random(Catch::rngSeed());
  const Matrix saddle = random_saddle_point(size * 2 / 3, size / 3, 10, random);
  Entries dominant = entries_of(random_matrix(size, 10, 0, random));
  for (int row = 0; row < size; ++row) dominant.push_back({row, (row + 7) % size, 30});
  for (const auto& [matrix, is_hermitian, method] :
       {std::tuple{square(size, dominant), false, Method::lu},
        {random_saddle_point(size, 0, 10, random), true, Method::cholesky},
        {saddle, true, Method::ldlt},
        {saddle, false, Method::ldlt}}) {
    const CsrMatrix<Number> turned = with_phases(matrix, is_hermitian);
    check_method(runtime, turned, method);
    check_method(runtime, converted<std::complex<float>>(turned), method);
    if (is_hermitian || method == Method::lu)
      check_method(runtime, converted<float>(matrix), method);
  }
}

TEST_CASE("awkward matrices are solved on cores", "[solver]") {
  check_awkward(on_cpu(GENERATE(true, false)),
                {Ordering::amd, Ordering::dissection, Ordering::metis});
}
TEST_CASE("awkward matrices are solved on a GPU", "[solver][gpu][sanitize]") {
  check_awkward(on_gpu(GENERATE(true, false)), {Ordering::automatic});
}

TEST_CASE("every number type is solved on cores", "[solver]") { check_number_types(on_cpu(), 600); }
TEST_CASE("every number type is solved on a GPU", "[solver][gpu]") {
  check_number_types(on_gpu(), 210);
}

TEST_CASE("large fronts are tiled on cores", "[solver]") {
  const std::string scheduler = GENERATE("convoy", "dmdas", "lws", "eager");
  const Variables variables{{"STARPU_SCHED", scheduler}, {"STARPU_NCPU", "3"}};
  check_tiled_fronts(on_cpu(), scheduler == "convoy" ? 28 : 18, 900);
}

TEST_CASE("large fronts are tiled on a GPU", "[solver][gpu]") {
  const auto [scheduler, fuse, side, dense_size] = GENERATE(table<const char*, bool, int, int>(
      {{"convoy", true, 14, 480}, {"convoy", false, 9, 180}, {"dmdas", true, 9, 180}}));
  const Variables variables{{"STARPU_SCHED", scheduler}};
  check_tiled_fronts(on_gpu(fuse), side, dense_size);
}

TEST_CASE("a GPU takes LU's pivots from below a panel's diagonal block where it must",
          "[solver][gpu]") {
  // Every diagonal entry is the largest, but the first two rows agree in the first panel.
  constexpr int size = 270;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> small(-0.05, 0.05);
  Entries entries;
  for (int col = 0; col < size; ++col) {
    const double shared = col < 2 ? 1 : small(random);
    for (int row = 0; row < size; ++row) {
      entries.push_back(
          {row, col, row < 2 && col < 200 ? shared : (row == col ? 1 : small(random))});
    }
  }
  Runtime runtime(on_gpu());
  const Matrix a = square(size, entries);
  std::vector<int> natural(size);
  std::iota(natural.begin(), natural.end(), 0);
  SparseSolver solver = factorized(runtime, a, {.ordering = Ordering::given, .order = natural});
  CHECK(solver.summary().raised_pivots == 0);
  CHECK(check_solution(solver, a).refinement_steps <= 1);
  CHECK(solver.summary().fallbacks == 0);
}

TEST_CASE("factors larger than the GPU's memory stream through it", "[solver][gpu]") {
  const Variables variables{{"STARPU_LIMIT_CUDA_MEM", "2"}, {"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  const Matrix a = convection_diffusion(2, 110, 0.5);
  SparseSolver solver = factorized(runtime, a);
  check_solution(solver, a);
  CHECK(solver.summary().nonzeros * sizeof(double) > 4 << 20);
  CHECK(runtime.statistics().cuda_tasks > runtime.statistics().tasks * 9 / 10);
}

void check_on_ranks(const Options& options, int side, int dense_size) {
  check_tiled_fronts(options, side, dense_size);
  check_awkward(options, {Ordering::automatic});
}

TEST_CASE("systems are solved across ranks", "[ranks]") { check_on_ranks(on_cpu(), 24, 900); }
TEST_CASE("systems are solved across ranks with GPUs", "[ranks][gpu]") {
  check_on_ranks(on_gpu(), 9, 330);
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
  SparseSolver solver = factorized(runtime, joined);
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
  solver.analyze(convection_diffusion(2, 30, 0.1));
  std::uint64_t planned = 0;
  for (const double peclet : {0.1, 0.0, 0.9, 3.0}) {
    const Matrix a = convection_diffusion(2, 30, peclet);
    solver.factorize(a);
    check_solution(solver, a);
    if (planned == 0) planned = runtime.statistics().planned_tasks;
  }
  CHECK(runtime.statistics().planned_tasks == planned);
}

}  // namespace
}  // namespace convoy::testing
