// The runtime behind its public face: takes tasks, plans them window by window, and dispatches.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "convoy/runtime.hpp"
#include "data/store.hpp"
#include "execution/dispatcher.hpp"
#include "graph/commute_order.hpp"
#include "graph/dependencies.hpp"
#include "graph/reductions.hpp"
#include "graph/window.hpp"
#include "settings.hpp"

namespace convoy::detail {

class Engine {
 public:
  explicit Engine(const Options& options);
  ~Engine();

  PieceId add_collection(std::string_view name, const Layout& layout, std::size_t element_bytes,
                         std::optional<std::span<std::byte>> memory);
  void remove_collection(PieceId first) noexcept;
  PieceId add_temporary(Shape shape, std::size_t element_bytes, int owner);
  void discard(PieceId temporary);
  int owner(PieceId piece) { return store_.slab(store_.at(piece).where.slab)->owner; }

  void submit(const KindInfo& kind, const std::byte* values, std::span<const Argument> arguments,
              Priority priority);
  void flush();
  void wait();
  void cancel() noexcept { dispatcher_.failure().cancel(); }
  void access(PieceId piece, bool writes, const std::function<void(void*, int, int)>& use);

  std::shared_ptr<const Recording> record(const std::function<void()>& submit_tasks);
  void run(const std::shared_ptr<const Recording>& recording);

  const Settings& settings() const { return settings_; }
  const Machine& machine() const { return dispatcher_.machine(); }
  Statistics statistics() const;

 private:
  void check_caller(const char* call) const;
  void check_not_recording(const char* call) const;
  double append(const KindInfo& kind, const std::byte* values, std::span<const Argument> arguments,
                Priority priority);
  bool window_is_full() const;
  void close_window();
  std::exception_ptr plan_window();
  void retire_emptied_slabs();
  void separate_from_earlier_tasks();
  std::shared_ptr<Recording> end_recording();
  void release_recordings(bool even_if_held);
  void report_later(const std::function<void()>& step) noexcept;

  Settings settings_;
  Dispatcher dispatcher_;
  std::shared_ptr<AggregationPolicy> policy_;
  Store store_;
  Window window_;
  Dependencies dependencies_;
  CommuteOrder commute_order_;
  Reductions reductions_;

  /// Planned but not launched: one window's batches, or all those of a recording.
  std::vector<std::shared_ptr<Batch>> planned_;
  std::uint64_t planned_tasks_ = 0;
  bool recording_ = false;
  /// The call that is running the user's code, from which the runtime may not be called.
  const char* calling_back_ = nullptr;
  std::vector<std::shared_ptr<const Recording>> recordings_;
};

}  // namespace convoy::detail
