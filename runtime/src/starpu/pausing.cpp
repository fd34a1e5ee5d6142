#include "starpu/pausing.hpp"

#include <starpu.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>

namespace convoy::detail {
namespace {

using Clock = std::chrono::steady_clock;
constexpr Clock::time_point never = Clock::time_point::max();
constexpr std::chrono::milliseconds lingering{2};

std::mutex mutex;  // StarPU counts its pauses without one.
bool is_paused = false;
std::atomic<Clock::time_point> due = never;

void pause_under_lock() {
  due = never;
  if (!std::exchange(is_paused, true)) starpu_pause();
}

}  // namespace

void pause_workers() {
  const std::scoped_lock lock(mutex);
  pause_under_lock();
}

void pause_workers_soon() {
  const std::scoped_lock lock(mutex);
  if (!is_paused && due.load() == never) due = Clock::now() + lingering;
}

void pause_workers_if_due() {
  const auto is_due = [] { return due.load() != never && Clock::now() >= due.load(); };
  if (!is_due()) return;
  const std::scoped_lock lock(mutex);
  if (is_due()) pause_under_lock();
}

void resume_workers() {
  const std::scoped_lock lock(mutex);
  due = never;
  if (std::exchange(is_paused, false)) starpu_resume();
}

void halt_workers() {
  const std::scoped_lock lock(mutex);
  starpu_pause();
}

}  // namespace convoy::detail
