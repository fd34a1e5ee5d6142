// The CUDA bodies of whole_kinds.hpp that make values.
#include "convoy/kernels.cuh"
#include "spgemm/merged_row.cuh"
#include "spgemm/warp_sums.cuh"

namespace convoy::spgemm {
namespace {

template <class T>
struct MergingWarp {
  // The odd length puts the lanes' rows in different banks.
  T values[lanes][merge_round + 1];
  int columns[lanes][merge_round + 1];
  Extent targets[lanes];
};

/// Calls `visit(row, part, is_whole_row)` for this warp's slices, the long rows' first. `part` is
/// the slice's place among the job's entries.
template <class Visit>
CONVOY_DEVICE void for_each_slice(Block block, Job job, Read<Slice> slices,
                                  Read<std::int64_t> tally, bool takes_short_rows, Starts starts,
                                  Visit visit) {
  const auto at_back = static_cast<int>(tally[long_slices]);
  for (const int item :
       split_across_warps(block, at_back + (takes_short_rows ? tally[short_rows] : 0))) {
    const Slice slice = slices[item < at_back ? slices.size() - 1 - item : item - at_back];
    if (!job.has(slice.row)) continue;
    const Extent row = job.result_of(starts, slice.row);
    const int begin = row.begin + slice.first;
    visit(slice.row,
          Extent{begin, row.end - begin < slice_entries ? row.end : begin + slice_entries},
          item >= at_back);
  }
}

}  // namespace

template <class T>
CONVOY_DEVICE void FillByMerging<T>::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                          Starts b_starts, Columns b_columns, Starts mask_starts,
                                          Columns mask_columns, Read<T> a_values, Read<T> b_values,
                                          Sizes sizes, Starts starts,
                                          Disjoint<std::int32_t> columns, Disjoint<T> values) {
  constexpr int warps = ByMergingThreads<T>::warps;
  static_assert(warps * sizeof(MergingWarp<T>) <= ByMergingThreads<T>::shared_bytes);
  MergingWarp<T>& own = block.shared<MergingWarp<T>[warps]>()[block.warp()];
  const int lane = block.lane();
  const std::int64_t place = std::int64_t{block.index()} * block.threads() + block.thread();
  const bool is_inside =
      place < (job.end_row < sizes.size() ? job.end_row : sizes.size()) - job.first_row;
  const int row = is_inside ? job.first_row + static_cast<int>(place) : 0;
  const bool is_merged = is_inside && sizes[row] < 0;
  if (block.ballot(is_merged) == 0) return;
  const Extent none{0, 0};
  const Extent entries = is_merged ? Pattern{a_starts, a_columns}.row(row) : none;
  Extent left = is_merged ? job.result_of(starts, row) : none;
  MergedRow merged(a_columns, entries, {b_starts, b_columns}, mask_columns,
                   is_merged ? dropped_from(job, {mask_starts, mask_columns}, row) : none);
  merged.start();
  const Algebra algebra = job.rules.algebra;
  const T* const factors = a_values.data() + entries.begin;
  // A round's entries pass through shared memory, so that the warp's stores are neighbours.
  while (block.ballot(left.size() > 0) != 0) {
    const int count = left.size() < merge_round ? left.size() : merge_round;
    for (int at = 0; at < count; ++at) {
      const int column = merged.next_column();
      T sum = empty_sum<T>(algebra);
      const auto add_terms = [&](Algebra known) {
        CONVOY_UNROLL
        for (int term = 0; term < max_merged_terms; ++term) {
          if (merged.has(term, column))
            sum = add_product(known, sum, factors[term], b_values[merged.place(term)]);
        }
      };
      dense::is_complex<T> || algebra == Algebra::plus_times ? add_terms(Algebra::plus_times)
                                                             : add_terms(algebra);
      merged.pass(column);
      own.columns[lane][at] = column;
      own.values[lane][at] = sum;
    }
    own.targets[lane] = {left.begin, left.begin + count};
    left.begin += count;
    block.sync_warp();
    for (int from = lane / merge_round; from < lanes; from += lanes / merge_round) {
      const Extent target = own.targets[from];
      const int at = lane % merge_round;
      if (at >= target.size()) continue;
      if (columns.size() > 0) columns[target.begin + at] = own.columns[from][at];
      values[target.begin + at] = own.values[from][at];
    }
    block.sync_warp();
  }
}

