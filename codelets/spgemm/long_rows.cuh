// How a thread block finds the columns of a long row: in a bitmap over a window of columns, or in a
// hash table if they are few and far apart.
#pragma once

#include "convoy/block_reduce.hpp"
#include "convoy/block_sort.hpp"
#include "spgemm/warp_rows.cuh"

namespace convoy::spgemm {

template <int Threads, class B>
class LongRow {
  static constexpr int words = bitmap_columns / 32;

  struct Reach {
    int products;  // No more than `words` are counted.
    int low;
    int high;
  };

 public:
  struct Shared {
    union {
      unsigned bits[words];
      int slots[words];
    };
    GlobalArray<std::int32_t> columns[Threads];  // Of each term, by the products' numbers.
    int first_products[Threads];
    BlockScan<int, Threads> scan;
    BlockReduce<Reach, Threads> reach;
    int found;
  };

  CONVOY_DEVICE LongRow(Block block, const ProductRow<B>& row)
      : block_(block), shared_(block.shared<Shared>()), row_(row) {
    static_assert(sizeof(Shared) <= bytes_for_long_rows<Threads>);
  }

  /// Returns their number. With `Writes`, they go to `columns` in order.
  template <bool Writes>
  CONVOY_DEVICE int find(std::int32_t* columns) const {
    const Reach reach = reach_from(0);
    const bool is_wide = reach.high - reach.low >= bitmap_columns;
    if (is_wide && reach.products <= words / 4 * 3) return hash<Writes>(reach.products, columns);
    int size = 0;
    for (int low = reach.low; low != empty_slot;) {
      const int high = reach.high - low < bitmap_columns ? reach.high : low + bitmap_columns - 1;
      size += sweep<Writes>(low, high, is_wide, Writes ? columns + size : nullptr);
      low = high == reach.high ? empty_slot : reach_from(high + 1).low;
    }
    return size;
  }

 private:
  /// Of the products from column `low` on.
  CONVOY_DEVICE Reach reach_from(int low) const {
    const auto join = [](Reach x, Reach y) {
      const int products = x.products + y.products;
      return Reach{products < words ? products : words, x.low < y.low ? x.low : y.low,
                   x.high > y.high ? x.high : y.high};
    };
    Reach own{0, empty_slot, 0};
    for (const int at : block_.split(row_.entries.size())) {
      NamedRow term = row_.term(row_.entries.begin + at);
      if (term.size() == 0) continue;
      const std::int32_t* const columns = row_.b.columns(term);
      if (low > 0) term.begin += first_not_below(columns + term.begin, term.size(), low);
      if (term.size() > 0)
        own = join(own, {term.size(), columns[term.begin], columns[term.end - 1]});
    }
    return shared_.reach.reduce(block_, own, join,
                                (row_.entries.size() - 1) / Block::warp_size + 1);
  }

  /// Deals the products evenly to the threads: with `narrows`, only those in the window. Writes to
  /// shared memory from before the call are seen in `visit`, and its own are seen afterwards.
  template <class Visit>
  CONVOY_DEVICE void for_each_column(bool narrows, int low, int high, Visit visit) const {
    constexpr int in_flight = 4;
    for (int first = row_.entries.begin; first < row_.entries.end; first += Threads) {
      const int terms = row_.entries.end - first < Threads ? row_.entries.end - first : Threads;
      const int own = block_.thread();
      NamedRow term = row_.term(first + own);
      if (narrows) term = narrowed(row_.b, term, low, high);
      const Scanned<int> products = shared_.scan.sum(block_, term.size());
      shared_.first_products[own] = products.before;
      if (term.size() > 0)
        shared_.columns[own].point_to(row_.b.columns(term) + (term.begin - products.before));
      block_.sync();
      // A warp takes neighbouring products, so that it seldom leaves a term.
      const int own_first = block_.warp() * in_flight * Block::warp_size + block_.lane();
      for (int product = own_first; product < products.total; product += in_flight * Threads) {
        int at =
            segment_of(product, terms, [&](int index) { return shared_.first_products[index]; });
        int columns[in_flight];
        CONVOY_UNROLL
        for (int turn = 0; turn < in_flight; ++turn) {
          const int number = product + turn * Block::warp_size;
          columns[turn] = empty_slot;
          if (number >= products.total) continue;
          while (at + 1 < terms && shared_.first_products[at + 1] <= number) ++at;
          columns[turn] = shared_.columns[at].data()[number];
        }
        CONVOY_UNROLL
        for (const int column : columns) {
          if (column != empty_slot) visit(column);
        }
      }
      block_.sync();
    }
  }

  template <bool Writes>
  CONVOY_DEVICE int hash(int products, std::int32_t* columns) const {
    const ColumnTable table(shared_.slots, 2 * products, words);
    for (const int at : block_.split(table.size())) shared_.slots[at] = empty_slot;
    if (block_.thread() == 0) shared_.found = 0;
    for_each_column(false, 0, 0, [&](int column) {
      if (row_.drops(column) || !table.insert(block_, column).is_new) return;
      [[maybe_unused]] const int place = block_.atomic_add(shared_.found, 1);
      if constexpr (Writes) columns[place] = column;
    });
    const int size = shared_.found;
    if constexpr (Writes) {
      for (const int at : block_.split(size)) shared_.slots[at] = columns[at];
      block_.sync();
      sort_together(block_, shared_.slots, size);
      for (const int at : block_.split(size)) columns[at] = shared_.slots[at];
    }
    block_.sync();
    return size;
  }

  template <bool Writes>
  CONVOY_DEVICE int sweep(int low, int high, bool narrows, std::int32_t* columns) const {
    // Each warp has a run of the words.
    const int share = ((high - low) / 32 / Threads + 1) * Block::warp_size;
    const Block::Strided own{block_.warp() * share + block_.lane(), Block::warp_size,
                             (block_.warp() + 1) * share};
    for (const int word : own) shared_.bits[word] = 0;
    for_each_column(narrows, low, high, [&](int column) {
      unsigned& word = shared_.bits[static_cast<unsigned>(column - low) / 32];
      const unsigned bit = 1U << static_cast<unsigned>(column - low) % 32;
      if ((atomic_load(word) & bit) == 0 && !row_.drops(column)) block_.atomic_or(word, bit);
    });
    int found = 0;
    for (const int word : own) found += hardware::count_bits(shared_.bits[word]);
    const Scanned<int> places = shared_.scan.sum(block_, found);
    if constexpr (Writes) {
      RunningSum<int> in_warp(Warp(block_), block_.shuffle(places.before, 0));
      for (const int word : own) {
        unsigned bits = shared_.bits[word];
        if (block_.ballot(bits != 0) == 0) continue;
        for (int place = in_warp.add(hardware::count_bits(bits)); bits != 0; bits &= bits - 1)
          columns[place++] = low + 32 * word + hardware::lowest_bit(bits);
      }
      block_.sync();
    }
    return places.total;
  }

  Block block_;
  Shared& shared_;
  ProductRow<B> row_;
};

}  // namespace convoy::spgemm
