#pragma once

#include <numeric>

#include "convoy/sparse.hpp"

namespace convoy {

/// Its rows come out sorted.
template <class T>
CsrMatrix<T> transposed(CsrView<T> a) {
  CsrMatrix<T> result{a.cols, a.rows, std::vector<std::int64_t>(a.cols + 1UL),
                      std::vector<std::int32_t>(a.columns.size()), std::vector<T>(a.values.size())};
  for (const std::int32_t col : a.columns) ++result.row_starts[col + 1];
  std::partial_sum(result.row_starts.begin(), result.row_starts.end(), result.row_starts.begin());
  std::vector<std::int64_t> next = result.row_starts;
  for (std::int32_t row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
      result.columns[next[a.columns[at]]] = row;
      result.values[next[a.columns[at]]++] = a.values[at];
    }
  }
  return result;
}

template <class T>
CsrMatrix<T> transposed(const CsrMatrix<T>& a) {
  return transposed(CsrView<T>(a));
}

}  // namespace convoy
