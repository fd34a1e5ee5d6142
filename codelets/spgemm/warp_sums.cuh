// A warp finds the slots of 32 products at once, and then adds them one term at a time. That needs
// no atomics, and fixes the order.
#pragma once

#include "spgemm/warp_rows.cuh"

namespace convoy::spgemm {

inline constexpr int lanes = Block::warp_size;

template <class T>
struct SummingWarp {
  T sums[sum_slots];
  T factors[lanes];
  // Of each term, by the products' numbers.
  GlobalArray<T> values[lanes];
  GlobalArray<std::int32_t> columns[lanes];
  int slots[sum_slots];
  Extent searched[lanes];  // In those arrays. Empty for a term that is read.
  union {
    std::uint8_t is_found[sum_slots];
    std::uint16_t used_slots[slice_entries];
  };
};

template <class T>
struct Fetched {
  int column;  // Or `empty_slot`.
  T factor;
  T value;
};

/// One warp's sums, for one row or slice after another. Without values it only finds columns.
template <class T, class B, bool HasValues = true>
class WarpSums {
 public:
  CONVOY_DEVICE WarpSums(Block block, Algebra algebra, Read<T> a_values,
                         typename B::template Values<T> b_values)
      : block_(block),
        own_(block.shared<SummingWarp<T>[warps_in_block]>()[warp_of(block)]),
        algebra_(algebra),
        a_values_(a_values),
        b_values_(b_values) {
    static_assert(sizeof own_ <= bytes_of_summing_warp<T>);
  }

  /// Makes a row of `size` entries.
  CONVOY_DEVICE void fill(const ProductRow<B>& row, int size, std::int32_t* columns,
                          T* values) const {
    const ColumnTable table = cleared_table(size);
    for (int first = row.entries.begin; first < row.entries.end; first += lanes) {
      const int entry = first + block_.lane();
      const NamedRow term = row.term(entry);
      stage(row.b, entry, term, term.size(), [](int, int) {})
          .for_each([&](Terms32::Product product) { return read(product); },
                    [&](Terms32::Product product, Fetched<T> fetched) {
                      const bool is_kept = product.exists() && !row.drops(fetched.column);
                      add<false>(product, is_kept ? table.insert(block_, fetched.column).slot : -1,
                                 fetched);
                      return true;
                    });
    }
    Compaction used{Warp(block_)};
    table.for_each_slot(block_, [&](int slot) {
      const bool is_used = own_.slots[slot] != empty_slot;
      const int place = used.add(is_used);
      if (is_used) own_.used_slots[place] = static_cast<std::uint16_t>(slot);
    });
    block_.sync_warp();
    if (size <= lanes) return write_sorted<1>(table, size, columns, values);
    if (size <= 2 * lanes) return write_sorted<2>(table, size, columns, values);
    if (size <= 4 * lanes) return write_sorted<4>(table, size, columns, values);
    write_sorted<slice_entries / lanes>(table, size, columns, values);
  }

  /// Sums the entries of a row in `size` wanted columns. All lanes then call `use(at, is_found,
  /// sum)` together, for 32 of those at a time. Without `Marks`, all below `size` count as found.
  template <bool Marks, class Use>
  CONVOY_DEVICE void sum(const ProductRow<B>& row, const std::int32_t* wanted, int size,
                         bool is_whole_row, Use use) const {
    const ColumnTable table = cleared_table(size);
    CONVOY_SPGEMM_ROLLED
    for (int at = block_.lane(); at < size; at += lanes) {
      [[maybe_unused]] const int slot = table.insert(block_, wanted[at]).slot;
      if constexpr (Marks) own_.is_found[slot] = 0;
    }
    const int low = wanted[0];
    const int high = wanted[size - 1];
    for (int first = row.entries.begin; first < row.entries.end; first += lanes) {
      const int entry = first + block_.lane();
      NamedRow term = row.term(entry);
      if (!is_whole_row || term.size() > size) term = narrowed(row.b, term, low, high);
      // In a term that is far longer, each wanted column is looked up.
      const bool is_searched = term.size() / search_cost > size;
      const bool has_searches = block_.ballot(is_searched) != 0;
      const auto note = [&](int place, int number) {
        if (has_searches)
          own_.searched[place] = {number, is_searched ? number + term.size() : number};
      };
      stage(row.b, entry, term, is_searched ? size : term.size(), note)
          .for_each(
              [&](Terms32::Product product) {
                return has_searches && product.exists() && own_.searched[product.term].size() > 0
                           ? search(product, wanted)
                           : read(product);
              },
              [&](Terms32::Product product, Fetched<T> fetched) {
                add<Marks>(product, fetched.column == empty_slot ? -1 : table.find(fetched.column),
                           fetched);
                return true;
              });
    }
    block_.sync_warp();
    CONVOY_SPGEMM_ROLLED
    for (int first = 0; first < size; first += lanes) {
      const int at = first + block_.lane();
      const int slot = at < size ? table.find(wanted[at]) : -1;
      const bool is_found = slot >= 0 && (!Marks || own_.is_found[slot] != 0);
      use(at, is_found, slot >= 0 ? own_.sums[slot] : T{0});
    }
  }

