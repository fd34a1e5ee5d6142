#pragma once

#include "trace/analysis.hpp"

namespace convoy::trace {

struct Finding {
  const char* key;
  /// Of the run's time: roughly the most that mending it could save.
  double share;
  std::string text;
  std::string variable;  // As in "CONVOY_FUSE=1", or empty if none helps.
  std::string remedy;    // In the program itself.
};

/// At most four, the largest first, and none that is under a tenth of the run.
std::vector<Finding> findings(const Trace& trace, const Analysis& analysis);

}  // namespace convoy::trace
