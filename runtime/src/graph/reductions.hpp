// Rewrites Reduce accesses as updates of partial results, and combines those in a fixed tree.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "convoy/runtime.hpp"
#include "data/store.hpp"
#include "graph/reduction_kinds.hpp"

namespace convoy::detail {

/// The tree's shape follows from the order and the estimated cost of the tasks alone, so a sum has
/// the same bits with any workers, fused or not.
class Reductions {
 public:
  /// Adds a task without Reduce accesses to the window, and returns its estimated seconds.
  using Append =
      std::function<double(const KindInfo&, const std::byte*, std::span<const Argument>, Priority)>;

  Reductions(Store& store, Append append) : store_(store), append_(std::move(append)) {}

  bool any_open() const { return !open_.empty(); }

  /// Submits a task that reduces, or that may use a piece which others are reducing into.
  void submit(const KindInfo& kind, const std::byte* values, std::span<const Argument> arguments,
              Priority priority, bool recording);

  /// Submits the tasks that complete the piece's value, if it is being reduced into.
  void close(PieceId piece);
  /// The same for every piece of the collection that `first` belongs to.
  void close_within(PieceId first);
  void close_all();
  /// Forgets the open reductions of a recording that failed.
  void abandon_all();

 private:
  struct Open {
    PieceId target;
    Fold fold;
    std::uint32_t element_bytes;
    /// Partials that wait to be combined; one at level k holds 16^k of level 0.
    std::vector<std::vector<PieceId>> levels{1};
    /// Work that the newest partial can still take before the next task gets a fresh one.
    double seconds_left = 0;
  };

  void check(const KindInfo& kind, std::span<const Argument> arguments, bool recording);
  Open& open(PieceId piece, const Argument& argument);
  void start_partial(Open& reduction, bool recording);
  void combine(const Open& reduction, std::span<const PieceId> partials, PieceId into);

  Store& store_;
  Append append_;
  std::map<std::uint32_t, Open> open_;
};

}  // namespace convoy::detail
