#include "ordering/spread_graph.hpp"

#include <utility>

namespace convoy::solver {
namespace {

struct Edge {
  Index to;
  Index weight;
};

/// Across heavy edges. Two vertices pair if each picks the other, which needs no turns among the
/// ranks; those that are left then pair within their rank.
class Pairing {
 public:
  Pairing(const SpreadGraph& graph, const std::vector<std::int64_t>& heaviest, std::uint64_t seed)
      : graph_(graph),
        heaviest_(heaviest),
        seed_(seed),
        weights_(graph.own.weights),
        is_taken_(graph.ghosts.size()),
        mates_(graph.own.size(), none) {
    graph.ghosts.fill(weights_);
  }

  /// Each vertex's mate, or none.
  std::vector<Index> run() {
    pair_mutual_picks();
    graph_.ghosts.fill(is_taken_);
    pair_mutual_picks();
    std::fill(is_taken_.begin() + graph_.own.size(), is_taken_.end(), 1);
    pair_the_rest();
    return std::move(mates_);
  }

 private:
  bool fits(Index vertex, Index other) const {
    return is_taken_[other] == 0 &&
           weights_[vertex] + weights_[other] <= heaviest_[graph_.part[vertex]];
  }

  /// Both ends give an edge the same score.
  Index pick(Index vertex) const {
    if (is_taken_[vertex] != 0) return none;
    const Lists<Index>& lists = graph_.own.neighbours;
    const std::uint64_t name = graph_.ghosts.name_of(vertex);
    std::pair<double, std::int64_t> best_score{0, 0};
    Index best = none;
    for (auto at = lists.starts[vertex]; at < lists.starts[vertex + 1]; ++at) {
      const Index other = lists.items[at];
      if (!fits(vertex, other)) continue;
      const double edge = graph_.edge_weight(at);
      const std::uint64_t others_name = graph_.ghosts.name_of(other);
      const std::pair score(
          edge * edge / (1.0 * weights_[vertex] * weights_[other]),
          scrambled(std::min(name, others_name) << 32U | std::max(name, others_name), seed_));
      if (score > best_score) best = other;
      best_score = std::max(score, best_score);
    }
    return best;
  }

  void take(Index vertex, Index mate) {
    mates_[vertex] = mate;
    is_taken_[vertex] = 1;
  }

  void pair_mutual_picks() {
    std::vector<Index> picks(graph_.own.size());
    std::vector<Index> picked_names(picks.size());
    for (Index vertex = 0; vertex < graph_.own.size(); ++vertex) {
      picks[vertex] = pick(vertex);
      picked_names[vertex] = picks[vertex] == none ? none : graph_.ghosts.name_of(picks[vertex]);
    }
    graph_.ghosts.fill(picked_names);
    for (Index vertex = 0; vertex < graph_.own.size(); ++vertex) {
      if (picks[vertex] != none && picked_names[picks[vertex]] == graph_.ghosts.name_of(vertex))
        take(vertex, picks[vertex]);
    }
  }

  void pair_the_rest() {
    std::vector<Index> lonely(graph_.runtime().ranks(), none);  // By part.
    for (Index vertex = 0; vertex < graph_.own.size(); ++vertex) {
      if (graph_.part[vertex] == none || is_taken_[vertex] != 0) continue;
      Index mate = pick(vertex);
      if (graph_.own.neighbours[vertex].empty()) {
        const Index last = std::exchange(lonely[graph_.part[vertex]], vertex);
        if (last != none && fits(vertex, last)) mate = last;
      }
      if (mate == none) continue;
      take(vertex, mate);
      take(mate, vertex);
    }
  }

