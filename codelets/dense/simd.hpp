// The innermost loops of the CPU routines, in the best instruction set that the processor has.
#pragma once

#include "dense/matrix.hpp"

namespace convoy::dense::cpu {

/// The size of triangle at which the recursions end.
inline constexpr int leaf = 8;

template <class T>
struct Loops {
  /// c -= a·b, without packing. With Wanted::lower it skips most of what lies above the diagonal.
  void (*subtract_product)(const View<const T>& a, const Oriented<T>& b, const View<T>& c,
                           Wanted wanted);
  /// c[j] -= x·b(:, j)
  void (*subtract_dots)(const T* x, const View<const T>& b, T* c);
  /// b = b·t⁻¹ for a triangle of at most `leaf`.
  void (*solve_on_right)(const Triangle<T>& t, const View<T>& b);
  /// The first of the largest magnitude.
  int (*index_of_largest)(const T* x, int size);
};

template <class T>
const Loops<T>& loops();

}  // namespace convoy::dense::cpu
