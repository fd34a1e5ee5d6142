#include "starpu/scheduler.hpp"

#include <starpu.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <queue>
#include <thread>
#include <vector>

#include "core/spin.hpp"
#include "starpu/codelets.hpp"
#include "starpu/pausing.hpp"

namespace convoy::detail {
namespace {

using namespace std::chrono_literals;

/// A sleeper still returns to StarPU this often, which has its own work for it: pausing, stopping,
/// tasks pinned to it.
constexpr auto nap_time = 1ms;
constexpr double uncalibrated_microseconds = 100;

class ReadyQueue {
 public:
  bool empty() const { return size_.load(std::memory_order_relaxed) == 0; }

  /// These two need `mutex`.
  void push(starpu_task* task) {
    heap_.push({task->priority, arrivals_++, task});
    ++size_;
  }
  starpu_task* pop() {
    if (heap_.empty()) return nullptr;
    starpu_task* task = heap_.top().task;
    heap_.pop();
    --size_;
    return task;
  }

  std::mutex mutex;

 private:
  struct Entry {
    int priority;
    std::uint64_t arrival;
    starpu_task* task;
    bool operator<(const Entry& other) const {
      return priority != other.priority ? priority < other.priority : arrival > other.arrival;
    }
  };

  std::priority_queue<Entry> heap_;
  std::uint64_t arrivals_ = 0;
  std::atomic<std::size_t> size_{0};
};

class Scheduler {
 public:
  Scheduler() {
    for (int worker = 0; worker < static_cast<int>(starpu_worker_get_count()); ++worker) {
      (starpu_worker_get_type(worker) == STARPU_CPU_WORKER ? cores_ : gpus_).push_back(worker);
    }
  }

  void push(starpu_task* task) {
    if (!cores_.empty() && starpu_worker_can_execute_task(cores_.front(), task, 0) != 0) {
      push_for_cores(task);
    } else {
      push_for_gpu(task);
    }
  }

  starpu_task* pop(int worker) {
    if (starpu_worker_get_type(worker) == STARPU_CPU_WORKER) return pop_for_core(worker);
    ReadyQueue& queue = gpu_workers_[worker].queue;
    if (queue.empty()) {
      pause_workers_if_due();
      std::this_thread::yield();  // StarPU polls at once again, on a core that may be shared.
      return nullptr;
    }
    const std::scoped_lock lock(queue.mutex);
    return queue.pop();
  }

  void wake_for_own_task(int worker) {
    {
      const std::scoped_lock lock(for_cores_.mutex);
      has_own_task_[worker] = true;
    }
    has_work_.notify_all();
  }

  void note_end(starpu_task* task, int worker) {
    if (starpu_worker_get_type(worker) == STARPU_CPU_WORKER || std::isnan(task->predicted)) return;
    gpu_workers_[worker].load_microseconds -= task->predicted;
  }

 private:
  struct GpuWorker {
    ReadyQueue queue;
    std::atomic<double> load_microseconds{0};
    std::uint64_t round = 0;  // Of its latest batch.
  };

  /// Where StarPU was built with blocking drivers, its workers sleep outside this policy too.
  static void wake([[maybe_unused]] const std::vector<int>& workers) {
#ifndef STARPU_NON_BLOCKING_DRIVERS
    for (const int worker : workers) {
      if (starpu_wake_worker_relax_light(worker) != 0) break;
    }
#endif
  }

  void push_for_cores(starpu_task* task) {
    {
      const std::scoped_lock lock(for_cores_.mutex);
      for_cores_.push(task);
      starpu_push_task_end(task);
    }
    has_work_.notify_one();
    wake(cores_);
  }

  starpu_task* pop_for_core(int worker) {
    std::atomic<bool>& has_own_task = has_own_task_[worker];
    const auto has_work = [&] { return !for_cores_.empty() || has_own_task; };
    if (for_cores_.empty()) {
      starpu_worker_relax_on();
      thread_local bool slept = false;
      if (!slept) spin_until(has_work, spin_for_more);
      {
        std::unique_lock lock(for_cores_.mutex);
        slept = !has_work_.wait_for(lock, nap_time, has_work);
      }
      has_own_task = false;
      starpu_worker_relax_off();
    }
    const std::scoped_lock lock(for_cores_.mutex);
    return for_cores_.pop();
  }

