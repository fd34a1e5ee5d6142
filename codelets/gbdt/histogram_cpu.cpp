#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "cloned.hpp"
#include "gbdt/on_cores.hpp"
#include "gbdt/vectors.hpp"

namespace convoy::gbdt {
namespace {

/// Of `Count` columns, from `first` on.
template <int Count>
class RowSlices {
 public:
  RowSlices(const HistogramSource& source, int first)
      : gradients_(source.gradients + first), first_row_(source.first_row), width_(source.width) {}

  std::ptrdiff_t width() const { return Count == 4 ? 4 : width_; }

  const Gradient* of(std::ptrdiff_t row) const { return gradients_ + (row - first_row_) * width(); }
  void prefetch(std::ptrdiff_t row) const {
    for (int line = 0; line < Count; line += 16) __builtin_prefetch(of(row) + line);
  }

  /// Calls `visit(a row's place in the list, its slice)`.
  template <class Visit>
  void for_each(RowList rows, Visit visit) const {
    constexpr int ahead = 16;
    const std::int32_t* const end = rows.end();
    for (const std::int32_t* at = rows.begin(); at != end; ++at) {
      prefetch(at[end - at > ahead ? ahead : 0]);
      visit(at, of(*at));
    }
  }

 private:
  const Gradient* gradients_;
  std::ptrdiff_t first_row_;
  std::ptrdiff_t width_;
};

View<const std::uint32_t> entries_of(const std::uint32_t* bins, std::ptrdiff_t row) {
  return {bins + bins[row], static_cast<int>(bins[row + 1] - bins[row])};
}

int cell_of(const Feature* features, std::uint32_t entry) {
  return features[entry >> 8U].cell_of(static_cast<int>(entry & 255U));
}

Sum* total_in(const HistogramSource& source, Sum* histogram) {
  return histogram + std::ptrdiff_t{source.group.cells} * source.width;
}

CONVOY_CLONED void add_total(const HistogramSource& source, RowList rows, Sum* total) {
  for_each_slice<64, 32, 16, 8, 4>(source.width, [&]<int Count>(int first) {
    Slice<Count> sum;
    RowSlices<Count>(source, first).for_each(rows, [&](auto, const Gradient* own) {
      sum.add(own);
    });
    sum.add_to(total + first);
  });
}

/// For a few rows at a time, where their cells of the used features start in a histogram.
class DenseCells {
 public:
  explicit DenseCells(const HistogramSource& source) : source_(source) {
    for (int place = 0; place < source.group.features; ++place) {
      if (!source.features[place].is_used) continue;
      places_.push_back(place);
      firsts_.push_back(source.features[place].first_cell * source.width);
    }
    count = static_cast<int>(places_.size());
    stride = (count + 3) / 4 * 4;
    firsts_.resize(stride);
    max_rows = std::clamp(2048 / std::max(stride, 1), 1, 64);
    cells_.resize(1UL * max_rows * stride);
  }

  /// Returns the first row's, which the others' follow.
  const std::int32_t* find(RowList rows) {
    const std::ptrdiff_t words = source_.group.words();
    const std::uint32_t* const bins = source_.bins;
    const int width = source_.width;
    const std::ptrdiff_t step = stride;
    if (count == source_.group.features) {
      for (int word = 0; word < words; ++word) {
        const Four firsts = *reinterpret_cast<const Four*>(&firsts_[4UL * word]);
        std::int32_t* next = &cells_[4UL * word];
        for (const std::int32_t row : rows) {
          const Four packed = Four{} + static_cast<Sum>(bins[row * words + word]);
          *reinterpret_cast<Four*>(next) = firsts + (packed >> Four{0, 8, 16, 24} & 255) * width;
          next += step;
        }
      }
      return cells_.data();
    }
    for (int at = 0; at < count; ++at) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(bins) + places_[at];
      const int first = firsts_[at];
      std::int32_t* next = &cells_[at];
      for (const std::int32_t row : rows) {
        *next = first + bytes[4 * words * row] * width;
        next += step;
      }
    }
    return cells_.data();
  }

  int count;   // Of the used features.
  int stride;  // From one row's cells to the next's.
  int max_rows;

