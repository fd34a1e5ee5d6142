// Graphs of nearly empty tasks, as plain lists that Convoy and its peers each run in their own way.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/tiny_kinds.hpp"
#include "convoy/runtime.hpp"

namespace convoy::bench {

/// In the order of tiny_kinds.hpp.
enum class Operation : std::uint8_t { advance, combine, accumulate, smooth };

struct TinyTask {
  Operation operation;
  std::uint32_t target;
  std::array<std::uint32_t, 3> sources;

  std::span<const std::uint32_t> reads() const {
    if (operation == Operation::advance) return {};
    return std::span(sources).first(operation == Operation::smooth ? 3 : 2);
  }
};

CONVOY_HOST_DEVICE Word result_of(Operation operation, Word target, Word a, Word b, Word c) {
  switch (operation) {
    case Operation::advance: return mix(target, 0);
    case Operation::combine: return mix(target, mix(a, b));
    case Operation::accumulate: return target + mix(a, b);
    default: return mix(a, mix(b, c));
  }
}

struct TinyGraph {
  const char* name;
  std::vector<Shape> pieces;
  std::vector<TinyTask> tasks;

  /// Each piece's first word starts as its number.
  std::vector<Word> initial_words() const;
  /// The oracle: the first words after running the tasks one by one, `runs` times over.
  std::vector<Word> words_after(int runs) const;
};

inline void run_on_words(const TinyTask& task, std::vector<Word>& words) {
  const auto [a, b, c] = task.sources;
  const auto word = [&](std::size_t index, std::uint32_t piece) {
    return index < task.reads().size() ? words[piece] : 0;
  };
  words[task.target] =
      result_of(task.operation, words[task.target], word(0, a), word(1, b), word(2, c));
}

/// Each has about `tasks` tasks.
TinyGraph stencil_graph(std::int64_t tasks);
TinyGraph cholesky_graph(std::int64_t tasks);
TinyGraph reduction_tree_graph(std::int64_t tasks);
TinyGraph random_graph(std::int64_t tasks);

/// A graph's data in a runtime.
class TinyProgram {
 public:
  TinyProgram(Runtime& runtime, const TinyGraph& graph);

  void submit();
  /// Throws unless the data is what `runs` runs should leave.
  void check(int runs);

 private:
  Runtime& runtime_;
  const TinyGraph& graph_;
  Collection<Word> data_;
};

}  // namespace convoy::bench
