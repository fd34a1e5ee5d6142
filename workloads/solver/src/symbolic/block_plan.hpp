// Says which blocks of a matrix need fronts. The others are factorized a column at a time, or are
// single entries; and what lies between blocks is never factorized.
#pragma once

#include "symbolic/analysis.hpp"

namespace convoy::solver {

/// Slots go block after block, so that the matrix is block lower triangular.
struct BlockPlan : Slots {
  enum class Kind : std::uint8_t {
    diagonal,  // Any number of blocks of one entry.
    by_columns,
    by_fronts,
  };
  struct Run {
    Index begin;
    Index end;
    Kind kind;
  };

  /// Empty where the fronts of the whole matrix serve better.
  std::vector<Run> runs;
  /// For each run by fronts, or else for the whole: AMD's order, if the choice took one.
  std::vector<std::vector<Index>> amd_orders;
  std::int64_t coupling_entries = 0;  // Those outside the blocks.
  // Of the runs by columns, with pivots on the diagonal.
  bool has_symmetric_pattern = true;
  double below = 0;  // L's entries below its diagonal, at most.
  double flops = 0;
};

BlockPlan plan_blocks(const Runtime& runtime, const Pattern& pattern, const Pivoting& pivoting,
                      Form form, const SolverOptions& options);

/// For a block of a matrix's rows whose diagonal is its matching, with ghosts as its further
/// columns. Collective: whether the ranks' parts show it to be close to triangular.
bool looks_triangular(Runtime& runtime, const Pattern& rows);

}  // namespace convoy::solver
