// The solver among the runtime's tasks: one for each front, and operands that live in the runtime.
#include "convoy/arrays.hpp"
#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using problems::convection_diffusion;

TEST_CASE("each front is a task, and the runtime fuses them", "[solver]") {
  const bool fuse = GENERATE(true, false);
  Runtime runtime(on_cpu(fuse));
  const Matrix a = convection_diffusion(2, fuse ? 200 : 60, 0);
  SparseSolver solver = factorized(runtime, a);
  const auto fronts = static_cast<std::uint64_t>(solver.summary().fronts);
  CHECK(fronts > a.rows / 10UL);
  CHECK(runtime.statistics().tasks >= fronts);
  if (fuse) {
    CHECK(runtime.statistics().batches < fronts / 20);
  } else {
    CHECK(runtime.statistics().batches >= fronts);
  }
  check_solution(solver, a);
  CHECK(runtime.statistics().tasks >= 3 * fronts);
}

TEST_CASE("a front's many children are added up in merge fronts", "[solver]") {
  // A dense hub, small or large, and many unknowns that each touch two neighbours in it.
  const int hub = GENERATE(30, 300);
  constexpr int leaves = 3000;
  Entries entries;
  for (int at = 0; at < hub * hub; ++at)
    entries.push_back(
        {at / hub, at % hub, at / hub == at % hub ? 2.0 * leaves : 1.0 / (1 + at % 7)});
  for (int leaf = hub; leaf < hub + leaves; ++leaf) {
    const int first = (leaf - hub) * (hub - 1) / leaves;
    entries.insert(entries.end(), {{leaf, leaf, 5}, {leaf, first, 1}, {first + 1, leaf, -2}});
  }
  const Matrix a = square(hub + leaves, entries);
  Runtime runtime(on_cpu());
  std::vector<int> leaves_first(a.rows);
  for (int at = 0; at < a.rows; ++at) leaves_first[at] = (at + hub) % a.rows;
  SparseSolver solver =
      factorized(runtime, a, {.ordering = Ordering::given, .order = leaves_first});
  CHECK(std::cmp_greater(runtime.statistics().tasks, solver.summary().fronts + 4));
  CHECK(check_solution(solver, a).refinement_steps <= 1);
  check_solution(solver, a, 3, Transpose::transposed);
}

template <class T>
Csr<T> in_runtime(Runtime& runtime, const CsrMatrix<T>& a) {
  return {runtime, "a", a.rows, a.cols, [&](int row, const auto& add) {
            for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at)
              add(a.columns[at], a.values[at]);
          }};
}

template <class T>
void check_arrays(Runtime& runtime, SparseSolver<T>& solver, const CsrMatrix<T>& a, int count = 1,
                  Transpose op = Transpose::none) {
  const KnownSystems known(converted<Number>(a), count, op, !std::is_arithmetic_v<T>);
  const std::vector<T> b = converted<T>(known.b);
  Array<T> x(runtime, "x", std::ssize(b), [&](std::int64_t at) { return b[at]; });
  const SolveReport report = solver.solve(x, x, op);
  const std::vector<Number> found = converted<Number>(x.gather());
  check_errors(known.forward_error(found), known.backward_error(found, converted<Number>(b)),
               report.backward_error, sizeof(std::real(T{})) == sizeof(float));
}

