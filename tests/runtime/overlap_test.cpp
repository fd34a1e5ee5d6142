// What runs side by side: replays, other tasks, workloads, and plain StarPU tasks.
#include <starpu.h>

#include <atomic>
#include <thread>

#include "convoy/lda.hpp"
#include "convoy/sddmm.hpp"
#include "problems/corpora.hpp"
#include "problems/grids.hpp"
#include "runtime/kinds.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> is_released;

/// Writes whether another task released it. Without overlap it gives up, so the test fails and
/// ends.
struct Hold {
  static constexpr const char* name = "test_hold";
  static void cpu(Write<Word> was_released) {
    for (int turn = 0; turn < 10'000 && !is_released; ++turn) std::this_thread::sleep_for(1ms);
    was_released[0] = is_released ? 1 : 0;
  }
};

struct Release {
  static constexpr const char* name = "test_release";
  static void cpu(Read<float>) { is_released = true; }
};

struct Held {
  Held() {
    is_released = false;
    runtime.submit<Hold>(flag[0]);
    runtime.flush();
  }

  Variables workers{{"STARPU_NCPU", "2"}};
  Runtime runtime{on_cpu()};
  Collection<Word> flag = runtime.collection<Word>("flag", Layout(1));
};

TEST_CASE_METHOD(Held, "a replay waits for no task on other collections", "[api]") {
  const auto other = runtime.collection<float>("other", Layout(1));
  runtime.run(runtime.record([&] { runtime.submit<Release>(other[0]); }));
  CHECK(runtime.value(flag[0]) == 1);
}

TEST_CASE_METHOD(Held, "workloads run beside one another and beside other tasks", "[api]") {
  const Documents documents = problems::zipf_documents({0, 50, 20, 3}, {0, 30});
  TopicTrainer trainer(runtime, documents, {.topics = 3});
  trainer.submit_sweep();
  const std::vector<std::uint16_t> swept = trainer.assignments();
  CHECK(runtime.progress().share_done.has_value());

  const CsrMatrix<double> pattern = problems::convection_diffusion(2, 5, 0);
  const std::vector<float> ones(25 * 4, 1);
  std::vector<float> p(pattern.columns.size());
  const SampledProduct product(runtime, CsrView(pattern));
  {
    const auto operands = product.bind<float>({ones.data(), 25, 4}, {ones.data(), 25, 4}, p);
    operands.submit();
    runtime.inspect(operands.p()[0], [](View<const float>) {});
  }
  CHECK(p == std::vector<float>(p.size(), 4));
  is_released = true;
  CHECK(runtime.value(flag[0]) == 1);

  TopicTrainer alone(runtime, documents, {.topics = 3});
  alone.sweep();
  CHECK(alone.assignments() == swept);
}

void check_lending(const Options& options) {
  static starpu_codelet codelet{};
  codelet.nbuffers = 2;
  codelet.modes[0] = STARPU_R;
  codelet.modes[1] = STARPU_RW;
  codelet.cpu_funcs[0] = [](void** buffers, void*) {
    // NOLINTBEGIN(performance-no-int-to-ptr): StarPU keeps addresses as integers
    const auto* from = reinterpret_cast<Word*>(STARPU_MATRIX_GET_PTR(buffers[0]));
    auto* to = reinterpret_cast<Word*>(STARPU_MATRIX_GET_PTR(buffers[1]));
    // NOLINTEND(performance-no-int-to-ptr)
    for (unsigned at = 0; at < STARPU_MATRIX_GET_NX(buffers[1]) * STARPU_MATRIX_GET_NY(buffers[1]);
         ++at)
      to[at] *= from[at];
  };
  const Variables workers{{"STARPU_NCPU", "1"}};
  Runtime runtime(options);
  const auto x = runtime.collection<Word>("x", Layout(3, {2, 2}));
  runtime.submit<Overwrite>(x[0], std::vector<Piece<Word>>(), Word{2});
  for (const int target : {1, 2}) runtime.submit<Add>(x[target], x[0]);
  runtime.lend({x[0], x[1]}, [&](std::span<const starpu_data_handle_t> handles) {
    CHECK(starpu_task_insert(&codelet, STARPU_R, handles[0], STARPU_RW, handles[1], 0) == 0);
    CHECK_REFUSED(UsageError, "inside lend", runtime.wait());
  });
  runtime.submit<Add>(x[2], x[1]);
  CHECK(contents(runtime, x[2]) == std::vector<Word>{6, 12, 20, 30});

  const auto nothing = [](auto) {};
  CHECK_REFUSED(UsageError, "only once", runtime.lend({x[0], x[0]}, nothing));
  CHECK_REFUSED(UsageError, "of collections",
                runtime.lend({runtime.temporary<Word>({1})}, nothing));
}

TEST_CASE("plain StarPU tasks work on lent pieces", "[api]") { check_lending(on_cpu()); }
TEST_CASE("pieces are lent from a GPU, and go back", "[api][gpu]") { check_lending(on_gpu()); }

TEST_CASE("a cancellation ends host work", "[api]") {
  Runtime runtime(on_cpu());
  std::atomic<int> done = 0;
  CHECK_THROWS_AS(runtime.parallel("work", 1000,
                                   [&](int) {
                                     runtime.cancel();
                                     ++done;
                                   }),
                  Cancelled);
  CHECK(done <= runtime.machine().cpu_workers);
  CHECK_THROWS_AS(runtime.wait(), Cancelled);
  CHECK_NOTHROW(runtime.parallel("work", 2, [](int) {}));
}

}  // namespace
}  // namespace convoy::testing
