// One run of the user's command.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace convoy::tune {

using Variables = std::map<std::string, std::string>;

struct Trial {
  double wall_seconds;
  /// Lower is better. None if it failed or was stopped.
  std::optional<double> score;
  bool was_stopped = false;
  std::string failure = {};
};

/// The score is the wall time, or with a `key` such as "seconds/solve" that number of the JSON that
/// the command prints. Past its limit, the command is stopped with all that it has started.
Trial run_trial(const std::vector<std::string>& command, const Variables& variables,
                const std::string& key, double limit_seconds);

}  // namespace convoy::tune
