#include "ordering/minimum_degree.hpp"

#include <amd.h>
#include <camd.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <new>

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

}  // namespace

/// `amd_order` would first check the graph and make it symmetric, in up to a third of its time.
CountedOrder order_and_count(const Adjacency& graph) {
  if (graph.items.empty()) return {identity(graph.size())};  // AMD takes no empty array.
  const int size = graph.size();
  const auto edges = static_cast<int>(graph.items.size());
  const int room = edges + edges / 5 + size;
  const auto work = std::make_unique_for_overwrite<int[]>(8L * size + room);
  const auto array = [&](long number) { return work.get() + number * size; };
  int* const starts = array(0);
  int* const lengths = array(1);
  int* const neighbours = array(8);
  for (Index vertex = 0; vertex < size; ++vertex) {
    starts[vertex] = static_cast<int>(graph.starts[vertex]);
    lengths[vertex] = static_cast<int>(graph[vertex].size());
  }
  std::ranges::copy(graph.items, neighbours);
  std::vector<Index> order(size);
  double counts[AMD_INFO];
  amd_2(size, starts, neighbours, lengths, room, edges, array(2), array(3), order.data(), array(4),
        array(5), array(6), array(7), nullptr, counts);
  return {std::move(order), counts[AMD_LNZ], counts[AMD_NDIV] + 2 * counts[AMD_NMULTSUBS_LU]};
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
