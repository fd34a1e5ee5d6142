#include "ordering/spread_dissection.hpp"

#include <cmath>
#include <utility>

#include "ordering/spread_separator.hpp"

namespace convoy::solver {
namespace {

/// A lopsided cut costs ranks more than it costs one: the busiest sets the time and the memory.
constexpr double strictness = 2;

/// Vertices stay on their ranks throughout, so a level's work is as even as the rows are.
class SpreadDissector {
 public:
  SpreadDissector(GraphOfRows of_rows, Index all_rows)
      : runtime_(of_rows.graph.runtime()),
        all_rows_(all_rows),
        graph_(std::move(of_rows.graph)),
        vertex_of_row_(std::move(of_rows.vertex_of_row)),
        front_of_(graph_.own.size(), none) {}

  SpreadDissection run(const Ghosts& ghosts, std::span<const Tie> ties) {
    start();
    for (std::uint64_t level = 0; !parts_.empty(); ++level) cut_parts(level);
    std::vector<Index> front_of_row(vertex_of_row_.size());
    std::ranges::transform(vertex_of_row_, front_of_row.begin(),
                           [&](Index vertex) { return front_of_[vertex]; });
    // Of two neighbours' fronts one is at or above the other, and so was made no later.
    std::vector<bool> follows(front_of_row.size());
    ghosts.fill(front_of_row);
    for (const auto [follower, leader] : ties) {
      front_of_row[follower] = std::min(front_of_row[follower], front_of_row[leader]);
      follows[follower] = true;
    }
    return labelled(front_of_row, follows);
  }

 private:
  /// Vertices that are still to be cut, and the ranks that will have them.
  struct Part {
    Index parent;
    int first_rank;
    int ranks;

    int leader() const { return first_rank + ranks / 2; }
  };

  /// Where a vertex goes: into a front, or else into a part.
  struct Home {
    Index front = none;
    int part = none;
  };

  Home add_front(SharedFront::Kind kind, Part part) {
    std::vector<int> ranks(part.ranks);
    std::iota(ranks.begin(), ranks.end(), part.first_rank);
    fronts_.push_back({kind, part.parent, std::move(ranks)});
    return {.front = static_cast<Index>(fronts_.size() - 1)};
  }

  Home add_part(Part part) {
    if (part.ranks == 1) return add_front(SharedFront::domain, part);
    return {.part = parts_.emplace_back(part).leader()};
  }

  void move(Index vertex, Home home) {
    front_of_[vertex] = home.front;
    graph_.part[vertex] = home.part;
  }

  /// Vertices with very many neighbours belong in the root, and would spoil every cut.
  void start() {
    std::vector<Index> weights = graph_.own.weights;
    if (graph_.ghosts.total() < all_rows_) graph_.ghosts.fill(weights);
    weights.resize(graph_.ghosts.size(), 1);
    const auto is_dense = [&, limit = 100 + 10 * std::sqrt(all_rows_)](Index vertex) {
      double degree = weights[vertex] - 1;
      for (const Index other : graph_.own.neighbours[vertex]) degree += weights[other];
      return degree > limit;
    };
    const std::int64_t own_dense = std::ranges::count_if(identity(graph_.own.size()), is_dense);
    Home root;
    if (reduce_over_ranks(runtime_, own_dense) > 0)
      root = add_front(SharedFront::tiled, {none, 0, runtime_.ranks()});
    const Home rest = add_part({root.front, 0, runtime_.ranks()});
    for (Index vertex = 0; vertex < graph_.own.size(); ++vertex)
      move(vertex, is_dense(vertex) ? root : rest);
  }

  /// By Side. The ranks are split as the vertices were.
  std::array<Home, 3> split(Part part, const std::array<std::int64_t, 3>& weights) {
    if (weights[left] == 0 || weights[right] == 0) {
      const Home all = add_part({part.parent, part.leader(), 1});
      return {all, all, all};
    }
    const Home middle = add_front(SharedFront::tiled, part);
    const double share =
        static_cast<double>(weights[left]) / static_cast<double>(weights[left] + weights[right]);
    const int ranks =
        std::clamp(static_cast<int>(std::lround(share * part.ranks)), 1, part.ranks - 1);
    return {add_part({middle.front, part.first_rank, ranks}),
            add_part({middle.front, part.first_rank + ranks, part.ranks - ranks}), middle};
  }

  void cut_parts(std::uint64_t level) {
    keep_edges_within_parts(graph_);
    std::vector<Balance> balances(runtime_.ranks());
    for (const Part& part : parts_) {
      const int half = part.ranks / 2;
      balances[part.leader()] = Balance(1.0 * half / part.ranks, strictness);
    }
    const SpreadCuts cuts = find_spread_separators(graph_, balances, 100 * level);
    std::vector<std::array<Home, 3>> homes(runtime_.ranks());
    for (const Part& part : std::exchange(parts_, {}))
      homes[part.leader()] = split(part, cuts.weights[part.leader()]);
    for (Index vertex = 0; vertex < graph_.own.size(); ++vertex) {
      if (graph_.part[vertex] != none) move(vertex, homes[graph_.part[vertex]][cuts.sides[vertex]]);
    }
  }

  /// The fronts were made from the root down, and are now turned round. In each, the
  /// followers are counted apart, and come last.
  SpreadDissection labelled(const std::vector<Index>& front_of_row,
                            const std::vector<bool>& follows) {
    const auto turned = [&](Index front) {
      return front == none ? none : static_cast<Index>(fronts_.size()) - 1 - front;
    };
    std::ranges::reverse(fronts_);
    const auto group_of = [&](std::size_t row) {
      return 2 * turned(front_of_row[row]) + (follows[row] ? 1 : 0);
    };
    std::vector<Index> counts(2 * fronts_.size());
    for (std::size_t row = 0; row < follows.size(); ++row) ++counts[group_of(row)];
    std::vector<Index> next = sum_over_earlier_ranks(runtime_, counts);
    counts = reduce_over_ranks(runtime_, std::move(counts));
    Index first = 0;
    for (std::size_t index = 0; index < fronts_.size(); ++index) {
      SharedFront& front = fronts_[index];
      front.parent = turned(front.parent);
      front.first = first;
      for (const std::size_t group : {2 * index, 2 * index + 1})
        next[group] += std::exchange(first, first + counts[group]);
      front.unknowns = first - front.first;
    }
    std::vector<Index> labels(follows.size());
    for (std::size_t row = 0; row < labels.size(); ++row) labels[row] = next[group_of(row)]++;
    return {std::move(fronts_), std::move(labels)};
  }

  Runtime& runtime_;
  Index all_rows_;
  SpreadGraph graph_;
  std::vector<Index> vertex_of_row_;
  std::vector<Index> front_of_;  // By vertex.
  std::vector<SharedFront> fronts_;
  std::vector<Part> parts_;
};

}  // namespace

SpreadDissection dissect_over_ranks(const Pattern& rows, const Ghosts& ghosts,
                                    std::span<const Tie> ties) {
  return SpreadDissector(spread_graph_of(rows, ghosts), ghosts.total()).run(ghosts, ties);
}

}  // namespace convoy::solver
