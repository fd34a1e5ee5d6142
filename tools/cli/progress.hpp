#pragma once

#include "cli/figures.hpp"

namespace convoy::cli {

/// When to note progress: ever further apart, so that measuring it costs little.
class ProgressLines {
 public:
  ProgressLines(Runtime& runtime, const Report& report)
      : runtime_(runtime), is_wanted_(!report.is_json()) {}

  /// Collective, so that all ranks can measure together.
  bool is_due() {
    if (!is_wanted_ || of_each_rank(runtime_, clock_.seconds() >= next_ ? 1 : 0).front() == 0)
      return false;
    next_ = clock_.seconds() + std::clamp(clock_.seconds() / 4, 1.0, 30.0);
    return true;
  }

 private:
  Runtime& runtime_;
  bool is_wanted_;
  Stopwatch clock_;
  double next_ = 1;
};

}  // namespace convoy::cli
