// A small graph that a few threads run among themselves.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/spin.hpp"

namespace convoy::detail {

class SharedSteps {
 public:
  explicit SharedSteps(std::size_t count)
      : successors_(count), blockers_(count), unfinished_(static_cast<int>(count)) {}

  void order(std::size_t earlier, std::size_t later) {
    successors_[earlier].push_back(later);
    blockers_[later].fetch_add(1, std::memory_order_relaxed);
  }

  /// Calls `run` for ready steps until all have ended. It takes them from `place` among the ready
  /// ones, 0 being the first and 1 the last, so a graph that runs again finds its data in the same
  /// caches.
  template <class Run>
  void take_part(double place, Run run) {
    for (int left = unfinished_; left > 0; left = unfinished_) {
      const std::optional<std::size_t> step = take(place);
      if (!step) {
        spin_until([&] { return unfinished_ != left; }, spin_for_more);
        unfinished_.wait(left);
        continue;
      }
      run(*step);
      for (const std::size_t later : successors_[*step]) --blockers_[later];
      --unfinished_;
      unfinished_.notify_all();
    }
  }

 private:
  static constexpr int taken = -1;

  std::optional<std::size_t> take(double place) {
    for (;;) {
      int ready = 0;
      for (const std::atomic<int>& blockers : blockers_) ready += blockers == 0 ? 1 : 0;
      if (ready == 0) return std::nullopt;
      auto to_skip = static_cast<int>(place * (ready - 1));
      for (std::size_t step = 0; step < blockers_.size(); ++step) {
        if (blockers_[step] != 0 || to_skip-- > 0) continue;
        if (int none = 0; blockers_[step].compare_exchange_strong(none, taken)) return step;
      }
    }
  }

  std::vector<std::vector<std::size_t>> successors_;
  /// Each step's unfinished predecessors, or `taken`.
  std::vector<std::atomic<int>> blockers_;
  alignas(64) std::atomic<int> unfinished_;
};

}  // namespace convoy::detail
