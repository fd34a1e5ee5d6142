// Which rows share a panel. Empty rows are in none.
#pragma once

#include "convoy/row_blocks.hpp"
#include "pattern.hpp"

namespace convoy::sddmm {

Panels panels_in_order(Pattern pattern, RowRange rows);
/// In a power-law graph, the longest rows have the commonest columns in common.
Panels panels_by_length(Pattern pattern, RowRange range);
Panels panels_of_similar_rows(Runtime& runtime, Pattern pattern, RowRange rows);

}  // namespace convoy::sddmm
