// Counts what the running runtime asks of its GPUs, from any thread.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "convoy/runtime.hpp"

namespace convoy::detail {

inline constexpr std::array gpu_counters{
    &GpuCounts::launches,          &GpuCounts::graph_launches, &GpuCounts::library_calls,
    &GpuCounts::allocations,       &GpuCounts::host_waits,     &GpuCounts::bytes_to_device,
    &GpuCounts::bytes_from_device, &GpuCounts::pageable_bytes, &GpuCounts::bytes_cleared};

/// One runtime at a time has GPUs, and StarPU's copies and allocations take no argument.
inline constinit GpuCounts running_gpu_counts;

inline void count_gpu(std::uint64_t GpuCounts::* counter, std::uint64_t amount = 1) {
  std::atomic_ref(running_gpu_counts.*counter).fetch_add(amount, std::memory_order_relaxed);
}

inline GpuCounts gpu_counts() {
  GpuCounts counts;
  for (const auto counter : gpu_counters)
    counts.*counter = std::atomic_ref(running_gpu_counts.*counter).load(std::memory_order_relaxed);
  return counts;
}

}  // namespace convoy::detail
