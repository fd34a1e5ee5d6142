#pragma once

#include <fmt/core.h>

#include <cstdio>

#include "cli/stopwatch.hpp"
#include "convoy/runtime.hpp"
#include "rank_pieces.hpp"

namespace convoy::cli {

/// Lines on standard error, ever further apart, so that measuring for them costs little.
class Progress {
 public:
  Progress(Runtime& runtime, bool is_wanted) : runtime_(runtime), is_wanted_(is_wanted) {}

  /// Collective, so that all ranks can measure together.
  bool is_due() {
    if (!is_wanted_ || of_each_rank(runtime_, clock_.seconds() >= next_ ? 1 : 0).front() == 0)
      return false;
    next_ = clock_.seconds() + std::clamp(clock_.seconds() / 4, 1.0, 30.0);
    return true;
  }

  void show(const std::string& line) const {
    if (runtime_.rank() == 0) fmt::print(stderr, "{}\n", line);
  }

 private:
  Runtime& runtime_;
  bool is_wanted_;
  Stopwatch clock_;
  double next_ = 1;
};

}  // namespace convoy::cli
