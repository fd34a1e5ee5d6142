// Orders in which a core takes the segments of short rows.
#pragma once

#include "pattern.hpp"
#include "sddmm/units.hpp"

namespace convoy::sddmm {

/// Puts segments that share columns near each other, if a model of the cache says that this pays.
/// It does for a graph with communities, or a mesh, whose numbering hides them.
void bring_neighbours_together(std::span<Span> segments, const Index* columns, Index cols,
                               int row_bytes);

/// Sorts each few by their lengths, so that a core foresees where each one ends.
void group_by_length(std::span<Span> segments);

}  // namespace convoy::sddmm
