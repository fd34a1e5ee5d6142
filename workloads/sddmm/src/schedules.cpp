#include "schedules.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "convoy/partition.hpp"
#include "huge_pages.hpp"
#include "sddmm/kinds.hpp"
#include "segment_order.hpp"
#include "side.hpp"

namespace convoy::sddmm {
namespace {

constexpr int rows_taking_turns = 64;

/// A section's rows, sorted into its dense panels and the rest.
class Sorting {
 public:
  Sorting(Side& side, Section& section, double fill)
      : pattern(side.pattern()), panels(side.panels(section)), section_(section) {
    for (Index panel = 0; panel < panels.size(); ++panel) {
      if (!panels.is_dense(panel, fill)) continue;
      dense.push_back(panel);
      is_in_panel_.resize(section.rows.end - section.rows.begin);
      for (const Index row : panels[panel]) is_in_panel_[row - section.rows.begin] = true;
    }
  }

  Span span_of(Index row) const {
    return {row, static_cast<Index>(pattern.starts[row] - section_.origin),
            static_cast<Index>(pattern.starts[row + 1] - pattern.starts[row])};
  }
  std::vector<Span> spans_of_panel(Index panel) const {
    std::vector<Span> spans;
    for (const Index row : panels[panel]) spans.push_back(span_of(row));
    return spans;
  }
  /// In their own order, with the empty ones.
  template <class Visit>
  void each_loose_row(Visit visit) const {
    for (Index row = section_.rows.begin; row < section_.rows.end; ++row) {
      if (is_in_panel_.empty() || !is_in_panel_[row - section_.rows.begin]) visit(span_of(row));
    }
  }

  /// The tiles of the dense panels, one panel after another, and where each panel's begin.
  Offsets write_all_tiles(Runtime& runtime, std::vector<Tile>& tiles) const {
    Offsets starts{0};
    for (const Index panel : dense)
      starts.push_back(starts.back() + tiles_for(panels.counts[panel].columns));
    resize_in_huge_pages(tiles, starts.back());
    parallel(&runtime, "sddmm_tiles", Units(starts, {.cost = {5e4, 0}}), [&](Part part) {
      for (auto at = part.begin; at < part.end; ++at) {
        write_tiles(pattern, panels[dense[at]], section_.origin,
                    std::span(tiles).subspan(starts[at], starts[at + 1] - starts[at]));
      }
    });
    return starts;
  }

  Pattern pattern;
  const CountedPanels& panels;
  std::vector<Index> dense;

