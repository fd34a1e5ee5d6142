// How a core sums one row of a product. Each accumulator is kept by its thread from task to task.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "convoy/search.hpp"
#include "spgemm/algebra.hpp"

namespace convoy::spgemm {

/// A row whose columns span more than this takes no array over them.
inline constexpr int widest_dense_span = 1 << 21;

/// A row of B that is not empty, and the entry of A that multiplies it.
template <class T>
struct Term {
  const std::int32_t* columns;
  const T* values;
  int size;
  T factor;
};

template <class T>
struct Terms {
  std::span<const Term<T>> list;
  std::int32_t low;  // The least and the greatest of their columns.
  std::int32_t high;

  std::size_t span() const { return std::size_t{1} + high - low; }

  /// Whether these have another row's columns, all moved by one distance. So have the rows of one
  /// node of a mesh, and the neighbours in a grid.
  bool are_shifted(const Terms& other) const {
    if (list.size() != other.list.size() || high - low != other.high - other.low) return false;
    const std::int32_t shift = low - other.low;
    for (std::size_t index = 0; index < list.size(); ++index) {
      const std::int32_t* own = list[index].columns;
      const std::int32_t* others = other.list[index].columns;
      const int size = list[index].size;
      if (size != other.list[index].size) return false;
      if (own == others && shift == 0) continue;
      std::int32_t differences = 0;
      for (int at = 0; at < size; ++at) differences |= (own[at] - others[at]) ^ shift;
      if (differences != 0) return false;
    }
    return true;
  }
};

template <class E>
[[gnu::noinline]] void grow(std::vector<E>& buffer, std::size_t size) {
  buffer.reserve(std::bit_ceil(size));
  buffer.resize(size);
}

template <class E>
[[gnu::always_inline]] inline E* at_least(std::vector<E>& buffer, std::size_t size) {
  if (buffer.size() < size) [[unlikely]]
    grow(buffer, size);
  return buffer.data();
}

/// For two terms or fewer. Returns the number of entries; with null outputs it only counts.
template <class T>
int merge(const Terms<T>& terms, std::int32_t* columns, T* values) {
  const Term<T>& x = terms.list.front();
  const Term<T>& y = terms.list.back();
  int size = 0;
  int i = 0;
  int j = terms.list.size() == 1 ? y.size : 0;
  for (; i < x.size && j < y.size; ++size) {
    const bool takes_x = x.columns[i] <= y.columns[j];
    const bool takes_y = y.columns[j] <= x.columns[i];
    if (columns != nullptr) columns[size] = std::min(x.columns[i], y.columns[j]);
    if (values != nullptr)
      values[size] =
          (takes_x ? x.factor * x.values[i] : T{0}) + (takes_y ? y.factor * y.values[j] : T{0});
    i += takes_x ? 1 : 0;
    j += takes_y ? 1 : 0;
  }
  const Term<T>& rest = i < x.size ? x : y;
  const int first = i < x.size ? i : j;
  if (columns != nullptr) std::copy(rest.columns + first, rest.columns + rest.size, columns + size);
  for (int at = first; values != nullptr && at < rest.size; ++at)
    values[size + at - first] = T{0} + rest.factor * rest.values[at];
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

/// Arrays over a window of columns, which moves only when a row leaves it. So a banded matrix
/// stays in the cache, and a row's addresses do not wait for its least column.
///
/// Each row gets all its memory before it writes: sums left by a failure would spoil later rows.
template <class T>
class DenseAccumulator {
 public:
  int count(const Terms<T>& terms) {
    cover(terms);
    std::uint32_t* stamps = at_least(stamps_, width_);
    const std::uint32_t stamp = next_stamp();
    int size = 0;
    for_each_product(terms, [&](std::size_t at, const Term<T>&, int) {
      size += stamps[at] != stamp ? 1 : 0;
      stamps[at] = stamp;
    });
    return size;
  }

  /// For a row of at most `most` entries. Returns their number.
  template <bool HasValues>
  int fill(const Terms<T>& terms, std::size_t most, std::int32_t* columns, T* values) {
    cover(terms);
    T* sums = at_least(sums_, width_);
    const auto add = [sums](std::size_t at, const Term<T>& term, int index) {
      if constexpr (HasValues) sums[at] += term.factor * term.values[index];
    };
    int size = 0;
    const auto write = [&, base = base_](std::size_t at) {
      columns[size] = static_cast<std::int32_t>(base + at);
      if constexpr (HasValues) values[size] = std::exchange(sums[at], T{0});
      ++size;
    };
    most <= few ? sort_by_insertion(terms, add, write) : sort_by_flags(terms, add, write);
    return size;
  }

  /// `columns` must be all of the row's.
  void refill(const Terms<T>& terms, std::span<const std::int32_t> columns, T* values) {
    cover(terms);
    T* sums = at_least(sums_, width_);
    const std::size_t base = base_;
    for_each_product(terms, [&](std::size_t at, const Term<T>& term, int index) {
      sums[at] += term.factor * term.values[index];
    });
    for (const std::int32_t column : columns) *values++ = std::exchange(sums[column - base], T{0});
  }

 private:
  /// Columns are found nearly in order, so this many are sorted faster than by flags.
  static constexpr std::size_t few = 16;
  static constexpr std::size_t group = 64;  // Columns under one flag of the second level.
  static constexpr std::size_t page = 64 * group;

  void cover(const Terms<T>& terms) {
    const std::size_t low = terms.low;
    const std::size_t high = terms.high;
    if (low >= base_ && high < base_ + width_) [[likely]]
      return;
    width_ = std::max(width_, (terms.span() + terms.span() / 8) / page * page + page);
    // Most of the room goes ahead, where later rows' columns usually lie.
    base_ = high < width_ ? 0 : low - std::min(low, (width_ - terms.span()) / 4);
  }

  std::uint32_t next_stamp() {
    if (++stamp_ == 0) [[unlikely]] {
      std::ranges::fill(stamps_, 0);
      stamp_ = 1;
    }
    return stamp_;
  }

  template <class Visit>
  [[gnu::always_inline]] void for_each_product(const Terms<T>& terms, Visit visit) const {
    const std::size_t base = base_;
    for (const Term<T> term : terms.list) {
      for (int index = 0; index < term.size; ++index)
        visit(term.columns[index] - base, term, index);
    }
  }

  template <class Add, class Write>
  [[gnu::always_inline]] void sort_by_insertion(const Terms<T>& terms, Add add, Write write) {
    std::uint32_t* stamps = at_least(stamps_, width_);
    const std::uint32_t stamp = next_stamp();
    std::size_t found[few];
    std::size_t size = 0;
    for_each_product(terms, [&](std::size_t at, const Term<T>& term, int index) {
      add(at, term, index);
      if (stamps[at] == stamp) return;
      stamps[at] = stamp;
      std::size_t place = size++;
      for (; place > 0 && found[place - 1] > at; --place) found[place] = found[place - 1];
      found[place] = at;
    });
    std::for_each(found, found + size, write);
  }

  /// Bytes and not bits, so that setting a flag does not wait for its neighbour's.
  template <class Add, class Write>
  [[gnu::always_inline]] void sort_by_flags(const Terms<T>& terms, Add add, Write write) {
    std::uint8_t* column_flags = at_least(column_flags_, width_);
    std::uint8_t* group_flags = at_least(group_flags_, width_ / group);
    for_each_product(terms, [&](std::size_t at, const Term<T>& term, int index) {
      add(at, term, index);
      column_flags[at] = group_flags[at / group] = 0xff;
    });
    const std::size_t last = terms.high - base_;
    for (std::size_t start = (terms.low - base_) / page * page; start <= last; start += page) {
      for (auto groups = take_flags(group_flags + start / group); groups != 0;
           groups &= groups - 1) {
        const std::size_t first = start + group * std::countr_zero(groups);
        for (auto left = take_flags(column_flags + first); left != 0; left &= left - 1)
          write(first + std::countr_zero(left));
      }
    }
  }

  std::size_t base_ = 0;
  std::size_t width_ = 0;
  std::vector<std::uint32_t> stamps_;
  std::uint32_t stamp_ = 0;
  std::vector<T> sums_;
  std::vector<std::uint8_t> column_flags_;
  std::vector<std::uint8_t> group_flags_;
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

  void refill(const Terms<T>& terms, std::span<const std::int32_t> columns, T* values) {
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
        if (has_values) slot.sum += term.factor * term.values[index];
      }
    }
  }

