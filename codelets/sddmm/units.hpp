// The units into which a plan cuts a pattern. Entries count from the first of their section.
#pragma once

#include <cstdint>

namespace convoy::sddmm {

/// Consecutive entries of one row: a whole row, or a segment of one.
struct Span {
  std::int32_t row;
  std::int32_t first;
  std::int32_t count;
};

/// On a GPU, so many lanes share a row of a dense array, and a segment has at most so many entries.
inline constexpr int group_size = 8;

inline constexpr int panel_height = 16;
inline constexpr int tile_width = 32;

/// The entries of a panel's rows in the next 32 of the columns that it uses. Unused rows and
/// columns come last, and repeat the first.
struct alignas(16) Tile {
  std::int32_t cols[tile_width];
  std::int32_t rows[panel_height];
  std::uint32_t cells[panel_height];  // For each row, a bit for each column.
  std::int32_t firsts[panel_height];  // For each row, the first of its consecutive entries.
};

/// Up to 16 rows, all of whose entries are in consecutive tiles.
struct Panel {
  std::int32_t height;
  std::int32_t first_tile;
  std::int32_t width;  // In columns.
};

/// Consecutive rows or panels, which a thread block or a core takes together. On a GPU, each is
/// shared by 2^`sharing` groups of lanes, or by as many warps.
struct Bundle {
  std::int32_t first;
  std::int32_t count;
  std::int32_t sharing;
};

}  // namespace convoy::sddmm
