// How a core sums one row of a product. Each accumulator is kept by its thread from task to task.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "spgemm/terms.hpp"

namespace convoy::spgemm {

/// For two terms or fewer. Returns the number of entries; with null outputs it only counts.
template <class T>
int merge(const Terms<T>& terms, std::int32_t* columns, T* values) {
  const Term<T>& x = terms.list.front();
  const Term<T>& y = terms.list.back();
  const T x_factor = values != nullptr ? *x.factor : T{0};
  const T y_factor = values != nullptr ? *y.factor : T{0};
  int size = 0;
  int i = 0;
  int j = terms.list.size() == 1 ? y.size : 0;
  for (; i < x.size && j < y.size; ++size) {
    const bool takes_x = x.columns[i] <= y.columns[j];
    const bool takes_y = y.columns[j] <= x.columns[i];
    if (columns != nullptr) columns[size] = std::min(x.columns[i], y.columns[j]);
    // Every accumulator starts from zero, so that all agree on the sign of a sum of negative zeros.
    if (values != nullptr) {
      values[size] = T{0} + (takes_x ? x_factor * x.values[i] : T{0}) +
                     (takes_y ? y_factor * y.values[j] : T{0});
    }
    i += takes_x ? 1 : 0;
    j += takes_y ? 1 : 0;
  }
  const Term<T>& rest = i < x.size ? x : y;
  const T factor = i < x.size ? x_factor : y_factor;
  const int first = i < x.size ? i : j;
  if (columns != nullptr) std::copy(rest.columns + first, rest.columns + rest.size, columns + size);
  for (int at = first; values != nullptr && at < rest.size; ++at)
    values[size + at - first] = T{0} + factor * rest.values[at];
  return size + rest.size - first;
}

/// Which of 64 flags are set, as bits. It clears them.
inline std::uint64_t take_flags(std::uint8_t* flags) {
  std::uint64_t bits = 0;
#ifdef __SSE2__
  for (int at = 0; at < 64; at += 16) {
    __m128i part;
    std::memcpy(&part, flags + at, sizeof part);
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(part)) << at;
  }
#else
  for (int at = 0; at < 64; ++at) bits |= std::uint64_t{flags[at] != 0} << at;
#endif
  if (bits != 0) std::memset(flags, 0, 64);
  return bits;
}

/// Says which columns the current row has met. It never needs clearing, so one serves a thread.
class Stamps {
 public:
  static Stamps& of_this_thread();

  struct Row {
    std::uint32_t* stamps;
    std::uint32_t stamp;

    /// Returns 1 the first time, and then 0.
    std::size_t meet(std::size_t at) const { return std::exchange(stamps[at], stamp) < stamp; }
  };

  Row next_row(std::size_t width) {
    if (++stamp_ == 0) [[unlikely]] {
      std::ranges::fill(stamps_, 0);
      stamp_ = 1;
    }
    return {at_least(stamps_, width), stamp_};
  }

 private:
  std::vector<std::uint32_t> stamps_;
  std::uint32_t stamp_ = 0;
};

/// A row of so many entries is sorted by counting the columns below each, 16 at a time.
inline constexpr std::size_t longest_ranked_row = 48;

/// Gives each of `size` columns, which differ, the number of those below it. It uses both arrays up
/// to a multiple of 16.
void rank_columns(const std::int32_t* columns, std::size_t size, std::int32_t* ranks);

inline constexpr int outside_window = -1;

/// Arrays over a window of columns, which moves only when told to. So a banded matrix stays in the
/// cache, and a row's terms can be added as they are found: listing them first is slow for
/// short rows.
///
/// A `Row` has a `for_each` like that of `Terms`. For one that leaves the window, a call returns
/// `outside_window`, and its outputs are void. Each row gets all its memory before it writes: sums
/// left by a failure would spoil later rows.
template <class T>
class DenseAccumulator {
 public:
  void cover(const Terms<T>& terms) {
    const std::size_t low = terms.low;
    const std::size_t high = terms.high;
    if (low >= base_ && high < base_ + width_) return;
    width_ = std::max(width_, (terms.span() + terms.span() / 8) / page * page + page);
    // Most of the room goes ahead, where later rows' columns usually lie.
    base_ = high < width_ ? 0 : low - std::min(low, (width_ - terms.span()) / 4);
  }

