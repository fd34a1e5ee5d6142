#include "streamed_triple.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>
#include <numeric>

#include "number_types.hpp"
#include "result_memory.hpp"

namespace convoy::spgemm {
namespace {

constexpr std::int64_t longest_streamed_row = 32;
/// A part asks whether the result will fit each time that it has found so many more entries.
constexpr std::int64_t entries_between_checks = 1 << 20;

template <class S>
struct Entry {
  Index column;
  S value;
};

/// Makes one row of A·P after another, unsorted.
template <class S>
class MiddleRow {
 public:
  explicit MiddleRow(Index cols) : sums_(cols, {-1, S{0}}) {}

  std::span<const Entry<S>> make(Index row, CsrView<S> a, CsrView<S> p) {
    const std::int64_t first = a.row_starts[row];
    const std::int64_t end = a.row_starts[row + 1];
    const std::size_t most =
        std::min<std::size_t>((end - first) * longest_streamed_row, sums_.size());
    if (entries_.size() < most) entries_.resize(most);
    Entry<S>* const entries = entries_.data();
    Sum* const sums = sums_.data();
    std::size_t size = 0;
    products = 0;
    for (std::int64_t at = first; at < end; ++at) {
      const S factor = a.values[at];
      const std::int64_t begin = p.row_starts[a.columns[at]];
      const std::int64_t stop = p.row_starts[a.columns[at] + 1];
      products += stop - begin;
      for (std::int64_t term = begin; term < stop; ++term) {
        const Index column = p.columns[term];
        if (std::exchange(sums[column].row, row) != row) entries[size++].column = column;
        sums[column].value += factor * p.values[term];
      }
    }
    for (std::size_t at = 0; at < size; ++at)
      entries[at].value = std::exchange(sums[entries[at].column].value, S{0});
    return {entries, size};
  }

  std::int64_t products = 0;  // Of the latest row.

 private:
  struct Sum {
    Index row;  // The latest that had this column.
    S value;
  };

  std::vector<Sum> sums_;
  std::vector<Entry<S>> entries_;
};

/// A row of the result that is still being summed: a hash table, at most half full.
template <class S>
class OpenRow {
 public:
  /// Returns the number of new entries.
  std::size_t add(S factor, std::span<const Entry<S>> entries) {
    if (2 * (size_ + entries.size()) >= slots_.size()) grow(size_ + entries.size());
    Entry<S>* const slots = slots_.data();
    const std::size_t last = slots_.size() - 1;
    const unsigned shift = shift_;
    std::size_t added = 0;
    for (const auto [column, value] : entries) {
      std::size_t at = home_of(column, shift);
      if (slots[at].column != column) [[unlikely]] {
        while (slots[at].column != column && slots[at].column >= 0) at = (at + 1) & last;
        added += std::exchange(slots[at].column, column) < 0 ? 1 : 0;
      }
      slots[at].value += factor * value;
    }
    size_ += added;
    return added;
  }

  /// Moves its entries to `sorted`, and is ready for another row.
  void take(std::vector<Entry<S>>& sorted) {
    sorted.resize(size_ + 1);
    std::size_t size = 0;
    for (Entry<S>& slot : slots_) {
      sorted[size] = std::exchange(slot, empty);
      size += sorted[size].column >= 0 ? 1 : 0;
    }
    sorted.pop_back();
    std::ranges::sort(sorted, {}, &Entry<S>::column);
    if (slots_.size() > 64 + 16 * size_) slots_ = {};
    size_ = 0;
  }

 private:
  static constexpr Entry<S> empty{-1, S{0}};

  static std::size_t home_of(Index column, unsigned shift) {
    return column * 0x9e3779b97f4a7c15ULL >> shift;
  }

  [[gnu::noinline]] void grow(std::size_t size) {
    const std::vector<Entry<S>> old =
        std::exchange(slots_, std::vector(std::bit_ceil(2 * size + 2), empty));
    shift_ = 64 - std::countr_zero(slots_.size());
    for (const Entry<S>& entry : old) {
      if (entry.column < 0) continue;
      std::size_t at = home_of(entry.column, shift_);
      while (slots_[at].column >= 0) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = entry;
    }
  }

