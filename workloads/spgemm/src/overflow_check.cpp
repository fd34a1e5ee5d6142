#include "overflow_check.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "convoy/partition.hpp"
#include "number_types.hpp"
#include "overflow.hpp"

namespace convoy::spgemm {
namespace {

/// Whether every value is smaller in size than `limit`, which NaN is not.
template <class T>
bool are_all_below(Runtime& runtime, std::span<const T> values, T limit) {
  // On the bits, so that the loop is vectorized.
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  const Bits headroom = sign - std::bit_cast<Bits>(limit);
  std::atomic<Bits> all_carries = 0;
  const Units units(std::ssize(values), {.cost = {0, sizeof(T)}});
  parallel(&runtime, "check_values", units, [&](Part part) {
    Bits carries = 0;
    for (const T value : values.subspan(part.begin, part.size()))
      carries |= (std::bit_cast<Bits>(value) & ~sign) + headroom;
    all_carries |= carries;
  });
  return all_carries < sign;
}

}  // namespace

template <class T>
bool cannot_overflow(Runtime& runtime, std::span<const T> a, std::span<const T> b) {
  // An entry is a sum of under 2^31 products.
  using R = Real<T>;
  const R limit = std::ldexp(R{1}, (std::numeric_limits<R>::max_exponent - 40) / 2);
  const bool is_same = a.data() == b.data() && a.size() == b.size();
  return are_all_below(runtime, parts_of(a), limit) &&
         (is_same || are_all_below(runtime, parts_of(b), limit));
}

template <class T>
void check_overflow(Runtime& runtime, const CsrMatrix<T>& result, std::span<const T> a,
                    std::span<const T> b) {
  const auto are_finite = [&](std::span<const T> values) {
    return !is_so_on_any_rank(runtime,
                              !are_all_below<Real<T>>(runtime, parts_of(values), INFINITY));
  };
  if (are_finite(result.values) || !are_finite(a) || !are_finite(b)) return;
  const auto at =
      std::ranges::find_if(
          result.values,
          [](T x) { return !std::isfinite(std::real(x)) || !std::isfinite(std::imag(x)); }) -
      result.values.begin();
  std::optional<EntryPlace> found;
  if (at < std::ssize(result.values)) {
    found = {std::ranges::upper_bound(result.row_starts, at) - result.row_starts.begin() - 1,
             result.columns[at]};
  }
  refuse_overflow<Real<T>>(runtime, result.rows, found);
}

#define CONVOY_INSTANTIATE(T)                                                      \
  template bool cannot_overflow(Runtime&, std::span<const T>, std::span<const T>); \
  template void check_overflow(Runtime&, const CsrMatrix<T>&, std::span<const T>,  \
                               std::span<const T>)
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
