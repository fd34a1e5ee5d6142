// The CUDA bodies of a block of rows. A thread block takes a strip of them, and gives each to a
// thread, to a warp or to all its threads. So one launch serves all the tasks of a batch.
#pragma once

#include "spgemm/long_rows.cuh"
#include "spgemm/merged_row.cuh"
#include "spgemm/warp_count.cuh"
#include "spgemm/warp_sums.cuh"

namespace convoy::spgemm {

/// Who has yet to take a row.
enum class Taker : std::uint8_t { nobody, warp, block };

template <std::size_t SharedBytes>
struct Strip {
  using Long = LongRow<RowKind::threads, PanelsOfB>;

  Block block;
  Starts a_starts;
  Columns a_columns;
  PanelsOfB b;
  Starts mask_starts;
  Columns mask_columns;
  Work work;

  CONVOY_DEVICE int first() const { return block.index() * work.rows_per_strip; }
  CONVOY_DEVICE int size() const {
    const int left = a_starts.size() - first();
    return left < work.rows_per_strip ? left : work.rows_per_strip;
  }
  CONVOY_DEVICE bool keeps() const { return work.rules.masking == Masking::keep; }

  /// `index` is within the strip, here and below.
  CONVOY_DEVICE Extent masked(int index) const {
    return extent_of(mask_starts, mask_columns.size(), first() + index);
  }
  CONVOY_DEVICE ProductRow<PanelsOfB> row(int index, bool exists = true) const {
    const Extent none{0, 0};
    return {a_columns, exists ? extent_of(a_starts, a_columns.size(), first() + index) : none, b,
            mask_columns, exists && work.rules.masking == Masking::drop ? masked(index) : none};
  }

  /// They lie behind the shared memory that each way of making a row takes in its turn.
  CONVOY_DEVICE Taker& taker(int index) const {
    constexpr std::size_t room = SharedBytes - RowKind::threads;
    static_assert(sizeof(typename Long::Shared) <= room);
    return block.shared<Taker[SharedBytes]>()[room + index];
  }
  /// Each thread says who takes its row. A barrier, which returns whether any row is left.
  CONVOY_DEVICE bool hand_on(Taker own) const {
    taker(block.thread()) = own;
    return block.any(own != Taker::nobody);
  }

  /// Each ends with a barrier.
  template <class Visit>
  CONVOY_DEVICE void for_rows_of_warp(Visit visit) const {
    for (int index = warp_of(block); index < size(); index += warps_in_block) {
      if (taker(index) == Taker::warp) visit(index);
    }
    block.sync();
  }
  template <class Visit>
  CONVOY_DEVICE void for_rows_of_block(Visit visit) const {
    for (int index = 0; index < size(); ++index) {
      if (taker(index) == Taker::block) visit(index);
    }
    block.sync();
  }
};

/// The values of a strip's rows, and with `Fills` their columns too.
template <class T, bool Fills>
struct StripSums {
  using Own = Strip<SummingKind<T>::shared_bytes>;
  using Sums = WarpSums<T, PanelsOfB>;

  Own strip;
  Read<T> a_values;
  Many<Read<T>> b_values;
  Starts starts;
  View<std::conditional_t<Fills, std::int32_t, const std::int32_t>> columns;
  View<T> values;

  CONVOY_DEVICE void run() const {
    static_assert(warps_in_block * sizeof(SummingWarp<T>) + RowKind::threads <=
                  SummingKind<T>::shared_bytes);
    const Block block = strip.block;
    if (!strip.hand_on(merge_own_row())) return;
    const Sums sums(block, strip.work.rules.algebra, a_values, b_values);
    if constexpr (Fills) {
      if (!strip.keeps()) {
        strip.for_rows_of_warp([&](int index) {
          const Extent result = result_of(index);
          sums.fill(strip.row(index), result.size(), &columns[result.begin], &values[result.begin]);
        });
        strip.for_rows_of_block([&](int index) {
          typename Own::Long(block, strip.row(index))
              .template find<true>(&columns[result_of(index).begin]);
        });
      }
    }
    sum_slices(sums);
  }

