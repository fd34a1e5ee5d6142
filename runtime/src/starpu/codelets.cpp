#include "starpu/codelets.hpp"

#include <starpu.h>

#include <algorithm>
#include <cctype>
#include <string>

#include "batch/cpu_runner.hpp"
#include "core/work_clock.hpp"
#include "starpu/dispatcher.hpp"
#include "starpu/workers.hpp"
#include "trace/activity.hpp"

namespace convoy::detail {
namespace {

/// It names the model's file.
std::string model_symbol(const std::string& kind) {
  std::string symbol = ("convoy_" + kind).substr(0, 100);
  std::ranges::replace_if(symbol, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return symbol;
}

std::size_t estimated_nanoseconds(starpu_task* task, unsigned) {
  const auto& job = *static_cast<const Job*>(task->cl_arg);
  return 1 + static_cast<std::size_t>((job.group ? job.group->seconds : job.seconds) * 1e9);
}

/// Returns its seconds.
template <class Run>
double run_and_learn(const Job& job, Run run) {
  LearntCosts& learnt = job.dispatcher->learnt_costs();
  CostSample* const sample = job.batch->sample.get();
  if (sample == nullptr || sample->runs >= CostSample::max_runs) {
    const WallClock clock;
    run();
    const double seconds = clock.seconds();
    learnt.note_overrun(job.seconds, seconds);
    return seconds;
  }
  ++sample->runs;
  const WorkClock clock;
  run();
  const double seconds = clock.seconds();
  // After a failure the bodies are skipped.
  if (!job.dispatcher->failure().stops_bodies()) learnt.note(sample->loads, seconds);
  return seconds;
}

void run_for_core(void** interfaces, void* argument) {
  const auto& job = *static_cast<const Job*>(argument);
  job.dispatcher->jobs().note_start();
  if (job.traced != nullptr) job.traced->worker = starpu_worker_get_id();
  run_job_on_core(job, interfaces);
}

CudaRun run_of(const Job& job, void** interfaces) {
  const auto address_of = [&](int handle) {
    return handle < 0 ? nullptr : address_in(interfaces[handle]);
  };
  CudaRun run;
  run.batch = job.batch.get();
  run.traced = job.traced;
  run.work = address_of(job.work_handle);
  run.resident_program = address_of(job.program_handle);
  for (const Job::Operand& operand : job.operands) {
    run.slabs.push_back(address_of(operand.handle));
    if (operand.needs_zeros) run.to_clear.emplace_back(run.slabs.back(), operand.buffer->bytes());
  }
  return run;
}

void start_for_gpu(void** interfaces, void* argument) noexcept {
  const auto& first = *static_cast<const Job*>(argument);
  const NsightRange range(starpu_task_get_current()->cl->name);
  first.dispatcher->jobs().note_start();
  CudaGroup& group = *first.group;
  for (const Job* job : group.jobs) group.runs.push_back(run_of(*job, interfaces));
#ifdef CONVOY_WITH_CUDA
  const int worker = starpu_worker_get_id();
  first.dispatcher->cuda_runner().start(
      {worker, starpu_worker_get_devid(worker), starpu_cuda_get_local_stream()}, group.runs);
#endif
}

}  // namespace

struct Codelets::Entry {
  std::string name;
  std::string symbol;
  starpu_perfmodel model{};
  starpu_codelet cpu{};
  starpu_codelet cuda{};

  explicit Entry(std::string its_name) : name(std::move(its_name)), symbol(model_symbol(name)) {
    // Batches seldom repeat their sizes, so a history would never fill, and one spike would spoil
    // it. A regression of real time on estimated time has neither fault.
    model.type = STARPU_REGRESSION_BASED;
    model.symbol = symbol.c_str();
    model.size_base = estimated_nanoseconds;
    model.footprint = [](starpu_task*) { return 0U; };
    cpu.name = name.c_str();
    cpu.model = &model;
    cpu.nbuffers = STARPU_VARIABLE_NBUFFERS;
    cuda = cpu;

    cpu.cpu_funcs[0] = run_for_core;
    cuda.cuda_flags[0] = STARPU_CUDA_ASYNC;
    cuda.cuda_funcs[0] = start_for_gpu;
  }
};

Codelets::Codelets() = default;
Codelets::~Codelets() = default;

void run_job_on_core(const Job& job, void** interfaces) {
  const NsightRange range(job.task != nullptr ? job.task->cl->name : job.batch->kind->name);
  const auto address_of = [&](std::size_t slot) {
    const Job::Operand& operand = job.operands[slot];
    return operand.handle < 0 ? operand.buffer->host_address()
                              : address_in(interfaces[operand.handle]);
  };
  Failure& failure = job.dispatcher->failure();
  const double seconds =
      run_and_learn(job, [&] { run_on_core(*job.batch, address_of, job.traced, failure); });
  if (!failure.stops_bodies())
    job.batch->latest_seconds.store(static_cast<float>(seconds), std::memory_order_relaxed);
}

const Job* gpu_job_of(const starpu_task& task) {
  return task.cl->cuda_funcs[0] == start_for_gpu ? static_cast<const Job*>(task.cl_arg) : nullptr;
}

starpu_codelet* Codelets::of(const Batch& batch) {
  std::unique_ptr<Entry>& entry = entries_[{batch.kind, batch.is_mixed}];
  if (!entry)
    entry =
        std::make_unique<Entry>(std::string(batch.kind->name) + (batch.is_mixed ? "_mixed" : ""));
  return batch.where == WorkerClass::cuda ? &entry->cuda : &entry->cpu;
}

}  // namespace convoy::detail
