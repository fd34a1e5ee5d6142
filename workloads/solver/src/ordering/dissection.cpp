#include "ordering/dissection.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "common/parts.hpp"
#include "ordering/minimum_degree.hpp"
#include "ordering/separator.hpp"
#include "ordering/small_graph.hpp"

namespace convoy::solver {
namespace {

constexpr Index largest_leaf = 250;
/// In a grid larger leaves cost no more fill.
constexpr Index largest_leaf_of_grid = 500;

/// The first separators make most of the factorization's work, and get most of the care.
int tries_for(Index size, int depth) {
  if (size <= 1000 && depth > 1) return 0;
  if (depth < 4) return 4;
  return depth < 6 || size > 20000 ? 1 : 0;
}

/// Vertices with the same neighbours, such as the unknowns of one mesh point, are dissected as one.
/// Those with very many neighbours belong in the first separator, and would slow every step.
struct Classes {
  std::vector<Index> of_vertex;  // None for the dense ones and the border.
  Lists<Index> members;
  std::vector<std::uint8_t> is_first;  // Of its class, or in none.
};

Classes find_classes(const Adjacency& graph, Index border) {
  const auto dense = static_cast<std::size_t>(100 + 10 * std::sqrt(graph.size()));
  const auto scramble = [](std::uint64_t vertex) {
    vertex = (vertex + 1) * 0x9e3779b97f4a7c15ULL;
    return (vertex ^ (vertex >> 32U)) * vertex;
  };
  // Two that had one hash by chance would only make the order a little worse.
  std::vector<std::uint64_t> hashes(graph.size());
  Classes classes{
      std::vector<Index>(graph.size(), none), {}, std::vector<std::uint8_t>(graph.size(), 1)};
  Index count = 0;
  for (Index vertex = 0; vertex < graph.size() - border; ++vertex) {
    if (graph[vertex].size() > dense) continue;
    hashes[vertex] = scramble(vertex);
    for (const Index other : graph[vertex]) hashes[vertex] += scramble(other);
    const auto twin = std::ranges::find_if(graph[vertex], [&](Index other) {
      return hashes[other] == hashes[vertex] && classes.of_vertex[other] != none;
    });
    classes.is_first[vertex] = twin == graph[vertex].end() ? 1 : 0;
    classes.of_vertex[vertex] = twin == graph[vertex].end() ? count++ : classes.of_vertex[*twin];
  }
  classes.members = group<Index>(count, [&](auto add) {
    for (Index vertex = 0; vertex < graph.size(); ++vertex) {
      if (classes.of_vertex[vertex] != none) add(classes.of_vertex[vertex], vertex);
    }
  });
  return classes;
}

class Dissector {
 public:
  Dissector(const Adjacency& graph, const std::vector<Index>& weights, Surroundings surroundings,
            bool coarsens)
      : graph_(graph),
        coarsens_(coarsens),
        classes_(find_classes(graph, surroundings.border)),
        order_(graph.size()) {
    Part& whole = waiting_.emplace_back(
        Part{WeightedGraph(), identity(classes_.members.size()), 0, surroundings.depth});
    whole.graph.neighbours.items.reserve(graph.items.size());
    for (const Index own : whole.classes) {
      Index weight = 0;
      for (const Index member : classes_.members[own]) weight += weights[member];
      whole.graph.weights.push_back(weight);
      for (const Index vertex : graph[classes_.members[own].front()]) {
        const Index other = classes_.of_vertex[vertex];
        if (other != none && other != own && classes_.is_first[vertex] != 0)
          whole.graph.neighbours.items.push_back(other);
      }
      whole.graph.neighbours.end_list();
    }
    auto place = order_.begin() + std::ssize(classes_.members.items);
    for (Index vertex = 0; vertex < graph.size(); ++vertex) {
      if (classes_.of_vertex[vertex] == none) *place++ = vertex;
    }
  }

  /// For any number of threads at once. Each returns when no part is left.
  void take_part(const std::atomic<bool>& stops) {
    Workspace work;
    while (std::optional<Part> part = take()) {
      const Finisher finisher{*this};
      work.local.resize(graph_.size(), none);
      if (!stops) dissect(*part, work);
    }
  }

  std::vector<Index> take_order() { return std::move(order_); }

 private:
  struct Part {
    WeightedGraph graph;
    std::vector<Index> classes;
    Index first;  // Its place in the order.
    int depth;
  };

  /// A thread's, for the leaves.
  struct Workspace {
    std::vector<Index> local;  // By vertex: its number in the leaf. All none between leaves.
    std::vector<Index> vertices;
    SmallGraph small;
    CountedOrder ordered;
  };

  /// Counts a part as done even if it throws, so that the other threads end.
  struct Finisher {
    Dissector& dissector;
    ~Finisher() {
      const std::scoped_lock lock(dissector.mutex_);
      if (--dissector.busy_ == 0) dissector.has_news_.notify_all();
    }
  };

  std::optional<Part> take() {
    std::unique_lock lock(mutex_);
    has_news_.wait(lock, [&] { return !waiting_.empty() || busy_ == 0; });
    if (waiting_.empty()) return std::nullopt;
    Part part = std::move(waiting_.back());
    waiting_.pop_back();
    ++busy_;
    return part;
  }

