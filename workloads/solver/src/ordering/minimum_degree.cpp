#include "ordering/minimum_degree.hpp"

#include <amd.h>
#include <camd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <new>
#include <utility>

#include "convoy/error.hpp"

namespace convoy::solver {
namespace {

void check(std::int64_t status) {
  if (status == AMD_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status < 0) throw Error("AMD refused the matrix's pattern");
}

/// AMD's workspace is a few times the graph.
bool fits_int(const Adjacency& graph) {
  return 2 * std::ssize(graph.items) + 10L * graph.size() < std::numeric_limits<int>::max();
}

/// Takes out the vertices whose neighbours are all joined already. They make no fill, so no order
/// does better, and AMD is slow on them where they hang on vertices of high degree, as in a
/// circuit.
class Peeler {
 public:
  Peeler(const Adjacency& graph, CountedOrder& result)
      : graph_(graph), result_(result), degrees_(graph.size()) {
    for (Index vertex = 0; vertex < graph.size(); ++vertex)
      degrees_[vertex] = static_cast<Index>(graph[vertex].size());
  }

  /// Returns each vertex's neighbours that are left, or none for one that is gone.
  std::vector<Index> run() && {
    // A sample shows whether there are enough to pay for the search.
    constexpr Index samples = 64;
    Index found = 0;
    for (std::int64_t sample = 0; sample < samples; ++sample)
      found += is_simplicial(static_cast<Index>((sample * 2654435761U) % graph_.size())) ? 1 : 0;
    for (Index vertex = 0; found >= samples / 8 && vertex < graph_.size(); ++vertex) {
      // Those that it has passed get another look when they lose a neighbour.
      for (waiting_.push_back(vertex); !waiting_.empty();) {
        const Index next = waiting_.back();
        waiting_.pop_back();
        if (is_simplicial(next)) remove(next, vertex);
      }
    }
    return std::move(degrees_);
  }

 private:
  static constexpr Index max_degree = 8;
  static constexpr std::size_t max_list = 32;

  bool is_simplicial(Index vertex) {
    const Index degree = degrees_[vertex];
    if (degree == none || degree > max_degree || graph_[vertex].size() > max_list) return false;
    Index count = 0;
    for (const Index other : graph_[vertex]) {
      if (degrees_[other] == none) continue;
      if (degrees_[other] < degree) return false;
      neighbours_[count++] = other;
    }
    for (Index first = 0; first + 1 < degree; ++first) {
      for (Index second = first + 1; second < degree; ++second) {
        if (!are_joined(neighbours_[first], neighbours_[second])) return false;
      }
    }
    return true;
  }

  bool are_joined(Index a, Index b) const {
    if (graph_[a].size() > graph_[b].size()) std::swap(a, b);
    const Index* at = graph_[a].data();
    for (std::size_t left = graph_[a].size(); left > 1; left -= left / 2)
      at += at[left / 2] <= b ? left / 2 : 0;
    return *at == b;
  }

  void remove(Index vertex, Index passed) {
    const Index degree = std::exchange(degrees_[vertex], none);
    result_.order.push_back(vertex);
    result_.below += degree;
    result_.lu_flops += degree * (2.0 * degree + 1);
    for (const Index other : std::span(neighbours_).first(degree)) {
      if (--degrees_[other] <= max_degree && other <= passed) waiting_.push_back(other);
    }
  }

  const Adjacency& graph_;
  CountedOrder& result_;
  std::vector<Index> degrees_;
  std::vector<Index> waiting_;
  std::array<Index, max_degree> neighbours_{};  // Of the last that was looked at.
};

/// Of the vertices that are left. `amd_order` would first check the graph and make it symmetric, in
/// up to a third of its time.
void add_by_amd(const Adjacency& graph, std::vector<Index> degrees, CountedOrder& result) {
  const int size = graph.size() - static_cast<int>(result.order.size());
  if (size == 0) return;
  const auto max_edges = static_cast<int>(graph.items.size());
  const int room = max_edges + max_edges / 5 + size;
  const auto work = std::make_unique_for_overwrite<int[]>(10L * size + room + 1);
  const auto array = [&](long number) { return work.get() + number * size; };
  int* const starts = array(0);
  int* const lengths = array(1);
  int* const vertices = array(8);
  int* const order = array(9);
  int* const neighbours = array(10);
  std::vector<Index>& renamed = degrees;
  int edges = 0;
  for (Index vertex = 0, next = 0; vertex < graph.size(); ++vertex) {
    if (degrees[vertex] == none) continue;
    starts[next] = edges;
    edges += lengths[next] = degrees[vertex];
    vertices[next] = vertex;
    renamed[vertex] = next++;
  }
  if (size == graph.size()) {
    std::ranges::copy(graph.items, neighbours);
  } else {
    int* next = neighbours;
    for (const Index vertex : std::span(vertices, size)) {
      for (const Index other : graph[vertex]) {
        *next = renamed[other];
        next += renamed[other] != none ? 1 : 0;
      }
    }
  }
  double counts[AMD_INFO];
  amd_2(size, starts, neighbours, lengths, room, edges, array(2), array(3), order, array(4),
        array(5), array(6), array(7), nullptr, counts);
  for (const int at : std::span(order, size)) result.order.push_back(vertices[at]);
  result.below += counts[AMD_LNZ];
  result.lu_flops += counts[AMD_NDIV] + 2 * counts[AMD_NMULTSUBS_LU];
}

}  // namespace

CountedOrder order_and_count(const Adjacency& graph) {
  if (graph.items.empty()) return {identity(graph.size())};
  CountedOrder result;
  result.order.reserve(graph.size());
  add_by_amd(graph, Peeler(graph, result).run(), result);
  return result;
}

std::vector<Index> order_by_minimum_degree(const Adjacency& graph) {
  if (graph.items.empty() || fits_int(graph)) return order_and_count(graph).order;
  const std::vector<SuiteSparse_long> neighbours(graph.items.begin(), graph.items.end());
  std::vector<SuiteSparse_long> order(graph.size());
  check(amd_l_order(graph.size(), graph.starts.data(), neighbours.data(), order.data(), nullptr,
                    nullptr));
  return {order.begin(), order.end()};
}

std::vector<Index> order_first_by_minimum_degree(const Adjacency& graph, Index count) {
  if (graph.items.empty() || !fits_int(graph)) return identity(count);
  const std::vector<int> starts(graph.starts.begin(), graph.starts.end());
  std::vector<int> turn(graph.size(), 1);
  std::fill_n(turn.begin(), count, 0);
  std::vector<Index> order(graph.size());
  check(camd_order(graph.size(), starts.data(), graph.items.data(), order.data(), nullptr, nullptr,
                   turn.data()));
  // It puts vertices of very high degree last, whatever their turn.
  std::erase_if(order, [count](Index vertex) { return vertex >= count; });
  return order;
}

}  // namespace convoy::solver
