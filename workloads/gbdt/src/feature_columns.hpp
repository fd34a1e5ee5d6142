// Reading a caller's features.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "convoy/gbdt.hpp"
#include "convoy/row_blocks.hpp"

namespace convoy::gbdt {

/// A threshold of the largest float is above every value.
inline float tamed(float value, bool is_categorical) {
  if (is_categorical) return value >= 0 && value < 255 && value == std::trunc(value) ? value : NAN;
  return std::clamp(value, -0x1.fffffcp127F, 0x1.fffffcp127F);
}

/// Calls `visit(row, value)` for the stored values among some rows.
template <class Visit>
void for_each_stored(const FeatureColumn& column, RowRange range, Visit visit) {
  if (!column.rows) {
    for (std::int32_t row = range.begin; row < range.end; ++row)
      visit(row, tamed(column.values[row * column.stride], column.is_categorical));
    return;
  }
  const std::span<const std::int32_t> rows = *column.rows;
  for (auto at = std::ranges::lower_bound(rows, range.begin) - rows.begin();
       at < std::ssize(rows) && rows[at] < range.end; ++at)
    visit(rows[at], tamed(column.values[at * column.stride], column.is_categorical));
}

/// Throws InputError for a column that cannot be read.
void check_column(const Features& features, std::int32_t column);

}  // namespace convoy::gbdt
