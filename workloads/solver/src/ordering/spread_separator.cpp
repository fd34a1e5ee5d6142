#include "ordering/spread_separator.hpp"

#include <limits>

namespace convoy::solver {
namespace {

/// A leader takes a part whole if it has under half a rank's share of the vertices, or this many.
constexpr Index min_gathered = 3000;
/// Up to this size it cuts a graph sooner than the ranks could coarsen it further. So it also takes
/// one that is a small part of the whole, and a larger part once there are several.
constexpr Index max_cut_alone = 40000;
constexpr int band_width = 3;
constexpr int multilevel_tries = 4;
/// A search that passes between ranks more often than this, beyond twice for each, stops there.
constexpr int spare_search_rounds = 1000;
/// Asking whether any rank has work left takes as long as a round.
constexpr int rounds_between_checks = 3;
constexpr Index unreached = std::numeric_limits<Index>::max();

/// Some vertices of a part, on its leader. A neighbour that is not among them is none.
struct Excerpt {
  Route route;
  WeightedGraph graph;
  std::vector<Side> sides;

  /// Sets those vertices' sides on their own ranks.
  void send_back(std::vector<Side> found, std::vector<Side>& own) const {
    found.resize(route.senders().back());
    route.reply(std::move(found), 1,
                [&](Route::Item vertex, const Side* side) { own[vertex] = *side; });
  }
};

/// `is_chosen` and `sides` cover the ghosts too.
Excerpt gather(const SpreadGraph& graph, const std::vector<std::uint8_t>& is_chosen,
               const std::vector<Side>& sides) {
  struct Vertex {
    Index name;
    Index weight;
    Index degree;
    Index side;
  };
  const Lists<Index>& lists = graph.own.neighbours;
  Excerpt excerpt{
      Route(graph.runtime(), graph.own.size(),
            [&](Index vertex) { return is_chosen[vertex] ? graph.part[vertex] : none; }),
      {},
      {}};
  const std::vector<Vertex> vertices = excerpt.route.open([&](Index vertex) {
    return Vertex{graph.ghosts.name_of(vertex), graph.own.weights[vertex],
                  static_cast<Index>(lists[vertex].size()), sides[vertex]};
  });
  Lists<Index>& neighbours = excerpt.graph.neighbours;
  neighbours.items = excerpt.route.send_lists<Index>([&](Index vertex, std::vector<Index>& out) {
    for (const Index other : lists[vertex])
      out.push_back(is_chosen[other] ? graph.ghosts.name_of(other) : none);
  });
  std::vector<Index> names;  // They arrive in order.
  for (const Vertex& vertex : vertices) {
    names.push_back(vertex.name);
    excerpt.graph.weights.push_back(vertex.weight);
    excerpt.sides.push_back(static_cast<Side>(vertex.side));
    neighbours.starts.push_back(neighbours.starts.back() + vertex.degree);
  }
  for (Index& name : neighbours.items) name = name == none ? none : place_in(names, name);
  return excerpt;
}

/// Joins the vertices at the band's edge to one that has the weight of all beyond it.
void add_anchors(Excerpt& band, std::array<std::int64_t, 3> weights) {
  const Index size = band.graph.size();
  std::array<std::vector<Index>, 2> at_edge;
  Lists<Index> neighbours;
  for (Index vertex = 0; vertex < size; ++vertex) {
    const Side side = band.sides[vertex];
    weights[side] -= band.graph.weights[vertex];
    const std::span<const Index> list = band.graph.neighbours[vertex];
    std::ranges::remove_copy(list, std::back_inserter(neighbours.items), none);
    if (std::ranges::count(list, none) > 0) {
      neighbours.items.push_back(size + side);
      at_edge[side].push_back(vertex);
    }
    neighbours.end_list();
  }
  for (const Side side : {left, right}) {
    neighbours.add_list(at_edge[side]);
    band.graph.weights.push_back(static_cast<Index>(weights[side]));
    band.sides.push_back(side);
  }
  band.graph.neighbours = std::move(neighbours);
}

/// Breadth first in all parts at once. A rank goes as far as it can before it tells the others, and
/// goes over a vertex again if a shorter way turns up.
class Search {
 public:
  explicit Search(const SpreadGraph& graph)
      : graph_(graph),
        around_ghosts_(group<Index>(graph.ghosts.size() - graph.own.size(), [&](auto add) {
          for (Index vertex = 0; vertex < graph.own.size(); ++vertex) {
            for (const Index other : graph.own.neighbours[vertex]) {
              if (other >= graph.own.size()) add(other - graph.own.size(), vertex);
            }
          }
        })) {}

