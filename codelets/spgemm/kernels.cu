// A row's columns are found first, by hashing or in windows, and sorted. Its values are then summed
// one entry of A at a time, with a barrier between, which needs no atomics and fixes the order.
#include "convoy/block_reduce.hpp"
#include "convoy/block_scan.hpp"
#include "convoy/block_sort.hpp"
#include "convoy/hardware.hpp"
#include "convoy/kernels.cuh"
#include "convoy/search.hpp"
#include "spgemm/segment_kinds.hpp"
#include "spgemm/teams.cuh"

namespace convoy::spgemm {
namespace {

constexpr int table_slots = 2 * count_limits.for_block;
constexpr int summed_slots = fill_limits.for_block;

template <class T>
struct Shared {
  union {
    int table[table_slots];
    unsigned found[window_columns / 32];  // A bit for each column.
    struct {
      int columns[summed_slots];
      T sums[summed_slots];
    } slice;
  };
  union {
    BlockReduce<int, RowKind::threads> least;
    BlockScan<int, RowKind::threads> places;
  };
};

CONVOY_DEVICE Extent extent_or_none(Starts starts, int entries, int row) {
  return row == no_row ? Extent{0, 0} : extent_of(starts, entries, row);
}

struct RowOfB {
  int panel;
  const std::int32_t* columns;
  Extent extent;

  CONVOY_DEVICE int first_from(std::int64_t column) const {
    return extent.begin + first_not_below(columns + extent.begin, extent.size(), column);
  }
};

struct Patterns {
  Starts a_starts;
  Columns a_columns;
  Columns first_rows;
  Many<Starts> b_starts;
  Many<Columns> b_columns;
  Starts mask_starts;
  Columns mask_columns;
  Rules rules;

  CONVOY_DEVICE Extent entries(int row) const {
    return extent_or_none(a_starts, a_columns.size(), row);
  }
  CONVOY_DEVICE RowOfB named_by(int entry) const {
    const int panel = panel_of(first_rows, a_columns[entry]);
    const Columns columns = b_columns[panel];
    return {panel, columns.data(),
            extent_of(b_starts[panel], columns.size(), a_columns[entry] - first_rows[panel])};
  }
  CONVOY_DEVICE bool allows(int row, int column) const {
    if (rules.masking == Masking::none) return true;
    const bool is_masked = find_column(mask_columns.data(), masked(row), column) >= 0;
    return is_masked == (rules.masking == Masking::keep);
  }
  CONVOY_DEVICE Extent masked(int row) const {
    return extent_or_none(mask_starts, mask_columns.size(), row);
  }
};

/// A team's part of the hash table: a power of two, at most half full.
struct Table {
  int* slots;
  int size;
  unsigned shift;

  template <int Lanes>
  CONVOY_DEVICE Table(Team<Lanes> team, std::int64_t keys)
      : slots(team.block.template shared<Shared<float>>().table +
              team.index() * (table_slots / team.in_block)),
        size(2),
        shift(31) {
    for (const int most = team.in_step(static_cast<int>(keys)); size < 2 * most; size *= 2) --shift;
    for (const int at : team.split(size)) slots[at] = empty_slot;
    team.sync();
  }

  /// Returns whether it is new. The high bits of a product part columns a power of two apart.
  CONVOY_DEVICE bool insert(Block block, int column) const {
    for (auto at = static_cast<int>(column * 0x9e3779b1U >> shift);; at = (at + 1) & (size - 1)) {
      const int found = block.atomic_compare_exchange(slots[at], empty_slot, column);
      if (found == empty_slot || found == column) return found == empty_slot;
    }
  }

