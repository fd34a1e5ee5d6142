#include "engine.hpp"

#include <algorithm>
#include <cstdio>
#include <string>

#include "aggregation/policies.hpp"
#include "data/sizes.hpp"
#include "execution/batch_builder.hpp"
#include "execution/cpu_runner.hpp"
#include "execution/recording.hpp"

namespace convoy::detail {
namespace {

constexpr int rank_count = 1;
/// A recording is planned once, so it can afford a wider view.
constexpr int recorded_window_factor = 8;
constexpr std::size_t max_window_record_bytes = std::size_t{256} << 20U;

Store::Packing packing_for(const Settings& settings, const Machine& machine) {
  // Without GPUs a collection's slabs mean nothing, and those of temporaries should fit a cache.
  if (machine.gpus == 0) return {max_slab_bytes, std::size_t{256} << 10U};
  const std::size_t bytes = settings.fuse ? static_cast<std::size_t>(settings.slab_kib) << 10U : 0;
  return {bytes, bytes};
}

std::shared_ptr<AggregationPolicy> policy_for(const Settings& settings, const Options& options) {
  if (!settings.fuse) return make_unfused_policy();
  return options.policy ? options.policy : make_fusing_policy(settings);
}

class CallbackScope {
 public:
  CallbackScope(const char*& current, const char* call) : current_(current) { current_ = call; }
  ~CallbackScope() { current_ = nullptr; }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;

