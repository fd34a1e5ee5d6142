// The command refuses a block that the machine could not fill, whichever input asked for it.
#include <cstdlib>
#include <new>

#include "available_memory.hpp"

void* operator new(std::size_t bytes) {
  if (const auto wanted = static_cast<double>(bytes); wanted >= convoy::surely_available)
    convoy::require_available(wanted);
  if (void* block = std::malloc(bytes > 0 ? bytes : 1)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
