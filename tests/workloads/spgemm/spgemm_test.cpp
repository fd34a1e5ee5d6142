#include "convoy/spgemm.hpp"

#include <random>

#include "convoy/csr_product.hpp"
#include "convoy/io/matrix_files.hpp"
#include "convoy/row_blocks.hpp"
#include "problems/grids.hpp"
#include "spgemm/accumulators.hpp"
#include "spgemm/kinds.hpp"
#include "support/testing.hpp"
#include "workloads/resident.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

Matrix matrix_of(int rows, int cols, Entries entries) {
  return io::to_csr({rows, cols, std::move(entries)});
}

Matrix transposed(const Matrix& a) {
  Entries entries = entries_of(a);
  for (auto& entry : entries) std::swap(entry.row, entry.col);
  return matrix_of(a.cols, a.rows, entries);
}

/// Lists every product, and leaves the adding to the conversion.
Matrix reference_product(const Matrix& a, const Matrix& b) {
  Entries entries;
  for (const auto& [row, inner, value] : entries_of(a)) {
    for (auto at = b.row_starts[inner]; at < b.row_starts[inner + 1]; ++at)
      entries.push_back({row, b.columns[at], value * b.values[at]});
  }
  return matrix_of(a.rows, b.cols, entries);
}

/// Unsorted, with repeats and empty rows. Its values are small integers, so all sums are exact.
Matrix random_rows(int rows, int cols, int longest, std::mt19937& random) {
  Matrix a{rows, cols, {0}, {}, {}};
  for (int row = 0; row < rows; ++row) {
    const auto length =
        cols == 0 || row + 2 >= rows ? 0 : random() % (random() % 8 == 0 ? longest : 4);
    for (std::size_t at = 0; at < length; ++at) {
      a.columns.push_back(static_cast<int>(random() % cols));
      a.values.push_back(static_cast<double>(random() % 7) - 3);
    }
    a.row_starts.push_back(std::ssize(a.columns));
  }
  return a;
}

Matrix galerkin(const Matrix& a, const Matrix& p) {
  return reference_product(transposed(p), reference_product(a, p));
}

Matrix masked(const Matrix& whole, const Matrix& mask) {
  Entries kept = entries_of(whole);
  std::erase_if(kept, [&](const auto& entry) {
    return std::ranges::count(row_block(mask, {entry.row, entry.row + 1}).columns, entry.col) == 0;
  });
  return matrix_of(whole.rows, whole.cols, kept);
}

void check_equal(const Matrix& whole, const Matrix& expected) {
  CHECK(whole.cols == expected.cols);
  CHECK((whole.row_starts == expected.row_starts));
  CHECK((whole.columns == expected.columns));
  CHECK((whole.values == expected.values));
}

template <class T>
void check_equal(Runtime& runtime, const CsrMatrix<T>& block, const Matrix& expected) {
  CHECK(is_canonical(block));
  check_equal(converted<double>(join_row_blocks(runtime, block)), expected);
}

/// Uneven, and with three ranks or more empty on rank 1.
template <class T>
CsrMatrix<T> share_of(Runtime& runtime, const Matrix& whole) {
  const auto first = [&](int rank) {
    const int part = rank == 2 && runtime.ranks() > 2 ? 1 : rank;
    return whole.rows * part * part / (runtime.ranks() * runtime.ranks());
  };
  return converted<T>(row_block(whole, {first(runtime.rank()), first(runtime.rank() + 1)}));
}

Matrix with_other_values(Matrix a) {
  for (double& value : a.values) value = 1 - value;
  return a;
}

template <class T = double>
void check_product(Runtime& runtime, const Matrix& a, const Matrix& b) {
  SparseProduct<T> product(runtime, share_of<T>(runtime, a), share_of<T>(runtime, b));
  check_equal(runtime, product.result(), reference_product(a, b));
  product.refill(share_of<T>(runtime, with_other_values(a)),
                 share_of<T>(runtime, with_other_values(b)));
  check_equal(runtime, product.result(),
              reference_product(with_other_values(a), with_other_values(b)));
}

