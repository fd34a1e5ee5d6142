#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "convoy/aggregation.hpp"
#include "data/buffer.hpp"

namespace convoy::detail {

/// Neighbouring pieces, which are allocated and moved as one. Slabs never order tasks. All the
/// pieces of another rank share one slab that has no memory.
struct Slab {
  std::uint32_t id = 0;
  std::size_t bytes = 0;
  int owner = 0;
  std::shared_ptr<Buffer> buffer;

  /// Its collection's name, or null for temporaries.
  std::shared_ptr<const std::string> collection;
  struct Member {
    std::uint32_t offset;
    std::uint32_t piece;  // Within the collection.
  };
  std::vector<Member> members;
  std::uint32_t nonempty_members = 0;

  std::uint32_t live_temporaries = 0;

  /// Where its latest values will be once the planned batches have run; nowhere if it is unwritten.
  std::optional<WorkerClass> planned_side;
  bool is_in_open_recording = false;
  float forgone_seconds = 0;  // What staying on its side has cost lately; see Placement.
  std::optional<BatchId> last_planned_batch;
  /// A visit's number and its note on this slab, so that a planner can list slabs without a set.
  std::uint64_t visit = 0;
  std::uint32_t slot = 0;

  bool is_temporary() const { return collection == nullptr; }

  std::string name_of_piece(std::uint32_t offset) const {
    if (is_temporary()) return "a temporary";
    const auto after = std::ranges::upper_bound(members, offset, {}, &Member::offset);
    return *collection + "[" + std::to_string(std::prev(after)->piece) + "]";
  }
};

}  // namespace convoy::detail
