// A pattern or its transpose, in compressed rows that tasks can read.
#pragma once

#include <deque>
#include <map>

#include "panels.hpp"
#include "rank_pieces.hpp"
#include "schedules.hpp"

namespace convoy::sddmm {

/// Compressed rows in arrays of their own.
struct OwnedPattern {
  Offsets starts;
  std::vector<Index> columns;
  /// Of each entry in the caller's arrays. None if each keeps its number.
  std::vector<Index> places = {};
};

/// A run of rows that is planned apart, and whose results can be on a GPU of their own.
struct Section {
  RowRange rows;
  std::int64_t origin;  // Its first entry.
  std::int64_t entries;
  Piece<Index> columns;
  std::vector<Piece<Index>> places;  // One piece or none.

  std::optional<CountedPanels> panels = {};
  std::map<ScheduleKey, SampleSchedule> sample_schedules = {};
  std::map<ScheduleKey, RowSchedule> row_schedules = {};
};

class Side {
 public:
  /// It reads `pattern` for as long as it lives, which may lie in `owned`. Places that `owned` has
  /// count from the first entry of all. With no `section_rows`, it cuts the sections itself.
  Side(Runtime& runtime, Pattern pattern, OwnedPattern owned, const SamplingOptions& options,
       Offsets section_rows = {});

  Runtime& runtime() const { return runtime_; }
  Pattern pattern() const { return pattern_; }
  Index rows() const { return static_cast<Index>(pattern_.starts.size()) - 1; }
  bool is_planned() const { return planning_ != Planning::none; }
  bool may_reorder_rows() const { return planning_ == Planning::full; }
  std::deque<Section>& sections() { return sections_; }
  const Offsets& section_rows() const { return section_rows_; }
  const Offsets& section_entries() const { return section_entries_; }

  /// Otherwise a section's places are among its own entries, and count from its first.
  bool has_global_places() const { return has_global_places_; }
  /// Counted from the first entry of all.
  std::int64_t place_of(const Section& section, std::int64_t entry) const {
    if (owned_.places.empty()) return entry;
    return owned_.places[entry] + (has_global_places_ ? 0 : section.origin);
  }

  /// These are made on their first use.
  const CountedPanels& panels(Section& section);
  const SampleSchedule& sample_schedule(Section& section, ScheduleKey key);
  const RowSchedule& row_schedule(Section& section, ScheduleKey key);

  OwnedPattern transposed() const;

 private:
  void sort_rows();

  Runtime& runtime_;
  Planning planning_;
  OwnedPattern owned_;
  Pattern pattern_;
  bool has_global_places_;
  Offsets section_rows_;
  Offsets section_entries_;
  Collection<Index> columns_;
  Collection<Index> places_;
  std::deque<Section> sections_;
};

/// Throws InputError for more entries than places can number.
void check_places_fit(std::int64_t entries, const char* purpose);

}  // namespace convoy::sddmm
