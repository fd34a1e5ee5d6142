// The kernels of kinds.hpp.
#include "convoy/kernels.cuh"
#include "spgemm/strips.cuh"

namespace convoy::spgemm {
namespace {

using CountingStrip = Strip<RowKind::shared_bytes>;

/// How many entries of the mask's row have products.
CONVOY_DEVICE int count_kept(const CountingStrip& strip, int index) {
  const WarpSums<float, PanelsOfB, false> marks(strip.block, Algebra::plus_pair, {},
                                                {nullptr, 0, nullptr});
  const Extent all = strip.masked(index);
  int size = 0;
  for (int first = 0; first < all.size(); first += slice_entries) {
    const Extent part = slice_of(all, first);
    marks.sum<true>(strip.row(index), &strip.mask_columns[part.begin], part.size(),
                    all.size() <= slice_entries, [&](int, bool is_found, float) {
                      size += hardware::count_bits(strip.block.ballot(is_found));
                    });
  }
  return size;
}

/// Returns who must take the row instead.
CONVOY_DEVICE Taker count_own_row(const CountingStrip& strip, ReadWrite<std::int64_t> sizes) {
  const int index = strip.block.thread();
  if (index >= strip.size()) return Taker::nobody;
  std::int64_t& size = sizes[strip.first() + index];
  if (strip.keeps() && strip.masked(index).size() == 0) size = 0;
  if (size == 0) return Taker::nobody;
  const ProductRow row = strip.row(index);
  if (strip.keeps() || size > max_merged_products || row.entries.size() > max_merged_terms)
    return Taker::warp;
  size = MergedRow(row).count();
  return Taker::nobody;
}

}  // namespace

CONVOY_DEVICE void CountRows::cuda(Block block, Starts a_starts, Columns a_columns,
                                   Columns first_rows, Many<Starts> b_starts,
                                   Many<Columns> b_columns, Starts mask_starts,
                                   Columns mask_columns, ReadWrite<std::int64_t> sizes, Work work) {
  static_assert(warps_in_block * sizeof(SummingWarp<float>) + threads <= shared_bytes);
  static_assert(warps_in_block * sizeof(CountingWarp) + threads <= shared_bytes);
  const PanelsOfB b{first_rows, b_starts, b_columns};
  const CountingStrip strip{block, a_starts, a_columns, b, mask_starts, mask_columns, work};
  if (!strip.hand_on(count_own_row(strip, sizes))) return;
  strip.for_rows_of_warp([&](int index) {
    const int size =
        strip.keeps() ? count_kept(strip, index) : count_by_hashing(block, strip.row(index));
    block.sync_warp();
    if (block.lane() != 0) return;
    if (size >= 0) {
      sizes[strip.first() + index] = size;
    } else {
      strip.taker(index) = Taker::block;
    }
  });
  strip.for_rows_of_block([&](int index) {
    const int size = CountingStrip::Long(block, strip.row(index)).find<false>(nullptr);
    if (block.thread() == 0) sizes[strip.first() + index] = size;
  });
}

template <class Element>
CONVOY_DEVICE void PackRows<Element>::cuda(Block block, Columns rows, Starts starts,
                                           Columns first_rows, Many<Starts> b_starts,
                                           Many<Read<Element>> b_elements, Write<Element> packed) {
  constexpr int lanes_of_row = 8;
  const int first = block.index() * rows_per_block;
  for (int index = first + block.thread() / lanes_of_row;
       index - first < rows_per_block && index < rows.size();
       index += block.threads() / lanes_of_row) {
    const int panel = panel_of(first_rows, rows[index]);
    const Read<Element> elements = b_elements[panel];
    const Extent from =
        extent_of(b_starts[panel], elements.size(), rows[index] - first_rows[panel]);
    const int to = extent_of(starts, packed.size(), index).begin;
    for (int at = block.thread() % lanes_of_row; at < from.size(); at += lanes_of_row)
      packed[to + at] = elements[from.begin + at];
  }
}

// A product uses one of these at a time, and in one kernel they would spill.
CONVOY_CUDA_KINDS(CountRows);
CONVOY_CUDA_KINDS(FillRows<float>);
CONVOY_CUDA_KINDS(FillRows<double>);
CONVOY_CUDA_KINDS(FillRows<dense::Complex<float>>);
CONVOY_CUDA_KINDS(FillRows<dense::Complex<double>>);
CONVOY_CUDA_KINDS(RefillRows<float>);
CONVOY_CUDA_KINDS(RefillRows<double>);
CONVOY_CUDA_KINDS(RefillRows<dense::Complex<float>>);
CONVOY_CUDA_KINDS(RefillRows<dense::Complex<double>>);
CONVOY_CUDA_KINDS(PackRows<std::int32_t>, PackRows<float>, PackRows<double>,
                  PackRows<dense::Complex<float>>, PackRows<dense::Complex<double>>);

}  // namespace convoy::spgemm
