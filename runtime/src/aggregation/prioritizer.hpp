// Says which tasks are urgent.
#pragma once

#include <algorithm>
#include <vector>

#include "convoy/aggregation.hpp"

namespace convoy::detail {

class Prioritizer {
 public:
  explicit Prioritizer(const TaskGraph& graph) : graph_(graph), path_to_end_(graph.size(), 0) {
    for (TaskId task = graph.size(); task-- > 0;) {
      const float path = path_to_end_[task] += graph[task].seconds;
      for (const TaskId before : graph.predecessors(task)) {
        path_to_end_[before] = std::max(path_to_end_[before], path);
      }
      work_ += graph[task].seconds;
    }
  }

  double work() const { return work_; }
  /// Seconds from the task's start to the end of the window, with no lack of workers.
  float path_to_end(TaskId task) const { return path_to_end_[task]; }

  /// True if the user says so, or if its path outlasts the work left for each worker.
  bool is_urgent(TaskId task, double seconds_left_per_worker) const {
    const int priority = graph_[task].priority;
    return priority > 0 || (priority == 0 && path_to_end_[task] > seconds_left_per_worker);
  }

  bool less_urgent(TaskId a, TaskId b) const {
    if (graph_[a].priority != graph_[b].priority) return graph_[a].priority < graph_[b].priority;
    return path_to_end_[a] != path_to_end_[b] ? path_to_end_[a] < path_to_end_[b] : a > b;
  }

 private:
  const TaskGraph& graph_;
  std::vector<float> path_to_end_;
  double work_ = 0;
};

}  // namespace convoy::detail