 private:
  const HistogramSource& source_;
  std::vector<int> places_;
  std::vector<std::int32_t> firsts_;
  std::vector<std::int32_t> cells_;
};

/// Adds the slice to so many cells, which are at most `Most`.
template <int Most, int Count>
void add_to_few(const Slice<Count>& slice, const std::int32_t* cells, int count, Sum* histogram) {
  if constexpr (Most > 0) {
    if (count < Most) return add_to_few<Most - 1>(slice, cells, count, histogram);
    std::ptrdiff_t places[Most];
#pragma GCC unroll 8
    for (int at = 0; at < Most; ++at) places[at] = cells[at];
    end_loads();
#pragma GCC unroll 8
    for (const std::ptrdiff_t place : places) slice.add_to(histogram + place);
  }
}

template <int Count>
void add_dense_slice(const HistogramSource& source, RowList rows, DenseCells& found, Sum* histogram,
                     int first) {
  constexpr int at_once = Count <= 8 ? 8 : Count <= 32 ? 4 : 2;
  const RowSlices<Count> slices(source, first);
  const std::ptrdiff_t words = source.group.words();
  const std::uint32_t* const bins = source.bins;
  const int count = found.count;
  const int stride = found.stride;
  histogram += first;
  for (int done = 0; done < rows.size(); done += found.max_rows) {
    const RowList some(rows.data() + done, std::min(found.max_rows, rows.size() - done));
    const std::int32_t* cells = found.find(some);
    // The next rows are fetched meanwhile, or at the end these once more.
    const std::ptrdiff_t ahead = std::min(some.size(), rows.size() - done - some.size());
    for (const std::int32_t& row : some) {
      const std::ptrdiff_t later = (&row)[ahead];
      __builtin_prefetch(bins + later * words);
      slices.prefetch(later);
      const Slice<Count> slice(slices.of(row));
      int at = 0;
      for (; count - at > at_once; at += at_once)
        add_to_few<at_once>(slice, cells + at, at_once, histogram);
      add_to_few<at_once>(slice, cells + at, count - at, histogram);
      cells += stride;
    }
  }
}

/// Each row lies in one cell of every feature, so any feature's cells add up to the total.
CONVOY_CLONED void add_dense(const HistogramSource& source, RowList rows, Sum* histogram) {
  const int width = source.width;
  const Feature* narrowest = nullptr;
  for (const Feature& feature : View(source.features, source.group.features)) {
    if (feature.is_used && (narrowest == nullptr || feature.bins < narrowest->bins))
      narrowest = &feature;
  }
  Sum* const total = total_in(source, histogram);
  if (narrowest == nullptr) return add_total(source, rows, total);
  DenseCells cells(source);
  for_each_slice<64, 56, 40, 32, 24, 16, 8, 4>(width, [&]<int Count>(int first) {
    add_dense_slice<Count>(source, rows, cells, histogram, first);
  });
  if (rows.size() < narrowest->bins) return add_total(source, rows, total);
  for_each_slice<8, 4>(width, [&]<int Count>(int first) {
    Slice<Count> sum;
    for (int bin = 0; bin < narrowest->bins; ++bin)
      sum.add(histogram + (narrowest->first_cell + bin) * width + first);
    sum.store(total + first);
  });
}

CONVOY_CLONED void add_sparse(const HistogramSource& source, RowList rows, Sum* histogram) {
  const std::uint32_t* const bins = source.bins;
  const Feature* const features = source.features;
  for_each_slice<32, 24, 16, 8, 4>(source.width, [&]<int Count>(int first) {
    const RowSlices<Count> slices(source, first);
    Sum* const total = total_in(source, histogram) + first;
    slices.for_each(rows, [&](const std::int32_t* row, const Gradient* own) {
      constexpr int at_once = 4;
      __builtin_prefetch(bins + bins[row[rows.end() - row > 8 ? 8 : 0]]);
      const Slice<Count> slice(own);
      slice.add_to(total);
      const View<const std::uint32_t> entries = entries_of(bins, *row);
      const auto cell = [&](int at) {
        return histogram + first + cell_of(features, entries[at]) * slices.width();
      };
      int at = 0;
      for (; entries.size() - at >= at_once; at += at_once) {
        Sum* const cells[at_once] = {cell(at), cell(at + 1), cell(at + 2), cell(at + 3)};
#pragma GCC unroll 4
        for (Sum* const each : cells) slice.add_to(each);
      }
      for (; at < entries.size(); ++at) slice.add_to(cell(at));
    });
  });
}

/// For each cell, the places of its rows in a list. The total has them all.
class RowsByCell {
 public:
  /// A slice of 64 columns of so many rows stays in a core's cache.
  static constexpr int max_rows = 768;

