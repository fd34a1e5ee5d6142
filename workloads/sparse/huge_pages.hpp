#pragma once

#include <sys/mman.h>

#include <memory>
#include <vector>

namespace convoy {

/// A large array in ordinary pages takes longer to fault in than to compute.
inline void prefer_huge_pages(void* pages, std::size_t bytes) {
  constexpr std::size_t page = 4096;
  if (std::align(page, std::size_t{4} << 20U, pages, bytes) != nullptr)
    madvise(pages, bytes / page * page, MADV_HUGEPAGE);
}

template <class Array>
void reserve_in_huge_pages(Array& array, std::size_t size) {
  array.reserve(size);
  prefer_huge_pages(array.data(), size * sizeof array[0]);
}

template <class E>
void resize_in_huge_pages(std::vector<E>& array, std::size_t size) {
  reserve_in_huge_pages(array, size);
  array.resize(size);
}

}  // namespace convoy
