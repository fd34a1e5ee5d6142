// Convoy's and MKL's sides of the comparisons of SDDMM and SpMM. peers/compare_sddmm.py and
// compare_spmm.py time PyTorch in the same way.
#include <algorithm>
#include <cmath>
#include <memory>

#include "bench/comparisons.hpp"
#include "bench/mkl.hpp"
#include "cli/dense_rows.hpp"
#include "convoy/cuda_libraries.hpp"
#include "problems/graphs.hpp"

namespace convoy::bench {
namespace {

using Rows = cli::OwnRows<float>;

constexpr int min_calls = 3;
constexpr int max_calls = 30;
constexpr double seconds_for_calls = 0.15;
constexpr SamplingOptions for_one_call{.planning = Planning::none, .borrows_pattern = true};

Rows random_rows(std::int64_t count, int depth, std::uint64_t seed) {
  Rows rows(1, count, depth);
  std::ranges::copy(problems::signed_noise(count * depth, seed), rows.numbers().begin());
  return rows;
}

struct Problem {
  explicit Problem(const std::vector<std::string>& arguments)
      : depth(arguments.size() == 2 ? std::stoi(arguments[1]) : 0) {
    if (depth < 1) throw UsageError("give a pattern and a depth");
    s = io::to_csr(io::read_matrix(arguments[0], [](const std::string&) {}));
  }

  int depth;
  CsrMatrix<double> s;
};

/// Times the fastest call, and checks some thousands of its results, evenly spaced.
template <class Call, class Expected>
void time_calls(cli::Report& report, const std::string& name, std::span<float> results,
                Expected expected, Call call) {
  std::ranges::fill(results, NAN);
  const cli::Stopwatch clock;
  double fastest = INFINITY;
  for (int calls = 0;
       calls < min_calls || (calls < max_calls && clock.seconds() < seconds_for_calls); ++calls)
    fastest = std::min(fastest, cli::seconds_of(call));
  for (std::size_t at = 0; at < results.size(); at += results.size() / 4096 | 1U) {
    const auto [value, terms] = expected(static_cast<std::int64_t>(at));
    if (!(std::abs(results[at] - value) <= 1e-6 * static_cast<double>(terms)))
      throw Error("the product is wrong in the run '" + name + "'");
  }
  report.line(fmt::format("{:<12}{:.6f} s", name, fastest));
  report.set("seconds/" + name, fastest);
}

/// The matrix in MKL's hands, analysed for many products of one depth.
class MklProduct {
 public:
  MklProduct(const CsrMatrix<double>& s, std::span<const float> values, int depth, int threads)
      : starts_(s.row_starts.begin(), s.row_starts.end()), depth_(depth) {
    from_mkl<void(int)>("MKL_Set_Num_Threads")(threads);
    check_status(
        from_mkl<int(void**, int, int, int, const int*, const int*, const int*, const float*)>(
            "mkl_sparse_s_create_csr")(&handle_, 0, s.rows, s.cols, starts_.data(),
                                       starts_.data() + 1, s.columns.data(), values.data()),
        "mkl_sparse_s_create_csr");
  }
  ~MklProduct() { destroy_(handle_); }
  MklProduct(const MklProduct&) = delete;
  MklProduct& operator=(const MklProduct&) = delete;

  /// MKL may decline a hint, and then goes on without it.
  void optimize() const {
    from_mkl<int(void*, int, Description, int, int, int)>("mkl_sparse_set_mm_hint")(
        handle_, not_transposed, {}, row_major, depth_, 100'000);
    from_mkl<int(void*)>("mkl_sparse_optimize")(handle_);
  }
  void multiply(const float* b, float* c) const {
    check_status(
        multiply_(not_transposed, 1, handle_, {}, row_major, b, depth_, depth_, 0, c, depth_),
        "mkl_sparse_s_mm");
  }

 private:
  struct Description {
    int type = 20;  // General.
    int fill = 42;
    int diagonal = 50;
  };
  using Multiplication = int(int, float, void*, Description, int, const float*, int, int, float,
                             float*, int);
  static constexpr int not_transposed = 10;
  static constexpr int row_major = 101;

  int (*destroy_)(void*) = from_mkl<int(void*)>("mkl_sparse_destroy");
  Multiplication* multiply_ = from_mkl<Multiplication>("mkl_sparse_s_mm");
  std::vector<int> starts_;
  int depth_;
  void* handle_ = nullptr;
};

/// With the first call, which finishes the plan, timed apart.
template <class Time>
void time_convoy(Runtime& runtime, const CsrMatrix<double>& s, const SparseOperation& operation,
                 cli::Report& report, Time time) {
  time("single_call", [&] { SparsePlan(runtime, s, for_one_call).run(operation); });
  const cli::Stopwatch planning;
  const SparsePlan plan(runtime, s);
  plan.bind(operation);
  report.set("seconds/plan", planning.seconds());
  time("kept_plan", [&] { plan.run(operation); });
}

}  // namespace

void time_sampling(const std::vector<std::string>& arguments, cli::Report& report) {
  const Problem problem(arguments);
  const CsrMatrix<double>& s = problem.s;
  Rows a = random_rows(s.rows, problem.depth, 0);
  Rows b = random_rows(s.cols, problem.depth, std::uint64_t{1} << 40U);
  Rows p(1, std::ssize(s.columns), 1);
  const auto expected = [&](std::int64_t at) {
    const std::int64_t row = std::ranges::upper_bound(s.row_starts, at) - s.row_starts.begin() - 1;
    double sum = 0;
    for (int k = 0; k < problem.depth; ++k) sum += double{a.row(row)[k]} * b.row(s.columns[at])[k];
    return std::pair(sum, problem.depth);
  };
  Runtime runtime({.device = Device::cpu});
  time_convoy(runtime, s, Sample{a.array(), b.array(), {p.numbers().data(), p.rows()}}, report,
              [&](const char* name, const auto& call) {
                time_calls(report, name, p.numbers(), expected, call);
              });
}

void time_spmm(const std::vector<std::string>& arguments, cli::Report& report) {
  const Problem problem(arguments);
  const CsrMatrix<double>& s = problem.s;
  const std::vector<float> values = problems::signed_noise(s.columns.size(), 0);
  Rows b = random_rows(s.cols, problem.depth, std::uint64_t{1} << 40U);
  Rows c(1, s.rows, problem.depth);
  const auto expected = [&](std::int64_t at) {
    const std::int64_t row = at / problem.depth;
    double sum = 0;
    for (auto entry = s.row_starts[row]; entry < s.row_starts[row + 1]; ++entry)
      sum += double{values[entry]} * b.row(s.columns[entry])[at % problem.depth];
    return std::pair(sum, s.row_starts[row + 1] - s.row_starts[row]);
  };
  const auto time = [&](const char* name, const auto& call) {
    time_calls(report, name, c.numbers(), expected, call);
  };
  int threads = 0;
  {
    Runtime runtime({.device = Device::cpu});
    threads = runtime.machine().cpu_workers;
    const EntryInput entries{values.data(), std::ssize(values)};
    time_convoy(runtime, s, Multiply{entries, b.array(), c.array()}, report, time);
  }
  const MklProduct mkl(s, values, problem.depth, threads);
  const auto multiply = [&] { mkl.multiply(b.numbers().data(), c.numbers().data()); };
  time("mkl", multiply);
  mkl.optimize();
  time("mkl_optimized", multiply);
}

}  // namespace convoy::bench
