// The cuBLAS and cuSOLVER calls that Convoy makes, as textbook loops on the stream. They take only
// the options that Convoy passes, so that a new one cannot be mistaken silently.
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <cmath>

#include "emulator.hpp"
#include "memory.hpp"
#include "streams.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
};

struct cusolverDnContext {
  cudaStream_t stream = nullptr;
};

namespace {

constexpr int getrf_workspace = 64;

template <class T>
struct DeviceMatrix {
  T* data;
  int stride;

  DeviceMatrix(T* address, int rows, int cols, int leading) : data(address), stride(leading) {
    if (rows == 0 || cols == 0) return;
    emulator::require_on_device(address, (std::size_t(cols - 1) * leading + rows) * sizeof(T),
                                emulator::current_device(), "a library call's operand");
  }
  T& operator()(int row, int col) const { return data[row + std::ptrdiff_t{col} * stride]; }
};

bool fits(int rows, int cols, int leading) {
  return rows >= 0 && cols >= 0 && leading >= std::max(rows, 1);
}

void factor(DeviceMatrix<double> a, int rows, int cols, DeviceMatrix<int> pivots, int& info) {
  info = 0;
  for (int k = 0; k < std::min(rows, cols); ++k) {
    int best = k;
    for (int i = k; i < rows; ++i) best = std::abs(a(i, k)) > std::abs(a(best, k)) ? i : best;
    pivots(k, 0) = best + 1;
    for (int j = 0; j < cols; ++j) std::swap(a(k, j), a(best, j));
    if (a(k, k) == 0) {
      if (info == 0) info = k + 1;
      continue;
    }
    for (int i = k + 1; i < rows; ++i) a(i, k) /= a(k, k);
    for (int j = k + 1; j < cols; ++j) {
      for (int i = k + 1; i < rows; ++i) a(i, j) -= a(i, k) * a(k, j);
    }
  }
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t transa,
                           cublasOperation_t transb, int m, int n, int k, const double* alpha,
                           const double* a, int lda, const double* b, int ldb, const double* beta,
                           double* c, int ldc) {
  if (transa != CUBLAS_OP_N || transb != CUBLAS_OP_N || *beta != 1)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (!fits(m, k, lda) || !fits(k, n, ldb) || !fits(m, n, ldc)) return CUBLAS_STATUS_INVALID_VALUE;
  const auto held = emulator::lock();
  emulator::enqueue(handle->stream, [=, scale = *alpha] {
    const DeviceMatrix left(a, m, k, lda);
    const DeviceMatrix right(b, k, n, ldb);
    const DeviceMatrix result(c, m, n, ldc);
    for (int j = 0; j < n; ++j) {
      for (int p = 0; p < k; ++p) {
        const double factor = scale * right(p, j);
        for (int i = 0; i < m; ++i) result(i, j) += left(i, p) * factor;
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDtrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                           cublasOperation_t trans, cublasDiagType_t diag, int m, int n,
                           const double* alpha, const double* a, int lda, double* b, int ldb) {
  const bool is_upper_on_right =
      side == CUBLAS_SIDE_RIGHT && uplo == CUBLAS_FILL_MODE_UPPER && diag == CUBLAS_DIAG_NON_UNIT;
  if (!is_upper_on_right || trans != CUBLAS_OP_N || *alpha != 1) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (!fits(n, n, lda) || !fits(m, n, ldb)) return CUBLAS_STATUS_INVALID_VALUE;
  const auto held = emulator::lock();
  emulator::enqueue(handle->stream, [=] {
    const DeviceMatrix upper(a, n, n, lda);
    const DeviceMatrix x(b, m, n, ldb);
    for (int j = 0; j < n; ++j) {
      for (int p = 0; p < j; ++p) {
        for (int i = 0; i < m; ++i) x(i, j) -= x(i, p) * upper(p, j);
      }
      for (int i = 0; i < m; ++i) x(i, j) /= upper(j, j);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  *handle = new cusolverDnContext;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDgetrf_bufferSize(cusolverDnHandle_t, int m, int n, double*, int lda,
                                             int* elements) {
  *elements = getrf_workspace;
  return fits(m, n, lda) ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

cusolverStatus_t cusolverDnDgetrf(cusolverDnHandle_t handle, int m, int n, double* a, int lda,
                                  double* workspace, int* pivots, int* info) {
  if (!fits(m, n, lda)) return CUSOLVER_STATUS_INVALID_VALUE;
  const auto held = emulator::lock();
  emulator::enqueue(handle->stream, [=] {
    std::fill_n(DeviceMatrix(workspace, getrf_workspace, 1, 1).data, getrf_workspace, NAN);
    factor({a, m, n, lda}, m, n, {pivots, std::min(m, n), 1, 1}, DeviceMatrix(info, 1, 1, 1)(0, 0));
  });
  return CUSOLVER_STATUS_SUCCESS;
}
