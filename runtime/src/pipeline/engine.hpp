// The runtime behind its public face. A task passes through the reductions, then through the ranks,
// and then goes to the planner.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "graph/reductions.hpp"
#include "pipeline/planner.hpp"
#include "pipeline/ranks.hpp"
#include "pipeline/trace_file.hpp"
#include "pipeline/unheard_errors.hpp"
#include "starpu/copy_watch.hpp"
#include "trace/phases.hpp"

namespace convoy::detail {

struct Repetition;

class Engine final : private TaskSink {
 public:
  explicit Engine(const Options& options);
  ~Engine();

  PieceId add_collection(std::string_view name, const Layout& layout, std::size_t element_bytes,
                         std::optional<std::span<std::byte>> memory);
  void remove_collection(PieceId first) noexcept;
  PieceId add_temporary(Shape shape, std::size_t element_bytes, std::optional<int> owner);
  void discard(PieceId temporary);
  Store& store() { return store_; }
  std::optional<int> gpu_node_of(const void* address) const;

  void submit(const Call& call);
  void flush();
  void wait();
  void cancel() noexcept { dispatcher_->failure().cancel(); }
  void access(PieceId piece, bool writes, const std::function<void(void*, int, int)>& use);
  /// The same for this rank's pieces of a collection.
  void access_all(PieceId first, std::size_t count, bool writes,
                  const std::function<void(std::size_t, void*, int, int)>& use);
  void lend(std::span<const AnyPiece> pieces, const Runtime::Borrower& borrow);

  std::shared_ptr<const Recording> record(const std::function<void()>& submit_tasks);
  void run(const std::shared_ptr<const Recording>& recording);

  void locally(std::span<const PieceId> needs, const std::function<void()>& part) {
    run_local_part(needs, part);
  }
  /// For ranks that have just agreed, and need no piece of one another's.
  void locally_as_agreed(const std::function<void()>& part) { run_local_part(std::nullopt, part); }
  void together(const std::function<void()>& work);

  // For loops and collectives. Other ranks know nothing of these collections and tasks.
  PieceId add_own_collection(std::string_view name, const Layout& layout, std::size_t element_bytes,
                             std::optional<std::span<std::byte>> memory);
  void submit_own(const Call& call);
  void transfer(std::span<const Planner::Message> messages);
  void carry(std::span<const HostMessage> messages) { dispatcher_->carry(messages); }
  bool sends_in_place() const { return planner_.sends_in_place(); }
  /// For a call in which all ranks take part.
  void check_collective(const char* call) const;
  PieceId reachable(PieceId piece) const { return ranks_.reachable(piece, false); }
  Agreement& agreement() { return ranks_.agreement(); }
  bool is_recording() const { return planner_.is_recording(); }
  /// Set while `repeat_until` submits passes, in which only loops may be called.
  Repetition* repetition() const { return repetition_; }
  void set_repetition(Repetition* repetition) { repetition_ = repetition; }
  /// For a call that waits.
  void check_not_recording(const char* call) const;

  void parallel(const char* name, int count, const std::function<void(int)>& work);

  /// Nothing may be asked of StarPU any more: the process is exiting and CUDA may be gone, or it is
  /// a forked child in which this runtime cannot go on.
  bool is_halted() const { return is_halted_; }

  std::uint64_t begin_phase(std::string_view name);
  Phases& phases() { return phases_; }
  Progress progress() const { return {phases_.innermost(), dispatcher_->share_complete()}; }

  const World& world() const { return ranks_.world(); }
  const Settings& settings() const { return *settings_; }
  const Machine& machine() const { return dispatcher_->machine(); }
  Statistics statistics() const;

 private:
  double append(const Call& call) override { return ranks_.submit(call); }
  PieceId make_temporary(Shape shape, std::size_t element_bytes, int owner) override;
  void drop_temporary(PieceId temporary) override { ranks_.discard(temporary); }
  std::optional<int> local_rank() const override { return ranks_.local_rank(); }

  std::unique_ptr<Dispatcher> start(const Options& options);
  void finish();
  bool can_wait_at_exit() const;
  bool stop_at_exit();
  void end_before_cuda();
  void check_caller(const char* call) const;
  void check_shared(const char* call) const;
  void check_not_repeating(const char* call) const;
  void show(Slab& slab, std::vector<BatchId> conflicts, bool writes,
            const std::function<void(std::byte*)>& use);
  void run_local_part(std::optional<std::span<const PieceId>> needs,
                      const std::function<void()>& part);
  void close_window();
  /// Closes it, and starts its tasks at once.
  void start_window();
  void launch_earlier_tasks();
  std::shared_ptr<Recording> end_recording();
  void release_recordings(bool even_if_held);
  void report_later(const std::function<void()>& step) noexcept;

  Ranks ranks_;
  std::thread::id maker_ = std::this_thread::get_id();
  std::unique_ptr<Settings> settings_;
  std::unique_ptr<TraceFile> trace_;  // It outlives the workers.
  std::unique_ptr<Dispatcher> dispatcher_;
  FailureAtExit failure_at_exit_{dispatcher_->failure()};
  std::optional<CopyWatch> copy_watch_;
  Phases phases_;
  Store store_;
  Planner planner_;
  Reductions reductions_;

  /// The call that is showing the user a piece, from within which the runtime may not be called.
  const char* showing_ = nullptr;
  std::vector<std::shared_ptr<const Recording>> recordings_;
  Repetition* repetition_ = nullptr;
  std::uint64_t recordings_made_ = 0;
  std::atomic<bool> is_halted_ = false;
};

}  // namespace convoy::detail
