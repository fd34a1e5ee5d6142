// Orders the unknowns for little fill.
#pragma once

#include "common/pattern.hpp"
#include "convoy/solver.hpp"
#include "ordering/elimination.hpp"

namespace convoy::solver {

/// The pattern of B + Bᵀ, where B is the matrix with each row moved to `col_of_row`.
Adjacency symmetric_pattern(const Pattern& pattern, const std::vector<Index>& col_of_row);

struct OrderRequest {
  Ordering ordering = Ordering::automatic;
  std::span<const Index> given = {};
  /// As in Pivoting.
  std::span<const Index> partner = {};
  std::span<const Index> leader = {};
  /// These come last, in this order, as a front each.
  std::span<const Index> postponed = {};
  std::span<const Index> kept = {};
  Runtime* runtime = nullptr;
  bool is_symmetric = false;
  /// AMD's order, where it is known. Nothing may then be paired or come last.
  std::span<const Index> amd_order = {};
};

struct OrderedPattern {
  Elimination elimination;
  Ordering ordering;
};

OrderedPattern order_pattern(const Adjacency& graph, const OrderRequest& request);

}  // namespace convoy::solver
