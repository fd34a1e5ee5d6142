#include "starpu/jobs.hpp"

#include <starpu.h>

#include <cstdlib>

#include "core/spin.hpp"
#include "trace/activity.hpp"

namespace convoy::detail {

Job& Jobs::add(std::uint32_t streamed_tasks, double seconds) {
  constexpr auto relaxed = std::memory_order_relaxed;
  const bool starts_anew = all_complete();
  if (starts_anew) seconds_complete_.store(0, relaxed);
  seconds_added_.store((starts_anew ? 0 : seconds_added_.load(relaxed)) + seconds, relaxed);
  Job& job = jobs_.emplace_back();
  job.streamed_tasks = streamed_tasks;
  job.seconds = seconds;
  streamed_tasks_ += streamed_tasks;
  ++unfinished_;
  return job;
}

starpu_task* Jobs::new_task() {
  starpu_task* task = starpu_task_create();
  task->destroy = 0;  // Later batches name it as a dependency.
  return task;
}

void Jobs::submit(starpu_task* first, std::span<const BatchId> earlier) {
  order_after(first, earlier);
  // It fails only where no worker can run the task, which the planner has ruled out.
  if (starpu_task_submit(first) != 0) std::abort();
}

// StarPU 1.4.7 counts a dependency twice if it is declared while its task is releasing its
// successors, and the dependent task then starts early or never. The lock keeps the two apart.
void Jobs::order_after(starpu_task* task, std::span<const BatchId> earlier) {
  if (earlier.empty()) return;
  std::vector<starpu_task*> tasks;
  tasks.reserve(earlier.size());
  const std::scoped_lock lock(ordering_);
  for (const BatchId id : earlier) {
    if (id >= begin_ && !jobs_[id - begin_].has_run) tasks.push_back(jobs_[id - begin_].task);
  }
  starpu_task_declare_deps_array(task, tasks.size(), tasks.data());
}

void Jobs::note_run(Job& job) {
  const std::scoped_lock lock(ordering_);
  job.has_run = true;
  runs_.fetch_add(1, std::memory_order_release);
}

void Jobs::complete(Job& job) {
  job.operands.clear();
  job.batch.reset();
  job.group.reset();
  const std::scoped_lock lock(mutex_);
  count_complete(job);
  if (awaited_ != nullptr && (*awaited_)()) {
    awaited_ = nullptr;
    satisfied_.notify_one();
  }
}

std::optional<double> Jobs::share_complete() const {
  const double added = seconds_added_;
  if (all_complete() || added <= 0) return std::nullopt;
  return std::min(seconds_complete_ / added, 1.0);
}

void Jobs::wait_until(const std::function<bool()>& condition) {
  if (all_complete()) return;
  starpu_do_schedule();  // Some of StarPU's schedulers hold all tasks until told.
  std::unique_lock lock(mutex_);
  if (condition()) return;
  const Activity waiting(Doing::waiting, "wait");
  awaited_ = &condition;
  const auto is_satisfied = [this] { return awaited_ == nullptr; };
  if (spin_time_.count() > 0) {
    lock.unlock();
    spin_until(is_satisfied, spin_time_);
    lock.lock();
  }
  satisfied_.wait(lock, is_satisfied);
}

void Jobs::wait_for(std::span<const BatchId> jobs) {
  auto next = jobs.begin();
  const auto are_complete = [&] {
    while (next != jobs.end() && is_complete(*next)) ++next;
    return next == jobs.end();
  };
  if (!are_complete()) wait_until(are_complete);
}

void Jobs::wait_for_all_before(BatchId end) {
  BatchId next = begin_;
  wait_until([&] {
    while (next < end && is_complete(next)) ++next;
    return next >= end;
  });
  forget_complete();
}

void Jobs::forget_complete() {
  while (!jobs_.empty() && jobs_.front().done) {
    // StarPU may still be inside the callback, and this call allows for that.
    if (jobs_.front().task != nullptr) starpu_task_set_destroy(jobs_.front().task);
    streamed_tasks_ -= jobs_.front().streamed_tasks;
    jobs_.pop_front();
    ++begin_;
  }
}

}  // namespace convoy::detail
