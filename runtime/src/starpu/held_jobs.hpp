// Short work for cores is held back from StarPU, so that the thread which waits for it can run it,
// alone or with a crew.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "batch/failure.hpp"
#include "core/settings.hpp"
#include "core/work_clock.hpp"
#include "starpu/crew.hpp"
#include "starpu/jobs.hpp"
#include "starpu/session.hpp"

namespace convoy::detail {

/// Jobs are held only while no other is in flight, so they are the latest, and their order is one
/// in which they can run.
class HeldJobs {
 public:
  /// Submits a job to StarPU.
  using Submit = std::function<void(Job& job, BatchId id, std::span<const BatchId> after)>;

  HeldJobs(const Settings& settings, Session& session, Crew& crew, Jobs& jobs, Failure& failure,
           Submit submit);

  /// Takes the latest job, and holds or starts it.
  void add(Job& job, std::vector<BatchId> after);
  /// Zero once they have begun to run. Safe from any thread.
  std::size_t size() const { return size_.load(std::memory_order_relaxed); }

  /// Gives them to the workers, or runs them now where there can be none.
  void start();
  /// Starts them if the program has lately done other work while a replay could run.
  void end_replay();
  /// The program has done whatever it does after a replay.
  void note_return();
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
  double spare_seconds() const;
  bool find_workers();
  void run_alone();
  void run_with_crew();
  void submit_from(std::size_t first);
  void run_without_workers(std::size_t first);
  void run_here(Job& job);
  void clear();

  const Settings& settings_;
  Session& session_;
  Crew& crew_;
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
  int replays_to_start_ = 0;
};

}  // namespace convoy::detail
