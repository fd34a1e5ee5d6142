#include "ordering/blocks.hpp"

#include <limits>
#include <memory>
#include <ranges>

namespace convoy::solver {

std::optional<Blocks> blocks_of_triangle(const Pattern& pattern) {
  const auto rows = std::views::iota(0, pattern.size);
  const auto is_at = [&](Index row, std::int64_t at) {
    return !pattern.row(row).empty() && pattern.columns[at] == row;
  };
  const bool is_lower = std::ranges::all_of(
      rows, [&](Index row) { return is_at(row, pattern.row_starts[row + 1] - 1); });
  if (pattern.size < 2 ||
      !(is_lower ||
        std::ranges::all_of(rows, [&](Index row) { return is_at(row, pattern.row_starts[row]); })))
    return std::nullopt;
  Blocks blocks{pattern.size, identity(pattern.size)};
  if (!is_lower) std::ranges::reverse(blocks.of_col);
  return blocks;
}

/// Tarjan's search, without recursion.
Blocks find_blocks(const Pattern& pattern, const std::vector<Index>& row_of_col) {
  struct Visit {
    Index col;
    Index lowest;        // The earliest turn that it reaches, among the open columns.
    std::uint32_t next;  // Entry.
    std::uint32_t end;
  };
  // A column's mark is 0, then its place among the open ones from 1, and at last its block counted
  // down from the top, which no open column's reaches.
  constexpr Index top = std::numeric_limits<Index>::max();
  std::vector<Index> marks(pattern.size);
  const auto path = std::make_unique_for_overwrite<Visit[]>(pattern.size);
  const auto open = std::make_unique_for_overwrite<Index[]>(pattern.size);
  Index depth = 0;
  Index opened = 0;
  Index count = 0;
  const auto enter = [&](Index col) {
    open[opened] = col;
    marks[col] = ++opened;
    const Index row = row_of_col[col];
    return Visit{col, opened, static_cast<std::uint32_t>(pattern.row_starts[row]),
                 static_cast<std::uint32_t>(pattern.row_starts[row + 1])};
  };
  for (Index root = 0; root < pattern.size; ++root) {
    if (marks[root] != 0) continue;
    for (Visit visit = enter(root);;) {
      while (visit.next < visit.end) {
        const Index col = pattern.columns[visit.next++];
        if (marks[col] != 0) {
          visit.lowest = std::min(visit.lowest, marks[col]);
        } else {
          path[depth++] = visit;
          visit = enter(col);
        }
      }
      const Index lowest = visit.lowest;
      if (lowest == marks[visit.col]) {
        while (opened >= lowest) marks[open[--opened]] = top - count;
        ++count;
      }
      if (depth == 0) break;
      visit = path[--depth];
      visit.lowest = std::min(visit.lowest, lowest);
    }
  }
  if (count <= 1) return {};
  for (Index& mark : marks) mark = top - mark;
  return {count, std::move(marks)};
}

Lists<Index> members_of(const Blocks& blocks) {
  return group<Index>(blocks.count, [&](auto add) {
    for (Index col = 0; col < std::ssize(blocks.of_col); ++col) add(blocks.of_col[col], col);
  });
}

}  // namespace convoy::solver
