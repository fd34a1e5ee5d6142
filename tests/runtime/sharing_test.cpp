// Disjoint accesses, the host's parallel call, and wrapped GPU memory.
#include <random>
#include <thread>

#include "runtime/kinds.hpp"
#include "support/testing.hpp"

#ifdef CONVOY_WITH_CUDA
#include "bench/device_array.hpp"
#endif

namespace convoy::testing {
namespace {

/// Runs of Disjoint tasks, of readers and of plain writers, at random, beside a serial replica.
void runs_keep_their_order(Options options) {
  options.fuse = GENERATE(true, false);
  const Variables window{{"CONVOY_WINDOW", GENERATE("7", "8192")}};
  constexpr int size = 12;
  Runtime runtime(options);
  const auto shared = runtime.collection<Word>("shared", Layout(1, {size}));
  const auto seen = runtime.collection<Word>("seen", Layout(3, {size}));
  std::vector<Word> expected(size);
  std::vector<Word> expected_seen(3 * size);
  std::mt19937 random(3);
  for (int round = 0; round < 40; ++round) {
    for (int index = 0; index < size; ++index) {
      runtime.submit<TripleOne>(shared[0], index);
      expected[index] = 3 * expected[index] + index + 1;
    }
    if (random() % 4 == 0) {
      runtime.end_run(shared[0]);
      continue;
    }
    if (random() % 4 == 0) REQUIRE(contents(runtime, shared[0]) == expected);
    for (int reader = 0; reader < 3; ++reader) runtime.copy(shared[0], seen[reader]);
    for (int at = 0; at < 3 * size; ++at) expected_seen[at] = expected[at % size];
    if (random() % 4 == 0) REQUIRE(contents(runtime, shared[0]) == expected);
    if (random() % 3 == 0) runtime.copy(seen[1], shared[0]);
  }
  runtime.submit<TripleOne>(shared[0], 0);
  CHECK(runtime.gather(seen) == expected_seen);
}

TEST_CASE("runs of Disjoint tasks and of readers keep their order", "[api]") {
  runs_keep_their_order(on_cpu());
}
TEST_CASE("runs of Disjoint tasks and of readers keep their order on a GPU", "[api][gpu]") {
  runs_keep_their_order(on_gpu());
}

TEST_CASE("Disjoint tasks do not wait for one another", "[api]") {
  Runtime runtime(on_cpu(false));
  const auto shared = runtime.collection<Word>("shared", Layout(1, {16}));
  const Graph graph = runtime.record([&] {
    for (int index = 0; index < 16; ++index) runtime.submit<TripleOne>(shared[0], index);
  });
  CHECK(graph.parallelism() == Approx(16));
}

TEST_CASE("parallel makes every call once, on several workers, and passes an error on", "[api]") {
  const Variables workers{{"STARPU_NCPU", "3"}, {"STARPU_SCHED", GENERATE("convoy", "dmdas")}};
  Runtime runtime(on_cpu());
  std::vector<int> calls(1000);
  runtime.parallel("count", 1000, [&](int index) { ++calls[index]; });
  CHECK(calls == std::vector(1000, 1));
  runtime.parallel("nothing", 0, [&](int) { calls.clear(); });
  CHECK(calls.size() == 1000);

  std::vector<std::thread::id> threads(2);
  runtime.parallel("where", 2, [&](int index) { threads[index] = std::this_thread::get_id(); });
  CHECK(threads[0] != std::this_thread::get_id());

  for (const int count : {1, 9}) {
    CHECK_REFUSED(std::domain_error, "no",
                  runtime.parallel("fail", count, [](int) { throw std::domain_error("no"); }));
    CHECK_REFUSED(UsageError, "cannot be called from inside",
                  runtime.parallel("misuse", count, [&](int) { runtime.wait(); }));
  }
}

#ifdef CONVOY_WITH_CUDA
TEST_CASE("memory of a GPU can be wrapped", "[api][gpu]") {
  Runtime runtime(on_gpu());
  const std::vector<Word> values{5, 6, 7, 8};
  const bench::DeviceArray<Word> array{std::span(values)};
  {
    const auto wrapped = runtime.wrap("on a GPU", std::span(array.data(), 4), Layout(2, {2}));
    runtime.submit<TripleOne>(wrapped[0], 1);
    CHECK(contents(runtime, wrapped[0]) == std::vector<Word>{5, 20});
    runtime.modify(wrapped[1], [](View<Word> view) { view[0] = 1; });
    runtime.submit<TripleOne>(wrapped[1], 0);
  }
  CHECK(array.to_host() == std::vector<Word>{5, 20, 4, 8});
}
#endif

}  // namespace
}  // namespace convoy::testing
