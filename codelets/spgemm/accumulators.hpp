// How a core sums one row of a product. Each accumulator is kept by its thread from task to task.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace convoy::spgemm {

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
};

template <class E>
[[gnu::noinline]] void grow(std::vector<E>& buffer, std::size_t size) {
  buffer.resize(std::bit_ceil(size));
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
          (takes_x ? x.factor * x.values[i] : 0) + (takes_y ? y.factor * y.values[j] : 0);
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

/// Arrays over the row's span of columns. They start at its first column, so that the rows of a
/// banded matrix all use the same few cache lines.
template <class T>
class DenseAccumulator {
 public:
  int count(const Terms<T>& terms) {
    if (++stamp_ == 0) {
      std::ranges::fill(stamps_, 0);
      stamp_ = 1;
    }
    const std::uint32_t stamp = stamp_;
    std::uint32_t* stamps = at_least(stamps_, terms.span());
    int size = 0;
    for_each_product(terms, [&](std::size_t at, const Term<T>&, int) {
      size += stamps[at] != stamp ? 1 : 0;
      stamps[at] = stamp;
    });
    return size;
  }

  /// Sorts by setting bits in a bitmap with a second level, which costs little for any span.
  template <bool HasValues>
  int fill(const Terms<T>& terms, std::int32_t* columns, T* values) {
    if (span_ < terms.span()) [[unlikely]]
      widen(std::bit_ceil(terms.span()));
    T* sums = sums_.data();
    std::uint16_t* is_found = is_found_.data();
    std::uint32_t* found = found_.data();
    int size = 0;
    for_each_product(terms, [&](std::size_t at, const Term<T>& term, int index) {
      if constexpr (HasValues) sums[at] += term.factor * term.values[index];
      found[size] = static_cast<std::uint32_t>(at);
      size += 1 - is_found[at];
      is_found[at] = 1;
    });
    const auto write = [&, low = terms.low](std::uint32_t at) {
      is_found[at] = 0;
      *columns++ = low + static_cast<std::int32_t>(at);
      if constexpr (HasValues) *values++ = std::exchange(sums[at], T{0});
    };
    if (size <= few) {
      insertion_sort(found, size);
      std::for_each(found, found + size, write);
      return size;
    }
    const std::size_t summaries = terms.span() / 4096 + 1;
    std::uint64_t* bits = bits_.data();
    std::uint64_t* summary = summary_.data();
    for (const std::uint32_t at : std::span(found, size)) {
      bits[at / 64] |= std::uint64_t{1} << at % 64;
      summary[at / 4096] |= std::uint64_t{1} << at / 64 % 64;
    }
    for (std::uint32_t top = 0; top < summaries; ++top) {
      for (std::uint64_t words = std::exchange(summary[top], 0); words != 0; words &= words - 1) {
        const std::uint32_t word = 64 * top + std::countr_zero(words);
        for (std::uint64_t left = std::exchange(bits[word], 0); left != 0; left &= left - 1)
          write(64 * word + std::countr_zero(left));
      }
    }
    return size;
  }

  /// What falls outside `columns` stays behind as garbage, so these sums are not those of `fill`.
  void refill(const Terms<T>& terms, std::span<const std::int32_t> columns, T* values) {
    T* sums = at_least(loose_sums_, terms.span());
    const std::int32_t low = terms.low;
    for (const std::int32_t column : columns) sums[column - low] = 0;
    for_each_product(terms, [&](std::size_t at, const Term<T>& term, int index) {
      sums[at] += term.factor * term.values[index];
    });
    for (const std::int32_t column : columns) *values++ = sums[column - low];
  }

 private:
  /// Columns are found nearly in order, so this many are sorted faster than by the bitmap.
  static constexpr int few = 16;

  /// All before a row starts: if memory failed halfway, its sums would spoil a later product.
  [[gnu::noinline]] void widen(std::size_t span) {
    sums_.resize(span);
    is_found_.resize(span);
    found_.resize(span + 1);
    summary_.resize(span / 4096 + 1);
    bits_.resize(64 * summary_.size());
    span_ = span;
  }

  template <class Visit>
  [[gnu::always_inline]] static void for_each_product(const Terms<T>& terms, Visit visit) {
    const std::ptrdiff_t low = terms.low;
    for (const Term<T> term : terms.list) {
      int index = 0;
      for (; index + 4 <= term.size; index += 4) {
        const std::ptrdiff_t at[] = {term.columns[index] - low, term.columns[index + 1] - low,
                                     term.columns[index + 2] - low, term.columns[index + 3] - low};
        for (int next = 0; next < 4; ++next) visit(at[next], term, index + next);
      }
      for (; index < term.size; ++index) visit(term.columns[index] - low, term, index);
    }
  }

  static void insertion_sort(std::uint32_t* keys, int size) {
    for (int next = 1; next < size; ++next) {
      const std::uint32_t key = keys[next];
      int at = next;
      for (; at > 0 && keys[at - 1] > key; --at) keys[at] = keys[at - 1];
      keys[at] = key;
    }
  }

  std::vector<std::uint32_t> stamps_;
  std::uint32_t stamp_ = 0;
  std::vector<T> loose_sums_;
  std::size_t span_ = 0;  // Of the arrays below.
  std::vector<T> sums_;
  std::vector<std::uint16_t>
      is_found_;  // Not bytes, which the compiler must assume alias anything.
  std::vector<std::uint32_t> found_;
  std::vector<std::uint64_t> bits_;
  std::vector<std::uint64_t> summary_;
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
    slots_.assign(std::bit_ceil(2 * std::min(products, terms.span())), {-1, 0});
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

}  // namespace convoy::spgemm
