// The tasks that read a caller's dense table of floats where it lies.
#pragma once

#include "gbdt/cutting.hpp"
#include "gbdt/prediction_kinds.hpp"

namespace convoy::gbdt {

/// Neighbouring columns that lie evenly in memory. Their pieces are chunks of rows.
struct TableSlice {
  std::int32_t first_column;
  std::int32_t columns;
  std::int32_t rows;
  std::int32_t rows_in_chunk;
  std::int32_t row_step;
  std::int32_t column_step;

  CONVOY_HOST_DEVICE float at(Many<Read<float>> chunks, int row, int column) const {
    const int chunk = row < rows_in_chunk ? 0 : row / rows_in_chunk;
    return chunks[chunk]
                 [(row - chunk * rows_in_chunk) * row_step + (column - first_column) * column_step];
  }
};

/// Some columns of a slice.
struct ColumnRange {
  std::int32_t first;
  std::int32_t count;
};

struct ColumnCounts {
  std::int32_t nonzeros;
  std::int32_t missing;
};

/// Each column's sample of the rows that have weight, sorted, in a column of `samples`. Without
/// `weights` all rows count. A thread block takes a column.
struct SortSamples : RowKind {
  static constexpr const char* name = "gbdt_sort_samples";
  static constexpr int max_registers = 64;
  static constexpr std::size_t shared_bytes = sizeof(int) * (threads / 32 + 1) * 256;

  /// Zero for a row without weight.
  CONVOY_HOST_DEVICE static float value_at(Many<Read<float>> chunks, View<const float> weights,
                                           const TableSlice& slice, int row, int column) {
    if (weights.size() > 0 && !(weights[row] > 0)) return 0;
    return slice.at(chunks, row, column);
  }
  static int blocks(Many<Read<float>>, Read<float>, Write<float>, Write<ColumnCounts>,
                    Scratch<float>, TableSlice, ColumnRange columns) {
    return columns.count;
  }
  static Cost cost(Many<Read<float>>, Read<float>, Write<float> samples, Write<ColumnCounts>,
                   Scratch<float>, TableSlice slice, ColumnRange columns) {
    return {0, 40.0 * slice.rows * columns.count + 80.0 * samples.size()};
  }
  static void cpu(Many<Read<float>> chunks, Read<float> weights, Write<float> samples,
                  Write<ColumnCounts> counts, Scratch<float> scratch, TableSlice slice,
                  ColumnRange columns);
  CONVOY_DEVICE static void cuda(Block block, Many<Read<float>> chunks, Read<float> weights,
                                 Write<float> samples, Write<ColumnCounts> counts,
                                 Scratch<float> scratch, TableSlice slice, ColumnRange columns);
};

/// Sorts `values`, with as many more to spare.
void sort_values(float* values, float* spare, std::size_t count);

struct ColumnCuts {
  static constexpr int max_cuts = 254;

  ColumnCounts counts;
  CommonestBin commonest;
  std::int32_t cuts;
  float below[max_cuts];
  float above[max_cuts];
};

/// The runs of a sorted sample, with that of the zeros in its place.
class SampleRuns {
 public:
  CONVOY_HOST_DEVICE SampleRuns(const float* values, Sample sample, int zeros)
      : values_(values),
        size_(static_cast<int>(sample.size())),
        zeros_(zeros),
        each_(sample.each()) {
    if (size_ > 0) value_ = values[0];
  }

  CONVOY_HOST_DEVICE bool next(Run& run) {
    if (zeros_ > 0 && (at_ == size_ || value_ > 0)) {
      run = {0, static_cast<double>(zeros_)};
      zeros_ = 0;
      return true;
    }
    if (at_ == size_) return false;
    const int first = at_;
    const float value = value_;
    while (value_ == value && ++at_ < size_) value_ = values_[at_];
    run = {value, (at_ - first) * each_};
    return true;
  }

 private:
  const float* values_;
  int size_;
  int zeros_;
  double each_;
  int at_ = 0;
  float value_ = 0;
};

/// The cuts of each of those columns, among so many rows with weight. Each cut depends on the one
/// before, so a column has one thread, in a warp of its own.
struct FindCuts {
  static constexpr const char* name = "gbdt_find_cuts";
  static constexpr int threads = Block::warp_size;

