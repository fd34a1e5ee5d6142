#pragma once

#include <span>

#include "common/lists.hpp"
#include "convoy/sparse.hpp"

namespace convoy::solver {

/// The pattern of a square matrix in canonical form, whatever its number type.
struct Pattern {
  template <class T>
  Pattern(const CsrMatrix<T>& matrix)
      : size(matrix.rows), row_starts(matrix.row_starts), columns(matrix.columns) {}
  template <class T>
  explicit Pattern(CsrView<T> matrix)
      : size(matrix.rows), row_starts(matrix.row_starts), columns(matrix.columns) {}
  explicit Pattern(const Lists<Index>& rows)
      : size(rows.size()), row_starts(rows.starts), columns(rows.items) {}

  std::span<const Index> row(Index index) const {
    return {columns.data() + row_starts[index], columns.data() + row_starts[index + 1]};
  }

  /// Calls `visit(row, col, at)` for each entry in turn.
  template <class Visit>
  void for_each(Visit visit) const {
    for (Index index = 0; index < size; ++index) {
      for (auto at = row_starts[index], end = row_starts[index + 1]; at < end; ++at)
        visit(index, columns[at], at);
    }
  }

  Index size;
  std::span<const std::int64_t> row_starts;
  std::span<const Index> columns;
};

}  // namespace convoy::solver
