// How a core sums the entries of a row in some wanted columns.
#pragma once

#include "spgemm/algebra.hpp"
#include "spgemm/terms.hpp"

namespace convoy::spgemm {

/// A row's terms may come in several lists. Of each term it reads only the part between the first
/// and the last wanted column, and where those are few it looks each one up.
template <class T>
class MaskedAccumulator {
 public:
  /// Each begins a row, for `mark` or for `add`. `wanted` is not empty.
  void start_marking(RowColumns wanted);
  void start_adding(RowColumns wanted, Algebra algebra);

  void mark(TermList<T> terms);
  void add(TermList<T> terms);

  /// Whether `wanted[at]` has any products.
  bool has(std::size_t at) const { return flags_[place_of(at)] != 0; }
  T sum(std::size_t at) const { return sums_[place_of(at)]; }
  int count() const;

 private:
  /// The arrays have a place for every column from the first wanted one to the last, so that a
  /// product needs no test. If those are too far apart, they have one for each wanted column.
  std::size_t place_of(std::size_t at) const { return is_wide_ ? at : wanted_[at] - wanted_[0]; }

  template <class Visit>
  void for_each_product(TermList<T> terms, Visit visit) const;
  template <Algebra Own>
  void add_in(TermList<T> terms);

  RowColumns wanted_;
  bool is_wide_ = false;
  Algebra algebra_ = Algebra::plus_times;
  std::vector<std::uint8_t> flags_;
  std::vector<T> sums_;
};

}  // namespace convoy::spgemm
