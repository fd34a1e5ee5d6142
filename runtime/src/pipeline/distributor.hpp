// Turns the one program that all ranks submit into this rank's tasks and messages.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "mpi/agreement.hpp"
#include "pipeline/exchange.hpp"

namespace convoy::detail {

/// Within a window, a task's level is the number of exchanges that must come before it. Each level
/// is planned by itself and is followed by its messages, so no batch spans an exchange, and what
/// one rank needs from another at one level travels together. Levels are no barriers: batches and
/// messages wait only for their own inputs. All of this follows from the program alone.
class Distributor {
 public:
  Distributor(const World& world, Agreement& agreement, Store& store, Planner& planner,
              Failure& failure, const Settings& settings);

  /// Gives new pieces their numbers, which unlike their rows are the same on all ranks. A rank's
  /// own get none.
  void name(PieceId first, std::size_t count, std::size_t element_bytes, bool is_own);
  bool is_own(PieceId first) const { return own_collections_.contains(first.row); }
  void forget_collection(PieceId first);
  void discard(PieceId temporary);
  /// Returns the task's estimated seconds.
  double submit(const Call& call);

  bool is_full() const;
  bool has_tasks() const { return task_count_ > 0; }
  /// Checks that the ranks agree, and plans the window. Collective if there are tasks.
  void release();
  /// Drops the window's tasks.
  void abandon();
  /// For where a graph begins or ends, which cannot count on copies made outside it.
  void forget_copies();

  /// Collective: brings each rank the pieces that it names.
  void fetch(std::span<const PieceId> needs);
  /// Tasks are then this rank's alone.
  void begin_local();
  void end_local();
  bool is_local() const { return is_local_; }
  /// In a local part: the piece, or this rank's copy of it. Throws UsageError if there is neither.
  PieceId reachable(PieceId piece, bool writes) const;

 private:
  struct PieceState {
    std::uint64_t number = 0;  // Zero for a piece that other ranks do not know.
    std::uint64_t window = 0;  // For which the levels hold.
    std::uint32_t element_bytes = 0;
    int written_level = 0;
    int next_write_level = 0;
  };

  /// A task of this rank's that waits for the window to close.
  struct Staged {
    Call call;  // Its values and arguments are in the arrays below.
    int level;
    std::size_t values;
    std::size_t arguments;
    std::size_t argument_count;
    std::size_t pieces;
  };

  PieceState& state_of(PieceId piece);
  int rank_of(const Call& call);
  int level_of(const Call& call, int rank);
  void stage(const Call& call, int level);
  double append(Call call, std::span<Argument> arguments, std::span<PieceId> pieces);
  void plan_levels();
  void end_window();

  const World& world_;
  Agreement& agreement_;
  Store& store_;
  Planner& planner_;
  Failure& failure_;
  Exchange exchange_;
  /// Checks and measures every task, on every rank, so that all refuse the same ones.
  Machine no_gpus_;
  Window probe_;
  std::int64_t window_tasks_;
  std::int64_t window_bytes_;

  std::vector<PieceState> states_;
  std::map<std::uint64_t, PieceId> first_by_number_;
  std::set<std::uint32_t> own_collections_;  // By their first rows.
  std::uint64_t next_number_ = 1;
  bool is_local_ = false;

  std::uint64_t window_ = 1;
  std::int64_t task_count_ = 0;
  std::int64_t temporary_bytes_ = 0;
  std::vector<Staged> staged_;
  std::vector<std::byte> values_;
  std::vector<Argument> arguments_;
  std::vector<PieceId> pieces_;
  std::vector<PieceId> discarded_;
};

}  // namespace convoy::detail
