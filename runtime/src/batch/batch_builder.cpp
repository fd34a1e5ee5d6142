#include "batch/batch_builder.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <string>

#include "aggregation/collector.hpp"
#include "core/settings.hpp"
#include "trace/tracer.hpp"

namespace convoy::detail {
namespace {

constexpr BatchId unplaced = std::numeric_limits<BatchId>::max();
constexpr BatchId claimed = unplaced - 1;
/// Offsets into a GPU batch's program are 32-bit.
constexpr std::size_t max_record_bytes = std::size_t{1} << 30U;

}  // namespace

BatchBuilder::BatchBuilder(const Window& window, const TaskGraph& graph, Store& store,
                           const Machine& machine, BatchId first, Estimates* estimates)
    : window_(window),
      graph_(graph),
      store_(store),
      estimates_(estimates),
      cuda_capacity_(cuda_batch_capacity(machine)),
      first_(first),
      tasks_left_(graph.size()),
      batch_of_task_(graph.size(), unplaced),
      cuda_writer_(window, graph) {}

void BatchBuilder::take(std::span<const TaskId> tasks, WorkerClass where, double urgency,
                        const char* closed_because) {
  if (std::isnan(urgency)) throw UsageError("the aggregation policy gave an urgency of NaN");
  if (closed_because == nullptr) throw UsageError("the aggregation policy gave a null reason");
  claim(tasks, where);
  tasks_left_ -= static_cast<TaskId>(tasks.size());
  // Tries that fail are wasted, so after a cut each is at most twice the batch before it.
  for (std::size_t count = tasks.size(); !tasks.empty();
       count = std::min(2 * count, tasks.size())) {
    if (where == WorkerClass::cuda) count = draft_for_gpu(tasks.first(count));
    build(tasks.first(count), where, urgency);
    tasks = tasks.subspan(count);
    Batch& batch = *batches_.back();
    batch.closed_because = tasks.empty() ? closed_because : "GPU memory";
    if (where == WorkerClass::cuda)
      batch.is_next_share = std::exchange(expects_next_share_, batch.closed_because == shared_out);
  }
}

void BatchBuilder::claim(std::span<const TaskId> tasks, WorkerClass where) {
  for (std::size_t at = 0; at < tasks.size(); ++at) {
    const TaskId task = tasks[at];
    const auto refuse = [&](const char* why) {
      for (const TaskId earlier : tasks.first(at)) batch_of_task_[earlier] = unplaced;
      const std::string kind = task < graph_.size() ? graph_.kind(task) : "?";
      throw UsageError("the aggregation policy batched task " + std::to_string(task) + " ('" +
                       kind + "') " + why);
    };
    if (task >= graph_.size()) refuse("though the graph has no such task");
    if (batch_of_task_[task] != unplaced) refuse("twice");
    if (!(where == WorkerClass::cuda ? graph_[task].on_cuda : graph_[task].on_cpu)) {
      refuse("for a class of worker that may not run it");
    }
    for (const TaskId before : graph_.predecessors(task)) {
      if (batch_of_task_[before] == unplaced) refuse("before one of its predecessors");
    }
    batch_of_task_[task] = claimed;
  }
}

/// How many could fit a GPU if their temporaries took no memory.
std::size_t BatchBuilder::count_within_slabs(std::span<const TaskId> tasks) {
  const std::uint64_t visit = store_.start_visit();
  std::size_t slab_bytes = 0;
  std::size_t record_bytes = 0;
  for (std::size_t count = 0; count < tasks.size(); ++count) {
    record_bytes += window_.header(tasks[count]).bytes;
    for (const Use use : window_.uses(tasks[count])) {
      Slab& slab = *store_.slab(use.slab());
      if (!slab.is_temporary() && std::exchange(slab.visit, visit) != visit)
        slab_bytes += slab.bytes;
    }
    if (count > 0 &&
        (slab_bytes + 2 * record_bytes > cuda_capacity_ || record_bytes > max_record_bytes))
      return count;
  }
  return tasks.size();
}

/// Drafts a batch of the first so many that fit a GPU. The arena's size shows only in a draft.
std::size_t BatchBuilder::draft_for_gpu(std::span<const TaskId> tasks) {
  std::size_t count = count_within_slabs(tasks);
  while (cuda_writer_.draft(tasks.first(count)) > cuda_capacity_ && count > 1) count /= 2;
  return count;
}

void BatchBuilder::build(std::span<const TaskId> tasks, WorkerClass where, double urgency) {
  const BatchId id = first_ + batches_.size();
  Batch& batch = *batches_.emplace_back(std::make_shared<Batch>());
  urgencies_.push_back(urgency);
  batch.where = where;
  batch.records = static_cast<std::uint32_t>(tasks.size());
  find_predecessors(tasks, id, batch);
  find_slabs(tasks, id, batch);
  if (cuda_capacity_ > 0) find_overwritten(tasks, batch);
  copy_records(tasks, batch);
  if (Tracer::active() != nullptr) sum_by_kind(tasks, batch);
  if (estimates_ != nullptr) batch.sample = estimates_->sample(window_, tasks);
  if (where == WorkerClass::cuda) cuda_writer_.finish(tasks, batch);
}

void BatchBuilder::find_predecessors(std::span<const TaskId> tasks, BatchId id, Batch& batch) {
  // A small cache drops nearly all repeats before the sort does the rest.
  std::array<BatchId, 64> recent{};
  recent.fill(id);
  const auto add = [&](BatchId other) {
    BatchId& seen = recent[other % recent.size()];
    if (seen == other) return;
    seen = other;
    if (other != id) batch.predecessors.push_back(static_cast<std::uint32_t>(id - other));
  };
  for (const TaskId task : tasks) batch_of_task_[task] = id;
  for (const TaskId task : tasks) {
    for (const TaskId before : graph_.predecessors(task)) add(batch_of_task_[before]);
    for (const BatchId earlier : window_.earlier_batches.of(task)) add(earlier);
  }
  std::ranges::sort(batch.predecessors);
  batch.predecessors.erase(std::ranges::unique(batch.predecessors).begin(),
                           batch.predecessors.end());
}

void BatchBuilder::find_slabs(std::span<const TaskId> tasks, BatchId id, Batch& batch) {
  const std::uint64_t visit = store_.start_visit();
  // Tasks repeat a few slabs and modes; the same small cache passes over those.
  std::array<std::uint32_t, 64> recent{};
  for (const TaskId task : tasks) {
    for (const Use use : window_.uses(task)) {
      std::uint32_t& seen = recent[use.slab_and_mode % recent.size()];
      if (seen == use.slab_and_mode) continue;
      if (batch.where == WorkerClass::cuda && !cuda_writer_.needs_slab(task, use)) continue;
      seen = use.slab_and_mode;
      const std::shared_ptr<Slab>& slab = store_.slab(use.slab());
      if (slab->visit != visit) {
        slab->visit = visit;
        slab->slot = static_cast<std::uint32_t>(batch.slabs.size());
        slab->planned_side = batch.where;
        slab->is_in_open_recording = window_.is_recorded();
        slab->last_planned_batch = id;
        batch.slabs.push_back({slab});
      }
      batch.slabs[slab->slot].written |= use.mode() != Mode::read;
    }
  }
}

void BatchBuilder::find_overwritten(std::span<const TaskId> tasks, Batch& batch) {
  const std::uint64_t visit = store_.start_visit();
  std::vector<std::uint32_t> written_first(batch.slabs.size());
  for (const TaskId task : tasks) {
    if (window_.task(task).only_orders) continue;
    // A task that both reads and writes a piece needs its old values.
    for (const bool writes : {false, true}) {
      for (const Use use : window_.uses(task)) {
        if ((use.mode() == Mode::write) != writes) continue;
        const PieceEntry& piece = store_.entries()[use.row];
        if (piece.temporary || !store_.notes().add(use.row, visit)) continue;
        if (writes && piece.where.rows > 0 && piece.where.cols > 0)
          ++written_first[store_.slab(use.slab())->slot];
      }
    }
  }
  for (std::size_t slot = 0; slot < batch.slabs.size(); ++slot) {
    Batch::SlabUse& use = batch.slabs[slot];
    use.overwritten = written_first[slot] > 0 && written_first[slot] == use.slab->nonempty_members;
  }
}

void BatchBuilder::copy_records(std::span<const TaskId> tasks, Batch& batch) {
  const KindInfo* kind = window_.header(tasks.front()).kind;
  bool is_mixed = false;
  TaskId longest = tasks.front();
  float longest_seconds = 0;
  std::size_t bytes = 0;
  double seconds = 0;
  int priority = std::numeric_limits<int>::min();
  std::uint32_t scratch_bytes = 0;
  for (const TaskId task : tasks) {
    const RecordHeader& header = window_.header(task);
    is_mixed |= header.kind != kind;
    bytes += header.bytes;
    batch.tasks += window_.task(task).tasks;
    seconds += graph_[task].seconds;
    longest = graph_[task].seconds > longest_seconds ? task : longest;
    longest_seconds = std::max(longest_seconds, graph_[task].seconds);
    priority = std::max<int>(priority, graph_[task].priority);
    scratch_bytes = std::max(scratch_bytes, window_.task(task).scratch_bytes);
  }
  batch.kind = window_.header(longest).kind;
  batch.is_mixed = is_mixed;
  batch.seconds = seconds;
  batch.priority = priority;
  batch.scratch_bytes = scratch_bytes;

  batch.program.reserve(bytes);
  // Neighbours in the window are copied in one go.
  const auto* from = reinterpret_cast<const std::byte*>(&window_.header(tasks.front()));
  const std::byte* end = from;
  for (const TaskId task : tasks) {
    const RecordHeader& header = window_.header(task);
    if (const auto* start = reinterpret_cast<const std::byte*>(&header); start != end) {
      batch.program.insert(batch.program.end(), from, end);
      from = end = start;
    }
    end += header.bytes;
  }
  batch.program.insert(batch.program.end(), from, end);
}

void BatchBuilder::sum_by_kind(std::span<const TaskId> tasks, Batch& batch) const {
  // Sums over a run of one kind stay in registers.
  for (auto task = tasks.begin(); task != tasks.end();) {
    const KindInfo* kind = window_.header(*task).kind;
    auto known = std::ranges::find(batch.shares, kind->name, &KindShare::name);
    if (known == batch.shares.end()) known = batch.shares.insert(known, {kind->name});
    KindShare share = *known;
    for (; task != tasks.end() && (!batch.is_mixed || window_.header(*task).kind == kind); ++task) {
      share.tasks += window_.task(*task).tasks;
      share.estimated_seconds += graph_[*task].seconds;
      share.flops += window_.task(*task).flops;
      share.bytes += window_.task(*task).bytes;
    }
    *known = share;
  }
}

void BatchBuilder::run_the_rest() {
  for (TaskId task = 0; task < graph_.size(); ++task) {
    if (batch_of_task_[task] != unplaced) continue;
    run({&task, 1}, graph_[task].on_cpu ? WorkerClass::cpu : WorkerClass::cuda, 0,
        "left out by the policy");
  }
}

std::vector<std::shared_ptr<Batch>> BatchBuilder::finish() {
  std::vector<std::int32_t> by_urgency(batches_.size());
  std::iota(by_urgency.begin(), by_urgency.end(), 0);
  std::ranges::stable_sort(by_urgency, std::greater{}, [&](auto at) { return urgencies_[at]; });
  for (std::int32_t place = 0; place < std::ssize(by_urgency); ++place) {
    batches_[by_urgency[place]]->urgency_shift = place - by_urgency[place];
  }
  if (!batches_.empty()) batches_.back()->ends_window = true;
  return std::move(batches_);
}

}  // namespace convoy::detail
