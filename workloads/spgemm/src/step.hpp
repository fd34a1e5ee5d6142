// One product of matrices in host memory, from its plan to its result, wherever its rows are best
// made. All calls are collective. The first plans and counts; later ones refill.
#pragma once

#include <functional>

#include "convoy/spgemm.hpp"
#include "delivery.hpp"
#include "stage.hpp"
#include "tile_operands.hpp"

namespace convoy::spgemm {

template <class T>
class Step {
 public:
  Step(Runtime& runtime, ResultRows result_rows, Rules rules = {})
      : runtime_(runtime), result_rows_(result_rows), rules_(rules) {}

  /// Gets the result's pieces and their cuts while its tasks may still run, and returns whether it
  /// has waited for them. It is not called for a result that has yet to be joined.
  using Next = std::function<bool(const RowPieces<T>&, const Offsets& cuts)>;

  /// The operands and the mask have sorted rows, in any blocks. Waits for the result.
  void run(CsrView<T> a, CsrView<T> b, const RowPattern* mask, const Next& next = {});
  /// The same for a B that tasks are still writing, so that a block waits only for the panels that
  /// it reads. Returns false, and submits nothing, if the rows have to move: then `run` must
  /// follow.
  bool run_behind(CsrView<T> a, CsrView<T> b, const RowPieces<T>& b_pieces, const Offsets& b_cuts);

  CsrMatrix<T>& result() { return result_; }
  std::int64_t products() const { return products_; }

 private:
  void plan_in_place(CsrView<T> a, CsrView<T> b, const Offsets& b_cuts, const RowPattern* mask);
  void plan_tiles(CsrView<T> a, CsrView<T> b, int bands);
  void run_in_place(CsrView<T> a, CsrView<T> b, const RowPattern* mask, const Next& next);
  void run_tiles(CsrView<T> a, CsrView<T> b, const RowPattern* mask, const Next& next);
  void multiply(CsrView<T> a, const RowPieces<T>& b, const RowPattern* mask, const Next& next);

  /// What this rank's tasks write.
  CsrMatrix<T>& made() { return needs_delivery_ ? made_ : result_; }

  Runtime& runtime_;
  ResultRows result_rows_;
  Rules rules_;
  std::optional<RowPlan> plan_;
  Offsets b_cuts_;
  std::int64_t products_ = 0;
  bool is_counted_ = false;
  CsrMatrix<T> result_;

  // For rows that move.
  std::optional<int> bands_;
  Sharing sharing_;
  std::optional<TileOperands> operands_;
  bool needs_delivery_ = false;
  CsrMatrix<T> made_;
  std::optional<Delivery<T>> delivery_;
};

}  // namespace convoy::spgemm
