// What the pivots of a factorization say about the matrix.
#pragma once

#include <vector>

#include "common/numbers.hpp"
#include "convoy/solver.hpp"
#include "refinement/pivot_summary.hpp"

namespace convoy::solver {

using frontal::Form;
using refinement::PivotRule;
using refinement::PivotSummary;

/// By slot, for the scaled matrix.
template <class W>
class PivotList {
 public:
  /// `d` is as in dense/pivots.hpp. The slots in `kept` have no pivots.
  PivotList(std::vector<ForTasks<W>> d, PivotRule rule, frontal::Range kept = {0, 0})
      : d_(std::move(d)), rule_(rule), kept_(kept) {}

  PivotSummary summary() const;
  refinement::Pivot<ForTasks<W>> at(int slot) const {
    return refinement::pivot_at(view(), slot, rule_.form);
  }
  /// The slots whose pivots were raised or are below `limit`.
  std::vector<int> weak_slots(double limit) const;
  /// The first slots of the 2 x 2 pivots.
  std::vector<int> pairs() const;
  LogDeterminant<W> log_product() const;

 private:
  View<const ForTasks<W>> view() const {
    const int rows = has_d(rule_.form) ? 2 : 1;
    return {d_.data(), rows, static_cast<int>(d_.size() / rows)};
  }
  template <class Visit>
  void for_each(Visit visit) const;

  std::vector<ForTasks<W>> d_;
  PivotRule rule_;
  frontal::Range kept_;
};

}  // namespace convoy::solver
