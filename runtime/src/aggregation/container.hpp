// Holds the ready tasks of one class of worker.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "aggregation/prioritizer.hpp"

namespace convoy::detail {

/// Urgent tasks leave first. The others leave in the order of submission, which keeps neighbours
/// together and temporaries few. An update is parked until its target's consumer is due, so that
/// the updates of one target gather and share a batch. Parked updates keep their sources alive,
/// so past `parking_bytes` of those no more are parked.
class Container {
 public:
  Container(const TaskGraph& graph, const Prioritizer& prioritizer, std::size_t parking_bytes);

  void add(TaskId task, bool urgent);
  bool empty() const { return count_ == 0; }
  bool has_urgent() const { return !urgent_.empty(); }
  double seconds() const { return seconds_; }
  TaskId next();
  void pop();

 private:
  static constexpr TaskId no_task = std::numeric_limits<TaskId>::max();
  static constexpr std::size_t word_bits = 64;

  auto urgency_order() const {
    return [this](TaskId a, TaskId b) { return prioritizer_.less_urgent(a, b); };
  }
  TaskId first_due();
  TaskId consumer_of(TaskId update);

  const TaskGraph& graph_;
  const Prioritizer& prioritizer_;
  std::size_t count_ = 0;
  double seconds_ = 0;
  std::vector<TaskId> urgent_;  // A heap.

  // A list of waiting tasks for each place in submission order, and a bit where it is not empty.
  std::vector<std::uint64_t> occupied_;
  std::size_t first_word_ = 0;
  std::vector<TaskId> first_at_;
  std::vector<TaskId> next_in_list_;

  std::vector<TaskId> consumers_;
  std::size_t parking_bytes_left_;
};

inline void Container::add(TaskId task, bool urgent) {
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

inline TaskId Container::first_due() {
  while (occupied_[first_word_] == 0) ++first_word_;
  return static_cast<TaskId>(first_word_ * word_bits + std::countr_zero(occupied_[first_word_]));
}

inline TaskId Container::next() { return has_urgent() ? urgent_.front() : first_at_[first_due()]; }

inline void Container::pop() {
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
