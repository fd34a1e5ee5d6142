#include "convoy/sparse_plan.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "convoy/row_blocks.hpp"
#include "problems/graphs.hpp"
#include "support/testing.hpp"

#ifdef CONVOY_WITH_CUDA
#include "bench/device_array.hpp"
#endif

namespace convoy::testing {
namespace {

using Matrix = CsrMatrix<double>;
using enum NumberType;

struct Case {
  NumberType type = fp32;
  int depth = 33;
  int heads = 1;
  bool is_interleaved = false;
  int padding = 0;
  bool has_wide_entries = false;
  bool is_listed = false;  // The pattern is a shuffled list of its entries.
  Planning planning = Planning::full;
  int sections = 0;
};

double epsilon_of(NumberType type) {
  return type == fp64 ? 0x1p-52 : type == fp32 ? 0x1p-23 : type == fp16 ? 0x1p-10 : 0x1p-7;
}

/// Rows of heads, of any type, with a marker in the gaps between them.
class Table {
 public:
  Table(NumberType type, std::int64_t rows, int depth, const Case& c)
      : type_(type),
        rows_(rows),
        depth_(depth),
        heads_(c.heads),
        stride_((depth + c.padding) * (c.is_interleaved ? c.heads : 1)),
        head_stride_((depth + c.padding) * (c.is_interleaved ? 1 : rows)),
        size_(rows * c.heads * (depth + c.padding)),
        storage_(size_) {
    for (std::int64_t at = 0; at < size_; ++at) put(at, marker);
    each([&](int head, std::int64_t row, int k) { set(head, row, k, NAN); });
  }

  Table& randomize(std::uint64_t seed) {
    const std::vector<float> noise = problems::signed_noise(size_, seed << 32U);
    each([&](int head, std::int64_t row, int k) {
      set(head, row, k, noise[place(head, row, k)] / 1.1);
    });
    return *this;
  }

  double at(int head, std::int64_t row, int k = 0) const { return get(place(head, row, k)); }
  void set(int head, std::int64_t row, int k, double value) { put(place(head, row, k), value); }

  DenseOutput rows(RowRange range) {
    return {numbers(range.begin), range.end - range.begin, depth_, heads_, stride_, head_stride_};
  }
  EntryOutput entries(std::int64_t first, std::int64_t count) {
    return {numbers(first), count, heads_, stride_, head_stride_};
  }

  /// `expected(head, row, k)` gives a value and the error that its sum may have.
  template <class Expected>
  void check(std::int64_t begin, std::int64_t end, Expected expected) const {
    int wrong = 0;
    each([&](int head, std::int64_t row, int k) {
      if (row < begin || row >= end) return;
      const auto [value, error] = expected(head, row, k);
      const double got = at(head, row, k);
      const double bound = error + epsilon_of(type_) * (std::abs(value) + 0x1p-14);
      const bool is_same = got == value || (std::isnan(got) && std::isnan(value));
      wrong += is_same || (std::isfinite(value) && std::abs(got - value) <= bound) ? 0 : 1;
    });
    CHECK(wrong == 0);
    std::int64_t markers = 0;
    for (std::int64_t at = 0; at < size_; ++at) markers += get(at) == marker ? 1 : 0;
    CHECK(markers == size_ - rows_ * depth_ * heads_);
  }

 private:
  static constexpr double marker = -4096;

  template <class Visit>
  void each(Visit visit) const {
    for (int head = 0; head < heads_; ++head) {
      for (std::int64_t row = 0; row < rows_; ++row) {
        for (int k = 0; k < depth_; ++k) visit(head, row, k);
      }
    }
  }
  std::int64_t place(int head, std::int64_t row, int k) const {
    return head * head_stride_ + row * stride_ + k;
  }
  Numbers<void> numbers(std::int64_t row) {
    return {reinterpret_cast<char*>(storage_.data()) + row * stride_ * bytes_of(type_), type_};
  }
  template <class T>
  T load(std::int64_t at) const {
    T value;
    std::memcpy(&value, reinterpret_cast<const char*>(storage_.data()) + at * sizeof(T), sizeof(T));
    return value;
  }
  double get(std::int64_t at) const {
    if (type_ == fp64) return load<double>(at);
    if (type_ == fp32) return load<float>(at);
    return type_ == fp16 ? to_float(load<Fp16>(at)) : to_float(load<Bf16>(at));
  }
  void put(std::int64_t at, double value) {
    const auto store = [&](auto number) {
      std::memcpy(reinterpret_cast<char*>(storage_.data()) + at * sizeof number, &number,
                  sizeof number);
    };
    const auto single = static_cast<float>(value);
    type_ == fp64   ? store(value)
    : type_ == fp32 ? store(single)
    : type_ == fp16 ? store(to_fp16(single))
                    : store(to_bf16(single));
  }

