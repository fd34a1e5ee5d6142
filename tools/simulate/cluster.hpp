// The machine that is simulated. docs/simulating.md describes each figure.
#pragma once

#include <algorithm>
#include <string>

#include "gauges/counted/floor.hpp"

namespace convoy::simulation {

/// Rates are per second. The defaults are the reference machine's.
struct Cluster {
  int cores_per_rank = 16;
  int gpus_per_rank = 1;
  int ranks_per_node = 4;
  int nodes_per_switch = 8;
  int oversubscription = 1;
  double link_bytes = 25e9;
  double link_seconds = 2e-6;
  bool gpu_aware_mpi = true;
  double gpu_memory = 80 * 0x1p30;
  int gpu_multiprocessors = counted::h100::multiprocessors;
  double gpu_flops = counted::h100::flops;
  double tensor_flops = counted::h100::tensor_flops;
  double gpu_bytes = counted::h100::bytes;
  double copy_bytes = counted::h100::pinned_copy_bytes;
  double floor_factor = 2;
  double core_speed = 1;
  double host_speed = 1;

  /// A message crosses its sender's link and its receiver's.
  double latency() const { return 2 * link_seconds; }
  /// As in a real run, the last tenth is left to CUDA.
  double usable_gpu_memory() const { return 0.9 * gpu_memory; }
  /// As in a real run, each GPU takes a core, and so does MPI where there are eight or more.
  int cpu_workers(int ranks, int gpus) const {
    return std::max(cores_per_rank - gpus - (ranks > 1 && cores_per_rank >= 8 ? 1 : 0), 1);
  }
};

inline constexpr int max_gpus_per_rank = 16;

/// From a JSON object, which may leave figures out. Throws InputError.
Cluster read_cluster(const std::string& path);

}  // namespace convoy::simulation
