#include "loops/edge_plans.hpp"

#include <algorithm>
#include <limits>
#include <string>

namespace convoy {
namespace detail {
namespace {

/// Planning waits for the lists, which the first pass of `repeat_until` can afford.
std::shared_ptr<void> allow_waits(Engine& engine, const std::string& name) {
  Repetition* repetition = engine.repetition();
  if (engine.is_recording() || (repetition != nullptr && repetition->is_in_local_part)) {
    throw UsageError(
        "the edges of '" + name + "' are not planned for this loop yet, so run it " +
        (engine.is_recording() ? "once before recording it" : "in the first pass too"));
  }
  engine.set_repetition(nullptr);
  return {nullptr, [&engine, repetition](void*) { engine.set_repetition(repetition); }};
}

}  // namespace

EdgePlans::EdgePlans(Ragged<int> lists, int targets) : lists_(std::move(lists)) {
  if (lists_.size() > std::numeric_limits<int>::max())
    throw UsageError("'" + lists_.items().name() + "' has more lists than an int can count");
  const World& world = lists_.items().engine()->world();
  targets_ = Spread(targets, world.rank(), world.size());
}

template <class Look>
void EdgePlans::read_lists(Look look) const {
  std::vector<std::vector<int>> starts(lists_.starts().count());
  lists_.starts().access(false, [&](int segment, void* data) {
    starts[segment].assign(static_cast<int*>(data),
                           static_cast<int*>(data) + lists_.starts().size(segment));
  });
  lists_.items().access(false, [&](int segment, void* data) {
    look(segment, starts[segment],
         std::span(static_cast<int*>(data), lists_.items().size(segment)));
  });
}

void EdgePlans::prepare() {
  if (halo_) return;
  const std::shared_ptr<Engine> engine = lists_.items().engine();
  const std::shared_ptr<void> waits = allow_waits(*engine, lists_.items().name());
  const std::int64_t first = targets_.first();
  const std::int64_t count = targets_.count();
  reaches_.assign(lists_.items().count(), {});
  std::vector<int> ghosts;
  read_lists([&](int segment, std::span<const int> starts, std::span<const int> items) {
    std::int64_t low = count;
    std::int64_t high = -1;
    for (const int& target : items) {
      if (const std::int64_t offset = target - first; offset >= 0 && offset < count) {
        low = std::min(low, offset);
        high = std::max(high, offset);
      } else if (target >= 0 && target < targets_.size()) {
        ghosts.push_back(target);
      } else {
        const auto list =
            std::ranges::upper_bound(starts, &target - items.data()) - starts.begin() - 1;
        throw InputError("list " + std::to_string(lists_.spread().segment_first(segment) + list) +
                         " of '" + lists_.items().name() + "' names " + std::to_string(target) +
                         ", which is outside 0 to " + std::to_string(targets_.size() - 1));
      }
    }
    if (high >= 0) {
      reaches_[segment] = {static_cast<int>(low >> targets_.shift()),
                           static_cast<int>(high >> targets_.shift()) + 1};
    }
  });
  std::ranges::sort(ghosts);
  ghosts.erase(std::ranges::unique(ghosts).begin(), ghosts.end());
  engine->locally({}, [&] { halo_ = std::make_unique<Halo>(engine, targets_, std::move(ghosts)); });
}

const GraphSchedule& EdgePlans::schedule(GraphSchedule::Shape shape, TileSizes tile_tasks) {
  const std::shared_ptr<Engine> engine = lists_.items().engine();
  // Ranks with and without GPUs want different shapes, and must plan together all the same.
  std::int64_t is_known = schedules_.contains(shape) ? 1 : 0;
  const Repetition* repetition = engine->repetition();
  if (engine->world().size() > 1 && (repetition == nullptr || !repetition->is_in_local_part))
    is_known = engine->agreement().agree_or_throw("for_graph", nullptr, {is_known}).least;
  if (is_known != 0) return schedules_.at(shape);

  prepare();
  const std::shared_ptr<void> waits = allow_waits(*engine, lists_.items().name());
  HostLists<int> own{{0}, {}};
  own.starts.reserve(targets_.count() + 1);
  std::size_t items_in_all = 0;
  for (int segment = 0; segment < lists_.items().count(); ++segment)
    items_in_all += lists_.items().size(segment);
  own.items.reserve(items_in_all);
  read_lists([&](int, std::span<const int> starts, std::span<const int> items) {
    for (const int start : starts.subspan(1)) own.starts.push_back(std::ssize(own.items) + start);
    own.items.insert(own.items.end(), items.begin(), items.end());
  });
  engine->locally({}, [&] {
    schedules_.emplace(shape, GraphSchedule(engine, lists_.items().name(), targets_, *halo_, own,
                                            shape, tile_tasks));
  });
  return schedules_.at(shape);
}

}  // namespace detail

Edges::Edges(Ragged<int> lists, int targets)
    : plans_(std::make_shared<detail::EdgePlans>(std::move(lists), targets)) {}

int Edges::targets() const { return static_cast<int>(plans_->targets().size()); }
const Ragged<int>& Edges::lists() const { return plans_->lists(); }
void Edges::prepare() const { plans_->prepare(); }

}  // namespace convoy
