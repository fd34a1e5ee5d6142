// A core's vectors of sums and of floats. The compiler maps them to what the processor has.
#pragma once

#include <cstring>

#include "gbdt/columns.hpp"

namespace convoy::gbdt {

using Reals [[gnu::vector_size(32)]] = float;
using FourReals [[gnu::vector_size(16)]] = float;
using Wholes [[gnu::vector_size(32)]] = Sum;
using Bits [[gnu::vector_size(32)]] = std::uint32_t;

template <class Vector = Reals>
Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
void store(Vector vector, void* to) {
  std::memcpy(to, &vector, sizeof vector);
}

template <class Vector>
Vector magnitudes_of(Vector values) {
  using Signed = decltype(values > 0);
  return reinterpret_cast<Vector>(reinterpret_cast<Signed>(values) & INT32_MAX);
}

inline Wholes permuted(Wholes values, Wholes from) {
#ifdef __clang__
  Wholes result;
  for (int lane = 0; lane < lanes; ++lane) result[lane] = values[from[lane]];
  return result;
#else
  return __builtin_shuffle(values, from);
#endif
}

/// In the order of `sum_by_lanes`.
inline float sum_of_lanes(Reals sums) {
  const auto halves = __builtin_shufflevector(sums, sums, 0, 1, 2, 3) +
                      __builtin_shufflevector(sums, sums, 4, 5, 6, 7);
  return (halves[0] + halves[2]) + (halves[1] + halves[3]);
}

/// These need no alignment beyond a number's.
using Four [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = Sum;
using Eight [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = Sum;

/// `Count` columns of a row or a cell, held in registers.
template <int Count>
struct Slice {
  Slice() = default;
  explicit Slice(const void* from) {
    for (int v = 0; v < Count / 8; ++v) eights[v] = static_cast<const Eight*>(from)[v];
  }
  void add(const void* from) {
    for (int v = 0; v < Count / 8; ++v) eights[v] += static_cast<const Eight*>(from)[v];
  }
  void add_to(Sum* cell) const {
    for (int v = 0; v < Count / 8; ++v) reinterpret_cast<Eight*>(cell)[v] += eights[v];
  }
  void store(Sum* cell) const {
    for (int v = 0; v < Count / 8; ++v) reinterpret_cast<Eight*>(cell)[v] = eights[v];
  }
  Slice subtracted_from(const Sum* whole) const {
    Slice rest(whole);
    for (int v = 0; v < Count / 8; ++v) rest.eights[v] -= eights[v];
    return rest;
  }
  Eight eights[Count / 8] = {};
};

template <>
struct Slice<4> {
  Slice() = default;
  explicit Slice(const void* from) : four(*static_cast<const Four*>(from)) {}
  void add(const void* from) { four += *static_cast<const Four*>(from); }
  void add_to(Sum* cell) const { *reinterpret_cast<Four*>(cell) += four; }
  void store(Sum* cell) const { *reinterpret_cast<Four*>(cell) = four; }
  Slice subtracted_from(const Sum* whole) const {
    Slice rest(whole);
    rest.four -= four;
    return rest;
  }
  Four four = {};
};

/// Covers `width` columns by calls of `take.operator()<Count>(first)`, each with the first of the
/// counts that fits.
template <int... Counts, class Take>
void for_each_slice(int width, Take take) {
  for (int first = 0; first < width;) {
    static_cast<void>(((width - first >= Counts &&
                        (take.template operator()<Counts>(first), first += Counts, true)) ||
                       ...));
  }
}

}  // namespace convoy::gbdt
