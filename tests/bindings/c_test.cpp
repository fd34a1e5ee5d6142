#include <complex>

#include "convoy/convoy.h"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using Complex = std::complex<double>;

/// A dense matrix of 3 x 3, row by row, in any format.
template <class T>
struct Arrays {
  Arrays(const std::vector<T>& dense, convoy_format format, bool keeps_lower = false) {
    starts.push_back(format.index_base);
    for (int line = 0; line < 3; ++line) {
      for (int place = 2; place >= 0; --place) {
        const auto [row, col] =
            format.layout == CONVOY_CSR ? std::pair(line, place) : std::pair(place, line);
        if (dense[3 * row + col] == T(0) ||
            (format.storage != CONVOY_GENERAL && (keeps_lower ? col > row : col < row)))
          continue;
        indices.push_back(place + format.index_base);
        values.push_back(dense[3 * row + col]);
      }
      starts.push_back(std::ssize(values) + format.index_base);
    }
    short_starts.assign(starts.begin(), starts.end());
    short_indices.assign(indices.begin(), indices.end());
    matrix = {3, 3, starts.data(), indices.data(), values.data(), format};
    if (format.index_type == CONVOY_INT32)
      std::tie(matrix.starts, matrix.indices) =
          std::pair(short_starts.data(), short_indices.data());
  }

  std::vector<std::int64_t> starts, indices;
  std::vector<std::int32_t> short_starts, short_indices;
  std::vector<T> values;
  convoy_matrix matrix{};
};

struct Handles {
  Handles() {
    REQUIRE(convoy_runtime_create(&runtime) == CONVOY_OK);
    REQUIRE(convoy_solver_create(runtime, CONVOY_AUTOMATIC, &solver) == CONVOY_OK);
  }
  ~Handles() {
    convoy_runtime_destroy(runtime);
    convoy_solver_destroy(solver);
  }
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;

  template <class T>
  void check_solution(const std::vector<T>& dense, convoy_format format, bool keeps_lower = false) {
    const Arrays<T> a(dense, format, keeps_lower);
    REQUIRE(convoy_solver_analyze(solver, &a.matrix) == CONVOY_OK);
    REQUIRE(convoy_solver_factorize(solver, &a.matrix) == CONVOY_OK);
    for (const int transpose : {CONVOY_PLAIN, CONVOY_TRANSPOSED}) {
      std::vector<T> x(9);  // The solution for A itself is the identity.
      for (int at = 0; at < 9; ++at)
        x[at] = dense[transpose == CONVOY_PLAIN ? at % 3 * 3 + at / 3 : at];
      CHECK(convoy_solver_solve(solver, transpose, 3, x.data(), x.data(), nullptr) == CONVOY_OK);
      for (int at = 0; at < 9; ++at) CHECK(std::abs(x[at] - T(at % 4 == 0)) < 1e-5);
    }
  }

  convoy_runtime* runtime = nullptr;
  convoy_solver* solver = nullptr;
  std::vector<double> general{4, 1, 0, 2, 5, 1, 0, 3, 6};
};

TEST_CASE_METHOD(Handles, "the C interface takes every format", "[api]") {
  for (int choice = 0; choice < 16; ++choice) {
    convoy_format format{choice % 2, choice / 2 % 2, choice / 4 % 2, CONVOY_DOUBLE, CONVOY_GENERAL};
    check_solution(general, format);

    const Arrays<double> a(general, format);
    convoy_product* product = nullptr;
    REQUIRE(convoy_product_create(runtime, &a.matrix, &a.matrix, &product) == CONVOY_OK);
    const convoy_format wanted{choice / 8, 1, CONVOY_INT64, CONVOY_DOUBLE, CONVOY_GENERAL};
    std::vector<std::int64_t> starts(4), indices(9);
    std::vector<double> values(9);
    CHECK(convoy_product_refill(product, &a.matrix, &a.matrix) == CONVOY_OK);
    CHECK(convoy_product_get(product, &wanted, starts.data(), indices.data(), values.data()) ==
          CONVOY_OK);
    CHECK(starts == std::vector<std::int64_t>{1, 4, 7, 10});
    CHECK(indices == std::vector<std::int64_t>{1, 2, 3, 1, 2, 3, 1, 2, 3});
    CHECK(values == (choice < 8 ? std::vector<double>{18, 9, 1, 18, 30, 11, 6, 33, 39}
                                : std::vector<double>{18, 18, 6, 9, 30, 33, 1, 11, 39}));
    convoy_product_destroy(product);

    format = {format.layout, format.index_base, format.index_type, CONVOY_FLOAT,
              CONVOY_SYMMETRIC_TRIANGLE};
    check_solution<float>({4, 1, 0, 1, -5, 2, 0, 2, 6}, format, choice < 8);
    std::vector<std::int64_t> inertia(3);
    CHECK(convoy_solver_inertia(solver, inertia.data()) == CONVOY_OK);
    CHECK(inertia == std::vector<std::int64_t>{2, 1, 0});
    format.value_type = CONVOY_COMPLEX_DOUBLE;
    format.storage = CONVOY_HERMITIAN_TRIANGLE;
    check_solution<Complex>({4, {1, 1}, 0, {1, -1}, 5, 2, 0, 2, 6}, format, choice < 8);
  }
}

