// A warp counts a row's entries in a hash table.
#pragma once

#include "spgemm/warp_rows.cuh"

namespace convoy::spgemm {

struct CountingWarp {
  int slots[count_slots];
  GlobalArray<std::int32_t> columns[Block::warp_size];  // Of each term, by the products' numbers.
};

/// Returns the row's size, or -1 if it is beyond a warp's limits.
template <class B>
CONVOY_DEVICE int count_by_hashing(Block block, const ProductRow<B>& row) {
  CountingWarp& own = block.shared<CountingWarp[warps_in_block]>()[warp_of(block)];
  const Extent entries = row.entries;
  if (entries.size() > max_hashed_terms) return -1;
  ColumnTable table(own.slots, 0, 0);
  int size = 0;
  int products = 0;
  for (int first = entries.begin; first < entries.end; first += Block::warp_size) {
    const NamedRow term = row.term(first + block.lane());
    const bool is_long =
        term.size() > max_hashed_products || term.size() - row.dropped.size() > max_hashed_count;
    if (block.ballot(is_long) != 0) return -1;
    const Terms32 terms(block, term.size());
    products += terms.products();
    if (products > max_hashed_products) return -1;
    block.sync_warp();
    if (first == entries.begin) {
      const bool is_all = entries.size() <= Block::warp_size;
      table = ColumnTable(own.slots, is_all ? 3 * products : count_slots, count_slots);
      table.for_each_slot(block, [&](int slot) { own.slots[slot] = empty_slot; });
    }
    if (term.size() > 0)
      own.columns[terms.own_term()].point_to(row.b.columns(term) +
                                             (term.begin - terms.own_first()));
    block.sync_warp();
    terms.for_each(
        [&](Terms32::Product product) {
          return product.exists() ? own.columns[product.term].data()[product.number] : 0;
        },
        [&](Terms32::Product product, int column) {
          const bool is_kept = product.exists() && !row.drops(column);
          size += hardware::count_bits(block.ballot(is_kept && table.insert(block, column).is_new));
          return size <= max_hashed_count;
        });
    if (size > max_hashed_count) return -1;
  }
  return size;
}

}  // namespace convoy::spgemm
