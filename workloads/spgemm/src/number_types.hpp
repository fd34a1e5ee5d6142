// The caller's numbers as the tasks hold them.
#pragma once

#include <complex>
#include <cstdint>
#include <span>

#include "convoy/data.hpp"
#include "convoy/dense/complex.hpp"

namespace convoy::spgemm {

#define CONVOY_FOR_EACH_NUMBER(apply) \
  apply(float);                       \
  apply(double);                      \
  apply(std::complex<float>);         \
  apply(std::complex<double>)

template <class T>
using Real = decltype(std::real(T{}));

template <class T>
using Stored = std::conditional_t<std::is_same_v<T, Real<T>>, T, dense::Complex<Real<T>>>;

/// Tasks load a complex number whole, which takes more than std::complex's alignment.
template <class T>
bool is_aligned(std::span<const T> values) {
  return reinterpret_cast<std::uintptr_t>(values.data()) % alignof(Stored<T>) == 0;
}

template <class T>
std::span<const Stored<T>> stored(std::span<const T> values) {
  return {reinterpret_cast<const Stored<T>*>(values.data()), values.size()};
}

/// The runtime aligns its own pieces well enough.
template <class T>
Piece<Stored<T>> stored(Piece<T> values) {
  return Piece<Stored<T>>(values.id());
}

/// The real and imaginary parts, if there are both.
template <class T>
std::span<const Real<T>> parts_of(std::span<const T> values) {
  return {reinterpret_cast<const Real<T>*>(values.data()), values.size_bytes() / sizeof(Real<T>)};
}

}  // namespace convoy::spgemm
