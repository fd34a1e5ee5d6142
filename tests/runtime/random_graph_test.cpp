#include "runtime/random_program.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

enum class Planner : std::uint8_t { fused, unfused, random };

/// Short windows and batches, so that small programs cross many of both. `--rng-seed N` gives
/// other programs.
Statistics check_programs(Device device, Planner planner, std::uint32_t case_number, int programs,
                          ProgramSize size = {}) {
  const std::uint32_t seed =
      1000 * (Catch::rngSeed() * 1000 + case_number) + 100 * static_cast<int>(planner);
  CAPTURE(static_cast<int>(device), static_cast<int>(planner));
  const Variables variables{
      {"CONVOY_WINDOW", std::to_string(std::array{17, 150, 4000}.at(case_number % 3))},
      {"CONVOY_BATCH_US", "2"},
      {"CONVOY_CUDA_BATCH_US", case_number % 2 == 0 ? "1" : "1000"},
      {"CONVOY_SLAB_KB", size.longest_piece > 100 ? "4096" : "1"}};
  Runtime runtime({device, planner != Planner::unfused,
                   planner == Planner::random ? random_policy(seed) : nullptr});
  for (int program = 0; program < programs; ++program)
    check_random_program(runtime, seed + program, size);
  const Statistics statistics = runtime.statistics();
  if (planner == Planner::unfused) CHECK(statistics.batches == statistics.tasks);
  if (planner != Planner::unfused && runtime.ranks() == 1)
    CHECK(statistics.batches < statistics.tasks);
  return statistics;
}

TEST_CASE("random graphs equal serial execution on 1 to 8 workers", "[random]") {
  const auto workers = GENERATE(range(1U, 9U));
  const auto planner = GENERATE(Planner::fused, Planner::unfused, Planner::random);
  CAPTURE(workers);
  const Variables variables{{"STARPU_NCPU", std::to_string(workers)},
                            {"STARPU_WORKERS_NOBIND", "1"}};
  CHECK(check_programs(Device::cpu, planner, workers, 5).cuda_tasks == 0);
}

TEST_CASE("random graphs equal serial execution under StarPU's schedulers", "[random]") {
  const auto* scheduler = GENERATE("dmdas", "lws", "eager");
  const auto planner = GENERATE(Planner::fused, Planner::unfused);
  CAPTURE(scheduler);
  const Variables variables{{"STARPU_SCHED", scheduler}};
  check_programs(Device::cpu, planner, 10, 3);
}

TEST_CASE("random graphs equal serial execution across ranks", "[ranks]") {
  const auto [number, planner, pieces] =
      GENERATE(table<int, Planner, int>({{12, Planner::fused, 40},
                                         {13, Planner::fused, 200},
                                         {14, Planner::unfused, 40},
                                         {16, Planner::random, 40},
                                         {17, Planner::fused, 4}}));
  check_programs(Device::cpu, planner, number, 1, {.pieces = pieces, .steps = 700});
  if (number == 13)
    check_programs(Device::cpu, planner, number, 1, {.longest_piece = 20'000, .steps = 300});
}

TEST_CASE("random graphs equal serial execution across ranks with GPUs", "[ranks][gpu]") {
  const auto [device, planner] =
      GENERATE(table<Device, Planner>({{Device::cuda, Planner::fused},
                                       {Device::cuda, Planner::unfused},
                                       {Device::automatic, Planner::random}}));
  CHECK(check_programs(device, planner, 19, 1, {.steps = 300}).cuda_tasks > 0);
}

TEST_CASE("random graphs equal serial execution on GPUs", "[random][gpu]") {
  const auto [number, scheduler, cores, streams] =
      GENERATE(table<int, const char*, const char*, const char*>({{20, "convoy", "1", "1"},
                                                                  {21, "convoy", "0", "1"},
                                                                  {22, "convoy", "3", "2"},
                                                                  {23, "dmdas", "1", "1"},
                                                                  {24, "lws", "1", "1"},
                                                                  {25, "eager", "1", "2"}}));
  const auto planner = GENERATE(Planner::fused, Planner::unfused, Planner::random);
  CAPTURE(scheduler, cores, streams);
  const Variables variables{
      {"STARPU_SCHED", scheduler}, {"STARPU_NCPU", cores}, {"STARPU_NWORKER_PER_CUDA", streams}};
  // The random planner alone sends tasks that could run on a GPU to the cores too.
  const Device device = planner == Planner::random ? Device::automatic : Device::cuda;
  const Statistics statistics = check_programs(device, planner, number, 1, {.steps = 800});
  CHECK(statistics.cuda_tasks > statistics.tasks / 4);
}

TEST_CASE("random graphs equal serial execution with less GPU memory than data", "[random][gpu]") {
  const auto [number, scheduler] =
      GENERATE(table<int, const char*>({{31, "convoy"}, {32, "dmdas"}}));
  const auto planner = GENERATE(Planner::fused, Planner::unfused, Planner::random);
  CAPTURE(scheduler);
  const Variables variables{
      {"STARPU_LIMIT_CUDA_MEM", "1"}, {"STARPU_SCHED", scheduler}, {"STARPU_NCPU", "1"}};
  // About 4 MiB, against 1 MiB on each GPU.
  const ProgramSize size{.pieces = 300, .longest_piece = 4000, .steps = 700};
  const Device device = planner == Planner::random ? Device::automatic : Device::cuda;
  const Statistics statistics = check_programs(device, planner, number, 1, size);
  CHECK(statistics.cuda_tasks > statistics.tasks / 4);
}

}  // namespace
}  // namespace convoy::testing
