// A graph of which each rank has some vertices, in parts that are all being cut at once.
#pragma once

#include "common/ghosts.hpp"
#include "common/pattern.hpp"
#include "ordering/separator.hpp"

namespace convoy::solver {

/// What takes one is collective.
struct SpreadGraph {
  Ghosts ghosts;
  /// This rank's vertices. Their neighbours are indices, and are in their own part.
  WeightedGraph own;
  /// By vertex: the rank that leads its part, which also names the part; or none.
  std::vector<int> part;

  Runtime& runtime() const { return ghosts.runtime(); }
  Index edge_weight(std::int64_t at) const {
    return own.edge_weights.empty() ? 1 : own.edge_weights[at];
  }

  /// For each part, the fold over all its vertices of `value_of(vertex)`, which is not negative.
  template <class ValueOf>
  std::vector<std::int64_t> by_part(Reduction how, ValueOf value_of) const {
    std::vector<std::int64_t> folds(runtime().ranks());
    for (Index vertex = 0; vertex < own.size(); ++vertex) {
      if (part[vertex] == none) continue;
      const std::int64_t value = value_of(vertex);
      std::int64_t& fold = folds[part[vertex]];
      fold = how == Reduction::sum ? fold + value : std::max(fold, value);
    }
    return reduce_over_ranks(runtime(), std::move(folds), how);
  }
};

/// A run of a rank's rows with the same columns, such as those of one mesh point, is one vertex.
struct GraphOfRows {
  SpreadGraph graph;
  std::vector<Index> vertex_of_row;
};

/// Of A + Aᵀ, from each rank's rows of A, whose columns are indices. It has no parts yet.
GraphOfRows spread_graph_of(const Pattern& rows, const Ghosts& ghosts);

/// Drops the edges that are not within a part.
void keep_edges_within_parts(SpreadGraph& graph);

/// Well mixed, and under 2³¹.
inline std::int64_t scrambled(std::uint64_t number, std::uint64_t seed) {
  number = (number + 1 + (seed << 48U)) * 0x9e3779b97f4a7c15ULL;
  return static_cast<std::int64_t>((number ^ (number >> 31U)) * 0xbf58476d1ce4e5b9ULL >> 33U);
}

/// A graph in which pairs of neighbours are one vertex.
struct Coarsening {
  SpreadGraph graph;
  Route from_finer;
  std::vector<Index> of_arrival;

  /// For the finer graph's own vertices.
  std::vector<Side> project(const std::vector<Side>& sides, Index finer_size) const;
};

/// `heaviest` is, by part, the most that a pair may weigh.
Coarsening coarsen(const SpreadGraph& fine, const std::vector<std::int64_t>& heaviest,
                   std::uint64_t seed);

}  // namespace convoy::solver