  NumberType type_;
  std::int64_t rows_;
  int depth_;
  int heads_;
  std::int64_t stride_;
  std::int64_t head_stride_;
  std::int64_t size_;
  std::vector<double> storage_;
};

/// A sum, and the error that the manual allows it.
struct Total {
  double value = 0;
  double size = 0;
  int terms = 0;

  void add(double term) {
    value += term;
    size += std::abs(term);
    ++terms;
  }
};

/// Every rank has the whole problem, and gives the plan its share. The oracle goes through a list
/// of the entries.
class Problem {
 public:
  Problem(Runtime& runtime, const Matrix& whole, const Case& its_case)
      : c(its_case),
        rows(whole.rows),
        cols(whole.cols),
        own_rows(share_by_entries(whole.row_starts, runtime.rank(), runtime.ranks())),
        own_cols(even_share(whole.cols, runtime.rank(), runtime.ranks())),
        first(whole.row_starts[own_rows.begin]),
        count(whole.row_starts[own_rows.end] - first),
        ranks(runtime.ranks()),
        in_row(rows),
        in_col(cols) {
    for (int row = 0; row < rows; ++row) {
      for (auto at = whole.row_starts[row]; at < whole.row_starts[row + 1]; ++at)
        entries.emplace_back(row, whole.columns[at]);
    }
    for (int rank = 0; rank < ranks && c.is_listed; ++rank) {
      const RowRange share = share_by_entries(whole.row_starts, rank, ranks);
      std::shuffle(entries.begin() + whole.row_starts[share.begin],
                   entries.begin() + whole.row_starts[share.end], std::mt19937(rank));
    }
    std::vector<int> row_of;
    std::vector<int> column_of;
    for (int at = 0; at < std::ssize(entries); ++at) {
      const auto [row, col] = entries[at];
      in_row[row].push_back(at);
      in_col[col].push_back(at);
      if (at < first || at >= first + count) continue;
      row_of.push_back(row - own_rows.begin);
      column_of.push_back(col);
    }
    const SamplingOptions options{c.planning, c.sections};
    const EntryList list{own_rows.end - own_rows.begin, cols, row_of, column_of};
    plan = c.is_listed ? std::make_unique<SparsePlan>(runtime, list, options)
                       : std::make_unique<SparsePlan>(runtime, row_block(whole, own_rows), options);
  }

  Table dense(int its_rows, int depth) const { return {c.type, its_rows, depth, c}; }
  Table per_entry() const {
    return {c.has_wide_entries ? fp32 : c.type, std::ssize(entries), 1, c};
  }
  EntryOutput own(Table& table) const { return table.entries(first, count); }
  double unit() const { return epsilon_of(c.type == fp64 ? fp64 : fp32); }

  Total dot(const Table& a, const Table& b, int head, std::int64_t entry, int depth) const {
    Total total;
    for (int k = 0; k < depth; ++k)
      total.add(a.at(head, entries[entry].first, k) * b.at(head, entries[entry].second, k));
    return total;
  }

  /// `value_of(entry)` times B, for one number of the result.
  template <class ValueOf>
  Total product(ValueOf value_of, const Table& b, bool is_transposed, int head, std::int64_t row,
                int k) const {
    Total total;
    for (const int at : (is_transposed ? in_col : in_row)[row])
      total.add(value_of(at) *
                b.at(head, is_transposed ? entries[at].first : entries[at].second, k));
    return total;
  }

  /// For each head and entry.
  template <class ScoreOf>
  std::vector<std::vector<double>> softmax(ScoreOf score_of) const {
    std::vector weights(c.heads, std::vector<double>(entries.size()));
    for (int head = 0; head < c.heads; ++head) {
      for (const std::vector<int>& row : in_row) {
        double sum = 0;
        for (const int at : row) sum += weights[head][at] = std::exp(score_of(head, at));
        for (const int at : row) weights[head][at] /= sum == 0 ? 1 : sum;
      }
    }
    return weights;
  }

