#include "ordering/separator.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <memory>
#include <utility>

#include "common/random.hpp"

namespace convoy::solver {
namespace {

std::int64_t total_weight(const WeightedGraph& graph) {
  return std::accumulate(graph.weights.begin(), graph.weights.end(), std::int64_t{0});
}

/// Each vertex's mate across its heaviest free edge, or itself.
std::vector<Index> match_heavy_edges(const WeightedGraph& graph, std::int64_t heaviest,
                                     Random& random) {
  constexpr Index window = 256;  // Shuffling further would only miss the cache.
  std::vector<Index> turns = identity(graph.size());
  for (Index at = 1; at < graph.size(); ++at)
    std::swap(turns[at], turns[at - random.below(at % window + 1)]);
  std::vector<Index> mate(graph.size(), none);
  Index lonely = none;
  for (const Index vertex : turns) {
    if (mate[vertex] != none) continue;
    Index best = vertex;
    float best_score = 0;
    const auto end = graph.neighbours.starts[vertex + 1];
    for (auto at = graph.neighbours.starts[vertex]; at < end; ++at) {
      const Index other = graph.neighbours.items[at];
      const float edge =
          graph.edge_weights.empty() ? 1 : static_cast<float>(graph.edge_weights[at]);
      const float is_free = mate[other] == none ? 1 : 0;
      const float fits = graph.weights[vertex] + graph.weights[other] <= heaviest ? 1 : 0;
      const float score = is_free * fits * edge * edge / static_cast<float>(graph.weights[other]);
      best = score > best_score ? other : best;
      best_score = std::max(score, best_score);
    }
    if (graph.neighbours[vertex].empty() && graph.weights[vertex] <= heaviest / 2) {
      best = lonely == none ? vertex : lonely;
      lonely = lonely == none ? vertex : none;
    }
    mate[vertex] = best;
    mate[best] = vertex;
  }
  return mate;
}

struct Level {
  WeightedGraph graph;
  std::vector<Index> of_finer;
};

Level contract(const WeightedGraph& fine, const std::vector<Index>& mate) {
  Level level;
  auto& [coarse, coarse_of] = level;
  coarse_of.resize(fine.size());
  Index count = 0;
  for (Index vertex = 0; vertex < fine.size(); ++vertex)
    coarse_of[vertex] = mate[vertex] < vertex ? coarse_of[mate[vertex]] : count++;
  coarse.weights.reserve(count);
  coarse.neighbours.starts.reserve(count + 1UL);
  coarse.neighbours.items.reserve(fine.neighbours.items.size());
  coarse.edge_weights.reserve(fine.neighbours.items.size());
  std::vector<Index> weight_to(count);
  std::vector<Index> found(count + 1UL);
  for (Index vertex = 0; vertex < fine.size(); ++vertex) {
    if (mate[vertex] < vertex) continue;
    weight_to[coarse_of[vertex]] = 1;  // Which keeps it off its own list.
    Index degree = 0;
    Index weight = 0;
    for (Index member = vertex;; member = mate[vertex]) {
      weight += fine.weights[member];
      const auto end = fine.neighbours.starts[member + 1];
      for (auto at = fine.neighbours.starts[member]; at < end; ++at) {
        const Index other = found[degree] = coarse_of[fine.neighbours.items[at]];
        degree += weight_to[other] == 0 ? 1 : 0;
        weight_to[other] += fine.edge_weights.empty() ? 1 : fine.edge_weights[at];
      }
      if (member == mate[vertex]) break;
    }
    weight_to[coarse_of[vertex]] = 0;
    coarse.weights.push_back(weight);
    coarse.neighbours.add_list(std::span(found).first(degree));
    for (Index at = 0; at < degree; ++at)
      coarse.edge_weights.push_back(std::exchange(weight_to[found[at]], 0));
  }
  return level;
}

/// A partition, and its improvement by the one-sided moves of Fiduccia and Mattheyses's scheme.
class Partition {
 public:
  Partition(const WeightedGraph& graph, std::vector<Side> sides, const Balance& balance)
      : graph_(&graph), balance_(balance), sides_(std::move(sides)) {
    for (Index vertex = 0; vertex < graph.size(); ++vertex) {
      weights_[sides_[vertex]] += graph.weights[vertex];
      if (sides_[vertex] == separator) members_.push_back(vertex);
    }
  }

