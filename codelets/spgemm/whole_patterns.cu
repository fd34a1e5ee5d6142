// The CUDA bodies of whole_kinds.hpp that read no values.
#include "convoy/kernels.cuh"
#include "spgemm/long_rows.cuh"
#include "spgemm/merged_row.cuh"
#include "spgemm/warp_count.cuh"
#include "spgemm/whole_rows.cuh"

namespace convoy::spgemm {
namespace {

/// Adds the lanes' amounts to a count with one atomic. Returns what came before this lane's.
CONVOY_DEVICE std::int64_t reserve(Block block, std::int64_t& count, int amount) {
  if (block.ballot(amount != 0) == 0) return 0;
  const int through = block.scan_warp(amount);
  const std::int64_t first = block.lane() == Block::warp_size - 1 ? atomic_add(count, through) : 0;
  return block.shuffle(first, Block::warp_size - 1) + through - amount;
}

/// Every thread gets the sum.
CONVOY_DEVICE std::int64_t sum_of(Block block, std::int64_t own) {
  return block.shared<BlockReduce<std::int64_t, ByThreads::threads>>().reduce(
      block, own, [](std::int64_t a, std::int64_t b) { return a + b; });
}

CONVOY_DEVICE void add_up(Block block, std::int64_t& count, std::int64_t own) {
  const std::int64_t sum = sum_of(block, own);
  if (block.thread() == 0 && sum != 0) atomic_add(count, sum);
}

/// As `split_across_blocks`, but a warp's lanes all take the same turns, so some are past the end.
CONVOY_DEVICE Block::Strided split_by_whole_warps(Block block, int count) {
  return block.split_across_blocks((count + Block::warp_size - 1) & -Block::warp_size);
}

/// This block's rows in the scan.
CONVOY_DEVICE Extent tile_of(Block block, int rows) {
  return {static_cast<int>(std::int64_t{rows} * block.index() / block.count()),
          static_cast<int>(std::int64_t{rows} * (block.index() + 1) / block.count())};
}

using Long = LongRow<ByBlocks::threads, WholeB>;

}  // namespace

CONVOY_DEVICE void CheckPattern::cuda(Block block, Job, Starts starts, Columns columns, int cols,
                                      Atomic<std::int64_t> faults) {
  const int rows = starts.size() - 1;
  int wrong = 0;
  // Columns may fail to rise only where a row starts.
  int falls = 0;
  for (const int at : block.split_across_blocks(columns.size())) {
    wrong |= static_cast<unsigned>(columns[at]) >= static_cast<unsigned>(cols) ? 1 : 0;
    falls += at > 0 && columns[at] <= columns[at - 1] ? 1 : 0;
  }
  for (const int row : block.split_across_blocks(rows + 1)) {
    const std::int64_t begin = starts[row];
    const std::int64_t end = row < rows ? starts[row + 1] : columns.size();
    if (begin < 0 || begin > end || end > columns.size() || (row == 0 && begin != 0) ||
        (row == rows && begin != end)) {
      wrong = 1;
    } else if (begin > 0 && begin < end) {
      falls -= columns[static_cast<int>(begin)] <= columns[static_cast<int>(begin) - 1] ? 1 : 0;
    }
  }
  if (block.any(wrong != 0) && block.thread() == 0) faults.max(malformed, 1);
  const std::int64_t all_falls = sum_of(block, falls);
  if (block.thread() == 0 && all_falls != 0) faults.add(disordered, all_falls);
}

CONVOY_DEVICE void CountByMerging::cuda(Block block, Job job, Read<std::int64_t> faults,
                                        Starts a_starts, Columns a_columns, Starts b_starts,
                                        Columns b_columns, Starts mask_starts, Columns mask_columns,
                                        Write<std::int32_t> sizes, Write<std::int32_t> unmerged,
                                        Counts tally) {
  const WholeFactors factors{
      job, {a_starts, a_columns}, {b_starts, b_columns}, {mask_starts, mask_columns}};
  const bool is_sound = !has_faults(faults);
  for (const int row : split_by_whole_warps(block, sizes.size())) {
    MergedRow merged(factors.row(row, row < sizes.size() && is_sound));
    const bool is_merged = merged.is_short();
    const int size = is_merged ? merged.count() : 0;
    if (row < sizes.size()) sizes[row] = -size;
    const auto place = static_cast<int>(reserve(block, tally[unmerged_rows], is_merged ? 0 : 1));
    if (!is_merged) unmerged[place] = row;
  }
}

CONVOY_DEVICE void CountByHashing::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                        Starts b_starts, Columns b_columns, Starts mask_starts,
                                        Columns mask_columns, Columns unmerged,
                                        ReadWrite<std::int32_t> sizes, Write<std::int32_t> unhashed,
                                        Counts tally) {
  static_assert(warps * sizeof(CountingWarp) <= shared_bytes);
  const WholeFactors factors{
      job, {a_starts, a_columns}, {b_starts, b_columns}, {mask_starts, mask_columns}};
  for (const int item : split_across_warps(block, tally[unmerged_rows])) {
    const int row = unmerged[item];
    const int size = count_by_hashing(block, factors.row(row));
    if (block.lane() != 0) continue;
    if (size >= 0) {
      sizes[row] = size;
    } else {
      unhashed[static_cast<int>(atomic_add(tally[unhashed_rows], 1))] = row;
    }
  }
}

