// Fills a rank's timeline. Every call is for the submitting thread, apart from `add_copy`.
#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "core/batch_id.hpp"
#include "trace/task_path.hpp"
#include "trace/timeline.hpp"

namespace convoy::detail {

class Tracer {
 public:
  /// It is `active` for as long as it lives.
  explicit Tracer(std::size_t sketched_tasks);
  ~Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  /// Null when nothing is traced. A traced process has one runtime, and StarPU's copies take no
  /// argument.
  static Tracer* active() { return active_; }

  /// In a forked child, since the trace is its parent's.
  static void deactivate() { active_ = nullptr; }

  /// For each job, in order. These two return null once the timeline is full.
  TraceNode* add_job(TraceNode::Type type, std::span<const BatchId> after);
  TraceNode* add_host_work(const char* name);

  /// The latest job is the window's first. Those before `first_unfinished` are complete.
  void add_window(std::shared_ptr<const TracedWindow> window, BatchId first_unfinished);
  /// Call when all the nodes are complete.
  void finish_task_path() { task_path_.advance(timeline_.nodes, timeline_.nodes.size()); }

  // A program that waits for a result, and then goes on, depends on it as surely as a task does.
  void waited_for(std::span<const BatchId> jobs);
  void waited_for_all();
  void waited_for_host_work(std::size_t latest_count);
  void met_other_ranks();

  void add_span(HostSpan span);
  void add_copy(const Copy& copy);

  bool wants_tasks() const { return timeline_.tasks.size() < sketched_tasks_; }
  void add_task(SketchedTask task) { timeline_.tasks.push_back(std::move(task)); }

  const Timeline& timeline() const { return timeline_; }

 private:
  bool is_full();
  std::vector<std::uint32_t> nodes_of(std::span<const BatchId> jobs) const;
  TraceNode* add(TraceNode::Type type, std::vector<std::uint32_t> after);
  void hold_later_nodes(TraceNode::Type type, std::vector<std::uint32_t> after);

  static inline Tracer* active_ = nullptr;
  std::size_t sketched_tasks_;
  Timeline timeline_;
  TaskPath task_path_;
  std::vector<std::uint32_t> node_of_job_;
  /// The program's latest wait, which every later node follows.
  std::optional<std::uint32_t> latest_wait_;
  std::uint32_t all_waited_before_ = 0;
  std::mutex copies_;
};

}  // namespace convoy::detail
