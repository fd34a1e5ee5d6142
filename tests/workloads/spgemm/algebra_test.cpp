// Masks, semirings and complex values in every form of the product, and the form on a GPU's arrays.
#ifdef CONVOY_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include <set>

#include "convoy/csr_product.hpp"
#include "convoy/device_product.hpp"
#include "convoy/row_blocks.hpp"
#include "convoy/spgemm.hpp"
#include "problems/graphs.hpp"
#include "problems/grids.hpp"
#include "spgemm/whole_kinds.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using Numbers = CsrMatrix<Number>;
using Rows = std::vector<std::map<int, Number>>;

Numbers from_rows(const Rows& rows, int cols) {
  Numbers matrix{static_cast<int>(rows.size()), cols, {0}, {}, {}};
  for (const auto& row : rows) {
    for (const auto& [column, value] : row) {
      matrix.columns.push_back(column);
      matrix.values.push_back(value);
    }
    matrix.row_starts.push_back(std::ssize(matrix.columns));
  }
  return matrix;
}

std::span<const int> columns_of(const Numbers& matrix, int row) {
  return {matrix.columns.begin() + matrix.row_starts[row],
          matrix.columns.begin() + matrix.row_starts[row + 1]};
}

Numbers transposed(const Numbers& matrix) {
  Rows rows(matrix.cols);
  for (int row = 0; row < matrix.rows; ++row) {
    for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at)
      rows[matrix.columns[at]][row] = matrix.values[at];
  }
  return from_rows(rows, matrix.rows);
}

/// All values are small integers, so all sums are exact.
struct Problem {
  Numbers a;
  Numbers b;
  std::optional<Numbers> mask = {};
  bool complement_mask = false;
  Semiring semiring = Semiring::plus_times;

  Numbers by_definition() const {
    Rows rows(a.rows);
    for (int row = 0; row < a.rows; ++row) {
      for (auto entry = a.row_starts[row]; entry < a.row_starts[row + 1]; ++entry) {
        const int inner = a.columns[entry];
        for (auto at = b.row_starts[inner]; at < b.row_starts[inner + 1]; ++at) {
          if (mask &&
              std::ranges::binary_search(columns_of(*mask, row), b.columns[at]) == complement_mask)
            continue;
          const Number x = a.values[entry];
          const Number y = b.values[at];
          const double first = semiring == Semiring::min_plus ? INFINITY : 0;
          Number& sum = rows[row].try_emplace(b.columns[at], first).first->second;
          if (semiring == Semiring::plus_times) sum += x * y;
          if (semiring == Semiring::min_plus) sum = std::min(sum.real(), (x + y).real());
          if (semiring == Semiring::or_and && x * y != 0.0) sum = 1;
          if (semiring == Semiring::plus_pair) sum += 1;
        }
      }
    }
    return from_rows(rows, b.cols);
  }

  Problem with_other_values() const {
    Problem other = *this;
    for (Number& value : other.a.values) value = 1.0 - value;
    for (Number& value : other.b.values) value += 1.0;
    return other;
  }
};

template <class T>
void check_equal(const CsrMatrix<T>& result, const Numbers& wanted) {
  CHECK(result.cols == wanted.cols);
  CHECK((result.row_starts == wanted.row_starts));
  CHECK((result.columns == wanted.columns));
  CHECK((converted<Number>(result.values) == wanted.values));
}

class Draws {
 public:
  explicit Draws(bool is_complex) : is_complex_(is_complex) {}

  int below(int limit) { return static_cast<int>(random_() % limit); }
  Number value() { return {below(7) - 3.0, is_complex_ ? below(5) - 2.0 : 0}; }

  /// Most rows are short or empty, and one in `rarity` has up to `longest` entries.
  Numbers matrix(int rows, int cols, int longest, int rarity = 6) {
    Rows all(rows);
    for (auto& row : all) {
      for (int left = cols == 0 ? 0 : below(below(rarity) == 0 ? longest : 5); left > 0; --left)
        row[below(cols)] = value();
    }
    return from_rows(all, cols);
  }

  /// Rows that are empty, that have a few of the product's entries, or half, and some others.
  Numbers mask_for(const Numbers& product) {
    Rows all(product.rows);
    for (int row = 0; row < product.rows; ++row) {
      if (below(5) == 0 || product.cols == 0) continue;
      const int rarity = below(2) == 0 ? 2 : 150;
      for (const int column : columns_of(product, row)) {
        if (below(rarity) == 0) all[row][column] = 0;
      }
      all[row][below(product.cols)] = 0;
    }
    return from_rows(all, product.cols);
  }

