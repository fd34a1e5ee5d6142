#include "minimum_degree.hpp"

#include <amd.h>
#include <camd.h>

#include <algorithm>
#include <limits>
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

std::vector<Index> order_by_minimum_degree(const Adjacency& graph) {
  if (graph.items.empty()) return identity(graph.size());  // AMD takes no empty array.
  if (fits_int(graph)) {
    const std::vector<int> starts(graph.starts.begin(), graph.starts.end());
    std::vector<Index> order(graph.size());
    check(
        amd_order(graph.size(), starts.data(), graph.items.data(), order.data(), nullptr, nullptr));
    return order;
  }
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
