// StarPU aborts if it cannot start a thread, and overflows a small stack.
#pragma once

#include <cstddef>

namespace convoy::detail {

/// Throws if the calling thread's stack is too small for StarPU and the planner.
void check_own_stack();

/// Whether the calling thread has a stack about as large as a worker's, and still has its
/// thread-local objects, which exit() ends before it ends a global Runtime.
bool can_run_tasks_here();

/// While it lives, new threads get a stack of the usual size, whatever `ulimit -s` says.
class RoomForThreads {
 public:
  /// Throws if the process's limits do not allow so many more.
  explicit RoomForThreads(int count);
  ~RoomForThreads();
  RoomForThreads(const RoomForThreads&) = delete;
  RoomForThreads& operator=(const RoomForThreads&) = delete;

 private:
  std::size_t stack_bytes_before_;
};

}  // namespace convoy::detail