 private:
  bool is_complex_;
  std::mt19937 random_{Catch::rngSeed()};
};

/// A user's array: on the GPU if the runtime has one. An output starts as NaNs or -1.
template <class T>
class UserArray {
 public:
  UserArray(const Runtime& runtime, std::size_t size) : UserArray(runtime, poison(size)) {}
  UserArray([[maybe_unused]] const Runtime& runtime, std::vector<T> values)
      : host_(std::move(values)) {
#ifdef CONVOY_WITH_CUDA
    if (!runtime.has_gpu() || host_.empty()) return;
    void* address = nullptr;
    REQUIRE(cudaMalloc(&address, bytes()) == cudaSuccess);
    gpu_.reset(address, cudaFree);
    REQUIRE(cudaMemcpy(address, host_.data(), bytes(), cudaMemcpyHostToDevice) == cudaSuccess);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
#endif
  }

  std::span<T> span() { return {gpu_ ? static_cast<T*>(gpu_.get()) : host_.data(), host_.size()}; }
  const std::vector<T>& get() {
#ifdef CONVOY_WITH_CUDA
    if (gpu_)
      REQUIRE(cudaMemcpy(host_.data(), gpu_.get(), bytes(), cudaMemcpyDeviceToHost) == cudaSuccess);
#endif
    return host_;
  }

 private:
  static std::vector<T> poison(std::size_t size) {
    std::vector<T> values(size);
    std::ranges::fill(std::as_writable_bytes(std::span(values)), std::byte{0xff});
    return values;
  }
  std::size_t bytes() const { return host_.size() * sizeof(T); }

  std::vector<T> host_;
  std::shared_ptr<void> gpu_;
};

template <class T>
struct UserMatrix {
  UserMatrix(const Runtime& runtime, const CsrMatrix<T>& matrix)
      : rows(matrix.rows),
        cols(matrix.cols),
        starts(runtime, matrix.row_starts),
        columns(runtime, matrix.columns),
        values(runtime, matrix.values) {}

  CsrView<T> view() { return {rows, cols, starts.span(), columns.span(), values.span()}; }
  PatternView pattern() { return {rows, cols, starts.span(), columns.span()}; }

  int rows;
  int cols;
  UserArray<std::int64_t> starts;
  UserArray<int> columns;
  UserArray<T> values;
};

template <class T>
struct OnArrays {
  static void check(Runtime& runtime, const Problem& problem) {
    UserMatrix<T> a(runtime, converted<T>(problem.a));
    UserMatrix<T> b(runtime, converted<T>(problem.b));
    UserMatrix<T> mask(runtime, converted<T>(problem.mask.value_or(Numbers())));
    DeviceProductOptions options{{}, problem.complement_mask, problem.semiring};
    if (problem.mask) options.mask = mask.pattern();
    UserArray<std::int64_t> starts(runtime, a.rows + 1UL);
    DeviceProduct<T> product(runtime, a.view(), b.view(), starts.span(), options);
    UserArray<int> columns(runtime, product.entries());
    UserArray<T> values(runtime, product.entries());
    product.fill(columns.span(), values.span());
    check_equal<T>({a.rows, b.cols, starts.get(), columns.get(), values.get()},
                   problem.by_definition());

    const Problem other = problem.with_other_values();
    UserArray<T> refilled(runtime, product.entries());
    product.refill(UserArray(runtime, converted<T>(other.a.values)).span(),
                   UserArray(runtime, converted<T>(other.b.values)).span(), refilled.span());
    check_equal<T>({a.rows, b.cols, starts.get(), columns.get(), refilled.get()},
                   other.by_definition());
  }
};

template <class T>
CsrMatrix<T> share_of(Runtime& runtime, const Numbers& whole) {
  return converted<T>(row_block(whole, even_share(whole.rows, runtime.rank(), runtime.ranks())));
}

template <class T>
struct OnHost {
  static void check(Runtime& runtime, const Problem& problem) {
    const auto share = [&](const Numbers& whole) { return share_of<T>(runtime, whole); };
    const CsrMatrix<T> mask = share(problem.mask.value_or(Numbers()));
    ProductOptions<T> options{.complement_mask = problem.complement_mask,
                              .semiring = problem.semiring};
    if (problem.mask) options.mask = mask;
    SparseProduct<T> product(runtime, share(problem.a), share(problem.b), options);
    check_equal(join_row_blocks(runtime, product.result()), problem.by_definition());
    const Problem other = problem.with_other_values();
    product.refill(share(other.a), share(other.b));
    check_equal(join_row_blocks(runtime, product.result()), other.by_definition());
  }
};

