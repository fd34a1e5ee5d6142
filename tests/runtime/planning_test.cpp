// Plans that keep a graph's width, costs that are learnt, and the joins between runs.
#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

#include "runtime/kinds.hpp"
#include "runtime/planning_kinds.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

struct Substitute {
  static constexpr const char* name = "substitute";
  static void cpu(Write<Word> x, Read<Word> a, Read<Word> b, Read<Word> c) {
    x[0] = stir(a[0], stir(b[0], c[0]));
  }
};

struct CostlySubstitute : Substitute {
  static Cost cost(Write<Word>, Read<Word>, Read<Word>, Read<Word>) { return {.flops = 10'000}; }
};

enum class Order : std::uint8_t { rows, columns, levels, random };

/// A triangular solve on a grid of two or three dimensions.
struct Wavefront {
  int side;
  int size;

  /// `size` stands for the boundary.
  std::array<int, 3> neighbours(int cell) const {
    const int plane = side * side;
    return {cell % side > 0 ? cell - 1 : size, cell % plane >= side ? cell - side : size,
            cell >= plane ? cell - plane : size};
  }

  /// Of a square. A cell gets a later time than its neighbours, and they are sorted by those.
  std::vector<int> cells(Order order) const {
    std::mt19937 random(5);
    std::vector<std::int64_t> times(size + 1);
    for (int cell = 0; cell < size; ++cell) {
      const auto [left, up, below] = neighbours(cell);
      const auto delay = static_cast<std::int64_t>(order == Order::random ? random() % 1000 : 0);
      times[cell] =
          order == Order::columns ? cell % side : std::max(times[left], times[up]) + 1 + delay;
    }
    std::vector<int> all(size);
    std::iota(all.begin(), all.end(), 0);
    if (order != Order::rows)
      std::sort(all.begin(), all.end(), [at = times.data()](int a, int b) {
        return at[a] != at[b] ? at[a] < at[b] : a < b;
      });
    return all;
  }

  /// Records it, and checks what a run gives.
  template <class Kind>
  double parallelism(Runtime& runtime, Order order = Order::rows) const {
    std::vector<Word> expected(size + 1);
    for (int cell = 0; cell < size; ++cell) {
      const auto [a, b, c] = neighbours(cell);
      expected[cell] = stir(expected[a], stir(expected[b], expected[c]));
    }
    const auto x = runtime.collection<Word>("x", Layout(size + 1));
    const Graph graph = runtime.record([&] {
      for (const int cell : cells(order)) {
        const auto [a, b, c] = neighbours(cell);
        runtime.submit<Kind>(x[cell], x[a], x[b], x[c]);
      }
    });
    CHECK(graph.batches() < graph.tasks() / 50);
    runtime.run(graph);
    CHECK(runtime.value(x[size - 1]) == expected[size - 1]);
    return graph.parallelism();
  }
};

TEST_CASE("a wavefront keeps its width in any order of submission", "[aggregation]") {
  const Variables variables{{"STARPU_NCPU", "64"}};
  Runtime runtime(on_cpu());
  const Wavefront square{500, 500 * 500};
  for (const Order order : {Order::rows, Order::columns, Order::levels, Order::random}) {
    CAPTURE(order);
    CHECK(square.parallelism<CostlySubstitute>(runtime, order) >= 10);
  }
  CHECK(square.parallelism<Substitute>(runtime) >= 3);
  CHECK(Wavefront{40, 40 * 40 * 40}.parallelism<CostlySubstitute>(runtime) >= 15);
}

TEST_CASE("thin windows of a wavefront overlap", "[aggregation]") {
  const Variables variables{{"STARPU_NCPU", "8"}, {"CONVOY_WINDOW", "250"}};
  Runtime runtime(on_cpu());
  CHECK(Wavefront{250, 250 * 250}.parallelism<CostlySubstitute>(runtime) >= 5);
}

/// Adds one, and takes at least so long.
struct Toil {
  static constexpr const char* name = "toil";
  static void cpu(ReadWrite<Word> counter, Read<Word>, int microseconds) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
    do {
    } while (std::chrono::steady_clock::now() < end);
    ++counter[0];
  }
};

template <std::int64_t Flops>
struct ToilThatClaims : Toil {
  static Cost cost(ReadWrite<Word>, Read<Word>, int) { return {.flops = Flops}; }
};

struct Toilers {
  static constexpr int heavy = 400;

  Toilers(int tasks, std::int64_t shared_words, const char* learns = "1")
      : variables{{"STARPU_NCPU", "4"}, {"CONVOY_LEARN", learns}},
        counters(runtime.collection<Word>("counters", Layout(tasks))),
        shared(runtime.collection<Word>("shared", Layout(1, {shared_words}))) {}

  template <class Kind>
  void submit(int microseconds) {
    for (std::size_t task = 0; task < counters.size(); ++task)
      runtime.submit<Kind>(counters[task], shared[0], microseconds);
  }

  template <class Kind>
  std::uint64_t batches_for(int microseconds) {
    const std::uint64_t before = runtime.statistics().batches;
    submit<Kind>(microseconds);
    runtime.wait();
    return runtime.statistics().batches - before;
  }

