#include "starpu/session.hpp"

#include <starpu.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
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

}  // namespace

Session::Session(Settings& settings, const Binding& binding) {
  if (starpu_is_initialized() != 0) {
    throw UsageError("StarPU is running already; a process has one convoy::Runtime at a time");
  }
  start(settings, binding);
  machine_ = describe_machine();
  if (machine_.gpus > 0) {
    callers_gpu_ = std::make_unique<KeptGpu>();
    make_gpus_own();
  }
  pause();
  has_lingering_worker_ = machine_.gpus > 0 && settings.scheduler == "convoy";
#ifdef CONVOY_WITH_CUDA
  if (machine_.gpus > 0 && !std::exchange(settings.has_costs, true))
    settings.costs = calibrated_costs(machine_);
#endif
}

void Session::start(const Settings& settings, const Binding& binding) {
  check_own_stack();
  [[maybe_unused]] const KeptGpu kept;
  ScopedVariables variables;
  check_starpu_variables(variables);
  // StarPU would write a tenth of a GPU's data back unasked.
  if (std::getenv("STARPU_MINIMUM_CLEAN_BUFFERS") == nullptr)
    variables.set("STARPU_MINIMUM_CLEAN_BUFFERS", "0");
  starpu_conf conf = default_configuration();
  conf.will_use_mpi = binding.has_peers() ? 1 : 0;
  const Topology topology;
  choose_gpus(settings.device, binding, conf, variables);
  const int threads = choose_cores(topology, conf, variables);
  if (threads == 0)
    throw UsageError("there would be no workers: STARPU_NCPU is 0, and no GPU is to be used");
  choose_scheduler(settings.scheduler, conf, variables);
  home_.emplace(topology, variables);
  const RoomForThreads room(threads);
  if (const int status = starpu_init(&conf); status != 0)
    throw Error(std::string("StarPU did not start: ") + std::strerror(-status));
}

Session::~Session() {
  resume_workers();
  starpu_task_wait_for_all();
  starpu_shutdown();
  forget_own_gpus();
}

// NOLINTNEXTLINE(readability-make-member-function-const)
void Session::pause() { has_lingering_worker_ ? pause_workers_soon() : pause_workers(); }

void Session::resume() {
  if (callers_gpu_) {
    callers_gpu_->renew();
    use_own_gpu();
  }
  resume_workers();
}

}  // namespace convoy::detail
