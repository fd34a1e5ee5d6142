#include "planner.hpp"

#include <algorithm>
#include <string>

#include "aggregation/policies.hpp"
#include "execution/batch_builder.hpp"

namespace convoy::detail {
namespace {

/// Stands for a send or a receive while its dependencies are found. It has no body.
constexpr KindInfo message_kind{
    "message", 0,       false,
    false,     nullptr, [](const std::byte*) { return Measure{.cost = {}, .has_cost = true}; },
    nullptr};

std::shared_ptr<AggregationPolicy> policy_for(const Settings& settings, const Options& options) {
  if (!settings.fuse) return make_unfused_policy();
  return options.policy ? options.policy : make_fusing_policy(settings);
}

}  // namespace

Planner::Planner(const Settings& settings, const Options& options, Store& store,
                 Dispatcher& dispatcher)
    : settings_(settings),
      store_(store),
      dispatcher_(dispatcher),
      policy_(policy_for(settings, options)),
      window_(store, dispatcher.machine(), settings.device),
      dependencies_(store) {}

void Planner::plan() {
  if (window_.size() == 0) return;
  planned_tasks_ += window_.size();
  plan_with(policy_.get());
}

void Planner::plan_messages(std::span<const Message> messages) {
  for (const Message& message : messages) {
    Argument all{};
    all.is_list = true;
    all.mode = message.transfer.sends ? Mode::read : Mode::write;
    all.name_pieces(message.pieces);
    append({&message_kind, nullptr, {&all, 1}, {}});
  }
  plan_with(nullptr);
  auto batch = planned_.end() - std::ssize(messages);
  for (const Message& message : messages) {
    (*batch)->tasks = 0;
    (*batch++)->transfer = message.transfer;
  }
}

/// Without a policy, each task is a batch.
void Planner::plan_with(AggregationPolicy* policy) {
  if (!is_recording_) dependencies_.forget_before(dispatcher_.flights().begin());
  commute_order_.improve(window_, store_.entries().size());
  dependencies_.infer(window_);
  const TaskGraph graph = window_.graph();
  const BatchId first = dispatcher_.flights().end();
  BatchBuilder builder(window_, graph, store_, dispatcher_.machine(), first + planned_.size());
  if (policy != nullptr) {
    is_in_policy_ = true;
    try {
      policy->aggregate(graph, dispatcher_.machine(), builder);
      if (builder.tasks_left() > 0) {
        throw UsageError("the aggregation policy left " + std::to_string(builder.tasks_left()) +
                         " of " + std::to_string(graph.size()) + " tasks out of its batches");
      }
    } catch (...) {
      policy_error_ = std::current_exception();
    }
    is_in_policy_ = false;
  }
  if (builder.tasks_left() > 0) builder.run_the_rest();
  std::ranges::move(builder.finish(), std::back_inserter(planned_));
  dependencies_.note_batches(builder.batch_of_task(), first + planned_.size());
  window_.clear();
}

void Planner::retire_emptied_slabs() {
  const BatchId first = dispatcher_.flights().end();
  for (std::shared_ptr<Slab>& slab : store_.sweep()) {
    if (const auto last = slab->last_planned_batch; last && *last >= first) {
      planned_[*last - first]->retires.push_back(std::move(slab));
    } else {
      dispatcher_.retire(*slab);
    }
  }
}

void Planner::launch() {
  retire_emptied_slabs();
  if (!is_recording_) {
    for (const std::shared_ptr<Batch>& batch : planned_) dispatcher_.launch(batch, false);
    planned_.clear();
  }
  if (policy_error_) std::rethrow_exception(std::exchange(policy_error_, nullptr));
}

void Planner::fence() {
  dispatcher_.fence();
  dependencies_.forget_all();
}

std::shared_ptr<Recording> Planner::end_recording() {
  window_.clear();
  store_.discard_recorded_temporaries();
  retire_emptied_slabs();
  dependencies_.forget_all();
  is_recording_ = false;
  return make_recording(std::exchange(planned_, {}), store_.start_visit());
}

}  // namespace convoy::detail
