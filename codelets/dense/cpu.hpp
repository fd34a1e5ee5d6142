// Dense linear algebra for CPU bodies: SIMD kernels where a call to BLAS would cost more than its
// work, and BLAS-3 above that.
#pragma once

#include "dense/matrix.hpp"

namespace convoy::dense::cpu {

/// c -= a·b
void subtract_product(ConstMatrix a, ConstMatrix b, Matrix c);
/// b = L⁻¹·b, where L is the lower triangle of `lu` with ones on its diagonal.
void solve_unit_lower(ConstMatrix lu, Matrix b);
/// b = U⁻¹·b, where U is the upper triangle of `lu`.
void solve_upper(ConstMatrix lu, Matrix b);
/// b = b·U⁻¹
void solve_upper_on_right(ConstMatrix lu, Matrix b);
/// LU with partial pivoting of a matrix no wider than tall. `pivots` are as LAPACK's, from 1.
/// A column with no pivot is left as it is.
void factor(Matrix a, int* pivots);
void swap_rows(Matrix a, const int* pivots, int count);

/// While one exists, BLAS runs each call on the calling thread. StarPU's workers are the threads.
class SerialBlas {
 public:
  SerialBlas();
  ~SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;

 private:
  int threads_before_;
};

}  // namespace convoy::dense::cpu
