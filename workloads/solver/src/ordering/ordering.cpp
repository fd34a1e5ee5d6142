#include "ordering/ordering.hpp"

#include <algorithm>
#include <memory>
#include <optional>

#include "ordering/dissection.hpp"
#include "ordering/grid_shape.hpp"
#include "ordering/metis.hpp"
#include "ordering/minimum_degree.hpp"

namespace convoy::solver {
namespace {

/// Dissection takes as long as some 20,000 flops an edge, and factors are often made more than
/// once.
constexpr double flops_per_edge_worth_dissection = 4000;

/// `add_edges(add)` calls `add(a, b)` for each edge in both directions, perhaps more than once.
template <class AddEdges>
Adjacency graph_of(Index size, AddEdges add_edges) {
  const Adjacency with_repeats = group<Index>(size, add_edges);
  // Transposing sorts the lists, which spares AMD a copy.
  return group<Index>(size, [&](auto add) {
    std::vector<Index> last_added(size, none);
    for (Index vertex = 0; vertex < size; ++vertex) {
      for (const Index other : with_repeats[vertex]) {
        if (std::exchange(last_added[other], vertex) != vertex) add(other, vertex);
      }
    }
  });
}

/// Most patterns are their own transposes, which one pass shows.
std::optional<Adjacency> graph_if_symmetric(const Pattern& pattern) {
  std::vector<std::uint32_t> mirrors(pattern.row_starts.begin(), pattern.row_starts.end());
  Adjacency graph;
  graph.starts.resize(pattern.size + 1UL);
  graph.items.resize(pattern.columns.size());
  Index* next = graph.items.data();
  for (Index row = 0; row < pattern.size; ++row) {
    for (const Index col : pattern.row(row)) {
      const std::uint32_t mirror = mirrors[col]++;
      if (mirror == pattern.row_starts[col + 1] || pattern.columns[mirror] != row)
        return std::nullopt;
      *next = col;
      next += col != row ? 1 : 0;
    }
    graph.starts[row + 1] = next - graph.items.data();
  }
  graph.items.resize(graph.starts.back());
  return graph;
}

/// What is free to be ordered: a pair is one vertex, and the last fronts are left out.
class Quotient {
 public:
  Quotient(const Adjacency& whole, const OrderRequest& request)
      : whole_(whole), request_(request), class_of_(whole.size()) {
    for (const auto last : {request.postponed, request.kept}) {
      for (const Index vertex : last) class_of_[vertex] = none;
    }
    for (Index vertex = 0; vertex < whole.size(); ++vertex) {
      if (class_of_[vertex] == none) continue;
      const Index other = partner(vertex);
      const bool is_second = other != none && other < vertex;
      class_of_[vertex] = is_second ? class_of_[other] : static_cast<Index>(first_.size());
      if (!is_second) first_.push_back(vertex);
    }
  }

  /// Nothing where it is the whole graph.
  std::optional<Adjacency> graph() const {
    if (std::ssize(first_) == whole_.size()) return std::nullopt;
    return graph_of(static_cast<Index>(first_.size()), [&](auto add) {
      for (Index vertex = 0; vertex < whole_.size(); ++vertex) {
        const Index own = class_of_[vertex];
        for (const Index other : whole_[vertex]) {
          if (own != none && class_of_[other] != none && class_of_[other] != own)
            add(own, class_of_[other]);
        }
      }
    });
  }

  std::vector<Index> weights() const {
    std::vector<Index> members(first_.size());
    std::ranges::transform(first_, members.begin(),
                           [&](Index vertex) { return partner(vertex) == none ? 1 : 2; });
    return members;
  }

  /// A pair goes where its later member was.
  std::vector<Index> follow(std::span<const Index> given) const {
    std::vector<Index> missing = weights();
    std::vector<Index> order;
    for (const Index vertex : given) {
      const Index own = class_of_[vertex];
      if (own != none && --missing[own] == 0) order.push_back(own);
    }
    return order;
  }

