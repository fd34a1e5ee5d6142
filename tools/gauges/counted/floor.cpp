#include "counted/floor.hpp"

#include <algorithm>

namespace counted {
namespace {

// Of a multiprocessor.
constexpr int max_blocks = 32;
constexpr int max_threads = 2048;
constexpr int register_count = 65536;
constexpr std::size_t shared_memory = std::size_t{228} << 10U;
constexpr std::size_t shared_bytes_reserved_for_block = 1024;
/// With fewer threads than these it cannot hide its latencies, and slows in proportion.
constexpr double threads_for_peak_flops = 256;
constexpr double threads_for_peak_bytes = 512;

double flop_seconds(const convoy::CudaCost& cost) {
  return cost.flops / h100::flops + cost.tensor_flops / h100::tensor_flops;
}

double byte_seconds(const convoy::CudaCost& cost) { return cost.bytes / h100::bytes; }

}  // namespace

int Resources::resident_blocks() const {
  const int allotted_registers = (registers + 7) / 8 * 8;
  const auto by_shared = shared_memory / (shared_bytes + shared_bytes_reserved_for_block);
  return std::max(1, std::min({max_blocks, max_threads / threads, static_cast<int>(by_shared),
                               register_count / (threads * allotted_registers)}));
}

void LaunchFloor::add_task(const convoy::CudaCost& cost, std::uint64_t blocks, bool follows) {
  const int threads = resources_.threads / resources_.chains_per_block;
  const auto slowdown = [&](double needed) { return std::max(needed / threads, 1.0); };
  const double all_blocks =
      multiprocessors_ * std::max(flop_seconds(cost) * slowdown(threads_for_peak_flops),
                                  byte_seconds(cost) * slowdown(threads_for_peak_bytes));
  add(cost_, cost);
  ++tasks_;
  if (!follows) teams_ += blocks;
  block_seconds_ += all_blocks / resources_.chains_per_block;
  chain_ = (follows ? chain_ : 0) + all_blocks / static_cast<double>(std::max(blocks, 1UL));
  slowest_ = std::max(slowest_, chain_);
}

double LaunchFloor::card_seconds() const {
  return std::max({flop_seconds(cost_), byte_seconds(cost_),
                   block_seconds_ / (multiprocessors_ * resources_.resident_blocks())});
}

double LaunchFloor::seconds() const { return std::max(card_seconds(), slowest_); }

Bound LaunchFloor::bound() const {
  const double nearly_all = 0.999 * seconds();
  if (flop_seconds(cost_) > nearly_all) return Bound::flops;
  if (byte_seconds(cost_) > nearly_all) return Bound::bytes;
  return card_seconds() > slowest_ ? Bound::occupancy : Bound::slowest_block;
}

std::vector<double> share_the_card(std::span<const OrderedLaunch> launches) {
  struct Running {
    std::uint32_t number;
    double seconds_left;
    double demand;  // The part of the card that it needs to go at full speed.
  };
  std::vector<Running> running;
  const auto start = [&](std::uint32_t number) {
    const LaunchFloor& floor = launches[number].floor;
    const double alone = h100::launch_seconds + floor.seconds();
    running.push_back({number, alone, (h100::launch_seconds + floor.card_seconds()) / alone});
  };
  std::vector<std::vector<std::uint32_t>> successors(launches.size());
  std::vector<std::size_t> waits_for(launches.size());
  for (std::uint32_t number = 0; number < launches.size(); ++number) {
    for (const std::uint32_t earlier : launches[number].after)
      successors[earlier].push_back(number);
    waits_for[number] = launches[number].after.size();
    if (waits_for[number] == 0) start(number);
  }

  std::vector<double> seconds(launches.size());
  while (!running.empty()) {
    const auto first = std::ranges::min_element(running, {}, &Running::seconds_left);
    const Running ending = *first;
    double demand = 0;
    for (const Running& launch : running) demand += launch.demand;
    const double elapsed = ending.seconds_left * std::max(demand, 1.0);
    for (Running& launch : running) {
      seconds[launch.number] += elapsed * launch.demand / demand;
      launch.seconds_left -= ending.seconds_left;
    }
    running.erase(first);
    for (const std::uint32_t next : successors[ending.number]) {
      if (--waits_for[next] == 0) start(next);
    }
  }
  return seconds;
}

}  // namespace counted
