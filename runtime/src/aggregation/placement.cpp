#include "aggregation/placement.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>

#include "aggregation/components.hpp"
#include "graph/window.hpp"

namespace convoy::detail {
namespace {

using enum WorkerClass;

/// Work whose data is all new to the GPUs waits for kernels to be loaded, and for memory to be
/// allocated and pinned.
constexpr double cold_start_seconds = 5e-3;
/// A recording moves its data once, and is taken to run this often. Too high a guess costs that one
/// move, and too low a guess costs time in every run.
constexpr double expected_replays = 64;
/// Estimates are rough, so sharing must promise to end within this part of the time.
constexpr double sharing_margin = 0.9;
/// A recording would repeat the mistake, if its kernels are faster than they are rated.
constexpr double recorded_sharing_margin = 0.5;

/// Ranks the components from the one that suits the cores best to the one that suits the GPUs best,
/// and finds how many of them the cores should take.
class Split {
 public:
  Split(const TaskGraph& graph, const Machine& machine, const MachineCosts& costs)
      : graph_(graph),
        window_(Window::of(graph)),
        machine_(machine),
        costs_(costs),
        components_(graph, costs),
        place_of_(components_.size()) {
    rank_components();
    choose();
    note_forgone_gain();
  }

  WorkerClass wanted_for(TaskId task) const {
    return place_of_[components_.of(task)] < for_cores_ ? cpu : cuda;
  }

 private:
  /// The first and the last place among the components that use a slab.
  struct Users {
    std::uint32_t first = std::numeric_limits<std::uint32_t>::max();
    std::uint32_t last = 0;
  };

  /// What a collection gets from a GPU will be fetched some day.
  double seconds_to_move(const Components::UsedSlab& used, WorkerClass to) const {
    const Slab& slab = *used.slab;
    if (slab.planned_side == to) return 0;
    // Each run would make this move, and the move back.
    if (slab.is_in_open_recording) return 2 * costs_.copy_seconds(slab.bytes);
    const int trips = (slab.planned_side ? 1 : 0) +
                      (to == cuda && used.is_written && !slab.is_temporary() ? 1 : 0);
    const double runs = window_.is_recorded() ? expected_replays : 1;
    return std::max(trips * costs_.copy_seconds(slab.bytes) / runs - slab.forgone_seconds, 0.0);
  }

  double seconds_to_start_gpus() const {
    double cold = cold_start_seconds;
    for (const auto& [slab, is_written] : components_.slabs()) {
      cold -= slab->planned_side == cuda ? cold_start_seconds : slab->forgone_seconds;
    }
    return costs_.round_trip_seconds() + std::max(cold, 0.0);
  }

  void find_users() {
    users_.assign(components_.slabs().size(), {});
    for (TaskId task = 0; task < graph_.size(); ++task) {
      const std::uint32_t place = place_of_[components_.of(task)];
      for (const Use use : window_.uses(task)) {
        Users& users = users_[window_.store().slab(use.slab())->slot];
        users = {std::min(users.first, place), std::max(users.last, place)};
      }
    }
  }

  void rank_components() {
    std::iota(place_of_.begin(), place_of_.end(), 0);
    ranking_ = place_of_;
    find_users();
    if (ranking_.size() == 1) return;
    std::vector<ForEachClass<double>> alone(ranking_.size());
    for (const WorkerClass where : worker_classes) {
      for (const std::uint32_t component : ranking_)
        alone[component][where] = components_.load(component, where).seconds(machine_);
      for (const Components::UsedSlab& used : components_.slabs()) {
        const auto [first, last] = users_[used.slab->slot];
        if (first == last) alone[first][where] += seconds_to_move(used, where);
      }
    }
    std::ranges::stable_sort(ranking_, {}, [&](std::uint32_t component) {
      return alone[component][cpu] / (alone[component][cuda] + costs_.launch_seconds);
    });
    for (std::uint32_t place = 0; place < ranking_.size(); ++place)
      place_of_[ranking_[place]] = place;
    find_users();
  }