CONVOY_DEVICE void CountLongRows::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                       Starts b_starts, Columns b_columns, Starts mask_starts,
                                       Columns mask_columns, Columns unhashed,
                                       ReadWrite<std::int32_t> sizes, Counts tally) {
  const WholeFactors factors{
      job, {a_starts, a_columns}, {b_starts, b_columns}, {mask_starts, mask_columns}};
  const auto count = static_cast<int>(tally[unhashed_rows]);
  for (const int item : Block::Strided{block.index(), block.count(), count}) {
    const int row = unhashed[item];
    const int size = Long(block, factors.row(row)).find<false>(nullptr);
    if (block.thread() == 0) sizes[row] = size;
  }
}

CONVOY_DEVICE void SumSizes::cuda(Block block, Job, Sizes sizes, Write<std::int64_t> of_tiles,
                                  Counts tally) {
  const Extent tile = tile_of(block, sizes.size());
  std::int64_t entries = 0;
  int shorts = 0;
  int longs = 0;
  int slices = 0;
  for (const int at : block.split(tile.size())) {
    const int size = sizes[tile.begin + at];
    entries += size < 0 ? -size : size;
    shorts += size > 0 && size <= slice_entries ? 1 : 0;
    longs += size > slice_entries ? 1 : 0;
    slices += size > slice_entries ? slices_in(size) : 0;
  }
  entries = sum_of(block, entries);
  if (block.thread() == 0) {
    of_tiles[block.index()] = entries;
    atomic_add(tally[all_entries], entries);
  }
  add_up(block, tally[short_rows], shorts);
  add_up(block, tally[long_rows], longs);
  add_up(block, tally[long_slices], slices);
}

CONVOY_DEVICE void ScanSizes::cuda(Block block, Job, Sizes sizes, Read<std::int64_t> of_tiles,
                                   Write<std::int64_t> starts) {
  std::int64_t carried = 0;
  for (const int tile : block.split(block.index())) carried += of_tiles[tile];
  carried = sum_of(block, carried);
  const Extent tile = tile_of(block, sizes.size());
  for (int first = tile.begin; first < tile.end; first += threads) {
    const int row = first + block.thread();
    const int size = row < tile.end ? sizes[row] : 0;
    const Scanned<std::int64_t> entries =
        block.shared<BlockScan<std::int64_t, threads>>().sum(block, size < 0 ? -size : size);
    if (row < tile.end) starts[row] = carried + entries.before;
    carried += entries.total;
  }
  if (block.index() == block.count() - 1 && block.thread() == 0) starts[sizes.size()] = carried;
}

CONVOY_DEVICE void ListSlices::cuda(Block block, Job, Read<std::int64_t> faults, Starts starts,
                                    Sizes sizes, Write<Slice> slices,
                                    Write<std::int32_t> listed_rows, Counts tally) {
  if (has_faults(faults)) return;
  for (const int row : split_by_whole_warps(block, sizes.size())) {
    const bool is_listed = row < sizes.size() && sizes[row] >= 0;
    const int size = is_listed ? static_cast<int>(starts[row + 1] - starts[row]) : 0;
    const bool is_long = size > slice_entries;
    const bool is_short = size > 0 && !is_long;
    const int count = is_long ? slices_in(size) : 0;
    const auto in_front = static_cast<int>(reserve(block, tally[short_rows], is_short ? 1 : 0));
    const auto in_rows = static_cast<int>(reserve(block, tally[long_rows], is_long ? 1 : 0));
    const auto from_back = static_cast<int>(reserve(block, tally[long_slices], count));
    if (is_short) slices[in_front] = {row, 0};
    if (is_long) listed_rows[in_rows] = row;
    for (int at = 0; at < count; ++at)
      slices[slices.size() - 1 - from_back - at] = {row, at * slice_entries};
  }
}

CONVOY_DEVICE void FindLongRows::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                      Starts b_starts, Columns b_columns, Starts mask_starts,
                                      Columns mask_columns, Columns listed_rows,
                                      Read<std::int64_t> tally, Starts starts,
                                      Disjoint<std::int32_t> columns) {
  const WholeFactors factors{
      job, {a_starts, a_columns}, {b_starts, b_columns}, {mask_starts, mask_columns}};
  const auto count = static_cast<int>(tally[long_rows]);
  for (const int item : Block::Strided{block.index(), block.count(), count}) {
    const int row = listed_rows[item];
    if (!job.has(row)) continue;
    Long(block, factors.row(row)).find<true>(&columns[job.result_of(starts, row).begin]);
  }
}

CONVOY_CUDA_KINDS(CheckPattern, SumSizes, ScanSizes, ListSlices);
CONVOY_CUDA_KINDS(CountByMerging, CountByHashing);
CONVOY_CUDA_KINDS(CountLongRows, FindLongRows);

}  // namespace convoy::spgemm
