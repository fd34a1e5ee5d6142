#pragma once

#include <fmt/core.h>

#include "convoy/aggregation.hpp"

namespace convoy::cli {

/// As in "2 CPU workers, 1 GPU".
inline std::string describe_workers(const Machine& machine) {
  const auto counted = [](int count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  return counted(machine.cpu_workers, "CPU worker") + ", " + counted(machine.gpus, "GPU");
}

}  // namespace convoy::cli
