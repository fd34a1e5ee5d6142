#include "starpu/threads.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <latch>
#include <string>
#include <vector>

#include "available_memory.hpp"
#include "convoy/error.hpp"

namespace convoy::detail {
namespace {

constexpr std::size_t usual_stack_bytes = std::size_t{8} << 20U;

/// Returns the default so far.
std::size_t set_default_stack(std::size_t bytes, bool only_raises) {
  pthread_attr_t defaults;
  pthread_getattr_default_np(&defaults);
  std::size_t before = 0;
  pthread_attr_getstacksize(&defaults, &before);
  pthread_attr_setstacksize(&defaults, only_raises ? std::max(bytes, before) : bytes);
  pthread_setattr_default_np(&defaults);
  pthread_attr_destroy(&defaults);
  return before;
}

/// malloc reserves up to 128 MiB of addresses for each thread that can get them, and so the first
/// threads could leave none for the stacks of the last.
void share_heap_if_cramped(int count) {
  constexpr double bytes_per_thread = 0x1p28;
  if (rlimit space{};
      getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY &&
      static_cast<double>(space.rlim_cur) - own_memory("VmSize:") < (count + 1) * bytes_per_thread)
    mallopt(M_ARENA_MAX, 1);
}

/// Starts them all, beside the memory that StarPU's tables will take. Returns an errno.
int try_threads(int count) {
  constexpr std::size_t table_bytes = std::size_t{48} << 20U;
  std::vector<pthread_t> threads;
  threads.reserve(count);
  void* tables = mmap(nullptr, table_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (tables == MAP_FAILED) return errno;
  std::latch all_started(1);
  const auto wait = [](void* latch) -> void* {
    static_cast<std::latch*>(latch)->wait();
    return nullptr;
  };
  int error = 0;
  for (pthread_t thread{}; std::ssize(threads) < count &&
                           (error = pthread_create(&thread, nullptr, wait, &all_started)) == 0;)
    threads.push_back(thread);
  all_started.count_down();
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  munmap(tables, table_bytes);
  return error;
}

std::size_t own_stack_bytes() {
  pthread_attr_t own;
  if (pthread_getattr_np(pthread_self(), &own) != 0) return usual_stack_bytes;
  std::size_t bytes = 0;
  pthread_attr_getstacksize(&own, &bytes);
  pthread_attr_destroy(&own);
  return bytes;
}

}  // namespace

void check_own_stack() {
  constexpr std::size_t min_kib = 200;
  if (const std::size_t kib = own_stack_bytes() >> 10U; kib < min_kib) {
    throw Error("the thread that starts the runtime has a stack of " + std::to_string(kib) +
                " KiB, and needs 256 (see ulimit -s)");
  }
}

bool can_run_tasks_here() {
  thread_local bool is_fit = own_stack_bytes() >= usual_stack_bytes / 2;
  struct ThreadEnd {
    ~ThreadEnd() { is_fit = false; }
  };
  [[maybe_unused]] thread_local const ThreadEnd end;
  return is_fit;
}

RoomForThreads::RoomForThreads(int count)
    : stack_bytes_before_(set_default_stack(usual_stack_bytes, true)) {
  share_heap_if_cramped(count);
  const int error = try_threads(count);
  if (error == 0) return;
  set_default_stack(stack_bytes_before_, false);
  throw Error("out of memory or of threads: " + std::to_string(count) +
              " more cannot start (see ulimit -v, -d and -u, and STARPU_NCPU)");
}

RoomForThreads::~RoomForThreads() { set_default_stack(stack_bytes_before_, false); }

}  // namespace convoy::detail
