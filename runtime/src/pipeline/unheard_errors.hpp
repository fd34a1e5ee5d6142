// Errors that no call is left to throw. They are printed, and the process no longer ends with 0.
#pragma once

#include <exception>

#include "batch/failure.hpp"

namespace convoy::detail {

/// Returns whether there was an error to print, which a cancellation is not.
bool print_unheard(const char* context, const std::exception_ptr& error) noexcept;
/// Prints it, and sees to the status.
void report_unheard(const char* context, const std::exception_ptr& error) noexcept;

/// Reports a task's failure if the process exits while this lives.
class FailureAtExit {
 public:
  explicit FailureAtExit(Failure& failure);
  ~FailureAtExit();
  FailureAtExit(const FailureAtExit&) = delete;
  FailureAtExit& operator=(const FailureAtExit&) = delete;

 private:
  std::atomic<Failure*>* watched_;
};

inline constexpr const char* nothing_waited = "nothing waited for this error";

}  // namespace convoy::detail
