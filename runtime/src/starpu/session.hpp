// A runtime's use of StarPU, from starpu_init to starpu_shutdown.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "convoy/aggregation.hpp"
#include "core/settings.hpp"
#include "mpi/binding.hpp"
#include "starpu/home.hpp"

namespace convoy {
class KeptGpu;
}

namespace convoy::detail {

/// A process has one StarPU, and so one session at a time has workers. A guest, which is alone and
/// has no GPU, takes them when it needs them and they are free, and yields them while it is idle.
class Session {
 public:
  /// Fills in the settings' costs, if there is a GPU and they were not given. Both arguments must
  /// outlive it.
  Session(Settings& settings, const Binding& binding);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const Machine& machine() const { return machine_; }
  /// It is a guest, or in a forked child, where StarPU has no threads and cannot start again.
  bool may_lack_workers() const { return is_guest_; }
  /// After `resume`, that stands until `pause`.
  bool has_workers() const { return has_workers_; }
  /// Is called in a forked child, if this had the workers.
  void on_fork(std::function<void()> in_child) { in_child_ = std::move(in_child); }

  /// Pause the workers whenever no batch is in flight, and resume them before anything is asked of
  /// StarPU.
  void pause();
  void resume();
  /// Keeps another session from taking the workers until `pause`, without waking them.
  void keep_workers();

 private:
  enum class Start : std::uint8_t { now, only_with_gpus, never };

  /// Checks the variables, and returns the number of workers' threads.
  int start(Device device, Start when);
  void prepare_workers(Settings& settings);
  void shut_down();
  static void note_fork();

  const Settings* settings_ = nullptr;
  const Binding* binding_ = nullptr;
  std::unique_ptr<KeptGpu> callers_gpu_;
  std::unique_ptr<Home> home_;
  std::function<void()> in_child_;
  Machine machine_;
  std::atomic<bool> has_workers_ = true;
  bool is_guest_ = false;
  bool is_idle_ = true;
  bool has_lingering_worker_ = false;
};

}  // namespace convoy::detail
