// The first levels of a nested dissection, made by all ranks from their own rows.
#pragma once

#include "common/ghosts.hpp"
#include "common/pattern.hpp"
#include "ordering/shared_front.hpp"

namespace convoy::solver {

struct SpreadDissection {
  /// The separators, and at most one domain for each rank, without their boundaries.
  std::vector<SharedFront> fronts;
  std::vector<Index> labels;  // By own row.
};

/// Collective. The columns of `rows` are indices of `ghosts`, and so are the ties. No follower gets
/// an earlier front than its leader, nor an earlier label in the same.
SpreadDissection dissect_over_ranks(const Pattern& rows, const Ghosts& ghosts,
                                    std::span<const Tie> ties);

}  // namespace convoy::solver
