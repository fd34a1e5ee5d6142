#include "graph/dependencies.hpp"

#include <limits>

namespace convoy::detail {

template <class Visit>
inline void Dependencies::for_each_conflict(const PieceEntry& piece, bool writes,
                                            Visit visit) const {
  if (!writes || !readers_.contains(piece.readers)) {
    visit(piece.writer);
    return;
  }
  // The readers wait for the writer already.
  for (auto at = piece.readers; readers_.contains(at); at = readers_[at].previous) {
    visit(readers_[at].task);
  }
}

void Dependencies::infer(Window& window) {
  window.predecessors.clear();
  window.earlier_batches.clear();
  last_successor_.assign(window.size(), std::numeric_limits<TaskId>::max());
  const std::span<PieceEntry> pieces = store_.entries();
  const std::uint32_t first = batch_of_task_.end();

  for (TaskId task = 0; task < window.size(); ++task) {
    BatchId latest_batch = std::numeric_limits<BatchId>::max();
    const auto depend_on = [&](std::uint32_t number) {
      if (const TaskId other = number - first; other < task) {
        // Written without a branch, which no processor would predict.
        *window.predecessors.items.room_for(1) = other;
        window.predecessors.items.count_in(std::exchange(last_successor_[other], task) != task);
      } else if (batch_of_task_.contains(number) && batch_of_task_[number] != latest_batch) {
        latest_batch = batch_of_task_[number];
        window.earlier_batches.items.push_back(latest_batch);
      }
    };
    for (const Use use : window.uses(task)) {
      PieceEntry& piece = pieces[use.row];
      if (use.mode() == Mode::read) {
        depend_on(piece.writer);
        const auto previous = readers_.contains(piece.readers) ? piece.readers : readers_.none();
        piece.readers = readers_.push_back({first + task, previous});
      } else {
        for_each_conflict(piece, true, depend_on);
        piece.writer = first + task;
        piece.readers = readers_.none();
      }
    }
    window.predecessors.end_list();
    window.earlier_batches.end_list();
  }
}

void Dependencies::note_batches(std::span<const BatchId> batch_of_task, BatchId batches_end) {
  for (const BatchId batch : batch_of_task) batch_of_task_.push_back(batch);
  windows_.push_back({batches_end, batch_of_task_.end(), readers_.end()});
}

std::vector<BatchId> Dependencies::conflicts(const PieceEntry& piece, bool writes) const {
  std::vector<BatchId> batches;
  for_each_conflict(piece, writes, [&](std::uint32_t task) {
    if (batch_of_task_.contains(task)) batches.push_back(batch_of_task_[task]);
  });
  return batches;
}

void Dependencies::forget_before(BatchId first_unfinished) {
  while (!windows_.empty() && windows_.front().batches <= first_unfinished) {
    batch_of_task_.drop_before(windows_.front().tasks);
    readers_.drop_before(windows_.front().readers);
    windows_.pop_front();
  }
}

void Dependencies::forget_all() { forget_before(std::numeric_limits<BatchId>::max()); }

}  // namespace convoy::detail
