#include <algorithm>
#include <functional>
#include <numeric>

#include "bench/tiny_graphs.hpp"
#include "runtime/kinds.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using Aggregate = std::function<void(const TaskGraph&, Executor&)>;

Options with_policy(Aggregate aggregate) {
  struct Policy final : AggregationPolicy {
    Aggregate function;
    void aggregate(const TaskGraph& graph, const Machine&, Executor& executor) override {
      function(graph, executor);
    }
  };
  const auto policy = std::make_shared<Policy>();
  policy->function = std::move(aggregate);
  return {.device = Device::cpu, .policy = policy};
}

std::vector<TaskId> all_of(const TaskGraph& graph) {
  std::vector<TaskId> tasks(graph.size());
  std::iota(tasks.begin(), tasks.end(), 0);
  return tasks;
}

/// Appends its number to its target's digits. It claims to take `microseconds`.
template <class Access>
struct Step {
  static constexpr const char* name = "step";
  static void cpu(Access target, Read<Word>, int digit, double) {
    target[0] = 10 * target[0] + digit;
  }
  static Cost cost(Access, Read<Word>, int, double microseconds) {
    return {.flops = 25e3 * microseconds};
  }
};

TEST_CASE("a user's policy sees the inferred graph and makes the batches", "[aggregation]") {
  std::vector<std::vector<TaskId>> predecessors;
  Runtime runtime(with_policy([&](const TaskGraph& graph, Executor& executor) {
    for (const TaskId task : all_of(graph)) {
      predecessors.emplace_back(graph.predecessors(task).begin(), graph.predecessors(task).end());
      std::ranges::sort(predecessors.back());
    }
    CHECK(graph.kind(1) == std::string("test_add"));
    CHECK(graph[1].commutes);
    executor.run(all_of(graph), WorkerClass::cpu, 0);
  }));
  const auto data = runtime.collection<Word>("data", Layout(4));
  runtime.submit<Increment>(data[0], 0);
  runtime.submit<Add>(data[1], data[0]);
  runtime.submit<Add>(data[2], data[0]);
  runtime.submit<Increment>(data[0], 0);
  runtime.submit<Increment>(data[3], 0);
  runtime.wait();
  CHECK(predecessors == std::vector<std::vector<TaskId>>{{}, {0}, {0}, {1, 2}, {}});
  CHECK(runtime.statistics().batches == 1);
}

TEST_CASE("a faulty policy is named and no task is lost", "[aggregation]") {
  const auto [tasks, where, words] = GENERATE(table<std::vector<TaskId>, WorkerClass, const char*>(
      {{{0}, WorkerClass::cpu, "left 2 of 3"},
       {{0, 2, 1}, WorkerClass::cpu, "before one of its predecessors"},
       {{0, 0}, WorkerClass::cpu, "twice"},
       {{0, 3}, WorkerClass::cpu, "no such task"},
       {{0}, WorkerClass::cuda, "may not run it"}}));
  Runtime runtime(
      with_policy([&](const TaskGraph&, Executor& executor) { executor.run(tasks, where, 0); }));
  const auto counter = runtime.collection<Word>("counter", Layout(1));
  for (int step = 0; step < 3; ++step) runtime.submit<Increment>(counter[0], 0);
  CHECK_REFUSED(UsageError, words, runtime.wait());
  CHECK(runtime.value(counter[0]) == 3);
}

TEST_CASE("fusion makes few batches and keeps the workers busy", "[aggregation]") {
  const Variables variables{{"STARPU_NCPU", "8"}};
  Runtime runtime(on_cpu());
  const auto data = runtime.collection<Word>("data", Layout(8192));
  using Work = Step<ReadWrite<Word>>;
  const Graph tree = runtime.record([&] {
    for (int node = 8191; node > 1; --node)
      runtime.submit<Work>(data[node / 2], data[node], 0, 2.0);
  });
  const Graph stencil_in_place = runtime.record([&] {
    for (int sweep = 0; sweep < 8; ++sweep) {
      for (int cell = 1 + sweep % 2; cell < 8192; cell += 2)
        runtime.submit<Work>(data[cell], data[cell - 1], 0, 2.0);
    }
  });
  for (const Graph& graph : {tree, stencil_in_place}) {
    CHECK(graph.batches() < graph.tasks() / 25);
    CHECK(graph.parallelism() > 8);
  }

  const Graph big_tasks = runtime.record([&] {
    for (int index = 1; index <= 20; ++index) runtime.submit<Work>(data[index], data[0], 0, 1000.0);
  });
  CHECK(big_tasks.batches() == 20);
}

