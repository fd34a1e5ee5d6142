// What a warp makes a row with: its products dealt evenly to the lanes, a hash table, and a sort.
#pragma once

#include "convoy/atomic.hpp"
#include "convoy/block_scan.hpp"
#include "spgemm/rows_of_b.cuh"

namespace convoy::spgemm {

/// Through a shuffle, from which the compiler learns that the lanes agree on all that follows.
CONVOY_DEVICE inline int warp_of(Block block) { return block.shuffle(block.warp(), 0); }

/// This warp's share of `count` items, among all the task's warps.
CONVOY_DEVICE inline Block::Strided split_across_warps(Block block, std::int64_t count) {
  return {block.index() * block.warps() + warp_of(block), block.count() * block.warps(),
          static_cast<int>(count)};
}

CONVOY_DEVICE inline std::uint32_t join_bits(Block block, std::uint32_t bits) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(0xffffffffU, bits);
#else
  return block.reduce_warp(bits, [](std::uint32_t a, std::uint32_t b) { return a | b; });
#endif
}

/// The part of a row from column `low` to column `high`. Both ends are sought together.
template <class B>
CONVOY_DEVICE NamedRow narrowed(const B& b, NamedRow row, int low, int high) {
  if (row.size() == 0) return row;
  const std::int32_t* const columns = b.columns(row);
  Extent part{row.begin, row.begin};
  for (int count = row.size(); count > 1; count -= count / 2) {
    const int for_begin = columns[part.begin + count / 2 - 1];
    const int for_end = columns[part.end + count / 2 - 1];
    part.begin += for_begin < low ? count / 2 : 0;
    part.end += for_end <= high ? count / 2 : 0;
  }
  return {{part.begin + (columns[part.begin] < low ? 1 : 0),
           part.end + (columns[part.end] <= high ? 1 : 0)},
          row.panel};
}

/// Up to 32 terms, one from each lane, whose products the lanes take 32 at a time and in order.
/// Short terms share a turn, so that no lane idles. Every lane makes each call.
class Terms32 {
 public:
  /// A lane's product among 32.
  struct Product {
    int number;      // Among all the terms' products, or -1.
    int term;        // Empty terms are not numbered.
    int first_term;  // Those of all 32.
    int last_term;

    CONVOY_DEVICE bool exists() const { return number >= 0; }
  };

  CONVOY_DEVICE Terms32(Block block, int size)
      : block_(block), size_(size), end_(block.scan_warp(size)), terms_(block.ballot(size > 0)) {
    products_ = block.shuffle(end_, Block::warp_size - 1);
  }

  CONVOY_DEVICE int products() const { return products_; }
  /// The numbers of this lane's term, and of its first product.
  CONVOY_DEVICE int own_term() const { return votes_below(terms_, block_.lane()); }
  CONVOY_DEVICE int own_first() const { return end_ - size_; }

  /// Calls `use(product, fetch(product))` for each turn, until it returns false. The next turn's
  /// are fetched meanwhile.
  template <class Fetch, class Use>
  CONVOY_DEVICE void for_each(Fetch fetch, Use use) const {
    if (products_ == 0) return;
    Product product = locate(0, -1);
    auto fetched = fetch(product);
    for (int next = Block::warp_size;; next += Block::warp_size) {
      const Product now = product;
      const auto in_hand = fetched;
      if (next < products_) {
        product = locate(next, now.last_term);
        fetched = fetch(product);
      }
      if (!use(now, in_hand) || next >= products_) return;
    }
  }

 private:
  CONVOY_DEVICE Product locate(int first, int last_term) const {
    const auto lane_of_start = static_cast<unsigned>(own_first() - first);
    const std::uint32_t starts =
        join_bits(block_, size_ > 0 && lane_of_start < Block::warp_size ? 1U << lane_of_start : 0);
    const int number = first + block_.lane();
    return {number < products_ ? number : -1,
            last_term + hardware::count_bits(starts << (Block::warp_size - 1 - block_.lane())),
            last_term + static_cast<int>(starts & 1U), last_term + hardware::count_bits(starts)};
  }

