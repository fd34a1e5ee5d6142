#include "convoy/sddmm.hpp"

#include <cmath>
#include <random>
#include <set>

#include "convoy/row_blocks.hpp"
#include "problems/graphs.hpp"
#include "support/testing.hpp"
#include "workloads/resident.hpp"

#ifdef CONVOY_WITH_CUDA
#include "bench/device_array.hpp"
#endif

namespace convoy::testing {
namespace {

using Matrix = CsrMatrix<double>;

struct Case {
  int depth = 33;
  int padding = 0;
  int heads = 1;
  bool interleaved = false;
  double alpha = 1;
  double beta = 0;
  bool scaled = false;
  Precision precision = Precision::strict;
  Planning planning = Planning::full;
  double size = 1;
};

/// NaN wherever the product has no business to look.
template <class T>
struct Operand {
  Operand(const std::vector<bool>& is_sampled, const Case& c, std::uint64_t seed)
      : stride((c.depth + c.padding) * (c.interleaved ? c.heads : 1)),
        head_stride((c.depth + c.padding) * (c.interleaved ? 1 : std::ssize(is_sampled))),
        values(is_sampled.size() * c.heads * (c.depth + c.padding), NAN) {
    const std::vector<float> noise = problems::signed_noise(values.size(), seed);
    for (int head = 0; head < c.heads; ++head) {
      for (int row = 0; row < std::ssize(is_sampled); ++row) {
        for (int k = 0; k < c.depth && is_sampled[row]; ++k)
          values[place(head, row) + k] = static_cast<T>(c.size * noise[place(head, row) + k] / 3);
      }
    }
  }
  std::int64_t place(int head, int row) const { return head * head_stride + row * stride; }
  DenseRows<T> rows(RowRange range, int depth) const {
    return {values.data() + place(0, range.begin), range.end - range.begin, depth, stride,
            head_stride};
  }

