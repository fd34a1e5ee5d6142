#include <cblas.h>
#include <dmumps_c.h>
#include <metis.h>

#include <algorithm>
#include <string>

#include "bench/solver_peers.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {
namespace {

enum Job : std::int8_t { start = -1, end = -2, analyze = 1, factorize = 2, solve = 3 };
constexpr int whole_world = -987654;

/// The pattern of A + Aᵀ without its diagonal.
class MetisGraph {
 public:
  explicit MetisGraph(const CsrMatrix<double>& matrix) {
    std::vector<std::vector<idx_t>> lists(matrix.rows);
    for (int row = 0; row < matrix.rows; ++row) {
      for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
        if (matrix.columns[at] == row) continue;
        lists[row].push_back(matrix.columns[at]);
        lists[matrix.columns[at]].push_back(row);
      }
    }
    for (std::vector<idx_t>& list : lists) {
      std::ranges::sort(list);
      std::ranges::unique_copy(list, std::back_inserter(neighbours_));
      starts_.push_back(static_cast<idx_t>(neighbours_.size()));
    }
  }

  /// Each unknown's place, from 1.
  std::vector<int> places() {
    auto size = static_cast<idx_t>(starts_.size() - 1);
    std::vector<idx_t> order(size);
    std::vector<idx_t> places(size);
    METIS_NodeND(&size, starts_.data(), neighbours_.data(), nullptr, nullptr, order.data(),
                 places.data());
    for (idx_t& place : places) ++place;
    return {places.begin(), places.end()};
  }

 private:
  std::vector<idx_t> starts_{0};
  std::vector<idx_t> neighbours_;
};

}  // namespace

SolverTimes solve_with_mumps(const SolverCall& call, bool with_metis) {
  openblas_set_num_threads(call.threads);
  CsrMatrix<double> matrix = call.problem.stored_part();
  MetisGraph graph(matrix);
  std::vector<int> rows;
  for (int row = 0; row < matrix.rows; ++row)
    rows.insert(rows.end(), matrix.row_starts[row + 1] - matrix.row_starts[row], row + 1);
  for (int& col : matrix.columns) ++col;
  std::vector<int> places;
  call.start();

  DMUMPS_STRUC_C mumps{};
  const auto run = [&](Job job) {
    return cli::seconds_of([&] {
      mumps.job = job;
      dmumps_c(&mumps);
      if (mumps.infog[0] < 0)
        throw Error("MUMPS failed with INFOG(1) = " + std::to_string(mumps.infog[0]));
    });
  };
  const auto control = [&](int number) -> int& { return mumps.icntl[number - 1]; };
  mumps.par = 1;
  mumps.sym = call.problem.method == Method::lu ? 0 : (call.problem.method == Method::ldlt ? 2 : 1);
  mumps.comm_fortran = whole_world;
  run(start);
  control(1) = control(3) = control(4) = 0;  // Quiet.
  control(10) = 2;                           // Steps of refinement, at most.
  control(14) = 200;                         // Room for delayed pivots, untouched unless needed.
  mumps.n = matrix.rows;
  mumps.nnz = std::ssize(matrix.values);
  mumps.irn = rows.data();
  mumps.jcn = matrix.columns.data();
  mumps.a = matrix.values.data();
  mumps.rhs = call.x.data();
  mumps.lrhs = matrix.rows;
  mumps.nrhs = static_cast<int>(call.x.size()) / matrix.rows;
  if (mumps.nrhs > 1) control(27) = 96;  // Right-hand sides at a time.
  SolverTimes times;
  if (with_metis) {
    times.analyze = cli::seconds_of([&] { places = graph.places(); });
    mumps.perm_in = places.data();
    control(7) = 1;
  }
  times.analyze += run(analyze);
  times.factorize = run(factorize);
  times.negative_eigenvalues = mumps.infog[11];
  times.nonzeros = mumps.infog[28] < 0 ? -1'000'000L * mumps.infog[28] : mumps.infog[28];
  times.flops = mumps.rinfog[2];
  times.solve = run(solve);
  if (call.refactorizes) times.refactorize = run(factorize);
  run(end);
  return times;
}

}  // namespace convoy::bench
