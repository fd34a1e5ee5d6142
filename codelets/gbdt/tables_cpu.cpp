#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "gbdt/table_kinds.hpp"

namespace convoy::gbdt {

/// By radix, which takes a quarter of std::sort's time.
void sort_values(float* values, float* spare, std::size_t count) {
  if (count < 512) return std::sort(values, values + count);
  for (unsigned shift = 0; shift < 32; shift += 11) {
    const auto digit = [shift](float value) { return Digit::key_of(value) >> shift & 2047U; };
    std::array<std::uint32_t, 2048> next{};
    for (std::size_t at = 0; at < count; ++at) ++next[digit(values[at])];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (std::size_t at = 0; at < count; ++at) spare[next[digit(values[at])]++] = values[at];
    std::swap(values, spare);
  }
  std::copy_n(values, count, spare);  // Three passes have left them in the spare memory.
}

void SortSamples::cpu(Many<Read<float>> chunks, Read<float> weights, Write<float> samples,
                      Write<ColumnCounts> counts, Scratch<float> scratch, TableSlice slice,
                      ColumnRange columns) {
  std::ranges::fill(samples, 0);
  for (int index = 0; index < columns.count; ++index) {
    const auto for_each_value = [&](auto visit) {
      for (int row = 0; row < slice.rows; ++row) {
        const float value = value_at(chunks, weights, slice, row, columns.first + index);
        if (value != 0) visit(value);
      }
    };
    ColumnCounts& own = counts[index] = {0, 0};
    for_each_value([&](float value) { ++(is_missing(value) ? own.missing : own.nonzeros); });
    const Sample sample{own.nonzeros};
    std::int64_t place = 0;
    int size = 0;
    for_each_value([&](float value) {
      if (!is_missing(value) && place++ == sample.drawn_from(size))
        samples(size++, index) = rounded(value);
    });
    sort_values(&samples(0, index), scratch.data(), size);
  }
}

void FindCuts::cpu(Read<float> samples, Read<ColumnCounts> counts, Disjoint<ColumnCuts> cuts,
                   int first_column, int rows, int bins) {
  for (int index = 0; index < counts.size(); ++index)
    find(&samples(0, index), counts[index], rows, bins, cuts[first_column + index]);
}

void PackBins::cpu(Many<Read<float>> chunks, Read<ColumnBins> bins,
                   Many<Atomic<std::uint32_t>> groups, Packing work) {
  for (int row = 0; row < work.slice.rows; ++row) {
    for (int index = 0; index < work.columns.count; ++index)
      pack(chunks, bins, groups, work, row, work.columns.first + index);
  }
}

void LayOutRows::cpu(Many<Read<float>> chunks, Read<ForestColumn> columns, Read<double> thresholds,
                     Read<std::int32_t> places, Disjoint<float> features, TableSlice slice,
                     RowSpan rows) {
  for (int row = 0; row < rows.count; ++row) {
    for (const std::int32_t place : places)
      features[row * columns.size() + place] = columns[place].read(
          slice.at(chunks, rows.first + row, columns[place].feature), thresholds.data());
  }
}

}  // namespace convoy::gbdt
