// What factors without fronts are made of, and how they act on vectors that lie across.
#pragma once

#include <span>

#include "common/lists.hpp"
#include "common/numbers.hpp"

namespace convoy::solver {

/// Where a scaled entry's value comes from.
struct Source {
  std::uint32_t at;
  int exponent;

  template <class W>
  ForTasks<W> value(const W* values) const {
    return refinement::times_power_of_two(for_tasks(values[at]), exponent);
  }
};

/// Each knows its column, so that a sweep through short columns can be one loop.
template <class T>
struct Term {
  Index row;
  Index col;
  T value;
};

/// Field by field: a copy of a whole term would wait for the stores that made it.
template <class T>
[[gnu::always_inline]] inline void append(std::vector<Term<T>>& terms, Index row, Index col,
                                          T value) {
  Term<T>& term = terms.emplace_back();
  term.row = row;
  term.col = col;
  term.value = value;
}

template <class T>
struct OneVector {
  T* x;

  void subtract(Index to, T factor, Index from) const { x[to] -= factor * x[from]; }
  /// For the terms of column `from`.
  void subtract_multiples(std::span<const Term<T>> terms, Index from) const {
    const T known = x[from];
#pragma GCC unroll 2
    for (const Term<T>& term : terms) x[term.row] -= term.value * known;
  }
  /// For the terms of column `to`.
  void subtract_sum(Index to, std::span<const Term<T>> terms) const {
    T sum = x[to];
    for (const Term<T>& term : terms) sum -= term.value * x[term.row];
    x[to] = sum;
  }
  void multiply(Index at, T factor) const { x[at] *= factor; }
  void swap(Index a, Index b) const { std::swap(x[a], x[b]); }
};

template <class T>
struct ManyVectors {
  T* x;
  std::size_t width;

  T* operator[](Index at) const { return x + at * width; }
  void subtract(Index to, T factor, Index from) const {
    T* __restrict target = (*this)[to];
    const T* __restrict source = (*this)[from];
    for (std::size_t i = 0; i < width; ++i) target[i] -= factor * source[i];
  }
  void subtract_multiples(std::span<const Term<T>> terms, Index from) const {
    for (const Term<T>& term : terms) subtract(term.row, term.value, from);
  }
  void subtract_sum(Index to, std::span<const Term<T>> terms) const {
    for (const Term<T>& term : terms) subtract(to, term.value, term.row);
  }
  void multiply(Index at, T factor) const {
    for (T& value : std::span((*this)[at], width)) value *= factor;
  }
  void swap(Index a, Index b) const { std::swap_ranges((*this)[a], (*this)[a + 1], (*this)[b]); }
};

}  // namespace convoy::solver
