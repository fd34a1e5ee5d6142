// Fills batches from the ready tasks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "aggregation/container.hpp"
#include "aggregation/placement.hpp"
#include "aggregation/prioritizer.hpp"

namespace convoy::detail {

/// Why a batch was closed. For a GPU's, it asks that the next go to another worker.
inline constexpr char shared_out[] = "shared among workers";

struct BatchLimits {
  double cpu_seconds;
  double min_cpu_seconds;  // Where a batch is cut short to share the work.
  double cuda_seconds;  // Of a GPU's time, and only for a batch that keeps other workers waiting.
  std::size_t temporary_bytes;
  std::size_t window_tasks;
};

/// Works in rounds. The batches of one round never depend on one another: a batch takes ready
/// tasks and those that it alone releases, and a task that needs two of the round's batches waits
/// for the next round. So the batches are acyclic, and keep as many workers busy as a round has.
class Collector {
 public:
  Collector(const TaskGraph& graph, const Prioritizer& prioritizer, const Machine& machine,
            const BatchLimits& limits, const MachineCosts& costs, Executor& executor);

  void collect_all();

 private:
  struct Progress {
    std::uint32_t waits_for;  // Predecessors not yet in a batch.
    std::uint32_t fed_by;     // The latest batch with a predecessor, or `fed_by_several_`.
  };

  std::vector<TaskId> section_ends() const;
  void collect_section();
  void collect_for_cores();
  void collect_for_gpus();
  /// These return why they stopped.
  const char* fill_depth_first(double budget);
  const char* fill_by_levels(double share, int workers_left);
  const char* why_full(TaskId next, double limit) const;
  void take(TaskId task, WorkerClass where);
  void close_batch(WorkerClass where, const char* reason);
  void admit(TaskId task);
  bool is_urgent(TaskId task) const;
  bool precedes_much_work(TaskId task) const;
  double seconds_of(std::span<const TaskId> tasks) const;
  double shortest_batch() const;

  const TaskGraph& graph_;
  const Machine& machine_;
  const BatchLimits& limits_;
  const MachineCosts& costs_;
  Executor& executor_;
  const Prioritizer& prioritizer_;
  Placement placement_;
  Container for_cores_;
  std::optional<Container> for_gpus_;
  std::vector<Progress> progress_;
  double seconds_left_per_worker_;

  /// Takes the number just below the round's batches.
  std::uint32_t fed_by_several_ = 0;
  std::vector<TaskId> next_round_;

  std::uint32_t batch_number_ = 0;
  std::vector<TaskId> batch_;
  std::vector<TaskId> released_;  // Ready for this batch alone.
  double batch_seconds_ = 0;
  float batch_urgency_ = 0;
};

}  // namespace convoy::detail
