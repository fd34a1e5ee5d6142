// Maximum-product matching and its scaling, after Duff and Koster (2001).
#pragma once

#include <vector>

#include "convoy/sparse.hpp"
#include "lists.hpp"

namespace convoy::solver {

struct Matching {
  /// Moving each row to its column's place maximises the product of the diagonal's magnitudes.
  std::vector<Index> col_of_row;
  /// Scaling by these powers of two is exact. It brings the matched entries near 1, and no other
  /// entry above 2.
  std::vector<int> row_exponents;
  std::vector<int> col_exponents;
};

/// For a square matrix in canonical form. Throws SingularError if there is no full matching.
Matching match_and_scale(const CsrMatrix<double>& matrix);

}  // namespace convoy::solver
