// The public collectives on pieces. Each is checked on all ranks before any of them sends.
#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <string>

#include "collectives/piece_rounds.hpp"
#include "convoy/collectives.hpp"
#include "convoy/detail/internals.hpp"
#include "convoy/own_pieces.hpp"
#include "core/error_of.hpp"
#include "inlined_xxhash.hpp"

namespace convoy::detail {
namespace {

using Rounds = std::vector<PieceRound>;

constexpr std::array pattern_names{"broadcast", "reduce", "allreduce", "reduce_scatter",
                                   "allgather"};

void check_rank(const World& world, int rank) {
  if (rank >= 0 && rank < world.size()) return;
  throw UsageError("it names rank " + std::to_string(rank) + ", but the ranks are 0 to " +
                   std::to_string(world.size() - 1));
}

void check_own(Engine& engine, PieceId piece) {
  const PieceEntry& entry = engine.store().at(piece);
  if (const int owner = engine.store().owner(piece); owner != engine.world().rank()) {
    throw UsageError("rank " + std::to_string(engine.world().rank()) + " gives a piece of rank " +
                     std::to_string(owner) + ", and each must give its own");
  }
  if (entry.temporary && entry.recorded != engine.is_recording())
    throw UsageError("a recorded graph can use only the temporaries made while recording it");
  engine.reachable(piece);
}

/// A temporary must have a value before it is sent or folded into.
void check_written(Store& store, const Rounds& rounds) {
  std::set<std::uint32_t> filled;
  for (const PieceRound& round : rounds) {
    for (const bool sends : {true, false}) {
      for (const PieceMove& move : round.moves) {
        if (move.sends != sends) continue;
        for (const Slice slice : move.slices) {
          if (!sends && round.fold.number == Number::none) filled.insert(slice.piece.row);
          if (store.at(slice.piece).unwritten && !filled.contains(slice.piece.row))
            throw UsageError("it reads a temporary that nothing has written");
        }
      }
    }
  }
}

/// Each slice counts for its sender and against its receiver, so the sum over the ranks is zero if
/// every send has its receive. `terms` are what the two must give alike.
std::uint64_t balance_of(const Rounds& rounds, int rank, std::uint64_t terms) {
  std::uint64_t balance = 0;
  for (std::size_t round = 0; round < rounds.size(); ++round) {
    std::map<std::pair<int, bool>, std::int64_t> counts;
    for (const auto& [peer, sends, slices] : rounds[round].moves) {
      for (const Slice slice : slices) {
        const std::array<std::int64_t, 5> facts{sends ? rank : peer, sends ? peer : rank,
                                                static_cast<std::int64_t>(round),
                                                counts[{peer, sends}]++, slice.count};
        const std::uint64_t hash = XXH3_64bits_withSeed(facts.data(), sizeof facts, terms);
        balance += sends ? hash : -hash;
      }
    }
  }
  return balance;
}

void run_checked(Runtime& runtime, const char* call, std::uint32_t element_bytes, Fold fold,
                 const std::function<Rounds(Engine&)>& plan) {
  Engine& engine = *Internals::engine(runtime);
  engine.check_collective(call);
  Rounds rounds;
  const std::exception_ptr refusal = error_of([&] {
    try {
      rounds = plan(engine);
      check_written(engine.store(), rounds);
    } catch (const UsageError& error) {
      throw UsageError(std::string(call) + ": " + error.what());
    }
  });
  const std::uint64_t terms = std::uint64_t{element_bytes} << 16U |
                              static_cast<unsigned>(fold.number) << 8U |
                              static_cast<unsigned>(fold.reduction);
  const std::uint64_t balance = balance_of(rounds, engine.world().rank(), terms);
  if (engine.agreement().agree_or_throw(call, refusal, {.sum = balance}).sum != 0) {
    throw UsageError(std::string(call) +
                     ": what the ranks send is not what they receive; they differ in their pieces' "
                     "number, sizes or type, or in their peers, group, root or operator");
  }
  OwnTasks::run_as_agreed(engine, [&](OwnTasks& tasks) {
    for (const PieceRound& round : rounds) submit_round(tasks, round, element_bytes);
  });
}

std::vector<int> members_of(const World& world, std::span<const int> group) {
  std::vector<int> members(group.begin(), group.end());
  for (const int rank : members) check_rank(world, rank);
  if (std::set(members.begin(), members.end()).size() != members.size())
    throw UsageError("its group lists a rank twice");
  if (!members.empty()) return members;
  members.resize(world.size());
  std::iota(members.begin(), members.end(), 0);
  return members;
}

int place_in(const std::vector<int>& members, int rank) {
  const auto found = std::ranges::find(members, rank);
  if (found == members.end())
    throw UsageError("rank " + std::to_string(rank) + " is not in its group");
  return static_cast<int>(found - members.begin());
}

std::vector<std::int64_t> blocks_of_pieces(std::span<const std::int64_t> starts, int ranks) {
  const std::size_t pieces = starts.size() - 1;
  if (pieces % ranks != 0) {
    throw UsageError("it needs as many pieces for each of " + std::to_string(ranks) +
                     " ranks, and has " + std::to_string(pieces));
  }
  std::vector<std::int64_t> bounds(ranks + 1);
  for (int rank = 0; rank <= ranks; ++rank) bounds[rank] = starts[pieces / ranks * rank];
  return bounds;
}

Rounds plan_collective(Engine& engine, const PieceCollective& collective) {
  std::set<std::uint32_t> rows;
  for (const PieceId piece : collective.pieces) {
    check_own(engine, piece);
    if (!rows.insert(piece.row).second) throw UsageError("it is given a piece twice");
  }
  const std::vector<int> members = members_of(engine.world(), collective.group);
  const std::vector<std::int64_t> starts = element_starts(engine.store(), collective.pieces);
  const Operands operands{starts.back(), collective.element_bytes,
                          place_in(members, engine.world().rank()),
                          static_cast<int>(members.size())};
  Schedule schedule;
  switch (collective.pattern) {
    case Pattern::broadcast:
      schedule = broadcast_schedule(operands, place_in(members, collective.root));
      break;
    case Pattern::reduce:
      schedule = reduce_schedule(operands, place_in(members, collective.root));
      break;
    case Pattern::allreduce: schedule = allreduce_schedule(operands); break;
    case Pattern::reduce_scatter:
      schedule = reduce_scatter_schedule(operands.rank, blocks_of_pieces(starts, operands.ranks));
      break;
    case Pattern::allgather:
      schedule = allgather_schedule(operands.rank, blocks_of_pieces(starts, operands.ranks));
      break;
  }
  for (Round& round : schedule) {
    for (Move& move : round.moves) move.peer = members[move.peer];
  }
  return piece_rounds(schedule, collective.pieces, starts,
                      {collective.number, collective.reduction});
}

void add_parcels(Engine& engine, std::span<const AnyParcel> parcels, bool sends,
                 PieceRound& round) {
  std::map<int, std::size_t> move_of_peer;
  std::set<std::uint32_t> rows;
  for (const auto [peer, piece] : parcels) {
    check_rank(engine.world(), peer);
    check_own(engine, piece);
    if (!sends && !rows.insert(piece.row).second) throw UsageError("it fills a piece twice");
    const Operand& where = engine.store().at(piece).where;
    if (where.rows * where.cols == 0) continue;
    const auto [at, is_new] = move_of_peer.try_emplace(peer, round.moves.size());
    if (is_new) round.moves.push_back({peer, sends, {}});
    round.moves[at->second].slices.push_back({piece, 0, where.rows * where.cols});
  }
}

/// An empty piece needs no message, but counts as received.
void note_empty_as_written(Runtime& runtime, PieceId piece) {
  PieceEntry& entry = Internals::engine(runtime)->store().at(piece);
  if (entry.where.rows * entry.where.cols == 0) entry.unwritten = false;
}

}  // namespace

void run_collective(Runtime& runtime, const PieceCollective& collective) {
  run_checked(runtime, pattern_names[static_cast<int>(collective.pattern)],
              collective.element_bytes, {collective.number, collective.reduction},
              [&](Engine& engine) { return plan_collective(engine, collective); });
  for (const PieceId piece : collective.pieces) note_empty_as_written(runtime, piece);
}

void exchange_parcels(Runtime& runtime, std::span<const AnyParcel> sends,
                      std::span<const AnyParcel> receives, std::uint32_t element_bytes) {
  run_checked(runtime, "exchange", element_bytes, {}, [&](Engine& engine) {
    Rounds rounds(1);
    add_parcels(engine, sends, true, rounds.front());
    add_parcels(engine, receives, false, rounds.front());
    return rounds;
  });
  for (const AnyParcel& parcel : receives) note_empty_as_written(runtime, parcel.piece);
}

CollectionHandle add_own_collection(Runtime& runtime, std::string_view name, Layout layout,
                                    std::size_t element_bytes,
                                    std::optional<std::span<std::byte>> memory) {
  return own_collection(Internals::engine(runtime), name, std::move(layout), element_bytes, memory);
}

}  // namespace convoy::detail
