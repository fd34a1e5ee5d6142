#pragma once

#include <sys/mman.h>

#include <memory>
#include <vector>

#include "lists.hpp"

namespace convoy::solver {

/// `width` vectors, lying across: each unknown's values are contiguous.
template <class W>
struct Vectors {
  Vectors(Index unknowns, int count) : width(count) {
    make_room(std::size_t{1} * unknowns * count);
    values.resize(std::size_t{1} * unknowns * count);
  }

  /// A copy, as fast as the constructor makes zeros.
  Vectors clone() const {
    Vectors copy(0, width);
    copy.make_room(values.size());
    copy.values.assign(values.begin(), values.end());
    return copy;
  }

  Index size() const { return static_cast<Index>(values.size() / width); }
  W* operator[](Index unknown) { return values.data() + std::size_t{1} * unknown * width; }
  const W* operator[](Index unknown) const {
    return values.data() + std::size_t{1} * unknown * width;
  }

  int width;
  std::vector<W> values;

 private:
  /// Wide vectors would otherwise spend longer in page faults than in the factors.
  void make_room(std::size_t size) {
    values.reserve(size);
    void* pages = values.data();
    std::size_t bytes = size * sizeof(W);
    if (std::align(4096, std::size_t{8} << 20U, pages, bytes) != nullptr)
      madvise(pages, bytes / 4096 * 4096, MADV_HUGEPAGE);
  }
};

}  // namespace convoy::solver
