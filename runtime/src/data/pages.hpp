// Zeroed pages from the system, which hands them out as they are first touched.
#pragma once

#include <cstddef>
#include <cstdint>

namespace convoy::detail {

inline constexpr std::size_t page = 4096;
inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// Data that a GPU makes may stay there, and never touch its pages in main memory.
enum class Filling : std::uint8_t { certain, possible };

/// Throws std::bad_alloc if the machine could not hold all the pages that are certain to be filled.
std::byte* map_pages(std::size_t bytes, Filling filling = Filling::certain);
void unmap_pages(std::byte* pages, std::size_t bytes);

std::byte* aligned(void* memory, std::size_t alignment);

}  // namespace convoy::detail
