#include "spgemm/masked_accumulator.hpp"

#include <algorithm>

#include "convoy/search.hpp"

namespace convoy::spgemm {
namespace {

/// A search takes about as long as this many products.
constexpr int products_per_search = 24;

/// The index of the first column from `wanted` on, which must not be beyond the last. Columns
/// differ, so few places are possible in a row with few gaps, as a hub's is.
int first_from(const std::int32_t* columns, int size, std::int32_t wanted) {
  if (wanted <= columns[0]) return 0;
  const int least = std::max(size - 1 - (columns[size - 1] - wanted), 0);
  const int greatest = std::min(size - 1, wanted - columns[0]);
  return least + first_not_below(columns + least, greatest - least, wanted);
}

}  // namespace

template <class T>
void MaskedAccumulator<T>::start_marking(RowColumns wanted) {
  wanted_ = wanted;
  is_wide_ = wanted.back() - wanted.front() >= widest_dense_span;
  std::uint8_t* flags = at_least(flags_, place_of(wanted.size() - 1) + 1);
  for (std::size_t at = 0; at < wanted.size(); ++at) flags[place_of(at)] = 0;
}

template <class T>
void MaskedAccumulator<T>::start_adding(RowColumns wanted, Algebra algebra) {
  start_marking(wanted);
  algebra_ = algebra;
  T* sums = at_least(sums_, place_of(wanted.size() - 1) + 1);
  for (std::size_t at = 0; at < wanted.size(); ++at) sums[place_of(at)] = empty_sum<T>(algebra);
}

template <class T>
template <class Visit>
void MaskedAccumulator<T>::for_each_product(TermList<T> terms, Visit visit) const {
  const std::int32_t* const wanted = wanted_.data();
  const auto count = static_cast<int>(wanted_.size());
  const std::int32_t low = wanted_.front();
  const std::int32_t high = wanted_.back();
  const bool is_wide = is_wide_;
  for (const auto [columns, values, factor, size] : terms) {
    const std::int32_t last = columns[size - 1];
    if (last < low || columns[0] > high) continue;
    const T known_factor = factor != nullptr ? *factor : T{0};
    if ((is_wide ? size : size / products_per_search) > count) {
      for (int at = 0; at < count && wanted[at] <= last; ++at) {
        const int index = first_from(columns, size, wanted[at]);
        if (columns[index] == wanted[at]) visit(place_of(at), known_factor, values, index);
      }
      continue;
    }
    const int begin = first_from(columns, size, low);
    const int end = last <= high ? size : first_from(columns, size, high + 1);
    if (is_wide) {
      for (int index = begin; index < end; ++index) {
        const int at = first_not_below(wanted, count, columns[index]);
        if (wanted[at] == columns[index]) visit(at, known_factor, values, index);
      }
    } else {
      for (int index = begin; index < end; ++index)
        visit(columns[index] - low, known_factor, values, index);
    }
  }
}

template <class T>
void MaskedAccumulator<T>::mark(TermList<T> terms) {
  for_each_product(terms,
                   [flags = flags_.data()](std::size_t at, T, const T*, int) { flags[at] = 1; });
}

template <class T>
template <Algebra Own>
void MaskedAccumulator<T>::add_in(TermList<T> terms) {
  for_each_product(terms, [flags = flags_.data(), sums = sums_.data()](std::size_t at, T factor,
                                                                       const T* values, int index) {
    sums[at] = add_product(Own, sums[at], factor, values[index]);
    flags[at] = 1;
  });
}

template <class T>
void MaskedAccumulator<T>::add(TermList<T> terms) {
  if constexpr (!dense::is_complex<T>) {
    if (algebra_ == Algebra::min_plus) return add_in<Algebra::min_plus>(terms);
    if (algebra_ == Algebra::or_and) return add_in<Algebra::or_and>(terms);
    if (algebra_ == Algebra::plus_pair) return add_in<Algebra::plus_pair>(terms);
  }
  add_in<Algebra::plus_times>(terms);
}

template <class T>
int MaskedAccumulator<T>::count() const {
  int found = 0;
  for (std::size_t at = 0; at < wanted_.size(); ++at) found += flags_[place_of(at)];
  return found;
}

#define CONVOY_INSTANTIATE(T) template class MaskedAccumulator<T>
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
