// Where a message arrives if MPI can write to a GPU's memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

namespace convoy::detail {

/// StarPU-MPI would take whichever memory has most room, and a posted receive cannot be evicted.
class Landing {
 public:
  /// Call once StarPU has started.
  Landing();

  /// The memory node for a receive, or none if StarPU-MPI uses main memory in any case.
  /// Pair it with `leave`.
  std::optional<int> reserve(std::size_t bytes, bool is_for_gpu);
  void leave(int node, std::size_t bytes);

 private:
  bool is_gpu_aware_ = false;
  int gpu_node_ = -1;
  std::atomic<std::ptrdiff_t> room_ = 0;
};

}  // namespace convoy::detail
