// The CUDA bodies of whole_kinds.hpp that make values.
#include "convoy/kernels.cuh"
#include "spgemm/merged_row.cuh"
#include "spgemm/warp_sums.cuh"
#include "spgemm/whole_rows.cuh"

namespace convoy::spgemm {
namespace {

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
    visit(slice.row, slice_of(job.result_of(starts, slice.row), slice.first), item >= at_back);
  }
}

}  // namespace

template <class T>
CONVOY_DEVICE void FillByMerging<T>::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                          Starts b_starts, Columns b_columns, Starts mask_starts,
                                          Columns mask_columns, Read<T> a_values, Read<T> b_values,
                                          Sizes sizes, Starts starts,
                                          Disjoint<std::int32_t> columns, Disjoint<T> values) {
  static_assert(warps_in_block * sizeof(MergingWarp<T>) <= ByMergingThreads<T>::shared_bytes);
  const std::int64_t place = std::int64_t{block.index()} * block.threads() + block.thread();
  const bool is_inside =
      place < (job.end_row < sizes.size() ? job.end_row : sizes.size()) - job.first_row;
  const int row = is_inside ? job.first_row + static_cast<int>(place) : 0;
  const bool is_merged = is_inside && sizes[row] < 0;
  if (block.ballot(is_merged) == 0) return;
  const WholeFactors factors{
      job, {a_starts, a_columns}, {b_starts, b_columns}, {mask_starts, mask_columns}};
  MergedRow(factors.row(row, is_merged))
      .write(block, job.rules.algebra, a_values, b_values,
             is_merged ? job.result_of(starts, row) : Extent{0, 0}, columns, values);
}

template <class T>
CONVOY_DEVICE void FillByHashing<T>::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                          Starts b_starts, Columns b_columns, Starts mask_starts,
                                          Columns mask_columns, Read<T> a_values, Read<T> b_values,
                                          Read<Slice> slices, Read<std::int64_t> tally,
                                          Starts starts, Disjoint<std::int32_t> columns,
                                          Disjoint<T> values) {
  const WholeFactors factors{
      job, {a_starts, a_columns}, {b_starts, b_columns}, {mask_starts, mask_columns}};
  const WarpSums<T, WholeB> sums(block, job.rules.algebra, a_values, b_values);
  for (const int item : split_across_warps(block, tally[short_rows])) {
    const int row = slices[item].row;
    if (!job.has(row)) continue;
    const Extent result = job.result_of(starts, row);
    sums.fill(factors.row(row), result.size(), &columns[result.begin], &values[result.begin]);
  }
}

template <class T>
CONVOY_DEVICE void SumSlices<T>::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                      Starts b_starts, Columns b_columns, Read<T> a_values,
                                      Read<T> b_values, Read<Slice> slices,
                                      Read<std::int64_t> tally, bool takes_short_rows,
                                      Starts starts, Columns columns, Disjoint<T> values) {
  const WholeFactors factors{job, {a_starts, a_columns}, {b_starts, b_columns}};
  const WarpSums<T, WholeB> sums(block, job.rules.algebra, a_values, b_values);
  const auto sum_slice = [&](int row, Extent part, bool is_whole_row) {
    sums.template sum<false>(factors.unmasked_row(row), &columns[part.begin], part.size(),
                             is_whole_row, [&](int at, bool is_inside, T sum) {
                               if (is_inside) values[part.begin + at] = sum;
                             });
  };
  for_each_slice(block, job, slices, tally, takes_short_rows, starts, sum_slice);
}

template <class T>
CONVOY_DEVICE void SumUnderMask<T>::cuda(Block block, Job job, Starts a_starts, Columns a_columns,
                                         Starts b_starts, Columns b_columns, Read<T> a_values,
                                         Read<T> b_values, Read<Slice> slices,
                                         Read<std::int64_t> tally, Starts mask_starts,
                                         Columns mask_columns, Write<T> sums,
                                         Write<std::uint8_t> is_found,
                                         ReadWrite<std::int32_t> sizes) {
  const WholeFactors factors{job, {a_starts, a_columns}, {b_starts, b_columns}};
  const WarpSums<T, WholeB> own(block, job.rules.algebra, a_values, b_values);
  const auto sum_slice = [&](int row, Extent part, bool is_whole_row) {
    int found = 0;
    own.template sum<true>(factors.unmasked_row(row), &mask_columns[part.begin], part.size(),
                           is_whole_row, [&](int at, bool has_products, T sum) {
                             found += hardware::count_bits(block.ballot(has_products));
                             if (at >= part.size()) return;
                             sums[part.begin + at] = sum;
                             is_found[part.begin + at] = has_products ? 1 : 0;
                           });
    if (block.lane() == 0 && found > 0) block.atomic_add(sizes[row], found);
  };
  for_each_slice(block, job, slices, tally, true, mask_starts, sum_slice);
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
