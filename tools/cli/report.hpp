// What a command prints: lines for a person, or with --json one object for a script.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "cli/stopwatch.hpp"
#include "convoy/runtime.hpp"

namespace convoy::cli {

struct CommonArguments {
  Options runtime;
  bool json = false;
};

class Report {
 public:
  using Value =
      std::variant<std::int64_t, std::uint64_t, double, std::string, std::vector<std::int64_t>,
                   std::vector<double>, std::vector<std::string>>;

  explicit Report(bool json) : json_(json) {}

  /// Printed by rank 0, as soon as `count` has told which rank this is, unless the report is JSON.
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    print_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  /// Sets a JSON key. Slashes nest it, as in "seconds/read".
  void set(std::string path, const Value& value);
  /// Adds what all ranks have done to the counts that every report has, and returns the sums.
  const Statistics& count(Runtime& runtime);
  /// Lets lines be printed before anything is counted.
  void on_rank(int rank) { rank_ = rank; }
  void finish();

 private:
  void print_line(const std::string& text);
  void print_waiting_lines();

  bool json_;
  Stopwatch total_;
  Statistics counts_;
  int rank_ = -1;
  int ranks_ = 1;
  std::string waiting_lines_;
  std::vector<std::pair<std::string, Value>> values_;
};

/// Every rank's `own`, in rank order.
template <class T>
std::vector<T> from_all_ranks(Runtime& runtime, T own) {
  return runtime.gather(runtime.wrap("figures", std::span(&own, 1),
                                     Layout(runtime.ranks()).in_blocks(runtime.ranks())));
}

std::int64_t sum_over_ranks(Runtime& runtime, std::int64_t own);

/// Counts the runtime's work, and adds the lines that say so.
void report_runtime(Runtime& runtime, Report& report);

/// Starts a runtime, runs `work` on all ranks, and reports.
void compute(const CommonArguments& common, const std::function<void(Runtime&, Report&)>& work);

/// Prints each on standard error, on rank 0.
std::function<void(const std::string&)> warnings_of(const Runtime& runtime);

/// The most memory that the process has held.
double peak_mib();

/// As in "2 CPU workers, 1 GPU".
std::string describe_workers(const Machine& machine);

}  // namespace convoy::cli
