// Where a numeric feature is cut into bins, alike on cores and GPUs.
#pragma once

#include "gbdt/columns.hpp"

namespace convoy::gbdt {

/// A distinct value, and the rows that it stands for.
struct Run {
  double value;
  double rows;
};

/// Quantiles come from a sample of a feature's values that are not zero. Those are dealt into even
/// stretches, and one is drawn from each.
struct Sample {
  static constexpr std::int64_t max_size = 1 << 18;

  std::int64_t all;

  CONVOY_HOST_DEVICE std::int64_t size() const { return all < max_size ? all : max_size; }
  /// The rows that each value stands for.
  CONVOY_HOST_DEVICE double each() const {
    return all <= max_size ? 1 : static_cast<double>(all) / max_size;
  }
  CONVOY_HOST_DEVICE std::int64_t stretch_of(std::int64_t place) const {
    return all <= max_size ? place : place * max_size / all;
  }
  CONVOY_HOST_DEVICE std::int64_t drawn_from(std::int64_t stretch) const {
    if (all <= max_size) return stretch;
    const std::int64_t first = (stretch * all + max_size - 1) / max_size;
    const std::int64_t end = ((stretch + 1) * all + max_size - 1) / max_size;
    return first + static_cast<std::int64_t>((scrambled(0, stretch) >> 32U) * (end - first) >> 32U);
  }
};

struct CommonestBin {
  std::int32_t bin;
  double rows;
};

/// Each bin takes an even share of the rows that are left, not counting values that fill one alone.
/// `runs.next(run)` gives the runs, rising, and then false. Calls `cut(value below, value above)`.
template <class Runs, class Cut>
CONVOY_HOST_DEVICE CommonestBin choose_cuts(Runs runs, double rows, int bins, Cut cut) {
  const double heavy = rows / bins;
  int light_bins = bins;
  int runs_left = 0;
  Run run{};
  for (Runs all = runs; all.next(run); ++runs_left) {
    if (run.rows < heavy) continue;
    rows -= run.rows;
    --light_bins;
  }
  CommonestBin commonest{0, 0};
  int bin = 0;
  double light_rows = 0;
  double bin_rows = 0;
  Run next{};
  for (runs.next(run); runs_left > 0; run = next, --runs_left) {
    const bool is_heavy = run.rows >= heavy;
    if (!is_heavy) light_rows += run.rows;
    bin_rows += run.rows;
    if (bin_rows > commonest.rows) commonest = {bin, bin_rows};
    if (!runs.next(next) || bin + 1 == bins) continue;
    const bool has_bins_to_spare = runs_left <= bins - bin;
    if (!has_bins_to_spare && !is_heavy && next.rows < heavy && light_rows * light_bins < rows)
      continue;
    cut(run.value, next.value);
    ++bin;
    light_bins -= is_heavy ? 0 : 1;
    if (light_bins < 1) light_bins = 1;
    rows -= light_rows;
    light_rows = bin_rows = 0;
  }
  return commonest;
}

}  // namespace convoy::gbdt
