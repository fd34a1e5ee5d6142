#include "core/learnt_costs.hpp"

#include "core/cost_model.hpp"

namespace convoy::detail {
namespace {

// A kind is judged after this much time, measured or planned, or else after so many batches.
constexpr double enough_seconds = 1e-3;
constexpr int enough_samples = 32;

// Estimates within these factors of the truth stand, so that their plans repeat. The fixed rates
// are those of vector code, which plain loops miss by far.
constexpr double max_overrun = 16;
constexpr double max_underrun = 4;
/// Less than this may be a cold cache, or a few page faults.
constexpr double min_overrun_seconds = 200e-6;
/// Below this an estimate cannot stop fusion, however wrong it is.
constexpr double min_lowered_seconds = 1e-6;

Correction judge(const KindLoad& load, double seconds) {
  const auto tasks = static_cast<double>(load.tasks);
  const double fixed = load.fixed_seconds / tasks;
  const double measured = seconds / tasks;
  if (measured > max_overrun * fixed && seconds > min_overrun_seconds)
    return Correction::from(fixed, measured / typical_overrun);
  if (measured < fixed / max_underrun && fixed > min_lowered_seconds)
    return Correction::from(fixed, std::max(measured, core_seconds_per_task));
  return {};
}

}  // namespace

void LearntCosts::note(std::span<const KindLoad> loads, double seconds) {
  double planned_seconds = 0;
  for (const KindLoad& load : loads) planned_seconds += load.planned_seconds;
  const std::scoped_lock lock(mutex_);
  for (const KindLoad& load : loads) {
    if (load.kind == nullptr) continue;
    Entry& entry = entries_[load.kind];
    entry.load.tasks += load.tasks;
    entry.load.fixed_seconds += load.fixed_seconds;
    entry.load.planned_seconds += load.planned_seconds;
    if (planned_seconds > 0) entry.seconds += seconds * load.planned_seconds / planned_seconds;
    if (++entry.samples == enough_samples ||
        std::max(entry.seconds, entry.load.planned_seconds) >= enough_seconds)
      entry = {judge(entry.load, entry.seconds), {}};
    // A kind that was guessed to be heavy shows much sooner that it is light.
    if (!entry.correction && entry.load.planned_seconds > enough_seconds / 20 &&
        std::max(entry.seconds, entry.load.fixed_seconds) < entry.load.planned_seconds / 2)
      entry.correction.emplace();
  }
}

void LearntCosts::note_overrun(double planned_seconds, double seconds) {
  if (seconds > max_overrun * planned_seconds && seconds > min_overrun_seconds)
    has_overrun_.store(true, std::memory_order_relaxed);
}

std::optional<Correction> LearntCosts::correction_for(const KindInfo* kind) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(kind);
  return found == entries_.end() ? std::nullopt : found->second.correction;
}

}  // namespace convoy::detail