  void sort(const HistogramSource& source, RowList rows) {
    const int total = source.group.cells;
    int count = rows.size();
    for (const std::int32_t row : rows) count += entries_of(source.bins, row).size();
    if (std::ssize(places_) < count) {
      work_.resize(3UL * count);
      places_.resize(count);
    }
    std::int32_t* const cells = work_.data();
    std::int32_t* const owners = cells + count;
    std::int32_t* const ranks = owners + count;
    for (int at = 0, next = 0; at < rows.size(); ++at) {
      const int first = next;
      for (const std::uint32_t entry : entries_of(source.bins, rows[at]))
        cells[next++] = cell_of(source.features, entry);
      cells[next++] = total;
      std::fill(owners + first, owners + next, at);
    }
    starts_.assign(total + 2, 0);
    std::int32_t* const starts = starts_.data();
    by_fours(cells, count, [&](int at, int cell) { ranks[at] = starts[cell + 1]++; });
    std::partial_sum(starts_.begin(), starts_.end(), starts);
    for (int at = 0; at < count; ++at) ranks[at] += starts[cells[at]];
    std::uint16_t* const places = places_.data();
    by_fours(ranks, count,
             [&](int at, int rank) { places[rank] = static_cast<std::uint16_t>(owners[at]); });
  }

  View<const std::uint16_t> operator[](int cell) const {
    return {places_.data() + starts_[cell], starts_[cell + 1] - starts_[cell]};
  }

 private:
  std::vector<std::int32_t> work_;
  std::vector<std::int32_t> starts_;
  std::vector<std::uint16_t> places_;
};

/// A cell's sums stay in registers while its rows are read, which takes half the traffic of adding
/// each row to its cells. For wide rows that repays the sorting.
CONVOY_CLONED void add_cell_by_cell(const HistogramSource& source, RowList rows, Sum* histogram,
                                    bool is_fresh) {
  struct alignas(64) Columns64 {
    Sum sums[64];
  };
  const std::ptrdiff_t width = source.width;
  const int cells = source.group.cells + 1;
  const int turns = (rows.size() - 1) / RowsByCell::max_rows + 1;
  const int at_once = (rows.size() - 1) / turns + 1;
  const auto gathered = std::make_unique_for_overwrite<Columns64[]>(at_once);
  RowsByCell by_cell;
  for (int done = 0; done < rows.size(); done += at_once, is_fresh = false) {
    const RowList some(rows.data() + done, std::min(at_once, rows.size() - done));
    by_cell.sort(source, some);
    for_each_slice<64, 32, 16, 8>(source.width, [&]<int Count>(int first) {
      Sum* const slices = gathered[0].sums;
      Sum* next = slices;
      RowSlices<Count>(source, first).for_each(some, [&](auto, const Gradient* own) {
        Slice<Count>(own).store(next);
        next += Count;
      });
      Sum* cell = histogram + first;
      for (int index = 0; index < cells; ++index, cell += width) {
        for (int line = 0; line < Count; line += 16) __builtin_prefetch(cell + 2 * width + line, 1);
        const View<const std::uint16_t> places = by_cell[index];
        Slice<Count> sum;
        for (const std::uint16_t place : places) sum.add(slices + place * Count);
        if (is_fresh) {
          sum.store(cell);
        } else if (places.size() > 0) {
          sum.add_to(cell);
        }
      }
    });
  }
}

}  // namespace

void HistogramSource::add(RowList rows, Sum* histogram, bool is_fresh) const {
  const double entries = 1.0 * rows.size() * group.entries_per_row;
  const int turns = 1 + rows.size() / RowsByCell::max_rows;
  if (group.is_sparse && width >= 48 && entries > 2.0 * turns * group.cells)
    return add_cell_by_cell(*this, rows, histogram, is_fresh);
  if (is_fresh) std::fill(histogram, total_in(*this, histogram) + width, 0);
  group.is_sparse ? add_sparse(*this, rows, histogram) : add_dense(*this, rows, histogram);
}

void add_rows_on_core(const std::int32_t* order, const Gradient* gradients,
                      const std::uint32_t* bins, const Feature* features, Sum* histogram,
                      const Histogramming& work) {
  const HistogramSource source{gradients, work.block.first, work.width, work.group, bins, features};
  if (work.block.count == INT32_MAX)
    return source.add({order + work.rows.first, work.rows.count}, histogram, false);
  constexpr int rows_at_once = 1 << 16;
  std::vector<std::int32_t> inside;
  for (int first = work.rows.first; first < work.rows.end(); first += rows_at_once) {
    inside.clear();
    std::copy_if(order + first, order + std::min(first + rows_at_once, work.rows.end()),
                 std::back_inserter(inside), [&](std::int32_t row) {
                   return row >= work.block.first && row < work.block.end();
                 });
    source.add({inside.data(), static_cast<int>(inside.size())}, histogram, false);
  }
}

}  // namespace convoy::gbdt
