#include "convoy/block_scan.hpp"
#include "convoy/kernels.cuh"
#include "gbdt/table_kinds.hpp"

namespace convoy::gbdt {

struct SortMemory {
  static constexpr int warps = SortSamples::threads / Block::warp_size;

  int places[warps][256];
  BlockScan<int, SortSamples::threads> scan;
};

/// Orders the values by one byte of their keys, and keeps their order otherwise. A warp takes a
/// stretch of them, and a thread takes a digit.
CONVOY_DEVICE inline void sort_by_byte(Block block, const float* from, float* to, int count,
                                       int shift) {
  auto& memory = block.shared<SortMemory>();
  auto& own = memory.places[block.warp()];
  const int length = (count + strip - 1) / strip * Block::warp_size;
  const int first = block.warp() * length;
  const int end = first + length < count ? first + length : count;
  const auto digit_of = [&](float value) { return Digit::key_of(value) >> shift & 255U; };
  for (auto& of_warp : memory.places) of_warp[block.thread()] = 0;
  block.sync();
  for (int at = first + block.lane(); at < end; at += Block::warp_size)
    block.atomic_add(own[digit_of(from[at])], 1);
  block.sync();
  int total = 0;
  for (auto& of_warp : memory.places) total += of_warp[block.thread()];
  int next = memory.scan.sum(block, total).before;
  for (auto& of_warp : memory.places) {
    const int size = of_warp[block.thread()];
    of_warp[block.thread()] = next;
    next += size;
  }
  block.sync();
  for (int start = first; start < end; start += Block::warp_size) {
    const bool is_inside = start + block.lane() < end;
    const float value = is_inside ? from[start + block.lane()] : 0;
    const std::uint32_t digit = digit_of(value);
    std::uint32_t peers = block.ballot(is_inside);
    CONVOY_UNROLL
    for (unsigned bit = 0; bit < 8; ++bit) {
      const bool is_set = (digit >> bit & 1U) != 0;
      const std::uint32_t votes = block.ballot(is_set);
      peers &= is_set ? votes : ~votes;
    }
    const int below = votes_below(peers, block.lane());
    if (is_inside) to[own[digit] + below] = value;
    block.sync_warp();
    if (is_inside && below == 0) own[digit] += hardware::count_bits(peers);
    block.sync_warp();
  }
  block.sync();
}

CONVOY_DEVICE void SortSamples::cuda(Block block, Many<Read<float>> chunks, Read<float> weights,
                                     Write<float> samples, Write<ColumnCounts> counts,
                                     Scratch<float> scratch, TableSlice slice,
                                     ColumnRange columns) {
  constexpr int ahead = 8;  // A thread takes so many neighbouring rows.
  auto& scan = block.shared<SortMemory>().scan;
  // Returns how many are neither zero nor missing.
  const auto load = [&](int first, float(&values)[ahead]) {
    int nonzeros = 0;
    CONVOY_UNROLL
    for (int i = 0; i < ahead; ++i) {
      const int row = first + block.thread() * ahead + i;
      values[i] = row < slice.rows
                      ? value_at(chunks, weights, slice, row, columns.first + block.index())
                      : 0;
      nonzeros += values[i] < 0 || values[i] > 0 ? 1 : 0;
    }
    return nonzeros;
  };
  float values[ahead];
  ColumnCounts own{0, 0};
  for (int first = 0; first < slice.rows; first += ahead * threads) {
    own.nonzeros += load(first, values);
    CONVOY_UNROLL
    for (const float value : values) own.missing += is_missing(value) ? 1 : 0;
  }
  own = {scan.sum(block, own.nonzeros).total, scan.sum(block, own.missing).total};
  if (block.thread() == 0) counts[block.index()] = own;

  const Sample sample{own.nonzeros};
  float* const sorted = &samples(0, block.index());
  for (int first = 0, passed = 0; first < slice.rows; first += ahead * threads) {
    const Scanned<int> nonzeros = scan.sum(block, load(first, values));
    int place = passed + nonzeros.before;
    CONVOY_UNROLL
    for (const float value : values) {
      if (value == 0 || is_missing(value)) continue;
      const std::int64_t stretch = sample.stretch_of(place);
      if (place++ == sample.drawn_from(stretch)) sorted[stretch] = rounded(value);
    }
    passed += nonzeros.total;
  }
  float* const spare = &scratch[block.index() * samples.rows()];
  for (int shift = 0; shift < 32; shift += 16) {
    sort_by_byte(block, sorted, spare, static_cast<int>(sample.size()), shift);
    sort_by_byte(block, spare, sorted, static_cast<int>(sample.size()), shift + 8);
  }
}

CONVOY_DEVICE void FindCuts::cuda(Block block, Read<float> samples, Read<ColumnCounts> counts,
                                  Disjoint<ColumnCuts> cuts, int first_column, int rows, int bins) {
  if (block.thread() == 0)
    find(&samples(0, block.index()), counts[block.index()], rows, bins,
         cuts[first_column + block.index()]);
}

/// Neighbouring threads read neighbouring values.
CONVOY_DEVICE void PackBins::cuda(Block block, Many<Read<float>> chunks, Read<ColumnBins> bins,
                                  Many<Atomic<std::uint32_t>> groups, Packing work) {
  const RowSpan own = RowSpan{0, work.slice.rows}.strip_at(block.index());
  const int count = work.columns.count;
  const bool by_rows = work.slice.column_step == 1;
  for (const int at : block.split(own.count * count))
    pack(chunks, bins, groups, work, own.first + (by_rows ? at / count : at % own.count),
         work.columns.first + (by_rows ? at % count : at / own.count));
}

CONVOY_DEVICE void LayOutRows::cuda(Block block, Many<Read<float>> chunks,
                                    Read<ForestColumn> columns, Read<double> thresholds,
                                    Read<std::int32_t> places, Disjoint<float> features,
                                    TableSlice slice, RowSpan rows) {
  const RowSpan own = RowSpan{0, rows.count}.strip_at(block.index());
  for (const int at : block.split(own.count * places.size())) {
    const int row = own.first + at / places.size();
    const int place = places[at % places.size()];
    const ForestColumn column = columns[place];
    features[row * columns.size() + place] =
        column.read(slice.at(chunks, rows.first + row, column.feature), thresholds.data());
  }
}

CONVOY_CUDA_KINDS(SortSamples, FindCuts, PackBins, LayOutRows);

}  // namespace convoy::gbdt