  void dissect(const Part& part, Workspace& work) {
    if (part.graph.size() <= (coarsens_ ? largest_leaf : largest_leaf_of_grid))
      return order_leaf(part, work);
    const std::uint64_t seed = part.first + part.depth;
    const std::vector<Side> sides =
        coarsens_ ? find_separator(part.graph, seed, tries_for(part.graph.size(), part.depth))
                  : find_level_separator(part.graph, seed, part.depth < 3 ? 2 : 1);
    if (std::ranges::count(sides, left) == 0 || std::ranges::count(sides, right) == 0)
      return order_leaf(part, work);

    Index next = part.first;
    for (const Side side : {left, right}) {
      Part half = side_of(part, sides, side);
      half.first = next;
      for (const Index own : half.classes) next += static_cast<Index>(classes_.members[own].size());
      const std::scoped_lock lock(mutex_);
      waiting_.push_back(std::move(half));
      has_news_.notify_one();
    }
    for (Index vertex = 0; vertex < part.graph.size(); ++vertex) {
      if (sides[vertex] != separator) continue;
      for (const Index member : classes_.members[part.classes[vertex]]) order_[next++] = member;
    }
  }

  static Part side_of(const Part& part, const std::vector<Side>& sides, Side side) {
    Part half{{}, {}, 0, part.depth + 1};
    const Lists<Index>& whole = part.graph.neighbours;
    std::vector<Index> renamed(sides.size());
    std::vector<Index> kept(sides.size());
    Index count = 0;
    for (Index vertex = 0; vertex < part.graph.size(); ++vertex) {
      renamed[vertex] = sides[vertex] == side ? count : none;
      kept[count] = vertex;
      count += sides[vertex] == side ? 1 : 0;
    }
    half.classes.resize(count);
    half.graph.weights.resize(count);
    std::size_t edges = 0;
    for (Index at = 0; at < count; ++at) {
      half.classes[at] = part.classes[kept[at]];
      half.graph.weights[at] = part.graph.weights[kept[at]];
      edges += whole[kept[at]].size();
    }
    Lists<Index>& lists = half.graph.neighbours;
    lists.starts.resize(count + 1UL);
    lists.items.resize(edges);
    Index* next = lists.items.data();
    for (Index at = 0; at < count; ++at) {
      for (const Index other : whole[kept[at]]) {
        const Index name = *next = renamed[other];
        next += name != none ? 1 : 0;
      }
      lists.starts[at + 1] = next - lists.items.data();
    }
    lists.items.resize(lists.starts.back());
    return half;
  }

  /// By minimum degree or fill, with the separators around the part counted in. Each class is one
  /// vertex, its first.
  void order_leaf(const Part& part, Workspace& work) {
    auto& [local, vertices, small, ordered] = work;
    const auto for_each_neighbour = [&](Index vertex, auto visit) {
      for (const Index other : graph_[vertex]) {
        if (classes_.is_first[other] != 0) visit(other);
      }
    };
    const auto number = [&](Index vertex) {
      if (work.local[vertex] != none) return;
      work.local[vertex] = static_cast<Index>(work.vertices.size());
      work.vertices.push_back(vertex);
    };
    vertices.clear();
    for (const Index own : part.classes) number(classes_.members[own].front());
    const Index inside = part.graph.size();
    for (Index at = 0; at < inside; ++at) for_each_neighbour(vertices[at], number);
    const auto for_each_edge = [&](auto visit) {
      for (Index at = 0; at < inside; ++at)
        for_each_neighbour(work.vertices[at], [&](Index other) { visit(work.local[other], at); });
    };
    const auto size = static_cast<Index>(vertices.size());
    // AMD takes longer, but on the largest problems its subtrees take a GPU fewer launches.
    if (!coarsens_ && inside <= SmallGraph::max_inside && size <= SmallGraph::max_size) {
      small.clear(inside, size);
      for_each_edge([&](Index other, Index own) { work.small.add_neighbour(own, other); });
      small.order(ordered);
    } else {
      ordered.order = order_first_by_minimum_degree(group<Index>(size, for_each_edge), inside);
    }
    for (const Index vertex : vertices) local[vertex] = none;
    Index next = part.first;
    for (const Index at : ordered.order) {
      for (const Index member : classes_.members[part.classes[at]]) order_[next++] = member;
    }
  }

  const Adjacency& graph_;
  bool coarsens_;
  Classes classes_;
  std::vector<Index> order_;
  std::mutex mutex_;
  std::condition_variable has_news_;
  std::vector<Part> waiting_;
  int busy_ = 0;
};

std::vector<Index> dissect(const Adjacency& graph, const std::vector<Index>& weights,
                           Runtime* runtime, const std::function<bool()>& is_wanted,
                           Surroundings surroundings, bool coarsens) {
  std::mutex mutex;
  std::unique_ptr<Dissector> dissector;  // A lone core makes none if it is not wanted.
  const auto shared_dissector = [&]() -> Dissector& {
    const std::scoped_lock lock(mutex);
    if (!dissector) dissector = std::make_unique<Dissector>(graph, weights, surroundings, coarsens);
    return *dissector;
  };
  std::atomic<bool> stops = false;
  // A job for each leaf is the most that could be busy at once. Those that start late find no work.
  const int jobs = 1 + graph.size() / largest_leaf;
  for_each_part(graph.size() < 2000 ? nullptr : runtime, "dissection", jobs, [&](int job) {
    if (job == 0 && is_wanted && !is_wanted()) stops = true;
    if (!stops) shared_dissector().take_part(stops);
  });
  return stops ? std::vector<Index>() : dissector->take_order();
}

}  // namespace

std::vector<Index> order_grid(const Adjacency& graph, const std::vector<Index>& weights,
                              Runtime* runtime) {
  return dissect(graph, weights, runtime, {}, {}, false);
}

std::vector<Index> order_by_dissection(const Adjacency& graph, const std::vector<Index>& weights,
                                       Runtime* runtime, const std::function<bool()>& is_wanted,
                                       Surroundings surroundings) {
  return dissect(graph, weights, runtime, is_wanted, surroundings, true);
}

}  // namespace convoy::solver
