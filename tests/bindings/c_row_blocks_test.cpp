// The C interface's solver on blocks of rows.
#include <numeric>

#include "convoy/convoy.h"
#include "convoy/row_blocks.hpp"
#include "problems/grids.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

TEST_CASE("the C interface solves from each rank's rows, and refuses a bad block on all") {
  const auto [rank, ranks] = [] {
    const Runtime runtime;
    return std::pair(runtime.rank(), runtime.ranks());
  }();
  // Enough for the ranks to share the analysis. Among several, the first has no rows.
  const CsrMatrix<double> whole = problems::convection_diffusion(2, 101, 0.5);
  const auto first_of = [&, holders = std::max(ranks - 1, 1), empty = ranks > 1 ? 1 : 0](int one) {
    return whole.rows * std::max(one - empty, 0) / holders;
  };
  const CsrMatrix<double> own = row_block(whole, {first_of(rank), first_of(rank + 1)});
  std::vector<std::int64_t> columns(own.columns.begin(), own.columns.end());
  convoy_matrix a{own.rows, own.cols, own.row_starts.data(), columns.data(), own.values.data(), {}};
  a.format.index_type = CONVOY_INT64;
  std::vector<double> x(own.rows);  // For a solution whose elements are their own indices.
  for (int row = 0; row < own.rows; ++row) {
    for (auto at = own.row_starts[row]; at < own.row_starts[row + 1]; ++at)
      x[row] += own.values[at] * own.columns[at];
  }

  convoy_runtime* runtime = nullptr;
  convoy_solver* solver = nullptr;
  REQUIRE(convoy_runtime_create(&runtime) == CONVOY_OK);
  REQUIRE(convoy_solver_create(runtime, CONVOY_AUTOMATIC, &solver) == CONVOY_OK);
  REQUIRE(convoy_solver_take_row_blocks(solver, 1) == CONVOY_OK);
  const bool is_last = rank + 1 == ranks;

  convoy_matrix faulty = a;
  if (is_last) faulty.indices = nullptr;
  CHECK(convoy_solver_factorize(solver, &faulty) != CONVOY_OK);
  if (ranks > 1) {
    faulty = a;
    if (is_last) faulty.format.storage = CONVOY_SYMMETRIC_TRIANGLE;
    CHECK(convoy_solver_analyze(solver, &faulty) != CONVOY_OK);
    CHECK_THAT(convoy_last_error(), Contains("same storage"));
  }

  CHECK(convoy_solver_factorize(solver, &a) == CONVOY_OK);
  CHECK(convoy_solver_solve(solver, CONVOY_PLAIN, 1, is_last ? nullptr : x.data(), x.data(),
                            nullptr) != CONVOY_OK);
  CHECK(convoy_solver_solve(solver, CONVOY_PLAIN, 1, x.data(), x.data(), nullptr) == CONVOY_OK);
  std::vector<double> expected(own.rows);
  std::iota(expected.begin(), expected.end(), first_of(rank));
  CHECK_THAT(x, Catch::Approx(expected).margin(1e-7).epsilon(0));

  // The upper triangle of a matrix with 2 on its diagonal, and 1 in its far corners.
  CsrMatrix<double> upper{own.rows, own.cols, {0}, {}, {}};
  for (int row = first_of(rank); row < first_of(rank + 1); ++row) {
    upper.columns.push_back(row);
    upper.values.push_back(2);
    if (row == 0) upper.columns.push_back(whole.rows - 1);
    if (row == 0) upper.values.push_back(1);
    upper.row_starts.push_back(std::ssize(upper.values));
    x[row - first_of(rank)] = row == 0 || row == whole.rows - 1 ? 3 : 2;
  }
  const std::vector<std::int32_t> starts(upper.row_starts.begin(), upper.row_starts.end());
  a = {own.rows, own.cols, starts.data(), upper.columns.data(), upper.values.data(), {}};
  a.format.storage = CONVOY_SYMMETRIC_TRIANGLE;
  CHECK(convoy_solver_analyze(solver, &a) == CONVOY_OK);
  CHECK(convoy_solver_factorize(solver, &a) == CONVOY_OK);
  CHECK(convoy_solver_solve(solver, CONVOY_PLAIN, 1, x.data(), x.data(), nullptr) == CONVOY_OK);
  CHECK_THAT(x, Catch::Approx(std::vector<double>(own.rows, 1)));
  convoy_solver_destroy(solver);
  convoy_runtime_destroy(runtime);
}

}  // namespace
}  // namespace convoy::testing