  std::vector<Slot> slots_;
  unsigned shift_ = 0;
  std::vector<std::int32_t> found_;
};

/// For the entries in some wanted columns. Of a long term it reads only the part between the first
/// and the last of those, and where they are few it looks each one up.
template <class T>
class MaskedAccumulator {
 public:
  using Wanted = std::span<const std::int32_t>;

  /// Calls `found(i)` for each `wanted[i]` that has any products.
  template <class Found>
  void find(const Terms<T>& terms, Wanted wanted, Found found) {
    const Places places(terms, wanted);
    if (places.first == places.end) return;
    std::uint8_t* flags = at_least(flags_, places.size);
    for (int at = places.first; at < places.end; ++at) flags[places.of(at)] = 0;
    for_each_product(terms, places,
                     [flags](std::size_t at, const Term<T>&, int) { flags[at] = 1; });
    for (int at = places.first; at < places.end; ++at) {
      if (flags[places.of(at)] != 0) found(at);
    }
  }

  template <Algebra Own>
  void sum(const Terms<T>& terms, Wanted wanted, T* values, std::uint8_t* is_found) {
    const Places places(terms, wanted);
    if (places.first == places.end) return;
    std::uint8_t* flags = at_least(flags_, places.size);
    T* sums = at_least(sums_, places.size);
    for (int at = places.first; at < places.end; ++at) {
      flags[places.of(at)] = 0;
      sums[places.of(at)] = empty_sum<T>(Own);
    }
    for_each_product(terms, places, [flags, sums](std::size_t at, const Term<T>& term, int index) {
      sums[at] = add_product(Own, sums[at], term.factor, term.values[index]);
      flags[at] = 1;
    });
    for (int at = places.first; at < places.end; ++at) {
      values[at] = sums[places.of(at)];
      is_found[at] = flags[places.of(at)];
    }
  }