 private:
  const Section& section_;
  std::vector<bool> is_in_panel_;
};

/// Appends the items in ascending order of their keys, which are below `keys`. Equal ones keep
/// their order.
template <class Item, class KeyOf>
void append_sorted(std::span<const Item> items, std::size_t keys, KeyOf key_of,
                   std::vector<Item>& sorted) {
  Offsets next(keys + 1);
  next[0] = std::ssize(sorted);
  for (const Item& item : items) ++next[key_of(item) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  sorted.resize(next.back());
  for (const Item& item : items) sorted[next[key_of(item)]++] = item;
}

/// Each row's first segment, then each one's second, and so on. It uses the rows up.
void add_in_turns(std::vector<Span>& rows, int length, std::vector<Span>& segments) {
  while (!rows.empty()) {
    for (Span& row : rows) {
      segments.push_back({row.row, row.first, std::min(row.count, length)});
      row.first += segments.back().count;
      row.count -= segments.back().count;
    }
    std::erase_if(rows, [](const Span& row) { return row.count == 0; });
  }
}

/// The segments of long rows, in the order of their middle columns. It uses the rows up.
void add_by_columns(std::vector<Span>& rows, int length, const Index* columns,
                    std::vector<Span>& segments) {
  std::vector<Span> unsorted;
  Index lowest = INT32_MAX;
  Index highest = 0;
  for (const Span& row : rows) {
    lowest = std::min(lowest, columns[row.first]);
    highest = std::max(highest, columns[row.first + row.count - 1]);
    for (Index done = 0; done < row.count; done += length)
      unsorted.push_back({row.row, row.first + done, std::min(row.count - done, length)});
  }
  rows.clear();
  if (unsorted.empty()) return;
  const auto width = static_cast<std::size_t>(highest - lowest);
  const auto shift = std::max<std::size_t>(std::bit_width(width / unsorted.size()), 4);
  const auto key_of = [&](const Span& segment) {
    return (columns[segment.first + segment.count / 2] - lowest) >> shift;
  };
  append_sorted<Span>(unsorted, (width >> shift) + 1, key_of, segments);
}

/// In entries. The defaults are for a GPU.
struct SegmentSizes {
  Index of_panels = group_size;
  Index of_long_rows = group_size;
  Index of_short_rows = group_size;
  std::int64_t longest_short_row = 4L * group_size;
  std::int64_t cached_rows = INT32_MAX;
};

/// A core takes longer segments of narrower rows.
SegmentSizes sizes_on_cores(int row_bytes, Index cols, bool is_planned) {
  const auto fitting = [&](int bytes) { return std::clamp(bytes / row_bytes, 8, 128); };
  const Index length = fitting(is_planned ? 4096 : 16384);
  // Sorting is of no use to a segment whose columns span more of B than this.
  constexpr std::int64_t widest = 1 << 21;
  const std::int64_t segments = std::max<std::int64_t>(std::int64_t{cols} * row_bytes / widest, 4);
  return {fitting(16384), length, 1024, segments * length, (1 << 17) / row_bytes};
}

Offsets running_entries(std::span<const Span> segments) {
  Offsets sums(1 + (segments.size() + segments_in_run - 1) / segments_in_run);
  std::int64_t sum = 0;
  for (std::size_t at = 0; at < segments.size(); ++at)
    sums[1 + at / segments_in_run] = sum += segments[at].count;
  return sums;
}

/// Neighbouring warps take the same columns of four panels, and then those panels' next ones.
std::vector<Tile> interleaved(const std::vector<Tile>& tiles, const Offsets& starts) {
  constexpr std::size_t together = 4;
  std::vector<Tile> result;
  reserve_in_huge_pages(result, tiles.size());
  for (std::size_t first = 0; first + 1 < starts.size(); first += together) {
    const std::size_t end = std::min(first + together, starts.size() - 1);
    for (std::int64_t turn = 0; std::ssize(result) < starts[end]; ++turn) {
      for (std::size_t panel = first; panel < end; ++panel) {
        if (starts[panel] + turn < starts[panel + 1]) result.push_back(tiles[starts[panel] + turn]);
      }
    }
  }
  return result;
}

/// A row or a panel, and the steps that one group of lanes or one warp would take over it.
struct Sized {
  Index unit;
  Index steps;
  Index rows;
  std::int64_t entries;
};

/// Sizes that differ by at most a quarter get one class, and the longest the lowest.
std::size_t class_of(const Sized& sized) {
  const auto steps = static_cast<unsigned>(sized.steps);
  const auto shift = std::max<unsigned>(std::bit_width(steps), 3) - 3;
  return 127 - (4 * shift + (steps >> shift));
}

/// Sorts the units, longest first, and cuts them into bundles of about equal work for blocks of so
/// many teams. A unit that would outlast a block is shared by several teams. Each team takes
/// up to `max_rounds` units, and each bundle is run by `copies` blocks.
void bundle_for_gpu(std::vector<Sized>& units, int teams, int busy_teams, int copies,
                    std::int64_t max_rounds, Bundles& bundles) {
  constexpr std::int64_t max_steps = 48;
  std::vector<Sized> sorted;
  append_sorted<Sized>(units, 128, class_of, sorted);
  units = std::move(sorted);
  std::int64_t all_steps = 0;
  for (const Sized& unit : units) all_steps += unit.steps + 1;
  const std::int64_t budget =
      std::clamp<std::int64_t>((all_steps * copies + busy_teams - 1) / busy_teams, 2, max_steps);
  constexpr double slack = 1.5;
  for (std::int64_t first = 0; first < std::ssize(units);) {
    int sharing = 0;
    const auto steps_each = [&] { return (units[first].steps + (1 << sharing) - 1) >> sharing; };
    while (teams >> sharing > 1 && steps_each() > slack * static_cast<double>(budget)) ++sharing;
    const std::int64_t rounds =
        std::max<std::int64_t>((budget + steps_each() / 2) / (steps_each() + 1), 1);
    const std::int64_t count =
        std::min(std::min(rounds, max_rounds) * (teams >> sharing), std::ssize(units) - first);
    bundles.units.push_back({static_cast<Index>(first), static_cast<Index>(count), sharing});
    bundles.rows.push_back(bundles.rows.back());
    bundles.entries.push_back(bundles.entries.back());
    for (const Sized& unit : std::span(units).subspan(first, count)) {
      bundles.rows.back() += unit.rows;
      bundles.entries.back() += unit.entries;
    }
    first += count;
  }
}

void schedule_rows_on_cores(const Sorting& sorting, RowSchedule& schedule) {
  constexpr std::int64_t most_entries = 1 << 16;
  std::vector<Span>& rows = schedule.rows.units;
  Bundles& bundles = schedule.row_bundles;
  std::int64_t entries = 0;
  const auto close = [&] {
    const auto first = static_cast<Index>(bundles.rows.back());
    if (first == std::ssize(rows)) return;
    bundles.units.push_back({first, static_cast<Index>(rows.size()) - first, 0});
    bundles.rows.push_back(std::ssize(rows));
    bundles.entries.push_back(entries);
  };
  const auto add = [&](const Span& row) {
    rows.push_back(row);
    entries += row.count;
    if (std::ssize(rows) - bundles.rows.back() == rows_taking_turns ||
        entries - bundles.entries.back() >= most_entries)
      close();
  };
  for (const Index panel : sorting.dense) {
    std::ranges::for_each(sorting.spans_of_panel(panel), add);
    close();
  }
  sorting.each_loose_row(add);
  close();
}

void schedule_rows_on_gpu(const Sorting& sorting, ScheduleKey key, RowSchedule& schedule) {
  std::vector<Sized> rows;
  const auto add = [&](const Span& row, Index longest) {
    rows.push_back({row.row, (longest + group_size - 1) / group_size, 1, row.count});
  };
  // A panel's rows stay neighbours.
  for (const Index panel : key.uses_tiles ? std::span<const Index>() : sorting.dense) {
    const std::vector<Span> spans = sorting.spans_of_panel(panel);
    const Index longest = std::ranges::max(spans, {}, &Span::count).count;
    for (const Span& row : spans) add(row, longest);
  }
  sorting.each_loose_row([&](const Span& row) { add(row, row.count); });
  bundle_for_gpu(rows, MultiplyRows<float>::threads / group_size, busy_threads / group_size,
                 key.size, INT32_MAX, schedule.row_bundles);
  for (const Sized& row : rows) schedule.rows.units.push_back(sorting.span_of(row.unit));
}

void schedule_panels(Runtime& runtime, const Sorting& sorting, ScheduleKey key,
                     RowSchedule& schedule) {
  using Kind = MultiplyPanels<float>;
  const Offsets starts = sorting.write_all_tiles(runtime, schedule.tiles.units);
  std::vector<Sized> panels;
  for (Index at = 0; at < std::ssize(sorting.dense); ++at) {
    const auto [entries, columns] = sorting.panels.counts[sorting.dense[at]];
    panels.push_back({at, static_cast<Index>(tiles_for(columns)),
                      static_cast<Index>(sorting.panels[sorting.dense[at]].size()), entries});
  }
  bundle_for_gpu(panels, Kind::threads / Block::warp_size, busy_threads / Block::warp_size,
                 (key.size + 1) / 2, 1, schedule.panel_bundles);
  for (const Sized& panel : panels) {
    const auto width = sorting.panels.counts[sorting.dense[panel.unit]].columns;
    schedule.panels.units.push_back(
        {panel.rows, static_cast<Index>(starts[panel.unit]), static_cast<Index>(width)});
  }
}

}  // namespace

SampleSchedule::SampleSchedule(Side& side, Section& section, ScheduleKey key) {
  Runtime& runtime = side.runtime();
  const Sorting sorting(side, section, usual_fill(runtime));
  const bool sorts = side.is_planned();
  const SegmentSizes sizes =
      runtime.has_gpu() ? SegmentSizes{} : sizes_on_cores(key.size, sorting.pattern.cols, sorts);
  std::vector<Span>& list = segments.units;
  if (key.uses_tiles) {
    std::vector<Tile> by_panel;
    const Offsets starts = sorting.write_all_tiles(runtime, by_panel);
    tiles.units = interleaved(by_panel, starts);
    for (const Index panel : sorting.dense)
      entries_in_tiles += sorting.panels.counts[panel].entries;
  }
  reserve_in_huge_pages(list, (section.entries - entries_in_tiles) / sizes.of_long_rows +
                                  section.rows.end - section.rows.begin);
  for (const Index panel : key.uses_tiles ? std::span<const Index>() : sorting.dense) {
    std::vector<Span> rows = sorting.spans_of_panel(panel);
    add_in_turns(rows, sizes.of_panels, list);
  }

  // Long rows wait for a band of their kind, which ends once it has used each column often, or
  // sooner if its rows fill the cache. A short row's segments are too wide to gain by that.
  const Index* columns = sorting.pattern.columns.data() + section.origin;
  std::vector<Span> band;
  std::int64_t entries = 0;
  const auto is_band_full = [&] {
    if (!sorts) return band.size() == rows_taking_turns;
    return entries >= (std::ssize(band) >= sizes.cached_rows ? 12L : 64L) * sorting.pattern.cols;
  };
  std::size_t first_short = list.size();
  const auto close_band = [&] {
    if (sorts && !runtime.has_gpu()) {
      const std::span of_short_rows = std::span(list).subspan(first_short);
      if (side.may_reorder_rows())
        bring_neighbours_together(of_short_rows, columns, sorting.pattern.cols, key.size);
      group_by_length(of_short_rows);
    }
    sorts ? add_by_columns(band, sizes.of_long_rows, columns, list)
          : add_in_turns(band, sizes.of_long_rows, list);
    entries = 0;
    first_short = list.size();
  };
  sorting.each_loose_row([&](const Span& row) {
    if (row.count <= sizes.longest_short_row) {
      for (Index done = 0; done < row.count; done += sizes.of_short_rows)
        list.push_back(
            {row.row, row.first + done, std::min(row.count - done, sizes.of_short_rows)});
      return;
    }
    band.push_back(row);
    entries += row.count;
    if (is_band_full()) close_band();
  });
  close_band();
  if (!runtime.has_gpu()) entries_before = running_entries(list);
  segments.wrap(runtime, "segments");
  tiles.wrap(runtime, "tiles");
}

RowSchedule::RowSchedule(Side& side, Section& section, ScheduleKey key) {
  Runtime& runtime = side.runtime();
  // A panel's values are spread out again for each slice, so it pays later than in a sampled
  // product.
  const Sorting sorting(side, section, key.uses_tiles ? 4 : usual_fill(runtime));
  if (runtime.has_gpu()) {
    schedule_rows_on_gpu(sorting, key, *this);
    if (key.uses_tiles) schedule_panels(runtime, sorting, key, *this);
  } else {
    schedule_rows_on_cores(sorting, *this);
  }
  rows.wrap(runtime, "rows");
  row_bundles.wrap(runtime, "bundles");
  tiles.wrap(runtime, "tiles");
  panels.wrap(runtime, "panels");
  panel_bundles.wrap(runtime, "bundles");
}

}  // namespace convoy::sddmm
