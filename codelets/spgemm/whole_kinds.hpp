// The tasks of a product of whole matrices on one GPU. Each takes one class of rows, from all of A.
//
// A matrix is three pieces: the starts of its rows and their end, its columns, and its values.
// Rows are sorted. Every sum adds its products in the order of A's row.
#pragma once

#include "convoy/atomic.hpp"
#include "spgemm/kinds.hpp"

namespace convoy::spgemm {

/// The scan of the rows' sizes has at most so many blocks.
inline constexpr int max_scan_tiles = 1024;

/// The elements of a tally.
enum Tally : std::uint8_t {
  unmerged_rows,
  unhashed_rows,
  all_entries,
  short_rows,   // Not merged, and of one slice.
  long_rows,    // Of several.
  long_slices,  // Theirs.
  tally_size
};
using Counts = ReadWrite<std::int64_t>;

/// The elements of the operands' faults: `malformed` bounds, and `disordered` columns.
enum Fault : std::uint8_t { malformed, disordered, faults_size };

/// The sizes of rows are negative where a thread merges them.
using Sizes = Read<std::int32_t>;

/// The entries of a row from `first` on, up to `slice_entries` of them. A list of slices has the
/// short rows at its front, and the long rows' at its back.
struct alignas(8) Slice {
  std::int32_t row;
  std::int32_t first;
};

/// What the host knows of a task. The GPU's lists say which rows it has.
struct Job {
  Cost cost;
  int blocks;
  Rules rules = {};
  /// The rows whose entries the task's pieces of the result hold.
  int first_row = 0;
  int end_row = INT32_MAX;

  CONVOY_HOST_DEVICE bool has(int row) const { return row >= first_row && row < end_row; }
  /// A row's place in those pieces.
  CONVOY_HOST_DEVICE Extent result_of(Starts starts, int row) const {
    const std::int64_t origin = starts[first_row];
    return {static_cast<int>(starts[row] - origin), static_cast<int>(starts[row + 1] - origin)};
  }
};

struct Pattern {
  Starts starts;
  Columns columns;

  CONVOY_HOST_DEVICE int rows() const { return starts.size() - 1; }
  CONVOY_HOST_DEVICE Extent row(int index) const {
    return {static_cast<int>(starts[index]), static_cast<int>(starts[index + 1])};
  }
};

CONVOY_HOST_DEVICE bool has_faults(Read<std::int64_t> faults) {
  std::int64_t any = 0;
  for (const std::int64_t count : faults) any |= count;
  return any != 0;
}

template <class... Operands>
struct JobKind {
  static Cost cost(Job job, Operands...) { return job.cost; }
  static int blocks(Job job, Operands...) { return job.blocks; }
};

/// For kinds that give a thread to each row or entry.
struct ByThreads {
  static constexpr int threads = 256;
  static constexpr int max_registers = 64;
  static constexpr std::size_t shared_bytes = 512;
};

/// For kinds that give each warp a row or a slice at a time.
template <std::size_t BytesOfWarp, int Registers = 64>
struct ByWarps {
  static constexpr int warps = warps_in_block;
  static constexpr int threads = warps * Block::warp_size;
  static constexpr int max_registers = Registers;
  static constexpr std::size_t shared_bytes = warps * BytesOfWarp;
};

/// For kinds that give each block a row at a time.
struct ByBlocks {
  static constexpr int threads = 256;
  static constexpr int max_registers = 64;
  static constexpr std::size_t shared_bytes = bytes_for_long_rows<threads>;
};

template <class T>
using BySummingWarps = ByWarps<bytes_of_summing_warp<T>, sizeof(T) <= 8 ? 80 : 96>;
template <class T>
using ByMergingThreads =
    ByWarps<32 * (merge_round + 1) * (sizeof(T) + 4) + 32 * 8, sizeof(T) <= 8 ? 96 : 128>;

/// Adds to `faults`, which stay zero for sorted rows of a matrix with `cols` columns.
struct CheckPattern : ByThreads, JobKind<Starts, Columns, int, Atomic<std::int64_t>> {
  static constexpr const char* name = "check_pattern";
  static void cpu(Job job, Starts starts, Columns columns, int cols, Atomic<std::int64_t> faults);
  CONVOY_DEVICE static void cuda(Block block, Job job, Starts starts, Columns columns, int cols,
                                 Atomic<std::int64_t> faults);
};

/// Counts the rows that a thread can merge, and lists the others. After faults, all are empty.
struct CountByMerging : ByThreads,
                        JobKind<Read<std::int64_t>, Starts, Columns, Starts, Columns, Starts,
                                Columns, Write<std::int32_t>, Write<std::int32_t>, Counts> {
  static constexpr const char* name = "count_by_merging";
  static void cpu(Job job, Read<std::int64_t> faults, Starts a_starts, Columns a_columns,
                  Starts b_starts, Columns b_columns, Starts mask_starts, Columns mask_columns,
                  Write<std::int32_t> sizes, Write<std::int32_t> unmerged, Counts tally);
  CONVOY_DEVICE static void cuda(Block block, Job job, Read<std::int64_t> faults, Starts a_starts,
                                 Columns a_columns, Starts b_starts, Columns b_columns,
                                 Starts mask_starts, Columns mask_columns,
                                 Write<std::int32_t> sizes, Write<std::int32_t> unmerged,
                                 Counts tally);
};

/// Counts those of the listed rows that a warp can, and lists the others.
struct CountByHashing : ByWarps<4 * count_slots + 512>,
                        JobKind<Starts, Columns, Starts, Columns, Starts, Columns, Columns,
                                ReadWrite<std::int32_t>, Write<std::int32_t>, Counts> {
  static constexpr const char* name = "count_by_hashing";
  static void cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts, Columns b_columns,
                  Starts mask_starts, Columns mask_columns, Columns unmerged,
                  ReadWrite<std::int32_t> sizes, Write<std::int32_t> unhashed, Counts tally);
  CONVOY_DEVICE static void cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                 Starts b_starts, Columns b_columns, Starts mask_starts,
                                 Columns mask_columns, Columns unmerged,
                                 ReadWrite<std::int32_t> sizes, Write<std::int32_t> unhashed,
                                 Counts tally);
};

