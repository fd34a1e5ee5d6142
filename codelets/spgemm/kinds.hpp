// The tasks of C = A·B. Each takes a block of A's rows, and the panels of B's rows that they name.
//
// A block or a panel is three pieces: where its rows start, their columns, and their values. The
// starts may count from anywhere, and the last row ends with the columns. Rows are sorted. Every
// sum adds its products in the order of A's row, so a result does not depend on the blocks.
#pragma once

#include <algorithm>
#include <cstdint>

#include "convoy/block.hpp"
#include "convoy/kind.hpp"
#include "convoy/search.hpp"
#include "spgemm/algebra.hpp"

// For loops of a few turns, whose unrolled forms cost registers and a long start.
#ifdef __CUDACC__
#define CONVOY_SPGEMM_ROLLED _Pragma("unroll 1")
#else
#define CONVOY_SPGEMM_ROLLED
#endif

namespace convoy::spgemm {

using Starts = Read<std::int64_t>;
using Columns = Read<std::int32_t>;

/// One row's part of the columns and of the values.
struct Extent {
  int begin;
  int end;
  CONVOY_HOST_DEVICE int size() const { return end - begin; }
};

CONVOY_HOST_DEVICE Extent extent_of(View<const std::int64_t> starts, int entries, int row) {
  return {static_cast<int>(starts[row] - starts[0]),
          row + 1 < starts.size() ? static_cast<int>(starts[row + 1] - starts[0]) : entries};
}

/// No column, in a GPU's hash tables. It sorts last.
inline constexpr int empty_slot = 0x7fffffff;
/// On a GPU, a search for a column takes about as long as reading this many.
inline constexpr int search_cost = 8;

/// The place of a column within a row, or -1.
CONVOY_HOST_DEVICE int find_column(const std::int32_t* columns, Extent row, int column) {
  const int at = row.begin + first_not_below(columns + row.begin, row.size(), column);
  return at < row.end && columns[at] == column ? at : -1;
}

/// Which of the panels that start at `first_rows` holds the row.
CONVOY_HOST_DEVICE int panel_of(View<const std::int32_t> first_rows, int row) {
  return segment_of(row, first_rows.size(), [&](int at) { return first_rows[at]; });
}

/// What the planner knows of a block.
struct Work {
  double products;
  int rows_per_strip;  // A thread block's share: at most a row for each thread.
  Rules rules;
};

/// On a GPU, a thread merges a row that names so many rows of B, with so many products.
inline constexpr int max_merged_terms = 8;
inline constexpr int max_merged_products = 64;
/// Merging threads write so many entries of their rows at a time.
inline constexpr int merge_round = 8;
/// A warp counts a row within these limits, and leaves others to a block.
inline constexpr int max_hashed_terms = 1024;
inline constexpr int max_hashed_products = 32768;
inline constexpr int max_hashed_count = 640;
inline constexpr int count_slots = 1024;
/// A warp makes a row of so many entries, or sums a slice of so many from a longer row.
inline constexpr int slice_entries = 256;
inline constexpr int sum_slots = 2 * slice_entries;
/// A block finds the columns of a longer row, so many at a time.
inline constexpr int bitmap_columns = 1 << 18;

/// Of every kind whose warps have shared memory of their own.
inline constexpr int warps_in_block = 4;
template <class T>
inline constexpr std::size_t bytes_of_summing_warp =
    sum_slots * (sizeof(T) + 5) + Block::warp_size * (sizeof(T) + 24);
template <int Threads>
inline constexpr std::size_t bytes_for_long_rows = bitmap_columns / 8 + 12 * Threads + 512;

CONVOY_HOST_DEVICE int slices_in(int entries) { return (entries - 1) / slice_entries + 1; }

/// The slice that starts with a row's entry number `first`.
CONVOY_HOST_DEVICE Extent slice_of(Extent row, int first) {
  const int begin = row.begin + first;
  return {begin, row.end - begin < slice_entries ? row.end : begin + slice_entries};
}

struct RowKind {
  static constexpr int threads = warps_in_block * Block::warp_size;
  static constexpr int max_registers = 128;
  static constexpr std::size_t shared_bytes = bytes_for_long_rows<threads> + threads;

  static Cost cost_of(Work work, int rows) { return {25 * work.products + 500.0 * rows, 0}; }
  /// `entry` is the bytes that the kind reads of each. Rows of A name many of the same rows
  /// of B, so only one row of B is counted for each, of the mean length.
  static CudaCost cuda_cost_of(Work work, int rows, int entries, double entry, double result) {
    const double row_of_b = work.products / (entries > 0 ? entries : 1);
    return {cost_of(work, rows).flops, (24 + row_of_b * entry) * rows + entry * entries + result};
  }
  static int strips_of(Work work, int rows) { return (rows - 1) / work.rows_per_strip + 1; }
};

#define CONVOY_SPGEMM_NAME(stem) dense::pick<T>(stem "_f32", stem "_f64", stem "_c64", stem "_c128")

/// For kinds that hold a row's sums in shared memory.
template <class T>
struct SummingKind : RowKind {
  static constexpr std::size_t shared_bytes =
      std::max(RowKind::shared_bytes, warps_in_block* bytes_of_summing_warp<T> + threads);

  static CudaCost cuda_cost_to_fill(Work work, int rows, int entries, int results) {
    // Long rows read their columns back, to place the values.
    const double column_bytes = results / rows > slice_entries ? 8 : 4;
    const CudaCost once =
        cuda_cost_of(work, rows, entries, 4 + sizeof(T), (column_bytes + sizeof(T)) * results);
    return {2 * once.flops, once.bytes};
  }
};

/// Replaces each row's number of products in `sizes` with its number of entries.
struct CountRows : RowKind {
  static constexpr const char* name = "count_rows";

