#include "ordering.hpp"

#include <amd.h>
#include <metis.h>

#include <algorithm>
#include <limits>
#include <new>

namespace convoy::solver {
namespace {

/// METIS takes as long as some 30,000 flops an edge, and factors are often made more than once.
constexpr double flops_per_edge_worth_metis = 3000;

std::vector<Index> order_by_amd(const Adjacency& graph) {
  static_assert(sizeof(SuiteSparse_long) == sizeof(std::int64_t));
  const std::vector<SuiteSparse_long> neighbours(graph.items.begin(), graph.items.end());
  std::vector<SuiteSparse_long> order(graph.size());
  const auto status = amd_l_order(graph.size(), graph.starts.data(), neighbours.data(),
                                  order.data(), nullptr, nullptr);
  if (status == AMD_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status == AMD_INVALID) throw Error("AMD refused the matrix's pattern");
  return {order.begin(), order.end()};
}

bool fits_metis(const Adjacency& graph) {
  return std::ssize(graph.items) < std::numeric_limits<idx_t>::max();
}

std::vector<Index> order_by_metis(const Adjacency& graph) {
  if (!fits_metis(graph)) throw InputError("the matrix has too many entries for METIS; use AMD");
  idx_t size = graph.size();
  std::vector<idx_t> starts(graph.starts.begin(), graph.starts.end());
  std::vector<idx_t> neighbours(graph.items.begin(), graph.items.end());
  std::vector<idx_t> order(size);
  std::vector<idx_t> place(size);
  const int status = METIS_NodeND(&size, starts.data(), neighbours.data(), nullptr, nullptr,
                                  order.data(), place.data());
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK) throw Error("METIS failed to order the matrix");
  return {order.begin(), order.end()};
}

}  // namespace

Adjacency symmetric_pattern(const CsrMatrix<double>& matrix, const std::vector<Index>& col_of_row) {
  const Adjacency with_repeats = group<Index>(matrix.rows, [&](auto add) {
    for (Index row = 0; row < matrix.rows; ++row) {
      for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
        if (matrix.columns[at] == col_of_row[row]) continue;
        add(col_of_row[row], matrix.columns[at]);
        add(matrix.columns[at], col_of_row[row]);
      }
    }
  });
  // Transposing sorts the lists, which spares AMD a copy.
  return group<Index>(matrix.rows, [&](auto add) {
    std::vector<Index> last_added(matrix.rows, none);
    for (Index vertex = 0; vertex < matrix.rows; ++vertex) {
      for (const Index other : with_repeats[vertex]) {
        if (std::exchange(last_added[other], vertex) != vertex) add(other, vertex);
      }
    }
  });
}

OrderedPattern order_pattern(const Adjacency& graph, Ordering wanted) {
  if (graph.items.empty()) {  // Neither library takes an empty array.
    std::vector<Index> natural(graph.size());
    std::iota(natural.begin(), natural.end(), 0);
    return {eliminate(graph, natural), wanted == Ordering::metis ? wanted : Ordering::amd};
  }
  if (wanted == Ordering::metis) return {eliminate(graph, order_by_metis(graph)), wanted};

  Elimination by_amd = eliminate(graph, order_by_amd(graph));
  if (wanted == Ordering::automatic && fits_metis(graph) &&
      by_amd.lu_flops() > flops_per_edge_worth_metis * static_cast<double>(graph.items.size())) {
    Elimination by_metis = eliminate(graph, order_by_metis(graph));
    if (by_metis.lu_flops() < by_amd.lu_flops()) return {std::move(by_metis), Ordering::metis};
  }
  return {std::move(by_amd), Ordering::amd};
}

}  // namespace convoy::solver
