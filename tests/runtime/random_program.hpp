// Seeded random programs, run on a Runtime and, as the oracle, one step at a time on plain vectors.
#pragma once

#include <cstdint>
#include <memory>

#include "convoy/runtime.hpp"

namespace convoy::testing {

enum class Fault : std::uint8_t { none, task, allocation };

struct ProgramSize {
  int pieces = 40;
  int longest_piece = 40;
  int steps = 1500;
  /// Strikes halfway. The program must then throw TaskError, and never see a wrong value.
  Fault fault = Fault::none;
};

/// Uses every access mode, lists, scratch, temporaries, wrapped memory, host accesses and replay.
/// Fails the test wherever a piece differs from the oracle's.
void check_random_program(Runtime& runtime, std::uint32_t seed, ProgramSize size = {});

/// Makes valid but senseless batches, and sends them to any class of worker.
std::shared_ptr<AggregationPolicy> random_policy(std::uint32_t seed);

}  // namespace convoy::testing
