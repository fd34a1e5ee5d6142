// One product of matrices in the runtime, whose rows are sorted and have no repeats. B's segments
// are its panels. All calls are collective.
#pragma once

#include <memory>

#include "block_tasks.hpp"
#include "number_types.hpp"
#include "own_rows.hpp"
#include "spgemm/segment_kinds.hpp"

namespace convoy::spgemm {

template <class T>
class CsrStage {
 public:
  /// Waits for the counts, and submits the rest. The patterns are this rank's parts.
  CsrStage(Runtime& runtime, const Csr<T>& a, OwnPattern a_pattern, const Csr<T>& b,
           Offsets b_starts, std::optional<OwnPattern> mask, Rules rules = {});
  CsrStage(const CsrStage&) = delete;
  CsrStage& operator=(const CsrStage&) = delete;

  void refill(const Csr<T>& a, const Csr<T>& b) const;

  Csr<T>& result() const { return *result_; }
  const Offsets& result_starts() const { return starts_; }
  std::int64_t products() const { return plan_.products; }

 private:
  Panels<Stored<T>> panels_of(const Csr<T>& b) const;
  int segment_with(Index block) const;
  BlockInSegment place_of(Index block) const;

  Runtime& runtime_;
  OwnPattern a_;
  Offsets b_starts_;
  std::optional<OwnPattern> mask_;
  Offsets starts_;
  Offsets segments_;  // The bounds of A's, which are the result's too.
  RowPlan plan_;
  BlockTasks<Stored<T>> tasks_;
  Collection<std::int64_t> b_start_pieces_;
  PatternPieces mask_pieces_;
  Collection<std::int64_t> start_pieces_;
  std::unique_ptr<Csr<T>> result_;
};

}  // namespace convoy::spgemm
