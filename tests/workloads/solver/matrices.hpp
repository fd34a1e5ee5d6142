#pragma once

#include <random>

#include "convoy/io/matrix_files.hpp"

namespace convoy::testing {

using Entries = std::vector<io::Triplets::Entry>;

inline CsrMatrix<double> square(int size, Entries entries) {
  return io::to_csr({size, size, std::move(entries)});
}

/// About `per_row` entries in each row, none on the diagonal, over `decades` orders of magnitude.
/// One cyclic shift is always there, so that a full matching exists.
inline CsrMatrix<double> random_matrix(int size, int per_row, double decades,
                                       std::mt19937& random) {
  std::uniform_real_distribution<double> unit(0, 1);
  Entries entries;
  for (int row = 0; row < size; ++row) {
    for (int index = 0; index < per_row; ++index) {
      const int col = (row + 1 + (index == 0 ? 0 : static_cast<int>(random() % (size - 1)))) % size;
      entries.push_back({row, col,
                         (unit(random) < 0.5 ? -1 : 1) * (1 + unit(random)) *
                             std::pow(10, decades * unit(random))});
    }
  }
  return square(size, entries);
}

}  // namespace convoy::testing
