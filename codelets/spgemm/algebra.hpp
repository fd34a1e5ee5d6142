// How a product's sums are made, and which of them are kept. One text serves cores and GPUs.
#pragma once

#include <cstdint>

#include "dense/scalar.hpp"

namespace convoy::spgemm {

/// In the order of `Semiring`.
enum class Algebra : std::uint8_t { plus_times, min_plus, or_and, plus_pair };

/// What becomes of the entries that the mask has. With `none`, the mask's operands are ignored.
enum class Masking : std::uint8_t { none, keep, drop };

struct Rules {
  Masking masking = Masking::none;
  Algebra algebra = Algebra::plus_times;
};

template <class T>
CONVOY_HOST_DEVICE T empty_sum([[maybe_unused]] Algebra algebra) {
  if constexpr (dense::is_complex<T>) {
    return T{0};
  } else {
    return algebra == Algebra::min_plus ? static_cast<T>(INFINITY) : T{0};
  }
}

/// A GPU is told what to fuse, or each kernel could round in its own way.
template <class T>
CONVOY_HOST_DEVICE T add_product([[maybe_unused]] Algebra algebra, T sum, T a, T b) {
  if constexpr (dense::is_complex<T>) {
#ifdef __CUDA_ARCH__
    return {fma(-a.im, b.im, fma(a.re, b.re, sum.re)), fma(a.im, b.re, fma(a.re, b.im, sum.im))};
#else
    return sum + a * b;
#endif
  } else {
#ifdef __CUDA_ARCH__
    if (algebra == Algebra::plus_times) return fma(a, b, sum);
#else
    if (algebra == Algebra::plus_times) return sum + a * b;
#endif
    if (algebra == Algebra::min_plus) return a + b < sum ? a + b : sum;
    if (algebra == Algebra::or_and) return a != 0 && b != 0 ? T{1} : sum;
    return sum + 1;
  }
}

}  // namespace convoy::spgemm
