#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

namespace convoy {

/// The base of Convoy's own exceptions.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong call or setting. The call had no effect, unless its documentation says otherwise.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Thrown by the wait that follows Runtime::cancel.
class Cancelled : public Error {
 public:
  Cancelled() : Error("the tasks were cancelled") {}
};

/// A task's CPU body threw, or its CUDA body called Block::fail.
class TaskError : public Error {
 public:
  TaskError(const char* kind, const std::string& piece, int rank, const std::string& reason,
            std::exception_ptr cause, int code)
      : Error(std::string("task '") + kind + "'" + (piece.empty() ? "" : " on " + piece) +
              " failed on rank " + std::to_string(rank) + ": " + reason),
        kind_(kind),
        rank_(rank),
        code_(code) {
    cause_ = std::move(cause);
  }

  const char* kind() const { return kind_; }
  int rank() const { return rank_; }
  /// What the CPU body threw; null for a CUDA body.
  std::exception_ptr cause() const { return cause_; }
  /// What the CUDA body passed to Block::fail; 0 for a CPU body.
  int code() const { return code_; }

 private:
  const char* kind_;
  int rank_;
  int code_;
  std::exception_ptr cause_;
};

}  // namespace convoy
