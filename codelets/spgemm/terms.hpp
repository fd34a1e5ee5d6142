// A row of a product as a core sees it: the rows of B that it adds up.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace convoy::spgemm {

using RowColumns = std::span<const std::int32_t>;

/// A row whose columns span more than this takes no array over them.
inline constexpr int widest_dense_span = 1 << 21;

/// A row of B that is not empty, and the entry of A that multiplies it.
template <class T>
struct Term {
  const std::int32_t* columns;
  const T* values;
  const T* factor;
  int size;
};

template <class T>
using TermList = std::span<const Term<T>>;

template <class T>
struct Terms {
  TermList<T> list;
  std::int32_t low;  // The least and the greatest of their columns.
  std::int32_t high;

  std::size_t span() const { return std::size_t{1} + high - low; }

  /// Calls `visit(term)` until it returns false. Returns whether it never did.
  template <class Visit>
  [[gnu::always_inline]] bool for_each(Visit visit) const {
    for (const Term<T>& term : list) {
      if (!visit(term)) return false;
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

}  // namespace convoy::spgemm
