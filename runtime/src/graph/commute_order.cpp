#include "graph/commute_order.hpp"

#include <algorithm>
#include <numeric>

namespace convoy::detail {
namespace {

// No order gains anything on tasks shorter than their planning, or with so much to do at once.
constexpr std::int64_t planning_nanoseconds = 50;
constexpr std::int64_t ample_parallelism = 128;

/// At least one, so that a task starts strictly after its predecessors. Capped against overflow.
std::int64_t nanoseconds(const TaskFacts& facts) {
  return 1 + static_cast<std::int64_t>(std::min(facts.seconds, 1e3F) * 1e9F);
}

}  // namespace

inline CommuteOrder::Times& CommuteOrder::times_of(std::uint32_t row) {
  Times& times = times_[row];
  if (times.pass != pass_) times = {.pass = pass_};
  return times;
}

/// Finds when each task could start if commuting tasks never waited for one another. Tells whether
/// any could start before one that was submitted ahead of it.
bool CommuteOrder::find_free_starts(const Window& window) {
  ++pass_;
  starts_.resize(window.size());
  bool overtakes = false;
  for (TaskId task = 0; task < window.size(); ++task) {
    std::int64_t start = 0;
    for (const Use use : window.uses(task)) {
      const Times& times = times_of(use.row);
      if (use.mode() == Mode::commute && times.commute_start >= 0) {
        start = std::max(start, times.commute_start);
      } else {
        start = std::max({start, times.written, use.mode() == Mode::read ? 0 : times.read});
      }
    }
    starts_[task] = start;
    const std::int64_t end = start + nanoseconds(window.facts(task));
    for (const Use use : window.uses(task)) {
      Times& times = times_[use.row];
      if (use.mode() != Mode::commute) {
        times.commute_start = -1;
      } else if (times.commute_start < 0) {
        times.commute_start = std::max(times.written, times.read);
      } else {
        overtakes |= start < times.last_start;
      }
      times.last_start = start;
      std::int64_t& done = use.mode() == Mode::read ? times.read : times.written;
      done = std::max(done, end);
    }
  }
  return overtakes;
}

std::int64_t CommuteOrder::critical_path(const Window& window, std::span<const TaskId> order) {
  ++pass_;
  std::int64_t longest = 0;
  for (const TaskId task : order) {
    std::int64_t end = 0;
    for (const Use use : window.uses(task)) {
      const Times& times = times_of(use.row);
      end = std::max({end, times.written, use.mode() == Mode::read ? 0 : times.read});
    }
    end += nanoseconds(window.facts(task));
    for (const Use use : window.uses(task)) {
      std::int64_t& done =
          use.mode() == Mode::read ? times_[use.row].read : times_[use.row].written;
      done = std::max(done, end);
    }
    longest = std::max(longest, end);
  }
  return longest;
}

void CommuteOrder::improve(Window& window, std::size_t piece_rows) {
  if (!window.has_commutes()) return;
  std::int64_t work = 0;
  for (TaskId task = 0; task < window.size(); ++task) work += nanoseconds(window.facts(task));
  if (work < planning_nanoseconds * window.size()) return;

  times_.resize(piece_rows);
  std::vector<TaskId> order(window.size());
  std::iota(order.begin(), order.end(), 0);
  const std::int64_t path = critical_path(window, order);
  if (work / path >= ample_parallelism || !find_free_starts(window)) return;

  // Submission order is kinder to caches and to memory, so it takes a real gain to leave it.
  const std::int64_t worthwhile = path / 4 * 3;
  if (*std::ranges::max_element(starts_) >= worthwhile) return;
  std::ranges::stable_sort(order, {}, [&](TaskId task) { return starts_[task]; });
  if (critical_path(window, order) < worthwhile) window.reorder(order);
}

}  // namespace convoy::detail
