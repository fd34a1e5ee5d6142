// NumPy's arrays as the library's views, and its vectors as NumPy's arrays, with no copies.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "convoy/sparse.hpp"
#include "session.hpp"

namespace convoy::python {

namespace nb = nanobind;

template <class T>
using Array = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<T> span_of(const Array<T>& array) {
  return {array.data(), array.size()};
}

/// Rows, columns, and SciPy's indptr, indices and data.
template <class T>
using Csr = std::tuple<std::int32_t, std::int32_t, Array<const std::int64_t>,
                       Array<const std::int32_t>, Array<const T>>;

template <class T>
CsrView<T> view_of(const Csr<T>& matrix) {
  const auto& [rows, cols, starts, columns, values] = matrix;
  return {rows, cols, span_of(starts), span_of(columns), span_of(values)};
}

template <class T>
nb::object to_numpy(std::vector<T> values) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(
      kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return nb::ndarray<nb::numpy, T>(kept->data(), {kept->size()}, owner).cast();
}

void bind_linalg(nb::module_& module);
void bind_sddmm(nb::module_& module);
void bind_sparse_plan(nb::module_& module);
void bind_lda(nb::module_& module);
void bind_gbdt(nb::module_& module);
void bind_spgemm(nb::module_& module);

}  // namespace convoy::python