  /// From the vertex of each part whose `score_of`, which is under 2³¹, is highest.
  template <class ScoreOf>
  std::vector<Index> distances(ScoreOf score_of) const {
    const auto key = [&](Index vertex) {
      return std::int64_t{score_of(vertex)} << 32U | graph_.ghosts.name_of(vertex);
    };
    const std::vector<std::int64_t> best = graph_.by_part(Reduction::max, key);
    std::vector<Index> starts;
    for (Index vertex = 0; vertex < graph_.own.size(); ++vertex) {
      if (graph_.part[vertex] != none && key(vertex) == best[graph_.part[vertex]])
        starts.push_back(vertex);
    }
    return distances_from(std::move(starts));
  }

 private:
  std::vector<Index> distances_from(std::vector<Index> seeds) const {
    Runtime& runtime = graph_.runtime();
    std::vector<Index> distance(graph_.ghosts.size(), unreached);
    for (const Index seed : seeds) distance[seed] = 0;
    for (int rounds_left = spare_search_rounds + 2 * runtime.ranks();; --rounds_left) {
      const std::vector<bool> is_news = go_on(seeds, distance);
      seeds.clear();
      const std::vector<Index> changed = graph_.ghosts.tell(distance, is_news);
      if (rounds_left == 0) break;  // Here each ghost has its owner's value.
      for (const Index ghost : changed) {
        for (const Index vertex : around_ghosts_[ghost - graph_.own.size()]) {
          if (distance[ghost] + 1 >= distance[vertex]) continue;
          distance[vertex] = distance[ghost] + 1;
          seeds.push_back(vertex);
        }
      }
      if (rounds_left % rounds_between_checks == 0 &&
          reduce_over_ranks(runtime, std::int64_t{std::ssize(seeds)}) == 0)
        break;
    }
    return distance;
  }

  /// Returns the vertices that it came to.
  std::vector<bool> go_on(const std::vector<Index>& seeds, std::vector<Index>& distance) const {
    std::vector<std::pair<Index, Index>> waiting(seeds.size());
    std::ranges::transform(seeds, waiting.begin(),
                           [&](Index seed) { return std::pair(distance[seed], seed); });
    std::ranges::sort(waiting, std::greater{});
    std::vector<bool> is_visited(graph_.own.size());
    std::vector<Index> queue;
    for (std::size_t next = 0; !waiting.empty() || next < queue.size();) {
      const bool takes_seed = !waiting.empty() && (next == queue.size() ||
                                                   waiting.back().first <= distance[queue[next]]);
      const Index vertex = takes_seed ? waiting.back().second : queue[next++];
      if (takes_seed) waiting.pop_back();
      if (is_visited[vertex]) continue;
      is_visited[vertex] = true;
      for (const Index other : graph_.own.neighbours[vertex]) {
        if (other >= graph_.own.size() || distance[vertex] + 1 >= distance[other]) continue;
        distance[other] = distance[vertex] + 1;
        queue.push_back(other);
      }
    }
    return is_visited;
  }

