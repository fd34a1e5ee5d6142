// This rank among the others. With no others, tasks go straight to the planner.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "mpi/binding.hpp"
#include "mpi/mpi_lifetime.hpp"
#include "pipeline/distributor.hpp"
#include "pipeline/planner.hpp"

namespace convoy::detail {

/// It must be made before StarPU starts, and must outlive it.
class Ranks {
 public:
  explicit Ranks(const Options& options);

  /// Collective. The calls for tasks and pieces need it.
  void connect(Dispatcher& dispatcher, Store& store, Planner& planner, const Settings& settings);
  /// If the process exits with the runtime alive, `stop` ends this rank's work, or says that it
  /// cannot. The other ranks then hear of it.
  void on_exit(Dispatcher& dispatcher, std::function<bool()> stop);
  /// Ends the messages, after which MPI may end.
  void disconnect(Dispatcher& dispatcher);

  const World& world() const { return world_; }
  const Binding& binding() const { return binding_; }
  Agreement& agreement() { return agreement_; }

  bool are_many() const { return distributor_ != nullptr; }
  bool is_local() const { return is_local_; }
  /// Other ranks are making the same calls.
  bool is_shared() const { return are_many() && !is_local_; }
  std::optional<int> local_rank() const {
    return is_local_ ? std::optional(world_.rank()) : std::nullopt;
  }

  bool is_full() const { return is_shared() ? distributor_->is_full() : planner_->is_full(); }
  /// Returns the task's estimated seconds.
  double submit(const Call& call) {
    return are_many() ? distributor_->submit(call) : planner_->append(call);
  }
  /// Hands the planner the tasks that were held back for the ranks to agree on.
  void release_tasks();
  bool holds_tasks() const { return are_many() && distributor_->has_tasks(); }
  void abandon_tasks();

  void name(PieceId first, std::size_t count, std::size_t element_bytes, bool is_own) {
    if (are_many()) distributor_->name(first, count, element_bytes, is_own);
  }
  /// Whether other ranks know nothing of this collection.
  bool is_own(PieceId first) const { return are_many() && distributor_->is_own(first); }
  void discard(PieceId temporary) {
    are_many() ? distributor_->discard(temporary) : store_->discard(temporary);
  }
  void forget_collection(PieceId first);
  /// For where a graph begins or ends, which cannot count on copies made outside it.
  void forget_copies();
  /// The piece, or in a local part this rank's copy of it.
  PieceId reachable(PieceId piece, bool writes) const;

  /// Collective. On several ranks, all earlier tasks must be planned before each of these two.
  /// With no list of needs, the ranks do not meet.
  void begin_local(std::optional<std::span<const PieceId>> needs);
  void end_local();
  void together(const std::function<void()>& work);

 private:
  World world_;
  std::optional<MpiUse> mpi_use_;
  Binding binding_;
  Agreement agreement_;
  Store* store_ = nullptr;
  Planner* planner_ = nullptr;
  std::unique_ptr<Distributor> distributor_;  // Null on one rank.
  bool is_local_ = false;
};

}  // namespace convoy::detail
