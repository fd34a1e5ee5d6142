#include <cblas.h>
#include <dmumps_c.h>
#include <metis.h>

#include <string>

#include "bench/solver_peers.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {
namespace {

enum Job : std::int8_t { start = -1, end = -2, analyze = 1, factorize = 2, solve = 3 };
constexpr int whole_world = -987654;

/// For a symmetric pattern: each unknown's place, from 1.
std::vector<int> metis_places(const CsrMatrix<double>& matrix) {
  std::vector<idx_t> starts{0};
  std::vector<idx_t> neighbours;
  for (int row = 0; row < matrix.rows; ++row) {
    for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
      if (matrix.columns[at] != row) neighbours.push_back(matrix.columns[at]);
    }
    starts.push_back(static_cast<idx_t>(neighbours.size()));
  }
  idx_t size = matrix.rows;
  std::vector<idx_t> order(size);
  std::vector<idx_t> places(size);
  METIS_NodeND(&size, starts.data(), neighbours.data(), nullptr, nullptr, order.data(),
               places.data());
  for (idx_t& place : places) ++place;
  return {places.begin(), places.end()};
}

SolverRun run_mumps(const CsrMatrix<double>& matrix, std::span<const double> b, bool with_metis) {
  std::vector<int> rows;
  std::vector<int> cols = matrix.columns;
  for (int row = 0; row < matrix.rows; ++row) {
    rows.insert(rows.end(), matrix.row_starts[row + 1] - matrix.row_starts[row], row + 1);
  }
  for (int& col : cols) ++col;
  std::vector<double> values = matrix.values;
  std::vector<int> places;
  SolverRun run{.x = {b.begin(), b.end()}};

  DMUMPS_STRUC_C mumps{};
  const auto call = [&](Job job) {
    mumps.job = job;
    dmumps_c(&mumps);
    if (mumps.infog[0] < 0)
      throw Error("MUMPS failed with INFOG(1) = " + std::to_string(mumps.infog[0]));
  };
  const auto control = [&](int number) -> int& { return mumps.icntl[number - 1]; };
  mumps.par = 1;
  mumps.comm_fortran = whole_world;
  call(start);
  control(3) = control(4) = 0;  // Quiet.
  control(10) = 2;              // Steps of refinement.
  mumps.n = matrix.rows;
  mumps.nnz = std::ssize(values);
  mumps.irn = rows.data();
  mumps.jcn = cols.data();
  mumps.a = values.data();
  mumps.rhs = run.x.data();
  run.analyze = cli::seconds_of([&] {
    if (with_metis) {
      places = metis_places(matrix);
      mumps.perm_in = places.data();
      control(7) = 1;
    }
    call(analyze);
  });
  run.factorize = cli::seconds_of([&] { call(factorize); });
  run.solve = cli::seconds_of([&] { call(solve); });
  call(end);
  return run;
}

}  // namespace

SolverRun solve_with_mumps(const CsrMatrix<double>& matrix, std::span<const double> b,
                           int threads) {
  openblas_set_num_threads(threads);
  SolverRun own = run_mumps(matrix, b, false);
  SolverRun with_metis = run_mumps(matrix, b, true);
  return std::move(own.factorize < with_metis.factorize ? own : with_metis);
}

}  // namespace convoy::bench
