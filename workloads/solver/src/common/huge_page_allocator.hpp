#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>

namespace convoy::solver {

/// For arrays of a few MiB, which seldom cover a huge page by chance. In ordinary pages they take
/// as long to fault in as to compute.
template <class T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <class Other>
  HugePageAllocator(const HugePageAllocator<Other>&) {}
  bool operator==(const HugePageAllocator&) const = default;

  T* allocate(std::size_t count) {
    if (!is_large(count)) return std::allocator<T>().allocate(count);
    const std::size_t bytes = (count * sizeof(T) + page - 1) / page * page;
    void* const array = operator new(bytes, std::align_val_t{page});
    madvise(array, bytes, MADV_HUGEPAGE);
    return static_cast<T*>(array);
  }
  void deallocate(T* array, std::size_t count) {
    if (!is_large(count)) return std::allocator<T>().deallocate(array, count);
    operator delete(array, std::align_val_t{page});
  }
  /// New elements are left unset, so that room which is not needed is never touched.
  void construct(T* element) { new (element) T; }

 private:
  static constexpr std::size_t page = std::size_t{2} << 20U;

  static bool is_large(std::size_t count) { return count * sizeof(T) >= page / 2; }
};

}  // namespace convoy::solver
