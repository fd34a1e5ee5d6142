#include <cusparse.h>

#include <deque>

#include "bench/device_array.hpp"
#include "bench/product_peers.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {
namespace {

class Square {
 public:
  Square(cusparseHandle_t handle, const CsrMatrix<double>& a, const std::vector<int>& given)
      : handle_(handle),
        a_starts_(given),
        a_columns_(a.columns),
        a_values_(a.values),
        starts(given.size()) {
    describe(a_, a, std::ssize(a.values), a_starts_.data(), a_columns_.data(), a_values_.data());
    describe(c_, a, 0, starts.data(), nullptr, nullptr);
    check_status(cusparseSpGEMM_createDescr(&plan_), "cusparseSpGEMM_createDescr");
  }
  ~Square() {
    cusparseSpGEMM_destroyDescr(plan_);
    cusparseDestroySpMat(a_);
    cusparseDestroySpMat(c_);
  }
  Square(const Square&) = delete;
  Square& operator=(const Square&) = delete;

  void multiply(cusparseSpGEMMAlg_t algorithm) {
    const auto call = [&](auto function, auto... rest) {
      constexpr auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
      check_status(function(handle_, plain, plain, &one, a_, a_, &zero, c_, CUDA_R_64F, algorithm,
                            plan_, rest...),
                   "cuSPARSE's SpGEMM");
    };
    std::size_t bytes = 0;
    call(cusparseSpGEMM_workEstimation, &bytes, nullptr);
    call(cusparseSpGEMM_workEstimation, &bytes, buffers_.emplace_back(bytes).data());
    if (algorithm == CUSPARSE_SPGEMM_DEFAULT) {
      call(cusparseSpGEMM_compute, &bytes, nullptr);
    } else {
      constexpr float chunk = 0.2F;
      std::size_t for_estimate = 0;
      call(cusparseSpGEMM_estimateMemory, chunk, &for_estimate, nullptr, nullptr);
      call(cusparseSpGEMM_estimateMemory, chunk, &for_estimate,
           buffers_.emplace_back(for_estimate).data(), &bytes);
    }
    call(cusparseSpGEMM_compute, &bytes, buffers_.emplace_back(bytes).data());
    std::int64_t sizes[3] = {};
    check_status(cusparseSpMatGetSize(c_, &sizes[0], &sizes[1], &sizes[2]), "cusparseSpMatGetSize");
    check_status(cusparseCsrSetPointers(c_, starts.data(), columns.emplace_back(sizes[2]).data(),
                                        values.emplace_back(sizes[2]).data()),
                 "cusparseCsrSetPointers");
    call(cusparseSpGEMM_copy);
    check_status(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  }

 private:
  static constexpr double one = 1;
  static constexpr double zero = 0;

  static void describe(cusparseSpMatDescr_t& matrix, const CsrMatrix<double>& shape,
                       std::int64_t entries, int* row_starts, int* indices, double* numbers) {
    check_status(cusparseCreateCsr(&matrix, shape.rows, shape.cols, entries, row_starts, indices,
                                   numbers, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                   CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F),
                 "cusparseCreateCsr");
  }

  cusparseHandle_t handle_;
  DeviceArray<int> a_starts_;
  DeviceArray<int> a_columns_;
  DeviceArray<double> a_values_;
  cusparseSpMatDescr_t a_ = nullptr;
  cusparseSpMatDescr_t c_ = nullptr;
  cusparseSpGEMMDescr_t plan_ = nullptr;
  std::deque<DeviceArray<char>> buffers_;

 public:
  // The result.
  DeviceArray<int> starts;
  std::deque<DeviceArray<int>> columns;
  std::deque<DeviceArray<double>> values;
};

ProductRun run(cusparseHandle_t handle, const CsrMatrix<double>& a, cusparseSpGEMMAlg_t algorithm,
               double& on_device) {
  const std::vector<int> a_starts(a.row_starts.begin(), a.row_starts.end());
  const cli::Stopwatch clock;
  Square square(handle, a, a_starts);
  on_device = cli::seconds_of([&] { square.multiply(algorithm); });
  const std::vector<int> starts = square.starts.to_host();
  const std::vector<int> columns = square.columns.front().to_host();
  const std::vector<double> values = square.values.front().to_host();
  return {clock.seconds(),
          Fingerprint::of(a.rows, starts.data(), starts.data() + 1, columns.data(), values.data())};
}

}  // namespace

ProductRun multiply_with_cusparse(const ProductProblem& problem, double& on_device) {
  static cusparseHandle_t handle = nullptr;
  if (handle == nullptr) check_status(cusparseCreate(&handle), "cusparseCreate");
  try {
    return run(handle, problem.a, CUSPARSE_SPGEMM_DEFAULT, on_device);
  } catch (const Error&) {  // Its fastest algorithm gives up on many products.
    return run(handle, problem.a, CUSPARSE_SPGEMM_ALG3, on_device);
  }
}

}  // namespace convoy::bench