  /// Returns how many columns this thread added. A whole block gives each warp an entry of A.
  template <int Lanes>
  CONVOY_DEVICE int insert_row(Team<Lanes> team, const Patterns& patterns, int row) const {
    constexpr int across = Lanes < Block::warp_size ? Lanes : Block::warp_size;
    const Extent entries = patterns.entries(row);
    int added = 0;
    for (const int entry :
         Block::Strided{entries.begin + team.lane() / across, Lanes / across, entries.end}) {
      const RowOfB named = patterns.named_by(entry);
      // Of B's row and the mask's, the shorter is read and the longer is searched.
      const bool reads_mask = patterns.rules.masking == Masking::keep &&
                              patterns.masked(row).size() < named.extent.size();
      for (const int at :
           Team<across>{team.block}.split(reads_mask ? patterns.masked(row) : named.extent)) {
        const int column = reads_mask ? patterns.mask_columns[at] : named.columns[at];
        const bool is_kept = reads_mask ? find_column(named.columns, named.extent, column) >= 0
                                        : patterns.allows(row, column);
        if (is_kept && insert(team.block, column)) ++added;
      }
    }
    team.sync();
    return added;
  }
};

/// Marks the row's columns in the window from `low`. Returns the least one beyond it.
CONVOY_DEVICE int mark_window(Block block, const Patterns& patterns, int row, std::int64_t low) {
  auto& shared = block.shared<Shared<float>>();
  for (const int at : block.split(window_columns / 32)) shared.found[at] = 0;
  block.sync();
  const Extent entries = patterns.entries(row);
  int next = empty_slot;
  for (const int entry : Block::Strided{entries.begin + block.warp(), block.warps(), entries.end}) {
    const RowOfB named = patterns.named_by(entry);
    for (const int at :
         Team<Block::warp_size>{block}.split({named.first_from(low), named.extent.end})) {
      const int column = named.columns[at];
      if (column - low >= window_columns) {
        next = column < next ? column : next;
        break;
      }
      const auto place = static_cast<unsigned>(column - low);
      if (patterns.allows(row, column)) block.atomic_or(shared.found[place / 32], 1U << place % 32);
    }
  }
  return shared.least.reduce(block, next, [](int a, int b) { return a < b ? a : b; });
}

/// For a long row: returns its number of columns, and may write them. Windows that would be empty
/// are skipped.
CONVOY_DEVICE int sweep_windows(Block block, const Patterns& patterns, int row, bool writes,
                                std::int32_t* columns) {
  using hardware::count_bits;
  auto& shared = block.shared<Shared<float>>();
  const int share = window_columns / 32 / block.warps();
  const Block::Strided own{block.warp() * share + block.lane(), Block::warp_size,
                           (block.warp() + 1) * share};
  int size = 0;
  for (int low = 0; low != empty_slot;) {
    const int next = mark_window(block, patterns, row, low);
    int found = 0;
    for (const int word : own) found += count_bits(shared.found[word]);
    const auto [before, in_window] = shared.places.sum(block, found);
    int place = writes ? block.shuffle(before, 0) : 0;
    for (int first = block.warp() * share; writes && first < own.limit; first += Block::warp_size) {
      // The warp writes one word's columns at a time, so that its stores are neighbours.
      for (std::uint32_t left = block.ballot(shared.found[first + block.lane()] != 0); left != 0;
           left &= left - 1) {
        const int word = first + hardware::lowest_bit(left);
        const unsigned bits = shared.found[word];
        if ((bits >> block.lane() & 1U) != 0)
          columns[size + place + votes_below(bits, block.lane())] = low + 32 * word + block.lane();
        place += count_bits(bits);
      }
    }
    block.sync();
    size += in_window;
    low = next;
  }
  return size;
}

/// For rows that were counted.
CONVOY_DEVICE void find_columns(Block block, const Patterns& patterns, Starts starts,
                                View<std::int32_t> columns, Work work) {
  const auto result_of = [&](int row) { return extent_or_none(starts, columns.size(), row); };
  for_each_row(
      block, starts.size(), work, fill_limits, [&](int row) { return result_of(row).size(); },
      [&](auto team, int row) {
        const Extent result = result_of(row);
        const Table table(team, result.size());
        table.insert_row(team, patterns, row);
        sort_together(team, table.slots, table.size);
        for (const int at : team.split(result)) columns[at] = table.slots[at - result.begin];
      },
      [&](int row) { sweep_windows(block, patterns, row, true, &columns[result_of(row).begin]); });
}

template <class T>
struct Summation {
  Patterns patterns;
  Read<T> a_values;
  Many<Read<T>> b_values;
  Starts starts;
  View<const std::int32_t> columns;
  View<T> values;

