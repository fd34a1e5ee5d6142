// Uses the freedom that Commute accesses give.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/window.hpp"

namespace convoy::detail {

/// Dependency tracking runs a piece's commuting tasks in the window's order. Where an early one
/// waits for late inputs, that holds up the others; this sorts the window by earliest possible
/// start, if that makes its critical path clearly shorter.
class CommuteOrder {
 public:
  void improve(Window& window, std::size_t piece_rows);

 private:
  /// In nanoseconds from the start of the window.
  struct Times {
    std::uint64_t pass = 0;
    std::int64_t written = 0;
    std::int64_t read = 0;
    std::int64_t commute_start = -1;  // When the current run of commuting tasks may begin, if any.
    std::int64_t last_start = 0;      // Of the latest task in that run.
  };

  Times& times_of(std::uint32_t row);
  bool find_free_starts(const Window& window);
  std::int64_t critical_path(const Window& window, std::span<const TaskId> order);

  std::vector<Times> times_;
  std::vector<std::int64_t> starts_;
  std::uint64_t pass_ = 0;
};

}  // namespace convoy::detail
