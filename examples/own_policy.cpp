// An aggregation policy of one's own: a batch for each level of the graph.
#include <algorithm>
#include <convoy/runtime.hpp>
#include <cstdio>

using namespace convoy;

class ByLevel final : public AggregationPolicy {
 public:
  void aggregate(const TaskGraph& graph, const Machine&, Executor& executor) override {
    std::vector<std::size_t> level(graph.size());
    std::vector<std::vector<TaskId>> batches;
    for (TaskId task = 0; task < graph.size(); ++task) {
      for (const TaskId before : graph.predecessors(task))
        level[task] = std::max(level[task], level[before] + 1);
      if (level[task] == batches.size()) batches.emplace_back();
      batches[level[task]].push_back(task);
    }
    for (const auto& batch : batches) executor.run(batch, WorkerClass::cpu, 0, "end of a level");
  }
};

struct Add {
  static constexpr const char* name = "add";
  static void cpu(Read<int> from, ReadWrite<int> to) { to[0] += from[0]; }
};

int main() {
  Runtime runtime({.device = Device::cpu, .policy = std::make_shared<ByLevel>()});
  std::vector<int> ones(1024, 1);
  const auto x = runtime.wrap("x", std::span(ones), Layout(ones.size()));
  for (std::size_t gap = 1; gap < x.size(); gap *= 2) {
    for (std::size_t i = 0; i < x.size(); i += 2 * gap) runtime.submit<Add>(x[i + gap], x[i]);
  }
  const int sum = runtime.value(x[0]);
  std::printf("%d in %lu batches\n", sum, runtime.statistics().batches);
  return sum == 1024 && runtime.statistics().batches == 10 ? 0 : 1;
}
