#include "starpu/residency.hpp"

#include <starpu.h>

#include <algorithm>

#include "core/spin.hpp"
#include "trace/activity.hpp"
#include "trace/gpu_counts.hpp"

namespace convoy::detail {
namespace {

using Access = HandleList::Access;

bool is_in_main_memory(const Buffer& buffer) {
  return starpu_data_is_on_node(buffer.handle(), STARPU_MAIN_RAM) != 0;
}

}  // namespace

Residency::Residency(Jobs& jobs, Session& session) : jobs_(jobs), session_(session) {
#ifdef CONVOY_WITH_CUDA
  slab_interface_ = make_slab_interface(pool_);
#endif
}

Buffer& Residency::buffer_of(Slab& slab) {
  if (!slab.buffer) slab.buffer = std::make_shared<Buffer>(slab.bytes, pool_);
  if (session_.machine().gpus > 0 && !slab.buffer->lives_in_main_memory()) manage(*slab.buffer);
  return *slab.buffer;
}

void Residency::manage(Buffer& buffer) {
  if (buffer.handle() != nullptr || buffer.bytes() == 0) return;
  // An unwritten block is output, which mostly stays on the GPU; pinning would touch all its pages.
  if (buffer.block() != nullptr && !buffer.is_unwritten) buffer.block()->pin();
  Buffer::Handle handle =
      buffer.is_temporary()
          ? slab_interface_->new_handle(-1, nullptr, buffer.bytes())
          : slab_interface_->new_handle(buffer.gpu_node().value_or(STARPU_MAIN_RAM),
                                        buffer.host_address(), buffer.bytes());
  // A buffer may end in a worker's callback, where nothing may block.
  buffer.owned_handle = {handle, starpu_data_unregister_submit};
}

HandleList Residency::add_operands(Job& job, BatchId id, std::vector<BatchId>& after) {
  HandleList handles;
  job.operands.reserve(job.batch->slabs.size());
  for (const Batch::SlabUse& use : job.batch->slabs) add_slab(use, job, id, handles, after);
  if (job.batch->where == WorkerClass::cuda) {
    add_cuda_buffers(job, handles);
    gpu_batches_end_ = id + 1;
  }
  return handles;
}

/// StarPU locks a whole handle, so a slab goes without one until a GPU needs it.
void Residency::add_slab(const Batch::SlabUse& use, Job& job, BatchId id, HandleList& handles,
                         std::vector<BatchId>& after) {
  Buffer& buffer = buffer_of(*use.slab);
  Job::Operand& operand = job.operands.emplace_back(Job::Operand{use.slab->buffer});
  if (session_.machine().gpus == 0) return;

  if (job.batch->where == WorkerClass::cuda) {
    manage(buffer);
    buffer.gpu_uses_end = id + 1;
    if (use.written) buffer.gpu_writes_end = id + 1;
  }
  const auto is_complete = [this](BatchId other) { return jobs_.is_complete(other); };
  if (buffer.handle() == nullptr) {
    if (buffer.prerequisites.size() == buffer.prerequisites.capacity())
      std::erase_if(buffer.prerequisites, is_complete);
    if (use.slab->bytes > 0) buffer.prerequisites.push_back(id);
    buffer.is_unwritten &= !use.written;
    return;
  }
  std::erase_if(buffer.prerequisites, is_complete);
  after.insert(after.end(), buffer.prerequisites.begin(), buffer.prerequisites.end());
  buffer.host_right = Buffer::HostRight::none;
  // Writing alone destroys a slab's other pieces, so it is only for one whose values are of no use.
  Access access = use.overwritten ? Access::write : use.written ? Access::read_write : Access::read;
  if (std::exchange(buffer.is_unwritten, false)) {
    access = Access::write;
    operand.needs_zeros = !buffer.is_temporary() && !use.overwritten;
    buffer.prerequisites.push_back(id);
  }
  operand.handle = handles.add(buffer.handle(), access);
}

void Residency::add_cuda_buffers(Job& job, HandleList& handles) {
  const std::size_t bytes = job.batch->work_layout().bytes;
  Buffer::Handle& work = work_buffers_[bytes];
  if (work == nullptr) work = slab_interface_->new_handle(-1, nullptr, bytes);
  job.work_handle = handles.add(work, Access::scratch);
  if (job.batch->has_resident_program()) {
    Buffer& program = *job.batch->resident->program;
    manage(program);
    job.program_handle = handles.add(program.handle(), Access::read);
  }
}

void Residency::retire(Slab& slab) {
  if (!slab.buffer) return;
  if (slab.buffer->handle() != nullptr) session_.resume();
  slab.buffer->count_in(retired_bytes_);
  slab.buffer.reset();
}

void Residency::use_on_host(Slab& slab, bool writes, const std::function<void(std::byte*)>& use) {
  Buffer& buffer = buffer_of(slab);
  const bool was_unwritten = buffer.is_unwritten;
  if (writes) {
    buffer.is_unwritten = false;
    slab.planned_side = WorkerClass::cpu;
  }
  const auto right = writes ? Buffer::HostRight::write : Buffer::HostRight::read;
  if (buffer.handle() == nullptr || buffer.host_right >= right) return use(buffer.host_address());

  session_.resume();
  jobs_.wait_for(buffer.prerequisites);
  count_wait(writes ? buffer.gpu_uses_end : buffer.gpu_writes_end,
             !was_unwritten && (buffer.gpu_writes_end > 0 || buffer.gpu_node()) &&
                 !is_in_main_memory(buffer));
  // A mere copy in main memory may be evicted, and a batch in flight may move any buffer.
  if (buffer.lives_in_main_memory() && jobs_.all_complete()) buffer.host_right = right;
  acquire(buffer, !writes ? Access::read : was_unwritten ? Access::write : Access::read_write);
  const Buffer::OwnedHandle acquired(buffer.handle(), [](Buffer::Handle handle) {
    starpu_data_release_on_node(handle, STARPU_MAIN_RAM);
  });
  use(static_cast<std::byte*>(starpu_data_handle_to_pointer(buffer.handle(), STARPU_MAIN_RAM)));
}

/// As starpu_data_acquire, which goes to sleep at once.
void Residency::acquire(const Buffer& buffer, Access access) {
  const Activity waiting(Doing::waiting, "fetch");
  is_fetched_ = false;
  const auto note_arrival = [](void* flag) {
    static_cast<std::atomic<bool>*>(flag)->store(true);
    static_cast<std::atomic<bool>*>(flag)->notify_one();
  };
  starpu_data_acquire_on_node_cb_sequential_consistency(buffer.handle(), STARPU_MAIN_RAM,
                                                        access == Access::read    ? STARPU_R
                                                        : access == Access::write ? STARPU_W
                                                                                  : STARPU_RW,
                                                        note_arrival, &is_fetched_, 0);
  spin_until([this] { return is_fetched_.load(); }, spin_for_gpu);
  is_fetched_.wait(false);
}

void Residency::release(std::span<Buffer* const> buffers) {
  BatchId uses_end = 0;
  bool copies = false;
  for (const Buffer* buffer : buffers) {
    if (buffer->handle() == nullptr) continue;
    session_.resume();
    uses_end = std::max(uses_end, buffer->gpu_uses_end);
    if (buffer->block() != nullptr || buffer->gpu_node() || is_in_main_memory(*buffer)) continue;
    // So that the copies follow one another without a pause.
    starpu_data_fetch_on_node(buffer->handle(), STARPU_MAIN_RAM, 1);
    copies = true;
  }
  count_wait(uses_end, copies);
  for (Buffer* buffer : buffers) {
    if (buffer->handle() == nullptr) continue;
    if (buffer->block() != nullptr) {
      starpu_data_unregister_no_coherency(buffer->owned_handle.release());
    } else {
      starpu_data_unregister(buffer->owned_handle.release());
    }
  }
}

void Residency::release_work_buffers() {
  for (const auto& [bytes, handle] : work_buffers_) starpu_data_unregister_no_coherency(handle);
  work_buffers_.clear();
}

void Residency::count_wait(BatchId end, bool copies) {
  if (end > awaited_end_ || copies) count_gpu(&GpuCounts::host_waits);
  awaited_end_ = std::max(awaited_end_, end);
}

}  // namespace convoy::detail
