#include "panels.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "convoy/partition.hpp"
#include "row_order.hpp"

namespace convoy::sddmm {
namespace {

/// By hashing, so that the memory follows the entries and not the pattern's width.
CountedPanels::Counts count_panel(Pattern pattern, std::span<const Index> rows,
                                  std::vector<Index>& table) {
  CountedPanels::Counts counts{};
  bool has_repeat = false;
  for (const Index row : rows) {
    counts.entries += std::ssize(pattern[row]);
    has_repeat |= std::ranges::adjacent_find(pattern[row]) != pattern[row].end();
  }
  if (has_repeat) return {counts.entries, counts.entries};
  const auto bits = std::max<std::size_t>(
      std::bit_width(2UL * std::min<std::int64_t>(counts.entries, pattern.cols)), 1);
  table.assign(std::size_t{1} << bits, -1);
  for (const Index row : rows) {
    for (const Index column : pattern[row]) {
      std::size_t slot = column * 0x9e3779b97f4a7c15ULL >> (64 - bits);
      while (table[slot] >= 0 && table[slot] != column) slot = (slot + 1) & (table.size() - 1);
      counts.columns += table[slot] < 0 ? 1 : 0;
      table[slot] = column;
    }
  }
  return counts;
}

CountedPanels counted(Runtime& runtime, Pattern pattern, Panels panels) {
  CountedPanels result{std::move(panels)};
  result.counts.resize(result.size());
  const Units units(result.size(), [&](std::int64_t panel) {
    std::size_t entries = panel_height;
    for (const Index row : result[static_cast<Index>(panel)]) entries += pattern[row].size();
    return Load{.cost = {200.0 * static_cast<double>(entries), 0}};
  });
  parallel(&runtime, "sddmm_panels", units, [&](Part part) {
    std::vector<Index> table;
    for (auto panel = static_cast<Index>(part.begin); panel < part.end; ++panel)
      result.counts[panel] = count_panel(pattern, result[panel], table);
  });
  return result;
}

/// In entries that are computed one by one.
double work_of(const CountedPanels& panels, double fill) {
  double work = 0;
  for (const auto [entries, columns] : panels.counts)
    work += std::min(static_cast<double>(entries), fill * static_cast<double>(columns));
  return work;
}

}  // namespace

double usual_fill(const Runtime& runtime) { return runtime.has_gpu() ? 2.5 : 5; }

CountedPanels find_panels(Runtime& runtime, Pattern pattern, RowRange section, Planning planning) {
  if (planning == Planning::none) return {};
  const double fill = usual_fill(runtime);
  CountedPanels best = counted(runtime, pattern, panels_in_order(pattern, section));
  std::int64_t before = 0;
  for (Index panel = 0; panel < best.size(); ++panel)
    before += best.is_dense(panel, fill) ? best.counts[panel].entries : 0;

  // The given order reads and writes in sequence, so a small gain does not pay.
  constexpr double margin = 0.95;
  const auto entries =
      static_cast<double>(pattern.starts[section.end] - pattern.starts[section.begin]);
  const auto consider = [&](auto make_panels) {
    const double to_beat = margin * work_of(best, fill);
    if (planning != Planning::full || to_beat <= entries * fill / panel_height) return;
    CountedPanels other = counted(runtime, pattern, make_panels());
    if (work_of(other, fill) < to_beat) best = std::move(other);
  };
  consider([&] { return panels_of_similar_rows(runtime, pattern, section); });
  if (runtime.has_gpu()) consider([&] { return panels_by_length(pattern, section); });
  best.dense_entries_in_given_order = before;
  return best;
}

void write_tiles(Pattern pattern, std::span<const Index> rows, std::int64_t origin,
                 std::span<Tile> tiles) {
  // A merge of the rows. Each has its next column at hand, or one past all.
  std::array<std::int64_t, panel_height> next{};
  std::array<Index, panel_height> upcoming{};
  upcoming.fill(INT32_MAX);
  const auto look = [&](std::size_t i) {
    upcoming[i] = next[i] < pattern.starts[rows[i] + 1] ? pattern.columns[next[i]] : INT32_MAX;
  };
  for (std::size_t i = 0; i < rows.size(); ++i) {
    next[i] = pattern.starts[rows[i]];
    look(i);
  }
  for (Tile& tile : tiles) {
    tile = {};
    for (std::size_t i = 0; i < panel_height; ++i) {
      tile.rows[i] = rows[i < rows.size() ? i : 0];
      tile.firsts[i] = i < rows.size() ? static_cast<Index>(next[i] - origin) : 0;
    }
    for (unsigned j = 0; j < tile_width; ++j) {
      const Index column = std::ranges::min(upcoming);
      tile.cols[j] = column < INT32_MAX ? column : tile.cols[0];
      for (std::size_t i = 0; i < rows.size() && column < INT32_MAX; ++i) {
        if (upcoming[i] != column) continue;
        tile.cells[i] |= 1U << j;
        ++next[i];
        look(i);
      }
    }
  }
}

}  // namespace convoy::sddmm
