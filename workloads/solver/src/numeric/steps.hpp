// How the tasks of the shared fronts are submitted: each rank its own, in numbered steps that end
// in one exchange. Fronts on different ranks share steps. A step is no barrier when the graph runs,
// since tasks and messages wait only for their own inputs.
#pragma once

#include <map>

#include "convoy/collectives.hpp"
#include "numeric/shared_data.hpp"

namespace convoy::solver {

/// The pieces that this rank sends and receives after each step. Two ranks must name those between
/// them in the same order. It is for a recording, whose temporaries end at their last use.
template <class T>
class Post {
 public:
  /// The steps that `spread` takes.
  static constexpr int hops = 2;

  /// Submits a task that writes `target` once `earlier` has come.
  using Hold = std::function<void(Piece<T> target, Piece<T> earlier)>;

  /// A receive takes its memory as soon as nothing holds it back. With `hold`, each waits for one
  /// that is a few steps earlier, so that their memory is used again.
  explicit Post(Runtime& runtime, Hold hold = {}) : runtime_(runtime), hold_(std::move(hold)) {}

  /// On rank `to`, returns the piece that rank `from` gives, or its copy.
  Piece<T> move(int from, int to, Piece<T> piece, Shape shape, int hop = 0) {
    if (from == to) return piece;
    Parcels& parcels = steps_[step_ + hop];
    if (from == runtime_.rank()) parcels.sends.push_back({to, piece});
    if (to != runtime_.rank()) return piece;
    const Piece<T> copy = runtime_.temporary<T>(shape);
    parcels.receives.push_back({from, copy});
    if (!hold_) return copy;
    if (const auto later = arrivals_.upper_bound(step_ - steps_ahead); later != arrivals_.begin())
      hold_(copy, std::prev(later)->second);
    return arrivals_[step_ + hop] = copy;
  }

  /// The same from the first of `ranks` to all, the most urgent first. Of many it serves about the
  /// root of their number, and those pass the piece on.
  Piece<T> spread(std::span<const int> ranks, Piece<T> piece, Shape shape) {
    std::size_t fan = min_fan;
    while (fan * (fan + 1) < ranks.size() - 1) ++fan;
    for (std::size_t at = 1; at < ranks.size(); ++at) {
      const std::size_t source = (at - 1) / fan;
      piece = move(ranks[source], ranks[at], piece, shape, source == 0 ? 0 : 1);
    }
    return piece;
  }

  /// Collective, unless all ranks know that this step has nothing to send.
  void end_step(bool may_send = true) {
    const Parcels parcels = std::move(steps_[step_]);
    steps_.erase(step_++);
    if (may_send) exchange(runtime_, parcels.sends, parcels.receives);
  }

 private:
  static constexpr std::size_t min_fan = 4;
  static constexpr int steps_ahead = 3;

  struct Parcels {
    std::vector<Parcel<T>> sends;
    std::vector<Parcel<T>> receives;
  };

  Runtime& runtime_;
  Hold hold_;
  int step_ = 0;
  std::map<int, Piece<T>> arrivals_;  // The last of each step.
  std::map<int, Parcels> steps_;
};

/// Distinct ranks, in the order in which they were first added.
struct Readers {
  std::vector<int> ranks;

  void add(int rank) {
    if (std::ranges::find(ranks, rank) == ranks.end()) ranks.push_back(rank);
  }
};

/// What a graph keeps for each shared front, and the front that it is working on.
template <class State>
class FrontStates {
 public:
  explicit FrontStates(const SharedTiling& tiling) : tiling_(tiling) {}

  State& operator[](Index front) { return states_[front]; }
  void erase(Index front) { states_.erase(front); }

  void turn_to(Index front) {
    front_ = &tiling_.fronts[front];
    state_ = &states_[front];
  }
  const TiledFront& front() const { return *front_; }
  State& state() const { return *state_; }

 private:
  const SharedTiling& tiling_;
  std::map<Index, State> states_;
  const TiledFront* front_ = nullptr;
  State* state_ = nullptr;
};

/// When each front's steps are.
class Timetable {
 public:
  /// Called for a front that this rank takes part in, with the step counted from its first.
  using Work = std::function<void(Index front, int step)>;
  /// Called where this rank takes part in the child or its parent, in the last step of the earlier.
  using HandOver = std::function<void(Index child)>;

  /// A front has `per_panel` steps for each panel, and `more`.
  Timetable(const RankAnalysis& analysis, int rank, TreeOrder order, int per_panel, int more);

  /// Collective. Each step is a local part, which `end_step` follows.
  void submit(Runtime& runtime, const Work& work, const HandOver& hand_over,
              const std::function<void()>& end_step) const;

 private:
  struct Turn {
    Index front;
    Range own_steps;
    int hand_over;
  };

  std::vector<Turn> turns_;
  int steps_ = 0;
};

}  // namespace convoy::solver
