#include "spgemm/bundles.hpp"

#include <algorithm>

#include "cloned.hpp"
#include "dense/scalar.hpp"

namespace convoy::spgemm {
namespace {

template <class T>
using FourSums = typename BundleAccumulator<T>::FourSums;

template <class T>
[[gnu::always_inline]] inline void add_to(FourSums<T>& sums, const T (&factors)[4], T v0, T v1,
                                          T v2, T v3) {
  if constexpr (dense::is_complex<T>) {
    const T values[4] = {v0, v1, v2, v3};
    for (int row = 0; row < 4; ++row) sums.of_row[row] += factors[row] * values[row];
  } else {
    using Vector [[gnu::vector_size(4 * sizeof(T)), gnu::may_alias]] = T;
    reinterpret_cast<Vector&>(sums) +=
        Vector{factors[0], factors[1], factors[2], factors[3]} * Vector{v0, v1, v2, v3};
  }
}

template <class T>
[[gnu::always_inline]] inline void sum_rows(const Terms<T>& terms, Bundle bundle,
                                            const std::uint16_t* places, FourSums<T>* sums,
                                            std::ptrdiff_t size, T* values) {
  const std::ptrdiff_t low = terms.low;
  for (std::ptrdiff_t first = 0; first < bundle.rows; first += 4) {
    // Where fewer than four rows are left, the last is made again.
    const std::ptrdiff_t last = bundle.rows - 1;
    const std::ptrdiff_t rows[4] = {first, std::min(first + 1, last), std::min(first + 2, last),
                                    std::min(first + 3, last)};
    for (const Term<T> term : terms.list) {
      const T factors[4] = {
          term.factor[rows[0] * bundle.entries], term.factor[rows[1] * bundle.entries],
          term.factor[rows[2] * bundle.entries], term.factor[rows[3] * bundle.entries]};
      const std::ptrdiff_t length = term.size;
      if (bundle.step == 0) {
#pragma GCC unroll 2
        for (std::ptrdiff_t at = 0; at < length; ++at) {
          const T value = term.values[at];
          add_to<T>(sums[places[term.columns[at] - low]], factors, value, value, value, value);
        }
      } else {
        const T* const of_row[4] = {term.values + rows[0] * length, term.values + rows[1] * length,
                                    term.values + rows[2] * length, term.values + rows[3] * length};
        for (std::ptrdiff_t at = 0; at < length; ++at) {
          add_to<T>(sums[places[term.columns[at] - low]], factors, of_row[0][at], of_row[1][at],
                    of_row[2][at], of_row[3][at]);
        }
      }
    }
    for (std::ptrdiff_t at = 0; at < size; ++at) {
      for (int row = 0; row < 4; ++row) values[rows[row] * size + at] = sums[at].of_row[row];
      sums[at] = {};
    }
  }
}

template <class T>
CONVOY_CLONED void sum_real_rows(const Terms<T>& terms, Bundle bundle, const std::uint16_t* places,
                                 FourSums<T>* sums, std::ptrdiff_t size, T* values) {
  sum_rows(terms, bundle, places, sums, size, values);
}

CONVOY_CLONED bool are_moved(const std::int32_t* from, const std::int32_t* to, std::int64_t count,
                             int step) {
  std::int32_t differences = 0;
  for (std::int64_t at = 0; at < count; ++at) differences |= (to[at] - from[at]) ^ step;
  return differences == 0;
}

}  // namespace

int count_followers(const std::int64_t* starts, const std::int32_t* columns, int most, int step) {
  const std::int64_t size = starts[1] - starts[0];
  int count = 0;
  while (count < most && starts[count + 2] - starts[count + 1] == size) ++count;
  if (count == 0 || size == 0) return count;
  if (columns[size] - columns[0] != step) return 0;
  if (are_moved(columns, columns + size, count * size, step)) return count;
  std::int64_t at = 0;
  while (columns[at + size] - columns[at] == step) ++at;
  return static_cast<int>(at / size);
}

template <class T>
void BundleAccumulator<T>::sum(const Terms<T>& terms, Bundle bundle, RowColumns columns,
                               T* values) {
  std::uint16_t* places = at_least(places_, terms.span());
  FourSums* sums = at_least(sums_, columns.size());
  for (std::size_t at = 0; at < columns.size(); ++at)
    places[columns[at] - terms.low] = static_cast<std::uint16_t>(at);
  if constexpr (dense::is_complex<T>) {
    sum_rows(terms, bundle, places, sums, std::ssize(columns), values);
  } else {
    sum_real_rows(terms, bundle, places, sums, std::ssize(columns), values);
  }
}

#define CONVOY_INSTANTIATE(T) template class BundleAccumulator<T>
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
