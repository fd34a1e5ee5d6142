#include "simulate/ranks/batch_time.hpp"

#include "gauges/counted/floor.hpp"
#include "simulate/ranks/batch_tasks.hpp"

namespace convoy::simulation {
namespace {

using namespace detail;
namespace h100 = counted::h100;

CudaCost declared_cost(const RecordHeader& header, bool is_library_call) {
  if (header.kind->cuda->cost != nullptr) return header.kind->cuda->cost(header.record());
  const Cost cost = header.kind->measure(header.record()).cost;
  if (is_library_call) return {.bytes = cost.bytes, .tensor_flops = cost.flops};
  return {.flops = cost.flops, .bytes = cost.bytes};
}

/// The work that takes an H100 as long as this takes the cluster's card.
CudaCost on_h100(const CudaCost& cost, const Cluster& cluster) {
  return {cost.flops * h100::flops / cluster.gpu_flops,
          cost.bytes * h100::bytes / cluster.gpu_bytes,
          cost.tensor_flops * h100::tensor_flops / cluster.tensor_flops};
}

/// A library is taken to give a block to each 64 × 64 tile of the largest operand.
std::uint64_t library_blocks(const RecordHeader& header) {
  std::uint64_t most = 1;
  for (const Operand& operand : header.operands()) {
    if (operand.slab == list_marker) continue;
    most = std::max<std::uint64_t>(
        most, static_cast<std::uint64_t>(operand.rows) * operand.cols / (std::uint64_t{64} * 64));
  }
  return most;
}

counted::LaunchFloor floor_of(const Batch& batch, const CudaOperation& operation,
                              const Cluster& cluster) {
  const CudaBody& body = *operation.body;
  counted::LaunchFloor floor(
      operation.is_library_call
          ? counted::library_resources
          : counted::Resources{body.threads,
                               body.max_registers > 0 ? body.max_registers
                                                      : counted::default_registers,
                               operation.shared_bytes, body.tasks_per_block},
      cluster.gpu_multiprocessors);
  for_tasks_of_launch(
      batch, operation, [&](const RecordHeader& header, std::uint32_t blocks, bool follows) {
        floor.add_task(on_h100(declared_cost(header, operation.is_library_call), cluster),
                       operation.is_library_call ? library_blocks(header) : blocks, follows);
      });
  return floor;
}

double gpu_floor(const Batch& batch, const Cluster& cluster) {
  std::vector<counted::OrderedLaunch> launches;
  std::array<std::optional<std::uint32_t>, stream_count> tails;
  for (const CudaOperation& operation : batch.cuda.operations) {
    std::vector<std::uint32_t> after = operation.awaits;
    const auto number = static_cast<std::uint32_t>(launches.size());
    if (const auto tail = std::exchange(tails.at(operation.stream), number)) after.push_back(*tail);
    launches.push_back({floor_of(batch, operation, cluster), std::move(after)});
  }
  // Its program goes up, and its status comes back.
  double seconds = 2 * h100::launch_seconds +
                   static_cast<double>(batch.work_layout().uploaded) / cluster.copy_bytes;
  for (const double part : counted::share_the_card(launches)) seconds += part;
  return seconds;
}

}  // namespace

MachineCosts costs_of(const Cluster& cluster) {
  MachineCosts costs{.gpu_flops = cluster.gpu_flops,
                     .tensor_flops = cluster.tensor_flops,
                     .gpu_bytes = cluster.gpu_bytes,
                     .multiprocessors = static_cast<double>(cluster.gpu_multiprocessors),
                     .copy_bytes = cluster.copy_bytes};
  costs.core_flops *= cluster.core_speed;
  costs.core_bytes *= cluster.core_speed;
  return costs;
}

double seconds_of(const Batch& batch, const Cluster& cluster) {
  if (batch.where == WorkerClass::cpu)
    return cluster.floor_factor * batch.seconds / cluster.core_speed;
  return batch.cuda.operations.empty() ? 0 : cluster.floor_factor * gpu_floor(batch, cluster);
}

double clearing_seconds(const Buffer& buffer, const Cluster& cluster) {
  return cluster.floor_factor *
         (h100::launch_seconds + static_cast<double>(buffer.bytes()) / cluster.gpu_bytes);
}

/// A core first copies the program's own memory, which is not pinned.
double copy_seconds(const Buffer& buffer, const Cluster& cluster) {
  const bool is_pinned = buffer.is_temporary() || buffer.block() != nullptr;
  const double rate =
      is_pinned ? cluster.copy_bytes : std::min(cluster.copy_bytes, costs_of(cluster).core_bytes);
  return h100::launch_seconds + h100::wait_seconds + static_cast<double>(buffer.bytes()) / rate;
}

float fill_of(const Batch& batch, const Cluster& cluster) {
  float sum = 0;
  for (const CudaOperation& operation : batch.cuda.operations) {
    const float fill =
        static_cast<float>(operation.blocks) / static_cast<float>(cluster.gpu_multiprocessors);
    sum += operation.is_library_call ? 1 : std::min(fill, 1.F);
  }
  return sum / static_cast<float>(std::max<std::size_t>(batch.cuda.operations.size(), 1));
}

std::vector<KindLoad> kinds_of(const Batch& batch, const Cluster& cluster, PlanWriter& names) {
  const MachineCosts costs = costs_of(cluster);
  std::vector<KindLoad> kinds;
  for_tasks_of(batch, [&](const RecordHeader& header) {
    const NameId name = names.name(header.kind->name);
    auto kind = std::ranges::find(kinds, name, &KindLoad::name);
    if (kind == kinds.end()) kind = kinds.insert(kind, {name});
    const Cost cost = header.kind->measure(header.record()).cost;
    ++kind->tasks;
    kind->flops += cost.flops;
    kind->bytes += cost.bytes;
    kind->seconds += batch.where == WorkerClass::cpu
                         ? costs.seconds_on_core(cost)
                         : core_seconds_per_task + costs.card_seconds(declared_cost(header, false));
  });
  return kinds;
}

}  // namespace convoy::simulation
