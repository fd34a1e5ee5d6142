// Which slabs have memory and handles, and how batches and the program reach them.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "starpu/handle_list.hpp"
#include "starpu/jobs.hpp"
#include "starpu/session.hpp"
#include "starpu/slab_interface.hpp"

namespace convoy::detail {

/// It must be made before the session starts, and must outlive it.
class Residency {
 public:
  Residency(Jobs& jobs, Session& session);

  Buffer& buffer_of(Slab& slab);
  /// Gives a batch's job its operands. `after` gains the jobs that their handles must wait for.
  HandleList add_operands(Job& job, BatchId id, std::vector<BatchId>& after);
  /// Frees a slab of temporaries once the batches launched so far are done with it.
  void retire(Slab& slab);
  /// Of the retired slabs that batches in flight still hold.
  std::size_t retired_bytes() const { return retired_bytes_; }
  void trim(std::size_t keep_bytes) { pool_.trim(keep_bytes); }

  /// Calls `use` on the slab in main memory. The batches that conflict with that must have ended.
  void use_on_host(Slab& slab, bool writes, const std::function<void(std::byte*)>& use);
  /// Takes lasting buffers that no batch uses back from StarPU. The user's own memory receives the
  /// latest values.
  void release(std::span<Buffer* const> buffers);
  /// Call when no batch is running, before the session ends.
  void release_work_buffers();

  /// The program has waited for the GPUs' batches before `end`, or for a copy. It counts as a wait
  /// even if they had ended, so that the count does not depend on timing.
  void count_wait(BatchId end, bool copies = false);
  void count_wait_for_all() { count_wait(gpu_batches_end_); }

 private:
  void manage(Buffer& buffer);
  void acquire(const Buffer& buffer, HandleList::Access access);
  void add_slab(const Batch::SlabUse& use, Job& job, BatchId id, HandleList& handles,
                std::vector<BatchId>& after);
  void add_cuda_buffers(Job& job, HandleList& handles);

  Jobs& jobs_;
  Session& session_;
  HostPool pool_;
  std::unique_ptr<SlabInterface> slab_interface_;
  std::map<std::size_t, Buffer::Handle> work_buffers_;
  std::atomic<std::size_t> retired_bytes_{0};
  std::atomic<bool> is_fetched_ = false;
  BatchId gpu_batches_end_ = 0;
  BatchId awaited_end_ = 0;
};

}  // namespace convoy::detail
