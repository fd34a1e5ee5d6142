// Why workers had nothing to do.
#pragma once

#include <array>

#include "trace/trace.hpp"

namespace convoy::trace {

enum class Cause : std::uint8_t {
  dependencies,
  few_batches,
  planning,
  program,
  ranks,
  copies,
  scheduling,
  other_class
};

struct CauseName {
  const char* key;
  const char* meaning;
};

inline constexpr std::array<CauseName, 8> causes{{
    {"dependencies", "batches wait for earlier ones"},
    {"few_batches", "no batch is left to take"},
    {"planning", "the runtime plans or launches"},
    {"program", "the program's own thread works"},
    {"ranks", "another rank is awaited"},
    {"copies", "data is on its way to or from a GPU"},
    {"scheduling", "a batch is ready but has not started"},
    {"other_class", "the work is on the other class of worker"},
}};

/// Seconds, summed over some workers.
struct IdleTime : std::array<double, causes.size()> {
  double& of(Cause cause) { return at(static_cast<std::size_t>(cause)); }
  double of(Cause cause) const { return at(static_cast<std::size_t>(cause)); }
};

/// Over all ranks: of the cores, and of the GPUs' streams.
std::array<IdleTime, 2> idle_time(const Trace& trace);

}  // namespace convoy::trace
