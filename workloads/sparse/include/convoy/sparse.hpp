// Matrices as the workloads take them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "convoy/error.hpp"

namespace convoy {

/// Compressed sparse rows, numbered from 0. A row's entries may be in any order; repeated ones add.
template <class T>
struct CsrMatrix {
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  std::vector<std::int64_t> row_starts{0};
  std::vector<std::int32_t> columns;
  std::vector<T> values;
};

/// The same over the caller's own arrays, which are not copied. Every workload takes one.
template <class T>
struct CsrView {
  CsrView(std::int32_t its_rows, std::int32_t its_cols,
          std::span<const std::int64_t> its_row_starts, std::span<const std::int32_t> its_columns,
          std::span<const T> its_values)
      : rows(its_rows),
        cols(its_cols),
        row_starts(its_row_starts),
        columns(its_columns),
        values(its_values) {}
  CsrView(const CsrMatrix<T>& matrix)
      : CsrView(matrix.rows, matrix.cols, matrix.row_starts, matrix.columns, matrix.values) {}

  CsrMatrix<T> copy() const {
    return {rows,
            cols,
            {row_starts.begin(), row_starts.end()},
            {columns.begin(), columns.end()},
            {values.begin(), values.end()}};
  }

  std::int32_t rows;
  std::int32_t cols;
  std::span<const std::int64_t> row_starts;
  std::span<const std::int32_t> columns;
  std::span<const T> values;
};

/// The same matrix with each row sorted and repeated entries added; stored zeros stay. Throws
/// InputError if its arrays do not fit together. For float, double and their complex forms.
template <class T>
CsrMatrix<T> canonical(CsrMatrix<T> matrix);

/// Whether `canonical` would change nothing. Throws as it does.
template <class T>
bool is_canonical(CsrView<T> matrix);
template <class T>
bool is_canonical(const CsrMatrix<T>& matrix) {
  return is_canonical(CsrView<T>(matrix));
}

}  // namespace convoy
