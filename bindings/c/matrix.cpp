#include "matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <complex>

#include "calls.hpp"
#include "transpose.hpp"

namespace convoy::c {
namespace {

void check(const convoy_format& format) {
  constant(format.layout, 2, "the layout");
  constant(format.index_base, 2, "the index base");
  constant(format.index_type, 2, "the index type");
  constant(format.storage, 3, "the storage");
}

std::int64_t number_at(const void* array, std::int64_t at, const convoy_format& format) {
  return format.index_type == CONVOY_INT64 ? static_cast<const std::int64_t*>(array)[at]
                                           : static_cast<const std::int32_t*>(array)[at];
}

std::vector<std::int64_t> starts_of(const convoy_matrix& given, std::int64_t lines) {
  const int base = given.format.index_base;
  if (given.starts == nullptr) throw UsageError("the matrix's starts are null");
  if (const std::int64_t first = number_at(given.starts, 0, given.format); first != base)
    throw InputError(
        fmt::format("the matrix's first start is {}, but its index base is {}", first, base));
  std::vector<std::int64_t> starts(lines + 1);
  for (std::int64_t at = 1; at <= lines; ++at) {
    const std::int64_t start = number_at(given.starts, at, given.format);
    if (start < starts[at - 1] + base)
      throw InputError(fmt::format("the matrix's starts fall at place {}", at + base));
    starts[at] = start - base;
  }
  if (starts.back() > 0 && (given.indices == nullptr || given.values == nullptr))
    throw UsageError("the matrix's indices or values are null");
  return starts;
}

/// Returns the caller's own indices if they will do, and otherwise fills `own`.
std::span<const std::int32_t> indices_of(const convoy_matrix& given, std::int64_t count,
                                         std::int64_t width, std::vector<std::int32_t>& own) {
  const int base = given.format.index_base;
  const bool will_do = given.format.index_type == CONVOY_INT32 && base == 0;
  own.resize(will_do ? 0 : count);
  for (std::int64_t at = 0; at < count; ++at) {
    const std::int64_t index = number_at(given.indices, at, given.format);
    if (index < base || index >= width + base)
      throw InputError(fmt::format("the matrix's index at place {} is {}, outside {} to {}",
                                   at + base, index, base, width + base - 1));
    if (!will_do) own[at] = static_cast<std::int32_t>(index - base);
  }
  return {will_do ? static_cast<const std::int32_t*>(given.indices) : own.data(),
          static_cast<std::size_t>(count)};
}

template <class T>
CsrMatrix<T> with_other_triangle(CsrView<T> half, bool conjugates) {
  if (half.rows != half.cols)
    throw InputError(
        fmt::format("a matrix of {} x {} cannot be given by a triangle", half.rows, half.cols));
  const CsrMatrix<T> mirror = transposed(half);
  CsrMatrix<T> whole{half.rows, half.cols, {0}, {}, {}};
  whole.columns.reserve(2 * half.columns.size());
  whole.values.reserve(2 * half.columns.size());
  bool has_lower = false;
  bool has_upper = false;
  for (std::int32_t row = 0; row < half.rows; ++row) {
    for (auto at = half.row_starts[row]; at < half.row_starts[row + 1]; ++at) {
      has_lower |= half.columns[at] < row;
      has_upper |= half.columns[at] > row;
      whole.columns.push_back(half.columns[at]);
      whole.values.push_back(half.values[at]);
    }
    for (auto at = mirror.row_starts[row]; at < mirror.row_starts[row + 1]; ++at) {
      if (mirror.columns[at] == row) continue;
      whole.columns.push_back(mirror.columns[at]);
      whole.values.push_back(mirror.values[at]);
      if constexpr (!std::is_arithmetic_v<T>) {
        if (conjugates) whole.values.back() = std::conj(whole.values.back());
      }
    }
    whole.row_starts.push_back(std::ssize(whole.values));
  }
  if (has_lower && has_upper)
    throw InputError("the matrix is said to be one triangle, but has entries in both");
  return canonical(std::move(whole));
}

template <class Number>
void export_numbers(const std::vector<Number>& numbers, const convoy_format& format, void* array) {
  const auto fill = [&]<class Index>(Index* to) {
    std::ranges::transform(numbers, to, [&](Number number) {
      return static_cast<Index>(std::int64_t{number} + format.index_base);
    });
  };
  if (array == nullptr) return;
  format.index_type == CONVOY_INT64 ? fill(static_cast<std::int64_t*>(array))
                                    : fill(static_cast<std::int32_t*>(array));
}

}  // namespace

template <class T>
Imported<T>::Imported(const convoy_matrix* given, int value_type) {
  const convoy_matrix& matrix = required(given, "the matrix");
  const convoy_format& format = matrix.format;
  check(format);
  if (format.value_type != value_type)
    throw InputError(fmt::format("the matrix's value type is {}, where {} is needed",
                                 format.value_type, value_type));
  if (std::min(matrix.rows, matrix.cols) < 0 || std::max(matrix.rows, matrix.cols) >= INT32_MAX)
    throw InputError(fmt::format("the matrix is {} x {}; its sizes must be from 0 to 2^31 - 2",
                                 matrix.rows, matrix.cols));
  const bool is_by_columns = format.layout == CONVOY_CSC;
  const auto lines = static_cast<std::int32_t>(is_by_columns ? matrix.cols : matrix.rows);
  const auto width = static_cast<std::int32_t>(is_by_columns ? matrix.rows : matrix.cols);
  own_.row_starts = starts_of(matrix, lines);
  const auto indices = indices_of(matrix, own_.row_starts.back(), width, own_.columns);
  view_ = {lines,
           width,
           own_.row_starts,
           indices,
           {static_cast<const T*>(matrix.values), indices.size()}};
  if (is_by_columns) view_ = own_ = transposed(view_);
  if (format.storage != CONVOY_GENERAL)
    view_ = own_ = with_other_triangle(view_, format.storage == CONVOY_HERMITIAN_TRIANGLE);
}

template <class T>
void export_matrix(const CsrMatrix<T>& matrix, const convoy_format& format, void* starts,
                   void* indices, void* values) {
  check(format);
  if (format.storage != CONVOY_GENERAL)
    throw UsageError("a product is given whole, not by a triangle");
  if (format.index_type == CONVOY_INT32 &&
      std::ssize(matrix.values) + format.index_base > INT32_MAX)
    throw InputError(
        fmt::format("the product's {} entries need 64-bit indices", matrix.values.size()));
  const CsrMatrix<T> by_columns = format.layout == CONVOY_CSC ? transposed(matrix) : CsrMatrix<T>();
  const CsrMatrix<T>& lines = format.layout == CONVOY_CSC ? by_columns : matrix;
  export_numbers(lines.row_starts, format, starts);
  export_numbers(lines.columns, format, indices);
  if (values != nullptr) std::ranges::copy(lines.values, static_cast<T*>(values));
}

template class Imported<double>;
template class Imported<float>;
template class Imported<std::complex<double>>;
template class Imported<std::complex<float>>;
template void export_matrix(const CsrMatrix<double>&, const convoy_format&, void*, void*, void*);
template void export_matrix(const CsrMatrix<float>&, const convoy_format&, void*, void*, void*);

}  // namespace convoy::c