  /// A recorded batch goes back to the worker that has its program and its CUDA Graph.
  int choose_gpu(starpu_task* task) {
    const Job* job = gpu_job_of(*task);
    Resident* resident = job != nullptr ? job->batch->resident.get() : nullptr;
    const int kept = resident != nullptr ? resident->worker.load() : -1;
    const std::scoped_lock lock(choosing_);
    int best = gpus_.front();
    std::pair best_end{true, std::numeric_limits<double>::infinity()};
    for (const int worker : gpus_) {
      if (kept >= 0 && worker != kept) continue;
      double length = starpu_task_worker_expected_length(task, worker, task->sched_ctx, 0);
      if (!(length > 0)) length = uncalibrated_microseconds;
      const bool has_share = job != nullptr && gpu_workers_[worker].round == job->round;
      const std::pair end{has_share, gpu_workers_[worker].load_microseconds + length +
                                         starpu_task_expected_data_transfer_time_for(task, worker)};
      if (end < best_end) {
        best_end = end;
        best = worker;
        task->predicted = length;
      }
    }
    if (job != nullptr) gpu_workers_[best].round = job->round;
    if (resident != nullptr) resident->worker = best;
    return best;
  }

  void push_for_gpu(starpu_task* task) {
    task->predicted = 0;
    const int best = gpus_.size() > 1 ? choose_gpu(task) : gpus_.front();
    GpuWorker& chosen = gpu_workers_[best];
    chosen.load_microseconds += task->predicted;
    if (starpu_get_prefetch_flag() != 0) starpu_prefetch_task_input_for(task, best);
    {
      const std::scoped_lock lock(chosen.queue.mutex);
      chosen.queue.push(task);
      starpu_push_task_end(task);
    }
    wake({best});
  }

  std::vector<int> cores_;
  std::vector<int> gpus_;
  std::mutex choosing_;
  ReadyQueue for_cores_;
  std::condition_variable has_work_;
  std::vector<std::atomic<bool>> has_own_task_ =
      std::vector<std::atomic<bool>>(starpu_worker_get_count());
  std::vector<GpuWorker> gpu_workers_ = std::vector<GpuWorker>(starpu_worker_get_count());
};

Scheduler& scheduler_of(unsigned context) {
  return *static_cast<Scheduler*>(starpu_sched_ctx_get_policy_data(context));
}

starpu_sched_policy make_policy() {
  starpu_sched_policy policy{};
  policy.policy_name = "convoy";
  policy.policy_description = "priority, data locality and performance models, for fused batches";
  policy.worker_type = STARPU_WORKER_LIST;
  policy.prefetches = 1;
  policy.init_sched = [](unsigned context) {
    starpu_sched_ctx_set_policy_data(context, new Scheduler);
    // StarPU clamps priorities to the policy's range, which is otherwise zero to zero.
    starpu_sched_ctx_set_min_priority(context, std::numeric_limits<int>::min());
    starpu_sched_ctx_set_max_priority(context, std::numeric_limits<int>::max());
  };
  policy.deinit_sched = [](unsigned context) { delete &scheduler_of(context); };
  policy.push_task = [](starpu_task* task) {
    scheduler_of(task->sched_ctx).push(task);
    return 0;
  };
  policy.pop_task = [](unsigned context) {
    return scheduler_of(context).pop(starpu_worker_get_id());
  };
  policy.post_exec_hook = [](starpu_task* task, unsigned context) {
    scheduler_of(context).note_end(task, starpu_worker_get_id());
  };
  return policy;
}

}  // namespace

void wake_for_own_task(int worker) { scheduler_of(0).wake_for_own_task(worker); }

starpu_sched_policy* convoy_scheduler() {
  static starpu_sched_policy policy = make_policy();
  return &policy;
}

}  // namespace convoy::detail