  double cost() const { return balance_.cost(weights_); }
  const Balance& balance() const { return balance_; }

  void refine(Random& random) {
    gains_.resize(graph_->size());
    Side to = weights_[left] < weights_[right] ? left : right;
    for (int pass = 0, failures = 0; pass < 20 && failures < 2; ++pass) {
      failures = grow(to, random) ? 0 : failures + 1;
      to = to == left ? right : left;
    }
  }

  std::vector<Side>& sides() { return sides_; }

 private:
  void set(Index vertex, Side side) {
    weights_[sides_[vertex]] -= graph_->weights[vertex];
    weights_[side] += graph_->weights[vertex];
    sides_[vertex] = side;
  }

  /// Of equal gains the latest comes first, so that moves go on where they started.
  void offer(Index vertex) {
    offers_.push_back(vertex);
    heap_.push_back(std::int64_t{gains_[vertex]} * (1LL << 32U) + std::ssize(offers_) - 1);
    std::ranges::push_heap(heap_);
  }

  /// Each move takes a vertex out of the separator and pulls its neighbours on the far side in. It
  /// goes on past moves that lose, and then takes back all after the best. Gains only rise.
  bool grow(Side to, Random& random) {
    const Side from = to == left ? right : left;
    heap_.clear();
    offers_.clear();
    changes_.clear();
    for (Index at = 1; at < std::ssize(members_); ++at)
      std::swap(members_[at], members_[random.below(at + 1)]);
    for (const Index vertex : members_) {
      Index gain = graph_->weights[vertex];
      for (const Index other : graph_->neighbours[vertex])
        gain -= sides_[other] == from ? graph_->weights[other] : 0;
      gains_[vertex] = gain;
      offer(vertex);
    }
    const auto patience = std::min<std::size_t>(4 + members_.size() / 2, 1000);
    double best = cost();
    std::size_t best_changes = 0;
    for (std::size_t losing = 0; !heap_.empty() && losing <= patience;) {
      std::ranges::pop_heap(heap_);
      const Index vertex = offers_[heap_.back() & 0xffffffff];
      heap_.pop_back();
      if (sides_[vertex] != separator) continue;
      move(vertex, to, from);
      ++losing;
      const double now = cost();
      if (now < best) {
        best = now;
        best_changes = changes_.size();
        losing = 0;
      }
      if (now > 1.5 * best) break;
    }
    for (; changes_.size() > best_changes; changes_.pop_back())
      set(changes_.back(), sides_[changes_.back()] == to ? separator : from);
    std::erase_if(members_, [&](Index vertex) { return sides_[vertex] != separator; });
    for (const Index vertex : changes_) {
      if (sides_[vertex] == separator) members_.push_back(vertex);
    }
    return best_changes > 0;
  }

  void move(Index vertex, Side to, Side from) {
    set(vertex, to);
    changes_.push_back(vertex);
    for (const Index pulled : graph_->neighbours[vertex]) {
      if (sides_[pulled] != from) continue;
      set(pulled, separator);
      changes_.push_back(pulled);
      Index gain = graph_->weights[pulled];
      for (const Index other : graph_->neighbours[pulled]) {
        gain -= sides_[other] == from ? graph_->weights[other] : 0;
        if (sides_[other] != separator) continue;
        gains_[other] += graph_->weights[pulled];
        offer(other);
      }
      gains_[pulled] = gain;
      offer(pulled);
    }
  }