  CONVOY_HOST_DEVICE static void find(const float* sample, ColumnCounts counts, int rows, int bins,
                                      ColumnCuts& found) {
    const int present = rows - counts.missing;
    int cuts = 0;
    found.commonest = choose_cuts(SampleRuns(sample, {counts.nonzeros}, present - counts.nonzeros),
                                  present, bins, [&](double below, double above) {
                                    found.below[cuts] = static_cast<float>(below);
                                    found.above[cuts++] = static_cast<float>(above);
                                  });
    found.counts = counts;
    found.cuts = cuts;
  }
  static int blocks(Read<float>, Read<ColumnCounts> counts, Disjoint<ColumnCuts>, int, int, int) {
    return counts.size();
  }
  static Cost cost(Read<float> samples, Read<ColumnCounts>, Disjoint<ColumnCuts>, int, int, int) {
    return {100.0 * samples.size(), 4.0 * samples.size()};
  }
  static void cpu(Read<float> samples, Read<ColumnCounts> counts, Disjoint<ColumnCuts> cuts,
                  int first_column, int rows, int bins);
  CONVOY_DEVICE static void cuda(Block block, Read<float> samples, Read<ColumnCounts> counts,
                                 Disjoint<ColumnCuts> cuts, int first_column, int rows, int bins);
};

/// Where a column's bins go, and where it is cut.
struct ColumnBins {
  std::int32_t group;  // -1 for none.
  std::int32_t place;
  std::int32_t words;
  std::int32_t value_bins;
  float cuts[ColumnCuts::max_cuts];

  CONVOY_HOST_DEVICE std::uint32_t bin_of(float value) const {
    if (is_missing(value)) return value_bins;
    int bin = 0;
    for (int count = value_bins; count > 1; count -= count / 2)
      bin += cuts[bin + count / 2 - 1] <= value ? count / 2 : 0;
    return bin;
  }
};

struct Packing {
  TableSlice slice;
  ColumnRange columns;
  std::int32_t first_group;  // Of those that the task is given.
  std::int32_t first_row;    // The slice's, among the groups' rows.
};

/// Adds some columns' bins to the words of dense groups. A thread block takes a strip of rows.
struct PackBins : RowKind {
  static constexpr const char* name = "gbdt_pack_bins";

  CONVOY_HOST_DEVICE static void pack(Many<Read<float>> chunks, View<const ColumnBins> all,
                                      Many<Atomic<std::uint32_t>> groups, const Packing& work,
                                      int row, int column) {
    const ColumnBins& bins = all[column];
    if (bins.group < 0) return;
    const std::uint32_t bin = bins.bin_of(work.slice.at(chunks, row, column));
    groups[bins.group - work.first_group].add((work.first_row + row) * bins.words + bins.place / 4,
                                              bin << 8 * (bins.place % 4));
  }
  static int blocks(Many<Read<float>>, Read<ColumnBins>, Many<Atomic<std::uint32_t>>,
                    Packing work) {
    return RowSpan{0, work.slice.rows}.strips();
  }
  static Cost cost(Many<Read<float>>, Read<ColumnBins>, Many<Atomic<std::uint32_t>>, Packing work) {
    return {0, 100.0 * work.slice.rows * work.columns.count};
  }
  static void cpu(Many<Read<float>> chunks, Read<ColumnBins> bins,
                  Many<Atomic<std::uint32_t>> groups, Packing work);
  CONVOY_DEVICE static void cuda(Block block, Many<Read<float>> chunks, Read<ColumnBins> bins,
                                 Many<Atomic<std::uint32_t>> groups, Packing work);
};

/// Gives some rows, as Predict takes them, those of their features that are in the slice. `columns`
/// go by their places in a row, and `places` lists those to fill.
struct LayOutRows : RowKind {
  static constexpr const char* name = "gbdt_lay_out_rows";

  static int blocks(Many<Read<float>>, Read<ForestColumn>, Read<double>, Read<std::int32_t>,
                    Disjoint<float>, TableSlice, RowSpan rows) {
    return rows.strips();
  }
  static Cost cost(Many<Read<float>>, Read<ForestColumn>, Read<double>, Read<std::int32_t> places,
                   Disjoint<float>, TableSlice, RowSpan rows) {
    return {0, 40.0 * rows.count * places.size()};
  }
  static void cpu(Many<Read<float>> chunks, Read<ForestColumn> columns, Read<double> thresholds,
                  Read<std::int32_t> places, Disjoint<float> features, TableSlice slice,
                  RowSpan rows);
  CONVOY_DEVICE static void cuda(Block block, Many<Read<float>> chunks, Read<ForestColumn> columns,
                                 Read<double> thresholds, Read<std::int32_t> places,
                                 Disjoint<float> features, TableSlice slice, RowSpan rows);
};

}  // namespace convoy::gbdt
