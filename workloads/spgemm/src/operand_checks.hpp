// What all forms of the product ask of their operands. The checks throw InputError.
#pragma once

#include <fmt/core.h>

#include "convoy/semiring.hpp"
#include "inlined_xxhash.hpp"
#include "row_pattern.hpp"
#include "spgemm/algebra.hpp"

namespace convoy::spgemm {

/// Returns the product's shape.
inline Shape check_factors(Shape a, bool transpose_a, Shape b, bool transpose_b) {
  if (transpose_a) std::swap(a.rows, a.cols);
  if (transpose_b) std::swap(b.rows, b.cols);
  if (a.cols == b.rows) return {a.rows, b.cols};
  throw InputError(fmt::format("A{} is {} x {} and B{} is {} x {}; the inner sizes must agree",
                               transpose_a ? " transposed" : "", a.rows, a.cols,
                               transpose_b ? " transposed" : "", b.rows, b.cols));
}

inline void check_triple(Shape a, Shape p) {
  if (a.rows == p.rows && a.cols == p.rows) return;
  throw InputError(
      fmt::format("A is {} x {} and P is {} x {}; A must be square, with as many rows as P", a.rows,
                  a.cols, p.rows, p.cols));
}

inline void check_mask(Shape mask, Shape product) {
  if (mask.rows == product.rows && mask.cols == product.cols) return;
  throw InputError(fmt::format("the mask is {} x {}, and the product {} x {}", mask.rows, mask.cols,
                               product.rows, product.cols));
}

template <class T, class Options>
Rules rules_of(const Options& options) {
  if (options.complement_mask && !options.mask)
    throw InputError("there is no mask to take the complement of");
  if (options.semiring > Semiring::plus_pair) throw InputError("the semiring is none of the four");
  if (options.semiring != Semiring::plus_times && !std::is_arithmetic_v<T>)
    throw InputError("the values are complex, and this semiring takes real ones");
  const Masking masking = options.complement_mask ? Masking::drop : Masking::keep;
  return {options.mask ? masking : Masking::none, static_cast<Algebra>(options.semiring)};
}

inline std::uint64_t digest_of(RowPattern pattern, std::uint64_t seed) {
  seed = XXH3_64bits_withSeed(pattern.starts.data(), pattern.starts.size_bytes(), seed);
  return XXH3_64bits_withSeed(pattern.columns.data(), pattern.columns.size_bytes(), seed);
}

inline void check_digest(std::uint64_t given, std::uint64_t planned) {
  if (given != planned)
    throw InputError("an operand's pattern is not the one that the product was planned for");
}

}  // namespace convoy::spgemm