 private:
  const char*& current_;
};

}  // namespace

Engine::Engine(const Options& options)
    : settings_(options),
      dispatcher_(settings_),
      policy_(policy_for(settings_, options)),
      store_(packing_for(settings_, machine()), rank_count),
      window_(store_, machine(), settings_.device),
      dependencies_(store_),
      reductions_(store_, [this](const KindInfo& kind, const std::byte* values,
                                 std::span<const Argument> arguments, Priority priority) {
        return append(kind, values, arguments, priority);
      }) {}

Engine::~Engine() {
  report_later([this] { separate_from_earlier_tasks(); });
  dispatcher_.wait_for_all();
  try {
    if (const auto error = dispatcher_.failure().take()) std::rethrow_exception(error);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the user asked for it
  } catch (const std::exception& error) {
    std::fprintf(stderr, "convoy: nothing waited for this error: %s\n", error.what());
  }
  for (const PieceId first : store_.collections()) remove_collection(first);
  release_recordings(true);
}

inline void Engine::check_caller(const char* call) const {
  if (!inside_task && calling_back_ == nullptr) [[likely]] {
    return;
  }
  throw UsageError(std::string(call) + " cannot be called from inside " +
                   (inside_task ? "a task" : calling_back_));
}

void Engine::check_not_recording(const char* call) const {
  check_caller(call);
  if (recording_) throw UsageError(std::string(call) + " cannot be called while recording a graph");
}

/// For destructors: an error waits for the next call that can throw it.
void Engine::report_later(const std::function<void()>& step) noexcept {
  try {
    step();
  } catch (...) {
    dispatcher_.failure().note(std::current_exception());
  }
}

PieceId Engine::add_collection(std::string_view name, const Layout& layout,
                               std::size_t element_bytes,
                               std::optional<std::span<std::byte>> memory) {
  check_caller("collection");
  return store_.add_collection(name, layout, element_bytes, memory);
}

void Engine::remove_collection(PieceId first) noexcept {
  report_later([&] { reductions_.close_within(first); });
  report_later([this] { close_window(); });
  for (const std::shared_ptr<Slab>& slab : store_.remove_collection(first)) {
    dispatcher_.release(*slab->buffer);
    slab->buffer.reset();
  }
  dispatcher_.rest_if_idle();
}

PieceId Engine::add_temporary(Shape shape, std::size_t element_bytes, int owner) {
  check_caller("temporary");
  return store_.add_temporary(shape, element_bytes, owner, recording_);
}

void Engine::discard(PieceId temporary) {
  check_caller("discard");
  const PieceEntry& entry = store_.at(temporary);
  if (!entry.temporary) throw UsageError("discard takes a temporary, not a collection's piece");
  if (entry.recorded != recording_) {
    throw UsageError("a recorded graph can discard only the temporaries made while recording it");
  }
  reductions_.close(temporary);
  store_.discard(temporary);
}

inline bool Engine::window_is_full() const {
  return window_.size() >= settings_.window_tasks * (recording_ ? recorded_window_factor : 1) ||
         window_.record_bytes() >= max_window_record_bytes ||
         store_.new_temporary_bytes() >= settings_.temporary_bytes() / 2;
}

inline double Engine::append(const KindInfo& kind, const std::byte* values,
                             std::span<const Argument> arguments, Priority priority) {
  return window_.append(kind, values, arguments, priority, recording_);
}

void Engine::submit(const KindInfo& kind, const std::byte* values,
                    std::span<const Argument> arguments, Priority priority) {
  check_caller("submit");
  if (window_is_full()) close_window();
  if (reductions_.any_open() || kind.reduces) {
    reductions_.submit(kind, values, arguments, priority, recording_);
  } else {
    append(kind, values, arguments, priority);
  }
}

std::exception_ptr Engine::plan_window() {
  if (!recording_) dependencies_.forget_before(dispatcher_.flights().begin());
  commute_order_.improve(window_, store_.entries().size());
  dependencies_.infer(window_);
  const TaskGraph graph = window_.graph();
  const BatchId first = dispatcher_.flights().end();
  BatchBuilder builder(window_, graph, store_, machine(), first + planned_.size());
  std::exception_ptr policy_error;
  try {
    const CallbackScope scope(calling_back_, "an aggregation policy");
    policy_->aggregate(graph, machine(), builder);
    if (builder.tasks_left() > 0) {
      throw UsageError("the aggregation policy left " + std::to_string(builder.tasks_left()) +
                       " of " + std::to_string(graph.size()) + " tasks out of its batches");
    }
  } catch (...) {
    policy_error = std::current_exception();
    builder.run_the_rest();
  }
  std::ranges::move(builder.finish(), std::back_inserter(planned_));
  dependencies_.note_batches(builder.batch_of_task(), first + planned_.size());
  planned_tasks_ += window_.size();
  window_.clear();
  return policy_error;
}

void Engine::retire_emptied_slabs() {
  const BatchId first = dispatcher_.flights().end();
  for (std::shared_ptr<Slab>& slab : store_.sweep()) {
    if (const auto last = slab->last_planned_batch; last && *last >= first) {
      planned_[*last - first]->retires.push_back(std::move(slab));
    } else {
      dispatcher_.retire(*slab);
    }
  }
}

void Engine::close_window() {
  const std::exception_ptr policy_error = window_.size() > 0 ? plan_window() : nullptr;
  retire_emptied_slabs();
  if (!recording_) {
    for (const std::shared_ptr<Batch>& batch : planned_) dispatcher_.launch(batch, false);
    planned_.clear();
  }
  if (policy_error) std::rethrow_exception(policy_error);
}

void Engine::flush() {
  check_not_recording("flush");
  close_window();
}

void Engine::wait() {
  check_not_recording("wait");
  reductions_.close_all();
  close_window();
  dispatcher_.wait_for_all();
  release_recordings(false);
  dispatcher_.rest_if_idle();
  if (const std::exception_ptr error = dispatcher_.failure().take()) std::rethrow_exception(error);
}

void Engine::access(PieceId piece, bool writes, const std::function<void(void*, int, int)>& use) {
  const char* call = writes ? "modify" : "inspect";
  check_not_recording(call);
  if (store_.at(piece).unwritten && !writes) {
    throw UsageError("a temporary cannot be inspected before something has written it");
  }
  reductions_.close(piece);
  close_window();
  PieceEntry& entry = store_.at(piece);
  const Operand where = entry.where;
  const bool done =
      dispatcher_.access(*store_.slab(where.slab), dependencies_.conflicts(entry, writes), writes,
                         [&](std::byte* slab) {
                           entry.unwritten = false;
                           const CallbackScope scope(calling_back_, call);
                           use(slab + where.offset, where.rows, where.cols);
                         });
  if (!done) wait();
  dispatcher_.rest_if_idle();
}

void Engine::separate_from_earlier_tasks() {
  reductions_.close_all();
  close_window();
  dispatcher_.fence();
  dependencies_.forget_all();
}

std::shared_ptr<const Recording> Engine::record(const std::function<void()>& submit_tasks) {
  check_not_recording("record");
  store_.seal_open_slab();
  separate_from_earlier_tasks();
  recording_ = true;
  try {
    submit_tasks();
    reductions_.close_all();
    close_window();
  } catch (...) {
    reductions_.abandon_all();
    window_.clear();
    end_recording();
    throw;
  }
  return recordings_.emplace_back(end_recording());
}

std::shared_ptr<Recording> Engine::end_recording() {
  store_.discard_recorded_temporaries();
  retire_emptied_slabs();
  dependencies_.forget_all();
  recording_ = false;
  return make_recording(std::exchange(planned_, {}), store_.start_visit());
}

void Engine::run(const std::shared_ptr<const Recording>& recording) {
  check_not_recording("run");
  if (std::ranges::count(recordings_, recording) == 0) {
    throw UsageError("run needs a Graph that this Runtime recorded");
  }
  for (const auto& [slab, side] : recording->slabs) {
    if (!slab->buffer) {
      throw UsageError("the graph uses collection '" + *slab->collection +
                       "', which was destroyed");
    }
  }
  separate_from_earlier_tasks();
  for (const std::shared_ptr<Batch>& batch : recording->batches) dispatcher_.launch(batch, true);
  for (const auto& [slab, side] : recording->slabs) slab->planned_side = side;
  dispatcher_.fence();
}

void Engine::release_recordings(bool even_if_held) {
  std::erase_if(recordings_, [&](const std::shared_ptr<const Recording>& recording) {
    if (recording.use_count() > 1 && !even_if_held) return false;
    for (const std::shared_ptr<Batch>& batch : recording->batches) {
      if (batch->resident_program) dispatcher_.release(*batch->resident_program);
    }
    return true;
  });
}

Statistics Engine::statistics() const {
  Statistics statistics = dispatcher_.statistics();
  statistics.planned_tasks = planned_tasks_;
  return statistics;
}

}  // namespace convoy::detail
