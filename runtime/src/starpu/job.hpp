#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "batch/batch.hpp"

struct starpu_task;

namespace convoy::detail {

class Dispatcher;
struct CudaGroup;

/// One run of a batch, or a join, from its launch until the dispatcher forgets it.
struct Job {
  struct Operand {
    std::shared_ptr<Buffer> buffer;
    /// Its place among the StarPU task's handles, or -1 if it goes without one.
    int handle = -1;
    /// StarPU hands it over uninitialised, though the user was promised zeros.
    bool needs_zeros = false;
  };

  Dispatcher* dispatcher = nullptr;
  std::shared_ptr<const Batch> batch;
  std::vector<Operand> operands;  // One for each of the batch's slabs.
  starpu_task* task = nullptr;    // Null unless StarPU runs it.
  double seconds = 0;
  /// Tasks whose plan this job alone keeps in memory.
  std::uint32_t streamed_tasks = 0;

  // For a GPU: the places of two more handles, and the group that it leads, if it does.
  int work_handle = -1;
  int program_handle = -1;
  std::shared_ptr<CudaGroup> group;
  /// Jobs that have the same are meant for different GPU workers.
  std::uint64_t round = 0;

  TraceNode* traced = nullptr;

  bool has_run = false;  // Guarded by Jobs.
  std::atomic<bool> done{false};
};

}  // namespace convoy::detail
