#include "pipeline/unheard_errors.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "convoy/error.hpp"

namespace convoy::detail {
namespace {

// A forked child inherits these, and has no part in the error.
std::atomic<pid_t> failed_process = 0;

/// One for each runtime that has lived at the same time as others. They are reused, never freed.
struct Watch {
  std::atomic<Failure*> failure;
  std::atomic<pid_t> process;
  Watch* next;
};
std::atomic<Watch*> watches = nullptr;

void correct_status(int status, void*) {
  for (const Watch* watch = watches; watch != nullptr; watch = watch->next) {
    if (Failure* failure = watch->failure; failure != nullptr && watch->process == getpid())
      report_unheard(nothing_waited, failure->first());
  }
  // glibc lets a handler call exit, and goes on to the remaining handlers with the new status.
  if (status == 0 && failed_process == getpid()) std::exit(EXIT_FAILURE);
}

/// Registered this early, it runs after the destructors of the program's globals.
[[gnu::constructor]] void watch_exit() { on_exit(correct_status, nullptr); }

}  // namespace

bool print_unheard(const char* context, const std::exception_ptr& error) noexcept {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the user asked for it
  } catch (const std::exception& unheard) {
    std::fprintf(stderr, "convoy: %s: %s\n", context, unheard.what());
    return true;
  }
  return false;
}

void report_unheard(const char* context, const std::exception_ptr& error) noexcept {
  if (print_unheard(context, error)) failed_process = getpid();
}

FailureAtExit::FailureAtExit(Failure& failure) {
  Watch* watch = watches;
  for (; watch != nullptr; watch = watch->next) {
    if (Failure* none = nullptr; watch->failure.compare_exchange_strong(none, &failure)) break;
  }
  if (watch == nullptr) {
    watch = new Watch{&failure, 0, watches};
    while (!watches.compare_exchange_weak(watch->next, watch)) continue;
  }
  watch->process = getpid();
  watched_ = &watch->failure;
}

FailureAtExit::~FailureAtExit() { *watched_ = nullptr; }

}  // namespace convoy::detail