TEST_CASE("a commuting task does not wait behind one whose input is late", "[aggregation]") {
  const Variables variables{{"STARPU_NCPU", "1"}};
  Runtime runtime(on_cpu());
  const auto data = runtime.collection<Word>("data", Layout(3));
  runtime.submit<Step<ReadWrite<Word>>>(data[1], data[0], 9, 1000.0);
  runtime.submit<Step<Commute<Word>>>(data[2], data[1], 1, 10.0);
  runtime.submit<Step<Commute<Word>>>(data[2], data[0], 2, 500.0);
  runtime.submit<Step<Commute<Word>>>(data[2], data[0], 3, 500.0);
  runtime.submit<Step<ReadWrite<Word>>>(data[2], data[0], 4, 1.0);
  CHECK(runtime.value(data[2]) == 2314);
}

struct NoteTarget {
  static constexpr const char* name = "note_target";
  static inline std::string order;
  static void cpu(Commute<Word>, char target) { order += target; }
};

TEST_CASE("updates wait until their target is needed and then run together", "[aggregation]") {
  const Variables variables{{"STARPU_NCPU", "1"}};
  Runtime runtime(on_cpu());
  const auto data = runtime.collection<Word>("data", Layout(3));
  for (int round = 0; round < 3; ++round) {
    for (const char target : {'a', 'b', 'c'})
      runtime.submit<NoteTarget>(data[target - 'a'], target);
  }
  for (const int needed : {2, 0, 1}) runtime.submit<Increment>(data[needed], 0);
  runtime.wait();
  CHECK(NoteTarget::order == "cccaaabbb");
}

TEST_CASE("one launch runs tasks of different kinds and sizes", "[aggregation][gpu]") {
  const Variables variables{{"STARPU_NCUDA", "1"}, {"CONVOY_SLAB_KB", "4"}};
  Runtime runtime(on_gpu());
  std::vector<Shape> shapes;
  for (std::int64_t index = 0; index < 90; ++index) shapes.push_back({1 + 20 * index});
  const auto data = runtime.collection<Word>("data", Layout(shapes));
  for (int index = 0; index < 90; index += 3) {
    runtime.submit<Overwrite>(data[index], std::vector<Piece<Word>>(), 1000);
    runtime.submit<Increment>(data[index + 1], 0);
    runtime.submit<Blend>(data[index + 2], data[index + 2], shapes[index + 2].rows);
  }
  CHECK(contents(runtime, data[87]).back() == 1000 + 20 * 87);
  CHECK(contents(runtime, data[88]).front() == 1);
  CHECK(contents(runtime, data[89]).back() == stir(0, 0));
  CHECK(runtime.statistics().cuda_tasks == 90);
  CHECK(runtime.statistics().launches == 1);

  for (int step = 0; step < 100; ++step) runtime.submit<Increment>(data[0], 0);
  CHECK(runtime.value(data[0]) == 1100);
  CHECK(runtime.statistics().launches == 2);  // A chain stays in one block.
}

TEST_CASE("unfused is a launch for each task", "[aggregation][gpu]") {
  const bench::TinyGraph graph = bench::random_graph(1000);
  Runtime runtime(on_gpu(false));
  bench::TinyProgram program(runtime, graph);
  program.submit();
  program.check(1);
  CHECK(runtime.statistics().launches == graph.tasks.size());
}

TEST_CASE("the cores keep what a GPU would not repay or cannot hold", "[aggregation][gpu]") {
  const Variables variables{{"STARPU_LIMIT_CUDA_MEM", "1"}, {"STARPU_NCPU", "1"}};
  const auto [device, length] =
      GENERATE(table<Device, int>({{Device::automatic, 1}, {Device::cuda, 100'000}}));
  Runtime runtime({.device = device});
  const auto data = runtime.collection<Word>("data", Layout(1, {length}));
  runtime.submit<Increment>(data[0], 0);
  CHECK(contents(runtime, data[0]).front() == 1);
  CHECK(runtime.statistics().cuda_tasks == 0);
}

}  // namespace
}  // namespace convoy::testing
