// One product of a call: its pieces, which lie in the matrices' own memory, and its tasks.
#pragma once

#include <optional>

#include "row_plan.hpp"

namespace convoy::spgemm {

/// A matrix's rows, cut into blocks or panels.
template <class T>
struct RowPieces {
  RowPieces(Runtime& runtime, RowPattern pattern, std::span<const T> entries, const Offsets& cuts);

  RankPieces<std::int64_t> starts;
  RankPieces<Index> columns;
  RankPieces<T> values;
};

/// The operands, the plan and the result must outlive it. It waits only where it says so.
template <class T>
class Stage {
 public:
  Stage(Runtime& runtime, const RowPlan& plan, CsrView<T> a, const RowPieces<T>& b,
        CsrMatrix<T>& result);

  /// The result's row starts come as the plan left them. Waits for the counts, and not the rest.
  /// Both return the result's pieces, so that a later stage waits only for the blocks that it
  /// reads.
  const RowPieces<T>& count_and_fill(const CsrView<T>* mask);
  const RowPieces<T>& refill();

 private:
  struct Panels {
    std::vector<Piece<std::int64_t>> starts;
    std::vector<Piece<Index>> columns;
    std::vector<Piece<T>> values;
  };

  Panels panels_of(Index list) const;
  template <class E>
  std::vector<Piece<E>> pack(const RankPieces<E>& packed, std::vector<Piece<E>> Panels::* elements);
  template <class Submit>
  void submit_blocks(Submit submit);
  void count(const RowPieces<T>& mask);

  Runtime& runtime_;
  const RowPlan& plan_;
  const RowPieces<T>& b_;
  CsrMatrix<T>& result_;
  RowPieces<T> a_;
  RankPieces<Index> first_rows_;
  RankPieces<Index> sent_rows_;
  RankPieces<std::int64_t> sent_starts_;
  RankPieces<T> sent_values_;
  RankPieces<std::int64_t> halo_starts_;
  RankPieces<Index> halo_columns_;
  std::optional<RowPieces<T>> mask_;
  std::optional<RowPieces<T>> result_pieces_;
};

}  // namespace convoy::spgemm
