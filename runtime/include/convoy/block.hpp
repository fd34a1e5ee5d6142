// The thread block that a CUDA body runs on.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "convoy/detail/intrinsics.hpp"

namespace convoy {

/// One of the thread blocks of a task. It never learns what else is in its launch.
/// Every thread of the block must reach a block collective, and every lane a warp collective.
class Block {
 public:
  static constexpr int warp_size = 32;

  /// The indices `first`, `first + step`, ... below `limit`.
  struct Strided {
    int first;
    int step;
    int limit;

    struct Iterator {
      std::int64_t index;  // The last step may pass INT_MAX.
      int step;
      CONVOY_HOST_DEVICE int operator*() const { return static_cast<int>(index); }
      CONVOY_HOST_DEVICE void operator++() { index += step; }
      CONVOY_HOST_DEVICE bool operator!=(int end) const { return index < end; }
    };
    CONVOY_HOST_DEVICE Iterator begin() const { return {first, step}; }
    CONVOY_HOST_DEVICE int end() const { return limit; }
  };

  /// Made by the batch kernel.
  CONVOY_DEVICE Block(int index, int count, unsigned long long* failure, std::uint32_t step)
      : index_(index), count_(count), failure_(failure), step_(step) {}

  /// This block's number among those of its task, and how many the task has.
  CONVOY_DEVICE int index() const { return index_; }
  CONVOY_DEVICE int count() const { return count_; }

  CONVOY_DEVICE int thread() const { return detail::intrinsics::thread_index(); }
  CONVOY_DEVICE int threads() const { return detail::intrinsics::thread_count(); }
  CONVOY_DEVICE int lane() const { return thread() % warp_size; }
  CONVOY_DEVICE int warp() const { return thread() / warp_size; }
  CONVOY_DEVICE int warps() const { return threads() / warp_size; }

  /// This thread's share of 0..n-1, when the block's threads divide it.
  CONVOY_DEVICE Strided split(int n) const { return {thread(), threads(), n}; }

  /// This thread's share of 0..n-1, when all blocks of the task divide it.
  CONVOY_DEVICE Strided split_across_blocks(int n) const {
    // A task may have more threads than an int can count.
    const std::int64_t first = std::int64_t{index_} * threads() + thread();
    const std::int64_t step = std::int64_t{count_} * threads();
    return {static_cast<int>(first < n ? first : n), static_cast<int>(step < n ? step : n), n};
  }

  /// The block's shared memory, uninitialised. The kind's `shared_bytes` must cover a T.
  template <class T>
  CONVOY_DEVICE T& shared() const {
    return *static_cast<T*>(detail::intrinsics::shared_memory(sizeof(T)));
  }

  CONVOY_DEVICE void sync() const { detail::intrinsics::sync_block(); }
  /// A barrier that tells whether any thread voted true.
  CONVOY_DEVICE bool any(bool vote) const { return detail::intrinsics::any_in_block(vote); }

  CONVOY_DEVICE void sync_warp() const { detail::intrinsics::sync_warp(); }
  /// The votes of the warp, lane 0 in the lowest bit.
  CONVOY_DEVICE std::uint32_t ballot(bool vote) const { return detail::intrinsics::ballot(vote); }

  /// The `value` of lane `from` in this warp.
  template <class T>
  CONVOY_DEVICE T shuffle(T value, int from) const {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) % 4 == 0);
    std::uint32_t words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
    CONVOY_UNROLL
    for (std::uint32_t& word : words) word = detail::intrinsics::shuffle(word, from);
    memcpy(&value, words, sizeof(T));
    return value;
  }

  /// Folds the warp's values with a commutative `combine`. Every lane gets the result.
  template <class T, class Combine>
  CONVOY_DEVICE T reduce_warp(T value, Combine combine) const {
    CONVOY_UNROLL
    for (int distance = warp_size / 2; distance > 0; distance /= 2) {
      value = combine(value, shuffle(value, lane() ^ distance));
    }
    return value;
  }

  /// The sum of the values of this lane and those below it.
  template <class T>
  CONVOY_DEVICE T scan_warp(T value) const {
    CONVOY_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const T below = shuffle(value, (lane() + warp_size - distance) % warp_size);
      if (lane() >= distance) value += below;
    }
    return value;
  }

  /// For int, unsigned, unsigned long long, float and double. Returns the value before.
  template <class T>
  CONVOY_DEVICE T atomic_add(T& target, std::type_identity_t<T> value) const {
    return detail::intrinsics::atomic_add(&target, value);
  }

  CONVOY_DEVICE unsigned atomic_or(unsigned& target, unsigned bits) const {
    return detail::intrinsics::atomic_or(&target, bits);
  }

  /// Sets `target` to `desired` if it is `expected`. Returns the value before.
  CONVOY_DEVICE int atomic_compare_exchange(int& target, int expected, int desired) const {
    return detail::intrinsics::atomic_compare_exchange(&target, expected, desired);
  }

  /// Fails the task with a code above zero, which TaskError reports. The body goes on running.
  CONVOY_DEVICE void fail(int code) const {
    const auto step_and_code = (step_ + 1ULL) << 32U | static_cast<std::uint32_t>(code);
    detail::intrinsics::atomic_compare_exchange(failure_, 0ULL, step_and_code);
  }

 private:
  int index_;
  int count_;
  unsigned long long* failure_;
  std::uint32_t step_;
};

}  // namespace convoy