  Variables variables;
  Runtime runtime{on_cpu()};
  Collection<Word> counters;
  Collection<Word> shared;
};

TEST_CASE("heavy tasks that state no cost are spread from the start", "[aggregation]") {
  Toilers toilers(32, 1);
  for (int round = 0; round < 2; ++round) {
    CHECK(toilers.batches_for<Toil>(Toilers::heavy) >= 8);
    CHECK(toilers.batches_for<ToilThatClaims<0>>(Toilers::heavy) >= 8);
  }
}

TEST_CASE("a cost that is far too low is corrected unless learning is off", "[aggregation]") {
  const bool learns = GENERATE(true, false);
  Toilers toilers(32, 1, learns ? "1" : "0");
  // A tiny cost is doubted from the start. Only a measurement overturns the larger one.
  const std::uint64_t doubted = toilers.batches_for<ToilThatClaims<100>>(Toilers::heavy);
  CHECK((learns ? doubted >= 8 : doubted == 1));
  const std::uint64_t stated = toilers.batches_for<ToilThatClaims<30'000>>(Toilers::heavy);
  CHECK(stated <= 4);
  const std::uint64_t measured = toilers.batches_for<ToilThatClaims<30'000>>(Toilers::heavy);
  CHECK((learns ? measured >= 8 : measured == stated));
}

TEST_CASE("a large shared operand or a cost far too high does not stop fusion", "[aggregation]") {
  Toilers toilers(2000, 1 << 20);
  CHECK(toilers.batches_for<Toil>(0) <= 200);
  using Boaster = ToilThatClaims<100'000'000>;
  CHECK(toilers.batches_for<Boaster>(0) == 2000);
  // One stall of the machine may spoil a measurement, and the next round mends that.
  std::uint64_t fewest = 2000;
  for (int round = 0; round < 3; ++round)
    fewest = std::min(fewest, toilers.batches_for<Boaster>(0));
  CHECK(fewest <= 200);
}

TEST_CASE("a recording with a wrong cost is planned again", "[aggregation]") {
  Toilers toilers(16, 1);
  Runtime& runtime = toilers.runtime;
  const Graph graph = runtime.record([&] {
    for (int step = 0; step < 2; ++step) toilers.submit<ToilThatClaims<100>>(Toilers::heavy);
  });
  CHECK(graph.parallelism() == 1);
  for (int run = 0; run < 4; ++run) {
    runtime.run(graph);
    runtime.submit<Increment>(toilers.counters[0], 0);
  }
  CHECK(graph.parallelism() >= 4);
  std::vector<Word> expected(16, 8);
  expected[0] += 4;
  CHECK(runtime.gather(toilers.counters) == expected);
}

/// Makes a batch of each task, and counts their dependencies within the windows.
struct EdgeCounter final : AggregationPolicy {
  std::size_t edges = 0;
  void aggregate(const TaskGraph& graph, const Machine&, Executor& executor) override {
    for (TaskId task = 0; task < graph.size(); ++task) {
      edges += graph.predecessors(task).size();
      executor.run({&task, 1}, WorkerClass::cpu, 0);
    }
  }
};

/// Three runs of Disjoint tasks, each followed by a run of readers.
void alternate_runs(Runtime& runtime, int length) {
  const auto shared = runtime.collection<Word>("shared", Layout(1, {length}));
  const auto sums = runtime.collection<Word>("sums", Layout(length, {length}));
  for (int run = 0; run < 3; ++run) {
    for (int index = 0; index < length; ++index) runtime.submit<TripleOne>(shared[0], index);
    for (int index = 0; index < length; ++index) runtime.submit<Add>(sums[index], shared[0]);
  }
  std::vector<Word> expected(static_cast<std::size_t>(length) * length);
  for (std::size_t at = 0; at < expected.size(); ++at)
    expected[at] = (1 + 4 + 13) * (at % length + 1);
  CHECK(runtime.gather(sums) == expected);
  CHECK(runtime.statistics().tasks == 6U * length);
}

TEST_CASE("long runs are joined so their dependencies do not multiply", "[aggregation]") {
  const Variables window{{"CONVOY_WINDOW", GENERATE("50", "8192")}};
  const auto counter = std::make_shared<EdgeCounter>();
  Runtime runtime({.device = Device::cpu, .policy = counter});
  alternate_runs(runtime, 64);
  // Five joins with an edge for each task on either side, and the updates of the sums.
  CHECK(counter->edges <= (5 * 2 + 2) * 64);
}

TEST_CASE("a join between runs costs no launch", "[aggregation][gpu]") {
  const Variables variables{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  alternate_runs(runtime, 12);
  CHECK(runtime.statistics().launches == 6);
  CHECK(runtime.statistics().batches == 1);
}

void atomic_and_disjoint_runs_take_turns(Options options) {
  options.fuse = GENERATE(true, false);
  Runtime runtime(options);
  const auto totals = runtime.collection<Word>("totals", Layout(1, {2}));
  constexpr int tasks = 20;
  constexpr Word count = tasks * Tally::threads;
  const Graph graph = runtime.record([&] {
    for (int round = 0; round < 2; ++round) {
      for (int task = 0; task < tasks; ++task)
        runtime.submit<Tally>(totals[0], task * Tally::threads);
      for (const int index : {0, 1}) runtime.submit<TripleOne>(totals[0], index);
    }
  });
  if (!*options.fuse) CHECK(graph.parallelism() == Approx((2 * tasks + 4) / 4.0));
  runtime.run(graph);
  constexpr Word sum = count * (count - 1) / 2;
  CHECK(contents(runtime, totals[0]) ==
        std::vector<Word>{3 * (3 * sum + 1 + sum) + 1, 3 * (3 * (count - 1) + 2) + 2});
}

TEST_CASE("Atomic tasks run side by side and apart from Disjoint ones", "[api]") {
  atomic_and_disjoint_runs_take_turns(on_cpu());
}
TEST_CASE("Atomic tasks run side by side and apart from Disjoint ones on a GPU", "[api][gpu]") {
  atomic_and_disjoint_runs_take_turns(on_gpu());
}

}  // namespace
}  // namespace convoy::testing
