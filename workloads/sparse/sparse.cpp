#include "convoy/sparse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <complex>
#include <functional>
#include <span>
#include <utility>

namespace convoy {
namespace {

template <class T>
void check_arrays(const CsrMatrix<T>& a) {
  if (a.rows < 0 || a.cols < 0) {
    throw InputError(fmt::format("the matrix has a negative size, {} x {}", a.rows, a.cols));
  }
  if (std::ssize(a.row_starts) != a.rows + 1LL) {
    throw InputError(fmt::format("a matrix of {} rows needs {} row starts, and has {}", a.rows,
                                 a.rows + 1LL, a.row_starts.size()));
  }
  if (a.row_starts.front() != 0 || !std::ranges::is_sorted(a.row_starts)) {
    throw InputError("the matrix's row starts must begin at 0 and never decrease");
  }
  if (std::ssize(a.columns) != a.row_starts.back() || a.values.size() != a.columns.size()) {
    throw InputError(
        fmt::format("the matrix's row starts count {} entries, but it has {} columns "
                    "and {} values",
                    a.row_starts.back(), a.columns.size(), a.values.size()));
  }
  const auto outside =
      std::ranges::find_if(a.columns, [&](auto j) { return j < 0 || j >= a.cols; });
  if (outside != a.columns.end()) {
    throw InputError(fmt::format("entry {} of the matrix is in column {}, outside 0 to {}",
                                 outside - a.columns.begin(), *outside, a.cols - 1));
  }
}

}  // namespace

template <class T>
CsrMatrix<T> canonical(CsrMatrix<T> matrix) {
  check_arrays(matrix);
  auto& [rows, cols, starts, columns, values] = matrix;
  std::vector<std::pair<std::int32_t, T>> sorted;
  std::int64_t kept = 0;
  for (std::int32_t row = 0; row < rows; ++row) {
    const std::int64_t begin = std::exchange(starts[row], kept);
    const std::int64_t end = starts[row + 1];
    const std::span given(columns.begin() + begin, columns.begin() + end);
    if (kept == begin && std::ranges::adjacent_find(given, std::greater_equal{}) == given.end()) {
      kept = end;
      continue;
    }
    sorted.clear();
    for (std::int64_t at = begin; at < end; ++at) sorted.emplace_back(columns[at], values[at]);
    std::ranges::stable_sort(sorted, {}, [](const auto& entry) { return entry.first; });
    for (const auto& [column, value] : sorted) {
      if (kept > starts[row] && columns[kept - 1] == column) {
        values[kept - 1] += value;
      } else {
        columns[kept] = column;
        values[kept++] = value;
      }
    }
  }
  starts.back() = kept;
  columns.resize(kept);
  values.resize(kept);
  return matrix;
}

template CsrMatrix<float> canonical(CsrMatrix<float>);
template CsrMatrix<double> canonical(CsrMatrix<double>);
template CsrMatrix<std::complex<float>> canonical(CsrMatrix<std::complex<float>>);
template CsrMatrix<std::complex<double>> canonical(CsrMatrix<std::complex<double>>);

}  // namespace convoy