  const SpreadGraph& graph_;
  Lists<Index> around_ghosts_;
};

class Cutter {
 public:
  Cutter(const SpreadGraph& graph, const std::vector<Balance>& balances, std::uint64_t seed)
      : graph_(graph),
        runtime_(graph.runtime()),
        balances_(balances),
        seed_(seed),
        max_gathered_(std::max({min_gathered, graph.ghosts.total() / (2 * runtime_.ranks()),
                                std::min(max_cut_alone, graph.ghosts.total() / 12)})),
        totals_(graph.by_part(Reduction::sum,
                              [&](Index vertex) { return graph.own.weights[vertex]; })) {}

  SpreadCuts run() {
    const Index alone = std::min(max_cut_alone, graph_.ghosts.total() / 3);
    if (std::ranges::max(sizes_of(graph_)) <= std::max(max_gathered_, alone))
      return weighed(graph_, on_leaders(graph_));
    SpreadCuts best = weighed(graph_, by_coarsening(graph_, unreached));
    const SpreadCuts other = weighed(graph_, by_search());
    const auto is_better = [&](int part) {
      return balances_[part].cost(other.weights[part]) < balances_[part].cost(best.weights[part]);
    };
    for (Index vertex = 0; vertex < graph_.own.size(); ++vertex) {
      if (graph_.part[vertex] != none && is_better(graph_.part[vertex]))
        best.sides[vertex] = other.sides[vertex];
    }
    for (int part = 0; part < runtime_.ranks(); ++part) {
      if (is_better(part)) best.weights[part] = other.weights[part];
    }
    return best;
  }

 private:
  static std::vector<std::int64_t> sizes_of(const SpreadGraph& graph) {
    return graph.by_part(Reduction::sum, [](Index) { return 1; });
  }

  SpreadCuts weighed(const SpreadGraph& graph, std::vector<Side> sides) const {
    std::vector<std::int64_t> sums(3UL * runtime_.ranks());
    for (Index vertex = 0; vertex < graph.own.size(); ++vertex) {
      if (graph.part[vertex] != none)
        sums[3UL * graph.part[vertex] + sides[vertex]] += graph.own.weights[vertex];
    }
    sums = reduce_over_ranks(runtime_, std::move(sums));
    SpreadCuts cuts{std::move(sides), {}};
    for (std::size_t at = 0; at < sums.size(); at += 3)
      cuts.weights.push_back({sums[at], sums[at + 1], sums[at + 2]});
    return cuts;
  }

  std::vector<Side> by_coarsening(const SpreadGraph& graph, double finer_size) {
    const std::vector<std::int64_t> sizes = sizes_of(graph);
    const auto largest = static_cast<double>(std::ranges::max(sizes));
    if (largest <= max_gathered_ || largest > 0.85 * finer_size) return on_leaders(graph);
    std::vector<std::int64_t> heaviest(sizes.size());
    for (std::size_t part = 0; part < sizes.size(); ++part)
      heaviest[part] = sizes[part] <= max_gathered_ ? 0 : 1 + 3 * totals_[part] / max_gathered_;
    const Coarsening coarser = coarsen(graph, heaviest, ++seed_);
    return refined(graph, coarser.project(by_coarsening(coarser.graph, largest), graph.own.size()));
  }

  std::vector<Side> on_leaders(const SpreadGraph& graph) {
    std::vector<Side> sides(graph.ghosts.size(), left);
    Excerpt whole = gather(graph, std::vector<std::uint8_t>(sides.size(), 1), sides);
    const Lists<Index>& lists = graph.own.neighbours;
    if (&graph != &graph_)
      whole.graph.edge_weights =
          whole.route.send_lists<Index>([&](Index vertex, std::vector<Index>& out) {
            for (auto at = lists.starts[vertex]; at < lists.starts[vertex + 1]; ++at)
              out.push_back(graph.edge_weight(at));
          });
    std::vector<Side> found;
    if (whole.graph.size() > 0)
      found = find_separator(whole.graph, seed_, multilevel_tries, balances_[runtime_.rank()]);
    whole.send_back(std::move(found), sides);
    return sides;
  }

