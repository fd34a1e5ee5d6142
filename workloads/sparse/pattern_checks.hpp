#pragma once

#include <cstdint>
#include <span>

namespace convoy {

/// Throws InputError unless these are compressed rows, in any order, of a matrix of that size.
void check_pattern(std::int32_t rows, std::int32_t cols, std::span<const std::int64_t> row_starts,
                   std::span<const std::int32_t> columns);

}  // namespace convoy
