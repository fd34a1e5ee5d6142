#include "batch/cpu_runner.hpp"

#include <optional>
#include <vector>

#include "core/sizes.hpp"
#include "trace/kind_clock.hpp"

namespace convoy::detail {
namespace {

struct WorkerMemory {
  std::vector<std::byte*> slabs{nullptr};
  std::optional<HostBlock> scratch;
  std::size_t scratch_bytes = 0;
};

SlabAddresses find_slabs(const Batch& batch,
                         const std::function<std::byte*(std::size_t)>& address_of) {
  thread_local WorkerMemory memory;
  if (batch.scratch_bytes > memory.scratch_bytes) {
    memory.scratch_bytes = 0;  // In case the allocation throws.
    memory.slabs[scratch_slab] = memory.scratch.emplace(size_class(batch.scratch_bytes)).data();
    memory.scratch_bytes = size_class(batch.scratch_bytes);
  }
  for (std::size_t slot = 0; slot < batch.slabs.size(); ++slot) {
    const std::uint32_t id = batch.slabs[slot].slab->id;
    if (id >= memory.slabs.size()) memory.slabs.resize(2 * std::size_t{id});
    memory.slabs[id] = address_of(slot);
  }
  return memory.slabs.data();
}

}  // namespace

void run_on_core(const Batch& batch, const std::function<std::byte*(std::size_t)>& address_of,
                 TraceNode* traced, Failure& failure) noexcept {
  if (failure.stops_bodies()) return;
  inside_task = true;  // It stays so on a worker, which runs nothing else of the user's.
  const std::byte* at = batch.program.data();
  const std::byte* const end = at + batch.program.size();
  KindClock clock(traced);
  try {
    const SlabAddresses slabs = find_slabs(batch, address_of);
    while (at != end && !failure.stops_bodies()) {
      const auto& header = *reinterpret_cast<const RecordHeader*>(at);
      clock.before_task(header.kind->name);
      header.kind->run_on_cpu(header.record(), slabs);
      at += header.bytes;
    }
  } catch (...) {
    failure.note_exception(batch, *reinterpret_cast<const RecordHeader*>(at));
  }
}

}  // namespace convoy::detail