template <class T>
CONVOY_DEVICE void FillByHashing<T>::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                          Starts b_starts, Columns b_columns, Starts mask_starts,
                                          Columns mask_columns, Read<T> a_values, Read<T> b_values,
                                          Read<Slice> slices, Read<std::int64_t> tally,
                                          Starts starts, Disjoint<std::int32_t> columns,
                                          Disjoint<T> values) {
  const WarpSums<T> sums(block, job.rules.algebra, {a_starts, a_columns}, {b_starts, b_columns},
                         a_values, b_values);
  for (const int item : split_across_warps(block, tally[short_rows])) {
    const int row = slices[item].row;
    if (!job.has(row)) continue;
    const Extent result = job.result_of(starts, row);
    sums.fill(row, mask_columns, dropped_from(job, {mask_starts, mask_columns}, row), result.size(),
              &columns[result.begin], &values[result.begin]);
  }
}

template <class T>
CONVOY_DEVICE void SumSlices<T>::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                      Starts b_starts, Columns b_columns, Read<T> a_values,
                                      Read<T> b_values, Read<Slice> slices,
                                      Read<std::int64_t> tally, bool takes_short_rows,
                                      Starts starts, Columns columns, Disjoint<T> values) {
  const WarpSums<T> sums(block, job.rules.algebra, {a_starts, a_columns}, {b_starts, b_columns},
                         a_values, b_values);
  for_each_slice(block, job, slices, tally, takes_short_rows, starts,
                 [&](int row, Extent part, bool is_whole_row) {
                   sums.template sum<false>(row, &columns[part.begin], part.size(), is_whole_row,
                                            &values[part.begin], nullptr);
                 });
}

template <class T>
CONVOY_DEVICE void SumUnderMask<T>::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                         Starts b_starts, Columns b_columns, Read<T> a_values,
                                         Read<T> b_values, Read<Slice> slices,
                                         Read<std::int64_t> tally, Starts mask_starts,
                                         Columns mask_columns, Write<T> sums,
                                         Write<std::uint8_t> is_found,
                                         ReadWrite<std::int32_t> sizes) {
  const WarpSums<T> own(block, job.rules.algebra, {a_starts, a_columns}, {b_starts, b_columns},
                        a_values, b_values);
  for_each_slice(
      block, job, slices, tally, true, mask_starts, [&](int row, Extent part, bool is_whole_row) {
        const int found =
            own.template sum<true>(row, &mask_columns[part.begin], part.size(), is_whole_row,
                                   &sums[part.begin], &is_found[part.begin]);
        if (block.lane() == 0 && found > 0) block.atomic_add(sizes[row], found);
      });
}

template <class T>
CONVOY_DEVICE void KeepFound<T>::cuda(Block block, Job job, Starts mask_starts,
                                      Columns mask_columns, Read<T> sums,
                                      Read<std::uint8_t> is_found, Starts starts,
                                      Write<std::int32_t> columns, Write<T> values) {
  const Pattern mask{mask_starts, mask_columns};
  const int end_row = job.end_row < mask.rows() ? job.end_row : mask.rows();
  for (const int item : split_across_warps(block, end_row - job.first_row)) {
    const Extent from = mask.row(job.first_row + item);
    const Extent to = job.result_of(starts, job.first_row + item);
    Compaction kept{Warp(block)};
    for (int at = from.begin + block.lane(); kept.size() < to.size(); at += lanes) {
      const bool is_kept = at < from.end && is_found[at] != 0;
      const int place = to.begin + kept.add(is_kept);
      if (!is_kept) continue;
      columns[place] = mask_columns[at];
      values[place] = sums[at];
    }
  }
}

using ComplexFloat = dense::Complex<float>;
using ComplexDouble = dense::Complex<double>;
#define CONVOY_FOR_ALL_TYPES(Kind) \
  Kind<float>, Kind<double>, Kind<ComplexFloat>, Kind<ComplexDouble>
CONVOY_CUDA_KINDS(CONVOY_FOR_ALL_TYPES(FillByMerging));
// In one kernel these would spill.
CONVOY_CUDA_KINDS(FillByHashing<float>);
CONVOY_CUDA_KINDS(FillByHashing<double>);
CONVOY_CUDA_KINDS(FillByHashing<ComplexFloat>, FillByHashing<ComplexDouble>);
CONVOY_CUDA_KINDS(CONVOY_FOR_ALL_TYPES(SumSlices));
CONVOY_CUDA_KINDS(CONVOY_FOR_ALL_TYPES(SumUnderMask), CONVOY_FOR_ALL_TYPES(KeepFound));

}  // namespace convoy::spgemm
