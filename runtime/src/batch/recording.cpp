#include "batch/recording.hpp"

#include <algorithm>

namespace convoy::detail {
namespace {

/// A smaller program rides in the copy that every run needs anyway.
constexpr std::size_t smallest_resident_program = 4096;

double parallelism_of(const std::vector<std::shared_ptr<Batch>>& batches) {
  std::vector<double> ends;
  double work = 0;
  for (const std::shared_ptr<Batch>& batch : batches) {
    double start = 0;
    for (const std::uint32_t distance : batch->predecessors) {
      start = std::max(start, ends[ends.size() - distance]);
    }
    ends.push_back(start + batch->seconds);
    work += batch->seconds;
  }
  return work == 0 ? 0 : work / *std::ranges::max_element(ends);
}

void make_resident(Batch& batch, const Machine& machine) {
  batch.resident = std::make_unique<Resident>();
  if (batch.program.size() >= smallest_resident_program)
    batch.resident->program =
        std::make_unique<Buffer>(nullptr, batch.program.data(), batch.program.size());
  // A library may do on the host what a graph would not repeat.
  if (batch.records > 1 &&
      std::ranges::none_of(batch.cuda.operations, &CudaOperation::is_library_call))
    batch.resident->graphs.resize(machine.cpu_workers + machine.cuda_workers);
}

}  // namespace

std::shared_ptr<Recording> make_recording(std::vector<std::shared_ptr<Batch>> batches,
                                          const Machine& machine, std::uint64_t visit) {
  auto recording = std::make_shared<Recording>();
  for (const std::shared_ptr<Batch>& batch : batches) {
    recording->tasks += batch->tasks;
    if (!batch->cuda.operations.empty()) make_resident(*batch, machine);
    for (const auto& [slab, written, overwritten] : batch->slabs) {
      slab->is_in_open_recording = false;
      if (!slab->is_temporary() && std::exchange(slab->visit, visit) != visit) {
        recording->slabs.emplace_back(slab, slab->planned_side.value_or(batch->where));
      }
    }
  }
  recording->parallelism = parallelism_of(batches);
  recording->batches = std::move(batches);
  return recording;
}

}  // namespace convoy::detail
