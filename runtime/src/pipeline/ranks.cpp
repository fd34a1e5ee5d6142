#include "pipeline/ranks.hpp"

#include "core/error_of.hpp"

namespace convoy::detail {

Ranks::Ranks(const Options& options)
    : world_(options.communicator, options.is_alone), binding_(world_), agreement_(world_) {}

void Ranks::connect(Dispatcher& dispatcher, Store& store, Planner& planner,
                    const Settings& settings) {
  store_ = &store;
  planner_ = &planner;
  if (world_.size() == 1) return;
  dispatcher.connect(world_);
  distributor_ = std::make_unique<Distributor>(world_, agreement_, store, planner,
                                               dispatcher.failure(), settings);
}

void Ranks::on_exit(Dispatcher& dispatcher, std::function<bool()> stop) {
  if (!are_many()) return;
  mpi_use_.emplace([this, &dispatcher, stop = std::move(stop)] {
    if (!stop()) return false;
    agreement_.agree("exit()");
    dispatcher.disconnect();
    return true;
  });
}

void Ranks::disconnect(Dispatcher& dispatcher) {
  if (are_many()) dispatcher.disconnect();
  mpi_use_.reset();
}

void Ranks::release_tasks() {
  if (are_many()) distributor_->release();
}

void Ranks::abandon_tasks() {
  if (are_many()) distributor_->abandon();
}

void Ranks::forget_collection(PieceId first) {
  if (are_many()) distributor_->forget_collection(first);
}

void Ranks::forget_copies() {
  if (!are_many()) return;
  distributor_->forget_copies();
  planner_->launch();
}

PieceId Ranks::reachable(PieceId piece, bool writes) const {
  return are_many() ? distributor_->reachable(piece, writes) : piece;
}

void Ranks::begin_local(std::optional<std::span<const PieceId>> needs) {
  if (are_many() && needs) distributor_->fetch(*needs);
  if (are_many()) distributor_->begin_local();
  is_local_ = true;
}

void Ranks::end_local() {
  if (are_many()) distributor_->end_local();
  is_local_ = false;
}

void Ranks::together(const std::function<void()>& work) {
  const std::exception_ptr error = agreement_.agree("the end of together", error_of(work));
  if (error) std::rethrow_exception(agreement_.original_on_one_rank(error));
}

}  // namespace convoy::detail
