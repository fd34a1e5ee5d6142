// SDDMM and SpMM beside cuSPARSE. Both sides start with their plan made and their operands on the
// GPU, replay a graph of some products, and are timed from the host.
#include <cusparse.h>

#include <array>
#include <bit>
#include <filesystem>

#include "bench/comparisons.hpp"
#include "bench/device_array.hpp"
#include "convoy/io/matrix_files.hpp"
#include "convoy/sparse_plan.hpp"
#include "problems/graphs.hpp"
#include "transpose.hpp"

namespace convoy::bench {
namespace {

constexpr int repeats = 5;
/// Products between two waits, so that the latency of a wait does not hide the kernels.
constexpr int in_a_row = 20;
constexpr std::array depths{32, 128, 256};
constexpr std::array types{NumberType::fp32, NumberType::fp16, NumberType::bf16};

template <class Status>
void check(Status status) {
  check_status(status, "the comparison with cuSPARSE");
}

/// Numbers of one type on the GPU.
class GpuNumbers {
 public:
  GpuNumbers(NumberType its_type, std::int64_t size)
      : type(its_type), bytes_(std::max<std::int64_t>(size, 1) * bytes_of(type)) {}
  GpuNumbers(NumberType its_type, std::span<const float> values)
      : GpuNumbers(its_type, std::ssize(values)) {
    std::vector<std::uint16_t> halves(type == NumberType::fp32 ? 0 : values.size());
    for (std::size_t at = 0; at < halves.size(); ++at) {
      halves[at] = type == NumberType::fp16 ? static_cast<std::uint16_t>(to_fp16(values[at]))
                                            : static_cast<std::uint16_t>(to_bf16(values[at]));
    }
    check(cudaMemcpy(data(),
                     halves.empty() ? static_cast<const void*>(values.data()) : halves.data(),
                     values.size() * bytes_of(type), cudaMemcpyHostToDevice));
  }

  char* data() const { return bytes_.data(); }
  cudaDataType cuda_type() const {
    return type == NumberType::fp32   ? CUDA_R_32F
           : type == NumberType::fp16 ? CUDA_R_16F
                                      : CUDA_R_16BF;
  }

  void fill(std::int64_t count, int byte) const {
    check(cudaMemset(data(), byte, count * bytes_of(type)));
    check(cudaDeviceSynchronize());
  }

  /// Some thousands of the first `count`, evenly spaced.
  std::vector<float> some(std::int64_t count) const {
    const std::int64_t step = count / 8192 | 1;
    const std::size_t size = bytes_of(type);
    std::vector<std::uint32_t> words((count + step - 1) / step);
    check(cudaMemcpy2D(words.data(), 4, data(), step * size, size, words.size(),
                       cudaMemcpyDeviceToHost));
    std::vector<float> values;
    values.reserve(words.size());
    for (const std::uint32_t word : words) {
      values.push_back(type == NumberType::fp32   ? std::bit_cast<float>(word)
                       : type == NumberType::fp16 ? to_float(static_cast<Fp16>(word))
                                                  : to_float(static_cast<Bf16>(word)));
    }
    return values;
  }

  NumberType type;

 private:
  DeviceArray<char> bytes_;
};

/// Random numbers. The dense operands repeat a short run of them, which no cache can tell.
struct Operands {
  Operands(NumberType type, const CsrMatrix<float>& s, const CsrMatrix<float>& transpose)
      : size(std::int64_t{depths.back()} * std::max(s.rows, s.cols)),
        a(type, size),
        b(type, size),
        values(type, s.values),
        transposed_values(type, transpose.values),
        result(type, std::max(size, std::ssize(s.values))) {
    for (const auto& [to, run] : {std::pair{&a, 500'009L}, {&b, 400'009L}}) {
      const GpuNumbers noise(type, problems::signed_noise(run, run));
      for (std::int64_t at = 0; at < size; at += run) {
        check(cudaMemcpy(to->data() + at * bytes_of(type), noise.data(),
                         std::min(run, size - at) * bytes_of(type), cudaMemcpyDeviceToDevice));
      }
      check(cudaDeviceSynchronize());
    }
  }