  void check_sample(Table& a, Table& b) const {
    Table scale = per_entry().randomize(3);
    Table p = per_entry();
    const bool is_scaled = c.heads > 1;
    Sample sample{a.rows(own_rows), b.rows(own_cols), own(p), -2};
    if (is_scaled) sample.scale.emplace(own(scale)).heads = 1;
    plan->run(sample);
    p.check(first, first + count, [&](int head, std::int64_t entry, int) {
      const Total total = dot(a, b, head, entry, c.depth);
      const double factor = is_scaled ? -2 * scale.at(0, entry) : -2;
      return std::pair(factor * total.value,
                       std::abs(factor) * (c.depth + 3) * unit() * total.size);
    });
  }

  void check_multiply(Table& b, bool is_transposed, bool has_values) const {
    CAPTURE(is_transposed, has_values);
    Table values = per_entry().randomize(4);
    Table result = dense(is_transposed ? cols : rows, c.depth);
    const RowRange out = is_transposed ? own_cols : own_rows;
    Multiply multiply{
        {}, b.rows(is_transposed ? own_rows : own_cols), result.rows(out), is_transposed, 0.5};
    if (has_values) multiply.values = own(values);
    plan->run(multiply);
    result.check(out.begin, out.end, [&](int head, std::int64_t row, int k) {
      const auto value_of = [&](int at) { return has_values ? values.at(head, at) / 2 : 0.5; };
      const Total total = product(value_of, b, is_transposed, head, row, k);
      const double of_ranks = is_transposed && ranks > 1 ? ranks * epsilon_of(c.type) : 0;
      return std::pair(total.value,
                       ((total.terms + 16) * unit() + of_ranks) * total.size + of_ranks * 0x1p-14);
    });
  }

  void check_softmax() const {
    Table scores = per_entry().randomize(5);
    for (int row = 0; row < rows; row += 5) {
      for (const int at : in_row[row]) {
        if (row % 2 == 0 || at % 2 == 0) scores.set(0, at, 0, -HUGE_VAL);
      }
    }
    Table weights = per_entry();
    plan->run(Softmax{own(scores), own(weights), 3});
    const auto expected = softmax([&](int head, int at) { return 3 * scores.at(head, at); });
    weights.check(first, first + count, [&](int head, std::int64_t at, int) {
      const auto terms = static_cast<double>(in_row[entries[at].first].size());
      return std::pair(expected[head][at], (terms + 16) * unit() * expected[head][at]);
    });

    Table given = per_entry().randomize(6);
    Table gradient = per_entry();
    plan->run(SoftmaxGradient{own(weights), own(given), own(gradient), 3});
    gradient.check(first, first + count, [&](int head, std::int64_t at, int) {
      // A row of the softmax's Jacobian.
      Total total;
      const double weight = weights.at(head, at);
      total.add(3 * weight * given.at(head, at));
      for (const int other : in_row[entries[at].first])
        total.add(-3 * weight * weights.at(head, other) * given.at(head, other));
      return std::pair(total.value, (total.terms + 4) * unit() * total.size);
    });
  }

