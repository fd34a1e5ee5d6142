#include "starpu/session.hpp"

#include <pthread.h>
#include <starpu.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <utility>

#include "gpu_context.hpp"
#include "starpu/calibration.hpp"
#include "starpu/cores.hpp"
#include "starpu/gpus.hpp"
#include "starpu/pausing.hpp"
#include "starpu/scheduler.hpp"
#include "starpu/threads.hpp"
#include "starpu/variables.hpp"
#include "trace/tracer.hpp"

namespace convoy::detail {
namespace {

/// StarPU would fall back to lws without a word.
void check_scheduler_name(const std::string& name) {
  std::string known = "convoy";
  for (starpu_sched_policy** policy = starpu_sched_get_predefined_policies(); *policy != nullptr;
       ++policy) {
    if (name == (*policy)->policy_name) return;
    known += std::string(", ") + (*policy)->policy_name;
  }
  throw UsageError("STARPU_SCHED is '" + name + "'; it must be one of " + known);
}

void choose_scheduler(const std::string& name, starpu_conf& conf, ScopedVariables& variables) {
  if (name == "convoy") {
    conf.sched_policy = convoy_scheduler();
    // StarPU would warn that it does not know the name, which is the default in any case.
    conf.sched_policy_name = nullptr;
    variables.hide("STARPU_SCHED");
    return;
  }
  check_scheduler_name(name);
  if (name == "graph_test") {
    throw UsageError(
        "STARPU_SCHED is 'graph_test', which holds all tasks until a program waits for all, and "
        "so hangs one that waits for a value; choose another, such as dmdas");
  }
  if (name == "modular-gemm" && conf.ncuda > 0 && conf.ncpus > 0) {
    throw UsageError(
        "STARPU_SCHED is 'modular-gemm', which gives a GPU only tasks named gemm, and would hold "
        "the others for ever; choose another, such as dmdas");
  }
}

starpu_conf default_configuration() {
  starpu_conf conf;
  starpu_conf_init(&conf);
  // The variables are in conf by now; from here on, what is set there must win over them.
  conf.precedence_over_environment_variables = 1;
  conf.catch_signals = 0;
  conf.bus_calibrate = 0;  // It resets every GPU.
  conf.nopencl = 0;
  conf.nhip = 0;
  return conf;
}

Machine describe_machine() {
  Machine machine;
  machine.cpu_workers = static_cast<int>(starpu_cpu_worker_get_count());
#ifdef CONVOY_WITH_CUDA
  machine.cuda_workers = static_cast<int>(starpu_cuda_worker_get_count());
  machine.gpus = static_cast<int>(starpu_memory_nodes_get_count_by_kind(STARPU_CUDA_RAM));
  for (int index = 0; index < machine.cuda_workers; ++index) {
    const int worker = starpu_worker_get_by_type(STARPU_CUDA_WORKER, index);
    const int multiprocessors = starpu_cuda_get_device_properties(worker)->multiProcessorCount;
    const auto memory =
        static_cast<std::size_t>(starpu_memory_get_total(starpu_worker_get_memory_node(worker)));
    machine.multiprocessors =
        index == 0 ? multiprocessors : std::min(machine.multiprocessors, multiprocessors);
    machine.gpu_memory = index == 0 ? memory : std::min(machine.gpu_memory, memory);
  }
#endif
  return machine;
}

std::mutex owning;
Session* owner = nullptr;  // Of the workers.
int guests = 0;
bool is_forked_from_starpu = false;

}  // namespace

Session::Session(Settings& settings, const Binding& binding)
    : settings_(&settings), binding_(&binding), has_workers_(false) {
  [[maybe_unused]] static const int watches_forks =
      pthread_atfork([] { owning.lock(); }, [] { owning.unlock(); }, note_fork);
  const std::scoped_lock lock(owning);
  if (is_forked_from_starpu) {
    if (settings.device == Device::cuda || binding.has_peers()) {
      throw UsageError(
          "a process that was forked from a running Convoy can use neither GPUs nor other ranks; "
          "start it anew, or fork before Convoy starts");
    }
    settings.trace.clear();  // The file is the parent's.
    machine_.cpu_workers = 1;
    is_guest_ = true;
    return;
  }
  // A trace follows one runtime's jobs.
  const bool is_traced = Tracer::active() != nullptr || (guests > 0 && !settings.trace.empty());
  if (is_traced && (settings.is_alone || guests > 0))
    throw UsageError("a process with a trace has one convoy::Runtime at a time");
  const bool may_be_guest =
      settings.is_alone && settings.device != Device::cuda && settings.trace.empty();
  if (!may_be_guest && owner != nullptr && owner->is_guest_ && owner->is_idle_) owner->shut_down();
  const bool is_taken = starpu_is_initialized() != 0;
  if (is_taken && !may_be_guest) {
    throw UsageError(
        "StarPU is running already; a process has one convoy::Runtime at a time, besides those "
        "that are alone and on cores");
  }
  const int threads =
      is_taken ? start(Device::cpu, Start::never)
               : start(settings.device, may_be_guest ? Start::only_with_gpus : Start::now);
  if (!has_workers_) {
    machine_.cpu_workers = threads;
    is_guest_ = true;
    ++guests;
    return;
  }
  try {
    prepare_workers(settings);
  } catch (...) {
    shut_down();
    throw;
  }
}

void Session::prepare_workers(Settings& settings) {
  machine_ = describe_machine();
  if (machine_.gpus > 0) {
    callers_gpu_ = std::make_unique<KeptGpu>();
    make_gpus_own();
  }
  pause_workers();
  has_lingering_worker_ = machine_.gpus > 0 && settings.scheduler == "convoy";
#ifdef CONVOY_WITH_CUDA
  if (machine_.gpus > 0 && !std::exchange(settings.has_costs, true))
    settings.costs = calibrated_costs(machine_);
#endif
}

int Session::start(Device device, Start when) {
  check_own_stack();
  [[maybe_unused]] const KeptGpu kept;
  ScopedVariables variables;
  check_starpu_variables(variables);
  // StarPU would write a tenth of a GPU's data back unasked.
  if (std::getenv("STARPU_MINIMUM_CLEAN_BUFFERS") == nullptr)
    variables.set("STARPU_MINIMUM_CLEAN_BUFFERS", "0");
  starpu_conf conf = default_configuration();
  conf.will_use_mpi = binding_->has_peers() ? 1 : 0;
  const Topology topology;
  choose_gpus(device, *binding_, conf, variables);
  const int threads = choose_cores(topology, conf, variables);
  if (threads == 0)
    throw UsageError("there would be no workers: STARPU_NCPU is 0, and no GPU is to be used");
  choose_scheduler(settings_->scheduler, conf, variables);
  if (when == Start::never || (when == Start::only_with_gpus && conf.ncuda == 0)) return threads;
  auto home = std::make_unique<Home>(topology, variables);
  const RoomForThreads room(threads);
  if (const int status = starpu_init(&conf); status != 0)
    throw Error(std::string("StarPU did not start: ") + std::strerror(-status));
  home_ = std::move(home);
  owner = this;
  has_workers_ = true;
  return threads;
}

void Session::shut_down() {
  resume_workers();
  starpu_task_wait_for_all();
  starpu_shutdown();
  forget_own_gpus();
  home_.reset();
  owner = nullptr;
  has_workers_ = false;
}

Session::~Session() {
  const std::scoped_lock lock(owning);
  guests -= is_guest_ ? 1 : 0;
  if (has_workers_) shut_down();
}

/// In the child.
void Session::note_fork() {
  owning.unlock();
  Session* const session = std::exchange(owner, nullptr);
  if (session == nullptr) return;
  is_forked_from_starpu = true;
  session->has_workers_ = false;
  session->is_guest_ = true;
  // A temporary folder is the parent's to remove. Leak checkers see this pointer.
  [[maybe_unused]] static const Home* volatile const spared = session->home_.release();
  if (session->in_child_) session->in_child_();
}

void Session::pause() {
  if (!has_workers_) return;
  const std::scoped_lock lock(owning);
  is_idle_ = true;
  if (has_workers_) has_lingering_worker_ ? pause_workers_soon() : pause_workers();
}

void Session::keep_workers() {
  const std::scoped_lock lock(owning);
  is_idle_ = !has_workers_;
}

void Session::resume() {
  if (is_guest_) {
    const std::scoped_lock lock(owning);
    if (!has_workers_ && !is_forked_from_starpu && starpu_is_initialized() == 0)
      start(Device::cpu, Start::now);
    is_idle_ = !has_workers_;
    if (is_idle_) return;
  }
  if (callers_gpu_) {
    callers_gpu_->renew();
    use_own_gpu();
  }
  resume_workers();
}

}  // namespace convoy::detail
