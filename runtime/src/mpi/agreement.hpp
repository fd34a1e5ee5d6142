// Keeps the ranks in step, and makes one rank's error everyone's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>

#include "mpi/world.hpp"

namespace convoy::detail {

/// Two numbers that travel with an agreement, which spares a small collective of their own.
struct Tally {
  std::int64_t least = 0;
  std::uint64_t sum = 0;
};

/// Each rank digests what it submits. Every call that could wait for another rank first compares
/// digests, in one kind of collective, so ranks that are at different calls still meet and find
/// out.
class Agreement {
 public:
  explicit Agreement(const World& world) : world_(world) {}

  void digest(std::uint64_t word);
  void digest_text(const char* text);
  /// A task's plain values, which are kept apart so that a diagnosis can name them.
  void digest_values(std::span<const std::byte> values);
  void count_task() { ++tasks_; }

  /// Returns what this rank should throw: the error of the first rank that brought one, or a
  /// diagnosis. Once ranks are out of step, this returns the same at once, for good.
  std::exception_ptr agree(const char* call, const std::exception_ptr& error = nullptr) {
    Tally unused;
    return agree(call, error, unused);
  }
  /// Returns the tally of all ranks.
  Tally agree_or_throw(const char* call, const std::exception_ptr& error = nullptr,
                       Tally own = {}) {
    if (const std::exception_ptr result = agree(call, error, own)) std::rethrow_exception(result);
    return own;
  }

  /// Turns what `agree` returned into a RankError, on all ranks but the one that it came from.
  std::exception_ptr original_on_one_rank(const std::exception_ptr& error) const;

  bool is_broken() const { return broken_ != nullptr; }

 private:
  std::exception_ptr agree(const char* call, const std::exception_ptr& error, Tally& tally);
  std::exception_ptr spread(const std::exception_ptr& error, int from) const;
  std::exception_ptr diagnose(const char* call, bool only_values_differ) const;

  const World& world_;
  std::uint64_t digest_ = 0;
  std::uint64_t values_digest_ = 0;
  std::uint64_t tasks_ = 0;
  std::exception_ptr broken_;
  int source_ = 0;  // Of the latest error.
};

}  // namespace convoy::detail
