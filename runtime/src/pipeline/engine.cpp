#include "pipeline/engine.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "batch/cpu_runner.hpp"
#include "core/error_of.hpp"
#include "core/sizes.hpp"
#include "starpu/host_work.hpp"
#include "starpu/lending.hpp"
#include "starpu/workers.hpp"
#include "trace/activity.hpp"

namespace convoy::detail {
namespace {

/// Leaves a local part, where only the wait that all ranks then make can say what failed.
struct FailureSeen {};

std::atomic<Engine*> engine_with_gpus = nullptr;

Store::Packing packing_for(const Settings& settings, const Machine& machine) {
  // Without GPUs a collection's slabs mean nothing, and those of temporaries should fit a cache.
  if (machine.gpus == 0) return {max_slab_bytes, std::size_t{256} << 10U};
  const std::size_t bytes = settings.fuse ? static_cast<std::size_t>(settings.slab_kib) << 10U : 0;
  return {bytes, bytes, Filling::possible, bytes / 256, machine.gpus};
}

}  // namespace

Engine::Engine(const Options& options)
    : ranks_(options),
      dispatcher_(start(options)),
      store_(packing_for(settings(), machine()), world().rank(), world().size()),
      planner_(settings(), options, store_, *dispatcher_),
      reductions_(store_, *this) {
  ranks_.connect(*dispatcher_, store_, planner_, settings());
  trace_ = TraceFile::start(world(), ranks_.agreement(), settings());
  if (trace_) copy_watch_.emplace();
  ranks_.on_exit(*dispatcher_, [this] { return stop_at_exit(); });
  dispatcher_->on_fork([this] {
    is_halted_ = true;
    showing_ =
        "a process that was forked while this Runtime had running tasks, a GPU or other ranks";
  });
  if (machine().gpus == 0) return;
  engine_with_gpus = this;
  // CUDA has registered its own handler by now, so this one runs before that.
  [[maybe_unused]] static const int registered = std::atexit([] {
    if (Engine* engine = engine_with_gpus; engine != nullptr && !engine->is_halted_)
      engine->end_before_cuda();
  });
}

std::unique_ptr<Dispatcher> Engine::start(const Options& options) {
  std::unique_ptr<Dispatcher> dispatcher;
  ranks_.agreement().agree_or_throw("the start of its Runtime", error_of([&] {
                                      settings_ = std::make_unique<Settings>(options);
                                      dispatcher = std::make_unique<Dispatcher>(*settings_,
                                                                                ranks_.binding());
                                    }));
  return dispatcher;
}

Engine::~Engine() {
  if (engine_with_gpus == this) engine_with_gpus = nullptr;
  finish();
}

void Engine::finish() {
  const bool was_broken = ranks_.agreement().is_broken();
  report_later([this] { launch_earlier_tasks(); });
  dispatcher_->wait_for_all();
  const std::exception_ptr error = dispatcher_->failure().take();
  const std::exception_ptr disagreement = ranks_.agreement().agree("the end of its Runtime");
  // The program has heard of an error in these two cases.
  const bool is_failing = was_broken || std::uncaught_exceptions() > 0;
  if (!is_failing) report_unheard(nothing_waited, error);
  // Ranks that are still at work throw this one, and choose the job's status.
  if (!is_failing && !error) print_unheard(nothing_waited, disagreement);
  for (const PieceId first : store_.collections()) remove_collection(first);
  release_recordings(true);
  phases_.end_all();
  if (!trace_ || Tracer::active() == nullptr) return;  // A forked child leaves the file alone.
  copy_watch_.reset();
  report_unheard("the trace is lost",
                 error_of([&] { trace_->write(!ranks_.agreement().is_broken(), is_failing); }));
}

/// Elsewhere than between its maker's calls, what this would wait for may never end.
bool Engine::can_wait_at_exit() const {
  return !is_halted_ && std::this_thread::get_id() == maker_ &&
         !error_of([this] { check_caller("exit"); });
}

bool Engine::stop_at_exit() {
  if (!can_wait_at_exit()) return false;
  cancel();
  dispatcher_->wait_for_all();
  return true;
}

/// CUDA ends before the globals that were made before it, and StarPU aborts if it then calls CUDA.
void Engine::end_before_cuda() {
  if (can_wait_at_exit() && !planner_.is_recording() && !ranks_.is_local()) {
    finish();
    ranks_.disconnect(*dispatcher_);
    showing_ = "the process's exit";
  }
  is_halted_ = true;
  Dispatcher::halt();
}

std::uint64_t Engine::begin_phase(std::string_view name) {
  if (inside_task) throw UsageError("phase cannot be called from inside a task");
  return phases_.begin(name);
}

inline void Engine::check_caller(const char* call) const {
  if (!inside_task && showing_ == nullptr && !planner_.is_in_policy()) [[likely]] {
    return;
  }
  const char* place = showing_ != nullptr ? showing_ : "an aggregation policy";
  throw UsageError(std::string(call) + " cannot be called from inside " +
                   (inside_task ? "a task" : place));
}

void Engine::check_shared(const char* call) const {
  check_caller(call);
  if (ranks_.is_local())
    throw UsageError(std::string(call) + " needs all ranks, and cannot be called in a local part");
}

void Engine::check_collective(const char* call) const {
  check_shared(call);
  check_not_repeating(call);
}

void Engine::check_not_recording(const char* call) const {
  check_caller(call);
  if (planner_.is_recording())
    throw UsageError(std::string(call) + " cannot be called while recording a graph");
  check_not_repeating(call);
}

inline void Engine::check_not_repeating(const char* call) const {
  if (repetition_ != nullptr) [[unlikely]]
    throw UsageError(std::string(call) + " cannot be called inside repeat_until");
}

/// For destructors: an error waits for the next call that can throw it.
void Engine::report_later(const std::function<void()>& step) noexcept {
  if (const std::exception_ptr error = error_of(step)) dispatcher_->failure().note(error);
}

PieceId Engine::add_collection(std::string_view name, const Layout& layout,
                               std::size_t element_bytes,
                               std::optional<std::span<std::byte>> memory) {
  check_shared("collection");
  const PieceId first = store_.add_collection(name, layout, element_bytes, memory,
                                              memory ? gpu_node_of(memory->data()) : std::nullopt);
  ranks_.name(first, layout.size(), element_bytes, false);
  return first;
}

PieceId Engine::add_own_collection(std::string_view name, const Layout& layout,
                                   std::size_t element_bytes,
                                   std::optional<std::span<std::byte>> memory) {
  check_caller("own_collection");
  const PieceId first = store_.add_collection(name, layout, element_bytes, memory,
                                              memory ? gpu_node_of(memory->data()) : std::nullopt);
  ranks_.name(first, layout.size(), element_bytes, true);
  return first;
}

std::optional<int> Engine::gpu_node_of(const void* address) const {
  return machine().gpus > 0 ? detail::gpu_node_of(address) : std::nullopt;
}

void Engine::remove_collection(PieceId first) noexcept {
  if (inside_task || is_halted_) return;  // At exit, where this would wait for ever.
  report_later([&] { reductions_.close_within(first); });
  // An exception may be this rank's alone, and the others should hear of that, not of a
  // disagreement.
  if (ranks_.holds_tasks() && std::uncaught_exceptions() > 0) {
    ranks_.abandon_tasks();
    cancel();
  }
  // The tasks that the ranks hold back use no rank's own collection, which it may end alone.
  if (!ranks_.holds_tasks() || !ranks_.is_own(first)) report_later([this] { close_window(); });
  ranks_.forget_collection(first);
  if (Checker* checker = planner_.checker()) checker->note_barrier();
  dispatcher_->release(store_.remove_collection(first));
  dispatcher_->pause_if_idle();
}

PieceId Engine::add_temporary(Shape shape, std::size_t element_bytes, std::optional<int> owner) {
  check_caller("temporary");
  if (ranks_.is_local() && owner.value_or(world().rank()) != world().rank()) {
    throw UsageError("a local part's temporaries belong to its own rank");
  }
  return make_temporary(shape, element_bytes, owner.value_or(local_rank().value_or(0)));
}

PieceId Engine::make_temporary(Shape shape, std::size_t element_bytes, int owner) {
  const PieceId piece = store_.add_temporary(shape, element_bytes, owner, planner_.is_recording());
  ranks_.name(piece, 1, element_bytes, ranks_.is_local());
  return piece;
}

void Engine::discard(PieceId temporary) {
  check_caller("discard");
  const PieceEntry& entry = store_.at(temporary);
  if (!entry.temporary) throw UsageError("discard takes a temporary, not a collection's piece");
  if (entry.recorded != planner_.is_recording()) {
    throw UsageError("a recorded graph can discard only the temporaries made while recording it");
  }
  reductions_.close(temporary);
  drop_temporary(temporary);
}

void Engine::submit(const Call& call) {
  check_caller("submit");
  check_not_repeating("submit");
  if (ranks_.is_full()) start_window();
  if (reductions_.any_open() || call.kind->reduces) {
    reductions_.submit(call, planner_.is_recording());
  } else {
    append(call);
  }
}

void Engine::submit_own(const Call& call) {
  if (planner_.is_full()) start_window();
  // On several ranks, a local part starts with no reduction open.
  if (reductions_.any_open()) return reductions_.submit(call, planner_.is_recording());
  planner_.append(call);
}

void Engine::transfer(std::span<const Planner::Message> messages) {
  planner_.plan();
  planner_.plan_messages(messages);
  planner_.launch();
}

void Engine::close_window() {
  ranks_.release_tasks();
  planner_.plan();
  planner_.launch();
}

void Engine::start_window() {
  close_window();
  dispatcher_->start_held();
}

void Engine::flush() {
  check_not_recording("flush");
  start_window();
}

void Engine::wait() {
  check_not_recording("wait");
  check_shared("wait");
  reductions_.close_all();
  close_window();
  dispatcher_->wait_for_all();
  release_recordings(false);
  if (Checker* checker = planner_.checker()) checker->note_idle();
  dispatcher_->pause_if_idle();
  ranks_.agreement().agree_or_throw("wait", dispatcher_->failure().take());
}

void Engine::access(PieceId piece, bool writes, const std::function<void(void*, int, int)>& use) {
  const char* call = writes ? "modify" : "inspect";
  check_not_recording(call);
  if (store_.at(piece).unwritten && !writes) {
    throw UsageError("a temporary cannot be inspected before something has written it");
  }
  if (ranks_.is_shared()) {
    store_.at(piece).unwritten = false;
    ranks_.agreement().digest(writes ? 1 : 0);
    return locally({&piece, writes ? 0U : 1U}, [&] {
      if (!writes || store_.owner(piece) == world().rank()) access(piece, writes, use);
    });
  }

  piece = ranks_.reachable(piece, writes);
  reductions_.close(piece);
  close_window();
  PieceEntry& entry = store_.at(piece);
  const Operand where = entry.where;
  std::vector<BatchId> conflicts;
  planner_.add_conflicts(entry, writes, conflicts);
  show(*store_.slab(where.slab), std::move(conflicts), writes, [&](std::byte* slab) {
    entry.unwritten = false;
    use(slab + where.offset, where.rows, where.cols);
  });
}

void Engine::access_all(PieceId first, std::size_t count, bool writes,
                        const std::function<void(std::size_t, void*, int, int)>& use) {
  check_not_recording(writes ? "modify" : "inspect");
  if (ranks_.is_shared()) {
    ranks_.agreement().digest(writes ? 3 : 2);
    return locally({}, [&] { access_all(first, count, writes, use); });
  }
  if (count == 0) return;
  store_.at(first);
  reductions_.close_within(first);
  close_window();
  for (const std::uint32_t id : store_.slabs_of(first)) {
    Slab& slab = *store_.slab(id);
    const std::span<const PieceEntry> entries = store_.entries().subspan(first.row, count);
    std::vector<BatchId> conflicts;
    for (const Slab::Member member : slab.members)
      planner_.add_conflicts(entries[member.piece], writes, conflicts);
    show(slab, std::move(conflicts), writes, [&](std::byte* memory) {
      for (const auto [offset, piece] : slab.members)
        use(piece, memory + offset, entries[piece].where.rows, entries[piece].where.cols);
    });
  }
}

/// Calls the user's code on a slab in main memory, once those batches have run.
void Engine::show(Slab& slab, std::vector<BatchId> conflicts, bool writes,
                  const std::function<void(std::byte*)>& use) {
  std::exception_ptr error;
  const bool done = dispatcher_->access(slab, std::move(conflicts), writes, [&](std::byte* memory) {
    showing_ = writes ? "modify" : "inspect";
    error = error_of([&] { use(memory); });
    showing_ = nullptr;
  });
  if (!done && ranks_.is_local())
    throw FailureSeen();  // NOLINT(misc-throw-by-value-catch-by-reference)
  if (!done) wait();
  dispatcher_->pause_if_idle();
  if (error) std::rethrow_exception(error);
}

void Engine::lend(std::span<const AnyPiece> pieces, const Runtime::Borrower& borrow) {
  check_not_recording("lend");
  if (ranks_.is_shared())
    throw UsageError("on several ranks, lend is for a local part, with that rank's own pieces");
  std::vector<LentMatrix> matrices;
  for (const AnyPiece& piece : pieces) {
    const Slab& slab = *store_.slab(store_.at(piece.id_).where.slab);
    if (slab.is_temporary() || !slab.buffer->lives_in_main_memory())
      throw UsageError("lend takes this rank's pieces of collections in main memory");
    if (std::ranges::count(pieces, piece.id_.row,
                           [](const AnyPiece& other) { return other.id_.row; }) > 1)
      throw UsageError("a piece can be lent only once at a time");
    reductions_.close(piece.id_);
  }
  close_window();
  for (const AnyPiece& piece : pieces) {
    // A GPU's batch on a neighbouring piece would take the whole slab away.
    if (machine().gpus > 0)
      dispatcher_->wait_for_users(*store_.slab(store_.at(piece.id_).where.slab)->buffer);
    access(piece.id_, true, [&](void* data, int rows, int cols) {
      matrices.push_back({static_cast<std::byte*>(data), rows, cols, piece.element_bytes_});
    });
  }
  if (!dispatcher_->resume()) {
    throw UsageError(
        "lend needs StarPU's workers, but another Runtime has them or this is a forked process");
  }
  showing_ = "lend";
  const std::exception_ptr error = error_of([&] {
    const Activity lending(Doing::host_work, "plain StarPU tasks");
    lend_to_starpu(matrices, borrow);
  });
  showing_ = nullptr;
  dispatcher_->pause_if_idle();
  if (error) std::rethrow_exception(error);
}

void Engine::run_local_part(std::optional<std::span<const PieceId>> needs,
                            const std::function<void()>& part) {
  check_shared("locally");
  if (ranks_.are_many()) {
    reductions_.close_all();
    close_window();
  }
  ranks_.begin_local(needs);
  bool saw_failure = false;
  std::exception_ptr error = error_of([&] {
    try {
      if (ranks_.are_many()) close_window();
      part();
    } catch (const FailureSeen&) {
      saw_failure = true;
    }
  });
  if (ranks_.are_many()) {
    report_later([this] { reductions_.close_all(); });
    report_later([this] { close_window(); });
    if (Checker* checker = planner_.checker()) checker->note_barrier();
  }
  ranks_.end_local();

  if (saw_failure) error = std::make_exception_ptr(Cancelled());
  try {
    ranks_.agreement().agree_or_throw("the end of a local part", error);
  } catch (const Cancelled&) {
    wait();
    throw;
  }
  dispatcher_->pause_if_idle();
}

void Engine::together(const std::function<void()>& work) {
  check_shared("together");
  ranks_.together(work);
}

void Engine::parallel(const char* name, int count, const std::function<void(int)>& work) {
  check_caller("parallel");
  // Other ranks would go on to calls that this one no longer makes.
  const auto unless_cancelled = [&](int index) {
    if (world().size() == 1 && dispatcher_->failure().is_cancelled()) throw Cancelled();
    work(index);
  };
  const int workers = std::min(count, machine().cpu_workers);
  const std::exception_ptr error = error_of([&] {
    if (workers > 1 && dispatcher_->resume())
      return run_on_workers(name, count, workers, unless_cancelled);
    const Activity working(Doing::host_work, name);
    showing_ = "parallel";
    for (int index = 0; index < count; ++index) unless_cancelled(index);
  });
  showing_ = nullptr;
  dispatcher_->pause_if_idle();
  if (error) std::rethrow_exception(error);
}

void Engine::launch_earlier_tasks() {
  reductions_.close_all();
  close_window();
  ranks_.forget_copies();
  if (Checker* checker = planner_.checker()) checker->note_barrier();
}

std::shared_ptr<const Recording> Engine::record(const std::function<void()>& submit_tasks) {
  check_not_recording("record");
  check_shared("record");
  reductions_.close_all();
  store_.seal_open_slabs();
  launch_earlier_tasks();
  planner_.fence();
  planner_.begin_recording();
  try {
    submit_tasks();
    reductions_.close_all();
    ranks_.release_tasks();
    store_.discard_recorded_temporaries();  // Before they are planned, so that an arena may take
                                            // them.
    planner_.plan();
    planner_.launch();
  } catch (...) {
    reductions_.abandon_all();
    end_recording();
    throw;
  }
  return recordings_.emplace_back(end_recording());
}

std::shared_ptr<Recording> Engine::end_recording() {
  ranks_.abandon_tasks();
  std::shared_ptr<Recording> recording = planner_.end_recording();
  recording->number = ++recordings_made_;
  return recording;
}

void Engine::run(const std::shared_ptr<const Recording>& recording) {
  check_not_recording("run");
  check_shared("run");
  launch_earlier_tasks();
  // A rank knows only the collections that its own tasks use, so the refusal too is shared.
  ranks_.agreement().digest(recording ? recording->number : 0);
  ranks_.agreement().agree_or_throw(
      "run", error_of([&] {
        if (std::ranges::count(recordings_, recording) == 0)
          throw UsageError("run needs a Graph that this Runtime recorded");
        for (const auto& [slab, side] : recording->slabs) {
          if (!slab->buffer)
            throw UsageError("the graph uses collection '" + *slab->collection +
                             "', which was destroyed");
        }
      }));
  planner_.review(*std::const_pointer_cast<Recording>(recording));
  dispatcher_->replay(*recording);
}

void Engine::release_recordings(bool even_if_held) {
  std::erase_if(recordings_, [&](const std::shared_ptr<const Recording>& recording) {
    if (recording.use_count() > 1 && !even_if_held) return false;
    dispatcher_->release(*recording);
    return true;
  });
}

Statistics Engine::statistics() const {
  Statistics statistics = dispatcher_->statistics();
  statistics.planned_tasks = planner_.planned_tasks();
  return statistics;
}

}  // namespace convoy::detail
