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
  /// The same for large operands, in packed blocks. Null for complex numbers.
  void (*subtract_packed_product)(const View<const T>& a, const Oriented<T>& b, const View<T>& c,
                                  Wanted wanted);
  /// c -= x·b and x = x·t⁻¹, for one row. Neither takes an adjoint.
  void (*subtract_row_product)(const T* x, const Oriented<T>& b, T* c);
  void (*solve_row)(const Triangle<T>& t, T* x);
  /// b = b·t⁻¹ for a triangle of at most `leaf`.
  void (*solve_on_right)(const Triangle<T>& t, const View<T>& b);
  /// The first of the largest magnitude.
  int (*index_of_largest)(const T* x, int size);
  int vector_bytes;
};

template <class T>
const Loops<T>& loops();

}  // namespace convoy::dense::cpu
