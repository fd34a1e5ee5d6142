#include "spgemm/row_product.hpp"

#include "cloned.hpp"

namespace convoy::spgemm {

Stamps& Stamps::of_this_thread() {
  thread_local Stamps own;
  return own;
}

namespace {

CONVOY_CLONED void count_below(const std::int32_t* columns, std::size_t size, std::int32_t* ranks) {
  using Eight [[gnu::vector_size(32)]] = std::int32_t;
  for (std::size_t first = 0; first < size; first += 16) {
    Eight own[2];
    std::memcpy(&own[0], columns + first, sizeof(Eight));
    std::memcpy(&own[1], columns + first + 8, sizeof(Eight));
    Eight below[2] = {};
    // The sign of a difference, which unlike a comparison stays a vector on any processor.
    for (std::size_t other = 0; other < size; ++other) {
      below[0] -= (columns[other] - own[0]) >> 31;
      below[1] -= (columns[other] - own[1]) >> 31;
    }
    std::memcpy(ranks + first, &below[0], sizeof(Eight));
    std::memcpy(ranks + first + 8, &below[1], sizeof(Eight));
  }
}

}  // namespace

void rank_columns(const std::int32_t* columns, std::size_t size, std::int32_t* ranks) {
  count_below(columns, size, ranks);
}

template <class T>
RowProduct<T>& RowProduct<T>::of_this_thread() {
  thread_local RowProduct own;
  return own;
}

template <class T>
int RowProduct<T>::count_all(const Terms<T>& row) {
  if (row.span() > widest_dense_span) return fill_all(row, 0, nullptr, nullptr);
  windowed.cover(row);
  return windowed.count(row);
}

template <class T>
int RowProduct<T>::fill_all(const Terms<T>& row, std::size_t most, std::int32_t* columns,
                            T* values) {
  if (row.list.size() <= 2) return merge(row, columns, values);
  if (row.span() > widest_dense_span) return hash_.fill(row, columns, values);
  windowed.cover(row);
  return values != nullptr ? windowed.template fill<true>(row, most, columns, values)
                           : windowed.template fill<false>(row, most, columns, values);
}

template <class T>
void RowProduct<T>::fill_bundle(const Terms<T>& row, Bundle bundle, std::span<std::int32_t> columns,
                                T* values) {
  const std::size_t size = columns.size();
  const std::int32_t* const first = columns.data();
  fill_all(row, size, columns.data(), nullptr);
  for (int member = 1; member < bundle.rows; ++member) {
    std::int32_t* const own = columns.data() + member * size;
    for (std::size_t at = 0; at < size; ++at) own[at] = first[at] + member * bundle.step;
  }
  bundled.sum(row, bundle, columns, values);
}

template <class T>
void RowProduct<T>::refill_all(const Terms<T>& row, RowColumns columns, T* values) {
  if (row.list.size() == 1) {
    merge(row, nullptr, values);
  } else if (row.span() > widest_dense_span) {
    hash_.refill(row, columns, values);
  } else {
    windowed.cover(row);
    windowed.refill(row, columns, values);
  }
}

template <class T>
int RowProduct<T>::count(const Terms<T>& row, RowColumns dropped) {
  if (dropped.empty()) return count_all(row);
  masked.start_marking(dropped);
  masked.mark(row.list);
  return count_all(row) - masked.count();
}

template <class T>
void RowProduct<T>::fill(const Terms<T>& row, Algebra algebra, RowColumns dropped,
                         std::span<std::int32_t> columns, T* values) {
  if (!dropped.empty()) {
    const std::size_t most = columns.size() + dropped.size();
    std::int32_t* all = at_least(columns_, most);
    std::set_difference(all, all + fill_all(row, most, all, nullptr), dropped.begin(),
                        dropped.end(), columns.begin());
  } else if (algebra == Algebra::plus_times) {
    fill_all(row, columns.size(), columns.data(), values);
    return;
  } else {
    fill_all(row, columns.size(), columns.data(), nullptr);
  }
  if (values == nullptr) return;
  masked.start_adding(columns, algebra);
  masked.add(row.list);
  for (std::size_t at = 0; at < columns.size(); ++at) values[at] = masked.sum(at);
}

#define CONVOY_INSTANTIATE(T) template class RowProduct<T>
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
