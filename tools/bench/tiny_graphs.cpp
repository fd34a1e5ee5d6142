#include "bench/tiny_graphs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <string>

namespace convoy::bench {
namespace {

/// Plain StarPU needs 6 KB for each piece, so the graphs reuse a modest number.
std::uint32_t width_for(std::int64_t tasks) {
  return static_cast<std::uint32_t>(std::min<std::int64_t>(tasks / 16, 16384));
}

}  // namespace

std::vector<Word> TinyGraph::initial_words() const {
  std::vector<Word> words(pieces.size());
  std::iota(words.begin(), words.end(), 0);
  return words;
}

std::vector<Word> TinyGraph::words_after(int runs) const {
  std::vector<Word> words = initial_words();
  for (int run = 0; run < runs; ++run) {
    for (const TinyTask& task : tasks) run_on_words(task, words);
  }
  return words;
}

TinyGraph stencil_graph(std::int64_t tasks) {
  const std::uint32_t cells = width_for(tasks);
  TinyGraph graph{"stencil", std::vector<Shape>(2UL * cells), {}};
  for (std::uint32_t from = 0; std::ssize(graph.tasks) < tasks; from = cells - from) {
    for (std::uint32_t cell = 0; cell < cells; ++cell) {
      graph.tasks.push_back(
          {Operation::smooth,
           cells - from + cell,
           {from + (cell + cells - 1) % cells, from + cell, from + (cell + 1) % cells}});
    }
  }
  return graph;
}

TinyGraph cholesky_graph(std::int64_t tasks) {
  const auto tiles = static_cast<std::uint32_t>(std::cbrt(6.0 * static_cast<double>(tasks)));
  const auto tile = [](std::uint32_t i, std::uint32_t j) { return i * (i + 1) / 2 + j; };
  const auto width = [](std::uint32_t i) { return 8LL * (1 + i % 4); };
  TinyGraph graph{"cholesky", {}, {}};
  for (std::uint32_t i = 0; i < tiles; ++i) {
    for (std::uint32_t j = 0; j <= i; ++j) graph.pieces.push_back({width(i), width(j)});
  }
  for (std::uint32_t k = 0; k < tiles; ++k) {
    graph.tasks.push_back({Operation::advance, tile(k, k), {}});
    for (std::uint32_t i = k + 1; i < tiles; ++i) {
      graph.tasks.push_back({Operation::combine, tile(i, k), {tile(k, k), tile(k, k)}});
    }
    for (std::uint32_t i = k + 1; i < tiles; ++i) {
      for (std::uint32_t j = k + 1; j <= i; ++j) {
        graph.tasks.push_back({Operation::accumulate, tile(i, j), {tile(i, k), tile(j, k)}});
      }
    }
  }
  return graph;
}

TinyGraph reduction_tree_graph(std::int64_t tasks) {
  // Numbered as a heap from 1, so that the leaves are the second half.
  const std::uint32_t leaves = width_for(tasks);
  TinyGraph graph{"reduction_tree", std::vector<Shape>(2UL * leaves), {}};
  while (std::ssize(graph.tasks) < tasks) {
    for (std::uint32_t node = 2 * leaves - 1; node >= 1; --node) {
      graph.tasks.push_back(node >= leaves
                                ? TinyTask{Operation::advance, node, {}}
                                : TinyTask{Operation::combine, node, {2 * node, 2 * node + 1}});
    }
  }
  return graph;
}

TinyGraph random_graph(std::int64_t tasks) {
  const std::uint32_t pieces = width_for(tasks);
  TinyGraph graph{"random", std::vector<Shape>(pieces), {}};
  std::mt19937 random(1);
  const auto any_piece = [&] { return static_cast<std::uint32_t>(random() % pieces); };
  while (std::ssize(graph.tasks) < tasks) {
    const std::uint32_t target = any_piece();
    const std::array<std::uint32_t, 3> sources{any_piece(), any_piece(), any_piece()};
    if (std::ranges::count(sources, target) > 0) continue;
    graph.tasks.push_back({static_cast<Operation>(random() % 4), target, sources});
  }
  return graph;
}

TinyProgram::TinyProgram(Runtime& runtime, const TinyGraph& graph)
    : runtime_(runtime),
      graph_(graph),
      data_(runtime.collection<Word>(graph.name, Layout(graph.pieces).in_blocks(runtime.ranks()))) {
  const std::vector<Word> words = graph.initial_words();
  runtime.locally([&] {
    for (std::size_t piece = 0; piece < words.size(); ++piece) {
      if (runtime.owner(data_[piece]) != runtime.rank()) continue;
      runtime.modify(data_[piece], [&](View<Word> view) { view[0] = words[piece]; });
    }
  });
}

void TinyProgram::submit() {
  for (const auto& [operation, target, sources] : graph_.tasks) {
    const auto [a, b, c] = sources;
    switch (operation) {
      case Operation::advance: runtime_.submit<Advance>(data_[target]); break;
      case Operation::combine: runtime_.submit<Combine>(data_[target], data_[a], data_[b]); break;
      case Operation::accumulate:
        runtime_.submit<Accumulate>(data_[target], data_[a], data_[b]);
        break;
      case Operation::smooth:
        runtime_.submit<Smooth>(data_[target], data_[a], data_[b], data_[c]);
        break;
    }
  }
}

void TinyProgram::check(int runs) {
  const std::vector<Word> expected = graph_.words_after(runs);
  runtime_.locally([&] {
    for (std::size_t piece = 0; piece < expected.size(); ++piece) {
      if (runtime_.owner(data_[piece]) != runtime_.rank()) continue;
      runtime_.inspect(data_[piece], [&](View<const Word> view) {
        if (view[0] != expected[piece])
          throw Error(std::string("Convoy's result is wrong on ") + graph_.name);
      });
    }
  });
}

}  // namespace convoy::bench