/// Counts the rest.
struct CountLongRows : ByBlocks,
                       JobKind<Starts, Columns, Starts, Columns, Starts, Columns, Columns,
                               ReadWrite<std::int32_t>, Counts> {
  static constexpr const char* name = "count_long_rows";
  static void cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts, Columns b_columns,
                  Starts mask_starts, Columns mask_columns, Columns unhashed,
                  ReadWrite<std::int32_t> sizes, Counts tally);
  CONVOY_DEVICE static void cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                 Starts b_starts, Columns b_columns, Starts mask_starts,
                                 Columns mask_columns, Columns unhashed,
                                 ReadWrite<std::int32_t> sizes, Counts tally);
};

/// Adds up the sizes of each tile of rows, which has a block. It tallies the entries and the
/// classes for filling.
struct SumSizes : ByThreads, JobKind<Sizes, Write<std::int64_t>, Counts> {
  static constexpr const char* name = "sum_sizes";
  static void cpu(Job job, Sizes sizes, Write<std::int64_t> of_tiles, Counts tally);
  CONVOY_DEVICE static void cuda(Block block, Job job, Sizes sizes, Write<std::int64_t> of_tiles,
                                 Counts tally);
};

/// Writes the result's row starts, with the same tiles.
struct ScanSizes : ByThreads, JobKind<Sizes, Read<std::int64_t>, Write<std::int64_t>> {
  static constexpr const char* name = "scan_sizes";
  static void cpu(Job job, Sizes sizes, Read<std::int64_t> of_tiles, Write<std::int64_t> starts);
  CONVOY_DEVICE static void cuda(Block block, Job job, Sizes sizes, Read<std::int64_t> of_tiles,
                                 Write<std::int64_t> starts);
};

/// Lists and tallies the slices and the long rows of a pattern, without the merged rows.
struct ListSlices
    : ByThreads,
      JobKind<Read<std::int64_t>, Starts, Sizes, Write<Slice>, Write<std::int32_t>, Counts> {
  static constexpr const char* name = "list_slices";
  static void cpu(Job job, Read<std::int64_t> faults, Starts starts, Sizes sizes,
                  Write<Slice> slices, Write<std::int32_t> listed_rows, Counts tally);
  CONVOY_DEVICE static void cuda(Block block, Job job, Read<std::int64_t> faults, Starts starts,
                                 Sizes sizes, Write<Slice> slices, Write<std::int32_t> listed_rows,
                                 Counts tally);
};

/// Writes the merged rows' values, and their columns unless that piece is empty.
template <class T>
struct FillByMerging : ByMergingThreads<T>,
                       JobKind<Starts, Columns, Starts, Columns, Starts, Columns, Read<T>, Read<T>,
                               Sizes, Starts, Disjoint<std::int32_t>, Disjoint<T>> {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("fill_by_merging");
  static void cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts, Columns b_columns,
                  Starts mask_starts, Columns mask_columns, Read<T> a_values, Read<T> b_values,
                  Sizes sizes, Starts starts, Disjoint<std::int32_t> columns, Disjoint<T> values);
  CONVOY_DEVICE static void cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                 Starts b_starts, Columns b_columns, Starts mask_starts,
                                 Columns mask_columns, Read<T> a_values, Read<T> b_values,
                                 Sizes sizes, Starts starts, Disjoint<std::int32_t> columns,
                                 Disjoint<T> values);
};

