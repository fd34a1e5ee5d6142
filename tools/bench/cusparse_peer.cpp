#include "bench/cusparse_peer.hpp"

#include <memory>

namespace convoy::bench {
namespace {

auto described(int size, std::int64_t entries, int* starts, int* columns, double* values) {
  cusparseSpMatDescr_t matrix = nullptr;
  check_status(
      cusparseCreateCsr(&matrix, size, size, entries, starts, columns, values, CUSPARSE_INDEX_32I,
                        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F),
      "cusparseCreateCsr");
  return std::shared_ptr<cusparseSpMatDescr>(matrix, cusparseDestroySpMat);
}

}  // namespace

CusparseSquare::CusparseSquare() { check_status(cusparseCreate(&handle_), "cusparseCreate"); }
CusparseSquare::~CusparseSquare() { cusparseDestroy(handle_); }

void CusparseSquare::multiply(cusparseSpGEMMAlg_t algorithm) {
  const auto size = static_cast<int>(a.starts.used().size() - 1);
  const auto factor = described(size, std::ssize(a.values.used()), a.starts.used().data(),
                                a.columns.used().data(), a.values.used().data());
  const auto result = described(size, 0, c.starts.take(size + 1UL).data(), nullptr, nullptr);
  cusparseSpGEMMDescr_t plan = nullptr;
  check_status(cusparseSpGEMM_createDescr(&plan), "cusparseSpGEMM_createDescr");
  const std::shared_ptr<cusparseSpGEMMDescr> owned_plan(plan, cusparseSpGEMM_destroyDescr);

  const auto call = [&](auto function, auto... rest) {
    constexpr auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    static constexpr double one = 1;
    static constexpr double zero = 0;
    check_status(function(handle_, plain, plain, &one, factor.get(), factor.get(), &zero,
                          result.get(), CUDA_R_64F, algorithm, plan, rest...),
                 "cuSPARSE's SpGEMM");
  };
  std::size_t bytes = 0;
  call(cusparseSpGEMM_workEstimation, &bytes, nullptr);
  call(cusparseSpGEMM_workEstimation, &bytes, buffers_[0].take(bytes).data());
  if (algorithm == CUSPARSE_SPGEMM_DEFAULT) {
    call(cusparseSpGEMM_compute, &bytes, nullptr);
  } else {
    constexpr float chunk = 0.2F;
    std::size_t for_estimate = 0;
    call(cusparseSpGEMM_estimateMemory, chunk, &for_estimate, nullptr, nullptr);
    call(cusparseSpGEMM_estimateMemory, chunk, &for_estimate, buffers_[1].take(for_estimate).data(),
         &bytes);
  }
  call(cusparseSpGEMM_compute, &bytes, buffers_[2].take(bytes).data());
  std::int64_t sizes[3] = {};
  check_status(cusparseSpMatGetSize(result.get(), &sizes[0], &sizes[1], &sizes[2]),
               "cusparseSpMatGetSize");
  check_status(
      cusparseCsrSetPointers(result.get(), c.starts.used().data(), c.columns.take(sizes[2]).data(),
                             c.values.take(sizes[2]).data()),
      "cusparseCsrSetPointers");
  call(cusparseSpGEMM_copy);
  check_status(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

}  // namespace convoy::bench
