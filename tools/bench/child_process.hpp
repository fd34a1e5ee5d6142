// Runs a contestant in a process of its own, so that its threads and its memory are its alone.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <type_traits>

namespace convoy::bench {

/// Fills `result` from a child's `work`. Returns why not, or nothing. The caller must have started
/// no threads of its own. A child that sets an alarm is stopped by it as too slow.
std::string run_in_child(std::span<std::byte> result, const std::function<void()>& work);

template <class Result>
std::string run_in_child(Result& result, const std::function<Result()>& work) {
  static_assert(std::is_trivially_copyable_v<Result>);
  return run_in_child(std::as_writable_bytes(std::span(&result, 1)), [&] { result = work(); });
}

/// The growth of resident memory, at its peak, since construction.
class MemoryWatch {
 public:
  MemoryWatch();
  double peak_mib() const;

 private:
  double before_;
};

}  // namespace convoy::bench
