// One product of matrices in host memory, where its pieces lie.
#pragma once

#include <optional>

#include "block_tasks.hpp"
#include "number_types.hpp"

namespace convoy::spgemm {

/// A matrix's rows, cut into blocks or panels.
template <class T>
struct RowPieces : PatternPieces {
  RowPieces(Runtime& runtime, RowPattern pattern, std::span<const T> entries, const Offsets& cuts);
  Panels<Stored<T>> panels() const;

  Collection<Stored<T>> values;
  std::size_t size;
};

/// The operands, the plan and the result must outlive it. It waits only where it says so.
template <class T>
class Stage {
 public:
  Stage(Runtime& runtime, RowPlan& plan, CsrView<T> a, const Panels<Stored<T>>& b,
        CsrMatrix<T>& result);

  /// The result's row starts come as the plan left them. Waits for the counts, and not the rest.
  /// Both return the result's pieces, so that a later stage waits only for the blocks that it
  /// reads.
  const RowPieces<T>& count_and_fill(const RowPattern* mask);
  const RowPieces<T>& refill();

 private:
  const RowPieces<T>& wrap_result();

  Runtime& runtime_;
  const RowPlan& plan_;
  const Panels<Stored<T>>& b_;
  CsrMatrix<T>& result_;
  BlockTasks<Stored<T>> tasks_;
  Collection<Stored<T>> a_values_;
  PatternPieces mask_;
  std::optional<RowPieces<T>> result_pieces_;
};

}  // namespace convoy::spgemm