  void check_attention(Table& q, Table& k) const {
    const int width = c.depth / 2 + 8;
    const double scale = 1 / std::sqrt(c.depth + 1);
    Table v = dense(cols, width).randomize(7);
    Table weights = per_entry();
    const auto w =
        softmax([&](int head, int at) { return scale * dot(q, k, head, at, c.depth).value; });
    // Weights that the caller keeps have the caller's type.
    const double error = 200 * unit() + 2 * ranks * epsilon_of(c.type);
    const auto check = [&](const Table& result, const auto& values, const Table& b,
                           bool is_transposed) {
      const RowRange out = is_transposed ? own_cols : own_rows;
      result.check(out.begin, out.end, [&](int head, std::int64_t row, int at) {
        const auto of = [&](const auto& numbers) {
          return product([&](int entry) { return numbers[head][entry]; }, b, is_transposed, head,
                         row, at);
        };
        return std::pair(of(values).value, error * (of(values).size + of(w).size + 0x1p-6));
      });
    };
    for (const bool keeps_weights : {false, true}) {
      Table output = dense(rows, width);
      Attention attention{q.rows(own_rows), k.rows(own_cols), v.rows(own_cols),
                          output.rows(own_rows), scale};
      if (keeps_weights) attention.weights = own(weights);
      plan->run(attention);
      check(output, w, v, false);
    }

    Table given = dense(rows, width).randomize(8);
    Table dq = dense(rows, c.depth);
    Table dk = dense(cols, c.depth);
    Table dv = dense(cols, width);
    plan->run(AttentionGradient{q.rows(own_rows), k.rows(own_cols), v.rows(own_cols), own(weights),
                                given.rows(own_rows), dq.rows(own_rows), dk.rows(own_cols),
                                dv.rows(own_cols), scale});
    auto by_score = w;
    for (int head = 0; head < c.heads; ++head) {
      for (const std::vector<int>& row : in_row) {
        double mean = 0;
        for (const int at : row) mean += w[head][at] * dot(given, v, head, at, width).value;
        for (const int at : row)
          by_score[head][at] *= scale * (dot(given, v, head, at, width).value - mean);
      }
    }
    check(dq, by_score, k, false);
    check(dk, by_score, q, true);
    check(dv, w, given, true);
  }

  void check_products(Table& a, Table& b) const {
    check_sample(a, b);
    check_multiply(b, false, true);
    check_multiply(a, true, true);
  }

