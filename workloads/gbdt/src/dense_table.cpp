#include "dense_table.hpp"

#include <algorithm>

#include "convoy/capacity.hpp"
#include "convoy/partition.hpp"
#include "rank_pieces.hpp"

namespace convoy::gbdt {
namespace {

constexpr std::int64_t max_chunk = 1 << 28;

bool is_plain(const FeatureColumn& column) {
  return column.values != nullptr && column.precise == nullptr && !column.rows &&
         !column.is_categorical && column.stride >= 1 && column.stride <= max_chunk;
}

/// Columns are joined only where they leave no gap that might be someone else's memory.
std::vector<TableSlice> slices_of(const Features& features) {
  std::vector<TableSlice> slices;
  for (std::int32_t at = 0; at < std::ssize(features.columns) && features.rows > 0; ++at) {
    const FeatureColumn& column = features.columns[at];
    if (!slices.empty()) {
      TableSlice& last = slices.back();
      const std::int64_t max_columns = last.row_step > 1 ? last.row_step : max_chunk / last.rows;
      if (column.stride == last.row_step && last.columns < max_columns &&
          column.values == features.columns[at - 1].values + last.column_step) {
        ++last.columns;
        continue;
      }
    }
    const auto stride = static_cast<std::int32_t>(column.stride);
    slices.push_back({at, 1, features.rows, static_cast<std::int32_t>(max_chunk / stride), stride,
                      stride > 1 ? 1 : features.rows});
  }
  return slices;
}

std::int64_t extent_of(const TableSlice& slice) {
  return (slice.rows - 1LL) * slice.row_step + (slice.columns - 1LL) * slice.column_step + 1;
}

}  // namespace

bool is_dense_table(const Features& features) {
  return features.rows == 0 || std::ranges::all_of(features.columns, is_plain);
}

bool lies_on_gpu(const Runtime& runtime, const Features& features) {
  if (!runtime.has_gpu() || features.rows <= 0) return false;
  const auto is_on_gpu = [&](const FeatureColumn& column) {
    const void* values = column.precise != nullptr ? static_cast<const void*>(column.precise)
                                                   : static_cast<const void*>(column.values);
    return values != nullptr && runtime.is_on_gpu(values);
  };
  if (std::ranges::none_of(features.columns, is_on_gpu)) return false;
  if (runtime.ranks() > 1) throw InputError("on several ranks, features must be in main memory");
  if (!std::ranges::all_of(features.columns, is_on_gpu) || !is_dense_table(features))
    throw InputError(
        "features on a GPU must all be there, as dense numeric floats with strides above zero");
  return true;
}

bool is_worth_uploading(const Runtime& runtime, const Features& features) {
  const double values = 1.0 * features.rows * static_cast<double>(features.columns.size());
  if (!runtime.has_gpu() || runtime.ranks() > 1 || values < 0x1p20 || features.rows < 4096 ||
      !is_dense_table(features))
    return false;
  double extent = 0;
  for (const TableSlice& slice : slices_of(features))
    extent += static_cast<double>(extent_of(slice));
  return extent < 2 * values && can_stay_resident(runtime, sizeof(float) * extent / 4);
}

DenseTable::DenseTable(Runtime& runtime, const Features& features) {
  for (const TableSlice& shape : slices_of(features)) {
    const std::span memory(features.columns[shape.first_column].values, extent_of(shape));
    Slice& slice = slices.emplace_back(Slice{
        shape,
        own_pieces<float>(runtime, "table", memory,
                          cut_evenly(extent_of(shape), 1LL * shape.rows_in_chunk * shape.row_step)),
        {}});
    for (std::size_t chunk = 0; chunk < slice.pieces.size(); ++chunk)
      slice.chunks.push_back(slice.pieces[chunk]);
  }
}

void DenseTable::for_each_range(const std::function<void(const Slice&, ColumnRange)>& visit) const {
  constexpr int at_once = 32;  // A cache line of a row.
  for (const Slice& slice : slices) {
    for (int done = 0; done < slice.shape.columns; done += at_once)
      visit(slice,
            {slice.shape.first_column + done, std::min(at_once, slice.shape.columns - done)});
  }
}

std::vector<ColumnCuts> find_cuts(Runtime& runtime, const DenseTable& table,
                                  const Examples& training, std::int32_t active, int bins) {
  const auto weights = own_pieces<float>(runtime, "weights", training.weights,
                                         Offsets{0, std::ssize(training.weights)});
  const auto cuts =
      own_pieces<ColumnCuts>(runtime, "cuts", Offsets{0, std::ssize(training.features.columns)});
  const std::int64_t size = Sample{active}.size();
  submit_group(runtime, [&](TaskGroup& group) {
    table.for_each_range([&](const DenseTable::Slice& slice, ColumnRange columns) {
      const auto samples = runtime.temporary<float>({size, columns.count});
      const auto counts = runtime.temporary<ColumnCounts>({columns.count});
      group.submit<SortSamples>(slice.chunks, weights[0], samples, counts, size * columns.count,
                                slice.shape, columns);
      group.submit<FindCuts>(samples, counts, cuts[0], columns.first, active, bins);
      runtime.discard(samples);
      runtime.discard(counts);
    });
  });
  std::vector<ColumnCuts> found;
  runtime.inspect(cuts[0],
                  [&](View<const ColumnCuts> all) { found.assign(all.begin(), all.end()); });
  return found;
}

void submit_packing(Runtime& runtime, const DenseTable& table, std::span<const ColumnBins> bins,
                    Piece<ColumnBins> bins_piece, std::span<const Piece<std::uint32_t>> groups,
                    std::int32_t first_row) {
  table.for_each_range([&](const DenseTable::Slice& slice, ColumnRange columns) {
    int first = INT32_MAX;
    int last = -1;
    for (const ColumnBins& column : bins.subspan(columns.first, columns.count)) {
      if (column.group >= 0) first = std::min(first, column.group);
      last = std::max(last, column.group);
    }
    if (last >= 0)
      runtime.submit<PackBins>(slice.chunks, bins_piece, groups.subspan(first, last + 1 - first),
                               Packing{slice.shape, columns, first, first_row});
  });
}

}  // namespace convoy::gbdt