 private:
  CONVOY_DEVICE ColumnTable cleared_table(int size) const {
    const ColumnTable table(own_.slots, 4 * size, sum_slots);
    const T empty = empty_sum<T>(algebra_);
    block_.sync_warp();
    table.for_each_slot(block_, [&](int slot) {
      own_.slots[slot] = empty_slot;
      own_.sums[slot] = empty;
    });
    block_.sync_warp();
    return table;
  }

  /// Shows the lanes' terms to one another. `note(its place, its first product)` may add to that.
  template <class Note>
  CONVOY_DEVICE Terms32 stage(const B& b, int entry, NamedRow term, int products, Note note) const {
    const T factor = HasValues && products > 0 ? a_values_[entry] : T{0};
    const Terms32 terms(block_, products);
    if (products > 0) {
      const int place = terms.own_term();
      const int offset = term.begin - terms.own_first();
      own_.columns[place].point_to(b.columns(term) + offset);
      if constexpr (HasValues) {
        own_.values[place].point_to(B::values(b_values_, term) + offset);
        own_.factors[place] = factor;
      }
      note(place, terms.own_first());
    }
    block_.sync_warp();
    return terms;
  }

  CONVOY_DEVICE Fetched<T> fetch(int term, int at, int column) const {
    if constexpr (HasValues) {
      return {column, own_.factors[term], own_.values[term].data()[at]};
    } else {
      return {column, T{0}, T{0}};
    }
  }

  CONVOY_DEVICE Fetched<T> read(Terms32::Product product) const {
    if (!product.exists()) return {empty_slot, T{0}, T{0}};
    return fetch(product.term, product.number, own_.columns[product.term].data()[product.number]);
  }

  CONVOY_DEVICE Fetched<T> search(Terms32::Product product, const std::int32_t* wanted) const {
    const Extent searched = own_.searched[product.term];
    const int column = wanted[product.number - searched.begin];
    const int at = find_column(own_.columns[product.term].data(), searched, column);
    if (at < 0) return {empty_slot, T{0}, T{0}};
    return fetch(product.term, at, column);
  }

  /// One term's columns differ, so its lanes meet in no slot. It ends with a `sync_warp`.
  template <bool Marks>
  CONVOY_DEVICE void add(Terms32::Product product, int slot, Fetched<T> fetched) const {
    const int turn = slot < 0 ? -1 : product.term;
    const auto in_turns = [&](Algebra algebra) {
      int term = product.first_term;
      CONVOY_SPGEMM_ROLLED
      do {
        if (term == turn) {
          own_.sums[slot] = add_product(algebra, own_.sums[slot], fetched.factor, fetched.value);
          if constexpr (Marks) own_.is_found[slot] = 1;
        }
        block_.sync_warp();
      } while (term++ < product.last_term);
    };
    dense::is_complex<T> || algebra_ == Algebra::plus_times ? in_turns(Algebra::plus_times)
                                                            : in_turns(algebra_);
  }

  template <int Count>
  CONVOY_DEVICE void write_sorted(ColumnTable table, int size, std::int32_t* columns,
                                  T* values) const {
    int keys[Count];
    CONVOY_UNROLL
    for (int turn = 0; turn < Count; ++turn) {
      const int at = turn * lanes + block_.lane();
      keys[turn] = at < size ? own_.slots[own_.used_slots[at]] : empty_slot;
    }
    sort_in_registers(block_, keys);
    CONVOY_UNROLL
    for (int turn = 0; turn < Count; ++turn) {
      const int at = turn * lanes + block_.lane();
      if (at >= size) continue;
      columns[at] = keys[turn];
      values[at] = own_.sums[table.find(keys[turn])];
    }
  }

  Block block_;
  SummingWarp<T>& own_;
  Algebra algebra_;
  Read<T> a_values_;
  typename B::template Values<T> b_values_;
};

}  // namespace convoy::spgemm
