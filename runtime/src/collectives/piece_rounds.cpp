#include "collectives/piece_rounds.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "collectives/slice_kinds.hpp"

namespace convoy::detail {
namespace {

class RoundWriter {
 public:
  RoundWriter(OwnTasks& tasks, Fold fold, std::uint32_t element_bytes)
      : tasks_(tasks), store_(tasks.engine().store()), fold_(fold), element_bytes_(element_bytes) {}

  /// All of a round's sends come before its receives.
  void add(const PieceMove& move) {
    std::vector<Slice> small;
    std::size_t small_bytes = 0;
    for (const Slice slice : move.slices) {
      if (move.sends) sent_rows_.insert(slice.piece.row);
      if (move.peer == tasks_.engine().world().rank()) {
        add_own(move.sends, slice);
      } else if (bytes_of(slice) >= bytes_sent_alone) {
        add_large({move.peer, move.sends}, slice);
      } else {
        small.push_back(slice);
        small_bytes += bytes_of(slice);
        if (small_bytes < full_message_bytes) continue;
        add_small({move.peer, move.sends}, std::exchange(small, {}));
        small_bytes = 0;
      }
    }
    if (!small.empty()) add_small({move.peer, move.sends}, small);
  }

  void finish() {
    tasks_.post();
    for (const auto& [copy, slice] : arrivals_) put(copy, slice);
  }

 private:
  std::size_t bytes_of(Slice slice) const {
    return static_cast<std::size_t>(slice.count) * element_bytes_;
  }
  SlicePlace place_of(Slice slice) const { return {slice.first, static_cast<int>(element_bytes_)}; }
  bool is_whole(Slice slice) const {
    const Operand& where = store_.at(slice.piece).where;
    return slice.count == where.rows * where.cols;
  }

  void add_own(bool sends, Slice slice) {
    if (sends) return link(true, slice, to_self_.emplace_back(temporary_for(slice)));
    link(false, slice, to_self_.front());
    to_self_.pop_front();
  }
  PieceId temporary_for(Slice slice) { return tasks_.temporary(slice.count, element_bytes_); }

  void add_small(Transfer transfer, std::span<const Slice> slices) {
    std::vector<Store::Part> parts;
    parts.reserve(slices.size() + 1);
    for (const Slice slice : slices) parts.push_back({{slice.count}, element_bytes_});
    const std::vector<PieceId> copies = tasks_.marked(transfer, std::move(parts));
    for (std::size_t at = 0; at < slices.size(); ++at) link(transfer.sends, slices[at], copies[at]);
  }

  /// A receive into a piece would wait for the sends from it, and those for the peer's receives.
  void add_large(Transfer transfer, Slice slice) {
    const bool is_in_place = (transfer.sends || (fold_.number == Number::none &&
                                                 !sent_rows_.contains(slice.piece.row))) &&
                             (tasks_.engine().sends_in_place() ||
                              (is_whole(slice) && store_.make_whole_slab(slice.piece)));
    if (!is_in_place)
      return link(transfer.sends, slice, tasks_.bare(transfer, slice.count, element_bytes_));
    if (!transfer.sends) store_.at(slice.piece).unwritten = false;
    tasks_.in_place(transfer, slice.piece, std::size_t{element_bytes_} * slice.first,
                    bytes_of(slice));
  }

  /// `copy` travels in the slice's stead.
  void link(bool sends, Slice slice, PieceId copy) {
    if (!sends) {
      arrivals_.emplace_back(copy, slice);
      return;
    }
    tasks_.submit_with<TakeSlice>(element_bytes_, Bytes(slice.piece), Bytes(copy), place_of(slice));
  }

  void put(PieceId copy, Slice slice) {
    if (fold_.number == Number::none && is_whole(slice)) {
      return tasks_.submit_with<TakeSlice>(element_bytes_, Bytes(copy), Bytes(slice.piece),
                                           place_of(slice));
    }
    store_.at(slice.piece).unwritten = false;  // A temporary may be filled slice by slice.
    tasks_.submit_with<PutSlice>(element_bytes_, Bytes(copy), Bytes(slice.piece), place_of(slice),
                                 fold_);
  }

  OwnTasks& tasks_;
  Store& store_;
  Fold fold_;
  std::uint32_t element_bytes_;
  std::set<std::uint32_t> sent_rows_;
  std::deque<PieceId> to_self_;
  std::vector<std::pair<PieceId, Slice>> arrivals_;
};

void add_slices(ElementRange range, std::span<const PieceId> pieces,
                std::span<const std::int64_t> starts, std::vector<Slice>& slices) {
  auto piece = std::ranges::upper_bound(starts, range.begin) - starts.begin() - 1;
  for (; starts[piece] < range.end; ++piece) {
    const std::int64_t begin = std::max(range.begin, starts[piece]);
    const std::int64_t end = std::min(range.end, starts[piece + 1]);
    if (end == begin) continue;
    slices.push_back(
        {pieces[piece], static_cast<int>(begin - starts[piece]), static_cast<int>(end - begin)});
  }
}

}  // namespace

std::vector<std::int64_t> element_starts(Store& store, std::span<const PieceId> pieces) {
  std::vector<std::int64_t> starts{0};
  starts.reserve(pieces.size() + 1);
  for (const PieceId piece : pieces) {
    const Operand& where = store.at(piece).where;
    starts.push_back(starts.back() + std::int64_t{where.rows} * where.cols);
  }
  return starts;
}

std::vector<PieceRound> piece_rounds(const Schedule& schedule, std::span<const PieceId> pieces,
                                     std::span<const std::int64_t> starts, Fold fold) {
  std::vector<PieceRound> rounds;
  for (const Round& round : schedule) {
    PieceRound& sliced = rounds.emplace_back();
    if (round.folds) sliced.fold = fold;
    for (const Move& move : round.moves) {
      PieceMove& moved = sliced.moves.emplace_back(PieceMove{move.peer, move.sends, {}});
      for (const ElementRange range : move.ranges) add_slices(range, pieces, starts, moved.slices);
    }
  }
  return rounds;
}

void submit_round(OwnTasks& tasks, const PieceRound& round, std::uint32_t element_bytes) {
  RoundWriter writer(tasks, round.fold, element_bytes);
  for (const bool sends : {true, false}) {
    for (const PieceMove& move : round.moves) {
      if (move.sends == sends) writer.add(move);
    }
  }
  writer.finish();
}

std::vector<PieceId> from_all_ranks(OwnTasks& tasks, PieceId own, std::uint32_t element_bytes) {
  const World& world = tasks.engine().world();
  std::vector<PieceId> all(world.size(), own);
  for (int peer = 0; peer < world.size(); ++peer) {
    if (peer != world.rank()) all[peer] = tasks.temporary(1, element_bytes);
  }
  const std::vector<std::int64_t> starts = element_starts(tasks.engine().store(), all);
  for (const PieceRound& round :
       piece_rounds(allgather_schedule(world.rank(), starts), all, starts, {}))
    submit_round(tasks, round, element_bytes);
  return all;
}

}  // namespace convoy::detail
