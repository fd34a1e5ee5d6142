// Tasks that the calling thread runs itself: short ones, and all of a forked child's.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <set>
#include <thread>

#include "runtime/random_program.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using namespace std::chrono_literals;

struct NoteThread {
  static constexpr const char* name = "test_note_thread";
  static Cost cost(Write<pid_t>, double flops) { return {.flops = flops}; }
  static void cpu(Write<pid_t> thread, double) { thread[0] = gettid(); }
};
constexpr double short_flops = 1e5;
constexpr double long_flops = 1e10;

std::atomic<bool> is_released;

struct AwaitRelease {
  static constexpr const char* name = "test_await_release";
  static Cost cost(Write<int>) { return {.flops = short_flops}; }
  static void cpu(Write<int> was_released) {
    for (int turn = 0; turn < 30'000 && !is_released; ++turn) std::this_thread::sleep_for(1ms);
    was_released[0] = is_released ? 1 : 0;
  }
};

struct Refuse {
  static constexpr const char* name = "test_refuse";
  static Cost cost(Write<int>) { return {.flops = short_flops}; }
  static void cpu(Write<int>) { throw std::runtime_error("refused"); }
};

bool runs_on_caller(Runtime& runtime, double flops) {
  const auto thread = runtime.collection<pid_t>("thread", Layout(1));
  runtime.submit<NoteThread>(thread[0], flops);
  return runtime.value(thread[0]) == gettid();
}

/// A flush gives even short work to the workers, if there are any.
bool has_workers(Runtime& runtime) {
  const auto thread = runtime.collection<pid_t>("thread", Layout(1));
  runtime.submit<NoteThread>(thread[0], short_flops);
  runtime.flush();
  return runtime.value(thread[0]) != gettid();
}

std::ptrdiff_t threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

/// Whether `check` returns true in a forked child.
bool holds_in_child(const std::function<bool()>& check) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(100);
    try {
      _exit(check() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST_CASE("the thread that waits runs short work, and workers run the rest", "[api]") {
  Runtime runtime(on_cpu());
  CHECK(runs_on_caller(runtime, short_flops));
  CHECK_FALSE(runs_on_caller(runtime, long_flops));
}

std::atomic<int> arrived;

struct Meet {
  static constexpr const char* name = "test_meet";
  static Cost cost(Write<pid_t>, int) { return {.flops = 2e6}; }
  static void cpu(Write<pid_t> thread, int all) {
    ++arrived;
    for (int turn = 0; turn < 30'000 && arrived < all; ++turn) std::this_thread::sleep_for(1ms);
    thread[0] = gettid();
  }
};

TEST_CASE("workers help the thread that waits with short work that is wide", "[api]") {
  const int workers = GENERATE(2, 4);
  const Variables variables{{"STARPU_NCPU", std::to_string(workers)}};
  Runtime runtime(on_cpu());
  const auto threads = runtime.collection<pid_t>("threads", Layout(workers));
  arrived = 0;
  for (int task = 0; task < workers; ++task) runtime.submit<Meet>(threads[task], workers);
  runtime.wait();
  const std::vector<pid_t> found = runtime.gather(threads);
  CHECK(std::ssize(std::set(found.begin(), found.end())) == workers);
  CHECK(std::ranges::count(found, gettid()) == 1);
  CHECK(has_workers(runtime));
}

TEST_CASE("a baseline and fixed plans leave short work to the workers", "[api]") {
  const auto [name, value] = GENERATE(table<const char*, const char*>(
      {{"CONVOY_FUSE", "0"}, {"CONVOY_LEARN", "0"}, {"STARPU_SCHED", "lws"}}));
  const Variables variables{{name, value}};
  Runtime runtime({.device = Device::cpu, .is_alone = GENERATE(false, true)});
  CHECK_FALSE(runs_on_caller(runtime, short_flops));
}

TEST_CASE("a wait for one piece starts the other tasks, and does not run them", "[api]") {
  Runtime runtime(on_cpu());
  const auto flags = runtime.collection<int>("flags", Layout(2));
  is_released = false;
  runtime.submit<AwaitRelease>(flags[0]);
  CHECK(runtime.value(flags[1]) == 0);
  is_released = true;
  CHECK(runtime.value(flags[0]) == 1);
}

TEST_CASE("a task that fails on the calling thread leaves the runtime usable", "[api]") {
  Runtime runtime(on_cpu());
  const auto flag = runtime.collection<int>("flag", Layout(1));
  runtime.submit<Refuse>(flag[0]);
  CHECK_THROWS_AS(runtime.wait(), TaskError);
  CHECK(runs_on_caller(runtime, short_flops));
}

TEST_CASE("a program that polls the progress of a short replay gets to its end", "[api]") {
  Runtime runtime(on_cpu());
  const auto thread = runtime.collection<pid_t>("thread", Layout(1));
  runtime.run(runtime.record([&] { runtime.submit<NoteThread>(thread[0], short_flops); }));
  for (int turn = 0; turn < 30'000 && runtime.progress().share_done; ++turn)
    std::this_thread::sleep_for(1ms);
  CHECK_FALSE(runtime.progress().share_done.has_value());
  CHECK(runtime.value(thread[0]) != 0);
}

TEST_CASE("a runtime that is alone starts its workers for the first long work", "[api]") {
  const std::ptrdiff_t before = threads();
  Runtime runtime({.device = Device::cpu, .is_alone = true});
  CHECK(runs_on_caller(runtime, short_flops));
  CHECK(threads() <= before);
  CHECK_FALSE(runs_on_caller(runtime, long_flops));
  CHECK(threads() > runtime.machine().cpu_workers);
}

TEST_CASE("runtimes that are alone live beside another, and take turns with the workers", "[api]") {
  const Options alone{.device = Device::cpu, .is_alone = true};
  Runtime first(alone);
  Runtime second(alone);
  CHECK(has_workers(first));
  CHECK_FALSE(has_workers(second));
  {
    Runtime ordinary(on_cpu());
    CHECK(has_workers(ordinary));
    CHECK_FALSE(has_workers(first));
    Runtime third(alone);
    check_random_program(third, 1, {.steps = 300});
    check_random_program(ordinary, 2, {.steps = 300});
  }
  CHECK(has_workers(second));
  CHECK_FALSE(has_workers(first));
}

struct FillStack {
  static constexpr const char* name = "test_fill_stack";
  static Cost cost(Write<int>) { return {.flops = short_flops}; }
  static void cpu(Write<int> pages) {
    std::array<volatile char, 2U << 20U> bytes;  // NOLINT(*-member-init): set below
    pages[0] = 0;
    for (std::size_t end = bytes.size(); end > 0; end -= 4096, ++pages[0]) bytes.at(end - 1) = 1;
  }
};

TEST_CASE("a task has a whole stack, even if the calling thread has a small one", "[api]") {
  std::optional<Runtime> with_workers;
  if (GENERATE(false, true)) with_workers.emplace(on_cpu());
  const auto call = [](void* result) -> void* {
    Runtime runtime({.device = Device::cpu, .is_alone = true});
    const auto pages = runtime.collection<int>("pages", Layout(1));
    runtime.submit<FillStack>(pages[0]);
    *static_cast<int*>(result) = runtime.value(pages[0]);
    return nullptr;
  };
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1U << 20U);
  pthread_t thread{};
  int pages = 0;
  REQUIRE(pthread_create(&thread, &small, call, &pages) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&small);
  CHECK(pages == 512);
}

TEST_CASE("a runtime that is alone keeps to its thread beside one with GPUs", "[api][gpu]") {
  Runtime with_gpus(on_gpu());
  check_random_program(with_gpus, 1, {.steps = 100});
  {
    Runtime alone({.is_alone = true});
    CHECK_FALSE(alone.has_gpu());
    check_random_program(alone, 2, {.steps = 100});
  }
  check_random_program(with_gpus, 3, {.steps = 100});
}

TEST_CASE("random graphs equal serial execution on the calling thread", "[random]") {
  const std::uint32_t seed = GENERATE(range(1U, 7U)) + 10 * Catch::rngSeed();
  // The larger the batches may be, the more work counts as short.
  const Variables variables{{"CONVOY_BATCH_US", seed % 2 == 0 ? "100" : "1000000"},
                            {"STARPU_NCPU", std::to_string(2 + seed % 3)}};
  Runtime runtime({.device = Device::cpu, .policy = random_policy(seed), .is_alone = seed % 4 < 2});
  check_random_program(runtime, seed);
  CHECK_THROWS_AS(check_random_program(runtime, seed + 100, {.fault = Fault::task}), TaskError);
}

TEST_CASE("a forked child goes on with an idle runtime, on its own thread", "[api]") {
  auto runtime = std::make_unique<Runtime>(on_cpu());
  const auto threads = runtime->collection<pid_t>("threads", Layout(50));
  const Graph graph = runtime->record([&] {
    for (std::size_t i = 0; i < threads.size(); ++i)
      runtime->submit<NoteThread>(threads[i], long_flops);
  });
  runtime->run(graph);
  runtime->wait();
  CHECK(holds_in_child([&] {
    runtime->run(graph);
    std::vector<pid_t> found = runtime->gather(threads);
    found.resize(60);
    runtime->parallel("note", 10, [&](int index) { found[50 + index] = gettid(); });
    const bool is_right = found == std::vector(60, gettid());
    runtime.reset();
    runtime = std::make_unique<Runtime>(on_cpu());
    return is_right && !has_workers(*runtime) &&
           holds_in_child([&] { return !has_workers(*runtime); });
  }));
  CHECK(has_workers(*runtime));
}

bool is_refused_but_replaceable(std::unique_ptr<Runtime>& runtime) {
  try {
    runtime->wait();
    return false;
  } catch (const UsageError& error) {
    runtime.reset();
    runtime = std::make_unique<Runtime>();
    return std::string_view(error.what()).find("forked") != std::string_view::npos &&
           !runtime->has_gpu() && !has_workers(*runtime);
  }
}

TEST_CASE("a child that is forked while tasks run needs a runtime of its own", "[api]") {
  auto runtime = std::make_unique<Runtime>(on_cpu());
  const auto flag = runtime->collection<int>("flag", Layout(1));
  is_released = false;
  runtime->submit<AwaitRelease>(flag[0]);
  runtime->flush();
  CHECK(holds_in_child([&] { return is_refused_but_replaceable(runtime); }));
  is_released = true;
  CHECK(runtime->value(flag[0]) == 1);
}

TEST_CASE("a child that is forked from a runtime with GPUs works on its core", "[api][gpu]") {
  auto runtime = std::make_unique<Runtime>(on_gpu());
  CHECK(holds_in_child([&] { return is_refused_but_replaceable(runtime); }));
}

}  // namespace
}  // namespace convoy::testing
