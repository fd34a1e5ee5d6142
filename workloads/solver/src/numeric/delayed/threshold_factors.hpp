// The factors that an elimination with delays leaves, and the substitutions with them.
#pragma once

#include "numeric/delayed/delayed_elimination.hpp"
#include "numeric/factors.hpp"

namespace convoy::solver {

/// They are on the host, and each rank has all of them. Slots go front after front.
template <class W>
class ThresholdFactors final : public Factors<W> {
 public:
  /// The matrix and the scaling must outlive this.
  ThresholdFactors(Runtime& runtime, std::shared_ptr<const DelayTree> tree,
                   const CsrMatrix<W>& matrix, const Matching& scaling, ThresholdRule rule);

  PivotSummary compute() override;
  void apply(Vectors<W>& b, bool is_transposed) override { apply_without(b, is_transposed, {}); }
  PivotList<W> pivots() override;
  bool is_permutation_odd() override;
  std::vector<W> kept_front() override { return elimination_.kept_front; }

  /// As `apply`, but with the pivots in `dropped` taken as infinite.
  void apply_without(Vectors<W>& b, bool is_transposed, std::span<const int> dropped) const;
  /// The same for the scaled matrix.
  void apply_scaled(Vectors<W>& b, bool is_transposed, std::span<const int> dropped) const;
  /// For each slot, the x that is one at its unknown and zero at all later ones, and that the
  /// scaled matrix, or its transpose, takes to that pivot times its multipliers.
  Vectors<W> directions(std::span<const int> slots, bool is_transposed) const;

  const ThresholdRule& rule() const { return rule_; }
  const PivotOrder& order() const { return order_; }
  std::int64_t delayed() const { return elimination_.delayed; }
  std::int64_t nonzeros() const { return static_cast<std::int64_t>(nonzeros_); }
  double flops() const { return flops_; }

 private:
  using T = ForTasks<W>;

  /// The substitutions work on one array. It has the slots, and then for each subtree its own copy
  /// of the later slots that it touches, so that no two subtrees write one element.
  struct Side {
    Lists<Index> outer;  // By subtree: those slots, increasing.
    bool is_of_cols = false;
  };

  const Side& side(bool is_of_cols) const { return is_of_cols && is_lu() ? cols_ : rows_; }
  bool is_lu() const { return rule_.form == Form::lu; }
  Index size() const { return matrix_.rows; }
  Range kept_slots() const;
  void number(Side& side, const std::vector<std::vector<Index>>& outer);
  void for_each_in(std::span<const Index> wave, const std::function<void(Index)>& work) const;
  Vectors<T> workspace(int width) const;
  void forward(Vectors<T>& x, const Side& side) const;
  void backward(Vectors<T>& x, const Side& side) const;
  void finish(Vectors<T>& x, bool is_transposed, Vectors<W>& result) const;

  Runtime& runtime_;
  std::shared_ptr<const DelayTree> tree_;
  const CsrMatrix<W>& matrix_;
  const Matching& scaling_;
  ThresholdRule rule_;
  /// Subtrees by their height, so that those of one list are independent.
  Lists<Index> waves_;
  /// Its panels' rows and columns are turned into places in that array.
  DelayedElimination<W> elimination_;
  PivotOrder order_;
  std::vector<T> d_;
  Side rows_;
  Side cols_{.outer = {}, .is_of_cols = true};
  double nonzeros_ = 0;
  double flops_ = 0;
};

}  // namespace convoy::solver
