// Short work for cores is held back from StarPU, so that the thread which waits for it can run it.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "batch/failure.hpp"
#include "core/settings.hpp"
#include "core/work_clock.hpp"
#include "starpu/jobs.hpp"
#include "starpu/session.hpp"

namespace convoy::detail {

/// Jobs are held only while no other is in flight, so they are the latest, and their order is one
/// in which they can run.
class HeldJobs {
 public:
  /// Submits a job to StarPU.
  using Submit = std::function<void(Job& job, BatchId id, std::span<const BatchId> after)>;

  HeldJobs(const Settings& settings, Session& session, Jobs& jobs, Failure& failure, Submit submit);

  /// Takes the latest job, and holds or starts it.
  void add(Job& job, std::vector<BatchId> after);
  /// Safe from any thread.
  std::size_t size() const { return size_.load(std::memory_order_relaxed); }

  /// Gives them to the workers, or runs them now where there can be none.
  void start();
  /// Starts them if the program did other work between its last replay and the wait for it.
  void end_replay();
  /// The program is about to wait for all jobs.
  void await_all();
  /// It is about to wait for these. None stays held.
  void await(std::span<const BatchId> jobs);

 private:
  struct Held {
    Job* job;
    std::vector<BatchId> after;
    double end;  // Of the longest path that leads to it.
    bool is_awaited = false;
  };

  /// What the workers would save, if handing over cost nothing.
  double parallel_gain() const;
  double handover_seconds() const;
  bool is_short() const;
  void submit_from(std::size_t first);
  void run_here(Job& job);
  void clear();

  const Settings& settings_;
  Session& session_;
  Jobs& jobs_;
  Failure& failure_;
  Submit submit_;

  std::vector<Held> held_;
  std::atomic<std::size_t> size_ = 0;
  BatchId first_ = 0;
  double seconds_ = 0;
  double longest_path_ = 0;
  /// What running here has lost so far, to put off the workers' start.
  double seconds_lost_ = 0;
  std::optional<WallClock> since_replay_;
  bool overlaps_replays_ = false;
};

}  // namespace convoy::detail
