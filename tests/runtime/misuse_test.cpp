#include "runtime/kinds.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

const std::vector<Piece<Word>> no_sources;

struct CallsBack {
  static constexpr const char* name = "calls_back";
  static inline Runtime* runtime = nullptr;
  static void cpu() { runtime->wait(); }
};

struct Estimated {
  static constexpr const char* name = "estimated";
  static void cpu(double, int) {}
  static Cost cost(double flops, int) { return {flops}; }
  static int blocks(double, int count) { return count; }
};

struct Unlisted : Elementwise<Unlisted, Write<Word>> {
  static constexpr const char* name = "unlisted";
  static void element(int i, Write<Word> target) { target[i] = 0; }
};

TEST_CASE("a bad setting is refused by name", "[api]") {
  const auto [name, value] =
      GENERATE(table<const char*, const char*>({{"STARPU_SCHED", "fastest"},
                                                {"STARPU_NCPU", "many"},
                                                {"STARPU_NCPU", "0"},
                                                {"STARPU_NCUDA", "-2"},
                                                {"STARPU_LIMIT_CUDA_MEM", "1GB"},
                                                {"STARPU_NWORKER_PER_CUDA", "0"},
                                                {"CONVOY_WINDOW", "0"},
                                                {"CONVOY_DEVICE", "gpu"},
                                                {"CONVOY_FUSE", "yes"}}));
  const Variables variables{{name, value}};
  CHECK_REFUSED(UsageError, name, const Runtime runtime(on_cpu()));
}

TEST_CASE("asking for a GPU that is not there is an error", "[api]") {
  const Variables variables{{"STARPU_NCUDA", "0"}};
  CHECK_REFUSED(UsageError, "the device is to be cuda", const Runtime runtime(on_gpu()));
  CHECK(Runtime().machine().gpus == 0);
}

TEST_CASE("misuse is refused with its cause, and changes nothing", "[api]") {
  Runtime runtime(on_cpu());
  const auto data = runtime.collection<Word>("data", Layout(3));
  runtime.submit<Increment>(data[0], 0);

  CHECK_REFUSED(UsageError, "one convoy::Runtime at a time", const Runtime second);
  CHECK_REFUSED(UsageError, "piece 3 was asked of a collection of 3", data[3]);
  CHECK_REFUSED(UsageError, "bad[1] is -1 x 2",
                runtime.collection<int>("bad", Layout({{1, 1}, {-1, 2}})));
  CHECK_REFUSED(UsageError, "under 2 GiB", runtime.temporary<double>({1 << 20, 1 << 20}));
  CHECK_REFUSED(UsageError, "far[1] is rank 1",
                runtime.collection<int>("far", Layout(2).owned_by([](auto i) { return int(i); })));
  std::vector<int> memory(5);
  CHECK_REFUSED(UsageError, "6 elements, but the memory has 5",
                runtime.wrap("mine", std::span(memory), Layout(2, {3})));

  CHECK_REFUSED(UsageError, "'test_increment': a Piece was used that was never given",
                runtime.submit<Increment>(Piece<Word>(), 0));
  CHECK_REFUSED(UsageError, "priority 101", runtime.submit<Increment>(Priority{101}, data[0], 0));
  CHECK_REFUSED(UsageError, "scratch of -1", runtime.submit<Blend>(data[0], data[1], -1));
  CHECK_REFUSED(UsageError, "cost is negative or not finite", runtime.submit<Estimated>(NAN, 1));
  CHECK_REFUSED(UsageError, "-4 blocks", runtime.submit<Estimated>(1.0, -4));
  CHECK_REFUSED(UsageError, "also uses in another way", runtime.submit<SumInto>(data[0], data[0]));
  CHECK_REFUSED(UsageError, "not a collection's piece", runtime.discard(data[0]));

  const auto temporary = runtime.temporary<Word>({2});
  CHECK_REFUSED(UsageError, "must Write it", runtime.submit<Add>(data[0], temporary));
  CHECK_REFUSED(UsageError, "must Write it", runtime.submit<SumInto>(temporary, data[0]));
  CHECK_REFUSED(UsageError, "before something has written it", contents(runtime, temporary));
  runtime.submit<Overwrite>(temporary, no_sources, 0);
  CHECK_REFUSED(UsageError, "one element", runtime.value(temporary));
  CHECK_REFUSED(UsageError, "made while recording",
                runtime.record([&] { runtime.submit<Add>(data[0], temporary); }));
  CHECK_REFUSED(UsageError, "made while recording",
                runtime.record([&] { runtime.discard(temporary); }));
  runtime.discard(temporary);
  CHECK_REFUSED(UsageError, "no longer exists", runtime.discard(temporary));
  CHECK_REFUSED(UsageError, "no longer exists", runtime.submit<Add>(data[0], temporary));

  CHECK_REFUSED(UsageError, "wait cannot be called while recording",
                runtime.record([&] { runtime.wait(); }));
  CHECK_REFUSED(UsageError, "while recording", runtime.record([&] { runtime.record([] {}); }));
  CHECK_REFUSED(UsageError, "this Runtime recorded", runtime.run(Graph()));
  CHECK_REFUSED(UsageError, "from inside inspect",
                runtime.inspect(data[1], [&](auto) { runtime.submit<Increment>(data[0], 0); }));
  CallsBack::runtime = &runtime;
  runtime.submit<CallsBack>();
  CHECK_REFUSED(TaskError, "from inside a task", runtime.wait());

  runtime.submit<Increment>(data[0], 0);
  CHECK(runtime.value(data[0]) == 2);
}

TEST_CASE("names that outlive their data are refused", "[api]") {
  Collection<Word> survivor;
  Graph old_graph;
  {
    Runtime earlier(on_cpu());
    survivor = earlier.collection<Word>("survivor", Layout(1));
    old_graph = earlier.record([&] { earlier.submit<Increment>(survivor[0], 0); });
  }
  Runtime runtime(on_cpu());
  auto doomed = runtime.collection<Word>("doomed", Layout(1));
  CHECK_REFUSED(UsageError, "earlier Runtime", runtime.submit<Increment>(survivor[0], 0));
  CHECK_REFUSED(UsageError, "this Runtime recorded", runtime.run(old_graph));

  const Piece<Word> piece = doomed[0];
  const Graph graph = runtime.record([&] { runtime.submit<Increment>(piece, 0); });
  doomed = {};
  const auto successor = runtime.collection<Word>("successor", Layout(1));
  CHECK_REFUSED(UsageError, "its collection was destroyed", runtime.submit<Increment>(piece, 0));
  CHECK_REFUSED(UsageError, "'doomed', which was destroyed", runtime.run(graph));
}

TEST_CASE("a task that no worker can run is refused", "[api][gpu]") {
  const Variables variables{{"STARPU_NCPU", "0"}, {"STARPU_LIMIT_CUDA_MEM", "1"}};
  Runtime runtime(on_gpu());
  const auto data = runtime.collection<Word>("data", Layout({{1, 1}, {100'000, 1}}));
  CHECK_REFUSED(UsageError, "no CUDA body", runtime.submit<StirOnCpu>(data[0], 1));
  CHECK_REFUSED(UsageError, "CONVOY_CUDA_KINDS", runtime.submit<Unlisted>(data[0]));
  CHECK_REFUSED(UsageError, "a GPU allows 524288", runtime.submit<Increment>(data[1], 0));
}

}  // namespace
}  // namespace convoy::testing
