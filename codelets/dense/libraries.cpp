#include "dense/libraries.hpp"

#include <cublas_v2.h>
#include <cusolverDn.h>

#include "convoy/detail/status.hpp"

namespace convoy::dense::libraries {
namespace {

using detail::check_status;

template <class T>
auto* native(T* values) {
  using Plain = std::remove_const_t<T>;
  using Native = decltype(pick<Plain>(0.0F, 0.0, cuComplex{}, cuDoubleComplex{}));
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Native, Native>*>(values);
}

cublasOperation_t operation(Op op) {
  constexpr cublasOperation_t operations[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};
  return operations[static_cast<int>(op)];
}

template <class T>
constexpr T one{1};
template <class T>
constexpr T minus_one{-1};

}  // namespace

template <class T>
void subtract_product(CudaLibraries& libraries, In<T> a, Oriented<T> b, View<T> c, Wanted wanted) {
  // Two calls do three quarters of the whole. Smaller ones would no longer fill the GPU.
  if (const int half = c.cols() / 2; wanted == Wanted::lower && half >= 256) {
    subtract_product(libraries, a, b.part(0, 0, a.cols(), half), cols_of(c, 0, half), Wanted::all);
    a = a.part(half, 0, a.rows() - half, a.cols());
    b = b.part(0, half, a.cols(), c.cols() - half);
    c = c.part(half, half, a.rows(), b.cols());
  }
  check_status(pick<T>(cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm)(
                   libraries.cublas(), CUBLAS_OP_N, operation(b.op), c.rows(), c.cols(), a.cols(),
                   native(&minus_one<T>), native(a.data()), a.stride(), native(b.stored.data()),
                   b.stored.stride(), native(&one<T>), native(c.data()), c.stride()),
               "cuBLAS's gemm");
}

template <class T>
void solve_on_right(CudaLibraries& libraries, Triangle<T> t, View<T> b) {
  const bool is_stored_upper = (t.half == Half::upper) == t.matrix.is_plain();
  check_status(
      pick<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm)(
          libraries.cublas(), CUBLAS_SIDE_RIGHT,
          is_stored_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER, operation(t.matrix.op),
          t.diagonal == Diagonal::ones ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, b.rows(),
          b.cols(), native(&one<T>), native(t.matrix.stored.data()), t.matrix.stored.stride(),
          native(b.data()), b.stride()),
      "cuBLAS's trsm");
}

template <class T>
void factor_lu(CudaLibraries& libraries, View<T> a, int* rows) {
  int elements = 0;
  check_status(
      pick<T>(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize, cusolverDnCgetrf_bufferSize,
              cusolverDnZgetrf_bufferSize)(libraries.cusolver(), a.rows(), a.cols(),
                                           native(a.data()), a.stride(), &elements),
      "cuSOLVER's getrf_bufferSize");
  auto* work = static_cast<T*>(libraries.workspace((elements + 1UL) * sizeof(T)));
  // Its report of a zero pivot goes unread: the caller looks at the diagonal itself.
  auto* info = reinterpret_cast<int*>(work + elements);
  check_status(pick<T>(cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf)(
                   libraries.cusolver(), a.rows(), a.cols(), native(a.data()), a.stride(),
                   native(work), rows, info),
               "cuSOLVER's getrf");
}

#define CONVOY_INSTANTIATE(T)                                                          \
  template void subtract_product(CudaLibraries&, In<T>, Oriented<T>, View<T>, Wanted); \
  template void solve_on_right(CudaLibraries&, Triangle<T>, View<T>);                  \
  template void factor_lu(CudaLibraries&, View<T>, int*)
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::dense::libraries
