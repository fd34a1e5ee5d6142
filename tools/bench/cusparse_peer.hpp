#pragma once

#include <cusparse.h>

#include <array>
#include <memory>

#include "bench/device_array.hpp"
#include "convoy/sparse.hpp"
#include "huge_pages.hpp"

namespace convoy::bench {

/// GPU memory that is allocated anew only when it must grow, as from a caching allocator. So no
/// side's repeated runs pay for `cudaMalloc`.
template <class T>
class KeptArray {
 public:
  std::span<T> take(std::size_t size) {
    if (!array_ || size > capacity_) {
      array_.reset();
      array_ = std::make_unique<DeviceArray<T>>(size);
      capacity_ = size;
    }
    return used_ = {array_->data(), size};
  }
  std::span<T> used() const { return used_; }

  std::span<T> upload(std::span<const T> values) {
    check_status(cudaMemcpy(take(values.size()).data(), values.data(), values.size_bytes(),
                            cudaMemcpyHostToDevice),
                 "cudaMemcpy");
    check_status(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    return used_;
  }

  std::vector<T> download() const {
    std::vector<T> values;
    resize_in_huge_pages(values, used_.size());
    check_status(
        cudaMemcpy(values.data(), used_.data(), used_.size_bytes(), cudaMemcpyDeviceToHost),
        "cudaMemcpy");
    return values;
  }

 private:
  std::unique_ptr<DeviceArray<T>> array_;
  std::size_t capacity_ = 0;
  std::span<T> used_;
};

template <class Offset>
struct KeptCsr {
  KeptArray<Offset> starts;
  KeptArray<int> columns;
  KeptArray<double> values;

  void upload(const CsrMatrix<double>& matrix) {
    starts.upload(std::vector<Offset>(matrix.row_starts.begin(), matrix.row_starts.end()));
    columns.upload(matrix.columns);
    values.upload(matrix.values);
  }

  CsrMatrix<double> download(int cols) const {
    const std::vector<Offset> own = starts.download();
    return {static_cast<int>(own.size() - 1),
            cols,
            {own.begin(), own.end()},
            columns.download(),
            values.download()};
  }
};

/// A·A by cuSPARSE's generic SpGEMM, with 32-bit indices.
class CusparseSquare {
 public:
  CusparseSquare();
  ~CusparseSquare();
  CusparseSquare(const CusparseSquare&) = delete;
  CusparseSquare& operator=(const CusparseSquare&) = delete;

  /// From `a` to `c`, and waits. Throws Error if the algorithm gives up.
  void multiply(cusparseSpGEMMAlg_t algorithm);

  KeptCsr<int> a;
  KeptCsr<int> c;

 private:
  cusparseHandle_t handle_ = nullptr;
  std::array<KeptArray<char>, 3> buffers_;
};

}  // namespace convoy::bench
