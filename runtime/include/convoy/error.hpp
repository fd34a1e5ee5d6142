#pragma once

#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>
#include <typeinfo>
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

/// Input that cannot be used: a malformed file, mismatched sizes, a value that is not finite.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The input is well formed, but no trustworthy answer exists.
class NoAnswerError : public Error {
 public:
  using Error::Error;
};

/// Thrown by the wait that follows Runtime::cancel.
class Cancelled : public Error {
 public:
  Cancelled() : Error("the tasks were cancelled") {}
};

/// Stands for an exception that another rank threw. It has that one's message.
class RankError : public Error {
 public:
  RankError(const std::string& message, int rank, const char* type)
      : Error(message), rank_(rank), type_(type) {}

  int rank() const { return rank_; }
  /// Whether the original's type is exactly `Exception`.
  template <class Exception>
  bool was() const {
    return std::strcmp(type_, typeid(Exception).name()) == 0;
  }

 private:
  int rank_;
  const char* type_;
};

/// A task's CPU body threw, or its CUDA body called Block::fail.
class TaskError : public Error {
 public:
  TaskError(const std::string& message, const char* kind, int rank, std::exception_ptr cause,
            int code)
      : Error(message), kind_(kind), rank_(rank), code_(code) {
    cause_ = std::move(cause);
  }

  const char* kind() const { return kind_; }
  int rank() const { return rank_; }
  /// What the CPU body threw; null for a CUDA body, and on other ranks.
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
