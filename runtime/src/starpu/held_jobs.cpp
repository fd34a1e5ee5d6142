#include "starpu/held_jobs.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "batch/cpu_runner.hpp"
#include "core/error_of.hpp"
#include "core/shared_steps.hpp"
#include "starpu/codelets.hpp"
#include "starpu/threads.hpp"

namespace convoy::detail {
namespace {

/// A fraction of what starting StarPU takes, since a program with this much work soon has more.
constexpr double seconds_worth_a_start = 2e-3;

constexpr std::size_t most_held = 256;
constexpr int longest_in_batches = 16;
/// A program that takes this long to come back has had work of its own.
constexpr double overlap_seconds = 50e-6;

bool is_measured(const Job& job) { return !job.batch || job.batch->latest_seconds > 0; }

bool has_temporaries(const Job& job) {
  return std::ranges::any_of(
      job.operands, [](const Job::Operand& operand) { return operand.buffer->is_temporary(); });
}

double expected_seconds(const Job& job) {
  if (!job.batch) return 0;
  return is_measured(job) ? job.batch->latest_seconds.load() : typical_overrun * job.seconds;
}

}  // namespace

HeldJobs::HeldJobs(const Settings& settings, Session& session, Crew& crew, Jobs& jobs,
                   Failure& failure, Submit submit)
    : settings_(settings),
      session_(session),
      crew_(crew),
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
  const bool is_short =
      held_.size() <= most_held && seconds_ <= longest_in_batches * settings_.batch_seconds();
  if (!is_short || jobs_.unfinished() > held_.size() || !settings_.lets_caller_run())
    return start();
  size_.store(held_.size(), std::memory_order_relaxed);
}

double HeldJobs::parallel_gain() const {
  return seconds_ - std::max(longest_path_, seconds_ / session_.machine().cpu_workers);
}

/// What may be lost before help is worth calling.
double HeldJobs::spare_seconds() const {
  const double to_call = settings_.min_batch_seconds() / 5;
  return to_call +
         (session_.has_workers() ? 0 : std::max(seconds_worth_a_start - seconds_lost_, 0.0));
}

bool HeldJobs::find_workers() {
  // If they cannot start, the bodies are skipped and the next wait says why.
  if (const std::exception_ptr error = error_of([this] { session_.resume(); }))
    failure_.note(error);
  return session_.has_workers();
}

void HeldJobs::start() { submit_from(0); }

void HeldJobs::submit_from(std::size_t first) {
  if (first == held_.size()) return clear();
  crew_.dismiss();
  size_.store(0, std::memory_order_relaxed);
  if (find_workers()) {
    for (std::size_t index = first; index < held_.size(); ++index)
      submit_(*held_[index].job, first_ + index, held_[index].after);
  } else {
    run_without_workers(first);
  }
  clear();
}

void HeldJobs::run_without_workers(std::size_t first) {
  const auto run_all = [&] {
    while (first < held_.size()) run_here(*held_[first++].job);
  };
  if (!can_run_tasks_here()) {
    const std::exception_ptr error = error_of([&] {
      const RoomForThreads room(1);
      std::thread(run_all).join();
    });
    if (error) failure_.note(error);
  }
  run_all();
}

void HeldJobs::end_replay() {
  if (replays_to_start_ > 0 && session_.has_workers()) {
    --replays_to_start_;
    start();
  }
  since_replay_.emplace();
}

void HeldJobs::note_return() {
  const std::optional<WallClock> clock = std::exchange(since_replay_, std::nullopt);
  if (clock && clock->seconds() > overlap_seconds) replays_to_start_ = 2;
}

void HeldJobs::await_all() {
  note_return();
  if (held_.empty()) return;
  if (!can_run_tasks_here()) return start();
  size_.store(0, std::memory_order_relaxed);
  const bool wants_help = parallel_gain() > spare_seconds();
  wants_help && (session_.has_workers() || find_workers()) ? run_with_crew() : run_alone();
}

void HeldJobs::run_alone() {
  const WallClock clock;
  const double gain = parallel_gain();
  // An estimate may be far off.
  const double patience = seconds_ + settings_.batch_seconds() + spare_seconds();
  std::size_t next = 0;
  while (next < held_.size() &&
         (gain <= 0 || !held_[next].job->batch || next == 0 || clock.seconds() < patience))
    run_here(*held_[next++].job);
  if (!session_.has_workers() && gain > settings_.min_batch_seconds())
    seconds_lost_ += clock.seconds() * gain / seconds_;
  submit_from(next);
}

void HeldJobs::run_with_crew() {
  std::size_t count = held_.size();
  while (!held_[count - 1].job->batch) --count;
  SharedSteps steps(count);
  for (std::size_t index = 0; index < count; ++index) {
    for (const BatchId id : held_[index].after) {
      if (id >= first_) steps.order(id - first_, index);
    }
  }
  const auto run = [this](std::size_t index) {
    Job& job = *held_[index].job;
    if (!job.batch) return;
    run_job_on_core(job, nullptr);
    if (has_temporaries(job)) job.operands.clear();
  };
  crew_.work(session_, static_cast<int>(count) - 1,
             [&](double place) { steps.take_part(place, run); });
  inside_task = false;
  for (const Held& held : held_) jobs_.complete_here(*held.job);
  clear();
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
