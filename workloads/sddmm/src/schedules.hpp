// A section's units, in the order in which they run. That order keeps the rows of B in the caches.
#pragma once

#include "pattern.hpp"
#include "rank_pieces.hpp"
#include "sddmm/units.hpp"

namespace convoy::sddmm {

class Side;
struct Section;

/// What a schedule depends on besides its pattern.
struct ScheduleKey {
  bool uses_tiles = false;
  /// For a sampled product on cores, about the bytes in a row of B. For the other operations on a
  /// GPU, about how many thread blocks each bundle gets, for its heads and slices.
  int size = 0;

  auto operator<=>(const ScheduleKey&) const = default;
};

/// A list that tasks read as one piece.
template <class Unit>
struct Listed {
  std::vector<Unit> units;
  Collection<Unit> pieces;

  void wrap(Runtime& runtime, const char* name) {
    if (!units.empty())
      pieces = own_pieces<Unit>(runtime, name, units, Offsets{0, std::ssize(units)});
  }
  std::int64_t size() const { return std::ssize(units); }
  Piece<Unit> piece() const { return pieces[0]; }
};

inline constexpr int segments_in_run = 16;

struct SampleSchedule {
  SampleSchedule(Side& side, Section& section, ScheduleKey key);

  Listed<Span> segments;
  Listed<Tile> tiles;
  std::int64_t entries_in_tiles = 0;
  /// On cores, where segments differ in length: for each run of them, and for their end.
  Offsets entries_before;
};

/// Bundles, and the running sums of their rows and entries.
struct Bundles : Listed<Bundle> {
  Offsets rows{0};
  Offsets entries{0};
};

/// Every row of the section, whole, by itself or in a panel.
struct RowSchedule {
  RowSchedule(Side& side, Section& section, ScheduleKey key);

  Listed<Span> rows;
  Bundles row_bundles;
  Listed<Tile> tiles;
  Listed<Panel> panels;
  Bundles panel_bundles;
};

/// The threads that keep a large GPU busy, in kernels of 128 registers.
inline constexpr int busy_threads = 132 * 512;

}  // namespace convoy::sddmm
