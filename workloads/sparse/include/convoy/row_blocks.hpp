// Matrices of which each rank has some consecutive rows, in rank order, with their true columns.
#pragma once

#include "convoy/runtime.hpp"
#include "convoy/sparse.hpp"

namespace convoy {

struct RowRange {
  std::int32_t begin;
  std::int32_t end;
};

inline RowRange even_share(std::int32_t rows, int rank, int ranks) {
  const auto first = [&](std::int64_t part) {
    return static_cast<std::int32_t>(part * rows / ranks);
  };
  return {first(rank), first(rank + 1)};
}

/// One of `parts` runs of rows that have about equally many entries.
RowRange share_by_entries(std::span<const std::int64_t> row_starts, int part, int parts);

/// A copy of some rows.
template <class T>
CsrMatrix<T> row_block(const CsrMatrix<T>& whole, RowRange rows);

/// The whole matrix, on every rank.
template <class T>
CsrMatrix<T> join_row_blocks(Runtime& runtime, const CsrMatrix<T>& block);

}  // namespace convoy
