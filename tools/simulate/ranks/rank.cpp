#include "simulate/ranks/rank.hpp"

#include <starpu.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/settings.hpp"
#include "simulate/ranks/batch_time.hpp"
#include "simulation.hpp"
#include "starpu/dispatcher.hpp"

namespace convoy::simulation {
namespace {

using detail::Batch;
using detail::Buffer;
using detail::Job;

Rank* entered = nullptr;  // It is never destroyed, since a static Runtime may end late.
pid_t its_process = 0;
int exit_status = 0;

}  // namespace

Rank::Rank(int descriptor, int number)
    : number_(number),
      post_(descriptor, number),
      plan_(post_),
      executor_(post_, plan_),
      memories_(post_.setup().cluster, plan_) {}

Rank* Rank::if_entered() { return its_process == getpid() ? entered : nullptr; }

Rank& Rank::own() {
  if (entered != nullptr) return *entered;
  const auto descriptor = detail::integer_variable(simulation_variable, 0, INT_MAX);
  const auto number = detail::integer_variable(rank_variable, 0, INT_MAX);
  if (!descriptor || !number) throw UsageError("this runtime is for `convoy simulate` alone");
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // A script may stand between it and the first process.
  std::unique_ptr<Rank> rank(new Rank(static_cast<int>(*descriptor), static_cast<int>(*number)));
  if (!rank->post_.enter())
    throw UsageError("only one process of each simulated rank can make a Runtime");
  its_process = getpid();
  on_exit([](int status, void*) { exit_status = status; }, nullptr);
  return *(entered = rank.release());
}

/// The destructors of CUDA's libraries would take longer than most ranks' work.
void Rank::exit() {
  plan_.flush();
  post_.leave(number_);
  std::fflush(nullptr);
  _exit(exit_status);
}

void Rank::begin_runtime() {
  step_of_job_.clear();
  memories_.forget_all();
  plan_.set_counting(true);
}

std::uint64_t Rank::next_tag(Channel channel, int peer, bool sends) {
  return tag_of(channel, letters_[{channel, peer, sends}]++);
}

void Rank::launch(BatchId id, Job& job, std::span<const BatchId> after) {
  std::vector<StepId> earlier;
  for (const BatchId other : after) earlier.push_back(step_of_job_[other]);
  std::uint64_t tag = 0;
  if (!job.batch) {
    step_of_job_.push_back(plan_.add({Action::join}, earlier));
  } else if (const auto transfer = job.batch->transfer) {
    tag = next_tag(Channel::tasks, transfer->peer, transfer->sends);
    step_of_job_.push_back(plan_message(job, *transfer, tag, std::move(earlier)));
  } else {
    step_of_job_.push_back(plan_batch(job, std::move(earlier)));
  }
  executor_.add(id, job, after, step_of_job_.back(), tag);
}

StepId Rank::plan_message(const Job& job, detail::Transfer transfer, std::uint64_t tag,
                          std::vector<StepId> after) {
  const Buffer* buffer = job.operands.front().buffer.get();
  // The host reads a counted message's length.
  if (transfer.sends && (transfer.is_counted || !setup().cluster.gpu_aware_mpi))
    memories_.fetch({&buffer, 1}, main_memory, after);
  const StepId step = plan_.add({.action = transfer.sends ? Action::send : Action::receive,
                                 .place = transfer.peer,
                                 .bytes = transfer.bytes_of(*job.batch->slabs.front().slab),
                                 .tag = tag},
                                after);
  const bool lands_on_gpu = setup().cluster.gpu_aware_mpi && job.dispatcher->machine().gpus == 1 &&
                            transfer.bare_bytes > 0;
  if (!transfer.sends) memories_.note_write(*buffer, lands_on_gpu ? 0 : main_memory, step);
  return step;
}

StepId Rank::plan_batch(const Job& job, std::vector<StepId> after) {
  const Batch& batch = *job.batch;
  const bool has_launches = !batch.cuda.operations.empty();
  const int place = has_launches ? memories_.choose_gpu(job) : main_memory;
  const Cluster& cluster = setup().cluster;
  double seconds = seconds_of(batch, cluster);
  std::vector<const Buffer*> inputs;
  for (std::size_t slot = 0; slot < job.operands.size(); ++slot) {
    if (batch.slabs[slot].overwritten) continue;
    const Buffer& buffer = *inputs.emplace_back(job.operands[slot].buffer.get());
    if (has_launches && buffer.block() != nullptr && buffer.bytes() > 0 &&
        memories_.is_blank(buffer)) {
      seconds += clearing_seconds(buffer, cluster);
      memories_.note_write(buffer, place, plan_.add({Action::join}, after));
    }
  }
  if (batch.has_resident_program()) inputs.push_back(batch.resident->program.get());
  memories_.fetch(inputs, place, after);
  memories_.note_work_space(has_launches ? batch.work_layout().bytes : batch.scratch_bytes, place);

  const StepId step = plan_.add(
      {.action = batch.where == WorkerClass::cpu ? Action::core_batch : Action::gpu_batch,
       .is_replay = job.streamed_tasks == 0,
       .place = place,
       .priority = job.task->priority,
       .name = plan_.name(batch.closed_because),
       .launches = static_cast<std::uint32_t>(batch.cuda.operations.size()),
       .fill = fill_of(batch, cluster),
       .tasks = batch.tasks,
       .bytes = has_launches ? batch.work_layout().uploaded : 0,
       .seconds = seconds},
      after, setup().wants_kinds ? kinds_of(batch, cluster, plan_) : std::vector<KindLoad>());
  for (std::size_t slot = 0; slot < job.operands.size(); ++slot) {
    if (batch.slabs[slot].written) memories_.note_write(*job.operands[slot].buffer, place, step);
  }
  return step;
}

void Rank::wait_for(std::span<const BatchId> jobs) {
  std::vector<StepId> steps;
  for (const BatchId id : jobs) steps.push_back(step_of_job_[id]);
  plan_.add({Action::wait}, steps);
  for (const BatchId id : jobs) executor_.run_until([&] { return executor_.has_run(id); });
}

void Rank::wait_for_all() {
  plan_.add({Action::wait}, step_of_job_);
  executor_.run_until([&] { return executor_.is_idle(); });
}

void Rank::fetch(std::span<const Buffer* const> buffers) {
  std::vector<StepId> copies;
  memories_.fetch(buffers, main_memory, copies);
  if (!copies.empty()) plan_.add({Action::wait}, copies);
}

void Rank::carry(std::span<const detail::HostMessage> messages, bool are_counted) {
  std::vector<StepId> steps;
  std::vector<std::pair<Address, std::span<std::byte>>> awaited;
  for (const auto& [peer, sends, memory] : messages) {
    const std::uint64_t tag = next_tag(Channel::host, peer, sends);
    steps.push_back(plan_.add({.action = sends ? Action::send : Action::receive,
                               .is_counted = are_counted,
                               .place = peer,
                               .bytes = memory.size(),
                               .tag = tag}));
    if (sends) {
      post_.send(peer, tag, memory);
    } else {
      awaited.emplace_back(Address{peer, tag}, memory);
    }
  }
  plan_.add({Action::wait}, steps);
  for (const auto& letter : awaited) {
    executor_.run_until([&] { return post_.has(letter.first); });
    post_.take(letter.first, letter.second);
  }
}

}  // namespace convoy::simulation