  std::int64_t size;
  GpuNumbers a;
  GpuNumbers b;
  GpuNumbers values;
  GpuNumbers transposed_values;
  GpuNumbers result;
};

struct DevicePattern {
  explicit DevicePattern(const CsrMatrix<float>& s)
      : rows(s.rows),
        cols(s.cols),
        entries(std::ssize(s.columns)),
        starts(std::vector<int>(s.row_starts.begin(), s.row_starts.end())),
        columns(s.columns),
        row_of(rows_of_entries(s)) {}

  static std::vector<int> rows_of_entries(const CsrMatrix<float>& s) {
    std::vector<int> rows;
    for (int row = 0; row < s.rows; ++row) rows.resize(s.row_starts[row + 1], row);
    return rows;
  }

  int rows;
  int cols;
  std::int64_t entries;
  DeviceArray<int> starts;
  DeviceArray<int> columns;
  DeviceArray<int> row_of;
};

struct Timing {
  double seconds = INFINITY;
  std::vector<float> results = {};
};

class Cusparse {
 public:
  Cusparse() {
    check(cusparseCreate(&handle_));
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cusparseSetStream(handle_, stream_));
  }
  ~Cusparse() {
    cusparseDestroy(handle_);
    cudaStreamDestroy(stream_);
  }
  Cusparse(const Cusparse&) = delete;
  Cusparse& operator=(const Cusparse&) = delete;

  Timing sample(const DevicePattern& s, const Operands& operands, int depth) const {
    const Dense a = dense(operands.a, s.rows, depth, CUSPARSE_ORDER_ROW);
    const Dense b = dense(operands.b, depth, s.cols, CUSPARSE_ORDER_COL);
    const Sparse p = sparse(s, operands.result, false);
    Timing best;
    try_algorithm(cusparseSDDMM_bufferSize, cusparseSDDMM_preprocess, cusparseSDDMM,
                  operands.result, s.entries, best, [&](auto function, auto last) {
                    return function(handle_, plain, plain, &one, a.get(), b.get(), &zero, p.get(),
                                    CUDA_R_32F, CUSPARSE_SDDMM_ALG_DEFAULT, last);
                  });
    return best;
  }

  /// With the fastest of its algorithms, in either format.
  Timing multiply(const DevicePattern& s, const GpuNumbers& values, const Operands& operands,
                  int depth) const {
    const Dense b = dense(operands.b, s.cols, depth, CUSPARSE_ORDER_ROW);
    const Dense c = dense(operands.result, s.rows, depth, CUSPARSE_ORDER_ROW);
    Timing best;
    for (const auto algorithm : {CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3,
                                 CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_COO_ALG4}) {
      const Sparse a = sparse(s, values, algorithm == CUSPARSE_SPMM_COO_ALG4);
      try_algorithm(cusparseSpMM_bufferSize, cusparseSpMM_preprocess, cusparseSpMM, operands.result,
                    std::int64_t{s.rows} * depth, best, [&](auto function, auto last) {
                      return function(handle_, plain, plain, &one, a.get(), b.get(), &zero, c.get(),
                                      CUDA_R_32F, algorithm, last);
                    });
    }
    return best;
  }

 private:
  using Dense = std::unique_ptr<cusparseDnMatDescr, decltype(&cusparseDestroyDnMat)>;
  using Sparse = std::unique_ptr<cusparseSpMatDescr, decltype(&cusparseDestroySpMat)>;
  static constexpr auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  static constexpr float one = 1;
  static constexpr float zero = 0;

  static Dense dense(const GpuNumbers& numbers, int rows, int cols, cusparseOrder_t order) {
    cusparseDnMatDescr_t matrix = nullptr;
    check(cusparseCreateDnMat(&matrix, rows, cols, order == CUSPARSE_ORDER_ROW ? cols : rows,
                              numbers.data(), numbers.cuda_type(), order));
    return {matrix, cusparseDestroyDnMat};
  }

