// The rows of a product of whole matrices.
#pragma once

#include "spgemm/rows_of_b.cuh"
#include "spgemm/whole_kinds.hpp"

namespace convoy::spgemm {

struct WholeFactors {
  Job job;
  Pattern a;
  WholeB b;
  Pattern mask = {};

  CONVOY_DEVICE ProductRow<WholeB> row(int index, bool exists = true) const {
    const Extent none{0, 0};
    const bool drops = exists && job.rules.masking == Masking::drop;
    return {a.columns, exists ? a.row(index) : none, b, mask.columns,
            drops ? mask.row(index) : none};
  }
  /// For sums in known columns, which need no mask.
  CONVOY_DEVICE ProductRow<WholeB> unmasked_row(int index) const {
    return {a.columns, a.row(index), b, {}, {0, 0}};
  }
};

}  // namespace convoy::spgemm