  const WeightedGraph* graph_;
  Balance balance_;
  std::vector<Side> sides_;
  std::array<std::int64_t, 3> weights_{};
  std::vector<Index> members_;
  std::vector<Index> gains_;
  std::vector<std::int64_t> heap_;  // A gain, above an index into `offers_`.
  std::vector<Index> offers_;
  std::vector<Index> changes_;
};

/// The last that a breadth-first search reaches.
Index farthest_from(const WeightedGraph& graph, Index start) {
  std::vector<Side> sides(graph.size(), right);
  const auto queue = std::make_unique_for_overwrite<Index[]>(graph.size());
  sides[queue[0] = start] = left;
  Index end = 1;
  for (Index next = 0; next < end; ++next) {
    for (const Index other : graph.neighbours[queue[next]]) {
      if (sides[other] == left) continue;
      sides[queue[end++] = other] = left;
    }
  }
  return queue[end - 1];
}

/// Breadth first from `start`, until the left has nearly its share; then refined.
Partition grow_region(const WeightedGraph& graph, Index start, const Balance& balance,
                      Random& random) {
  std::vector<Side> sides(graph.size(), right);
  std::vector<Index> queue;
  std::int64_t lead = -std::llround(2 * balance.share() * static_cast<double>(total_weight(graph)));
  const auto reach = [&](Index vertex) {
    if (sides[vertex] != right) return;
    sides[vertex] = separator;
    lead += graph.weights[vertex];
    queue.push_back(vertex);
  };
  for (std::size_t next = 0; lead < 0; ++next) {
    for (; next == queue.size(); start = (start + 1) % graph.size()) reach(start);
    sides[queue[next]] = left;
    lead += graph.weights[queue[next]];
    std::ranges::for_each(graph.neighbours[queue[next]], reach);
  }
  Partition partition(graph, std::move(sides), balance);
  partition.refine(random);
  return partition;
}

template <class Attempt>
Partition best_of(int tries, Attempt attempt) {
  Partition best = attempt();
  for (int index = 1; index < tries; ++index) {
    if (Partition other = attempt(); other.cost() < best.cost()) best = std::move(other);
  }
  return best;
}

/// Coarsens to `coarsest` vertices, has `separate` cut that graph, and refines on the way back.
template <class Separate>
Partition through_levels(const WeightedGraph& graph, Index coarsest, Random& random,
                         Separate separate) {
  const std::int64_t heaviest = 3 * total_weight(graph) / (2L * coarsest);
  std::deque<Level> levels;
  const auto last = [&]() -> const WeightedGraph& {
    return levels.empty() ? graph : levels.back().graph;
  };
  for (bool is_shrinking = true; is_shrinking && last().size() > coarsest;) {
    const Index before = last().size();
    levels.push_back(contract(last(), match_heavy_edges(last(), heaviest, random)));
    is_shrinking = last().size() < 0.85 * before;
  }
  Partition partition = separate(last());
  while (!levels.empty()) {
    std::vector<Side> sides(levels.back().of_finer.size());
    std::ranges::transform(levels.back().of_finer, sides.begin(),
                           [&](Index coarse) { return partition.sides()[coarse]; });
    levels.pop_back();
    partition = Partition(last(), std::move(sides), partition.balance());
    partition.refine(random);
  }
  return partition;
}

/// On a regular mesh, coarsening hides the slanted cuts that a level of a search finds at once.
Partition cut_by_search(const WeightedGraph& graph, int tries, const Balance& balance,
                        Random& random) {
  return best_of(tries, [&] {
    return grow_region(graph, farthest_from(graph, random.below(graph.size())), balance, random);
  });
}

}  // namespace

std::vector<Side> find_level_separator(const WeightedGraph& graph, std::uint64_t seed, int tries) {
  Random random(seed);
  return std::move(cut_by_search(graph, tries, Balance(), random).sides());
}

std::vector<Side> find_separator(const WeightedGraph& graph, std::uint64_t seed, int tries,
                                 const Balance& balance) {
  constexpr Index coarsest = 60;
  constexpr int regions = 3;
  Random random(seed);
  const auto from_regions = [&](const WeightedGraph& smallest) {
    return best_of(regions, [&] {
      return grow_region(smallest, random.below(smallest.size()), balance, random);
    });
  };
  // The tries share the finest levels, which cost the most.
  const auto by_tries = [&](const WeightedGraph& smaller) {
    return best_of(tries, [&] { return through_levels(smaller, coarsest, random, from_regions); });
  };
  Partition by_search = cut_by_search(graph, tries > 1 ? 2 : 1, balance, random);
  if (tries == 0) return std::move(by_search.sides());
  Partition by_levels =
      through_levels(graph, std::max(graph.size() / 30, coarsest), random, by_tries);
  return std::move((by_search.cost() < by_levels.cost() ? by_search : by_levels).sides());
}

std::vector<Side> refine_separator(const WeightedGraph& graph, std::vector<Side> sides,
                                   std::uint64_t seed, const Balance& balance) {
  Random random(seed);
  Partition partition(graph, std::move(sides), balance);
  partition.refine(random);
  return std::move(partition.sides());
}

}  // namespace convoy::solver