  std::vector<Entry<S>> slots_;
  std::size_t size_ = 0;
  unsigned shift_ = 0;
};

template <class T>
CsrView<Stored<T>> stored_view(CsrView<T> matrix) {
  return {matrix.rows, matrix.cols, matrix.row_starts, matrix.columns, stored(matrix.values)};
}

/// Calls `finish(row, entries)` for the part's rows that have entries in P, each as it ends. A row
/// of A·P that several parts need is made by each. Returns the products, without those repeats.
template <class S, class Finish>
std::int64_t stream_part(CsrView<S> a, CsrView<S> p, Part part, Index first_row,
                         std::span<const Index> last_rows, std::atomic<std::int64_t>* all_entries,
                         Finish finish) {
  MiddleRow<S> middle(p.cols);
  std::vector<OpenRow<S>> tables;
  std::vector<Index> idle_tables;
  std::vector<Index> table_of(part.size(), -1);
  std::vector<Entry<S>> sorted;
  std::int64_t products = 0;
  std::int64_t unchecked = 0;
  const Index last_row = std::ranges::max(last_rows.subspan(part.begin, part.size()));
  for (Index row = first_row; row <= last_row; ++row) {
    std::int64_t at = p.row_starts[row];
    const std::int64_t end = p.row_starts[row + 1];
    while (at < end && p.columns[at] < part.begin) ++at;
    if (at == end || p.columns[at] >= part.end) continue;
    const std::span<const Entry<S>> entries = middle.make(row, a, p);
    if (at == p.row_starts[row]) products += middle.products;
    for (; at < end && p.columns[at] < part.end; ++at) {
      const Index target = p.columns[at];
      Index& table = table_of[target - part.begin];
      if (table < 0 && idle_tables.empty()) {
        table = static_cast<Index>(tables.size());
        tables.emplace_back();
      } else if (table < 0) {
        table = idle_tables.back();
        idle_tables.pop_back();
      }
      unchecked += static_cast<std::int64_t>(tables[table].add(p.values[at], entries));
      products += std::ssize(entries);
      if (last_rows[target] != row) continue;
      tables[table].take(sorted);
      idle_tables.push_back(table);
      finish(target, std::span<const Entry<S>>(sorted));
    }
    if (unchecked >= entries_between_checks && all_entries != nullptr)
      require_memory(*all_entries += std::exchange(unchecked, 0), sizeof(Index) + sizeof(S), false);
  }
  return products;
}

template <class T>
T given(Stored<T> value) {
  if constexpr (std::is_same_v<T, Stored<T>>) {
    return value;
  } else {
    return {value.re, value.im};
  }
}

}  // namespace

bool can_stream_triple(const Runtime& runtime, RowPattern p, Index p_cols) {
  // Each core has an array over P's columns.
  if (runtime.has_gpu() || runtime.ranks() > 1 || p_cols > std::ssize(p.columns)) return false;
  return std::ranges::adjacent_find(p.starts, [](std::int64_t start, std::int64_t end) {
           return end - start > longest_streamed_row;
         }) == p.starts.end();
}

template <class T>
StreamedTriple<T>::StreamedTriple(Runtime& runtime, CsrView<T> a, CsrView<T> p,
                                  CsrMatrix<T>& result)
    : runtime_(runtime), result_(result), last_rows_(p.cols, -1) {
  using S = Stored<T>;
  result = {p.cols, p.cols, Offsets(p.cols + 1UL), {}, {}};
  Offsets& starts = result.row_starts;
  std::vector<Index> first_of_column(p.cols, p.rows);
  for (Index row = 0; row < p.rows; ++row) {
    for (const Index column : pattern_of(p).columns_in(row, row + 1)) {
      if (std::exchange(last_rows_[column], row) < 0) first_of_column[column] = row;
      starts[column + 1] += 1 + a.row_starts[row + 1] - a.row_starts[row];
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  // Few parts, since the rows of A·P along their borders are made twice.
  parts_ = Partition::for_host(&runtime, Units(starts, {.cost = {100, 0}}),
                               {.grain = Grain::per_worker});
  for (std::int64_t index = 0; index < parts_.size(); ++index) {
    const Part part = parts_[index];
    first_rows_.push_back(
        std::ranges::min(std::span(first_of_column).subspan(part.begin, part.size())));
  }
  std::ranges::fill(starts, 0);

  // A part's rows wait here in the order of their ends. A deque grows without copying.
  struct Finished {
    std::deque<Index> rows;
    std::deque<Index> columns;
    std::deque<S> values;
  };
  std::vector<Finished> finished(parts_.size());
  std::atomic<std::int64_t> products = 0;
  std::atomic<std::int64_t> entries_so_far = 0;
  parallel(&runtime, "stream_triple", parts_, [&](Part part) {
    const std::int64_t index = parts_.part_of(part.begin);
    Finished own;
    products += stream_part(stored_view(a), stored_view(p), part, first_rows_[index], last_rows_,
                            &entries_so_far, [&](Index row, std::span<const Entry<S>> entries) {
                              starts[row + 1] = std::ssize(entries);
                              own.rows.push_back(row);
                              for (const auto [column, value] : entries) {
                                own.columns.push_back(column);
                                own.values.push_back(value);
                              }
                            });
    finished[index] = std::move(own);
  });
  products_ = products;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  allocate_entries(runtime, result);
  parallel(&runtime, "place_rows", parts_, [&](Part part) {
    const Finished own = std::move(finished[parts_.part_of(part.begin)]);
    auto column = own.columns.begin();
    auto value = own.values.begin();
    for (const Index row : own.rows) {
      for (std::int64_t at = starts[row]; at < starts[row + 1]; ++at) {
        result.columns[at] = *column++;
        result.values[at] = given<T>(*value++);
      }
    }
  });
}

template <class T>
void StreamedTriple<T>::refill(CsrView<T> a, CsrView<T> p) {
  parallel(&runtime_, "stream_triple", parts_, [&](Part part) {
    stream_part(stored_view(a), stored_view(p), part, first_rows_[parts_.part_of(part.begin)],
                last_rows_, nullptr, [&](Index row, std::span<const Entry<Stored<T>>> entries) {
                  T* values = result_.values.data() + result_.row_starts[row];
                  for (const auto& entry : entries) *values++ = given<T>(entry.value);
                });
  });
}

#define CONVOY_INSTANTIATE(T) template class StreamedTriple<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
