// The BLAS calls that the CPU routines make, for each number type.
#pragma once

#include "dense/matrix.hpp"

namespace convoy::dense::blas {

/// c -= a·b
template <class T>
void subtract_product(In<T> a, Oriented<T> b, View<T> c);

/// The lower triangle of c -= a·aᴴ
template <class T>
void subtract_square(In<T> a, View<T> c);

/// Whether OpenBLAS has chosen kernels that use AVX-512.
bool has_avx512();

/// While one exists, BLAS runs each call on the calling thread. StarPU's workers are the threads.
class OneThread {
 public:
  OneThread();
  ~OneThread();
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  int threads_before_;
};

}  // namespace convoy::dense::blas
