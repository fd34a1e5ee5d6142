#include "dense/blas.hpp"

#include <cblas.h>

namespace convoy::dense::blas {
namespace {

/// CBLAS takes a complex factor by address.
template <class T>
auto as_factor(const T& value) {
  if constexpr (is_complex<T>) {
    return &value;
  } else {
    return value;
  }
}

}  // namespace

template <class T>
void subtract_product(In<T> a, Oriented<T> b, View<T> c) {
  constexpr CBLAS_TRANSPOSE ops[] = {CblasNoTrans, CblasTrans, CblasConjTrans};
  static constexpr T one{1};
  static constexpr T minus_one{-1};
  pick<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
      CblasColMajor, CblasNoTrans, ops[static_cast<int>(b.op)], c.rows(), c.cols(), a.cols(),
      as_factor(minus_one), a.data(), a.stride(), b.stored.data(), b.stored.stride(),
      as_factor(one), c.data(), c.stride());
}

template <class T>
void subtract_square(In<T> a, View<T> c) {
  pick<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk)(
      CblasColMajor, CblasLower, CblasNoTrans, c.rows(), a.cols(), -1, a.data(), a.stride(), 1,
      c.data(), c.stride());
}

#define CONVOY_INSTANTIATE(T)                                  \
  template void subtract_product(In<T>, Oriented<T>, View<T>); \
  template void subtract_square(In<T>, View<T>)
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

OneThread::OneThread() : threads_before_(openblas_get_num_threads()) {
  openblas_set_num_threads(1);
}

OneThread::~OneThread() { openblas_set_num_threads(threads_before_); }

}  // namespace convoy::dense::blas
