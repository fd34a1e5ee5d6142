// CHOLMOD, UMFPACK and KLU, which take compressed columns.
#include <cblas.h>
#include <cholmod.h>
#include <klu.h>
#include <umfpack.h>

#include <algorithm>
#include <numeric>

#include "bench/solver_peers.hpp"
#include "cli/stopwatch.hpp"
#include "transpose.hpp"

namespace convoy::bench {
namespace {

using cli::seconds_of;

struct Columns {
  explicit Columns(CsrMatrix<double> matrix)
      : size(matrix.rows),
        starts(matrix.row_starts.begin(), matrix.row_starts.end()),
        rows(std::move(matrix.columns)),
        values(std::move(matrix.values)) {}

  int size;
  std::vector<int> starts;
  std::vector<int> rows;
  std::vector<double> values;
};

void require(bool has_worked, const char* call) {
  if (!has_worked) throw Error(std::string(call) + " failed");
}

}  // namespace

SolverTimes solve_with_cholmod(const SolverCall& call) {
  openblas_set_num_threads(call.threads);
  Columns a(call.problem.stored_part());
  const auto size = static_cast<std::size_t>(a.size);
  cholmod_sparse lower{
      size,    size, a.values.size(), a.starts.data(), a.rows.data(),  nullptr, a.values.data(),
      nullptr, -1,   CHOLMOD_INT,     CHOLMOD_REAL,    CHOLMOD_DOUBLE, 1,       1};
  cholmod_dense b{size, 1, size, size, call.x.data(), nullptr, CHOLMOD_REAL, CHOLMOD_DOUBLE};
  call.start();
  cholmod_common common;
  cholmod_start(&common);
  cholmod_factor* factor = nullptr;
  cholmod_dense* x = nullptr;
  SolverTimes times;
  times.analyze = seconds_of([&] { factor = cholmod_analyze(&lower, &common); });
  times.factorize = seconds_of([&] { cholmod_factorize(&lower, factor, &common); });
  times.solve = seconds_of([&] { x = cholmod_solve(CHOLMOD_A, factor, &b, &common); });
  require(x != nullptr, "CHOLMOD");
  if (call.refactorizes)
    times.refactorize = seconds_of([&] { cholmod_factorize(&lower, factor, &common); });
  std::copy_n(static_cast<const double*>(x->x), size, call.x.begin());
  cholmod_free_dense(&x, &common);
  cholmod_free_factor(&factor, &common);
  cholmod_finish(&common);
  return times;
}

SolverTimes solve_with_umfpack(const SolverCall& call, bool with_metis) {
  openblas_set_num_threads(call.threads);
  const Columns a(transposed(call.problem.matrix));
  call.start();
  double control[UMFPACK_CONTROL];
  umfpack_di_defaults(control);
  if (with_metis) control[UMFPACK_ORDERING] = UMFPACK_ORDERING_METIS;
  void* symbolic = nullptr;
  void* numeric = nullptr;
  const auto factorize = [&] {
    umfpack_di_free_numeric(&numeric);
    return seconds_of([&] {
      require(umfpack_di_numeric(a.starts.data(), a.rows.data(), a.values.data(), symbolic,
                                 &numeric, control, nullptr) == UMFPACK_OK,
              "UMFPACK");
    });
  };
  SolverTimes times;
  times.analyze = seconds_of([&] {
    umfpack_di_symbolic(a.size, a.size, a.starts.data(), a.rows.data(), a.values.data(), &symbolic,
                        control, nullptr);
  });
  times.factorize = factorize();
  times.solve = seconds_of([&] {
    umfpack_di_solve(UMFPACK_A, a.starts.data(), a.rows.data(), a.values.data(), call.x.data(),
                     call.problem.b.data(), numeric, control, nullptr);
  });
  if (call.refactorizes) times.refactorize = factorize();
  umfpack_di_free_numeric(&numeric);
  umfpack_di_free_symbolic(&symbolic);
  return times;
}

SolverTimes solve_with_klu(const SolverCall& call) {
  Columns a(transposed(call.problem.matrix));
  call.start();
  klu_common common;
  klu_defaults(&common);
  klu_symbolic* symbolic = nullptr;
  klu_numeric* numeric = nullptr;
  SolverTimes times;
  times.analyze =
      seconds_of([&] { symbolic = klu_analyze(a.size, a.starts.data(), a.rows.data(), &common); });
  times.factorize = seconds_of([&] {
    numeric = klu_factor(a.starts.data(), a.rows.data(), a.values.data(), symbolic, &common);
  });
  require(numeric != nullptr, "KLU");
  times.solve =
      seconds_of([&] { klu_solve(symbolic, numeric, a.size, 1, call.x.data(), &common); });
  if (call.refactorizes) {
    times.refactorize = seconds_of([&] {
      klu_refactor(a.starts.data(), a.rows.data(), a.values.data(), symbolic, numeric, &common);
    });
    std::vector<double> x = call.problem.b;
    times.solve_again =
        seconds_of([&] { klu_solve(symbolic, numeric, a.size, 1, x.data(), &common); });
  }
  klu_free_numeric(&numeric, &common);
  klu_free_symbolic(&symbolic, &common);
  return times;
}

}  // namespace convoy::bench
