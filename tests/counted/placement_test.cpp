// Where tasks go, beside two cores and the counted H100.
#include "counted/kinds.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

/// Has no CUDA body.
struct OnCores {
  static constexpr const char* name = "test_on_cores";
  static void cpu(ReadWrite<double> target) { target[0] += 1; }
};

constexpr Claim tiny{{.flops = 100}};
constexpr Claim huge{{.tensor_flops = 1e12}, 10000};

struct Bench {
  Variables variables{{"STARPU_NCPU", "2"}};
  Runtime runtime{{.device = Device::automatic}};
  std::vector<std::vector<double>> memory;

  Collection<double> ones(int pieces, int elements = 1) {
    return runtime.wrap("ones", std::span(memory.emplace_back(1UL * pieces * elements, 1)),
                        Layout(pieces, {elements}));
  }
  double first(Piece<double> piece) { return contents(runtime, piece).front(); }
  std::uint64_t cuda_tasks() {
    runtime.wait();
    return runtime.statistics().cuda_tasks;
  }
};

TEST_CASE_METHOD(Bench, "little work stays on the cores, and much goes to the GPU", "[placement]") {
  const auto cells = ones(2);
  for (int step = 0; step < 100; ++step) runtime.submit<Pretend>(cells[0], cells[1], tiny);
  CHECK(cuda_tasks() == 0);
  CHECK(runtime.statistics().gpu.bytes_to_device == 0);
  runtime.submit<Pretend>(cells[0], cells[1], huge);
  CHECK(cuda_tasks() == 1);
  CHECK(first(cells[0]) == 102);
}

TEST_CASE_METHOD(Bench, "cores take a long chain while the GPU does wide work", "[placement]") {
  constexpr int steps = 50000;
  const bool share_a_slab = GENERATE(false, true);
  const auto source = ones(1);
  const auto wide = ones(2);
  const auto apart = ones(1);
  const Piece<double> chain = share_a_slab ? wide[1] : apart[0];
  runtime.submit<Pretend>(wide[0], source[0], huge);
  for (int step = 0; step < steps; ++step) runtime.submit<Pretend>(chain, source[0], tiny);
  CHECK(cuda_tasks() == (share_a_slab ? 1 + steps : 1));
  CHECK(first(chain) == 1 + steps);
  CHECK(first(wide[0]) == 2);
}

TEST_CASE("cores take their part of equal tasks beside a slow GPU", "[placement]") {
  // At a quarter of its rate, this GPU is worth six cores.
  const Variables slow{{"CONVOY_COSTS", "core_flops=1e9,gpu_flops=24e9"}};
  Bench bench;
  const auto source = bench.ones(1);
  std::vector<Collection<double>> targets(40);
  for (Collection<double>& target : targets) target = bench.ones(1);
  for (const Collection<double>& target : targets)
    bench.runtime.submit<Pretend>(target[0], source[0], Claim{{.flops = 1e9}, 1000});
  CHECK(bench.cuda_tasks() == 30);
  for (const Collection<double>& target : targets) CHECK(bench.first(target[0]) == 2);
}

TEST_CASE_METHOD(Bench, "data moves once its many uses have paid for that", "[placement]") {
  constexpr int elements = 4 << 20;
  constexpr int rounds = 100;
  const auto table = ones(1, elements);
  const auto sum = ones(1);
  const auto use_table = [&] {
    runtime.submit<Pretend>(sum[0], table[0], Claim{{.bytes = 4e6}, 1000});
    return cuda_tasks();
  };
  CHECK(use_table() == 0);
  for (int round = 2; round < rounds; ++round) use_table();
  CHECK(use_table() > rounds / 2);
  CHECK(runtime.statistics().gpu.bytes_to_device < 1.1 * elements * sizeof(double));
  CHECK(first(sum[0]) == 1 + rounds);
}

TEST_CASE_METHOD(Bench, "a recording goes where its runs are fastest", "[placement]") {
  constexpr int elements = 1 << 20;
  const auto even = ones(8, elements);
  const auto odd = ones(8, elements);
  const Graph two_steps = runtime.record([&] {
    for (const auto& [from, to] : {std::pair{&even, &odd}, {&odd, &even}}) {
      for (int plane = 0; plane < 8; ++plane)
        runtime.submit<Pretend>((*to)[plane], (*from)[plane],
                                Claim{{.bytes = 16.0 * elements}, 500});
    }
  });
  for (int run = 0; run < 3; ++run) runtime.run(two_steps);
  CHECK(cuda_tasks() == 3 * 16);
  CHECK(runtime.statistics().gpu.bytes_from_device < elements);
}

TEST_CASE_METHOD(Bench, "little work follows its data", "[placement]") {
  const auto table = ones(2, 1 << 18);
  runtime.submit<Pretend>(table[0], table[1], huge);
  REQUIRE(cuda_tasks() == 1);
  runtime.submit<Pretend>(table[0], table[1], tiny);
  CHECK(cuda_tasks() == 2);
}

TEST_CASE_METHOD(Bench, "a slab does not go back and forth for small gains", "[placement]") {
  const auto table = ones(1, 4 << 20);
  const auto source = ones(1);
  for (int round = 0; round < 50; ++round) {
    runtime.submit<Pretend>(table[0], source[0], Claim{{.bytes = 5e6}, 1000});
    runtime.submit<OnCores>(table[0]);
  }
  CHECK(cuda_tasks() == 0);
  CHECK(first(table[0]) == 101);
}

}  // namespace
}  // namespace convoy::testing
