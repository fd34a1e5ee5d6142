// Everything that is settled before the numbers are touched.
#pragma once

#include <vector>

#include "convoy/solver.hpp"
#include "front_layout.hpp"
#include "front_tree.hpp"
#include "matching.hpp"

namespace convoy::solver {

struct Analysis {
  Matching matching;
  Ordering ordering;
  FrontTree tree;
  std::vector<FrontLayout> fronts;
  /// The order to submit the fronts in. Children come before their parents.
  std::vector<Index> schedule;
  /// The matrix's row that is equation number `position`.
  std::vector<Index> row_at;
  /// In step with `tree.boundary.items`: each one's row in the parent front.
  std::vector<Index> parent_rows;

  /// An entry's place in its front, where it is in the matrix's values, and its scaling.
  struct Source {
    std::int64_t value_index;
    Index row;
    Index col;
    int exponent;
  };
  /// By FrontLayout::entry_list.
  Lists<Source> entries;
};

/// For a square matrix in canonical form.
Analysis analyze_matrix(const CsrMatrix<double>& matrix, Ordering ordering, Tiling tiling,
                        int ranks);

}  // namespace convoy::solver