void check_changes(Runtime& runtime, int side) {
  const Matrix a = shifted(neumann_laplacian(side), 1);
  SparseSolver solver(runtime);
  solver.analyze(in_runtime(runtime, a));
  const auto factorize = [&](const Matrix& next) { solver.factorize(in_runtime(runtime, next)); };
  Matrix unsorted = shifted(a, 2);
  std::swap(unsorted.columns[0], unsorted.columns[1]);
  std::swap(unsorted.values[0], unsorted.values[1]);
  Matrix unsymmetric = a;
  unsymmetric.values[1] = 0.5;
  for (const auto& [next, method] : {std::pair{a, Method::cholesky},
                                     {shifted(a, 1), Method::cholesky},
                                     {unsorted, Method::cholesky},
                                     {a, Method::cholesky},
                                     {shifted(a, -2.5), Method::ldlt},
                                     {unsymmetric, Method::lu}}) {
    factorize(next);
    CHECK(solver.summary().method == method);
    check_arrays(runtime, solver, next);
  }

  Matrix bad = a;
  bad.values[1] = NAN;
  CHECK_REFUSED(InputError, "row 1, column 2 (from 1) is nan", factorize(bad));
  bad = a;
  ++bad.columns[2];
  CHECK_REFUSED(InputError, "not the analyzed one", factorize(bad));
  factorize(unsymmetric);
  check_solution(solver, unsymmetric);

  Array<double> x(runtime, "x", a.rows, 5.0);
  CHECK_REFUSED(InputError, "b has 3", solver.solve(Array<double>(runtime, "b", 3), x));
  factorize(neumann_laplacian(side));
  CHECK_REFUSED(SingularError, "singular", solver.solve(x, x));
  CHECK(x.gather() == Vector(a.rows, 5));
}

template <class T>
void check_type(Runtime& runtime, const CsrMatrix<T>& a, int count) {
  const Csr<T> given = in_runtime(runtime, a);
  SparseSolver<T> solver(runtime);
  solver.analyze(given);
  solver.factorize(given);
  check_arrays(runtime, solver, a, count, Transpose::adjoint);
}

TEST_CASE("a matrix and vectors that live in the runtime are solved", "[solver][ranks]") {
  Runtime runtime(on_cpu());
  check_changes(runtime, 4);
  // Several segments of the matrix; then several blocks of vectors, which end within segments.
  check_type(runtime, convection_diffusion(2, 70, 0.5), 1);
  check_type(runtime, with_phases(convection_diffusion(2, 9, 0.5), false), 101);
  check_type(runtime, converted<float>(convection_diffusion(2, 9, 0)), 2);
}

TEST_CASE("a matrix in the runtime is checked on a GPU", "[solver][gpu]") {
  Runtime runtime(on_gpu());
  check_changes(runtime, 4);
}

TEST_CASE("a matrix and vectors that live on a GPU stay there", "[solver][gpu]") {
  // Of several, a batch takes the one that seems quickest, and its plans follow it there.
  const Variables one_gpu{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  const Matrix a = convection_diffusion(2, 20, 0.5);
  Csr<double> matrix = in_runtime(runtime, a);
  const Matrix next = shifted(a, 1);
  const Csr<double> others = in_runtime(runtime, next);
  const KnownSystems known(converted<Number>(next), 1, Transpose::none, false);
  const Array<double> given(runtime, "given", a.rows,
                            [&](std::int64_t row) { return known.b[row].real(); });
  Array<double> b(runtime, "b", a.rows);
  Array<double> x(runtime, "x", a.rows);
  SparseSolver solver(runtime);
  solver.analyze(matrix);
  SolveReport report;
  GpuCounts before;
  // The first round sends up the plans, and the second the pattern that it compares with.
  for (int round = 0; round < 3; ++round) {
    before = runtime.statistics().gpu;
    // Tasks on the GPU write the operands, and nothing waits for them.
    runtime.copy(others.values().items(0), matrix.values().items(0));
    runtime.copy(given.piece(0), b.piece(0));
    solver.factorize(matrix);
    report = solver.solve(b, x);
    runtime.flush();
  }
  const GpuCounts after = runtime.statistics().gpu;
  CHECK(after.bytes_from_device - before.bytes_from_device < 512);
  // The records of the tasks that are not replayed.
  CHECK(after.bytes_to_device - before.bytes_to_device < sizeof(double) * a.rows);
  CHECK(after.host_waits - before.host_waits <= 3UL + report.refinement_steps);
  CHECK(known.forward_error(converted<Number>(x.gather())) < 1e-13);
}

}  // namespace
}  // namespace convoy::testing