  std::int64_t stride;
  std::int64_t head_stride;
  std::vector<T> values;
};

/// Checks every entry against the manual's bound, and returns the worst error over Σ|a·b|.
template <class T = float>
double check_product(Runtime& runtime, const Matrix& whole, const Case& c = {}) {
  CAPTURE(whole.rows, whole.cols, c.depth, c.padding, c.heads, c.precision, c.planning);
  std::vector<bool> row_is_sampled(whole.rows);
  std::vector<bool> col_is_sampled(whole.cols);
  for (int row = 0; row < whole.rows; ++row)
    row_is_sampled[row] = whole.row_starts[row + 1] > whole.row_starts[row];
  for (const int col : whole.columns) col_is_sampled[col] = true;
  const Operand<T> a(row_is_sampled, c, 0);
  const Operand<T> b(col_is_sampled, c, 1 << 30);
  const RowRange own = share_by_entries(whole.row_starts, runtime.rank(), runtime.ranks());
  const Matrix s = row_block(whole, own);
  const std::size_t count = s.columns.size();
  std::vector<T> scale;
  for (std::size_t at = 0; at < count && c.scaled; ++at)
    scale.push_back(static_cast<T>(at % 5) - 2);
  const T old = c.beta == 0 ? NAN : 0.25;
  std::vector<T> p(count * c.heads, old);
  SampledProduct(runtime, s, {.planning = c.planning})
      .compute<T>(a.rows(own, c.depth),
                  b.rows(even_share(whole.cols, runtime.rank(), runtime.ranks()), c.depth), p,
                  {static_cast<T>(c.alpha), static_cast<T>(c.beta), scale, c.heads, c.precision});

  const double unit = std::numeric_limits<T>::epsilon();
  const double rounding = c.precision == Precision::strict ? 0
                          : c.precision == Precision::bf16 ? 0x1.01p-7
                                                           : 0x1.01p-10;
  double worst = 0;
  int wrong = 0;
  for (int head = 0; head < c.heads; ++head) {
    for (int row = 0; row < s.rows; ++row) {
      for (auto at = s.row_starts[row]; at < s.row_starts[row + 1]; ++at) {
        const T* x = a.values.data() + a.place(head, own.begin + row);
        const T* y = b.values.data() + b.place(head, s.columns[at]);
        long double dot = 0;
        double size = 0;
        double underflow = 0;
        for (int k = 0; k < c.depth; ++k) {
          dot += static_cast<long double>(x[k]) * y[k];
          size += std::abs(static_cast<double>(x[k]) * y[k]);
          if (c.precision == Precision::fp16)
            underflow += 0x1p-25 * (std::abs(x[k]) + std::abs(y[k]));
        }
        const double factor = c.alpha * (c.scaled ? scale[at] : 1);
        const double added = c.beta == 0 ? 0 : c.beta * old;
        const auto error =
            static_cast<double>(std::abs(p[head * count + at] - (factor * dot + added)));
        const double bound =
            std::abs(factor) * (((c.depth + 3) * unit + rounding) * size + underflow) +
            unit * std::abs(added);
        wrong += error <= bound ? 0 : 1;
        worst = std::max(worst, error / size);
      }
    }
  }
  CHECK(wrong == 0);
  return worst;
}

/// Dense blocks and scattered entries, in no order within a row, some of them twice.
Matrix untidy_pattern() {
  const Matrix blocks = problems::shuffled_blocks(96, 24, 1, 0.9);
  Matrix s{100, 130, {0}, {}, {}};
  std::mt19937 random(5);
  for (int row = 0; row < s.rows; ++row) {
    std::vector<int> columns;
    if (row < blocks.rows && row != 7) {
      columns.assign(blocks.columns.begin() + blocks.row_starts[row],
                     blocks.columns.begin() + blocks.row_starts[row + 1]);
      columns.insert(columns.end(), {columns.front(), static_cast<int>(random() % 125)});
    }
    std::ranges::shuffle(columns, random);
    s.columns.insert(s.columns.end(), columns.begin(), columns.end());
    s.row_starts.push_back(std::ssize(s.columns));
  }
  s.values.resize(s.columns.size());
  return s;
}

void products_match_the_reference(const Options& options) {
  Runtime runtime(options);
  const Matrix s = untidy_pattern();
  for (const int depth : {0, 1, 7, 8, 32, 33}) check_product(runtime, s, {.depth = depth});
  check_product<double>(runtime, s, {.depth = 19, .alpha = -2, .beta = 3, .scaled = true});
  check_product<double>(runtime, s, {.depth = 16, .planning = Planning::columns});
  check_product(runtime, s, {.depth = 0, .beta = 3});
  check_product(runtime, s,
                {.depth = 20, .padding = 3, .alpha = 0.5, .beta = -1, .planning = Planning::none});
  for (const bool interleaved : {false, true})
    check_product(
        runtime, s,
        {.depth = 17, .padding = 3, .heads = 3, .interleaved = interleaved, .scaled = true});

  Matrix one_full_row{40, 700, std::vector<std::int64_t>(41, 700), {}, std::vector<double>(700)};
  std::fill_n(one_full_row.row_starts.begin(), 20, 0);
  for (int col = 0; col < 700; ++col) one_full_row.columns.push_back(col);
  for (const Matrix& shape :
       {one_full_row, Matrix{}, Matrix{3, 0, {0, 0, 0, 0}, {}, {}}, Matrix{2, 5, {0, 0, 0}, {}, {}},
        problems::random_mask(9, 40, 0.9), problems::random_mask(1, 1, 0.999)})
    check_product(runtime, shape);
}

TEST_CASE("sampled products match the reference", "[sddmm][ranks]") {
  products_match_the_reference(on_cpu(GENERATE(true, false)));
}
TEST_CASE("sampled products match the reference on a GPU", "[sddmm][ranks][gpu]") {
  products_match_the_reference(on_gpu());
}

TEST_CASE("large sampled products match the reference", "[sddmm][ranks]") {
  Runtime runtime(on_cpu());
  check_product(runtime, problems::rmat(11), {.depth = 16});
  check_product(runtime, problems::random_mask(8, 1500, 0.4), {.depth = 3000});  // Several packets.
}

TEST_CASE("rows of every short length match the reference, at every sort of depth", "[sddmm]") {
  Runtime runtime(on_cpu());
  // Row i is in community i % 16, which is too scattered for a panel or for the cache.
  Matrix s{1600, 1600, {0}, {}, {}};
  std::mt19937 random(7);
  for (int row = 0; row < s.rows; ++row) {
    std::set<int> columns;
    while (std::ssize(columns) < row % 19)
      columns.insert(static_cast<int>(random() % 100) * 16 + row % 16);
    s.columns.insert(s.columns.end(), columns.begin(), columns.end());
    s.row_starts.push_back(std::ssize(s.columns));
  }
  s.values.resize(s.columns.size());
  for (const int depth : {3, 24, 32, 45, 64, 128, 256}) check_product(runtime, s, {.depth = depth});
  check_product(runtime, s, {.depth = 32, .padding = 8});
  check_product<double>(runtime, s, {.depth = 14});
}

TEST_CASE("tensor cores keep to their bounds", "[sddmm][gpu]") {
  Runtime runtime(on_gpu());
  const Matrix s = problems::shuffled_blocks(64, 32, 1, 0.9);
  CHECK(check_product(runtime, s, {.depth = 16}) < 2e-7);
  for (const Precision precision : {Precision::tf32, Precision::fp16, Precision::bf16}) {
    // An error of single precision's size would show that they were not used.
    CHECK(check_product(runtime, s, {.depth = 36, .precision = precision}) > 1e-5);
    check_product(runtime, s, {.depth = 1, .precision = precision});
    check_product(runtime, s, {.depth = 20, .precision = precision, .size = 1e-5});
    check_product(runtime, s, {.depth = 16, .precision = precision, .size = 1e7});
  }
}

TEST_CASE("every GPU has a share of a large product", "[sddmm][gpu]") {
  const Variables variables{{"CONVOY_CUDA_BATCH_US", "50"}};  // So that it need not be very large.
  Runtime runtime(on_gpu());
  const int rows = 4000 * runtime.machine().gpus * (1 + runtime.machine().multiprocessors / 16);
  check_product(runtime, problems::random_mask(rows, 1000, 0.01), {.depth = 2});
  // A GPU that gets no work allocates nothing.
  CHECK(runtime.statistics().gpu.allocations >= static_cast<std::uint64_t>(runtime.machine().gpus));
}

TEST_CASE("a plan finds shuffled blocks", "[sddmm]") {
  Runtime runtime(on_cpu());
  const auto [block, per_row, fill] = GENERATE(table<int, int, double>(
      {{16, 1, 1}, {16, 8, 1}, {16, 40, 1}, {8, 6, 1}, {20, 4, 1}, {32, 4, 0.7}, {64, 2, 0.8}}));
  CAPTURE(block, per_row, fill);
  const SamplingFacts facts =
      SampledProduct(runtime, problems::shuffled_blocks(2560, block, per_row, fill)).facts();
  CHECK(facts.entries_in_tiles >= facts.entries * 9 / 10);
  CHECK(facts.entries_in_tiles_before < facts.entries * 7 / 10);
}

TEST_CASE("a plan keeps the order that tiles better", "[sddmm]") {
  Runtime runtime(on_cpu());
  // Neighbouring rows share a panel, though every other row has a column of its own.
  Matrix band{96, 4000, {0}, {}, {}};
  for (int row = 0; row < band.rows; ++row) {
    for (int at = 0; at < 16; ++at) band.columns.push_back(row / 16 * 4 + at);
    if (row % 2 == 0) band.columns.push_back(100 + row);
    band.row_starts.push_back(std::ssize(band.columns));
  }
  const SamplingFacts kept = SampledProduct(runtime, band).facts();
  CHECK(kept.entries_in_tiles == kept.entries_in_tiles_before);
  CHECK(kept.entries_in_tiles == kept.entries);
  CHECK(SampledProduct(runtime, band, {.planning = Planning::none}).facts().tiles == 0);
}

void bound_products_replay(const Options& options) {
  Runtime runtime(options);
  const Matrix whole = untidy_pattern();
  const Matrix s = row_block(whole, even_share(whole.rows, runtime.rank(), runtime.ranks()));
  const RowRange cols = even_share(whole.cols, runtime.rank(), runtime.ranks());
  const std::vector<float> a(2UL * s.rows, 1);
  std::vector<float> b(2UL * (cols.end - cols.begin), 2);
  std::vector<float> p(s.columns.size(), 1);
  {
    const auto bound = SampledProduct(runtime, s, {.sections = 3})
                           .bind<float>({a.data(), s.rows, 2}, {b.data(), cols.end - cols.begin, 2},
                                        p, {.beta = 2});
    CHECK(bound.p().size() == 3);
    const Graph twice = runtime.record([&] {
      bound.submit();
      bound.submit();
    });
    runtime.run(twice);
    runtime.locally(
        [&] { runtime.modify(bound.b()[0], [](View<float> all) { std::ranges::fill(all, 3); }); });
    runtime.run(twice);
  }
  CHECK(p == std::vector<float>(p.size(), ((1 * 2 + 4) * 2 + 4) * 4 + 18));
}

TEST_CASE("a bound product replays on new values", "[sddmm][ranks]") {
  bound_products_replay(on_cpu());
}
TEST_CASE("a bound product replays on a GPU", "[sddmm][ranks][gpu]") {
  bound_products_replay(on_gpu());
}

void overflow_is_named(const Options& options) {
  Runtime runtime(options);
  const Matrix whole = problems::random_mask(100, 90, 1 - 1e-9);
  const RowRange rows = even_share(whole.rows, runtime.rank(), runtime.ranks());
  const RowRange cols = even_share(whole.cols, runtime.rank(), runtime.ranks());
  const Matrix s = row_block(whole, rows);
  std::vector<float> a(whole.rows, 1);
  std::vector<float> b(whole.cols, 1);
  std::vector<float> p(s.columns.size());
  for (const Planning planning : {Planning::none, Planning::full}) {
    const SampledProduct product(runtime, s, {planning, 2});
    const auto compute = [&](float in_a, float alpha) {
      a[70] = in_a;
      product.compute<float>({&a[rows.begin], s.rows, 1},
                             {&b[cols.begin], cols.end - cols.begin, 1}, p, {.alpha = alpha});
    };
    a[3] = NAN;
    b[1] = INFINITY;
    b[20] = 1e20;
    CHECK_NOTHROW(compute(1e18, 1));
    CHECK_REFUSED(NoAnswerError, "single precision in row 71, column 21", compute(1e20, 1));
    CHECK_REFUSED(NoAnswerError, "single precision in row 71, column 21", compute(1e18, -10));
  }
}

TEST_CASE("a sampled product that overflows names its entry", "[sddmm][ranks]") {
  overflow_is_named(on_cpu());
}
TEST_CASE("a sampled product that overflows on a GPU names its entry", "[sddmm][gpu]") {
  overflow_is_named(on_gpu());
}

TEST_CASE("a result that is overwritten does not go to the GPU first", "[sddmm][gpu]") {
  const Variables one_gpu{{"STARPU_NCUDA", "1"}};
  const Matrix s = problems::random_mask(60, 60, 0.5);
  const auto bytes_sent = [&](double beta) {
    Runtime runtime(on_gpu());
    check_product(runtime, s, {.depth = 4, .beta = beta});
    return runtime.statistics().gpu.bytes_to_device;
  };
  CHECK(bytes_sent(0) + sizeof(float) * s.columns.size() <= bytes_sent(1));
}

Ragged<double> dense_rows(Runtime& runtime, int rows, int depth) {
  return {runtime, "rows", rows, std::vector<int>(spread_over(runtime, rows).count(), depth)};
}

/// Of the rows that `fill_rows` makes. The pattern's values are the scale.
std::vector<double> scaled_products(const Matrix& s, int depth, int turn_of_a, int turn_of_b) {
  std::vector<double> p(s.columns.size());
  for (int row = 0; row < s.rows; ++row) {
    for (auto at = s.row_starts[row]; at < s.row_starts[row + 1]; ++at) {
      for (int k = 0; k < depth; ++k)
        p[at] += ((row + k + turn_of_a) % 5 - 2) * ((s.columns[at] + k + turn_of_b) % 5 - 2);
      p[at] *= s.values[at];
    }
  }
  return p;
}

/// Returns what the GPUs were asked for after the first product, until the second had run.
GpuCounts check_resident_product(Runtime& runtime, Matrix s, int depth) {
  s.values.resize(s.columns.size());
  for (std::size_t at = 0; at < s.values.size(); ++at)
    s.values[at] = static_cast<double>(1 + at % 3);
  const Csr<double> scale = resident(runtime, s);
  Csr<double> p(scale.pattern());
  Ragged<double> a = dense_rows(runtime, s.rows, depth);
  Ragged<double> b = dense_rows(runtime, s.cols, depth);
  const auto bound = SampledProduct(runtime, scale).bind(a, b, p, {}, &scale);
  fill_rows(runtime, a, depth, 0);
  fill_rows(runtime, b, depth, 1);
  bound.submit();
  scale_and_shift(runtime, p, 1, 0);
  CHECK((gathered(p).values == scaled_products(s, depth, 0, 1)));

  GpuCounts counts = runtime.statistics().gpu;
  fill_rows(runtime, b, depth, 3);
  bound.submit();
  scale_and_shift(runtime, p, -1, 0);
  runtime.flush();
  counts.host_waits = runtime.statistics().gpu.host_waits - counts.host_waits;
  runtime.wait();
  counts.bytes_to_device = runtime.statistics().gpu.bytes_to_device - counts.bytes_to_device;
  counts.bytes_from_device = runtime.statistics().gpu.bytes_from_device - counts.bytes_from_device;
  for (double& value : s.values) value = -value;
  CHECK((gathered(p).values == scaled_products(s, depth, 0, 3)));
  bound.check();
  return counts;
}

TEST_CASE("sampled products in the runtime match the reference", "[sddmm][ranks]") {
  Runtime runtime(on_cpu(GENERATE(true, false)));
  check_resident_product(runtime, problems::shuffled_blocks(9600, 16, 1, 0.8), 9);
  check_resident_product(runtime, untidy_pattern(), 33);
  for (const Matrix& s :
       {Matrix{}, Matrix{3, 0, {0, 0, 0, 0}, {}, {}}, Matrix{1, 1, {0, 1}, {0}, {}}})
    check_resident_product(runtime, s, 2);
}

TEST_CASE("a sampled product in the runtime stays on a GPU", "[sddmm][ranks][gpu]") {
  const Variables variables{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  const Matrix s = untidy_pattern();
  const GpuCounts counts = check_resident_product(runtime, s, 33);
  if (runtime.ranks() > 1) return;
  CHECK(counts.host_waits == 0);
  CHECK(counts.bytes_from_device < 100);
  CHECK(counts.bytes_to_device < s.columns.size());  // The tasks' records.
}

TEST_CASE("data in the runtime that does not fit a pattern is refused", "[sddmm]") {
  Runtime runtime(on_cpu());
  const Matrix s{2, 3, {0, 1, 2}, {0, 2}, {1, 1}};
  Csr<double> p = resident(runtime, s);
  const SampledProduct product(runtime, p);
  const Ragged<double> a = dense_rows(runtime, 2, 4);
  const Ragged<double> b = dense_rows(runtime, 3, 4);
  CHECK_REFUSED(InputError, "A has 3 rows and B has 2", product.bind(b, a, p));
  CHECK_REFUSED(InputError, "rows of 4 and of 5", product.bind(a, dense_rows(runtime, 3, 5), p));
  CHECK_REFUSED(InputError, "2 heads", product.bind(a, b, p, {.heads = 2}));
  CHECK_REFUSED(UsageError, "P cannot also be", product.bind(a, b, p, {}, &p));
  CHECK_REFUSED(UsageError, "on the Edges", SampledProduct(runtime, s).bind(a, b, p));
}

#ifdef CONVOY_WITH_CUDA
TEST_CASE("operands on a GPU are used where they are", "[sddmm][gpu]") {
  Runtime runtime(on_gpu());
  const bench::DeviceArray<float> a{std::vector<float>{1, 2, 3, 4}};
  const bench::DeviceArray<float> p(3);
  SampledProduct(runtime, Matrix{2, 2, {0, 2, 3}, {1, 0, 1}, {}})
      .compute<float>({a.data(), 2, 2}, {a.data(), 2, 2}, {p.data(), 3});
  CHECK(p.to_host() == std::vector<float>{11, 5, 25});
}
#endif

TEST_CASE("sizes that do not fit a pattern are refused", "[sddmm]") {
  Runtime runtime(on_cpu());
  CHECK_REFUSED(InputError, "column 2", SampledProduct(runtime, Matrix{1, 2, {0, 1}, {2}, {}}));
  const SampledProduct product(runtime, Matrix{2, 3, {0, 1, 2}, {0, 2}, {}});
  const std::vector<double> x(12);
  std::vector<double> p(2);
  const DenseRows<double> a{x.data(), 2, 4};
  const DenseRows<double> b{x.data(), 3, 4};
  CHECK_REFUSED(InputError, "2 x 3, A is 3 x 4 and B is 2 x 4", product.compute(b, a, p));
  CHECK_REFUSED(InputError, "a stride of 3", product.compute<double>({x.data(), 2, 4, 3}, b, p));
  CHECK_REFUSED(InputError, "P has 2 elements", product.compute(a, b, p, {.heads = 2}));
  CHECK_REFUSED(InputError, "12 values for 2", product.compute(a, b, p, {.scale = x}));
  CHECK_REFUSED(InputError, "type float", product.compute(a, b, p, {.precision = Precision::tf32}));
}

}  // namespace
}  // namespace convoy::testing
