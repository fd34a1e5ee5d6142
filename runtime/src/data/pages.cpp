#include "data/pages.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <new>

#include "available_memory.hpp"
#include "core/sizes.hpp"

namespace convoy::detail {
namespace {

/// The system would grant each mapping alone, and kill the process once tasks had filled them.
class Promises {
 public:
  void check_room_for(double bytes) {
    const std::scoped_lock lock(mutex_);
    unchecked_ += bytes;
    if (unchecked_ < surely_available) return;
    if (available_memory(total_) < bytes) require_available(bytes, untouched());
    unchecked_ = 0;
  }

  void add(std::byte* pages, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    mappings_.emplace(pages, bytes);
    total_ += static_cast<double>(bytes);
  }

  void remove(std::byte* pages) {
    const std::scoped_lock lock(mutex_);
    if (const auto mapping = mappings_.extract(pages))
      total_ -= static_cast<double>(mapping.mapped());
  }

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  double untouched() const {
    std::array<unsigned char, 16384> states{};
    double pages = 0;
    for (const auto& [start, bytes] : mappings_) {
      for (std::size_t done = 0; done < bytes; done += states.size() * page) {
        const std::size_t count = std::min(states.size(), (bytes - done) / page);
        if (mincore(start + done, count * page, states.data()) != 0) break;
        pages += static_cast<double>(std::count_if(states.begin(), states.begin() + count,
                                                   [](unsigned state) { return state % 2 == 0; }));
      }
    }
    return std::max(pages * page - own_memory("VmSwap:"), 0.0);
  }

  std::mutex mutex_;
  std::map<std::byte*, std::size_t> mappings_;
  double total_ = 0;
  double unchecked_ = 0;
};

/// It is never destroyed, since a static Runtime may end after it would be.
Promises& promises() {
  static auto* const all = new Promises;
  // A forked child must not find it locked by a thread that is gone.
  [[maybe_unused]] static const int watches_forks =
      pthread_atfork([] { all->lock(); }, [] { all->unlock(); }, [] { all->unlock(); });
  return *all;
}

}  // namespace

std::byte* aligned(void* memory, std::size_t alignment) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  return static_cast<std::byte*>(memory) + (round_up(address, alignment) - address);
}

/// In huge pages: faulting 4 KiB at a time costs as much as factorizing what is stored there.
std::byte* map_pages(std::size_t bytes, Filling filling) {
  if (filling == Filling::certain) promises().check_room_for(static_cast<double>(bytes));
  void* wider =
      mmap(nullptr, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (wider == MAP_FAILED) throw std::bad_alloc();
  std::byte* pages = aligned(wider, huge_page);
  const std::size_t before = pages - static_cast<std::byte*>(wider);
  if (before > 0) munmap(wider, before);
  munmap(pages + bytes, huge_page - before);
  madvise(pages, bytes, MADV_HUGEPAGE);
  if (filling == Filling::certain) promises().add(pages, bytes);
  return pages;
}

void unmap_pages(std::byte* pages, std::size_t bytes) {
  promises().remove(pages);
  munmap(pages, bytes);
}

}  // namespace convoy::detail
