// SciPy's compressed rows and columns as the solver takes them, with little work for each call.
#pragma once

#include <algorithm>
#include <numeric>

#include "arrays.hpp"
#include "dlpack.hpp"

namespace convoy::python {

/// Of any type, on any device.
using AnyVector = nb::ndarray<nb::ro, nb::c_contig>;

/// Rows, columns, indptr, indices, data, and whether that is CSC. On a GPU it is CSR with a 64-bit
/// indptr.
using Compressed = std::tuple<std::int32_t, std::int32_t, AnyVector, AnyVector, AnyVector, bool>;

/// Waits for its owner's work on it.
template <class T, class... Kind>
std::span<T> elements_of(const Runtime& runtime, const nb::ndarray<Kind...>& array) {
  if (array.dtype() != nb::dtype<std::remove_const_t<T>>())
    throw UsageError("an array does not have the type that the solver needs");
  wait_for_producer(runtime, array.device_type(), array.device_id());
  return {static_cast<T*>(array.data()), array.size()};
}

/// Keeps what it has converted, so a pattern that comes again costs only a comparison.
template <class T>
class RowReader {
 public:
  /// The result lasts until the next call, and no longer than the arrays.
  CsrView<T> read(const Runtime& runtime, const Compressed& matrix) {
    const auto& [rows, cols, indptr, indices, data, is_by_columns] = matrix;
    const CsrView<T> lines(
        is_by_columns ? cols : rows, is_by_columns ? rows : cols, starts_of(runtime, indptr),
        elements_of<const std::int32_t>(runtime, indices), elements_of<const T>(runtime, data));
    if (!is_by_columns) return lines;
    if (!has_pattern_of(lines)) learn_pattern_of(lines);
    for (std::size_t at = 0; at < sources_.size(); ++at)
      by_rows_.values[at] = lines.values[sources_[at]];
    return by_rows_;
  }

 private:
  std::span<const std::int64_t> starts_of(const Runtime& runtime, const AnyVector& indptr) {
    if (indptr.itemsize() == 8) return elements_of<const std::int64_t>(runtime, indptr);
    const auto narrow = elements_of<const std::int32_t>(runtime, indptr);
    widened_.assign(narrow.begin(), narrow.end());
    return widened_;
  }

  bool has_pattern_of(CsrView<T> columns) const {
    return columns.rows == by_rows_.cols && columns.cols == by_rows_.rows &&
           columns.values.size() == sources_.size() &&
           std::ranges::equal(columns.row_starts, column_starts_) &&
           std::ranges::equal(columns.columns, rows_);
  }

  void learn_pattern_of(CsrView<T> columns) {
    is_canonical(columns);  // For its checks of the arrays.
    const std::size_t entries = columns.values.size();
    if (entries > UINT32_MAX) throw InputError("the solver takes under 2^32 entries");
    column_starts_.clear();  // Running out of memory below must not leave a pattern known.
    by_rows_ = {columns.cols, columns.rows, std::vector<std::int64_t>(columns.cols + 1UL),
                std::vector<std::int32_t>(entries), std::vector<T>(entries)};
    sources_.resize(entries);
    for (const std::int32_t row : columns.columns) ++by_rows_.row_starts[row + 1];
    std::vector<std::int64_t>& starts = by_rows_.row_starts;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<std::int64_t> next = starts;
    for (std::int32_t col = 0; col < columns.rows; ++col) {
      for (auto at = columns.row_starts[col]; at < columns.row_starts[col + 1]; ++at) {
        const std::int64_t place = next[columns.columns[at]]++;
        by_rows_.columns[place] = col;
        sources_[place] = static_cast<std::uint32_t>(at);
      }
    }
    rows_.assign(columns.columns.begin(), columns.columns.end());
    column_starts_.assign(columns.row_starts.begin(), columns.row_starts.end());
  }

  std::vector<std::int64_t> widened_;
  // The last pattern in compressed columns, the same in rows, and where each of those entries was.
  std::vector<std::int64_t> column_starts_;
  std::vector<std::int32_t> rows_;
  CsrMatrix<T> by_rows_;
  std::vector<std::uint32_t> sources_;
};

}  // namespace convoy::python
