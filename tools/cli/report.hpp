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

class Report {
 public:
  using Value = std::variant<std::int64_t, std::uint64_t, double, std::string>;

  explicit Report(bool json) : json_(json) {}

  /// Printed at once, unless the report is JSON.
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    print_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  /// Sets a JSON key. Slashes nest it, as in "seconds/read".
  void set(std::string path, Value value) {
    values_.emplace_back(std::move(path), std::move(value));
  }
  /// Adds what the runtime has done to the counts that every report has.
  void count(const Runtime& runtime);
  void finish() const;

 private:
  void print_line(const std::string& text) const;

  bool json_;
  Stopwatch total_;
  Statistics counts_;
  int ranks_ = 1;
  std::vector<std::pair<std::string, Value>> values_;
};

/// As in "2 CPU workers, 1 GPU".
std::string describe_workers(const Machine& machine);

}  // namespace convoy::cli
