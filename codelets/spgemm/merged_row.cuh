// A row of a product that one thread makes, by merging a few rows of B in its registers.
#pragma once

#include "spgemm/rows_of_b.cuh"

namespace convoy::spgemm {

template <class T>
struct MergingWarp {
  // The odd length puts the lanes' rows in different banks.
  T values[Block::warp_size][merge_round + 1];
  int columns[Block::warp_size][merge_round + 1];
  Extent targets[Block::warp_size];
};

template <class B>
class MergedRow {
 public:
  /// For any row. Only one that `is_short` may be counted or written.
  CONVOY_DEVICE explicit MergedRow(const ProductRow<B>& row) : row_(row) {
    const bool has_few = row.entries.size() <= max_merged_terms;
    CONVOY_UNROLL
    for (int term = 0; term < max_merged_terms; ++term) {
      left_[term] =
          has_few && term < row.entries.size() ? row.term(row.entries.begin + term) : NamedRow{};
    }
  }

  CONVOY_DEVICE bool is_short() const {
    std::int64_t products = 0;
    CONVOY_UNROLL
    for (const NamedRow term : left_) products += term.size();
    return row_.entries.size() <= max_merged_terms && products <= max_merged_products;
  }

  CONVOY_DEVICE int count() {
    start();
    int size = 0;
    for (int column = 0; (column = next_column()) != empty_slot; ++size) pass(column);
    return size;
  }

  /// Every lane of a warp makes this call, each with its row's place in the result, which is empty
  /// if it has no row. No columns are written if they are empty.
  template <class T>
  CONVOY_DEVICE void write(Block block, Algebra algebra, Read<T> a_values,
                           typename B::template Values<T> b_values, Extent left,
                           View<std::int32_t> columns, View<T> values) {
    constexpr int lanes = Block::warp_size;
    MergingWarp<T>& own = block.shared<MergingWarp<T>[warps_in_block]>()[block.warp()];
    const int lane = block.lane();
    if (left.size() > 0) start();
    const T* const factors = a_values.data() + row_.entries.begin;
    // A round's entries pass through shared memory, so that the warp's stores are neighbours.
    while (block.ballot(left.size() > 0) != 0) {
      const int count = left.size() < merge_round ? left.size() : merge_round;
      for (int at = 0; at < count; ++at) {
        const int column = next_column();
        T sum = empty_sum<T>(algebra);
        CONVOY_UNROLL
        for (int term = 0; term < max_merged_terms; ++term) {
          if (heads_[term] != column) continue;
          const NamedRow from = left_[term];
          sum = add_product(algebra, sum, factors[term], B::values(b_values, from)[from.begin]);
        }
        pass(column);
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

 private:
  CONVOY_DEVICE void start() {
    CONVOY_UNROLL
    for (int term = 0; term < max_merged_terms; ++term) load_head(term);
  }

  /// The least column that is left, or `empty_slot`.
  CONVOY_DEVICE int next_column() {
    for (;;) {
      int least = heads_[0];
      CONVOY_UNROLL
      for (int term = 1; term < max_merged_terms; ++term)
        least = heads_[term] < least ? heads_[term] : least;
      if (!row_.drops(least)) return least;
      pass(least);
    }
  }

  CONVOY_DEVICE void pass(int column) {
    CONVOY_UNROLL
    for (int term = 0; term < max_merged_terms; ++term) {
      if (heads_[term] != column) continue;
      ++left_[term].begin;
      load_head(term);
    }
  }

  CONVOY_DEVICE void load_head(int term) {
    const NamedRow left = left_[term];
    heads_[term] = left.size() > 0 ? row_.b.columns(left)[left.begin] : empty_slot;
  }

  ProductRow<B> row_;
  NamedRow left_[max_merged_terms];
  int heads_[max_merged_terms] = {};
};

}  // namespace convoy::spgemm