template <class T>
struct InRuntime {
  static void check(Runtime& runtime, const Problem& problem) {
    const auto place = [&](const Numbers& given) {
      const CsrMatrix<T> whole = converted<T>(given);
      return Csr<T>(runtime, "matrix", whole.rows, whole.cols, [&](int row, const auto& add) {
        for (auto at = whole.row_starts[row]; at < whole.row_starts[row + 1]; ++at)
          add(whole.columns[at], whole.values[at]);
      });
    };
    CsrProductOptions options{.complement_mask = problem.complement_mask,
                              .semiring = problem.semiring};
    if (problem.mask) options.mask = place(*problem.mask).pattern();
    // B comes transposed where that is small, so that tasks rearrange its values.
    options.transpose_b = problem.b.cols < 200;
    const auto right = [&](const Numbers& b) {
      return place(options.transpose_b ? transposed(b) : b);
    };
    CsrProduct<T> product(runtime, place(problem.a), right(problem.b), options);
    const auto result = [&] {
      const Csr<T>& c = product.result();
      HostLists<int> pattern = c.pattern().lists().gather();
      return CsrMatrix<T>{c.rows(), c.cols(), pattern.starts, pattern.items,
                          c.values().gather().items};
    };
    check_equal(result(), problem.by_definition());
    const Problem other = problem.with_other_values();
    product.refill(place(other.a), right(other.b));
    check_equal(result(), other.by_definition());
  }
};

/// Without a mask, with one, and with its complement.
template <template <class> class Form, class T>
void check_masks(Runtime& runtime, Problem problem, Draws& draws) {
  CAPTURE(problem.a.rows, problem.b.cols, problem.semiring, sizeof(T));
  Form<T>::check(runtime, problem);
  problem.mask = draws.mask_for(problem.by_definition());
  for (const bool complement_mask : {false, true}) {
    CAPTURE(complement_mask);
    problem.complement_mask = complement_mask;
    Form<T>::check(runtime, problem);
  }
}

/// `rows` sets the size. Some rows of the products have thousands of entries.
template <template <class> class Form, class T>
void check_random(Runtime& runtime, int rows, Semiring semiring, int cols) {
  Draws draws(!std::is_arithmetic_v<T>);
  check_masks<Form, T>(
      runtime, {draws.matrix(rows, 90, 50), draws.matrix(90, cols, 400), {}, false, semiring},
      draws);
}