  Elimination expand(const std::vector<Index>& classes) const {
    std::vector<Index> order;
    std::vector<Link> links;
    order.reserve(whole_.size());
    links.reserve(whole_.size());
    const auto add = [&](Index vertex, Link link) {
      order.push_back(vertex);
      links.push_back(link);
    };
    std::vector<bool> has_come(whole_.size());
    std::vector<Index> follower(request_.leader.size(), none);
    for (const Index own : classes) {
      const Index vertex = first_[own];
      has_come[vertex] = true;
      if (const Index leader = follower.empty() ? none : request_.leader[vertex];
          leader != none && !has_come[leader]) {
        follower[leader] = vertex;
        continue;
      }
      add(vertex, Link::free);
      if (partner(vertex) != none) add(partner(vertex), Link::same_front);
      if (!follower.empty() && follower[vertex] != none) add(follower[vertex], Link::same_front);
    }
    for (const auto last : {request_.postponed, request_.kept}) {
      for (const Index vertex : last)
        add(vertex, vertex == last.front() ? Link::closed_front : Link::same_front);
    }
    return eliminate(whole_, order, links);
  }

 private:
  Index partner(Index vertex) const {
    return request_.partner.empty() ? none : request_.partner[vertex];
  }

  const Adjacency& whole_;
  const OrderRequest& request_;
  std::vector<Index> class_of_;
  std::vector<Index> first_;
};

std::vector<Index> amd_order_of(const Adjacency& graph, const OrderRequest& request) {
  if (request.amd_order.empty()) return order_by_minimum_degree(graph);
  return {request.amd_order.begin(), request.amd_order.end()};
}

OrderedPattern order_by_the_better(const Quotient& quotient, const Adjacency& graph,
                                   const OrderRequest& request) {
  const auto edges = static_cast<double>(graph.items.size());
  Elimination by_amd;
  bool is_wanted = false;
  const std::function<bool()> try_amd = [&] {
    by_amd = quotient.expand(amd_order_of(graph, request));
    return is_wanted = edges > 0 && by_amd.lu_flops() / (request.is_symmetric ? 2 : 1) >
                                        flops_per_edge_worth_dissection * edges;
  };
  // The first separator keeps only one core busy, so it starts before it is known to be wanted.
  const bool starts_early = edges > 3e5;
  std::vector<Index> dissected;
  if (starts_early || try_amd()) {
    dissected = order_by_dissection(graph, quotient.weights(), request.runtime,
                                    starts_early ? try_amd : nullptr);
  }
  if (is_wanted) {
    Elimination by_dissection = quotient.expand(dissected);
    if (by_dissection.lu_flops() < by_amd.lu_flops())
      return {std::move(by_dissection), Ordering::dissection};
  }
  return {std::move(by_amd), Ordering::amd};
}

}  // namespace

Adjacency symmetric_pattern(const Pattern& pattern, const std::vector<Index>& col_of_row) {
  if (std::ranges::is_sorted(col_of_row)) {
    if (std::optional<Adjacency> graph = graph_if_symmetric(pattern)) return *std::move(graph);
  }
  const std::vector<Index> row_of_col = inverse(col_of_row);
  const auto row_at = [&](Index vertex) { return pattern.row(row_of_col[vertex]); };
  Adjacency transposed = group<Index>(pattern.size, [&](auto add) {
    for (Index vertex = 0; vertex < pattern.size; ++vertex) {
      for (const Index col : row_at(vertex)) add(col, vertex);
    }
  });
  Adjacency graph;
  graph.starts.resize(pattern.size + 1UL);
  const auto both = std::make_unique_for_overwrite<Index[]>(2 * pattern.columns.size());
  Index* next = both.get();
  for (Index vertex = 0; vertex < pattern.size; ++vertex) {
    next = std::remove(next, std::ranges::set_union(row_at(vertex), transposed[vertex], next).out,
                       vertex);
    graph.starts[vertex + 1] = next - both.get();
  }
  graph.items.assign(both.get(), next);
  return graph;
}

OrderedPattern order_pattern(const Adjacency& graph, const OrderRequest& request) {
  const Quotient quotient(graph, request);
  const auto result = [&](const std::vector<Index>& order) {
    return OrderedPattern{quotient.expand(order), request.ordering};
  };
  if (request.ordering == Ordering::given) return result(quotient.follow(request.given));
  const std::optional<Adjacency> smaller = quotient.graph();
  const Adjacency& free = smaller ? *smaller : graph;
  if ((request.ordering == Ordering::automatic || request.ordering == Ordering::dissection) &&
      is_plain_grid(free)) {
    return {quotient.expand(order_grid(free, quotient.weights(), request.runtime)),
            Ordering::dissection};
  }
  switch (request.ordering) {
    case Ordering::amd: return result(amd_order_of(free, request));
    case Ordering::dissection:
      return result(order_by_dissection(free, quotient.weights(), request.runtime));
    case Ordering::metis: return result(order_by_metis(free));
    default: return order_by_the_better(quotient, free, request);
  }
}

}  // namespace convoy::solver
