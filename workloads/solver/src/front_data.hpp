// The runtime's collections for one analysis. FrontLayout says which piece is which.
#pragma once

#include "analysis.hpp"
#include "convoy/runtime.hpp"

namespace convoy::solver {

struct FrontData {
  FrontData(Runtime& runtime, const Analysis& analysis);

  Collection<frontal::Entry> entries;
  /// For each boundary tile, its rows in the parent front.
  Collection<Index> maps;
  Collection<double> factors;
  Collection<int> pivots;
  /// For each front, the right-hand side of its pivot rows, and then their solution.
  Collection<double> unknowns;
};

/// The part of a front that a boundary tile of its child reaches, from its first row to its last.
Range reach_in_parent(const Analysis& analysis, Index child, Index tile);

inline bool overlap(Range a, Range b) { return a.begin < b.end && b.begin < a.end; }

}  // namespace convoy::solver
