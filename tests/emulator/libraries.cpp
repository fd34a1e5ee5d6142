// The cuBLAS and cuSOLVER calls that Convoy makes, as textbook loops on the stream. They take only
// the options that Convoy passes, so that a new one cannot be mistaken silently.
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <cmath>
#include <complex>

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

template <class T>
T element(DeviceMatrix<const T> matrix, cublasOperation_t op, int row, int col) {
  if (op == CUBLAS_OP_N) return matrix(row, col);
  if constexpr (!std::is_arithmetic_v<T>) {
    if (op == CUBLAS_OP_C) return std::conj(matrix(col, row));
  }
  return matrix(col, row);
}

template <class T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                    int m, int n, int k, T alpha, const T* a, int lda, const T* b, int ldb, T beta,
                    T* c, int ldc) {
  if (transa != CUBLAS_OP_N || beta != T{1}) return CUBLAS_STATUS_NOT_SUPPORTED;
  const int b_rows = transb == CUBLAS_OP_N ? k : n;
  const int b_cols = transb == CUBLAS_OP_N ? n : k;
  if (!fits(m, k, lda) || !fits(b_rows, b_cols, ldb) || !fits(m, n, ldc))
    return CUBLAS_STATUS_INVALID_VALUE;
  const auto held = emulator::lock();
  emulator::enqueue(handle->stream, [=] {
    const DeviceMatrix left(a, m, k, lda);
    const DeviceMatrix right(b, b_rows, b_cols, ldb);
    const DeviceMatrix result(c, m, n, ldc);
    for (int j = 0; j < n; ++j) {
      for (int p = 0; p < k; ++p) {
        const T factor = alpha * element(right, transb, p, j);
        for (int i = 0; i < m; ++i) result(i, j) += left(i, p) * factor;
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t trsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                    cublasOperation_t trans, cublasDiagType_t diag, int m, int n, T alpha,
                    const T* a, int lda, T* b, int ldb) {
  const bool acts_as_upper = (uplo == CUBLAS_FILL_MODE_UPPER) == (trans == CUBLAS_OP_N);
  if (side != CUBLAS_SIDE_RIGHT || !acts_as_upper || diag != CUBLAS_DIAG_NON_UNIT || alpha != T{1})
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (!fits(n, n, lda) || !fits(m, n, ldb)) return CUBLAS_STATUS_INVALID_VALUE;
  const auto held = emulator::lock();
  emulator::enqueue(handle->stream, [=] {
    const DeviceMatrix triangle(a, n, n, lda);
    const DeviceMatrix x(b, m, n, ldb);
    for (int j = 0; j < n; ++j) {
      for (int p = 0; p < j; ++p) {
        const T factor = element(triangle, trans, p, j);
        for (int i = 0; i < m; ++i) x(i, j) -= x(i, p) * factor;
      }
      for (int i = 0; i < m; ++i) x(i, j) /= element(triangle, trans, j, j);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
void factor(DeviceMatrix<T> a, int rows, int cols, DeviceMatrix<int> pivots, int& info) {
  const auto size = [](T x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); };
  info = 0;
  for (int k = 0; k < std::min(rows, cols); ++k) {
    int best = k;
    for (int i = k; i < rows; ++i) best = size(a(i, k)) > size(a(best, k)) ? i : best;
    pivots(k, 0) = best + 1;
    for (int j = 0; j < cols; ++j) std::swap(a(k, j), a(best, j));
    if (a(k, k) == T{0}) {
      if (info == 0) info = k + 1;
      continue;
    }
    for (int i = k + 1; i < rows; ++i) a(i, k) /= a(k, k);
    for (int j = k + 1; j < cols; ++j) {
      for (int i = k + 1; i < rows; ++i) a(i, j) -= a(i, k) * a(k, j);
    }
  }
}

template <class T>
cusolverStatus_t getrf(cusolverDnHandle_t handle, int m, int n, T* a, int lda, T* workspace,
                       int* pivots, int* info) {
  if (!fits(m, n, lda)) return CUSOLVER_STATUS_INVALID_VALUE;
  const auto held = emulator::lock();
  emulator::enqueue(handle->stream, [=] {
    std::fill_n(DeviceMatrix(workspace, getrf_workspace, 1, 1).data, getrf_workspace, NAN);
    factor<T>({a, m, n, lda}, m, n, {pivots, std::min(m, n), 1, 1},
              DeviceMatrix(info, 1, 1, 1)(0, 0));
  });
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T, class Native>
auto* as(Native* values) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<Native>, const T, T>*>(values);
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

#define EMULATE(letter, Native, T)                                                                 \
  cublasStatus_t cublas##letter##gemm(                                                             \
      cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,     \
      int k, const Native* alpha, const Native* a, int lda, const Native* b, int ldb,              \
      const Native* beta, Native* c, int ldc) {                                                    \
    return gemm(handle, transa, transb, m, n, k, *as<T>(alpha), as<T>(a), lda, as<T>(b), ldb,      \
                *as<T>(beta), as<T>(c), ldc);                                                      \
  }                                                                                                \
  cublasStatus_t cublas##letter##trsm(cublasHandle_t handle, cublasSideMode_t side,                \
                                      cublasFillMode_t uplo, cublasOperation_t trans,              \
                                      cublasDiagType_t diag, int m, int n, const Native* alpha,    \
                                      const Native* a, int lda, Native* b, int ldb) {              \
    return trsm(handle, side, uplo, trans, diag, m, n, *as<T>(alpha), as<T>(a), lda, as<T>(b),     \
                ldb);                                                                              \
  }                                                                                                \
  cusolverStatus_t cusolverDn##letter##getrf_bufferSize(cusolverDnHandle_t, int m, int n, Native*, \
                                                        int lda, int* elements) {                  \
    *elements = getrf_workspace;                                                                   \
    return fits(m, n, lda) ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;              \
  }                                                                                                \
  cusolverStatus_t cusolverDn##letter##getrf(cusolverDnHandle_t handle, int m, int n, Native* a,   \
                                             int lda, Native* workspace, int* pivots, int* info) { \
    return getrf(handle, m, n, as<T>(a), lda, as<T>(workspace), pivots, info);                     \
  }

EMULATE(S, float, float)
EMULATE(D, double, double)
EMULATE(C, cuComplex, std::complex<float>)
EMULATE(Z, cuDoubleComplex, std::complex<double>)
