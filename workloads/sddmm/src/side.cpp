#include "side.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "convoy/partition.hpp"
#include "huge_pages.hpp"
#include "named_rows.hpp"

namespace convoy::sddmm {
namespace {

/// A section's tasks share its pieces of the results.
Offsets cut_sections(const Runtime& runtime, Pattern pattern, int min_sections) {
  const Units rows(pattern.starts, {.cost = {256, 12}, .bytes = 2 * sizeof(double)},
                   {.bytes = 2 * sizeof(Span)});
  const Grain grain = min_sections > 0 ? Grain::coarsest : Grain::per_gpu;
  const Partition parts = Partition::for_tasks(runtime, rows, {.grain = grain});
  const int sections = std::max(min_sections, 1);
  if (parts.size() >= sections) return parts.bounds();
  Offsets bounds(sections + 1UL);
  for (int section = 0; section < sections; ++section)
    bounds[section + 1] = share_by_entries(pattern.starts, section, sections).end;
  return bounds;
}

}  // namespace

void check_places_fit(std::int64_t entries, const char* purpose) {
  if (entries <= INT32_MAX) return;
  throw InputError(
      fmt::format("a rank has {} entries, and {} takes at most {}", entries, purpose, INT32_MAX));
}

Side::Side(Runtime& runtime, Pattern pattern, OwnedPattern owned, const SamplingOptions& options,
           Offsets section_rows)
    : runtime_(runtime),
      planning_(options.planning),
      owned_(std::move(owned)),
      pattern_(pattern),
      has_global_places_(!owned_.places.empty()),
      section_rows_(section_rows.empty() ? cut_sections(runtime, pattern, options.sections)
                                         : std::move(section_rows)) {
  for (const std::int64_t row : section_rows_) section_entries_.push_back(pattern_.starts[row]);
  if (is_planned()) sort_rows();
  columns_ = own_pieces(runtime, "columns", pattern_.columns, section_entries_);
  if (!owned_.places.empty())
    places_ = own_pieces<Index>(runtime, "places", owned_.places, section_entries_);
  for (std::size_t at = 0; at + 1 < section_rows_.size(); ++at) {
    sections_.push_back({range_at(section_rows_, at),
                         section_entries_[at],
                         section_entries_[at + 1] - section_entries_[at],
                         columns_[at],
                         {}});
    if (!owned_.places.empty()) sections_.back().places.push_back(places_[at]);
  }
}

void Side::sort_rows() {
  const auto each_row = [&](double flops, auto visit) {
    parallel(&runtime_, "sddmm_sort", Units(pattern_.starts, {.cost = {flops, 4}}), [&](Part part) {
      for (auto row = static_cast<Index>(part.begin); row < part.end; ++row) visit(row);
    });
  };
  std::atomic<bool> is_sorted = true;
  each_row(10, [&](Index row) {
    if (!std::ranges::is_sorted(pattern_[row])) is_sorted.store(false, std::memory_order_relaxed);
  });
  if (is_sorted) return;

  if (owned_.columns.empty())
    owned_.columns.assign(pattern_.columns.begin(), pattern_.columns.end());
  pattern_.columns = owned_.columns;
  if (owned_.places.empty()) {
    owned_.places.resize(owned_.columns.size());
    for (std::size_t at = 0; at + 1 < section_entries_.size(); ++at) {
      std::iota(owned_.places.begin() + section_entries_[at],
                owned_.places.begin() + section_entries_[at + 1], 0);
    }
  }
  each_row(500, [&](Index row) {
    thread_local std::vector<std::pair<Index, Index>> entries;
    entries.clear();
    std::int64_t at = pattern_.starts[row];
    for (const Index column : pattern_[row]) entries.emplace_back(column, owned_.places[at++]);
    std::ranges::sort(entries);
    at = pattern_.starts[row];
    for (const auto& [column, place] : entries) {
      owned_.columns[at] = column;
      owned_.places[at++] = place;
    }
  });
}

const CountedPanels& Side::panels(Section& section) {
  if (!section.panels) section.panels = find_panels(runtime_, pattern_, section.rows, planning_);
  return *section.panels;
}

const SampleSchedule& Side::sample_schedule(Section& section, ScheduleKey key) {
  return section.sample_schedules.try_emplace(key, *this, section, key).first->second;
}

const RowSchedule& Side::row_schedule(Section& section, ScheduleKey key) {
  return section.row_schedules.try_emplace(key, *this, section, key).first->second;
}

OwnedPattern Side::transposed() const {
  check_places_fit(std::ssize(pattern_.columns), "a transposed product");
  OwnedPattern result{Offsets(pattern_.cols + 1UL), {}};
  resize_in_huge_pages(result.columns, pattern_.columns.size());
  resize_in_huge_pages(result.places, pattern_.columns.size());
  for (const Index column : pattern_.columns) ++result.starts[column + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  Offsets next = result.starts;
  for (const Section& section : sections_) {
    for (Index row = section.rows.begin; row < section.rows.end; ++row) {
      for (auto at = pattern_.starts[row]; at < pattern_.starts[row + 1]; ++at) {
        const std::int64_t to = next[pattern_.columns[at]]++;
        result.columns[to] = row;
        result.places[to] = static_cast<Index>(place_of(section, at));
      }
    }
  }
  return result;
}

}  // namespace convoy::sddmm
