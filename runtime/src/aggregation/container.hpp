// Holds the ready tasks of one class of worker.
#pragma once

#include <cstdint>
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

}  // namespace convoy::detail
