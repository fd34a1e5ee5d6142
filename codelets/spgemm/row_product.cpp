#include "spgemm/row_product.hpp"

namespace convoy::spgemm {

template <class T>
RowProduct<T>& RowProduct<T>::of_this_thread() {
  thread_local RowProduct own;
  return own;
}

template <class T>
int RowProduct<T>::count_all(const Terms<T>& row) {
  if (row.list.size() <= 2) return merge<T>(row, nullptr, nullptr);
  return row.span() > widest_dense_span ? hash_.fill(row, nullptr, nullptr) : dense_.count(row);
}

/// For a row of at most `most` entries.
template <class T>
int RowProduct<T>::fill_all(const Terms<T>& row, std::size_t most, std::int32_t* columns,
                            T* values) {
  if (row.list.size() <= 2) return merge(row, columns, values);
  if (row.span() > widest_dense_span) return hash_.fill(row, columns, values);
  return values != nullptr ? dense_.template fill<true>(row, most, columns, values)
                           : dense_.template fill<false>(row, most, columns, values);
}

template <class T>
int RowProduct<T>::count(const Terms<T>& row, Masking masking, RowColumns mask) {
  if (masking == Masking::none) return count_all(row);
  int in_mask = 0;
  masked_.find(row, mask, [&](std::size_t) { ++in_mask; });
  return masking == Masking::keep ? in_mask : count_all(row) - in_mask;
}

template <class T>
void RowProduct<T>::fill(const Terms<T>& row, Rules rules, RowColumns mask,
                         std::span<std::int32_t> columns, T* values) {
  std::size_t size = 0;
  if (rules.masking == Masking::keep) {
    std::uint8_t* is_found = at_least(is_found_, mask.size());
    T* sums = at_least(values_, mask.size());
    std::fill_n(is_found, mask.size(), 0);
    if (values != nullptr) {
      sum_wanted(row, rules.algebra, mask, sums, is_found);
    } else {
      masked_.find(row, mask, [&](std::size_t at) { is_found[at] = 1; });
    }
    for (std::size_t at = 0; size < columns.size(); ++at) {
      columns[size] = mask[at];
      if (values != nullptr) values[size] = sums[at];
      size += is_found[at];
    }
    return;
  }
  if (rules.masking == Masking::drop && !mask.empty()) {
    const std::size_t most = columns.size() + mask.size();
    std::int32_t* all = at_least(columns_, most);
    size = fill_all(row, most, all, nullptr);
    std::set_difference(all, all + size, mask.begin(), mask.end(), columns.begin());
  } else if (rules.algebra == Algebra::plus_times) {
    fill_all(row, columns.size(), columns.data(), values);
    return;
  } else {
    fill_all(row, columns.size(), columns.data(), nullptr);
  }
  if (values != nullptr) refill(row, rules, columns, values);
}

template <class T>
void RowProduct<T>::refill(const Terms<T>& row, Rules rules, RowColumns columns, T* values) {
  if (rules.masking != Masking::none || rules.algebra != Algebra::plus_times) {
    sum_wanted(row, rules.algebra, columns, values, at_least(is_found_, columns.size()));
  } else if (row.list.size() == 1) {
    merge(row, nullptr, values);
  } else if (row.span() > widest_dense_span) {
    hash_.refill(row, columns, values);
  } else {
    dense_.refill(row, columns, values);
  }
}

template <class T>
void RowProduct<T>::sum_wanted(const Terms<T>& row, [[maybe_unused]] Algebra algebra,
                               RowColumns wanted, T* values, std::uint8_t* is_found) {
  if constexpr (!dense::is_complex<T>) {
    if (algebra == Algebra::min_plus)
      return masked_.template sum<Algebra::min_plus>(row, wanted, values, is_found);
    if (algebra == Algebra::or_and)
      return masked_.template sum<Algebra::or_and>(row, wanted, values, is_found);
    if (algebra == Algebra::plus_pair)
      return masked_.template sum<Algebra::plus_pair>(row, wanted, values, is_found);
  }
  masked_.template sum<Algebra::plus_times>(row, wanted, values, is_found);
}

#define CONVOY_INSTANTIATE(T) template class RowProduct<T>
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