/// Writes the short rows' columns and values.
template <class T>
struct FillByHashing
    : BySummingWarps<T>,
      JobKind<Starts, Columns, Starts, Columns, Starts, Columns, Read<T>, Read<T>, Read<Slice>,
              Read<std::int64_t>, Starts, Disjoint<std::int32_t>, Disjoint<T>> {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("fill_by_hashing");
  static void cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts, Columns b_columns,
                  Starts mask_starts, Columns mask_columns, Read<T> a_values, Read<T> b_values,
                  Read<Slice> slices, Read<std::int64_t> tally, Starts starts,
                  Disjoint<std::int32_t> columns, Disjoint<T> values);
  CONVOY_DEVICE static void cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                 Starts b_starts, Columns b_columns, Starts mask_starts,
                                 Columns mask_columns, Read<T> a_values, Read<T> b_values,
                                 Read<Slice> slices, Read<std::int64_t> tally, Starts starts,
                                 Disjoint<std::int32_t> columns, Disjoint<T> values);
};

/// Writes the long rows' columns.
struct FindLongRows : ByBlocks,
                      JobKind<Starts, Columns, Starts, Columns, Starts, Columns, Columns,
                              Read<std::int64_t>, Starts, Disjoint<std::int32_t>> {
  static constexpr const char* name = "find_long_rows";
  static void cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts, Columns b_columns,
                  Starts mask_starts, Columns mask_columns, Columns listed_rows,
                  Read<std::int64_t> tally, Starts starts, Disjoint<std::int32_t> columns);
  CONVOY_DEVICE static void cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                 Starts b_starts, Columns b_columns, Starts mask_starts,
                                 Columns mask_columns, Columns listed_rows,
                                 Read<std::int64_t> tally, Starts starts,
                                 Disjoint<std::int32_t> columns);
};

/// Writes the values for the columns of the long rows, and with `takes_short_rows` of those too.
/// Products that fall elsewhere are dropped.
template <class T>
struct SumSlices : BySummingWarps<T>,
                   JobKind<Starts, Columns, Starts, Columns, Read<T>, Read<T>, Read<Slice>,
                           Read<std::int64_t>, bool, Starts, Columns, Disjoint<T>> {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("sum_slices");
  static void cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts, Columns b_columns,
                  Read<T> a_values, Read<T> b_values, Read<Slice> slices, Read<std::int64_t> tally,
                  bool takes_short_rows, Starts starts, Columns columns, Disjoint<T> values);
  CONVOY_DEVICE static void cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                 Starts b_starts, Columns b_columns, Read<T> a_values,
                                 Read<T> b_values, Read<Slice> slices, Read<std::int64_t> tally,
                                 bool takes_short_rows, Starts starts, Columns columns,
                                 Disjoint<T> values);
};

/// A mask bounds the result, so one pass makes it. For the mask's slices, this writes the sums and
/// whether each has any products, and adds the number of those to `sizes`.
template <class T>
struct SumUnderMask
    : BySummingWarps<T>,
      JobKind<Starts, Columns, Starts, Columns, Read<T>, Read<T>, Read<Slice>, Read<std::int64_t>,
              Starts, Columns, Write<T>, Write<std::uint8_t>, ReadWrite<std::int32_t>> {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("sum_under_mask");
  static void cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts, Columns b_columns,
                  Read<T> a_values, Read<T> b_values, Read<Slice> slices, Read<std::int64_t> tally,
                  Starts mask_starts, Columns mask_columns, Write<T> sums,
                  Write<std::uint8_t> is_found, ReadWrite<std::int32_t> sizes);
  CONVOY_DEVICE static void cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                 Starts b_starts, Columns b_columns, Read<T> a_values,
                                 Read<T> b_values, Read<Slice> slices, Read<std::int64_t> tally,
                                 Starts mask_starts, Columns mask_columns, Write<T> sums,
                                 Write<std::uint8_t> is_found, ReadWrite<std::int32_t> sizes);
};

/// Copies the entries of the mask that have products to the result, with a warp for each row.
template <class T>
struct KeepFound
    : ByThreads,
      JobKind<Starts, Columns, Read<T>, Read<std::uint8_t>, Starts, Write<std::int32_t>, Write<T>> {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("keep_found");
  static void cpu(Job job, Starts mask_starts, Columns mask_columns, Read<T> sums,
                  Read<std::uint8_t> is_found, Starts starts, Write<std::int32_t> columns,
                  Write<T> values);
  CONVOY_DEVICE static void cuda(Block block, Job job, Starts mask_starts, Columns mask_columns,
                                 Read<T> sums, Read<std::uint8_t> is_found, Starts starts,
                                 Write<std::int32_t> columns, Write<T> values);
};

}  // namespace convoy::spgemm