  CONVOY_DEVICE Extent result_of(int row) const {
    return extent_or_none(starts, columns.size(), row);
  }

  /// For some of a row's entries, in shared memory. Columns with no gaps need no search.
  template <int Lanes>
  CONVOY_DEVICE void sum_slice(Team<Lanes> team, int row, Extent slice, bool is_whole_row) const {
    auto& shared = team.block.template shared<Shared<T>>().slice;
    int* const keys = shared.columns + team.index() * (summed_slots / team.in_block);
    T* const sums = shared.sums + team.index() * (summed_slots / team.in_block);
    const int size = slice.size();
    const Algebra algebra = patterns.rules.algebra;
    CONVOY_SPGEMM_ROLLED
    for (const int at : team.split(size)) {
      keys[at] = columns[slice.begin + at];
      sums[at] = empty_sum<T>(algebra);
    }
    team.sync();
    const Extent entries = patterns.entries(row);
    const int low = size > 0 ? keys[0] : 0;
    const int high = size > 0 ? keys[size - 1] : -1;
    const int steps = team.in_step(entries.size());
    for (int step = 0; step < steps; ++step) {
      if (step < entries.size()) {
        RowOfB named = patterns.named_by(entries.begin + step);
        if (!is_whole_row) named.extent.begin = named.first_from(low);
        const T factor = a_values[entries.begin + step];
        const Read<T> terms = b_values[named.panel];
        // In a row of B that is far longer than the mask's, each wanted column is looked up.
        const bool searches =
            patterns.rules.masking == Masking::keep && named.extent.size() / search_cost > size;
        const Extent read = searches ? Extent{0, size} : named.extent;
        for (int index = read.begin + team.lane(); index < read.end; index += Lanes) {
          const int column = searches ? keys[index] : named.columns[index];
          if (column > high) break;
          if (column < low) continue;
          const int place =
              high - low == size - 1 ? column - low : first_not_below(keys, size, column);
          const int at = searches ? find_column(named.columns, named.extent, column) : index;
          if (at >= 0 && keys[place] == column)
            sums[place] = add_product(algebra, sums[place], factor, terms[at]);
        }
      }
      team.sync();
    }
    CONVOY_SPGEMM_ROLLED
    for (const int at : team.split(size)) values[slice.begin + at] = sums[at];
    team.sync();
  }

  /// A whole block gives its warps slices of the row in turn.
  template <int Lanes>
  CONVOY_DEVICE void sum_row(Team<Lanes> team, int row) const {
    const Extent result = result_of(row);
    if constexpr (Lanes <= Block::warp_size) {
      sum_slice(team, row, result, true);
    } else {
      const int even = (result.size() - 1) / team.block.warps() + 1;
      const int length = even < fill_limits.for_warp ? even : fill_limits.for_warp;
      for (const int first : Block::Strided{result.begin + team.block.warp() * length,
                                            team.block.warps() * length, result.end}) {
        sum_slice(Team<Block::warp_size>{team.block}, row,
                  {first, result.end - first < length ? result.end : first + length}, false);
      }
    }
  }

