#include "starpu/dispatcher.hpp"

#include <starpu.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "core/spin.hpp"
#include "starpu/pausing.hpp"
#include "trace/activity.hpp"
#include "trace/gpu_counts.hpp"

namespace convoy::detail {
namespace {

constexpr std::size_t max_jobs = 16384;
constexpr std::uint64_t max_windows_in_flight = 8;
/// A user's priority outranks any order among batches; 100 of these still fit an int.
constexpr std::int64_t priority_step = 1 << 23;

void describe_in_trace(const Batch& batch, const Machine& machine, TraceNode& node) {
  using Type = TraceNode::Type;
  if (const std::optional<Transfer> transfer = batch.transfer) {
    node.type = transfer->sends ? Type::send : Type::receive;
    node.worker = transfer->peer;
    node.message_bytes = transfer->bytes_of(*batch.slabs.front().slab);
    return;
  }
  node.type = Type::batch;
  node.kinds = batch.shares;
  node.closed_because = batch.closed_because;
  node.launches = batch.cuda.operations.size();
  for (const CudaOperation& operation : batch.cuda.operations) {
    const float fill =
        static_cast<float>(operation.blocks) / static_cast<float>(machine.multiprocessors);
    node.fill +=
        (operation.is_library_call ? 1 : std::min(fill, 1.F)) / static_cast<float>(node.launches);
  }
}

}  // namespace

Dispatcher::Dispatcher(Settings& settings, const Binding& binding)
    : settings_(settings),
      residency_(jobs_, session_),
      session_(settings, binding),
      cuda_groups_(jobs_, machine(), settings.fuse),
      held_(settings, session_, crew_, jobs_, failure_,
            std::bind_front(&Dispatcher::submit_held, this)) {
  settings.fit_to(machine());
  if (session_.has_workers()) running_gpu_counts = {};
  if (machine().gpus > 0) jobs_.spin_before_sleeping(spin_for_gpu);
#ifdef CONVOY_WITH_CUDA
  if (machine().gpus > 0) cuda_runner_ = make_cuda_runner(failure_, starpu_worker_get_count());
#endif
}

Dispatcher::~Dispatcher() {
  wait_for_all();
  crew_.dismiss();
  if (machine().gpus > 0) session_.resume();
  residency_.release_work_buffers();
}

void Dispatcher::connect(const World& world) {
  session_.resume();
  failure_.set_rank(world.rank());
  messenger_ = make_messenger(world, failure_);
  session_.pause();
}

void Dispatcher::disconnect() {
  session_.resume();
  messenger_.reset();
  session_.pause();
}

bool Dispatcher::holds_jobs() const {
  return is_for_own_cores() && (settings_.lets_caller_run() || session_.may_lack_workers());
}

void Dispatcher::throttle() {
  // Each wait frees a quarter, so that this thread seldom takes a core from the workers.
  jobs_.forget_complete();
  const auto max_streamed_tasks = max_windows_in_flight * settings_.window_tasks;
  while (jobs_.end() - jobs_.begin() >= max_jobs || jobs_.streamed_tasks() > max_streamed_tasks) {
    held_.start();
    jobs_.wait_for_all_before(jobs_.begin() + (jobs_.end() - jobs_.begin() + 3) / 4);
  }
  // Batches are launched in about the order of submission, so what is not retired is what a
  // serial run would hold too.
  if (const std::size_t budget = settings_.temporary_bytes(); residency_.retired_bytes() > budget) {
    held_.start();
    jobs_.wait_until([&] { return residency_.retired_bytes() <= budget / 4 * 3; });
  }
}

void Dispatcher::launch(const std::shared_ptr<Batch>& batch) { launch(batch, false, std::nullopt); }

void Dispatcher::replay(const Recording& recording) {
  if (recording.batches.empty()) return;
  const Activity launching(Doing::planning, "replay");
  held_.note_return();
  std::vector<BatchId> earlier;
  for (const auto& [slab, side] : recording.slabs) {
    Buffer& buffer = *slab->buffer;
    earlier.insert(earlier.end(), buffer.users.begin(), buffer.users.end());
    if (buffer.barrier) earlier.push_back(*buffer.barrier);
  }
  if (Tracer::active() == nullptr)
    std::erase_if(earlier, [this](BatchId id) { return jobs_.is_complete(id); });
  const std::optional<BatchId> start =
      earlier.empty() ? std::nullopt : std::optional(join(std::move(earlier)));
  std::vector<BatchId> own(recording.batches.size());
  std::iota(own.begin(), own.end(), jobs_.end());
  for (const std::shared_ptr<Batch>& batch : recording.batches) launch(batch, true, start);
  const BatchId end = join(std::move(own));
  for (const auto& [slab, side] : recording.slabs) {
    slab->buffer->users.clear();
    slab->buffer->barrier = end;
    slab->planned_side = side;
  }
  held_.end_replay();
}

void Dispatcher::launch(const std::shared_ptr<Batch>& batch, bool recorded,
                        std::optional<BatchId> root_after) {
  if (!holds_jobs()) session_.resume();
  // Two ranks that each paused halfway through an exchange would wait for one another.
  if (!batch->transfer) throttle();
  if (jobs_.all_complete()) epoch_ = jobs_.end();

  const BatchId id = jobs_.end();
  std::vector<BatchId> after;
  if (batch->predecessors.empty() && root_after) after.push_back(*root_after);
  for (const std::uint32_t distance : batch->predecessors) after.push_back(id - distance);

  if (!recorded) {  // A replay orders itself as a whole.
    for (const Batch::SlabUse& use : batch->slabs) {
      Buffer& buffer = residency_.buffer_of(*use.slab);
      if (buffer.barrier) after.push_back(*buffer.barrier);
      add_user(buffer, id);
    }
  }

  Job& job = new_job(recorded ? 0 : batch->records, batch->seconds);
  job.batch = batch;
  if (const std::optional<Transfer> transfer = batch->transfer) {
    give_task(job);
    starpu_task* trigger = prepare_message(job, *transfer);
    settle_order(job, after, recorded);
    cuda_groups_.pass(job, after);
    jobs_.submit(trigger, after);
  } else {
    launch_tasks(job, id, after, recorded);
  }
  for (const std::shared_ptr<Slab>& slab : batch->retires) residency_.retire(*slab);
}

void Dispatcher::launch_tasks(Job& job, BatchId id, std::vector<BatchId>& after, bool recorded) {
  const Batch& batch = *job.batch;
  const bool is_for_core = batch.where == WorkerClass::cpu;
  const bool is_for_gpu = !batch.cuda.operations.empty();  // With neither, it only orders others.
  statistics_.tasks += batch.tasks;
  ++statistics_.batches;
  statistics_.cuda_tasks += is_for_core ? 0 : batch.tasks;
  statistics_.launches += batch.cuda.operations.size();

  HandleList handles;
  if (is_for_core || is_for_gpu) handles = residency_.add_operands(job, id, after);
  settle_order(job, after, recorded);
  if (holds_jobs()) return held_.add(job, std::move(after));
  give_task(job);
  starpu_task* first = job.task;
  if (!is_for_gpu) {
    cuda_groups_.pass(job, after);
    if (is_for_core) give_codelet(job, id);
    handles.attach_to(*job.task);
  } else if (!cuda_groups_.join(job, handles, after)) {
    give_codelet(job, id);
    job.round = batch.is_next_share ? round_ : ++round_;
    first = cuda_groups_.lead(job, id, std::move(handles), after);
  }
  jobs_.submit(first, after);
}

void Dispatcher::add_user(Buffer& buffer, BatchId id) {
  std::vector<BatchId>& users = buffer.users;
  if (users.size() >= 64 && users[users.size() / 2] < jobs_.begin())
    users.erase(users.begin(), users.begin() + std::ssize(users) / 2);
  users.push_back(id);
}

starpu_task* Dispatcher::prepare_message(Job& job, Transfer transfer) {
  Slab& slab = *job.batch->slabs.front().slab;
  residency_.buffer_of(slab).is_unwritten = false;
  job.operands.push_back({slab.buffer});
  if (transfer.sends) {
    ++statistics_.messages;
    if (!transfer.is_counted) statistics_.bytes_sent += transfer.bytes_of(slab);
  }
  return messenger_->prepare(job, transfer);
}

void Dispatcher::carry(std::span<const HostMessage> messages) {
  if (messages.empty()) return;
  const Activity meeting(Doing::meeting, "exchange values with other ranks");
  for (const HostMessage& message : messages) {
    statistics_.messages += message.sends ? 1 : 0;
    statistics_.bytes_sent += message.sends ? message.memory.size() : 0;
  }
  session_.resume();
  messenger_->carry(messages);
  pause_if_idle();
}

void Dispatcher::give_codelet(Job& job, BatchId id) {
  const Batch& batch = *job.batch;
  starpu_task* task = job.task;
  task->cl = codelets_.of(batch);
  task->cl_arg = &job;
  const auto order = static_cast<std::int64_t>(id - epoch_) + batch.urgency_shift;
  task->priority = static_cast<int>(batch.priority * priority_step -
                                    std::clamp(order, 1 - priority_step / 2, priority_step / 2));
}

Job& Dispatcher::new_job(std::uint32_t streamed_tasks, double seconds) {
  Job& job = jobs_.add(streamed_tasks, seconds);
  job.dispatcher = this;
  return job;
}

void Dispatcher::submit_held(Job& job, BatchId id, std::span<const BatchId> after) {
  give_task(job);
  if (job.batch) give_codelet(job, id);
  jobs_.submit(job.task, after);
}

void Dispatcher::give_task(Job& job) {
  starpu_task* task = job.task = Jobs::new_task();
  if (!job.batch) task->name = "join";
  task->sequential_consistency = 0;
  task->epilogue_callback_arg = task->callback_arg = &job;
  task->epilogue_callback_func = [](void* argument) {
    auto& ended = *static_cast<Job*>(argument);
    if (ended.group) ended.dispatcher->cuda_runner().finish(ended.group->runs);
    ended.dispatcher->jobs_.note_run(ended);
  };
  task->callback_func = [](void* argument) {
    auto& completed = *static_cast<Job*>(argument);
    completed.dispatcher->jobs_.complete(completed);
  };
}

void Dispatcher::settle_order(Job& job, std::vector<BatchId>& after, bool recorded) const {
  std::ranges::sort(after);
  after.erase(std::ranges::unique(after).begin(), after.end());
  if (Tracer::active() == nullptr) return;
  job.traced = Tracer::active()->add_job(TraceNode::Type::join, after);
  if (job.traced == nullptr || !job.batch) return;
  job.traced->is_replay = recorded;
  if (job.batch->traced_window)
    Tracer::active()->add_window(job.batch->traced_window, jobs_.begin());
  describe_in_trace(*job.batch, machine(), *job.traced);
}

BatchId Dispatcher::join(std::vector<BatchId> after) {
  Job& job = new_job(0, 0);
  settle_order(job, after, false);
  if (holds_jobs()) {
    held_.add(job, std::move(after));
  } else {
    session_.resume();
    give_task(job);
    cuda_groups_.pass(job, after);
    jobs_.submit(job.task, after);
  }
  return jobs_.end() - 1;
}

void Dispatcher::fence(std::span<const std::shared_ptr<Slab>> slabs) {
  if (jobs_.all_complete()) {
    if (Tracer* tracer = Tracer::active()) tracer->waited_for_all();
    return;
  }
  for (const std::shared_ptr<Slab>& slab : slabs) {
    if (!slab || !slab->buffer) continue;
    Buffer& buffer = *slab->buffer;
    std::vector<BatchId> earlier = std::exchange(buffer.users, {});
    std::erase_if(earlier, [this](BatchId id) { return jobs_.is_complete(id); });
    if (earlier.empty()) continue;
    buffer.barrier = join(std::move(earlier));  // They all follow the one before.
  }
}

void Dispatcher::wait_for_all() {
  held_.await_all();
  jobs_.wait_for_all_before(jobs_.end());
  if (Tracer* tracer = Tracer::active()) tracer->waited_for_all();
  residency_.count_wait_for_all();
  residency_.trim(settings_.temporary_bytes());
}

void Dispatcher::wait_for(const std::vector<BatchId>& jobs) {
  const auto is_complete = [this](BatchId id) { return jobs_.is_complete(id); };
  if (held_.size() > 0 && !std::ranges::all_of(jobs, is_complete)) held_.await(jobs);
  jobs_.wait_for(jobs);
  if (Tracer* tracer = Tracer::active()) tracer->waited_for(jobs);
}

void Dispatcher::wait_for_users(const Buffer& buffer) {
  std::vector<BatchId> users = buffer.users;
  if (buffer.barrier) users.push_back(*buffer.barrier);
  wait_for(users);
}

bool Dispatcher::access(Slab& slab, std::vector<BatchId> conflicts, bool writes,
                        const std::function<void(std::byte*)>& use) {
  Buffer& buffer = residency_.buffer_of(slab);
  if (const auto barrier = std::exchange(buffer.barrier, std::nullopt))
    conflicts.push_back(*barrier);
  held_.await(conflicts);
  wait_for(conflicts);
  if (failure_.stops_bodies()) return false;
  residency_.use_on_host(slab, writes, use);
  return true;
}

void Dispatcher::release(std::span<const std::shared_ptr<Slab>> slabs) {
  std::vector<Buffer*> buffers;
  buffers.reserve(slabs.size());
  for (const std::shared_ptr<Slab>& slab : slabs)
    wait_for_users(*buffers.emplace_back(slab->buffer.get()));
  residency_.release(buffers);
  for (const std::shared_ptr<Slab>& slab : slabs) slab->buffer.reset();
}

void Dispatcher::release(const Recording& recording) {
  for (const std::shared_ptr<Batch>& batch : recording.batches) {
    if (!batch->resident) continue;
    session_.resume();  // It also gives this thread a GPU of ours.
    if (batch->has_resident_program())
      residency_.release(std::array{batch->resident->program.get()});
    batch->resident.reset();
  }
}

Statistics Dispatcher::statistics() const {
  Statistics statistics = statistics_;
  if (messenger_) statistics.bytes_sent += messenger_->counted_bytes();
  if (machine().gpus > 0) statistics.gpu = gpu_counts();
  return statistics;
}

bool Dispatcher::resume() {
  crew_.dismiss();
  session_.resume();
  held_.start();
  return session_.has_workers();
}

void Dispatcher::on_fork(std::function<void()> if_stranded) {
  session_.on_fork([this, if_stranded = std::move(if_stranded)] {
    Tracer::deactivate();
    jobs_.abandon_tasks();
    if (!is_for_own_cores() || jobs_.unfinished() > held_.size()) if_stranded();
  });
}

void Dispatcher::halt() { halt_workers(); }

void Dispatcher::pause_if_idle() {
  const std::size_t held = held_.size();
  if (jobs_.unfinished() == held || jobs_.settled_unfinished() == held) session_.pause();
}

}  // namespace convoy::detail
