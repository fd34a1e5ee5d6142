// Stands in for the parts of runtime/src/starpu through which the dispatcher reaches StarPU.
#include <starpu.h>

#include <numeric>

#include "batch/cpu_runner.hpp"
#include "gpu_context.hpp"
#include "simulate/ranks/batch_time.hpp"
#include "simulate/ranks/rank.hpp"
#include "starpu/dispatcher.hpp"
#include "starpu/host_work.hpp"
#include "starpu/lending.hpp"

namespace convoy::detail {

using simulation::Action;
using simulation::Entry;

namespace {

bool has_session = false;

class SimulatedMessenger final : public Messenger {
 public:
  starpu_task* prepare(Job& job, Transfer) override { return job.task; }
  void carry(std::span<const HostMessage> messages) override { Entry()->carry(messages, true); }
  std::uint64_t counted_bytes() const override { return sent_by_process() - sent_before_; }

 private:
  static std::uint64_t sent_by_process() { return Entry()->executor().counted_bytes(); }

  std::uint64_t sent_before_ = sent_by_process();
};

}  // namespace

std::unique_ptr<Messenger> make_messenger(const World&, Failure&) {
  return std::make_unique<SimulatedMessenger>();
}

Session::Session(Settings& settings, const Binding& binding) {
  const Entry rank;
  const simulation::Cluster& cluster = rank->setup().cluster;
  if (has_session) throw UsageError("a process has one convoy::Runtime at a time");
  if (settings.device == Device::cuda && cluster.gpus_per_rank == 0)
    throw UsageError("the device is to be cuda, but the simulated ranks have no GPU");
  const int gpus = settings.device == Device::cpu ? 0 : cluster.gpus_per_rank;
  machine_.cpu_workers = cluster.cpu_workers(binding.has_peers() ? rank->setup().ranks : 1, gpus);
  if (gpus > 0) {
    machine_.cuda_workers = machine_.gpus = gpus;
    machine_.multiprocessors = cluster.gpu_multiprocessors;
    machine_.gpu_memory = static_cast<std::size_t>(cluster.usable_gpu_memory());
  }
  settings.costs = simulation::costs_of(cluster);
  settings.has_costs = true;
  settings.learns_costs = false;
  settings.trace.clear();  // The replay writes it.
  rank->begin_runtime();
  has_session = true;
  if (rank->number() != 0) return;
  Settings fitted = settings;
  fitted.fit_to(machine_);
  for (const Setting& setting : fitted.describe())
    rank->plan().add_setting(setting.name, setting.value);
}

Session::~Session() { has_session = false; }
void Session::pause() {}
void Session::resume() {}
void Session::keep_workers() {}

// A job counts as complete only once the program has waited for it, however early it has run. So
// the dispatcher names every dependency that the slowest workers would need.

Job& Jobs::add(std::uint32_t streamed_tasks, double seconds) {
  Job& job = jobs_.emplace_back();
  job.streamed_tasks = streamed_tasks;
  job.seconds = seconds;
  streamed_tasks_ += streamed_tasks;
  ++unfinished_;
  return job;
}

starpu_task* Jobs::new_task() {
  static starpu_task described;  // Its priority is read at once.
  return &described;
}

void Jobs::submit(starpu_task*, std::span<const BatchId> earlier) {
  Entry()->launch(end() - 1, jobs_.back(), earlier);
}

void Jobs::note_run(Job&) {}

void Jobs::complete(Job& job) {
  if (!job.done.exchange(true)) --unfinished_;
}

std::optional<double> Jobs::share_complete() const { return std::nullopt; }

void Jobs::wait_until(const std::function<bool()>& condition) {
  Entry()->executor().run_until(condition);
}

void Jobs::wait_for(std::span<const BatchId> jobs) {
  std::vector<BatchId> awaited(jobs.begin(), jobs.end());
  std::erase_if(awaited, [this](BatchId id) { return is_complete(id); });
  if (awaited.empty()) return;
  Entry()->wait_for(awaited);
  for (const BatchId id : awaited) complete(jobs_[id - begin_]);
}

void Jobs::wait_for_all_before(BatchId end) {
  std::vector<BatchId> all(std::max(end, begin_) - begin_);
  std::iota(all.begin(), all.end(), begin_);
  wait_for(all);
  forget_complete();
}

void Jobs::forget_complete() {
  for (; !jobs_.empty() && jobs_.front().done; ++begin_) {
    streamed_tasks_ -= jobs_.front().streamed_tasks;
    jobs_.pop_front();
  }
}

// A batch starts as soon as the one before it ends, so there is no need for groups.
bool CudaGroups::join(Job&, const HandleList&, std::span<const BatchId>) { return false; }
void CudaGroups::pass(const Job&, std::span<const BatchId>) {}
// NOLINTNEXTLINE(performance-unnecessary-value-param)
starpu_task* CudaGroups::lead(Job& job, BatchId, HandleList, std::span<const BatchId>) {
  return job.task;
}

Residency::Residency(Jobs& jobs, Session& session) : jobs_(jobs), session_(session) {}

Buffer& Residency::buffer_of(Slab& slab) {
  if (!slab.buffer) slab.buffer = std::make_shared<Buffer>(slab.bytes, pool_);
  return *slab.buffer;
}

HandleList Residency::add_operands(Job& job, BatchId, std::vector<BatchId>&) {
  for (const Batch::SlabUse& use : job.batch->slabs) {
    buffer_of(*use.slab);
    job.operands.push_back({use.slab->buffer});
  }
  return {};
}

void Residency::retire(Slab& slab) {
  if (!slab.buffer) return;
  simulation::Rank& rank = simulation::Rank::own();
  rank.memories().forget(*slab.buffer);
  if (slab.buffer.use_count() == 1) rank.executor().bodies().forget(*slab.buffer);
  slab.buffer->count_in(retired_bytes_);
  slab.buffer.reset();
}

void Residency::use_on_host(Slab& slab, bool writes, const std::function<void(std::byte*)>& use) {
  Buffer& buffer = buffer_of(slab);
  if (writes) slab.planned_side = WorkerClass::cpu;
  {
    const Entry rank;
    rank->fetch(std::array<const Buffer*, 1>{&buffer});
    if (writes) {
      rank->memories().note_write(buffer, simulation::main_memory, std::nullopt);
      rank->executor().bodies().forget(buffer);
    }
  }
  use(buffer.host_address());
}

void Residency::release(std::span<Buffer* const> buffers) {
  const Entry rank;
  std::vector<const Buffer*> wrapped(buffers.begin(), buffers.end());
  std::erase_if(wrapped, [](const Buffer* buffer) { return buffer->block() != nullptr; });
  rank->fetch(wrapped);
  for (const Buffer* buffer : buffers) {
    rank->memories().forget(*buffer);
    rank->executor().bodies().forget(*buffer);
  }
}

void Residency::release_work_buffers() {}
void Residency::count_wait(BatchId, bool) {}

/// Each call is timed, and goes to the worker that would be free first.
void run_on_workers(const char* name, int count, int workers,
                    const std::function<void(int)>& work) {
  const Entry rank;
  std::vector<double> seconds(workers);
  inside_task = true;
  const std::shared_ptr<void> ending(nullptr, [](void*) { inside_task = false; });
  double start = simulation::cpu_seconds();
  for (int index = 0; index < count; ++index) {
    work(index);
    const double before = std::exchange(start, simulation::cpu_seconds());
    *std::ranges::min_element(seconds) += start - before;
  }
  std::vector<simulation::StepId> shares;
  shares.reserve(workers);
  for (const double share : seconds) {
    shares.push_back(rank->plan().add({.action = Action::host_work,
                                       .name = rank->plan().name(name),
                                       .seconds = share / rank->setup().cluster.host_speed}));
  }
  rank->plan().add({Action::wait}, shares);
}

void lend_to_starpu(std::span<const LentMatrix>, const Runtime::Borrower&) {
  throw UsageError("a program's own StarPU tasks cannot be simulated");
}

}  // namespace convoy::detail
