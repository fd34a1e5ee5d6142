#include "session.hpp"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <optional>

#include "gpu_context.hpp"

namespace convoy::python {
namespace {

namespace nb = nanobind;

struct Session {
  std::timed_mutex turn;
  /// The process that has used it. A forked one has neither the workers nor a sound mutex.
  std::atomic<pid_t> owner{0};
  std::atomic<int> ranks{1};
  std::unique_ptr<Runtime> runtime;
  std::map<std::uint64_t, std::shared_ptr<void>> held;
  std::uint64_t count = 0;

  bool is_inherited() const { return owner != 0 && owner != getpid(); }
};

/// Never destroyed: `stop` runs while Python still lives, and a forked child must not run it.
Session& session() {
  static auto* const one = new Session;
  return *one;
}

void raise_pending_signal() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// StarPU changes the thread's current GPU, which is PyTorch's and CuPy's too.
void keeping_gpu(const std::function<void()>& work) {
  std::optional<KeptGpu> kept;
  if (session().runtime && session().runtime->machine().gpus > 0) kept.emplace();
  work();
}

/// Waits for the turn, and runs `work` without the GIL.
void in_turn(const std::function<void()>& work) {
  using namespace std::chrono_literals;
  if (session().is_inherited()) {
    throw Error(
        "Convoy's workers do not survive a fork. Start processes with multiprocessing's 'spawn' or "
        "'forkserver', or call convoy.stop() before forking");
  }
  for (;; raise_pending_signal()) {
    const nb::gil_scoped_release released;
    const std::unique_lock lock(session().turn, 50ms);
    if (lock) return keeping_gpu(work);
  }
}

void start_in_turn(const Options& options) {
  session().runtime = std::make_unique<Runtime>(options);
  session().owner = getpid();
  session().ranks = session().runtime->ranks();
}

/// Python's handler only sets a flag, which nothing looks at until the call is over.
class CancelOnInterrupt {
 public:
  CancelOnInterrupt() {
    was_hit = false;
    sigaction(SIGINT, nullptr, &before);
    is_on_ = gettid() == getpid() && session().runtime->ranks() == 1 &&
             (before.sa_flags & SA_SIGINFO) == 0 && before.sa_handler != SIG_DFL &&
             before.sa_handler != SIG_IGN;
    struct sigaction own = before;
    own.sa_handler = [](int number) {
      was_hit = true;
      session().runtime->cancel();
      before.sa_handler(number);
    };
    if (is_on_) sigaction(SIGINT, &own, nullptr);
  }

  ~CancelOnInterrupt() {
    if (is_on_) sigaction(SIGINT, &before, nullptr);
    try {
      if (was_hit) session().runtime->wait();  // Or the next call would be cancelled.
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): KeyboardInterrupt follows
    }
  }
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;

 private:
  static inline struct sigaction before{};
  static inline std::atomic<bool> was_hit{false};
  bool is_on_;
};

}  // namespace

void start(const Options& options) {
  in_turn([&] {
    if (session().runtime) throw Error("Convoy is running already; call convoy.stop() first");
    start_in_turn(options);
  });
}

void stop() {
  if (session().is_inherited()) return;
  in_turn([] {
    session().held.clear();
    session().runtime.reset();
    session().owner = 0;
    session().ranks = 1;
  });
}

void call(const std::function<void(Runtime&)>& work) {
  try {
    in_turn([&] {
      if (!session().runtime) start_in_turn({.is_alone = true});
      const CancelOnInterrupt guard;
      work(*session().runtime);
    });
  } catch (const Error&) {
    raise_pending_signal();
    throw;
  }
}

bool can_call() { return !session().is_inherited(); }

int running_ranks() { return can_call() ? session().ranks.load() : 1; }

Held::~Held() {
  if (number_ == 0 || session().is_inherited()) return;
  const nb::gil_scoped_release released;
  const std::scoped_lock lock(session().turn);
  keeping_gpu([this] { session().held.erase(number_); });
}

void Held::hold(std::shared_ptr<void> object) {
  session().held.erase(number_);
  session().held[number_ = ++session().count] = std::move(object);
}

void* Held::find() const {
  const auto found = session().held.find(number_);
  if (found == session().held.end())
    throw Error("this object ended with its runtime, at convoy.stop()");
  return found->second.get();
}

}  // namespace convoy::python
