// Waiting for a moment without going to sleep.
#pragma once

#include <chrono>
#include <thread>

namespace convoy::detail {

/// Waking a sleeper takes longer than a short kernel or copy, so a wait for a GPU starts with this.
constexpr std::chrono::microseconds spin_for_gpu{1000};

/// Likewise for the gap in which a program reads a result and plans more.
constexpr std::chrono::microseconds spin_for_more{200};

template <class Condition>
void spin_until(Condition condition, std::chrono::microseconds limit) {
  const auto until = std::chrono::steady_clock::now() + limit;
  while (!condition() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
}

}  // namespace convoy::detail
