#include "session.hpp"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <optional>

#include "gpu_context.hpp"

namespace convoy::python {
namespace {

namespace nb = nanobind;

using Objects = std::map<void*, std::shared_ptr<void>>;

struct Session {
  std::timed_mutex turn;
  std::atomic<int> ranks{1};
  std::unique_ptr<Runtime> runtime;
  Objects held;
  /// Counts the runtimes that have ended here, or that a fork has stranded.
  std::uint64_t era = 0;
  std::vector<std::uint64_t> stranded_eras;
  bool is_newly_forked = false;

  /// Gives up the runtime and its objects without touching them.
  void strand() {
    struct Remains {
      std::unique_ptr<Runtime> runtime;
      Objects held;
      const Remains* earlier;
    };
    static const Remains* volatile remains = nullptr;  // Leak checkers see this pointer.
    remains = new Remains{std::move(runtime), std::exchange(held, {}), remains};
    stranded_eras.push_back(era++);
  }
};

thread_local bool is_main_thread = gettid() == getpid();

void note_fork();

/// Never destroyed: `stop` runs while Python still lives.
Session& session() {
  static auto* const one = [] {
    pthread_atfork(nullptr, nullptr, note_fork);
    return new Session;
  }();
  return *one;
}

/// In the child, which has only the thread that forked.
void note_fork() {
  Session& own = session();
  is_main_thread = true;
  own.ranks = 1;
  own.is_newly_forked = true;
  if (!own.turn.try_lock()) own.strand();  // A call was under way, and will never end.
  std::construct_at(&own.turn);
}

/// A child goes on with its parent's runtime, unless that had a GPU, other ranks or running tasks.
void adopt_after_fork() {
  if (!std::exchange(session().is_newly_forked, false) || !session().runtime) return;
  try {
    session().runtime->wait();
  } catch (const Error&) {
    session().strand();
  }
}

void raise_pending_signal() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// StarPU changes the thread's current GPU, which is PyTorch's and CuPy's too.
template <class Work>
void keeping_gpu(const Work& work) {
  std::optional<KeptGpu> kept;
  if (session().runtime && session().runtime->machine().gpus > 0) kept.emplace();
  work();
}

/// Waits for the turn, and runs `work` without the GIL.
template <class Work>
void in_turn(const Work& work) {
  using namespace std::chrono_literals;
  for (;; raise_pending_signal()) {
    const nb::gil_scoped_release released;
    std::unique_lock lock(session().turn, std::try_to_lock);
    if (lock || lock.try_lock_for(50ms)) return work();
  }
}

void start_in_turn(const Options& options) {
  session().runtime = std::make_unique<Runtime>(options);
  session().ranks = session().runtime->ranks();
}

template <class Work>
void with_runtime(const Work& work) {
  in_turn([&] {
    adopt_after_fork();
    keeping_gpu([&] {
      if (!session().runtime) {
        Options options{.is_alone = true};
        if (!session().stranded_eras.empty()) options.device = Device::cpu;
        start_in_turn(options);
      }
      work(*session().runtime);
    });
  });
}

/// Python's handler only sets a flag, which nothing looks at until the call is over.
class CancelOnInterrupt {
 public:
  CancelOnInterrupt() {
    was_hit = false;
    sigaction(SIGINT, nullptr, &before);
    is_on_ = is_main_thread && session().runtime->ranks() == 1 &&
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
    if (std::exchange(session().is_newly_forked, false)) session().strand();
    if (session().runtime) throw Error("Convoy is running already; call convoy.stop() first");
    start_in_turn(options);
  });
}

void stop() {
  in_turn([] {
    adopt_after_fork();
    keeping_gpu([] {
      session().held.clear();
      session().runtime.reset();
    });
    ++session().era;
    session().stranded_eras.clear();
    session().ranks = 1;
  });
}

void prepare_to_fork() {
  const std::unique_lock lock(session().turn, std::try_to_lock);
  if (!lock) return;
  adopt_after_fork();
  const std::unique_ptr<Runtime>& runtime = session().runtime;
  if (runtime && runtime->ranks() == 1 && runtime->machine().gpus == 0) runtime->wait();
}

void call(const std::function<void(Runtime&)>& work) {
  try {
    with_runtime([&](Runtime& runtime) {
      const CancelOnInterrupt guard;
      work(runtime);
    });
  } catch (const Error&) {
    raise_pending_signal();
    throw;
  }
}

void call_briefly(const std::function<void(Runtime&)>& work) { with_runtime(work); }

int running_ranks() { return session().ranks; }

Held::~Held() {
  if (object_ == nullptr) return;
  const nb::gil_scoped_release released;
  const std::scoped_lock lock(session().turn);
  adopt_after_fork();
  if (era_ == session().era) keeping_gpu([this] { session().held.erase(object_); });
}

void Held::hold(std::shared_ptr<void> object) {
  if (era_ == session().era) session().held.erase(object_);
  era_ = session().era;
  object_ = object.get();
  session().held[object_] = std::move(object);
}

bool Held::is_stranded() const {
  return era_ != session().era && std::ranges::count(session().stranded_eras, era_) > 0;
}

void* Held::find() const {
  if (object_ != nullptr && era_ == session().era) return object_;
  if (!is_stranded()) throw Error("this object ended with its runtime, at convoy.stop()");
  throw Error(
      "this plan was made before a fork, by a runtime that had a GPU, other ranks or a call under "
      "way, or that convoy.start() has replaced; make it again in this process");
}

}  // namespace convoy::python