  Case c;
  int rows;
  int cols;
  RowRange own_rows;
  RowRange own_cols;
  std::int64_t first;
  std::int64_t count;
  int ranks;
  std::vector<std::pair<int, int>> entries;
  std::vector<std::vector<int>> in_row;
  std::vector<std::vector<int>> in_col;
  std::unique_ptr<SparsePlan> plan;
};

enum class Checks : std::uint8_t { products, all };

void check(Runtime& runtime, const Matrix& s, const Case& c, Checks checks = Checks::products) {
  CAPTURE(s.rows, s.cols, c.type, c.depth, c.heads, c.is_interleaved, c.padding, c.is_listed);
  const Problem problem(runtime, s, c);
  Table a = problem.dense(s.rows, c.depth).randomize(1);
  Table b = problem.dense(s.cols, c.depth).randomize(2);
  problem.check_products(a, b);
  if (checks == Checks::products) return;
  problem.check_multiply(b, false, false);
  problem.check_softmax();
  problem.check_attention(a, b);
}

/// Two full panels and a low one, then short and empty rows, a long one and a repeated entry.
Matrix mixed_pattern() {
  Matrix s{64, 150, {0}, {}, {}};
  std::mt19937 random(5);
  for (int row = 0; row < s.rows; ++row) {
    std::vector<int> columns;
    for (int col = 0; col < s.cols - 2; ++col) {
      const bool is_in_block = row < 43 && col % 3 == row / 16 && col < 60 + 40 * (row / 16);
      if (is_in_block ? random() % 5 > 0
                      : row >= 43 && row % 4 > 0 && (row == 50 || random() % 40 == 0))
        columns.push_back(col);
    }
    if (row == 50) columns.push_back(7);
    if (row % 7 == 0) std::ranges::shuffle(columns, random);
    s.columns.insert(s.columns.end(), columns.begin(), columns.end());
    s.row_starts.push_back(std::ssize(s.columns));
  }
  s.values.resize(s.columns.size());
  return s;
}

void operations_match_the_oracle(const Options& options) {
  Runtime runtime(options);
  const Matrix s = mixed_pattern();
  for (const int depth : {0, 1}) check(runtime, s, {.depth = depth}, Checks::all);
  check(runtime, s, {.depth = 33});
  check(runtime, s, {.depth = 72});
  check(runtime, s, {.type = fp64, .depth = 18, .padding = 2, .sections = 3}, Checks::all);
  check(runtime, s, {.type = fp64, .depth = 5, .planning = Planning::none});
  check(runtime, s, {.type = fp16, .depth = 72});
  check(runtime, s, {.type = fp16, .depth = 11, .heads = 2, .padding = 1, .sections = 2});
  check(runtime, s, {.type = fp16, .depth = 16, .has_wide_entries = true}, Checks::all);
  check(runtime, s, {.type = bf16, .depth = 16, .heads = 2, .is_listed = true}, Checks::all);
  check(runtime, s, {.type = bf16, .depth = 3, .has_wide_entries = true, .sections = 2});
  check(runtime, s,
        {.depth = 16, .heads = 3, .is_interleaved = true, .padding = 4, .is_listed = true},
        Checks::all);
  for (const Matrix& shape : {Matrix{}, Matrix{3, 0, {0, 0, 0, 0}, {}, {}},
                              Matrix{2, 5, {0, 0, 0}, {}, {}}, problems::random_mask(1, 1, 0.999)})
    check(runtime, shape, {.depth = 4, .heads = 2}, Checks::all);
}

TEST_CASE("a plan's operations match the oracle", "[sddmm][ranks]") {
  operations_match_the_oracle(on_cpu());
}
TEST_CASE("a plan's operations match the oracle on a GPU", "[sddmm][ranks][gpu]") {
  operations_match_the_oracle(on_gpu());
}

TEST_CASE("operations on large patterns match the oracle", "[sddmm]") {
  Runtime runtime(on_cpu(GENERATE(true, false)));
  check(runtime, problems::rmat(9), {.depth = 32});
  check(runtime, problems::random_mask(70, 900, 0.2), {.depth = 139, .planning = Planning::none});
  check(runtime, problems::shuffled_blocks(128, 16, 5, 0.9), {.type = fp16, .depth = 136});
}

TEST_CASE("a long row is shared by a thread block", "[sddmm][gpu]") {
  Runtime runtime(on_gpu());
  check(runtime, problems::random_mask(2, 1500, 0.9), {.depth = 4}, Checks::all);
}

TEST_CASE("warps share a wide panel, with several tiles each", "[sddmm][gpu]") {
  Runtime runtime(on_gpu());
  const Case c{.type = GENERATE(fp32, bf16), .depth = 24};
  const Problem problem(runtime, problems::random_mask(13, 900, 0.6), c);
  REQUIRE(problem.plan->facts().tiles > 24);
  Table b = problem.dense(problem.cols, c.depth).randomize(2);
  problem.check_multiply(b, false, true);
}

TEST_CASE("an infinity reaches only the results that it is a term of", "[sddmm][gpu]") {
  Runtime runtime(on_gpu());
  const Case c{.type = GENERATE(fp32, fp16), .depth = 16};
  const Problem problem(runtime, mixed_pattern(), c);
  REQUIRE(problem.plan->facts().tiles > 0);
  Table a = problem.dense(problem.rows, c.depth).randomize(1);
  Table b = problem.dense(problem.cols, c.depth).randomize(2);
  a.set(0, 20, 1, NAN);
  b.set(0, 3, 5, INFINITY);
  problem.check_products(a, b);
}

TEST_CASE("16-bit numbers round to nearest, with ties to even", "[sddmm]") {
  const auto check_all = [](auto round, int infinity) {
    using Short = decltype(round(0.F));
    const auto value = [](int bits) { return to_float(static_cast<Short>(bits)); };
    int wrong = 0;
    for (int bits = 0; bits + 1 < infinity; ++bits) {
      const float middle = value(bits) + (value(bits + 1) - value(bits)) / 2;
      wrong += round(middle) != static_cast<Short>(bits + bits % 2);
      wrong += round(std::nextafter(middle, 0.F)) != static_cast<Short>(bits);
      wrong += round(-std::nextafter(middle, INFINITY)) != static_cast<Short>(bits + 0x8001);
    }
    CHECK(wrong == 0);
    CHECK(value(infinity) == INFINITY);
    CHECK(std::isnan(to_float(round(NAN))));
  };
  check_all(to_fp16, 0x7c00);
  check_all(to_bf16, 0x7f80);
  CHECK(to_float(Fp16{1}) == 0x1p-24F);
  CHECK(to_float(Fp16{0xc100}) == -2.5F);
  CHECK(to_float(to_fp16(65519)) == 65504);
  CHECK(to_float(to_fp16(65520)) == INFINITY);
}

TEST_CASE("arrays that do not fit are refused with both sides named", "[sddmm]") {
  Runtime runtime(on_cpu());
  const SparsePlan plan(runtime, Matrix{2, 3, {0, 1, 2}, {0, 2}, {}});
  const std::vector<float> x(24);
  const std::vector<double> y(12);
  std::vector<float> out(24);
  const DenseInput a{x.data(), 2, 4};
  const DenseInput b{x.data(), 3, 4};
  const DenseOutput c{out.data(), 2, 4};
  const EntryOutput p{out.data(), 2};
  const auto refuses = [&](const char* text, const SparseOperation& operation) {
    CHECK_REFUSED(InputError, text, plan.run(operation));
  };
  refuses("A is 3 x 4, but the pattern is 2 x 3", Sample{b, b, p});
  refuses("A is 2 x 4 and B is 3 x 2", Sample{a, {x.data(), 3, 2}, p});
  refuses("B is fp64, but A is fp32", Sample{a, {y.data(), 3, 4}, p});
  refuses("P has 3 entries, but the pattern has 2", Sample{a, b, {out.data(), 3}});
  refuses("B has 2 heads, but C has 1", Multiply{{}, {x.data(), 3, 4, 2}, c});
  refuses("B is 3 x 4, but the pattern is 2 x 3, so it needs 2", Multiply{{}, b, c, true});
  refuses("C overlaps itself", Multiply{{}, b, {out.data(), 2, 4, 1, 3}});
  refuses("B and C overlap", Multiply{{}, {out.data() + 7, 3, 4}, c});
  refuses("a stride of -4", Multiply{{}, {x.data(), 3, 4, 1, -4}, c});
  refuses("B has no data", Multiply{{}, {{}, 3, 4}, c});
  refuses("V is 3 x 2 and the output is 2 x 4", Attention{a, b, {x.data(), 3, 2}, c});
  refuses("not finite", Softmax{{x.data(), 2}, p, 1e39});
  const std::vector<int> listed{0, 2};
  CHECK_REFUSED(InputError, "entry 1 is in row 2, column 2",
                SparsePlan(runtime, EntryList{2, 3, listed, listed}));
}

TEST_CASE("an input may repeat one row", "[sddmm]") {
  Runtime runtime(on_cpu());
  const std::vector<double> row{1, 2};
  std::vector<double> c(4);
  SparsePlan(runtime, Matrix{2, 3, {0, 1, 3}, {0, 2, 1}, {}}, {.sections = 2})
      .run(Multiply{EntryInput{&row[1], 3, 1, 0}, {row.data(), 3, 2, 1, 0}, {c.data(), 2, 2}});
  CHECK(c == std::vector<double>{2, 4, 4, 8});
}

#ifdef CONVOY_WITH_CUDA
TEST_CASE("attention on a GPU's arrays replays as one graph, with no copy", "[sddmm][gpu]") {
  const Variables variables{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  const SparsePlan plan(runtime, mixed_pattern());
  const bench::DeviceArray<float> ones{std::vector<float>(150 * 16, 1)};
  const bench::DeviceArray<float> output(64 * 16);
  const DenseInput keys{ones.data(), 150, 16};
  const std::vector<float> on_host(64 * 16);
  CHECK_REFUSED(InputError, "the output is in a GPU's memory, but Q is in the host's",
                plan.run(Attention{{on_host.data(), 64, 16}, keys, keys, {output.data(), 64, 16}}));

  const BoundOperation attention =
      plan.bind(Attention{{ones.data(), 64, 16}, keys, keys, {output.data(), 64, 16}});
  const Graph graph = runtime.record([&] { attention.submit(); });
  const auto replay = [&] {
    runtime.run(graph);
    runtime.wait();
    return runtime.statistics();
  };
  replay();
  const Statistics before = replay();
  const Statistics after = replay();
  CHECK(after.planned_tasks == before.planned_tasks);
  CHECK(after.gpu.graph_launches == before.gpu.graph_launches + 1);
  CHECK(after.gpu.allocations == before.gpu.allocations);
  CHECK(after.gpu.bytes_to_device - before.gpu.bytes_to_device < 4096);  // The tasks' records.
  CHECK(std::abs(output.to_host().front() - 1) < 1e-6);

  const std::vector<float> twos(150 * 16, 2);
  REQUIRE(cudaMemcpy(ones.data(), twos.data(), twos.size() * sizeof(float),
                     cudaMemcpyHostToDevice) == cudaSuccess);
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  replay();
  CHECK(std::abs(output.to_host().front() - 2) < 2e-6);
}
#endif

}  // namespace
}  // namespace convoy::testing
