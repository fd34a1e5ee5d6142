// The least time in which an H100 could do what it is asked. docs/profiling.md states the model.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "convoy/view.hpp"

namespace counted {

namespace h100 {
inline constexpr int multiprocessors = 132;
// Per second.
inline constexpr double flops = 34e12;
inline constexpr double tensor_flops = 67e12;
inline constexpr double bytes = 3e12;
inline constexpr double pinned_copy_bytes = 50e9;
inline constexpr double pageable_copy_bytes = 10e9;

inline constexpr double launch_seconds = 3e-6;  // Also of a copy.
inline constexpr double wait_seconds = 5e-6;
}  // namespace h100

enum class Bound : std::uint8_t { launches, slowest_block, occupancy, flops, bytes };
inline constexpr std::array bound_names{"launches", "slowest_block", "occupancy", "flops", "bytes"};

/// What one block holds of its multiprocessor.
struct Resources {
  int threads;
  int registers;  // Of each thread.
  std::size_t shared_bytes;
  int chains_per_block = 1;  // Above 1 where a task takes a warp or a thread.

  int resident_blocks() const;
};

/// The most that the check of the machine code allows a kernel that states no limit.
inline constexpr int default_registers = 128;
/// A library's blocks are taken to be large enough to fill a multiprocessor.
inline constexpr Resources library_resources{.threads = 512, .registers = 64, .shared_bytes = 0};

inline void add(convoy::CudaCost& sum, const convoy::CudaCost& cost) {
  sum.flops += cost.flops;
  sum.bytes += cost.bytes;
  sum.tensor_flops += cost.tensor_flops;
}

/// One launch, alone on the card. Its times leave out the cost of launching.
class LaunchFloor {
 public:
  /// With fewer `multiprocessors`, each has a larger share of the card's rates.
  explicit LaunchFloor(Resources resources, int multiprocessors = h100::multiprocessors)
      : resources_(resources), multiprocessors_(multiprocessors) {}

  /// The task's blocks share its cost evenly. One that `follows` runs on the threads of the one
  /// before it.
  void add_task(const convoy::CudaCost& cost, std::uint64_t blocks, bool follows = false);

  const Resources& resources() const { return resources_; }
  const convoy::CudaCost& cost() const { return cost_; }
  std::uint64_t tasks() const { return tasks_; }
  std::uint64_t blocks() const {
    return (teams_ + resources_.chains_per_block - 1) / resources_.chains_per_block;
  }
  double slowest_block_seconds() const { return slowest_; }
  double seconds() const;
  /// The time for which it would need the whole card, if others filled its gaps.
  double card_seconds() const;
  /// What sets `seconds`.
  Bound bound() const;

 private:
  Resources resources_;
  int multiprocessors_;
  convoy::CudaCost cost_;
  std::uint64_t tasks_ = 0;
  std::uint64_t teams_ = 0;   // The blocks, warps or threads that have a chain to run.
  double block_seconds_ = 0;  // Summed over the blocks.
  double chain_ = 0;
  double slowest_ = 0;
};

struct OrderedLaunch {
  LaunchFloor floor;
  std::vector<std::uint32_t> after;  // Earlier launches.
};

/// Starts each launch as soon as those before it end, and slows those that run together until they
/// fit the card. Returns each one's part of the whole time.
std::vector<double> share_the_card(std::span<const OrderedLaunch> launches);

}  // namespace counted
