// Workers that help the program's thread through short work.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>

#include "starpu/session.hpp"

namespace convoy::detail {

/// A helper is a StarPU task that stays for a moment after its work, since more tends to follow.
/// The worker on the caller's core is left out. It must outlive the session.
class Crew {
 public:
  /// Its argument is the thread's place in the crew: from 0, which is the caller's, to 1.
  using Part = std::function<void(double place)>;

  /// Calls `part` here, and on those of `helpers` workers that arrive before it ends. The session
  /// must have workers, all of them on cores and idle.
  void work(Session& session, int helpers, const Part& part);
  /// Frees the workers for other tasks.
  void dismiss() { is_dismissed_.store(true, std::memory_order_relaxed); }

 private:
  enum class State : std::uint8_t { absent, idle, invited, working };

  struct alignas(64) Seat {
    Crew* crew = nullptr;
    std::atomic<State> state = State::absent;
    /// Until then its task may lie with a paused worker.
    std::atomic<bool> has_arrived = false;
    const Part* part = nullptr;
    double place = 0;

    void serve() noexcept;
  };

  int worker_on_own_core();
  static void call(Seat& seat, int worker);

  std::deque<Seat> seats_;  // One for each worker.
  int known_core_ = -1;
  int its_worker_ = 0;
  alignas(64) std::atomic<bool> is_dismissed_ = false;
};

}  // namespace convoy::detail