template <template <class> class Form>
void check_all(const Options& options, int rows) {
  Runtime runtime(options);
  check_random<Form, double>(runtime, rows, Semiring::plus_times, 3000);
  check_random<Form, double>(runtime, rows, Semiring::min_plus, 2'000'000'000);
  check_random<Form, float>(runtime, rows, Semiring::or_and, 200);
  check_random<Form, float>(runtime, rows, Semiring::plus_pair, 700);
  check_random<Form, Number>(runtime, rows, Semiring::plus_times, 2000);
  check_random<Form, std::complex<float>>(runtime, rows, Semiring::plus_times, 150);
  Draws draws(false);
  for (const auto& [m, k, n] : {std::tuple{0, 0, 0}, {5, 0, 4}, {0, 7, 3}, {6, 9, 0}, {1, 1, 1}})
    check_masks<Form, double>(runtime, {draws.matrix(m, k, 9), draws.matrix(k, n, 9)}, draws);
}

TEST_CASE("masks, semirings and complex values are exact on cores", "[spgemm][ranks]") {
  check_all<OnHost>(on_cpu(), 150);
  check_all<InRuntime>(on_cpu(), 60);
}
TEST_CASE("masks, semirings and complex values are exact on a GPU", "[spgemm][ranks][gpu]") {
  check_all<OnHost>(on_gpu(), 12);
}
TEST_CASE("masks, semirings and complex values in the runtime are exact on a GPU",
          "[spgemm][gpu]") {
  check_all<InRuntime>(on_gpu(), 8);
}
TEST_CASE("a product on a caller's arrays is exact on cores", "[spgemm][ranks]") {
  check_all<OnArrays>(on_cpu(), 60);
}
TEST_CASE("a product on a GPU's arrays is exact", "[spgemm][gpu][sanitize]") {
  check_all<OnArrays>(on_gpu(), 40);
}

/// Each row of the product has `size` entries `gap` apart, each `repeats` times over `terms` rows
/// of B.
struct RowShape {
  int terms;
  int size;
  int gap = 1;
  int repeats = 1;
};

Problem with_rows(const std::vector<RowShape>& shapes, Draws& draws) {
  Rows a;
  Rows b;
  int cols = 1;
  for (const auto [terms, size, gap, repeats] : shapes) {
    const auto first = static_cast<int>(b.size());
    a.emplace_back();
    b.resize(first + terms);
    for (int term = 0; term < terms; ++term) a.back()[first + term] = draws.value();
    for (int at = 0; at < size * repeats; ++at)
      b[first + at % terms][3 + at / repeats * gap] = draws.value();
    cols = std::max(cols, 4 + size * gap);
  }
  return {from_rows(a, static_cast<int>(b.size())), from_rows(b, cols)};
}

TEST_CASE("rows at every limit of a GPU's classes are exact", "[spgemm][gpu]") {
  using namespace spgemm;
  Runtime runtime(on_gpu());
  Draws draws(false);
  std::vector<RowShape> shapes{{33, 40, 4096, 3}, {3, 6200, 2048}, {300, 700, 7, 2}};
  for (const int beyond : {0, 1}) {
    for (const int size : {32, 64, 128, slice_entries, 2 * slice_entries, max_hashed_count})
      shapes.push_back({max_merged_terms + 1, size + beyond, 1 + 31 * beyond});
    shapes.push_back({max_merged_terms + beyond, 20, 1, 2});
    shapes.push_back({4, max_merged_products + beyond});
    shapes.push_back({max_hashed_terms + beyond, 30, 5, 20});
    shapes.push_back({2, 1025 + beyond, bitmap_columns / 1024});
  }
  const Problem problem = with_rows(shapes, draws);
  check_masks<OnArrays, double>(runtime, problem, draws);
  check_masks<OnHost, double>(runtime, problem, draws);
  OnArrays<float>::check(runtime, with_rows({{200, 200, 3, max_hashed_products / 200 + 1}}, draws));
}

TEST_CASE("a product on a GPU's arrays copies nothing, and waits twice", "[spgemm][gpu]") {
  const Variables variables{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  // Values that round.
  Matrix given = problems::rmat(9);
  for (std::size_t at = 0; at < given.values.size(); ++at)
    given.values[at] = 1 / (3.0 + static_cast<double>(at % 97));
  UserMatrix<double> a(runtime, given);
  UserArray<std::int64_t> starts(runtime, a.rows + 1UL);
  DeviceProduct<> product(runtime, a.view(), a.view(), starts.span());
  UserArray<int> columns(runtime, product.entries());
  UserArray<double> values(runtime, product.entries());
  product.fill(columns.span(), values.span());
  const GpuCounts counts = runtime.statistics().gpu;
  CHECK(counts.host_waits == 2);
  CHECK(counts.bytes_from_device < 500);
  CHECK(counts.bytes_to_device < 5000);  // The tasks' records.
  CHECK((values.get() == SparseProduct(runtime, given, given).result().values));
}

TEST_CASE("a result that is too large for one piece is made in bands", "[spgemm][gpu]") {
  const Variables variables{{"STARPU_LIMIT_CUDA_MEM", "2"}, {"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  Draws draws(false);
  const Problem problem{draws.matrix(150, 20, 12, 2), draws.matrix(20, 900, 400, 2)};
  REQUIRE(problem.by_definition().values.size() * 12 > 300'000);
  check_masks<OnArrays, double>(runtime, problem, draws);
}

void check_refusals(const Options& options) {
  Runtime runtime(options);
  const Matrix good{2, 3, {0, 2, 3}, {0, 2, 1}, {1, 2, 3}};
  UserMatrix<double> tall(runtime, {3, 2, {0, 1, 1, 2}, {1, 0}, {1, 2}});
  UserArray<std::int64_t> starts(runtime, 4);
  const auto multiply = [&](const Matrix& b, const DeviceProductOptions& with = {}) {
    UserMatrix<double> right(runtime, b);
    return DeviceProduct<>(runtime, tall.view(), right.view(), starts.span(), with).entries();
  };
  const auto with_columns = [&](std::vector<int> columns) {
    return Matrix{2, 3, good.row_starts, std::move(columns), good.values};
  };
  CHECK_REFUSED(InputError, "A is 3 x 2 and B is 0 x 0", multiply({}));
  CHECK_REFUSED(InputError, "mask is 3 x 2, and the product 3 x 3",
                multiply(good, {tall.pattern()}));
  CHECK_REFUSED(InputError, "no mask", multiply(good, {.complement_mask = true}));
  CHECK_REFUSED(InputError, "row 0 of B", multiply(with_columns({2, 0, 1})));
  CHECK_REFUSED(InputError, "row 0 of B", multiply(with_columns({1, 1, 2})));
  CHECK_REFUSED(InputError, "B: entry 2 of the matrix is in column 3",
                multiply(with_columns({0, 2, 3})));
  CHECK_REFUSED(InputError, "column -1", multiply(with_columns({-1, 2, 1})));
  for (const std::vector<std::int64_t>& wrong : {std::vector<std::int64_t>{1, 2, 3},
                                                 {0, 4, 3},
                                                 {0, 2, 2},
                                                 {0, -1, 3},
                                                 {0, 2, 3 + (1L << 32)},
                                                 {0, 3}})
    CHECK_REFUSED(InputError, "row starts", multiply({2, 3, wrong, good.columns, good.values}));
  CHECK_REFUSED(InputError, "2 values, and B needs 3",
                multiply({2, 3, good.row_starts, good.columns, {1, 2}}));
  UserMatrix<double> mask(runtime, {3, 3, {0, 9, 1, 1}, {0}, {0}});
  CHECK_REFUSED(InputError, "the mask: ", multiply(good, {mask.pattern()}));

  UserMatrix<double> b(runtime, good);
  DeviceProduct<> product(runtime, tall.view(), b.view(), starts.span());
  UserArray<int> columns(runtime, 3);
  UserArray<double> values(runtime, 3);
  CHECK_REFUSED(UsageError, "must be filled",
                product.refill(tall.values.span(), b.values.span(), values.span()));
  CHECK_REFUSED(InputError, "2 columns, and the result needs 3",
                product.fill(columns.span().first(2), values.span()));
  product.fill(columns.span(), values.span());
  CHECK_REFUSED(UsageError, "filled once", product.fill(columns.span(), values.span()));
  CHECK_REFUSED(UsageError, "into its operands",
                product.refill(tall.values.span(), values.span(), values.span()));
  CHECK(values.get() == Vector{3, 2, 4});
}

TEST_CASE("faulty arrays are refused on cores", "[spgemm]") { check_refusals(on_cpu()); }
TEST_CASE("faulty arrays are refused on a GPU", "[spgemm][gpu]") { check_refusals(on_gpu()); }

TEST_CASE("complex products refuse other semirings, and name an overflow", "[spgemm][ranks]") {
  Runtime runtime(on_cpu());
  const Numbers a = share_of<Number>(runtime, {2, 2, {0, 1, 2}, {0, 1}, {1, {1e150, 1e200}}});
  CHECK_REFUSED(InputError, "takes real ones",
                SparseProduct(runtime, a, a, {.semiring = Semiring::min_plus}));
  CHECK_REFUSED(NoAnswerError, "double precision in row 2, column 2", SparseProduct(runtime, a, a));
}

/// Vertex 0 is linked to all, so the whole square would be dense.
void check_masked_star(const Options& options, int size) {
  Runtime runtime(options);
  Entries links{{0, 0, 1}};
  for (int leaf = 1; leaf < size; ++leaf) links.insert(links.end(), {{0, leaf, 1}, {leaf, 0, 1}});
  const Matrix star = square(size, links);
  const SparseProduct product(runtime, star, star, {.mask = star});
  Vector wanted(star.values.size(), 1);
  wanted[0] = size;
  CHECK((product.result().values == wanted));
  CHECK(product.products() < 4 * size);
}

TEST_CASE("a mask spares the products that it does not keep", "[spgemm]") {
  check_masked_star(on_cpu(), 200'000);
}
TEST_CASE("a mask spares a GPU the products that it does not keep", "[spgemm][gpu]") {
  check_masked_star(on_gpu(), 600);
}

TEST_CASE("a triple product on cores has the sums of two products", "[spgemm]") {
  Runtime runtime(on_cpu());
  const Matrix grid = problems::convection_diffusion(3, 24, 0.37);
  Draws draws(true);
  const Numbers scattered = draws.matrix(grid.rows, 900, 20);
  const Numbers a = with_phases(grid, false);
  for (const Numbers& p :
       {converted<Number>(problems::smoothed_prolongator(grid, 24)), scattered}) {
    auto triple = SparseProduct<Number>::triple(runtime, converted<Number>(grid), p);
    triple.refill(a, p);
    const SparseProduct middle(runtime, a, p);
    const SparseProduct last(runtime, p, middle.result(), {.transpose_a = true});
    check_equal(triple.result(), last.result());
    CHECK(triple.products() <= middle.products() + last.products());
    CHECK(triple.products() > last.products());
  }
}

}  // namespace
}  // namespace convoy::testing