  static Sparse sparse(const DevicePattern& s, const GpuNumbers& values, bool is_list) {
    cusparseSpMatDescr_t matrix = nullptr;
    constexpr auto index = CUSPARSE_INDEX_32I;
    check(is_list ? cusparseCreateCoo(&matrix, s.rows, s.cols, s.entries, s.row_of.data(),
                                      s.columns.data(), values.data(), index,
                                      CUSPARSE_INDEX_BASE_ZERO, values.cuda_type())
                  : cusparseCreateCsr(&matrix, s.rows, s.cols, s.entries, s.starts.data(),
                                      s.columns.data(), values.data(), index, index,
                                      CUSPARSE_INDEX_BASE_ZERO, values.cuda_type()));
    return {matrix, cusparseDestroySpMat};
  }

  /// An algorithm that lacks the type is passed over, and so is one that is far behind the best.
  template <class Size, class Step, class Call>
  void try_algorithm(Size buffer_size, Step preprocess, Step product, const GpuNumbers& result,
                     std::int64_t count, Timing& best, Call call) const {
    std::size_t bytes = 0;
    if (call(buffer_size, &bytes) == CUSPARSE_STATUS_NOT_SUPPORTED) return;
    const DeviceArray<char> buffer(bytes + 1);
    result.fill(count, 0);
    if (const auto status = call(preprocess, buffer.data());
        status != CUSPARSE_STATUS_NOT_SUPPORTED)
      check(status);
    if (call(product, buffer.data()) == CUSPARSE_STATUS_NOT_SUPPORTED) return;
    check(cudaStreamSynchronize(stream_));
    const auto time = [&](int times, const auto& start) {
      return cli::fastest_of(times, [&] {
        start();
        check(cudaStreamSynchronize(stream_));
      });
    };
    if (time(2, [&] { check(call(product, buffer.data())); }) > 2 * best.seconds + 50e-6) return;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed));
    for (int turn = 0; turn < in_a_row; ++turn) check(call(product, buffer.data()));
    check(cudaStreamEndCapture(stream_, &graph));
    check(cudaGraphInstantiate(&replay, graph, 0));
    const double seconds =
        time(repeats, [&] { check(cudaGraphLaunch(replay, stream_)); }) / in_a_row;
    cudaGraphExecDestroy(replay);
    cudaGraphDestroy(graph);
    best.seconds = std::min(best.seconds, seconds);
    if (best.results.empty()) best.results = result.some(count);
  }

  cusparseHandle_t handle_ = nullptr;
  cudaStream_t stream_ = nullptr;
};

Timing time_convoy(Runtime& runtime, const SparsePlan& plan, const SparseOperation& operation,
                   const GpuNumbers& result, std::int64_t count) {
  result.fill(count, 0xff);
  double seconds = 0;
  {
    const BoundOperation bound = plan.bind(operation);
    const Graph graph = runtime.record([&] {
      for (int turn = 0; turn < in_a_row; ++turn) bound.submit();
    });
    seconds = cli::fastest_of(repeats, [&] {
      runtime.run(graph);
      runtime.wait();
    });
  }
  return {seconds / in_a_row, result.some(count)};
}

/// The norm of the difference over that of cuSPARSE's results.
double difference(const Timing& ours, const Timing& theirs) {
  double errors = 0;
  double squares = 1e-300;
  for (std::size_t at = 0; at < theirs.results.size(); ++at) {
    errors += std::pow(ours.results[at] - theirs.results[at], 2);
    squares += std::pow(theirs.results[at], 2);
  }
  return std::sqrt(errors / squares);
}

class Comparison {
 public:
  Comparison(cli::Report& report, bool is_sampling) : report_(report), is_sampling_(is_sampling) {
    report.count(runtime_);
    report.line("Microseconds for cuSPARSE / Convoy");
  }

  void run(const std::vector<std::string>& files) {
    for (const auto& [name, make] : problems::standard_patterns()) add(name, make());
    for (const std::string& file : files) {
      add(std::filesystem::path(file).filename(),
          io::to_csr(io::read_matrix(file, [](const std::string&) {})));
    }
    report_.line(fmt::format("The largest relative difference in fp32 is {:.1e}", worst_in_fp32_));
    conclude(report_, ratios_);
  }

