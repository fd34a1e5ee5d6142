// Collections in which each rank has its own pieces, and lists sent from every rank to every rank.
#pragma once

#include <span>
#include <vector>

#include "convoy/runtime.hpp"

namespace convoy {

using Offsets = std::vector<std::int64_t>;

/// Every rank's number, in rank order.
Offsets of_each_rank(Runtime& runtime, std::int64_t own);
bool is_same_on_all_ranks(Runtime& runtime, std::int64_t own);
/// Of a matrix of which each rank has some rows. Throws InputError if they do not fit together.
Shape whole_shape(Runtime& runtime, Shape block, const char* name);

/// The sums of equally long lists, element by element. `earlier` gets those of the ranks before
/// this.
Offsets add_over_ranks(Runtime& runtime, const Offsets& own, Offsets* earlier = nullptr);

/// The running sums of every rank's number, from 0.
Offsets offsets_over_ranks(Runtime& runtime, std::int64_t own);

/// The bounds of runs of `length` that cover `size`. There is at least one run.
Offsets cut_evenly(std::int64_t size, std::int64_t length);

/// Every rank's pieces, in rank order. `first` gets the index of this rank's first.
Layout layout_over_ranks(Runtime& runtime, std::span<const std::int64_t> own_bounds,
                         std::size_t& first);

/// This rank's pieces are `memory`, cut at `bounds`.
template <class E>
class RankPieces {
 public:
  RankPieces() = default;
  RankPieces(Runtime& runtime, const char* name, std::span<const E> memory,
             std::span<const std::int64_t> bounds) {
    // Tasks write only to memory that is not const, and nothing else is ever copied back.
    const std::span writable(const_cast<E*>(memory.data()), memory.size());
    all_ = runtime.wrap(name, writable, layout_over_ranks(runtime, bounds, first_));
  }
  /// With new memory.
  RankPieces(Runtime& runtime, const char* name, std::span<const std::int64_t> bounds) {
    all_ = runtime.collection<E>(name, layout_over_ranks(runtime, bounds, first_));
  }

  Piece<E> operator[](std::size_t own) const { return all_[first_ + own]; }
  /// Every rank's, in rank order.
  const Collection<E>& all() const { return all_; }
  /// Where every rank has a piece for each rank: the one that `sender` has for this one.
  Piece<E> from(const Runtime& runtime, int sender) const {
    return all_[std::size_t{1} * sender * runtime.ranks() + runtime.rank()];
  }

 private:
  Collection<E> all_;
  std::size_t first_ = 0;
};

/// Every rank's elements, in rank order: on rank `root`, or on all ranks.
template <class E>
std::vector<E> join_over_ranks(Runtime& runtime, std::span<const E> own,
                               std::optional<int> root = {}) {
  if (runtime.ranks() == 1) return {own.begin(), own.end()};
  return runtime.gather(
      RankPieces<E>(runtime, "joined", own, cut_evenly(std::ssize(own), 1 << 24)).all(), root);
}

/// A list for each rank, or from each.
template <class E>
struct ByRank {
  Offsets bounds{0};
  std::vector<E> items = {};

  std::span<const E> operator[](int rank) const {
    return {items.data() + bounds[rank], items.data() + bounds[rank + 1]};
  }
  void end_list() { bounds.push_back(std::ssize(items)); }
};

template <class E>
ByRank<E> exchange(Runtime& runtime, const ByRank<E>& outgoing) {
  const RankPieces<E> pieces(runtime, "exchanged", outgoing.items, outgoing.bounds);
  std::vector<Piece<E>> needs;
  for (int sender = 0; sender < runtime.ranks(); ++sender) {
    if (runtime.shape(pieces.from(runtime, sender)).rows > 0)
      needs.push_back(pieces.from(runtime, sender));
  }
  ByRank<E> incoming;
  runtime.locally(needs, [&] {
    for (int sender = 0; sender < runtime.ranks(); ++sender) {
      const Piece<E> piece = pieces.from(runtime, sender);
      if (runtime.shape(piece).rows > 0) {
        runtime.inspect(piece, [&](View<const E> list) {
          incoming.items.insert(incoming.items.end(), list.begin(), list.end());
        });
      }
      incoming.end_list();
    }
  });
  return incoming;
}

}  // namespace convoy