TEST_CASE_METHOD(Handles, "the C interface solves a singular matrix only on request", "[api]") {
  const auto [is_allowed, max_residual, status] = GENERATE(table<int, double, int>(
      {{0, 0, CONVOY_SINGULAR}, {1, 0, CONVOY_OK}, {1, 1e-6, CONVOY_SINGULAR}}));
  CHECK(convoy_solver_set_limits(solver, -1, 0) == CONVOY_BAD_INPUT);
  REQUIRE(convoy_solver_allow_singular(solver, is_allowed) == CONVOY_OK);
  REQUIRE(convoy_solver_set_limits(solver, 0, max_residual) == CONVOY_OK);
  const Arrays<double> a({2, 3, 4, 5, 6, 7, 8, 9, 10}, {});
  REQUIRE(convoy_solver_factorize(solver, &a.matrix) == CONVOY_OK);
  std::vector<double> x{1, 0, 0};
  CHECK(convoy_solver_solve(solver, CONVOY_PLAIN, 1, x.data(), x.data(), nullptr) == status);
  CHECK(convoy_solver_allow_singular(solver, 1) == CONVOY_BAD_INPUT);
}

TEST_CASE_METHOD(Handles, "the C interface takes sparse right-hand sides", "[api]") {
  const Arrays<double> a(general, {GENERATE(int{CONVOY_CSR}, int{CONVOY_CSC}), 1, 0, 0, 0});
  REQUIRE(convoy_solver_factorize(solver, &a.matrix) == CONVOY_OK);
  std::vector<double> x(9);
  CHECK(convoy_solver_solve_sparse(solver, CONVOY_PLAIN, &a.matrix, x.data(), nullptr) ==
        CONVOY_OK);
  CHECK_THAT(x, Catch::Approx(std::vector<double>{1, 0, 0, 0, 1, 0, 0, 0, 1}).margin(1e-14));
  CHECK(convoy_solver_solve_sparse(solver, CONVOY_PLAIN, &a.matrix, nullptr, nullptr) ==
        CONVOY_BAD_INPUT);
}

TEST_CASE_METHOD(Handles, "the C interface gives sizes, a rank and a null space", "[api]") {
  const Arrays<double> a({2, 3, 4, 5, 6, 7, 8, 9, 10}, {});
  REQUIRE(convoy_solver_analyze(solver, &a.matrix) == CONVOY_OK);
  std::int64_t entries = 0;
  std::int64_t bytes = 0;
  CHECK(convoy_solver_size(solver, &entries, &bytes) == CONVOY_OK);
  CHECK((entries == 9 && bytes > 72));
  REQUIRE(convoy_solver_factorize(solver, &a.matrix) == CONVOY_OK);
  int is_singular = 0;
  std::int64_t rank = 0;
  CHECK(convoy_solver_is_singular(solver, &is_singular) == CONVOY_OK);
  CHECK(convoy_solver_rank(solver, &rank) == CONVOY_OK);
  CHECK((is_singular == 1 && rank == 2));
  std::vector<double> basis(3);
  CHECK(convoy_solver_null_space(solver, CONVOY_PLAIN, 0, basis.data()) == CONVOY_BAD_INPUT);
  CHECK(convoy_solver_null_space(solver, CONVOY_PLAIN, 1, basis.data()) == CONVOY_OK);
  CHECK(std::abs(basis[0] - 2 * basis[1] + basis[2]) == Approx(std::sqrt(6)));
}

TEST_CASE_METHOD(Handles, "the C interface gives a status and a message", "[api]") {
  const auto refuses = [&](const convoy_matrix* a, int status, const char* words) {
    CHECK(convoy_solver_factorize(solver, a) == status);
    CHECK_THAT(convoy_last_error(), Contains(words));
  };
  Arrays<double> a(general, {CONVOY_CSR, 1, CONVOY_INT64, CONVOY_DOUBLE, CONVOY_GENERAL});
  refuses(nullptr, CONVOY_BAD_INPUT, "null");
  a.matrix.format.storage = CONVOY_SYMMETRIC_TRIANGLE;
  refuses(&a.matrix, CONVOY_BAD_INPUT, "in both");
  a.matrix.format.storage = 7;
  refuses(&a.matrix, CONVOY_BAD_INPUT, "storage is 7");
  a.matrix.format.storage = CONVOY_GENERAL;
  a.indices[2] += 1LL << 32;
  refuses(&a.matrix, CONVOY_BAD_INPUT, "place 3 is 4294967299");
  a.matrix.format.index_base = 0;
  refuses(&a.matrix, CONVOY_BAD_INPUT, "first start is 1");
  const Arrays<double> singular({1, 0, 0, 1, 0, 0, 0, 1, 1}, {});
  refuses(&singular.matrix, CONVOY_SINGULAR, "singular");
  double x = 0;
  CHECK(convoy_solver_solve(solver, CONVOY_PLAIN, 1, &x, &x, nullptr) == CONVOY_BAD_INPUT);
  const Arrays<double> huge({1, 0, 0, 0, 1e200, 0, 0, 0, 1}, {});
  convoy_product* product = nullptr;
  CHECK(convoy_product_create(runtime, &huge.matrix, &huge.matrix, &product) == CONVOY_SINGULAR);
  CHECK_THAT(convoy_last_error(), Contains("overflows double precision in row 2, column 2"));
  convoy_runtime* second = nullptr;
  CHECK(convoy_runtime_create(&second) == CONVOY_BAD_INPUT);
  check_solution(general, {});
}

}  // namespace
}  // namespace convoy::testing
