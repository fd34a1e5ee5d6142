#include "starpu/held_jobs.hpp"

#include <algorithm>
#include <utility>

#include "batch/cpu_runner.hpp"
#include "core/error_of.hpp"
#include "starpu/codelets.hpp"
#include "starpu/threads.hpp"

namespace convoy::detail {
namespace {

/// A fraction of what starting StarPU takes, since a program with this much work soon has more.
constexpr double seconds_worth_a_start = 2e-3;

bool is_measured(const Job& job) { return !job.batch || job.batch->latest_seconds > 0; }

double expected_seconds(const Job& job) {
  if (!job.batch) return 0;
  return is_measured(job) ? job.batch->latest_seconds.load() : typical_overrun * job.seconds;
}

}  // namespace

HeldJobs::HeldJobs(const Settings& settings, Session& session, Jobs& jobs, Failure& failure,
                   Submit submit)
    : settings_(settings),
      session_(session),
      jobs_(jobs),
      failure_(failure),
      submit_(std::move(submit)) {}

void HeldJobs::add(Job& job, std::vector<BatchId> after) {
  if (held_.empty()) first_ = jobs_.end() - 1;
  double end = 0;
  for (const BatchId id : after) end = id < first_ ? end : std::max(end, held_[id - first_].end);
  const double seconds = expected_seconds(job);
  held_.push_back({&job, std::move(after), end + seconds});
  seconds_ += seconds;
  longest_path_ = std::max(longest_path_, end + seconds);
  if (jobs_.unfinished() > held_.size() || !settings_.lets_caller_run() || !is_short())
    return start();
  size_.store(held_.size(), std::memory_order_relaxed);
}

double HeldJobs::parallel_gain() const {
  return seconds_ - std::max(longest_path_, seconds_ / session_.machine().cpu_workers);
}

double HeldJobs::handover_seconds() const { return settings_.min_batch_seconds() / 2; }

bool HeldJobs::is_short() const {
  const double credit = session_.has_workers() ? 0 : seconds_worth_a_start;
  return parallel_gain() <= handover_seconds() + std::max(credit - seconds_lost_, 0.0) &&
         seconds_ <= 4 * (settings_.batch_seconds() + credit);
}

void HeldJobs::start() { submit_from(0); }

void HeldJobs::submit_from(std::size_t first) {
  if (first == held_.size()) return clear();
  // If the workers cannot start, the bodies are skipped and the next wait says why.
  const std::exception_ptr error = error_of([this] { session_.resume(); });
  if (error) failure_.note(error);
  const bool has_workers = session_.has_workers();
  for (std::size_t index = first; index < held_.size(); ++index) {
    const Held& held = held_[index];
    has_workers ? submit_(*held.job, first_ + index, held.after) : run_here(*held.job);
  }
  clear();
}

void HeldJobs::end_replay() {
  if (overlaps_replays_ && session_.has_workers()) start();
  since_replay_.emplace();
}

void HeldJobs::await_all() {
  if (const auto clock = std::exchange(since_replay_, std::nullopt))
    overlaps_replays_ = clock->seconds() > 2 * handover_seconds();
  if (held_.empty()) return;
  if (!can_run_tasks_here()) return start();
  const WallClock clock;
  // An estimate may be far off.
  const double patience =
      seconds_ + 4 * handover_seconds() + (session_.has_workers() ? 0 : seconds_worth_a_start);
  const bool is_wide = parallel_gain() > 0;
  std::size_t next = 0;
  while (next < held_.size() &&
         (!is_wide || !held_[next].job->batch || next == 0 || clock.seconds() < patience))
    run_here(*held_[next++].job);
  if (!session_.has_workers() && is_wide)
    seconds_lost_ +=
        std::max(clock.seconds() * parallel_gain() / seconds_ - handover_seconds(), 0.0);
  submit_from(next);
}

void HeldJobs::await(std::span<const BatchId> jobs) {
  const auto mark = [this](std::span<const BatchId> ids) {
    for (const BatchId id : ids) {
      if (id - first_ < held_.size()) held_[id - first_].is_awaited = true;
    }
  };
  mark(jobs);
  for (std::size_t index = held_.size(); index-- > 0;) {
    if (held_[index].is_awaited) mark(held_[index].after);
  }
  // A wait must not last until unrelated tasks end, unless those have been seen to be short.
  const auto may_run = [](const Held& held) { return held.is_awaited || is_measured(*held.job); };
  if (!std::ranges::all_of(held_, may_run)) start();
  await_all();
}

void HeldJobs::run_here(Job& job) {
  if (job.batch) run_job_on_core(job, nullptr);
  inside_task = false;
  jobs_.complete_here(job);
}

void HeldJobs::clear() {
  held_.clear();
  size_.store(0, std::memory_order_relaxed);
  seconds_ = longest_path_ = 0;
}

}  // namespace convoy::detail
