// A launcher binds each rank to a few cores. While the others wait, the first can use theirs.
#pragma once

#include <sched.h>

#include <functional>

#include "common.hpp"

namespace convoy::petsc {

/// Those of all the ranks on this rank's host.
class WaitingCores {
 public:
  /// Collective.
  explicit WaitingCores(MPI_Comm communicator);

  /// Whether this rank would then work on the cores of every rank.
  bool are_all() const { return are_all_; }
  /// Threads that `work` starts stay on those cores.
  void lend_to(const std::function<void()>& work) const;

 private:
  cpu_set_t cores_{};
  bool are_all_ = false;
};

}  // namespace convoy::petsc
