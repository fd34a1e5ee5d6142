// Hands batches to StarPU in the order that they need, and keeps what is in flight within bounds.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "batch/cuda_runner.hpp"
#include "batch/failure.hpp"
#include "batch/recording.hpp"
#include "starpu/codelets.hpp"
#include "starpu/cuda_groups.hpp"
#include "starpu/held_jobs.hpp"
#include "starpu/jobs.hpp"
#include "starpu/messenger.hpp"
#include "starpu/residency.hpp"
#include "starpu/session.hpp"

namespace convoy::detail {

class Dispatcher {
 public:
  /// Starts StarPU, and fits `settings` to the machine.
  Dispatcher(Settings& settings, const Binding& binding);
  ~Dispatcher();

  /// Collective. Starts StarPU-MPI.
  void connect(const World& world);
  void disconnect();

  /// May first wait for earlier batches, to bound the memory of plans and of temporaries.
  /// A short batch may be held until the next wait, or `start_held`.
  void launch(const std::shared_ptr<Batch>& batch);
  void start_held() { held_.start(); }
  /// Launches a recording after the earlier users of its slabs, and before the later ones.
  void replay(const Recording& recording);
  /// Orders each slab's users so far before its later ones, without waiting.
  void fence(std::span<const std::shared_ptr<Slab>> slabs);

  /// Sends and receives now, whatever the batches do, and waits for that.
  void carry(std::span<const HostMessage> messages);

  void wait_for_all();
  void wait_for(const std::vector<BatchId>& jobs);
  /// Waits for these batches, and for the slab's barrier, and calls `use` on the slab in main
  /// memory. False, without the call, if a task has failed.
  bool access(Slab& slab, std::vector<BatchId> conflicts, bool writes,
              const std::function<void(std::byte*)>& use);
  /// Waits for the batches that use a buffer, so that none holds or moves it.
  void wait_for_users(const Buffer& buffer);
  /// Waits for the batches that use a collection's slabs, and ends their buffers.
  void release(std::span<const std::shared_ptr<Slab>> slabs);
  /// Frees what a recording keeps on the GPUs. None of its batches may be running.
  void release(const Recording& recording);
  /// Before anything else is asked of StarPU. False if there are no workers to be had.
  bool resume();
  void pause_if_idle();
  /// Pauses the workers for good. Safe from any thread.
  static void halt();

  /// `if_stranded` is called in a forked child that cannot go on with this on its own thread.
  void on_fork(std::function<void()> if_stranded);

  const Machine& machine() const { return session_.machine(); }
  const Jobs& jobs() const { return jobs_; }
  /// Of the work that has started. Safe from any thread.
  std::optional<double> share_complete() const {
    return held_.size() > 0 ? std::nullopt : jobs_.share_complete();
  }
  Statistics statistics() const;
  Residency& residency() { return residency_; }
  Failure& failure() { return failure_; }
  LearntCosts& learnt_costs() { return learnt_costs_; }
  CudaRunner& cuda_runner() { return *cuda_runner_; }

 private:
  bool is_for_own_cores() const { return machine().gpus == 0 && !messenger_; }
  bool holds_jobs() const;
  void throttle();
  /// `root_after` is what it follows if it has no predecessor.
  void launch(const std::shared_ptr<Batch>& batch, bool recorded,
              std::optional<BatchId> root_after);
  void launch_tasks(Job& job, BatchId id, std::vector<BatchId>& after, bool recorded);
  void add_user(Buffer& buffer, BatchId id);
  /// An empty task.
  BatchId join(std::vector<BatchId> after);
  Job& new_job(std::uint32_t streamed_tasks, double seconds);
  void give_task(Job& job);
  /// A join, or a batch for a core that has no handles.
  void submit_held(Job& job, BatchId id, std::span<const BatchId> after);
  void settle_order(Job& job, std::vector<BatchId>& after, bool recorded) const;
  void give_codelet(Job& job, BatchId id);
  starpu_task* prepare_message(Job& job, Transfer transfer);

  const Settings& settings_;
  Codelets codelets_;
  Failure failure_;
  LearntCosts learnt_costs_;
  Jobs jobs_;
  Residency residency_;
  Crew crew_;
  Session session_;
  std::unique_ptr<Messenger> messenger_;
  std::unique_ptr<CudaRunner> cuda_runner_;
  CudaGroups cuda_groups_;
  HeldJobs held_;
  Statistics statistics_;

  /// The first batch since the workers were last idle; priorities count from it.
  BatchId epoch_ = 0;
  std::uint64_t round_ = 0;
};

}  // namespace convoy::detail
