// A solver's times and memory, from a process of its own.
#pragma once

#include <array>
#include <functional>

#include "bench/solver_peers.hpp"

namespace convoy::bench {

using Solve = std::function<SolverTimes(const SolverCall&)>;

struct Outcome {
  SolverTimes times;
  /// The growth of resident memory over the first run, from when the input was ready.
  double peak_mib = 0;
  double backward_error = 0;
  std::array<char, 96> failure{};  // Empty if there was none.

  bool has_failed() const { return failure[0] != 0; }
  void keep_best_of(const Outcome& other);
};

struct RunSettings {
  int threads;
  /// For the first run, from when its input is ready.
  double seconds_allowed;
  bool refactorizes;
};

/// A `make_solver` for Convoy on the cores.
Solve start_convoy();

/// Calls `make_solver` in the child, and warms that solver up on a small grid. Short runs are
/// repeated, and each time is the best.
Outcome run_isolated(const SolverProblem& problem, const RunSettings& settings,
                     const std::function<Solve()>& make_solver);

}  // namespace convoy::bench
