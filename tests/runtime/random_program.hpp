// Seeded random programs, run on a Runtime and, as the oracle, one step at a time on plain vectors.
#pragma once

#include <cstdint>
#include <memory>

#include "convoy/runtime.hpp"

namespace convoy::testing {

struct ProgramSize {
  int pieces = 40;
  int longest_piece = 40;
  int steps = 1500;
};

/// Uses every access mode, lists, scratch, temporaries, wrapped memory, host accesses and replay.
/// Fails the test wherever a piece differs from the oracle's.
void check_random_program(Runtime& runtime, std::uint32_t seed, ProgramSize size = {});

/// Makes valid but senseless batches, and sends them to any class of worker.
std::shared_ptr<AggregationPolicy> random_policy(std::uint32_t seed);

}  // namespace convoy::testing