 private:
  /// A search takes about as long as this many products.
  static constexpr int search_cost = 24;

  /// The wanted columns that the terms reach. The arrays have a place for every column of the
  /// terms, so that a product needs no test, or in a wide row for these alone.
  struct Places {
    Places(const Terms<T>& terms, Wanted all)
        : wanted(all.data()),
          first(first_not_below(wanted, static_cast<int>(all.size()), terms.low)),
          end(first_not_below(wanted, static_cast<int>(all.size()), terms.high + 1LL)),
          low(terms.low),
          is_wide(terms.span() > widest_dense_span),
          size(is_wide ? end : terms.span()) {}

    std::size_t of(int at) const { return is_wide ? at : wanted[at] - low; }

    const std::int32_t* wanted;
    int first;
    int end;
    std::int32_t low;
    bool is_wide;
    std::size_t size;
  };

  template <class Visit>
  [[gnu::always_inline]] static void for_each_product(const Terms<T>& terms, const Places places,
                                                      Visit visit) {
    const std::int32_t* const wanted = places.wanted + places.first;
    const int count = places.end - places.first;
    for (const Term<T> term : terms.list) {
      if (term.size / (places.is_wide ? 1 : search_cost) > count) {
        for (int at = 0; at < count; ++at) {
          const int index = first_not_below(term.columns, term.size, wanted[at]);
          if (index < term.size && term.columns[index] == wanted[at])
            visit(places.of(places.first + at), term, index);
        }
      } else if (places.is_wide) {
        for (int index = 0; index < term.size; ++index) {
          const int at = first_not_below(wanted, count, term.columns[index]);
          if (at < count && wanted[at] == term.columns[index])
            visit(places.first + at, term, index);
        }
      } else {
        const bool is_long = term.size > 8 * search_cost;
        const int begin = is_long ? first_not_below(term.columns, term.size, wanted[0]) : 0;
        const int end =
            is_long ? first_not_below(term.columns, term.size, wanted[count - 1] + 1LL) : term.size;
        for (int index = begin; index < end; ++index)
          visit(term.columns[index] - places.low, term, index);
      }
    }
  }

  std::vector<std::uint8_t> flags_;
  std::vector<T> sums_;
};

}  // namespace convoy::spgemm