  Block block_;
  int size_;
  int end_;  // Of this lane's products.
  std::uint32_t terms_;
  int products_;
};

/// A set of columns in shared memory.
class ColumnTable {
 public:
  struct Place {
    int slot;
    bool is_new;
  };

  /// The least power of two from `wanted` slots, within 128 and `most`. It must then be cleared.
  CONVOY_DEVICE ColumnTable(int* slots, int wanted, int most) : slots_(slots) {
    for (; size_ < wanted && size_ < most; size_ *= 2) --shift_;
  }

  CONVOY_DEVICE int size() const { return size_; }

  /// For a warp, whose lanes all take the same turns.
  template <class Visit>
  CONVOY_DEVICE void for_each_slot(Block block, Visit visit) const {
    CONVOY_SPGEMM_ROLLED
    for (int first = 0; first < size_; first += least_size) {
      CONVOY_UNROLL
      for (int offset = 0; offset < least_size; offset += Block::warp_size)
        visit(first + offset + block.lane());
    }
  }

  CONVOY_DEVICE Place insert(Block block, int column) const {
    for (int at = home_of(column);; at = (at + 1) & (size_ - 1)) {
      int found = atomic_load(slots_[at]);
      if (found == empty_slot)
        found = block.atomic_compare_exchange(slots_[at], empty_slot, column);
      if (found == empty_slot || found == column) return {at, found == empty_slot};
    }
  }

  /// Its slot, or -1.
  CONVOY_DEVICE int find(int column) const {
    for (int at = home_of(column);; at = (at + 1) & (size_ - 1)) {
      const int found = slots_[at];
      if (found == empty_slot || found == column) return found == column ? at : -1;
    }
  }

 private:
  static constexpr int least_size = 128;

  /// The high bits of a product part columns that are a power of two apart.
  CONVOY_DEVICE int home_of(int column) const {
    return static_cast<int>(column * 0x9e3779b1U >> shift_);
  }

  int* slots_;
  int size_ = least_size;
  unsigned shift_ = 25;
};

/// Sorts a warp's keys, of which number i is `keys[i / 32]` in lane i % 32. It is a bitonic network
/// whose merges start with a mirror image.
template <int Count>
CONVOY_DEVICE void sort_in_registers(Block block, int (&keys)[Count]) {
  const int lane = block.lane();
  const auto pick = [](bool is_lower, int a, int b) { return (a < b) == is_lower ? a : b; };
  const auto across_lanes = [&](int distance, int partner) {
    CONVOY_UNROLL
    for (int& key : keys) key = pick((lane & distance) == 0, key, block.shuffle(key, partner));
  };
  const auto finish_merge = [&](int distance) {
    for (; distance > 0; distance /= 2) across_lanes(distance, lane ^ distance);
  };
  for (int half = 1; half < Block::warp_size; half *= 2) {
    across_lanes(half, lane ^ (2 * half - 1));
    finish_merge(half / 2);
  }
  CONVOY_UNROLL
  for (int half = 1; half < Count; half *= 2) {
    int mirrored[Count];
    CONVOY_UNROLL
    for (int at = 0; at < Count; ++at)
      mirrored[at] = block.shuffle(keys[at ^ (2 * half - 1)], lane ^ (Block::warp_size - 1));
    CONVOY_UNROLL
    for (int at = 0; at < Count; ++at) keys[at] = pick((at & half) == 0, keys[at], mirrored[at]);
    CONVOY_UNROLL
    for (int distance = Count / 4; distance > 0; distance /= 2) {
      if (distance >= half) continue;
      CONVOY_UNROLL
      for (int at = 0; at < Count; ++at) {
        if ((at & distance) != 0) continue;
        const int low = keys[at];
        keys[at] = pick(true, low, keys[at | distance]);
        keys[at | distance] = pick(false, low, keys[at | distance]);
      }
    }
    finish_merge(Block::warp_size / 2);
  }
}

}  // namespace convoy::spgemm
