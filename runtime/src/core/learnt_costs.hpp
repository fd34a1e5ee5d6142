// What each kind's tasks take on a core, learnt from the times of whole batches.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace convoy::detail {

struct KindInfo;

/// A declared estimate typically falls this far short, and so one that is raised is left as short.
inline constexpr double typical_overrun = 4;

/// Turns the fixed estimate of a task into a better one.
struct Correction {
  float factor = 1;
  /// The most that it adds, since what small tasks overrun says little of large ones.
  float max_extra_seconds = 0;

  /// It takes a task of `fixed_seconds` to `seconds`.
  static Correction from(double fixed_seconds, double seconds) {
    return {static_cast<float>(seconds / fixed_seconds),
            static_cast<float>(std::max(seconds - fixed_seconds, 0.0))};
  }
  bool changes_nothing() const { return factor == 1; }
  float apply(float fixed_seconds) const {
    return std::min(fixed_seconds * factor, fixed_seconds + max_extra_seconds);
  }
};

/// Some tasks of one kind.
struct KindLoad {
  const KindInfo* kind = nullptr;
  std::uint64_t tasks = 0;
  double fixed_seconds = 0;
  double planned_seconds = 0;
};

/// Marks a batch whose time is wanted.
struct CostSample {
  /// Later runs of a recorded batch are left in peace.
  static constexpr int max_runs = 8;

  std::vector<KindLoad> loads;
  std::atomic<int> runs = 0;
};

/// Safe from any thread. What it says differs from run to run and from rank to rank, so it must
/// never decide a message, a launch or the order of a sum.
class LearntCosts {
 public:
  /// Shares a batch's time among its kinds, as their planned times are shared.
  void note(std::span<const KindLoad> loads, double seconds);
  /// For a batch that is no sample. If it took far too long, the next ones will be.
  void note_overrun(double planned_seconds, double seconds);
  /// Whether an overrun has been noted since the last call.
  bool take_overrun() { return has_overrun_.exchange(false, std::memory_order_relaxed); }

  /// Nothing until enough of the kind has been timed.
  std::optional<Correction> correction_for(const KindInfo* kind) const;

 private:
  struct Entry {
    std::optional<Correction> correction;
    // What has been timed since that was set.
    KindLoad load;
    double seconds = 0;
    int samples = 0;
  };

  mutable std::mutex mutex_;
  std::unordered_map<const KindInfo*, Entry> entries_;
  std::atomic<bool> has_overrun_ = false;
};

}  // namespace convoy::detail
