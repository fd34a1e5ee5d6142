// The command refuses a block that the machine could not fill, whichever input asked for it.
#include <cstdio>
#include <cstdlib>
#include <new>

#include "available_memory.hpp"

namespace {

class TooLarge : public std::bad_alloc {
 public:
  TooLarge(double wanted, double available) noexcept {
    std::snprintf(text_, sizeof text_,
                  "out of memory: %.1f GiB more is needed, and %.1f GiB is available",
                  wanted / 0x1p30, available / 0x1p30);
  }
  const char* what() const noexcept override { return text_; }

 private:
  char text_[100]{};
};

}  // namespace

void* operator new(std::size_t bytes) {
  if (const auto wanted = static_cast<double>(bytes); wanted >= convoy::surely_available) {
    if (const double available = convoy::available_memory(); wanted > available)
      throw TooLarge(wanted, available);
  }
  if (void* block = std::malloc(bytes > 0 ? bytes : 1)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
