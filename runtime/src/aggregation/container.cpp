#include "aggregation/container.hpp"

#include <algorithm>

namespace convoy::detail {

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

}  // namespace convoy::detail