  CONVOY_DEVICE void run(Block block, Work work) const {
    for_each_row(
        block, starts.size(), work, fill_limits, [&](int row) { return result_of(row).size(); },
        [&](auto team, int row) { sum_row(team, row); },
        [&](int row) { sum_row(Team<RowKind::threads>{block}, row); });
  }
};

}  // namespace

CONVOY_DEVICE void CountRows::cuda(Block block, Starts a_starts, Columns a_columns,
                                   Columns first_rows, Many<Starts> b_starts,
                                   Many<Columns> b_columns, Starts mask_starts,
                                   Columns mask_columns, ReadWrite<std::int64_t> sizes, Work work) {
  static_assert(sizeof(Shared<double>) <= shared_bytes);
  const Patterns patterns{a_starts,  a_columns,   first_rows,   b_starts,
                          b_columns, mask_starts, mask_columns, work.rules};
  const auto bound_of = [&](int row) {
    const std::int64_t kept = patterns.masked(row).size() + 1;  // Above zero, to be visited.
    return work.rules.masking == Masking::keep && kept < sizes[row] ? kept : sizes[row];
  };
  for_each_row(
      block, sizes.size(), work, count_limits, bound_of,
      [&](auto team, int row) {
        const Table table(team, row == no_row ? 0 : bound_of(row));
        if (row != no_row && team.lane() == 0) sizes[row] = 0;
        const int added = table.insert_row(team, patterns, row);
        if (added > 0) block.atomic_add(reinterpret_cast<unsigned long long&>(sizes[row]), added);
      },
      [&](int row) {
        const int size = sweep_windows(block, patterns, row, false, nullptr);
        if (block.thread() == 0) sizes[row] = size;
      });
}

template <class T>
CONVOY_DEVICE void FillRows<T>::cuda(Block block, Starts a_starts, Columns a_columns,
                                     Read<T> a_values, Columns first_rows, Many<Starts> b_starts,
                                     Many<Columns> b_columns, Many<Read<T>> b_values,
                                     Starts mask_starts, Columns mask_columns, Starts starts,
                                     Write<std::int32_t> columns, Write<T> values, Work work) {
  static_assert(sizeof(Shared<T>) <= SummingKind<T>::shared_bytes);
  const Patterns patterns{a_starts,  a_columns,   first_rows,   b_starts,
                          b_columns, mask_starts, mask_columns, work.rules};
  find_columns(block, patterns, starts, columns, work);
  Summation<T>{patterns, a_values, b_values, starts, columns, values}.run(block, work);
}

template <class T>
CONVOY_DEVICE void RefillRows<T>::cuda(Block block, Starts a_starts, Columns a_columns,
                                       Read<T> a_values, Columns first_rows, Many<Starts> b_starts,
                                       Many<Columns> b_columns, Many<Read<T>> b_values,
                                       Starts starts, Columns columns, Write<T> values, Work work) {
  const Patterns patterns{a_starts,  a_columns, first_rows, b_starts,
                          b_columns, starts,    columns,    work.rules};
  Summation<T>{patterns, a_values, b_values, starts, columns, values}.run(block, work);
}

template <class Element>
CONVOY_DEVICE void PackRows<Element>::cuda(Block block, Columns rows, Starts starts,
                                           Columns first_rows, Many<Starts> b_starts,
                                           Many<Read<Element>> b_elements, Write<Element> packed) {
  const Team<8> team{block};
  const int first = block.index() * rows_per_block;
  for (int index = first + team.index(); index - first < rows_per_block && index < rows.size();
       index += team.in_block) {
    const int panel = panel_of(first_rows, rows[index]);
    const Read<Element> elements = b_elements[panel];
    const Extent from =
        extent_of(b_starts[panel], elements.size(), rows[index] - first_rows[panel]);
    const int to = extent_of(starts, packed.size(), index).begin;
    for (const int at : team.split(from)) packed[to + at - from.begin] = elements[at];
  }
}

// A product uses one of these at a time, and in one kernel they would spill.
CONVOY_CUDA_KINDS(CountRows, RefillRows<float>, RefillRows<double>);
CONVOY_CUDA_KINDS(RefillRows<dense::Complex<float>>, RefillRows<dense::Complex<double>>);
CONVOY_CUDA_KINDS(FillRows<float>);
CONVOY_CUDA_KINDS(FillRows<double>);
CONVOY_CUDA_KINDS(FillRows<dense::Complex<float>>);
CONVOY_CUDA_KINDS(FillRows<dense::Complex<double>>);
CONVOY_CUDA_KINDS(FillInSegment<float>);
CONVOY_CUDA_KINDS(FillInSegment<double>);
CONVOY_CUDA_KINDS(RefillInSegment<float>);
CONVOY_CUDA_KINDS(RefillInSegment<double>);
CONVOY_CUDA_KINDS(PackRows<std::int32_t>, PackRows<float>, PackRows<double>,
                  PackRows<dense::Complex<float>>, PackRows<dense::Complex<double>>,
                  GatherValues<float>, GatherValues<double>);

}  // namespace convoy::spgemm
