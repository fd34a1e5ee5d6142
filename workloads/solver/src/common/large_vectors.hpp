// For many vectors at once, fresh memory takes as long as the arithmetic unless the cores share it.
#pragma once

#include "common/parts.hpp"
#include "common/vectors.hpp"

namespace convoy::solver {

/// With no elements yet, but the memory for them in place.
template <class W>
Vectors<W> room_for_vectors([[maybe_unused]] Runtime* runtime, Index unknowns, int width) {
  Vectors<W> vectors(0, width);
  reserve_in_huge_pages(vectors.values, std::size_t{1} * unknowns * width);
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t part_bytes = std::size_t{4} << 20U;
  void* first = vectors.values.data();
  std::size_t bytes = vectors.values.capacity() * sizeof(W);
  if (std::align(part_bytes, 2 * part_bytes, first, bytes) == nullptr) return vectors;
  for_each_part(runtime, "fresh_memory", static_cast<int>(bytes / part_bytes), [&](int part) {
    madvise(static_cast<char*>(first) + part * part_bytes, part_bytes, MADV_POPULATE_WRITE);
  });
#endif
  return vectors;
}

template <class W>
Vectors<W> zero_vectors(Runtime* runtime, Index unknowns, int width) {
  Vectors<W> vectors = room_for_vectors<W>(runtime, unknowns, width);
  vectors.values.resize(std::size_t{1} * unknowns * width);
  return vectors;
}

template <class W>
Vectors<W> copy_of(Runtime* runtime, const Vectors<W>& original) {
  Vectors<W> vectors = room_for_vectors<W>(runtime, original.size(), original.width);
  vectors.values.assign(original.values.begin(), original.values.end());
  return vectors;
}

}  // namespace convoy::solver
