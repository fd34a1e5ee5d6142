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

template <class T>
struct Term {
  Index row;
  T value;
};

/// Field by field: a copy of a whole term would wait for the stores that made it.
template <class T, class Allocator>
[[gnu::always_inline]] inline void append(std::vector<Term<T>, Allocator>& terms, Index row,
                                          T value) {
  Term<T>& term = terms.emplace_back();
  term.row = row;
  term.value = value;
}

template <class T>
struct OneVector {
  T* x;

  /// For the terms of column `from`.
  void subtract_multiples(std::span<const Term<T>> terms, Index from) const {
    const T known = x[from];
#pragma GCC unroll 2
    for (const Term<T>& term : terms) x[term.row] -= term.value * known;
  }
  /// For the terms of column `to`. The last may depend on the latest result.
  template <class Terms>
  void subtract_sum(Index to, Terms terms) const {
    T even = x[to];
    T odd = 0;
    auto term = terms.begin();
    for (auto pairs = terms.size() / 2; pairs > 0; --pairs, term += 2) {
      even -= term[0].value * x[term[0].row];
      odd += term[1].value * x[term[1].row];
    }
    if (term != terms.end()) odd += term->value * x[term->row];
    x[to] = even - odd;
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
  template <class Terms>
  void subtract_sum(Index to, Terms terms) const {
    for (const Term<T>& term : terms) subtract(to, term.value, term.row);
  }
  void multiply(Index at, T factor) const {
    for (T& value : std::span((*this)[at], width)) value *= factor;
  }
  void swap(Index a, Index b) const { std::swap_ranges((*this)[a], (*this)[a + 1], (*this)[b]); }
};

}  // namespace convoy::solver