  void choose() {
    // Each of these is for the split that gives the cores so many components.
    const std::size_t count = ranking_.size();
    std::vector<ForEachClass<Load>> loads(count + 1);
    std::vector<double> handovers(count + 1);
    for (const Components::UsedSlab& used : components_.slabs()) {
      const auto [first, last] = users_[used.slab->slot];
      loads[first + 1][cpu].copies += seconds_to_move(used, cpu);
      loads[last][cuda].copies += seconds_to_move(used, cuda);
      // Temporaries that outlive a shared window have to meet on one side later.
      if (used.is_written && used.slab->live_temporaries > 0)
        handovers[first + 1] += costs_.copy_seconds(used.slab->bytes);
    }
    loads[count - 1][cuda].copies += seconds_to_start_gpus();
    for (std::size_t place = 0; place < count; ++place) {
      loads[place + 1][cpu].add(loads[place][cpu]);
      loads[place + 1][cpu].add(components_.load(ranking_[place], cpu));
      handovers[place + 1] += handovers[place];
      const std::size_t back = count - 1 - place;
      loads[back][cuda].add(loads[back + 1][cuda]);
      loads[back][cuda].add(components_.load(ranking_[back], cuda));
    }

    const double margin = window_.is_recorded() ? recorded_sharing_margin : sharing_margin;
    const auto seconds = [&](std::size_t split) {
      const double longer =
          std::max(loads[split][cpu].seconds(machine_), loads[split][cuda].seconds(machine_));
      return split == 0 || split == count ? longer : (longer + handovers[split]) / margin;
    };
    for_cores_ =
        std::ranges::min(std::views::reverse(std::views::iota(0UL, count + 1)), {}, seconds);
    seconds_ = std::max(loads[for_cores_][cpu].seconds(machine_),
                        loads[for_cores_][cuda].seconds(machine_));
  }

  /// Data that no one window finds worth moving may be used by a thousand. So slabs keep account of
  /// what staying has cost, and move when that has paid for the copy.
  void note_forgone_gain() const {
    ForEachClass<double> with_data_at_hand{};
    for (const WorkerClass where : worker_classes) {
      Load all{.copies = where == cuda ? costs_.round_trip_seconds() : 0};
      for (const std::uint32_t component : ranking_) all.add(components_.load(component, where));
      with_data_at_hand[where] = all.seconds(machine_);
    }
    const WorkerClass better = with_data_at_hand[cuda] < with_data_at_hand[cpu] ? cuda : cpu;
    const double gain = sharing_margin * seconds_ - with_data_at_hand[better];
    const auto stays_away = [&](const Slab& slab) {
      const auto [first, last] = users_[slab.slot];
      return gain > 0 && (better == cuda ? last < for_cores_ : first >= for_cores_);
    };
    double copies = 0;
    for (const auto& [slab, is_written] : components_.slabs()) {
      if (stays_away(*slab)) copies += costs_.copy_seconds(slab->bytes);
    }
    for (const auto& [slab, is_written] : components_.slabs()) {
      if (stays_away(*slab)) {
        slab->forgone_seconds +=
            static_cast<float>(gain * costs_.copy_seconds(slab->bytes) / copies);
      } else {
        slab->forgone_seconds = 0;
      }
    }
  }

  const TaskGraph& graph_;
  const Window& window_;
  const Machine& machine_;
  const MachineCosts& costs_;
  Components components_;
  std::vector<std::uint32_t> ranking_;
  std::vector<std::uint32_t> place_of_;
  std::vector<Users> users_;
  std::size_t for_cores_ = 0;
  double seconds_ = 0;
};

}  // namespace

Placement::Placement(const TaskGraph& graph, const Machine& machine, const MachineCosts& costs) {
  if (machine.gpus == 0) return;
  classes_.resize(graph.size());
  bool has_choice = false;
  for (TaskId task = 0; task < graph.size(); ++task) {
    classes_[task] = class_for(graph[task], cpu);
    has_choice |= graph[task].on_cpu && graph[task].on_cuda;
  }
  if (!has_choice) return;
  const Split split(graph, machine, costs);
  for (TaskId task = 0; task < graph.size(); ++task)
    classes_[task] = class_for(graph[task], split.wanted_for(task));
}

}  // namespace convoy::detail
