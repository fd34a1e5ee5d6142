// What a batch kernel is handed. The runtime writes these and the kernel reads them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace convoy::detail {

/// One task of a launch.
struct Step {
  std::uint32_t record;  // Byte offset among the batch's records.
  std::uint32_t kind;    // Index among the kernel's kinds.
};

/// Steps that one set of blocks runs in order. A chain of several steps has one block.
/// A launch's last chain is followed by an entry that marks its end.
struct Chain {
  std::uint32_t first_block;
  std::uint32_t first_step;
};

struct Launch {
  const Chain* chains;
  const Step* steps;
  const std::byte* records;
  std::byte* const* slabs;
  unsigned long long* failure;  // Zero, or the failed step plus one above its 32-bit code.
  std::uint32_t chain_count;
};

}  // namespace convoy::detail
