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

/// Starts the runtime if need be. Calls take turns, and Ctrl-C cancels the main thread's.
void call(const std::function<void(Runtime&)>& work);

/// These two neither start the runtime nor wait for a turn. In a forked child it cannot be called,
/// and there, as before its start, the ranks are 1.
bool can_call();
int running_ranks();

/// Something of the runtime's, which must be destroyed in its turn, and before the runtime is.
class Held {
 public:
  Held() = default;
  ~Held();
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  /// These two are for inside `call`.
  void hold(std::shared_ptr<void> object);
  template <class T>
  T& as() const {
    return *static_cast<T*>(find());
  }

 private:
  void* find() const;

  std::uint64_t number_ = 0;
};

}  // namespace convoy::python
