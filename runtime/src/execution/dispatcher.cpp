#include "execution/dispatcher.hpp"

#include <starpu.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "data/sizes.hpp"

namespace convoy::detail {
namespace {

constexpr std::size_t max_flights = 16384;
constexpr std::uint64_t max_windows_in_flight = 8;
/// A user's priority outranks any order among batches; 100 of these still fit an int.
constexpr std::int64_t priority_step = 1 << 23;

/// StarPU frees these with the task.
template <class T>
T* copy_for_starpu(const std::vector<T>& items) {
  auto* copy = static_cast<T*>(std::malloc(std::span(items).size_bytes()));
  if (copy == nullptr) throw std::bad_alloc();
  std::ranges::copy(items, copy);
  return copy;
}

}  // namespace

struct Dispatcher::Submission {
  std::vector<BatchId> after;
  std::vector<starpu_data_handle_t> handles;
  std::vector<starpu_data_access_mode> modes;

  int add(starpu_data_handle_t handle, starpu_data_access_mode mode) {
    handles.push_back(handle);
    modes.push_back(mode);
    return static_cast<int>(handles.size()) - 1;
  }
};

Dispatcher::Dispatcher(Settings& settings, const Binding& binding)
    : settings_(settings), session_(settings, binding) {
  settings.fit_to(machine());
#ifdef CONVOY_WITH_CUDA
  if (machine().gpus > 0) cuda_runner_ = make_cuda_runner(failure_);
#endif
}

Dispatcher::~Dispatcher() {
  wait_for_all();
  session_.wake();
  for (const auto& [bytes, handle] : work_buffers_) starpu_data_unregister_no_coherency(handle);
}

void Dispatcher::connect(const World& world) {
  session_.wake();
  failure_.set_rank(world.rank());
  messenger_ = make_messenger(world, failure_);
  session_.rest();
}

void Dispatcher::throttle() {
  // Each wait frees a quarter, so that this thread seldom takes a core from the workers.
  flights_.forget_landed();
  const auto max_streamed_tasks = max_windows_in_flight * settings_.window_tasks;
  while (flights_.end() - flights_.begin() >= max_flights ||
         flights_.streamed_tasks() > max_streamed_tasks) {
    flights_.wait_for_all_before(flights_.begin() + (flights_.end() - flights_.begin() + 3) / 4);
  }
  // Batches are launched in about the order of submission, so what is not retired is what a
  // serial run would hold too.
  if (const std::size_t budget = settings_.temporary_bytes(); retired_bytes_ > budget) {
    flights_.wait_until([&] { return retired_bytes_ <= budget / 4 * 3; });
  }
}

void Dispatcher::launch(const std::shared_ptr<Batch>& batch, bool recorded) {
  session_.wake();
  // Two ranks that each paused halfway through an exchange would wait for one another.
  if (!batch->transfer) throttle();
  if (flights_.all_landed()) epoch_ = flights_.end();

  const BatchId id = flights_.end();
  Submission submission;
  // Any other batch follows the fence through its predecessors.
  if (batch->predecessors.empty() && fence_end_ > 0) submission.after.push_back(fence_end_ - 1);
  for (const std::uint32_t distance : batch->predecessors)
    submission.after.push_back(id - distance);

  Flight& flight = new_flight(recorded ? 0 : batch->tasks);
  flight.batch = batch;
  flight.seconds = batch->seconds;
  starpu_task* first = flight.task;
  if (const std::optional<Transfer> transfer = batch->transfer) {
    first = prepare_message(flight, *transfer);
  } else {
    flight.operands.reserve(batch->slabs.size());
    for (const Batch::SlabUse& use : batch->slabs) add_slab(use, flight, id, submission);
    if (batch->where == WorkerClass::cuda) add_cuda_buffers(flight, id, submission);
    describe_task(flight, id, submission);
    statistics_.tasks += batch->tasks;
    ++statistics_.batches;
    if (batch->where == WorkerClass::cuda) statistics_.cuda_tasks += batch->tasks;
    statistics_.launches += batch->operations.size();
  }
  for (const std::shared_ptr<Slab>& slab : batch->retires) retire(*slab);
  submit(first, submission.after);
}

starpu_task* Dispatcher::prepare_message(Flight& flight, Transfer transfer) {
  Slab& slab = *flight.batch->slabs.front().slab;
  buffer_of(slab).blank = false;
  flight.operands.push_back({slab.buffer});
  if (transfer.sends) {
    ++statistics_.messages;
    statistics_.bytes_sent += slab.bytes;
  }
  return messenger_->prepare(flight, transfer);
}

Buffer& Dispatcher::buffer_of(Slab& slab) {
  if (!slab.buffer) {
    slab.buffer = std::make_shared<Buffer>(slab.bytes, machine().gpus > 0 ? nullptr : &pool_);
  }
  return *slab.buffer;
}

/// StarPU locks a whole handle, so a slab goes without one until a GPU needs it.
void Dispatcher::add_slab(const Batch::SlabUse& use, Flight& flight, BatchId id,
                          Submission& submission) {
  Buffer& buffer = buffer_of(*use.slab);
  Flight::Operand& operand = flight.operands.emplace_back(Flight::Operand{use.slab->buffer});
  buffer.users_end = id + 1;
  if (machine().gpus == 0) return;

  if (flight.batch->where == WorkerClass::cuda) buffer.manage();
  const auto has_landed = [this](BatchId other) { return flights_.has_landed(other); };
  if (buffer.handle() == nullptr) {
    if (buffer.gate.size() == buffer.gate.capacity()) std::erase_if(buffer.gate, has_landed);
    if (use.slab->bytes > 0) buffer.gate.push_back(id);
    buffer.blank &= !use.written;
    return;
  }
  std::erase_if(buffer.gate, has_landed);
  submission.after.insert(submission.after.end(), buffer.gate.begin(), buffer.gate.end());
  buffer.host_right = Buffer::HostRight::none;
  // STARPU_W destroys a slab's other pieces, so it is only for one that holds nothing yet.
  auto mode = use.written ? STARPU_RW : STARPU_R;
  if (std::exchange(buffer.blank, false)) {
    mode = STARPU_W;
    operand.needs_zeros = !buffer.is_temporary();
    buffer.gate.push_back(id);
  }
  operand.handle = submission.add(buffer.handle(), mode);
}

void Dispatcher::add_cuda_buffers(Flight& flight, BatchId id, Submission& submission) {
  const std::size_t bytes = std::min(
      std::bit_ceil(std::max<std::size_t>(WorkLayout(*flight.batch).bytes, 4096)), max_slab_bytes);
  Buffer::Handle& work = work_buffers_[bytes];
  if (work == nullptr) {
    starpu_variable_data_register(&work, -1, 0, bytes);
    starpu_data_set_sequential_consistency_flag(work, 0);
  }
  flight.work_handle = submission.add(work, STARPU_SCRATCH);
  if (Buffer* program = flight.batch->resident_program.get()) {
    program->manage();
    program->users_end = id + 1;
    flight.program_handle = submission.add(program->handle(), STARPU_R);
  }
}

void Dispatcher::describe_task(Flight& flight, BatchId id, const Submission& submission) {
  const Batch& batch = *flight.batch;
  starpu_task* task = flight.task;
  task->cl = codelets_.of(batch);
  task->cl_arg = &flight;
  const auto order = static_cast<std::int64_t>(id - epoch_) + batch.urgency_shift;
  task->priority = static_cast<int>(batch.priority * priority_step -
                                    std::clamp(order, 1 - priority_step / 2, priority_step / 2));

  task->nbuffers = static_cast<int>(submission.handles.size());
  if (task->nbuffers > STARPU_NMAXBUFS) {
    task->dyn_handles = copy_for_starpu(submission.handles);
    task->dyn_modes = copy_for_starpu(submission.modes);
  } else {
    std::ranges::copy(submission.handles, task->handles);
    std::ranges::copy(submission.modes, task->modes);
  }
}

Flight& Dispatcher::new_flight(std::uint32_t streamed_tasks) {
  Flight& flight = flights_.add(streamed_tasks);
  flight.dispatcher = this;
  starpu_task* task = flight.task = starpu_task_create();
  task->destroy = 0;  // Later batches name it as a dependency.
  task->sequential_consistency = 0;
  task->epilogue_callback_arg = task->callback_arg = &flight;
  task->epilogue_callback_func = [](void* argument) {
    auto& ended = *static_cast<Flight*>(argument);
    if (!ended.staging.empty()) ended.dispatcher->cuda_runner().finish(ended);
    ended.dispatcher->flights_.note_run(ended);
  };
  task->callback_func = [](void* argument) {
    auto& landed = *static_cast<Flight*>(argument);
    landed.dispatcher->flights_.land(landed);
  };
  return flight;
}

void Dispatcher::submit(starpu_task* task, std::vector<BatchId>& after) {
  std::ranges::sort(after);
  after.erase(std::ranges::unique(after).begin(), after.end());
  flights_.order_after(task, after);
  // It fails only where no worker can run the task, which the planner has ruled out.
  if (starpu_task_submit(task) != 0) std::abort();
}

void Dispatcher::retire(Slab& slab) {
  if (!slab.buffer) return;
  session_.wake();
  slab.buffer->count_in(retired_bytes_);
  slab.buffer.reset();
}

void Dispatcher::fence() {
  if (flights_.all_landed() || flights_.end() == fence_end_) return;
  std::vector<BatchId> after(flights_.end() - std::max(fence_end_, flights_.begin()));
  std::iota(after.begin(), after.end(), flights_.end() - after.size());
  Flight& flight = new_flight(0);
  flight.task->name = "fence";
  submit(flight.task, after);
  fence_end_ = flights_.end();
}

void Dispatcher::wait_for_all() {
  flights_.wait_for_all_before(flights_.end());
  pool_.trim(settings_.temporary_bytes());
}

bool Dispatcher::access(Slab& slab, const std::vector<BatchId>& conflicts, bool writes,
                        const std::function<void(std::byte*)>& use) {
  if (flights_.begin() < fence_end_) flights_.wait_for_all_before(fence_end_);
  for (const BatchId id : conflicts) flights_.wait_for(id);
  if (failure_.stops_bodies()) return false;

  Buffer& buffer = buffer_of(slab);
  const bool was_blank = buffer.blank;
  if (writes) {
    buffer.blank = false;
    slab.planned_side = WorkerClass::cpu;
  }
  const auto right = writes ? Buffer::HostRight::write : Buffer::HostRight::read;
  if (buffer.handle() == nullptr || buffer.host_right >= right) {
    use(buffer.host_address());
    return true;
  }

  session_.wake();
  for (const BatchId id : buffer.gate) flights_.wait_for(id);
  // A mere copy in main memory may be evicted, and a batch in flight may move any buffer.
  if (buffer.lives_in_main_memory() && flights_.all_landed()) buffer.host_right = right;
  starpu_data_acquire_on_node(buffer.handle(), STARPU_MAIN_RAM,
                              !writes     ? STARPU_R
                              : was_blank ? STARPU_W
                                          : STARPU_RW);
  const std::unique_ptr<_starpu_data_state, void (*)(Buffer::Handle)> acquired(
      buffer.handle(),
      [](Buffer::Handle handle) { starpu_data_release_on_node(handle, STARPU_MAIN_RAM); });
  use(buffer.host_address());
  return true;
}

void Dispatcher::release(Buffer& buffer) {
  if (flights_.begin() < buffer.users_end) flights_.wait_for_all_before(buffer.users_end);
  if (buffer.handle() == nullptr) return;
  session_.wake();
  buffer.unmanage();
}

void Dispatcher::rest_if_idle() {
  if (flights_.all_landed()) session_.rest();
}

}  // namespace convoy::detail
