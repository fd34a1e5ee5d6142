#include "trace/idle_time.hpp"

#include <algorithm>

namespace convoy::trace {
namespace {

/// How many things are in each state on one rank, at one instant.
struct State {
  struct OfClass {
    int workers = 0;
    int running = 0;
    int ready = 0;
    int blocked = 0;
  };

  std::array<OfClass, 2> classes;
  int messages = 0;
  int copies = 0;
  int planning = 0;
  int waiting = 0;
  int meeting = 0;

  /// For a worker that no ready batch is waiting for.
  Cause cause(int of_class) const {
    const OfClass& own = classes.at(of_class);
    const OfClass& other = classes.at(1 - of_class);
    const bool is_still = own.running + own.ready + other.running + other.ready == 0;
    if (own.blocked > 0) {
      if (is_still && messages > 0) return Cause::ranks;
      return is_still && copies > 0 ? Cause::copies : Cause::dependencies;
    }
    if (meeting > 0) return Cause::ranks;
    if (waiting == 0) return planning > 0 ? Cause::planning : Cause::program;
    if (own.running + own.ready > 0) return Cause::few_batches;
    if (!is_still) return Cause::other_class;
    if (messages > 0) return Cause::ranks;
    return copies > 0 ? Cause::copies : Cause::scheduling;
  }

  void charge(double seconds, std::array<IdleTime, 2>& idle) const {
    for (const int of_class : {0, 1}) {
      const OfClass& own = classes.at(of_class);
      const int workers = std::max(own.workers - own.running, 0);
      const int wanted = std::min(workers, own.ready);
      idle.at(of_class).of(copies > 0 ? Cause::copies : Cause::scheduling) += wanted * seconds;
      idle.at(of_class).of(cause(of_class)) += (workers - wanted) * seconds;
    }
  }
};

class Sweep {
 public:
  State state;

  void count(int& counter, double start, double end) {
    if (start < end) changes_.insert(changes_.end(), {{start, &counter, 1}, {end, &counter, -1}});
  }

  void run(double start, double end, std::array<IdleTime, 2>& idle) {
    changes_.push_back({end, &state.waiting, 0});
    std::ranges::sort(changes_, {}, &Change::time);
    for (const Change& change : changes_) {
      const double until = std::clamp(change.time, start, end);
      state.charge(until - start, idle);
      start = until;
      *change.counter += change.by;
    }
  }

 private:
  struct Change {
    double time;
    int* counter;
    int by;
  };

  std::vector<Change> changes_;
};

void count_nodes(const Trace& trace, std::vector<Sweep>& sweeps) {
  std::vector<double> ends;
  for (const Node& node : trace.nodes) {
    double ready = node.launched;
    for (const int earlier : node.after) ready = std::max(ready, ends[earlier]);
    ends.push_back(node.type == Node::Type::join ? ready : node.end);
    Sweep& sweep = sweeps[node.rank];
    if (node.peer >= 0) sweep.count(sweep.state.messages, node.start, node.end);
    if (!node.is_work()) continue;
    State::OfClass& own = sweep.state.classes.at(static_cast<int>(trace.lanes[node.lane].role));
    sweep.count(own.blocked, node.launched, std::min(ready, node.start));
    sweep.count(own.ready, ready, node.start);
    sweep.count(own.running, node.start, node.end);
  }
}

}  // namespace

std::array<IdleTime, 2> idle_time(const Trace& trace) {
  std::vector<Sweep> sweeps(trace.ranks.size());
  for (const Lane& lane : trace.lanes) {
    if (lane.is_worker()) ++sweeps[lane.rank].state.classes.at(static_cast<int>(lane.role)).workers;
  }
  count_nodes(trace, sweeps);
  for (const Span& span : trace.spans) {
    Sweep& sweep = sweeps[trace.lanes[span.lane].rank];
    if (span.type == Span::Type::planning) sweep.count(sweep.state.planning, span.start, span.end);
    if (span.type == Span::Type::waiting) sweep.count(sweep.state.waiting, span.start, span.end);
    if (span.type == Span::Type::meeting) sweep.count(sweep.state.meeting, span.start, span.end);
    if (span.type == Span::Type::copy) sweep.count(sweep.state.copies, span.start, span.end);
  }
  std::array<IdleTime, 2> idle{};
  for (Sweep& sweep : sweeps) sweep.run(trace.start, trace.end, idle);
  return idle;
}

}  // namespace convoy::trace
