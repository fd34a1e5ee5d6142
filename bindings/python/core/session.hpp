// The process's one runtime, as Python's threads share it.
#pragma once

#include <functional>
#include <memory>

#include "convoy/runtime.hpp"

namespace convoy::python {

// These are called with the GIL, and release it.

void start(const Options& options);
/// Destroys what is held, and then the runtime.
void stop();
/// Lets the last tasks end, so that a child can go on with the runtime. It waits for no call.
void prepare_to_fork();

/// Starts the runtime if need be. Calls take turns, and Ctrl-C cancels the main thread's.
void call(const std::function<void(Runtime&)>& work);
/// The same without the system calls that Ctrl-C needs, for work of under a second or so.
void call_briefly(const std::function<void(Runtime&)>& work);

/// Neither starts the runtime nor waits for a turn. It is 1 before the start, and in a forked
/// child.
int running_ranks();

/// Something of the runtime's, which must be destroyed in its turn, and before the runtime is.
class Held {
 public:
  Held() = default;
  ~Held();
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  /// These are for inside `call`.
  void hold(std::shared_ptr<void> object);
  template <class T>
  T& as() const {
    return *static_cast<T*>(find());
  }
  /// In a forked child that could not go on with its parent's runtime, what was held there. Its
  /// memory can still be read. Otherwise null.
  template <class T>
  T* stranded() const {
    return is_stranded() ? static_cast<T*>(object_) : nullptr;
  }

 private:
  void* find() const;
  bool is_stranded() const;

  void* object_ = nullptr;
  std::uint64_t era_ = 0;
};

}  // namespace convoy::python
