// L·D·U a column at a time, for blocks so sparse that fronts would be nearly all overhead.
#pragma once

#include <ranges>

#include "common/huge_page_allocator.hpp"
#include "numeric/terms.hpp"
#include "symbolic/block_plan.hpp"

namespace convoy::solver {

/// Of a plan's runs by columns, scaled and transposed: a row of the matrix is a column here. So the
/// entries need no sorting, and a solve is sums in registers. L and U have ones on their diagonals.
template <class W>
class ColumnFactors {
 public:
  using T = ForTasks<W>;
  using Run = BlockPlan::Run;

  /// The plan must outlive this.
  ColumnFactors(const Pattern& pattern, const BlockPlan& plan, const Pivoting& pivoting);

  /// Sets those runs' slots of `d`. It keeps the last pivots, and so the pattern of the factors,
  /// for as long as they are stable. LU raises those below `tiny`.
  void compute(const W* values, double tiny, std::span<T> d);
  /// From now on each of LU's pivots is its column's largest. Returns whether that is a change.
  bool pivot_fully();

  /// For OneVector or ManyVectors, by slot.
  template <class Unknowns>
  void solve(Run run, Unknowns x) const {
    for (Index slot = run.begin; slot < run.end; ++slot) x.subtract_sum(slot, upper_[slot]);
    for (Index slot = run.end - 1; slot >= run.begin; --slot) {
      x.multiply(slot, reciprocals_[slot]);
      x.subtract_sum(slot, lower_[slot] | std::views::reverse);
    }
    for (const auto [slot, other] : swaps_in(run) | std::views::reverse) x.swap(slot, other);
  }

  template <class Unknowns>
  void solve_transposed(Run run, Unknowns x) const {
    for (const auto [slot, other] : swaps_in(run)) x.swap(slot, other);
    for (Index slot = run.begin; slot < run.end; ++slot) {
      x.subtract_multiples(lower_[slot], slot);
      x.multiply(slot, reciprocals_[slot]);
    }
    for (Index slot = run.end - 1; slot > run.begin; --slot)
      x.subtract_multiples(upper_[slot], slot);
  }

  bool has_odd_swaps() const { return swaps_.size() % 2 == 1; }
  /// Those of L and U off their diagonals: a bound, until they are computed.
  double terms() const;
  double bytes() const;

 private:
  struct Entry {
    Index row;
    Source source;
  };
  struct Swap {
    Index slot;
    Index other;
  };
  class PivotSearch;
  template <class Item>
  using Columns = Lists<Item, HugePageAllocator<Item>>;

  std::span<const Swap> swaps_in(Run run) const {
    if (swaps_.empty()) return {};
    return {std::ranges::lower_bound(swaps_, run.begin, {}, &Swap::slot),
            std::ranges::lower_bound(swaps_, run.end, {}, &Swap::slot)};
  }
  bool has_terms() const { return upper_.size() > 0; }

  void lay_out_symmetric();
  void replay_cholesky(Run run, const W* values, std::span<T> d);
  double replay_lu(Run run, const W* values, double tiny, std::span<T> d);

  const BlockPlan& plan_;
  std::vector<Run> runs_;
  Columns<Entry> entries_;  // By column. For Cholesky, those on and above the diagonal.
  /// By column. Those of U are in an order in which they can be found.
  Columns<Term<T>> lower_;
  Columns<Term<T>> upper_;
  std::vector<T> reciprocals_;  // Of D.
  std::vector<Swap> swaps_;
  std::vector<Index> slot_of_row_;  // After the swaps.
  std::vector<T> column_;           // Zero between columns.
  /// A diagonal entry is the pivot if it is at least this share of its column's largest.
  double threshold_ = 0.01;
};

}  // namespace convoy::solver