 private:
  void add(const std::string& name, const CsrMatrix<double>& pattern) {
    const CsrMatrix<float> s{pattern.rows, pattern.cols, pattern.row_starts, pattern.columns,
                             problems::signed_noise(pattern.columns.size(), 0)};
    // cuSPARSE gets the transpose ready made, with its values in order, at no charge.
    const CsrMatrix<float> transpose = transposed(s);
    const DevicePattern on_gpu(s);
    const DevicePattern transpose_on_gpu(transpose);
    const SparsePlan plan(runtime_, s, {.sections = 1});
    std::map<std::string, std::string> lines;
    for (const NumberType type : types) {
      const Operands operands(type, s, transpose);
      const auto input = [&](const GpuNumbers& numbers) {
        return Numbers<const void>(numbers.data(), type);
      };
      const Numbers<void> output(operands.result.data(), type);
      for (const int depth : depths) {
        const auto compare = [&](const char* what, const Timing& theirs, std::int64_t count,
                                 const SparseOperation& operation) {
          const Timing ours = time_convoy(runtime_, plan, operation, operands.result, count);
          lines[fmt::format("{:<20.19} {:<11} K {:>3}", name, what, depth)] +=
              note(fmt::format("{}/{}/K{}", what, name, depth), what, type, ours, theirs);
        };
        const DenseInput of_columns{input(operands.b), s.cols, depth};
        if (is_sampling_) {
          compare("sddmm", cusparse_.sample(on_gpu, operands, depth), on_gpu.entries,
                  Sample{{input(operands.a), s.rows, depth}, of_columns, {output, on_gpu.entries}});
          continue;
        }
        const EntryInput values{input(operands.values), on_gpu.entries};
        compare("spmm", cusparse_.multiply(on_gpu, operands.values, operands, depth),
                std::int64_t{s.rows} * depth,
                Multiply{values, of_columns, {output, s.rows, depth}});
        compare(
            "transposed",
            cusparse_.multiply(transpose_on_gpu, operands.transposed_values, operands, depth),
            std::int64_t{s.cols} * depth,
            Multiply{values, {input(operands.b), s.rows, depth}, {output, s.cols, depth}, true});
      }
    }
    for (const auto& [label, cells] : lines) report_.line(label + cells);
  }

  std::string note(const std::string& label, const char* what, NumberType type, const Timing& ours,
                   const Timing& theirs) {
    const double error = difference(ours, theirs);
    // cuSPARSE rounds a long row's partial sums to the short type.
    const double allowed = type == NumberType::fp32 ? 2e-5 : type == NumberType::fp16 ? 5e-3 : 4e-2;
    if (type == NumberType::fp32) worst_in_fp32_ = std::max(worst_in_fp32_, error);
    if (!(error <= allowed)) {
      throw Error(
          fmt::format("{} in {} differs from cuSPARSE's by {:.1e}", label, name_of(type), error));
    }
    keep(report_, fmt::format("microseconds/{}/{}/convoy", label, name_of(type)),
         1e6 * ours.seconds);
    if (std::isfinite(theirs.seconds)) {
      keep(report_, fmt::format("microseconds/{}/{}/cusparse", label, name_of(type)),
           1e6 * theirs.seconds);
      ratios_[fmt::format("{} in {} against cuSPARSE", what, name_of(type))].push_back(
          theirs.seconds / ours.seconds);
    }
    return fmt::format("   {} {:>6.1f} /{:>6.1f}", name_of(type), 1e6 * theirs.seconds,
                       1e6 * ours.seconds);
  }

  Runtime runtime_{{.device = Device::cuda}};
  Cusparse cusparse_;
  cli::Report& report_;
  bool is_sampling_;
  Ratios ratios_;
  double worst_in_fp32_ = 0;
};

}  // namespace

void compare_sampling_on_gpu(const std::vector<std::string>& files, cli::Report& report) {
  Comparison(report, true).run(files);
}

void compare_spmm_on_gpu(const std::vector<std::string>& files, cli::Report& report) {
  Comparison(report, false).run(files);
}

}  // namespace convoy::bench
