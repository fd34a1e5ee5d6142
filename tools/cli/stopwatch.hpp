#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

namespace convoy::cli {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

template <class Work>
double seconds_of(Work&& work) {
  const Stopwatch stopwatch;
  work();
  return stopwatch.seconds();
}

template <class Work>
double fastest_of(int repeats, Work&& work) {
  double fastest = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < repeats; ++repeat) fastest = std::min(fastest, seconds_of(work));
  return fastest;
}

}  // namespace convoy::cli
