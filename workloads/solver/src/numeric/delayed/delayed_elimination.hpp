// A multifrontal factorization in which what a front cannot eliminate is delayed to its parent.
#pragma once

#include "common/numbers.hpp"
#include "numeric/delayed/delay_tree.hpp"
#include "numeric/delayed/threshold_front.hpp"

namespace convoy::solver {

template <class W>
struct DelayedElimination {
  /// By front. The kept one has no panels.
  std::vector<FrontFactors<ForTasks<W>>> fronts;
  /// By subtree: the rows and the columns that its roots pass on.
  std::vector<std::vector<Index>> outer_rows;
  std::vector<std::vector<Index>> outer_cols;
  std::vector<W> kept_front;
  std::int64_t delayed = 0;  // A pivot counts once for each front that passes it on.
};

/// The fronts' sizes depend on the values, so the tasks are made as their inputs come: one for each
/// subtree, and for a large front one for each panel and each strip. They run on this rank's cores,
/// with one result on any number of those. Without `keeps_values` the panels have only their rows
/// and columns.
template <class W>
DelayedElimination<W> eliminate_with_delays(Runtime& runtime, const DelayTree& tree,
                                            const CsrMatrix<W>& matrix, const Matching& scaling,
                                            ThresholdRule rule, bool keeps_values);

template <class W>
PivotOrder order_of(const DelayTree& tree, const DelayedElimination<W>& elimination, Form form);

}  // namespace convoy::solver