  static void cpu(Starts a_starts, Columns a_columns, Columns first_rows, Many<Starts> b_starts,
                  Many<Columns> b_columns, Starts mask_starts, Columns mask_columns,
                  ReadWrite<std::int64_t> sizes, Work work);
  CONVOY_DEVICE static void cuda(Block block, Starts a_starts, Columns a_columns,
                                 Columns first_rows, Many<Starts> b_starts, Many<Columns> b_columns,
                                 Starts mask_starts, Columns mask_columns,
                                 ReadWrite<std::int64_t> sizes, Work work);

  static Cost cost(Starts rows, Columns, Columns, Many<Starts>, Many<Columns>, Starts, Columns,
                   ReadWrite<std::int64_t>, Work work) {
    return cost_of(work, rows.size());
  }
  static CudaCost cuda_cost(Starts rows, Columns a, Columns, Many<Starts>, Many<Columns>, Starts,
                            Columns, ReadWrite<std::int64_t>, Work work) {
    return cuda_cost_of(work, rows.size(), a.size(), 4, 8.0 * rows.size());
  }
  static int blocks(Starts rows, Columns, Columns, Many<Starts>, Many<Columns>, Starts, Columns,
                    ReadWrite<std::int64_t>, Work work) {
    return strips_of(work, rows.size());
  }
};

/// Writes the columns and the values of rows that were counted.
template <class T>
struct FillRows : SummingKind<T> {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("fill_rows");

  static void cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                  Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                  Starts mask_starts, Columns mask_columns, Starts starts,
                  Write<std::int32_t> columns, Write<T> values, Work work);
  CONVOY_DEVICE static void cuda(Block block, Starts a_starts, Columns a_columns, Read<T> a_values,
                                 Columns first_rows, Many<Starts> b_starts, Many<Columns> b_columns,
                                 Many<Read<T>> b_values, Starts mask_starts, Columns mask_columns,
                                 Starts starts, Write<std::int32_t> columns, Write<T> values,
                                 Work work);

  static Cost cost(Starts rows, Columns, Read<T>, Columns, Many<Starts>, Many<Columns>,
                   Many<Read<T>>, Starts, Columns, Starts, Write<std::int32_t>, Write<T>,
                   Work work) {
    return {2 * RowKind::cost_of(work, rows.size()).flops, 0};
  }
  static CudaCost cuda_cost(Starts rows, Columns a, Read<T>, Columns, Many<Starts>, Many<Columns>,
                            Many<Read<T>>, Starts, Columns, Starts, Write<std::int32_t>,
                            Write<T> values, Work work) {
    return SummingKind<T>::cuda_cost_to_fill(work, rows.size(), a.size(), values.size());
  }
  static int blocks(Starts rows, Columns, Read<T>, Columns, Many<Starts>, Many<Columns>,
                    Many<Read<T>>, Starts, Columns, Starts, Write<std::int32_t>, Write<T>,
                    Work work) {
    return RowKind::strips_of(work, rows.size());
  }
};

/// Writes the values for the columns that FillRows gave.
template <class T>
struct RefillRows : SummingKind<T> {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("refill_rows");

  static void cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                  Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                  Starts starts, Columns columns, Write<T> values, Work work);
  CONVOY_DEVICE static void cuda(Block block, Starts a_starts, Columns a_columns, Read<T> a_values,
                                 Columns first_rows, Many<Starts> b_starts, Many<Columns> b_columns,
                                 Many<Read<T>> b_values, Starts starts, Columns columns,
                                 Write<T> values, Work work);

  static Cost cost(Starts rows, Columns, Read<T>, Columns, Many<Starts>, Many<Columns>,
                   Many<Read<T>>, Starts, Columns, Write<T>, Work work) {
    return RowKind::cost_of(work, rows.size());
  }
  static CudaCost cuda_cost(Starts rows, Columns a, Read<T>, Columns, Many<Starts>, Many<Columns>,
                            Many<Read<T>>, Starts, Columns, Write<T> values, Work work) {
    return RowKind::cuda_cost_of(work, rows.size(), a.size(), 4 + sizeof(T),
                                 (4.0 + sizeof(T)) * values.size());
  }
  static int blocks(Starts rows, Columns, Read<T>, Columns, Many<Starts>, Many<Columns>,
                    Many<Read<T>>, Starts, Columns, Write<T>, Work work) {
    return RowKind::strips_of(work, rows.size());
  }
};

/// Copies the columns, or the values, of the `rows` that another rank needs to their `starts`.
template <class Element>
struct PackRows {
  using T = Element;
  static constexpr const char* name =
      std::is_integral_v<T> ? "pack_columns" : CONVOY_SPGEMM_NAME("pack_values");
  static constexpr int rows_per_block = 64;

  static void cpu(Columns rows, Starts starts, Columns first_rows, Many<Starts> b_starts,
                  Many<Read<Element>> b_elements, Write<Element> packed);
  CONVOY_DEVICE static void cuda(Block block, Columns rows, Starts starts, Columns first_rows,
                                 Many<Starts> b_starts, Many<Read<Element>> b_elements,
                                 Write<Element> packed);

  static Cost cost(Columns rows, Starts, Columns, Many<Starts>, Many<Read<Element>>,
                   Write<Element> packed) {
    return {200.0 * rows.size(), 2.0 * sizeof(Element) * packed.size()};
  }
  static int blocks(Columns rows, Starts, Columns, Many<Starts>, Many<Read<Element>>,
                    Write<Element>) {
    return (rows.size() - 1) / rows_per_block + 1;
  }
};

}  // namespace convoy::spgemm
