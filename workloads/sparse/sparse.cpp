#include "convoy/sparse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <complex>
#include <functional>
#include <span>
#include <utility>

#include "pattern_checks.hpp"

namespace convoy {
namespace {

void check_starts(std::int32_t rows, std::int32_t cols, std::span<const std::int64_t> starts,
                  std::size_t columns) {
  if (rows < 0 || cols < 0)
    throw InputError(fmt::format("the matrix has a negative size, {} x {}", rows, cols));
  if (std::ssize(starts) != rows + 1LL) {
    throw InputError(fmt::format("a matrix of {} rows needs {} row starts, and has {}", rows,
                                 rows + 1LL, starts.size()));
  }
  if (starts.front() != 0 || !std::ranges::is_sorted(starts))
    throw InputError("the matrix's row starts must begin at 0 and never decrease");
  if (std::cmp_not_equal(columns, starts.back())) {
    throw InputError(fmt::format("the matrix's row starts count {} entries, but it has {} columns",
                                 starts.back(), columns));
  }
}

void check_columns(std::int32_t cols, std::span<const std::int32_t> columns) {
  // A loop without branches, for speed: the sign bit is set by a column below 0 or above the last.
  std::uint32_t signs = 0;
  for (const std::uint32_t col : columns) signs |= col | (cols - 1 - col);
  if (signs >> 31U == 0) return;
  const auto outside = std::ranges::find_if(columns, [&](auto j) { return j < 0 || j >= cols; });
  if (outside != columns.end()) {
    throw InputError(fmt::format("entry {} of the matrix is in column {}, outside 0 to {}",
                                 outside - columns.begin(), *outside, cols - 1));
  }
}

}  // namespace

void check_pattern(std::int32_t rows, std::int32_t cols, std::span<const std::int64_t> row_starts,
                   std::span<const std::int32_t> columns) {
  check_starts(rows, cols, row_starts, columns.size());
  check_columns(cols, columns);
}

template <class T>
bool is_canonical(CsrView<T> matrix) {
  check_starts(matrix.rows, matrix.cols, matrix.row_starts, matrix.columns.size());
  if (matrix.values.size() != matrix.columns.size()) {
    throw InputError(fmt::format("the matrix has {} columns and {} values", matrix.columns.size(),
                                 matrix.values.size()));
  }
  const std::span<const std::int32_t> columns = matrix.columns;
  if (columns.empty()) return true;
  // Loops without branches, for speed: the columns may fail to rise only where a row starts.
  const auto is_outside = [&](std::uint32_t col) {
    return col >= static_cast<std::uint32_t>(matrix.cols) ? 1U : 0U;
  };
  unsigned any_outside = is_outside(columns[0]);
  std::int64_t falls = 0;
  for (std::size_t at = 1; at < columns.size(); ++at) {
    any_outside |= is_outside(columns[at]);
    falls += columns[at] <= columns[at - 1] ? 1 : 0;
  }
  if (any_outside != 0) check_columns(matrix.cols, columns);
  for (std::int32_t row = 1; row < matrix.rows; ++row) {
    const std::int64_t at = matrix.row_starts[row];
    if (at > 0 && at < matrix.row_starts[row + 1]) falls -= columns[at] <= columns[at - 1] ? 1 : 0;
  }
  return falls == 0;
}

template <class T>
CsrMatrix<T> canonical(CsrMatrix<T> matrix) {
  if (is_canonical(matrix)) return matrix;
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

#define CONVOY_INSTANTIATE(T)             \
  template bool is_canonical(CsrView<T>); \
  template CsrMatrix<T> canonical(CsrMatrix<T>)
CONVOY_INSTANTIATE(float);
CONVOY_INSTANTIATE(double);
CONVOY_INSTANTIATE(std::complex<float>);
CONVOY_INSTANTIATE(std::complex<double>);

}  // namespace convoy
