#include "aggregation/collector.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "graph/window.hpp"

namespace convoy::detail {
namespace {

constexpr const char* nothing_ready = "no task was ready";
constexpr const char* time_limit = "time limit";
constexpr const char* urgent = "urgent";

}  // namespace

Collector::Collector(const TaskGraph& graph, const Prioritizer& prioritizer, const Machine& machine,
                     const BatchLimits& limits, const MachineCosts& costs, Executor& executor)
    : graph_(graph),
      machine_(machine),
      limits_(limits),
      costs_(costs),
      executor_(executor),
      prioritizer_(prioritizer),
      placement_(graph, machine, costs),
      for_cores_(graph, prioritizer_, limits.temporary_bytes),
      progress_(graph.size()),
      seconds_left_per_worker_(prioritizer_.work() / std::max(machine.cpu_workers, 1)) {
  if (machine.gpus > 0) for_gpus_.emplace(graph, prioritizer_, limits.temporary_bytes);
}

void Collector::collect_all() {
  const std::vector<TaskId> ends = section_ends();
  // A task of a later section also waits for that to open.
  for (TaskId task = 0; task < graph_.size(); ++task) {
    progress_[task].waits_for = static_cast<std::uint32_t>(graph_.predecessors(task).size()) +
                                (task < ends.front() ? 0 : 1);
    if (progress_[task].waits_for == 0) admit(task);
  }
  collect_section();
  for (std::size_t section = 1; section < ends.size(); ++section) {
    for (TaskId task = ends[section - 1]; task < ends[section]; ++task) {
      if (--progress_[task].waits_for == 0) admit(task);
    }
    collect_section();
  }
}

/// With GPUs, a window does not end at the budget for temporaries. So that the cores still keep to
/// it, they run ahead only within a section, in which they fill no more than a window would.
std::vector<TaskId> Collector::section_ends() const {
  std::vector<TaskId> ends;
  const Window& window = Window::of(graph_);
  Store& store = window.store();
  std::size_t bytes = 0;
  for (TaskId task = 0; for_gpus_ && task < graph_.size(); ++task) {
    if (placement_.of(task) != WorkerClass::cpu) continue;
    if (bytes >= limits_.temporary_bytes / 2) {
      ends.push_back(task);
      bytes = 0;
    }
    for (const Use use : window.uses(task)) {
      if (use.mode() == Mode::write && store.entries()[use.row].temporary)
        bytes += store.bytes_of_temporary(use.row);
    }
  }
  ends.push_back(graph_.size());
  return ends;
}

void Collector::collect_section() {
  while (!for_cores_.empty() || (for_gpus_ && !for_gpus_->empty())) {
    fed_by_several_ = ++batch_number_;
    collect_for_gpus();
    collect_for_cores();
    for (const TaskId task : next_round_) admit(task);
    next_round_.clear();
  }
}

double Collector::shortest_batch() const {
  const double usual = limits_.min_cpu_seconds;
  // A short window does not go through StarPU, and so its batches cost less.
  return machine_.gpus > 0 ? usual : std::clamp(prioritizer_.work() / 4, usual / 4, usual);
}

bool Collector::is_urgent(TaskId task) const {
  // A path shorter than any batch can hold nothing up.
  return prioritizer_.is_urgent(task, std::max(seconds_left_per_worker_, shortest_batch()));
}

/// For a join. Were its batch to take some of that work, the rest would wait for it.
bool Collector::precedes_much_work(TaskId task) const {
  const std::span<const TaskId> successors = graph_.successors(task);
  return machine_.cpu_workers > 1 && successors.size() > 1 &&
         seconds_of(successors) > 2 * shortest_batch();
}

double Collector::seconds_of(std::span<const TaskId> tasks) const {
  double seconds = 0;
  for (const TaskId task : tasks) seconds += graph_[task].seconds;
  return seconds;
}

inline void Collector::admit(TaskId task) {
  const bool on_cuda = for_gpus_ && placement_.of(task) == WorkerClass::cuda;
  (on_cuda ? *for_gpus_ : for_cores_).add(task, is_urgent(task));
}

void Collector::collect_for_cores() {
  // Twice the workers, since estimates are rough and batches of a round end at different times.
  const int lanes = machine_.cpu_workers > 1 ? 2 * machine_.cpu_workers : 1;
  const double budget =
      lanes == 1 ? limits_.cpu_seconds
                 : std::clamp(for_cores_.seconds() / lanes, shortest_batch(), limits_.cpu_seconds);
  for (int lane = 0; lane < lanes && !for_cores_.empty(); ++lane) {
    ++batch_number_;
    close_batch(WorkerClass::cpu, fill_depth_first(budget));
  }
}

void Collector::collect_for_gpus() {
  if (!for_gpus_) return;
  Container& ready = *for_gpus_;
  // Less work than that would not repay a second copy of its inputs.
  const double share = ready.seconds() >= limits_.cuda_seconds
                           ? ready.seconds() / machine_.cuda_workers
                           : std::numeric_limits<double>::infinity();
  for (int left = machine_.cuda_workers - 1; left >= 0 && !ready.empty(); --left) {
    ++batch_number_;
    const char* reason = fill_by_levels(share, left);
    // Where memory cuts the batch, the order of submission leaves the fewest temporaries alive.
    std::ranges::sort(batch_);
    close_batch(WorkerClass::cuda, reason);
  }
}

/// Prefers the task just released, whose inputs are still in the cache. That yields subtrees of
/// trees, compact regions of grids, and whole runs of updates to one target.
const char* Collector::fill_depth_first(double budget) {
  const std::size_t waiting_before = next_round_.size();
  const bool starts_urgent = for_cores_.has_urgent();
  const char* why_empty = nothing_ready;
  const auto fits = [&](TaskId task, double limit) {
    return batch_.empty() || batch_seconds_ + graph_[task].seconds <= limit;
  };
  for (;;) {
    if (released_.empty()) {
      if (for_cores_.empty()) return why_empty;
      // An urgent task's successors start only when its batch ends, so it takes little filling.
      const bool is_filling = starts_urgent && !for_cores_.has_urgent();
      const TaskId task = for_cores_.next();
      if (!fits(task, is_filling ? shortest_batch() : budget))
        return is_filling ? urgent : why_full(task, limits_.cpu_seconds);
      for_cores_.pop();
      take(task, WorkerClass::cpu);
      continue;
    }
    const TaskId task = released_.back();
    // Following a chain keeps nobody else waiting.
    const bool is_chain = released_.size() == 1 && next_round_.size() == waiting_before;
    if (fits(task, is_chain ? limits_.cpu_seconds : budget)) {
      released_.pop_back();
      take(task, WorkerClass::cpu);
    } else if (graph_[task].seconds > budget / 2 && !is_urgent(task)) {
      released_.pop_back();
      next_round_.push_back(task);
      why_empty = why_full(task, limits_.cpu_seconds);
    } else {
      return why_full(task, limits_.cpu_seconds);
    }
  }
}

/// Takes a share of the ready tasks, from all slabs, and then level after level of what follows.
const char* Collector::fill_by_levels(double share, int workers_left) {
  Container& ready = *for_gpus_;  // NOLINT(bugprone-unchecked-optional-access): the caller did
  // Sharing out fewer blocks than fill one GPU would only add copies.
  const double filling_blocks = 8.0 * machine_.multiprocessors;
  double blocks = 0;
  double output_start = 0;
  const auto has_its_share = [&](TaskId next) {
    if (workers_left == 0 || batch_.empty()) return false;
    const std::uint32_t output = graph_.shared_output(batch_.back());
    if (output != 0 && output == graph_.shared_output(next)) return false;
    // The next output's tasks, which cannot be parted either, may take as long as this one's.
    const double latest = batch_seconds_ - std::exchange(output_start, batch_seconds_);
    return blocks >= filling_blocks && batch_seconds_ + (output != 0 ? latest : 0) > share;
  };
  std::size_t deferred = next_round_.size();
  while (!ready.empty() && !has_its_share(ready.next())) {
    const TaskId task = ready.next();
    ready.pop();
    blocks += static_cast<double>(graph_[task].blocks) /
              Window::of(graph_).header(task).kind->cuda->tasks_per_block;
    take(task, WorkerClass::cuda);
  }

  // After joins alone, the next round shares out what follows them.
  if (machine_.cuda_workers > 1 && batch_seconds_ == 0 &&
      seconds_of(released_) >= limits_.cuda_seconds)
    return nothing_ready;

  // Ending the batch helps only a GPU that has no share, or cores that wait for its results.
  bool keeps_waiting = workers_left > 0 && ready.empty();
  double seconds = 0;
  std::size_t timed = 0;
  const auto has_time_left = [&] {
    for (; !keeps_waiting && deferred < next_round_.size(); ++deferred)
      keeps_waiting = placement_.of(next_round_[deferred]) == WorkerClass::cpu;
    for (; keeps_waiting && timed < batch_.size(); ++timed)
      seconds += costs_.card_seconds(graph_.cuda_cost(batch_[timed]));
    return !(seconds >= limits_.cuda_seconds);
  };
  std::ptrdiff_t taken = 0;
  while (taken < std::ssize(released_) && has_time_left())
    take(released_[taken++], WorkerClass::cuda);
  released_.erase(released_.begin(), released_.begin() + taken);
  if (!ready.empty()) return shared_out;
  return released_.empty() ? nothing_ready : time_limit;
}

const char* Collector::why_full(TaskId next, double limit) const {
  return batch_seconds_ + graph_[next].seconds > limit ? time_limit : shared_out;
}

inline void Collector::take(TaskId task, WorkerClass where) {
  batch_.push_back(task);
  batch_seconds_ += graph_[task].seconds;
  batch_urgency_ = std::max(batch_urgency_, prioritizer_.path_to_end(task));
  const bool ends_here =
      graph_[task].seconds == 0 && where == WorkerClass::cpu && precedes_much_work(task);
  // Backwards, so that the earliest submitted ends on top.
  for (const TaskId after : std::views::reverse(graph_.successors(task))) {
    Progress& progress = progress_[after];
    const bool ours_alone = progress.fed_by < fed_by_several_ || progress.fed_by == batch_number_;
    progress.fed_by = ours_alone ? batch_number_ : fed_by_several_;
    if (--progress.waits_for > 0) continue;
    const bool can_join = ours_alone && !ends_here && placement_.of(after) == where;
    (can_join ? released_ : next_round_).push_back(after);
  }
}

void Collector::close_batch(WorkerClass where, const char* reason) {
  executor_.run(batch_, where, batch_urgency_, reason);
  next_round_.insert(next_round_.end(), released_.begin(), released_.end());
  seconds_left_per_worker_ -= batch_seconds_ / std::max(machine_.cpu_workers, 1);
  released_.clear();
  batch_.clear();
  batch_seconds_ = 0;
  batch_urgency_ = 0;
}

}  // namespace convoy::detail