  const SpreadGraph& graph_;
  const std::vector<std::int64_t>& heaviest_;
  std::uint64_t seed_;
  std::vector<Index> weights_;
  std::vector<std::uint8_t> is_taken_;
  std::vector<Index> mates_;
};

struct CoarseNames {
  std::vector<Index> of_vertex;  // With the ghosts. None for a vertex of no part.
  std::vector<Index> bounds;     // By rank.
};

/// A pair lives on the rank of one of its two, chosen so that no rank is favoured.
CoarseNames name_pairs(const SpreadGraph& fine, const std::vector<Index>& mates) {
  const auto turn = [&](Index vertex) {
    const Index name = fine.ghosts.name_of(vertex);
    return std::pair(scrambled(name, 0), name);
  };
  const auto leads = [&](Index vertex) {
    return fine.part[vertex] != none &&
           (mates[vertex] == none || turn(vertex) < turn(mates[vertex]));
  };
  CoarseNames names{std::vector<Index>(fine.own.size(), none), {}};
  Index count = 0;
  for (Index vertex = 0; vertex < fine.own.size(); ++vertex) {
    if (leads(vertex)) names.of_vertex[vertex] = count++;
  }
  names.bounds = bounds_over_ranks(fine.runtime(), count);
  for (Index& name : names.of_vertex)
    name += name == none ? 0 : names.bounds[fine.runtime().rank()];
  const auto follow = [&](Index end, std::vector<bool>& is_news) {
    for (Index vertex = 0; vertex < fine.own.size(); ++vertex) {
      const Index mate = mates[vertex];
      if (names.of_vertex[vertex] != none || mate == none || mate >= end) continue;
      names.of_vertex[vertex] = names.of_vertex[mate];
      is_news[vertex] = end > fine.own.size();
    }
  };
  std::vector<bool> is_news(fine.own.size());
  follow(fine.own.size(), is_news);
  fine.ghosts.fill(names.of_vertex);
  follow(fine.ghosts.size(), is_news);
  fine.ghosts.tell(names.of_vertex, is_news);
  return names;
}

SpreadGraph symmetric_graph(const Pattern& rows, const Ghosts& ghosts, std::vector<Index> weights) {
  struct Arc {
    Index from;
    Index to;
  };
  std::vector<Arc> mirrored;  // As names.
  rows.for_each([&](Index row, Index col, auto) {
    if (col >= rows.size) mirrored.push_back({ghosts.name_of(col), ghosts.name_of(row)});
  });
  const auto owner = [&](Route::Item arc) { return ghosts.owner_of(mirrored[arc].from); };
  mirrored = Route(ghosts.runtime(), std::ssize(mirrored), owner).send([&](Route::Item arc) {
    return mirrored[arc];
  });
  Lists<Index> with_repeats = group<Index>(rows.size, [&](auto add) {
    rows.for_each([&](Index row, Index col, auto) {
      if (col != row) add(row, ghosts.name_of(col));
      if (col != row && col < rows.size) add(col, ghosts.name_of(row));
    });
    for (const auto [from, to] : mirrored) add(from - ghosts.first(), to);
  });
  WeightedGraph own{{}, std::move(weights)};
  for (Index vertex = 0; vertex < rows.size; ++vertex) {
    const std::span<Index> list = with_repeats[vertex];
    std::ranges::sort(list);
    own.neighbours.add_list({list.begin(), std::ranges::unique(list).begin()});
  }
  Ghosts around(ghosts.runtime(), rows.size, own.neighbours.items);
  return {std::move(around), std::move(own), std::vector<int>(rows.size, none)};
}

}  // namespace

GraphOfRows spread_graph_of(const Pattern& rows, const Ghosts& ghosts) {
  Runtime& runtime = ghosts.runtime();
  std::vector<Index> vertex_of_row(rows.size);
  std::vector<Index> weights;
  for (Index row = 0; row < rows.size; ++row) {
    if (row == 0 || rows.row(row).empty() || !std::ranges::equal(rows.row(row), rows.row(row - 1)))
      weights.push_back(0);
    ++weights.back();
    vertex_of_row[row] = static_cast<Index>(weights.size() - 1);
  }
  const auto count = static_cast<Index>(weights.size());
  const std::vector<Index> bounds = bounds_over_ranks(runtime, count);
  if (bounds.back() == ghosts.total())
    return {symmetric_graph(rows, ghosts, std::move(weights)), std::move(vertex_of_row)};

  std::vector<Index> names = vertex_of_row;
  for (Index& name : names) name += bounds[runtime.rank()];
  ghosts.fill(names);
  Lists<Index> merged;
  for (Index row = 0; row < rows.size; row += weights[vertex_of_row[row]]) {
    Index last = none;
    for (const Index col : rows.row(row)) {
      if (std::exchange(last, names[col]) != names[col]) merged.items.push_back(last);
    }
    merged.end_list();
  }
  const Ghosts of_merged(runtime, count, merged.items);
  return {symmetric_graph(Pattern(merged), of_merged, std::move(weights)),
          std::move(vertex_of_row)};
}

void keep_edges_within_parts(SpreadGraph& graph) {
  std::vector<int> parts = graph.part;
  graph.ghosts.fill(parts);
  Lists<Index> kept;
  for (Index vertex = 0; vertex < graph.own.size(); ++vertex) {
    for (const Index other : graph.own.neighbours[vertex]) {
      if (parts[vertex] != none && parts[other] == parts[vertex]) kept.items.push_back(other);
    }
    kept.end_list();
  }
  graph.own.neighbours = std::move(kept);
}

Coarsening coarsen(const SpreadGraph& fine, const std::vector<std::int64_t>& heaviest,
                   std::uint64_t seed) {
  struct Member {
    Index coarse;
    Index weight;
    Index degree;
    int part;
  };
  Runtime& runtime = fine.runtime();
  const CoarseNames names = name_pairs(fine, Pairing(fine, heaviest, seed).run());
  const Lists<Index>& lists = fine.own.neighbours;
  Route route(runtime, fine.own.size(), [&](Route::Item vertex) {
    return place_in(names.bounds, names.of_vertex[vertex] + 1) - 1;
  });
  const std::vector<Member> members = route.open([&](Index vertex) {
    return Member{names.of_vertex[vertex], fine.own.weights[vertex],
                  static_cast<Index>(lists[vertex].size()), fine.part[vertex]};
  });
  const std::vector<Edge> edges = route.send_lists<Edge>([&](Index vertex, std::vector<Edge>& out) {
    for (auto at = lists.starts[vertex]; at < lists.starts[vertex + 1]; ++at)
      out.push_back({names.of_vertex[lists.items[at]], fine.edge_weight(at)});
  });

  const Index first = names.bounds[runtime.rank()];
  const Index count = names.bounds[runtime.rank() + 1] - first;
  WeightedGraph own{{}, std::vector<Index>(count)};
  std::vector<int> parts(count);
  std::vector<Index> of_arrival;
  of_arrival.reserve(members.size());
  for (const Member& member : members) {
    own.weights[of_arrival.emplace_back(member.coarse - first)] += member.weight;
    parts[of_arrival.back()] = member.part;
  }
  Lists<Edge> with_repeats = group<Edge>(count, [&](auto add) {
    auto edge = edges.begin();
    for (const Member& member : members) {
      for (const auto end = edge + member.degree; edge != end; ++edge) {
        if (edge->to != member.coarse) add(member.coarse - first, *edge);
      }
    }
  });
  for (Index vertex = 0; vertex < count; ++vertex) {
    std::ranges::sort(with_repeats[vertex], {}, &Edge::to);
    Index last = none;
    for (const auto [to, weight] : with_repeats[vertex]) {
      if (std::exchange(last, to) != to) {
        own.neighbours.items.push_back(to);
        own.edge_weights.push_back(0);
      }
      own.edge_weights.back() += weight;
    }
    own.neighbours.end_list();
  }
  Ghosts ghosts(runtime, count, own.neighbours.items);
  return {{std::move(ghosts), std::move(own), std::move(parts)},
          std::move(route),
          std::move(of_arrival)};
}

std::vector<Side> Coarsening::project(const std::vector<Side>& sides, Index finer_size) const {
  std::vector<Side> answers(of_arrival.size());
  std::ranges::transform(of_arrival, answers.begin(), [&](Index coarse) { return sides[coarse]; });
  std::vector<Side> finer(finer_size, left);
  from_finer.reply(std::move(answers), 1,
                   [&](Route::Item vertex, const Side* side) { finer[vertex] = *side; });
  return finer;
}

}  // namespace convoy::solver