void check_options(Runtime& runtime, const Matrix& a, const Matrix& b, std::mt19937& random) {
  const Matrix expected = reference_product(a, b);
  const auto share = [&](const Matrix& whole) { return share_of<double>(runtime, whole); };
  SparseProduct turned(runtime, share(transposed(a)), share(transposed(b)), {true, true});
  check_equal(runtime, turned.result(), expected);
  turned.refill(share(with_other_values(transposed(a))), share(transposed(b)));
  check_equal(runtime, turned.result(), reference_product(with_other_values(canonical(a)), b));

  Entries allowed = entries_of(random_rows(a.rows, b.cols, 30, random));
  std::ranges::copy_if(entries_of(expected), std::back_inserter(allowed),
                       [&](auto) { return random() % 2 == 0; });
  const Matrix mask = matrix_of(a.rows, b.cols, allowed);
  const Matrix own_mask = share(mask);
  SparseProduct product(runtime, share(a), share(b), {.mask = own_mask});
  check_equal(runtime, product.result(), masked(expected, mask));
  product.refill(share(with_other_values(a)), share(b));
  check_equal(runtime, product.result(), masked(reference_product(with_other_values(a), b), mask));
}

void check_random(const Options& options, int rows) {
  Runtime runtime(options);
  std::mt19937 random(Catch::rngSeed());
  for (const auto& [m, k, n] :
       {std::tuple{0, 0, 0}, {5, 0, 4}, {0, 7, 3}, {6, 9, 0}, {2, 2, 2}, {30, 20, 25}})
    check_product(runtime, random_rows(m, k, 9, random), random_rows(k, n, 9, random));
  const Matrix a = random_rows(rows, rows / 2, 60, random);
  check_product<float>(runtime, a, random_rows(rows / 2, 300, 90, random));
  check_product(runtime, a, random_rows(rows / 2, 2'000'000'000, 40, random));
  check_options(runtime, a, random_rows(rows / 2, 3000, 90, random), random);

  const Matrix square = random_rows(rows, rows, 30, random);
  auto triple = SparseProduct<>::triple(runtime, share_of<double>(runtime, square),
                                        share_of<double>(runtime, a));
  check_equal(runtime, triple.result(), galerkin(square, a));
  triple.refill(share_of<double>(runtime, with_other_values(square)),
                share_of<double>(runtime, with_other_values(a)));
  check_equal(runtime, triple.result(), galerkin(with_other_values(square), with_other_values(a)));
  CHECK(runtime.statistics().cuda_tasks ==
        (options.device == Device::cuda ? runtime.statistics().tasks : 0));
}

TEST_CASE("random products are exact on cores", "[spgemm][ranks]") {
  check_random(on_cpu(GENERATE(true, false)), 3000);
}
TEST_CASE("random products are exact on a GPU", "[spgemm][ranks][gpu][sanitize]") {
  check_random(on_gpu(), 400);
}

/// Row i of the product has `sizes[i]` entries `gap` apart, from as many products or from twice as
/// many, in three rows of B.
void check_row_sizes(Runtime& runtime, const std::vector<int>& sizes, int gap) {
  Entries a;
  Entries b;
  const int count = static_cast<int>(sizes.size());
  for (int row = 0; row < count; ++row) {
    for (int part = 0; part < 6; ++part) {
      a.push_back({2 * row + 1, 6 * row + part, part - 2.0});
      if (part < 3) a.push_back({2 * row, 6 * row + part, part + 1.0});
    }
    for (int at = 0; at < sizes[row]; ++at) {
      b.push_back({6 * row + at % 3, row + at * gap, at % 5 - 2.0});
      b.push_back({6 * row + 3 + at / 2 % 3, row + at * gap, at % 3 - 1.0});
    }
  }
  CAPTURE(gap);
  check_product(runtime, matrix_of(2 * count, 6 * count, a),
                matrix_of(6 * count, count + std::ranges::max(sizes) * gap, b));
}

void check_limits(const Options& options) {
  Runtime runtime(options);
  std::vector<int> sizes;
  for (const int limit : {16, 32, spgemm::max_merged_products, spgemm::slice_entries,
                          spgemm::max_hashed_count, spgemm::warps_in_block * spgemm::slice_entries})
    sizes.insert(sizes.end(), {limit - 1, limit, limit + 1});
  for (const int gap : {1, 32}) check_row_sizes(runtime, sizes, gap);
  check_row_sizes(runtime, {47, 48, 49, 50, 95, 96, 97, 98}, 4096);
  check_row_sizes(runtime, {3, 31, 33, 600, 1500}, 1 << 20);
  check_row_sizes(runtime, {4096, 4097, 4098}, spgemm::bitmap_columns / 4096);
  for (const int off : {-1, 0, 1}) {
    const Matrix b = matrix_of(3, spgemm::widest_dense_span + 1,
                               {{0, 0, 1}, {1, 7, 2}, {2, spgemm::widest_dense_span + off - 1, 3}});
    check_product(runtime, matrix_of(1, 3, {{0, 0, 1}, {0, 1, 1}, {0, 2, 1}}), b);
  }
}

TEST_CASE("rows at every limit are exact on cores", "[spgemm]") { check_limits(on_cpu()); }
TEST_CASE("rows at every limit are exact on a GPU", "[spgemm][gpu]") { check_limits(on_gpu()); }

TEST_CASE("narrow rows are exact wherever their columns wander", "[spgemm]") {
  Runtime runtime(on_cpu());
  constexpr int rows = 3000;
  const int step = GENERATE(37, -37, 1'000'003);
  std::mt19937 random(Catch::rngSeed());
  Entries a;
  Entries b;
  for (int row = 0; row < rows; ++row) {
    const auto first = static_cast<int>((std::int64_t{step} * row + (1 << 22)) % (1 << 22));
    for (int inner = 3 * row; inner < 3 * row + 3; ++inner) {
      a.push_back({row, inner, inner % 5 - 2.0});
      for (int at = 0; at <= row % 12; ++at)
        b.push_back({inner, first + static_cast<int>(random() % (1 + row)), at - 4.0});
    }
  }
  check_product(runtime, matrix_of(rows, 3 * rows, a), matrix_of(3 * rows, 1 << 23, b));
}

TEST_CASE("a product larger than the GPU's memory streams to the host", "[spgemm][gpu]") {
  const Variables variables{{"STARPU_LIMIT_CUDA_MEM", "1"}, {"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  const Matrix a = problems::box_stencil(11);
  const SparseProduct product(runtime, a, a);
  check_equal(runtime, product.result(), reference_product(a, a));
  CHECK(product.result().values.size() * 12 > 1 << 20);
  CHECK(runtime.statistics().cuda_tasks == runtime.statistics().tasks);
}

TEST_CASE("rows that are too many for one piece travel in several", "[spgemm][ranks][gpu]") {
  const Variables variables{{"STARPU_LIMIT_CUDA_MEM", "1"}, {"STARPU_NCUDA", "1"}};
  Runtime runtime;
  std::mt19937 random(Catch::rngSeed());
  const Matrix b = problems::box_stencil(14);
  Entries a;
  for (int row = 0; row < b.rows; ++row) a.push_back({static_cast<int>(random() % 9), row, 1});
  check_product(runtime, matrix_of(9, b.rows, a), b);
}

TEST_CASE("rounding does not depend on the ranks and only needed rows travel", "[spgemm][ranks]") {
  Runtime runtime(on_cpu());
  const Matrix a = problems::convection_diffusion(2, 150, 0.37);
  const Matrix own = row_block(a, even_share(a.rows, runtime.rank(), runtime.ranks()));
  SparseProduct product(runtime, own, own);
  const std::uint64_t before = runtime.statistics().bytes_sent;
  product.refill(own, own);
  // Two grid lines of five values each, and the pieces' lengths.
  CHECK(runtime.statistics().bytes_sent - before < 2 * 150 * 5 * 8 + 8000);
  check_equal(runtime, product.result(), reference_product(a, a));
}

TEST_CASE("products that cannot be made are refused", "[spgemm]") {
  Runtime runtime(on_cpu());
  const Matrix a = matrix_of(2, 3, {{0, 0, 1}, {1, 2, 2}});
  CHECK_REFUSED(InputError, "A is 2 x 3 and B is 2 x 3", SparseProduct(runtime, a, a));
  CHECK_REFUSED(InputError, "A is 2 x 3 and P is 2 x 3", SparseProduct<>::triple(runtime, a, a));
  CHECK_REFUSED(InputError, "mask is 2 x 3, and the product 2 x 2",
                SparseProduct(runtime, a, a, {false, true, a}));
  CHECK_REFUSED(InputError, "column 5, outside",
                SparseProduct<>(runtime, CsrMatrix<double>{1, 2, {0, 1}, {5}, {1}}, a));
  SparseProduct product(runtime, a, a, {.transpose_b = true});
  CHECK_REFUSED(InputError, "not the one",
                product.refill(a, matrix_of(2, 3, {{0, 1, 1}, {1, 2, 2}})));
  CHECK(product.result().values == Vector{1, 4});

  Entries line(2'000'000);
  for (int at = 0; at < std::ssize(line); ++at) line[at] = {at, 0, 1};
  const Matrix column = matrix_of(2'000'000, 1, line);
  CHECK_REFUSED(Error, "4000000000000 entries and needs 44703.5 GiB",
                SparseProduct(runtime, column, column, {.transpose_b = true}));
  Matrix stray = column;
  stray.columns.back() = 5;
  CHECK_REFUSED(InputError, "column 5, outside",
                SparseProduct(runtime, column, stray, {.transpose_b = true}));
}

TEST_CASE("more than 2^31 products are counted", "[spgemm]") {
  Runtime runtime(on_cpu());
  constexpr int size = 1300;
  Matrix ones{size, size, {0}, {}, Vector(std::size_t{size} * size, 1)};
  for (int row = 0; row < size; ++row) {
    for (int col = 0; col < size; ++col) ones.columns.push_back(col);
    ones.row_starts.push_back(std::ssize(ones.columns));
  }
  const SparseProduct product(runtime, ones, ones);
  CHECK(product.products() == 2'197'000'000);
  CHECK((product.result().columns == ones.columns));
  CHECK(std::ranges::count(product.result().values, size) == size * size);
}

TEST_CASE("a product that overflows names its entry", "[spgemm][ranks]") {
  Runtime runtime(on_cpu());
  const auto diagonal = [&](double last) {
    return share_of<double>(runtime, matrix_of(3, 3, {{0, 0, 1}, {1, 1, 2}, {2, 2, last}}));
  };
  const char* words = "overflows double precision in row 3, column 3";
  const Matrix large = diagonal(1e120);
  SparseProduct product(runtime, large, large);
  CHECK_REFUSED(NoAnswerError, words, product.refill(large, diagonal(-1e200)));
  CHECK_REFUSED(NoAnswerError, words, SparseProduct<>::triple(runtime, large, large));
  product.refill(large, diagonal(NAN));
  CHECK(std::isnan(join_row_blocks(runtime, product.result()).values[2]));

  // Longer than its operands.
  const auto column =
      share_of<float>(runtime, matrix_of(3, 1, {{0, 0, 1}, {1, 0, 1e20}, {2, 0, 1}}));
  CHECK_REFUSED(NoAnswerError, "single precision in row 2, column 2",
                SparseProduct(runtime, column, column, {.transpose_b = true}));
}

Matrix scaled_and_shifted(Matrix a, double factor, double shift) {
  for (int row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at)
      a.values[at] = factor * a.values[at] + (a.columns[at] == row ? shift : 0);
  }
  return a;
}

template <class T = double>
void check_resident_product(Runtime& runtime, const Matrix& a, const Matrix& b) {
  CsrProduct product(runtime, resident<T>(runtime, a), resident<T>(runtime, b));
  check_equal(gathered(product.result()), reference_product(a, b));
  product.refill(resident<T>(runtime, with_other_values(a)), resident<T>(runtime, b));
  check_equal(gathered(std::move(product).result()), reference_product(with_other_values(a), b));
}

/// Over 4,096 rows make several segments.
void check_resident_products(const Options& options, int rows, int longest) {
  Runtime runtime(options);
  std::mt19937 random(Catch::rngSeed());
  for (const auto& [m, k, n] : {std::tuple{0, 0, 0}, {5, 0, 4}, {0, 7, 3}, {6, 9, 0}, {1, 2, 2}})
    check_resident_product(runtime, random_rows(m, k, 9, random), random_rows(k, n, 9, random));
  const Matrix a = random_rows(rows, rows - 9, longest, random);
  const Matrix b = random_rows(rows - 9, 300, longest, random);
  check_resident_product<float>(runtime, canonical(a), canonical(b));

  const Matrix mask = random_rows(rows, 300, 200, random);
  Csr<double> left = resident(runtime, transposed(a));
  const Csr<double> right = resident(runtime, transposed(b));
  CsrProduct turned(runtime, left, right, {true, true, resident(runtime, mask).pattern()});
  check_equal(gathered(turned.result()), masked(reference_product(a, b), mask));
  scale_and_shift(runtime, left, -2, 0);
  turned.refill(left, right);
  check_equal(gathered(turned.result()),
              masked(reference_product(scaled_and_shifted(a, -2, 0), b), mask));

  const Matrix square = random_rows(rows - 9, rows - 9, longest, random);
  Csr<double> middle = resident(runtime, square);
  Csr<double> p = resident(runtime, b);
  auto triple = CsrProduct<>::triple(runtime, middle, p);
  check_equal(gathered(triple.result()), galerkin(square, b));
  scale_and_shift(runtime, middle, 3, 1);
  scale_and_shift(runtime, p, -1, 2);
  const Graph refill = runtime.record([&] { triple.refill(middle, p); });
  runtime.run(refill);
  check_equal(gathered(triple.result()),
              galerkin(scaled_and_shifted(square, 3, 1), scaled_and_shifted(b, -1, 2)));
}

TEST_CASE("products in the runtime are exact on cores", "[spgemm][ranks]") {
  check_resident_products(on_cpu(GENERATE(true, false)), 9000, 30);
}
TEST_CASE("products in the runtime are exact on a GPU", "[spgemm][ranks][gpu]") {
  check_resident_products(on_gpu(), 300, 30);
}

/// Joins each `size` consecutive rows.
Matrix aggregates(int rows, int size) {
  Entries entries(rows);
  for (int row = 0; row < rows; ++row) entries[row] = {row, row / size, 1.0 + row % 2};
  return matrix_of(rows, (rows - 1) / size + 1, entries);
}

TEST_CASE("a product in the runtime rounds as one on the host", "[spgemm][ranks]") {
  Runtime runtime(on_cpu());
  const Matrix a = problems::convection_diffusion(2, 100, 0.37);
  const Matrix p = reference_product(a, aggregates(a.rows, 3));
  const auto on_host =
      SparseProduct<>::triple(runtime, share_of<double>(runtime, a), share_of<double>(runtime, p));
  const auto triple = CsrProduct<>::triple(runtime, resident(runtime, a), resident(runtime, p));
  check_equal(runtime, on_host.result(), gathered(triple.result()));
}

TEST_CASE("values stay on a GPU from own tasks through a triple product", "[spgemm][gpu]") {
  const Variables variables{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  const Matrix given = problems::convection_diffusion(2, 65, 0.5);
  const Matrix prolongation = aggregates(given.rows, 5);
  Csr<double> a = resident(runtime, given);
  const Csr<double> p = resident(runtime, prolongation);
  scale_and_shift(runtime, a, 2, 1);
  auto triple = CsrProduct<>::triple(runtime, a, p);
  runtime.wait();
  // Only the rows' lengths come back, with a few bytes for each batch.
  const GpuCounts first = runtime.statistics().gpu;
  CHECK(first.bytes_from_device < 8UL * (given.rows + prolongation.cols) + 1000);

  for (int turn = 0; turn < 2; ++turn) {
    scale_and_shift(runtime, a, 2, 1);
    triple.refill(a, p);
    scale_and_shift(runtime, triple.result(), -1, 0);
    runtime.flush();
  }
  CHECK(runtime.statistics().gpu.host_waits == first.host_waits);
  runtime.wait();
  const GpuCounts last = runtime.statistics().gpu;
  CHECK(last.bytes_from_device - first.bytes_from_device < 1000);
  // The tasks' records, which are far less than any matrix's values.
  CHECK(last.bytes_to_device - first.bytes_to_device < 8 * prolongation.values.size());
  CHECK(runtime.statistics().cuda_tasks == runtime.statistics().tasks);
  check_equal(gathered(triple.result()), galerkin(scaled_and_shifted(given, -8, -7), prolongation));
}

TEST_CASE("wrong products in the runtime are refused", "[spgemm][ranks]") {
  Runtime runtime(on_cpu());
  const Csr<double> a = resident(runtime, matrix_of(2, 3, {{0, 0, 1}, {1, 2, 1e200}}));
  CHECK_REFUSED(InputError, "A is 2 x 3 and B is 2 x 3", CsrProduct(runtime, a, a));
  CHECK_REFUSED(InputError, "A is 2 x 3 and P is 2 x 3", CsrProduct<>::triple(runtime, a, a));
  CHECK_REFUSED(InputError, "mask is 2 x 3, and the product 2 x 2",
                CsrProduct(runtime, a, a, {false, true, a.pattern()}));
  CsrProduct product(runtime, a, a, {.transpose_b = true});
  CHECK_REFUSED(NoAnswerError, "in row 2, column 2", product.check(a, a));
  CHECK_REFUSED(UsageError, "its own result", product.refill(product.result(), a));
  const Csr<double> other = resident(runtime, matrix_of(2, 3, {{0, 1, 1}, {1, 2, 2}}));
  CHECK_REFUSED(Error, "not the one", product.refill(a, other));
  const Csr<double> infinite = resident(runtime, matrix_of(2, 3, {{0, 0, 1}, {1, 2, INFINITY}}));
  product.refill(a, infinite);
  CHECK_NOTHROW(product.check(a, infinite));
}

}  // namespace
}  // namespace convoy::testing
