#include "starpu/crew.hpp"

#include <hwloc.h>
#include <sched.h>
#include <starpu.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "core/spin.hpp"
#include "starpu/scheduler.hpp"

namespace convoy::detail {

void Crew::Seat::serve() noexcept {
  has_arrived = true;
  for (;;) {
    spin_until([this] { return state == State::invited || crew->is_dismissed_; }, spin_for_more);
    if (State invited = State::invited; state.compare_exchange_strong(invited, State::working)) {
      (*part)(place);
      state = State::idle;
      continue;
    }
    has_arrived = false;
    if (State idle = State::idle; state.compare_exchange_strong(idle, State::absent)) return;
    has_arrived = true;
  }
}

void Crew::call(Seat& seat, int worker) {
  static starpu_codelet codelet = [] {
    starpu_codelet made{};
    made.name = "help";
    made.cpu_funcs[0] = [](void**, void* own) { static_cast<Seat*>(own)->serve(); };
    return made;
  }();
  starpu_task* task = starpu_task_create();
  task->cl = &codelet;
  task->cl_arg = &seat;
  task->execute_on_a_specific_worker = 1;
  task->workerid = worker;
  if (starpu_task_submit(task) != 0) std::abort();  // Only if that were no CPU worker.
  wake_for_own_task(worker);
}

/// Any worker, if none is meant for that core.
int Crew::worker_on_own_core() {
  const int core = sched_getcpu();
  if (std::exchange(known_core_, core) == core) return its_worker_;
  for (int worker = 0; worker < static_cast<int>(starpu_cpu_worker_get_count()); ++worker) {
    hwloc_obj* const place = starpu_worker_get_hwloc_obj(worker);
    if (place != nullptr && hwloc_bitmap_isset(place->cpuset, core) != 0) its_worker_ = worker;
  }
  return its_worker_;
}

void Crew::work(Session& session, int helpers, const Part& part) {
  session.keep_workers();
  const auto workers = session.has_workers() ? static_cast<int>(starpu_cpu_worker_get_count()) : 1;
  helpers = std::min(helpers, workers - 1);
  if (helpers == 0) return part(0);
  while (std::ssize(seats_) < workers) seats_.emplace_back().crew = this;
  if (is_dismissed_) is_dismissed_ = false;
  const int left_out = worker_on_own_core();
  const auto worker_of = [&](int helper) { return (left_out + helper) % workers; };

  bool are_all_there = true;
  for (int helper = 1; helper <= helpers; ++helper) {
    Seat& seat = seats_[worker_of(helper)];
    seat.part = &part;
    seat.place = static_cast<double>(helper) / helpers;
    if (seat.state.exchange(State::invited) == State::absent) call(seat, worker_of(helper));
    are_all_there = are_all_there && seat.has_arrived;
  }
  if (!are_all_there) session.resume();
  part(0);
  for (int helper = 1; helper <= helpers; ++helper) {
    std::atomic<State>& state = seats_[worker_of(helper)].state;
    if (State invited = State::invited; state.compare_exchange_strong(invited, State::idle))
      continue;
    while (state == State::working) std::this_thread::yield();
  }
}

}  // namespace convoy::detail