  template <class Row>
  [[gnu::always_inline]] int count(const Row& row) {
    const Stamps::Row met = stamps_.next_row(width_);
    std::size_t size = 0;
    const Reach reach = add<false>(row, nullptr, [&](std::size_t at) { size += met.meet(at); });
    return reach.is_inside ? static_cast<int>(size) : outside_window;
  }

  /// For a row of at most `most` entries. Returns their number.
  template <bool HasValues, class Row>
  [[gnu::always_inline]] int fill(const Row& row, std::size_t most, std::int32_t* columns,
                                  T* values) {
    return most <= longest_ranked_row ? fill_by_ranks<HasValues>(row, columns, values)
                                      : fill_by_flags<HasValues>(row, columns, values);
  }

  /// `columns` must be all of the row's.
  template <class Row>
  [[gnu::always_inline]] int refill(const Row& row, RowColumns columns, T* values) {
    const std::size_t base = base_;
    if (columns.front() - base >= width_ || columns.back() - base >= width_) return outside_window;
    T* sums = at_least(sums_, width_);
    add<true>(row, sums, [](std::size_t) {});
    for (const std::int32_t column : columns) *values++ = std::exchange(sums[column - base], T{0});
    return static_cast<int>(columns.size());
  }

 private:
  static constexpr std::size_t group = 64;  // Columns under one flag of the second level.
  static constexpr std::size_t page = 64 * group;

  /// The places of the terms that were added.
  struct Reach {
    std::size_t low;
    std::size_t high;
    bool is_inside;
  };

  /// Adds to `sums` if it `HasValues`, and calls `note` at least once with each column's place. It
  /// stops before a term that leaves the window.
  template <bool HasValues, class Row, class Note>
  [[gnu::always_inline]] Reach add(const Row& row, T* sums, Note note) const {
    const std::size_t base = base_;
    const std::size_t width = width_;
    Reach reach{width, 0, true};
    RowColumns before;
    reach.is_inside = row.for_each([&](const Term<T> term) __attribute__((always_inline)) {
      const std::size_t size = term.size;
      const std::size_t low = term.columns[0] - base;
      const std::size_t high = term.columns[size - 1] - base;
      if (low >= width || high >= width) [[unlikely]]
        return false;
      reach.low = std::min(reach.low, low);
      reach.high = std::max(reach.high, high);
      // The rows of one node of a mesh have the same columns, and are named together.
      if (!HasValues && size > 12) {
        const RowColumns own(term.columns, size);
        if (size == before.size() && own[0] == before[0] && std::ranges::equal(own, before))
          return true;
        before = own;
      }
      const T factor = HasValues ? *term.factor : T{0};
      std::size_t index = 0;
      do {
        const std::size_t at = term.columns[index] - base;
        if constexpr (HasValues) sums[at] += factor * term.values[index];
        note(at);
      } while (++index < size);
      return true;
    });
    return reach;
  }

  template <bool HasValues, class Row>
  [[gnu::noinline]] int fill_by_ranks(const Row& row, std::int32_t* columns, T* values) {
    T* const sums = HasValues ? at_least(sums_, width_) : nullptr;
    const Stamps::Row met = stamps_.next_row(width_);
    std::size_t size = 0;
    const Reach reach = add<HasValues>(row, sums, [&](std::size_t at) {
      // With a branch: without, each stamp's load would wait for the place of the store before it.
      if (met.meet(at) != 0) found_[size++] = static_cast<std::int32_t>(at);
    });
    if (!reach.is_inside) [[unlikely]] {
      for (std::size_t index = 0; HasValues && index < size; ++index) sums[found_[index]] = T{0};
      return outside_window;
    }
    rank_columns(found_.data(), size, ranks_.data());
    const std::size_t base = base_;
    for (std::size_t index = 0; index < size; ++index) {
      const std::size_t at = found_[index];
      const std::size_t place = ranks_[index];
      columns[place] = static_cast<std::int32_t>(base + at);
      if constexpr (HasValues) values[place] = std::exchange(sums[at], T{0});
    }
    return static_cast<int>(size);
  }