  std::vector<Side> refined(const SpreadGraph& graph, std::vector<Side> sides) {
    graph.ghosts.fill(sides);
    std::vector<std::uint8_t> is_in_band(sides.size());
    std::ranges::transform(sides, is_in_band.begin(), [](Side side) { return side == separator; });
    for (int layer = 0; layer < band_width; ++layer) {
      std::vector<bool> is_news(graph.own.size());
      for (Index vertex = 0; vertex < graph.own.size(); ++vertex) {
        is_news[vertex] = is_in_band[vertex] == 0 &&
                          std::ranges::any_of(graph.own.neighbours[vertex],
                                              [&](Index other) { return is_in_band[other] != 0; });
      }
      for (Index vertex = 0; vertex < graph.own.size(); ++vertex) {
        if (is_news[vertex]) is_in_band[vertex] = 1;
      }
      graph.ghosts.tell(is_in_band, is_news);
    }
    Excerpt band = gather(graph, is_in_band, sides);
    add_anchors(band, weighed(graph, sides).weights[runtime_.rank()]);
    std::vector<Side> found =
        refine_separator(band.graph, band.sides, ++seed_, balances_[runtime_.rank()]);
    const bool anchors_hold = found.end()[-2] == left && found.back() == right;
    band.send_back(anchors_hold ? std::move(found) : band.sides, sides);
    return sides;
  }

  /// For each part, the first distance within which the left side has its share.
  std::vector<std::int64_t> middle_levels(const std::vector<Index>& distance) const {
    std::vector<std::int64_t> low(runtime_.ranks());
    std::vector<std::int64_t> high = graph_.by_part(Reduction::max, [&](Index vertex) {
      return distance[vertex] == unreached ? 0 : distance[vertex] + 1;
    });
    while (low != high) {
      const auto middle = [&](int part) { return (low[part] + high[part]) / 2; };
      const std::vector<std::int64_t> within = graph_.by_part(Reduction::sum, [&](Index vertex) {
        return distance[vertex] <= middle(graph_.part[vertex]) ? graph_.own.weights[vertex] : 0;
      });
      for (int part = 0; part < runtime_.ranks(); ++part) {
        if (low[part] == high[part]) continue;
        if (static_cast<double>(within[part]) >=
            balances_[part].share() * static_cast<double>(totals_[part])) {
          high[part] = middle(part);
        } else {
          low[part] = middle(part) + 1;
        }
      }
    }
    return low;
  }

  std::vector<Side> by_search() {
    const Search search(graph_);
    ++seed_;
    const std::vector<Index> from_any = search.distances(
        [&](Index vertex) { return scrambled(graph_.ghosts.name_of(vertex), seed_); });
    const std::vector<Index> distance = search.distances(
        [&](Index vertex) { return from_any[vertex] == unreached ? 0 : from_any[vertex] + 1; });
    const std::vector<std::int64_t> levels = middle_levels(distance);
    std::vector<Side> sides(graph_.own.size(), left);
    for (Index vertex = 0; vertex < graph_.own.size(); ++vertex) {
      if (graph_.part[vertex] == none) continue;
      const auto is_left = [&](Index one) { return distance[one] < levels[graph_.part[vertex]]; };
      if (is_left(vertex)) continue;
      sides[vertex] =
          std::ranges::any_of(graph_.own.neighbours[vertex], is_left) ? separator : right;
    }
    return refined(graph_, std::move(sides));
  }

  const SpreadGraph& graph_;
  Runtime& runtime_;
  const std::vector<Balance>& balances_;
  std::uint64_t seed_;
  Index max_gathered_;
  std::vector<std::int64_t> totals_;
};

}  // namespace

SpreadCuts find_spread_separators(const SpreadGraph& graph, const std::vector<Balance>& balances,
                                  std::uint64_t seed) {
  return Cutter(graph, balances, seed).run();
}

}  // namespace convoy::solver
