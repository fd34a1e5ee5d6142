// Looks for better settings, one variable at a time, and then checks the gain on fresh runs.
#pragma once

#include <functional>

#include "convoy/runtime.hpp"
#include "tune/trial.hpp"

namespace convoy::tune {

struct Choice {
  std::string variable;
  std::string value;
};

/// What is worth trying on this machine, the most promising first.
std::vector<Choice> choices_for(const Machine& machine, const std::vector<Setting>& settings);

struct Verdict {
  Variables best;  // Empty unless its gain exceeds the noise.
  double score_before = 0;
  double score_after = 0;
  double noise = 0;  // The least difference in score that the runs could have shown.
  int runs = 0;
  int untried = 0;
};

/// Takes the variables to set, and a limit in seconds.
using RunTrial = std::function<Trial(const Variables&, double)>;

/// Throws Error if the command fails as it is, and UsageError if the budget is too small for it.
Verdict search(const std::vector<Choice>& choices, double budget_seconds, const RunTrial& run);

}  // namespace convoy::tune