  /// Bytes and not bits, so that setting a flag does not wait for its neighbour's.
  template <bool HasValues, class Row>
  [[gnu::noinline]] int fill_by_flags(const Row& row, std::int32_t* columns, T* values) {
    T* const sums = HasValues ? at_least(sums_, width_) : nullptr;
    std::uint8_t* const column_flags = at_least(column_flags_, width_);
    std::uint8_t* const group_flags = at_least(group_flags_, width_ / group);
    const Reach reach = add<HasValues>(
        row, sums, [=](std::size_t at) { column_flags[at] = group_flags[at / group] = 0xff; });
    // Also for a row that is outside, since this clears the arrays.
    const std::size_t base = base_;
    std::size_t size = 0;
    for (std::size_t start = reach.low / page * page; start <= reach.high && start < width_;
         start += page) {
      for (auto groups = take_flags(group_flags + start / group); groups != 0;
           groups &= groups - 1) {
        const std::size_t first = start + group * std::countr_zero(groups);
        for (auto left = take_flags(column_flags + first); left != 0; left &= left - 1, ++size) {
          const std::size_t at = first + std::countr_zero(left);
          columns[size] = static_cast<std::int32_t>(base + at);
          if constexpr (HasValues) values[size] = std::exchange(sums[at], T{0});
        }
      }
    }
    return reach.is_inside ? static_cast<int>(size) : outside_window;
  }

  std::size_t base_ = 0;
  std::size_t width_ = 0;
  Stamps& stamps_ = Stamps::of_this_thread();
  std::vector<T> sums_;
  std::vector<std::uint8_t> column_flags_;
  std::vector<std::uint8_t> group_flags_;
  std::array<std::int32_t, longest_ranked_row> found_{};
  std::array<std::int32_t, longest_ranked_row> ranks_{};
};

template <class T>
class HashAccumulator {
 public:
  /// Returns the number of entries; with null outputs it only counts.
  int fill(const Terms<T>& terms, std::int32_t* columns, T* values) {
    gather(terms, values != nullptr);
    const auto size = static_cast<int>(found_.size());
    if (columns == nullptr) return size;
    std::ranges::sort(found_);
    for (int at = 0; at < size; ++at) {
      columns[at] = found_[at];
      if (values != nullptr) values[at] = slot_of(found_[at]).sum;
    }
    return size;
  }

  void refill(const Terms<T>& terms, RowColumns columns, T* values) {
    gather(terms, true);
    for (const std::int32_t column : columns) *values++ = slot_of(column).sum;
  }

 private:
  struct Slot {
    std::int32_t column;
    T sum;
  };

  /// By the high bits of a product, so that columns a power of two apart do not collide.
  Slot& slot_of(std::int32_t column) {
    std::size_t at = column * 0x9e3779b97f4a7c15ULL >> shift_;
    while (slots_[at].column != column && slots_[at].column >= 0)
      at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  void gather(const Terms<T>& terms, bool has_values) {
    std::size_t products = 0;
    for (const Term<T>& term : terms.list) products += term.size;
    slots_.assign(std::bit_ceil(2 * std::min(products, terms.span())), {-1, T{0}});
    shift_ = 64 - std::countr_zero(slots_.size());
    found_.clear();
    for (const Term<T>& term : terms.list) {
      for (int index = 0; index < term.size; ++index) {
        Slot& slot = slot_of(term.columns[index]);
        if (slot.column < 0) found_.push_back(slot.column = term.columns[index]);
        if (has_values) slot.sum += *term.factor * term.values[index];
      }
    }
  }

  std::vector<Slot> slots_;
  unsigned shift_ = 0;
  std::vector<std::int32_t> found_;
};

}  // namespace convoy::spgemm
