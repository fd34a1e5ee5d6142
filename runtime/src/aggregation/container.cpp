#include "aggregation/container.hpp"

#include <bit>
#include <limits>
#include <utility>

namespace convoy::detail {
namespace {

constexpr TaskId no_task = std::numeric_limits<TaskId>::max();
constexpr std::size_t word_bits = 64;

}  // namespace

Container::Container(const TaskGraph& graph, const Prioritizer& prioritizer,
                     std::size_t parking_bytes)
    : graph_(graph),
      prioritizer_(prioritizer),
      occupied_(graph.size() / word_bits + 1),
      first_at_(graph.size(), no_task),
      next_in_list_(graph.size()),
      parking_bytes_left_(parking_bytes) {}

/// The first task that is no update and waits for this one; failing that, the last such update.
TaskId Container::consumer_of(TaskId update) {
  if (consumers_.empty()) {
    consumers_.resize(graph_.size());
    for (TaskId task = graph_.size(); task-- > 0;) {
      TaskId first = no_task;
      if (graph_[task].commutes) {
        for (const TaskId after : graph_.successors(task))
          first = std::min(first, consumers_[after]);
      }
      consumers_[task] = first == no_task ? task : first;
    }
  }
  return consumers_[update];
}

void Container::add(TaskId task, bool urgent) {
  const TaskFacts& facts = graph_[task];
  ++count_;
  seconds_ += facts.seconds;
  if (urgent) {
    urgent_.push_back(task);
    std::ranges::push_heap(urgent_, urgency_order());
    return;
  }
  TaskId due = task;
  if (facts.commutes && facts.bytes <= parking_bytes_left_) due = consumer_of(task);
  if (due != task) parking_bytes_left_ -= facts.bytes;
  next_in_list_[task] = std::exchange(first_at_[due], task);
  occupied_[due / word_bits] |= std::uint64_t{1} << (due % word_bits);
  first_word_ = std::min<std::size_t>(first_word_, due / word_bits);
}

TaskId Container::first_due() {
  while (occupied_[first_word_] == 0) ++first_word_;
  return static_cast<TaskId>(first_word_ * word_bits + std::countr_zero(occupied_[first_word_]));
}

TaskId Container::next() { return has_urgent() ? urgent_.front() : first_at_[first_due()]; }

void Container::pop() {
  const TaskId task = next();
  seconds_ = --count_ == 0 ? 0 : seconds_ - graph_[task].seconds;
  if (has_urgent()) {
    std::ranges::pop_heap(urgent_, urgency_order());
    urgent_.pop_back();
    return;
  }
  const TaskId due = first_due();
  if (due != task) parking_bytes_left_ += graph_[task].bytes;
  first_at_[due] = next_in_list_[task];
  if (first_at_[due] == no_task) occupied_[first_word_] &= occupied_[first_word_] - 1;
}

}  // namespace convoy::detail
