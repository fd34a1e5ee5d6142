#include "numeric/steps.hpp"

namespace convoy::solver {

Timetable::Timetable(const RankAnalysis& analysis, int rank, TreeOrder order, int per_panel,
                     int more) {
  const std::vector<SharedFront>& fronts = analysis.fronts;
  const auto count = static_cast<Index>(fronts.size());
  const bool goes_up = order == TreeOrder::children_first;
  std::vector<Range> spans(count, Range{0, 0});
  for (Index turn = 0; turn < count; ++turn) {
    const Index index = goes_up ? turn : count - 1 - turn;
    const Index parent = fronts[index].parent;
    Range& span = spans[index];
    if (!goes_up && parent != none) span.begin = spans[parent].end;
    span.end = span.begin + (fronts[index].kind == SharedFront::domain
                                 ? 1
                                 : per_panel * eliminated_panels(analysis, index) + more);
    if (goes_up && parent != none) spans[parent].begin = std::max(spans[parent].begin, span.end);
    steps_ = std::max(steps_, span.end);

    const bool takes_part = fronts[index].has(rank);
    const bool hands_over = parent != none && (takes_part || fronts[parent].has(rank));
    if (!takes_part && !hands_over) continue;
    turns_.push_back({index, takes_part ? span : Range{0, 0},
                      hands_over ? (goes_up ? span.end : span.begin) - 1 : none});
  }
}

void Timetable::submit(Runtime& runtime, const Work& work, const HandOver& hand_over,
                       const std::function<void()>& end_step) const {
  for (int step = 0; step < steps_; ++step) {
    runtime.locally([&] {
      for (const auto& [front, own_steps, last] : turns_) {
        if (step >= own_steps.begin && step < own_steps.end) work(front, step - own_steps.begin);
      }
      for (const Turn& turn : turns_) {
        if (step == turn.hand_over) hand_over(turn.front);
      }
    });
    end_step();
  }
}

}  // namespace convoy::solver
