// The batches in flight, and waiting for them.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <tuple>

#include "starpu/job.hpp"

namespace convoy::detail {

/// `note_start`, `note_run` and `complete` are for the workers; all else is for the submitting
/// thread.
class Jobs {
 public:
  Job& add(std::uint32_t streamed_tasks, double seconds);
  /// An empty one, which lasts until its job is forgotten.
  static starpu_task* new_task();
  /// `first` starts the earliest job that has not started, once those of `earlier` have run.
  void submit(starpu_task* first, std::span<const BatchId> earlier);
  /// StarPU has ordered a job after its predecessors. This says so again where TSan can see it.
  void note_start() const { std::ignore = runs_.load(std::memory_order_acquire); }
  /// Called before StarPU releases the job's successors.
  void note_run(Job& job);
  /// The last thing that a worker does with a job.
  void complete(Job& job);
  /// Both of those, for a job that this thread has run while the workers had none.
  void complete_here(Job& job) {
    job.operands.clear();
    job.batch.reset();
    job.has_run = true;
    count_complete(job);
  }

  /// Every job before `begin` is complete; later ones may be.
  BatchId begin() const { return begin_; }
  BatchId end() const { return begin_ + jobs_.size(); }
  std::uint64_t streamed_tasks() const { return streamed_tasks_; }
  std::size_t unfinished() const { return unfinished_; }
  /// The same, once no worker is halfway through `complete`.
  std::size_t settled_unfinished() {
    const std::scoped_lock lock(mutex_);
    return unfinished_;
  }
  bool all_complete() const { return unfinished_ == 0; }
  bool is_complete(BatchId id) const { return id < begin_ || jobs_[id - begin_].done; }

  /// Of the estimated work since none was unfinished. Safe from any thread.
  std::optional<double> share_complete() const;

  /// `condition` is tested by the workers as jobs complete, so that this thread wakes only once.
  void wait_until(const std::function<bool()>& condition);
  void spin_before_sleeping(std::chrono::microseconds time) { spin_time_ = time; }
  void wait_for(std::span<const BatchId> jobs);
  void wait_for_all_before(BatchId end);
  void forget_complete();
  /// In a forked child, where a worker that is gone may hold a task's lock.
  void abandon_tasks() {
    for (Job& job : jobs_) job.task = nullptr;
  }

 private:
  void count_complete(Job& job) {
    seconds_complete_.store(seconds_complete_ + job.seconds, std::memory_order_relaxed);
    job.done = true;
    --unfinished_;
  }
  void order_after(starpu_task* task, std::span<const BatchId> earlier);

  std::deque<Job> jobs_;
  BatchId begin_ = 0;
  std::uint64_t streamed_tasks_ = 0;
  std::atomic<std::size_t> unfinished_{0};
  std::atomic<std::uint64_t> runs_{0};
  std::atomic<double> seconds_added_{0};
  std::atomic<double> seconds_complete_{0};
  std::mutex ordering_;
  std::mutex mutex_;
  std::condition_variable satisfied_;
  std::atomic<const std::function<bool()>*> awaited_ = nullptr;
  std::chrono::microseconds spin_time_{0};
};

}  // namespace convoy::detail