  CONVOY_DEVICE Extent result_of(int index) const {
    return extent_of(starts, columns.size(), strip.first() + index);
  }

  /// Returns who must take it instead.
  CONVOY_DEVICE Taker merge_own_row() const {
    const Block block = strip.block;
    const Extent result = block.thread() < strip.size() ? result_of(block.thread()) : Extent{0, 0};
    const bool may_merge = result.size() > 0 && !strip.keeps();
    MergedRow merged(strip.row(block.thread(), may_merge));
    const bool is_merged = may_merge && merged.is_short();
    View<std::int32_t> written;
    if constexpr (Fills) written = columns;
    merged.write(block, strip.work.rules.algebra, a_values, b_values,
                 is_merged ? result : Extent{0, 0}, written, values);
    if (is_merged || result.size() == 0) return Taker::nobody;
    return Fills && may_merge && result.size() <= slice_entries ? Taker::warp : Taker::block;
  }

  /// For the columns that the rows have, or else for those that the mask keeps. The warps take the
  /// slices in turn, but under a mask one takes a whole row, since it learns their places one by
  /// one.
  CONVOY_DEVICE void sum_slices(const Sums& sums) const {
    const Block block = strip.block;
    const bool picks = Fills && strip.keeps();
    const int warp = warp_of(block);
    unsigned dealt = 0;
    for (int index = 0; index < strip.size(); ++index) {
      if (strip.taker(index) != Taker::block) continue;
      const Extent result = result_of(index);
      const Extent all = picks ? strip.masked(index) : result;
      const int slices = slices_in(all.size());
      const auto own = static_cast<int>((warp - dealt) % warps_in_block);
      dealt += picks ? 1 : slices;
      if (picks && own != 0) continue;
      Compaction kept{Warp(block)};
      for (int slice = own; slice < slices; slice += picks ? 1 : warps_in_block) {
        const Extent part = slice_of(all, slice * slice_entries);
        const std::int32_t* const wanted =
            (picks ? strip.mask_columns.data() : columns.data()) + part.begin;
        const auto write = [&](int at, bool is_found, T sum) {
          const int place = picks ? result.begin + kept.add(is_found) : part.begin + at;
          if (!is_found) return;
          values[place] = sum;
          if constexpr (Fills) {
            if (picks) columns[place] = wanted[at];
          }
        };
        sums.template sum<Fills>(strip.row(index), wanted, part.size(), slices == 1, write);
      }
    }
  }
};

template <class T>
CONVOY_DEVICE void FillRows<T>::cuda(Block block, Starts a_starts, Columns a_columns,
                                     Read<T> a_values, Columns first_rows, Many<Starts> b_starts,
                                     Many<Columns> b_columns, Many<Read<T>> b_values,
                                     Starts mask_starts, Columns mask_columns, Starts starts,
                                     Write<std::int32_t> columns, Write<T> values, Work work) {
  const PanelsOfB b{first_rows, b_starts, b_columns};
  const StripSums<T, true> sums{{block, a_starts, a_columns, b, mask_starts, mask_columns, work},
                                a_values,
                                b_values,
                                starts,
                                columns,
                                values};
  sums.run();
}

template <class T>
CONVOY_DEVICE void RefillRows<T>::cuda(Block block, Starts a_starts, Columns a_columns,
                                       Read<T> a_values, Columns first_rows, Many<Starts> b_starts,
                                       Many<Columns> b_columns, Many<Read<T>> b_values,
                                       Starts starts, Columns columns, Write<T> values, Work work) {
  // The result's own pattern is a mask that keeps what any other did.
  if (work.rules.masking == Masking::drop) work.rules.masking = Masking::keep;
  const PanelsOfB b{first_rows, b_starts, b_columns};
  const StripSums<T, false> sums{{block, a_starts, a_columns, b, starts, columns, work},
                                 a_values,
                                 b_values,
                                 starts,
                                 columns,
                                 values};
  sums.run();
}

}  // namespace convoy::spgemm
