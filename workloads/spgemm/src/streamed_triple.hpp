// Pᵀ·A·P on the cores of one rank, with neither Pᵀ nor A·P in memory. Each row of A·P is made in
// turn, added to the rows of the result that P's row names, and forgotten. The sums are those of
// Pᵀ·(A·P), in their order.
#pragma once

#include "convoy/partition.hpp"
#include "row_pattern.hpp"

namespace convoy::spgemm {

/// Whether that is the better way: with no GPU or other rank, and P's rows short, as multigrid's
/// are.
bool can_stream_triple(const Runtime& runtime, RowPattern p, Index p_cols);

/// The operands have sorted rows. The result must outlive it.
template <class T>
class StreamedTriple {
 public:
  StreamedTriple(Runtime& runtime, CsrView<T> a, CsrView<T> p, CsrMatrix<T>& result);
  void refill(CsrView<T> a, CsrView<T> p);
  std::int64_t products() const { return products_; }

 private:
  Runtime& runtime_;
  CsrMatrix<T>& result_;
  /// Of P's column for each row of the result: its last row, and for each part its least.
  std::vector<Index> last_rows_;
  std::vector<Index> first_rows_;
  Partition parts_;
  std::int64_t products_ = 0;
};

}  // namespace convoy::spgemm
