// The analysis on several ranks, of which each holds what concerns it.
#pragma once

#include "common/row_share.hpp"
#include "symbolic/summary.hpp"
#include "symbolic/tiled_front.hpp"

namespace convoy::solver {

/// Takes a vector's elements from their rows to the ranks that have their pivots, and back.
struct VectorRoute {
  Route route;
  /// Of each that arrives. A rank's own slots are those of its domains, less the outlets, and then
  /// those of its diagonal tiles.
  std::vector<Index> own_slots;
};

/// A slot is a label. `row_at` and `col_at` are there only where each rank has the whole matrix.
struct RankAnalysis : Slots {
  /// Those rows of the matrix that it holds whose entries and vectors this rank sends.
  Range own_rows;
  std::vector<Index> own_col_labels;  // In step with those.

  std::vector<SharedFront> fronts;
  SharedTiling tiling;
  /// Of this rank's domains. Its `sources` count the entries that arrive by `to_fronts`.
  Analysis own;
  /// By outlet: its domain, and its node.
  std::vector<Index> outlet_domains;
  std::vector<Index> outlet_nodes;
  std::vector<Index> label_at;  // By own slot.

  /// An entry goes to its domain, or to its front's leader, which knows the tile's owner.
  Route to_fronts;
  Route to_tiles;
  /// By piece of the shared factors, and then an empty list: where the entries go in it.
  Lists<Index> tile_places;
  /// In step with those: each entry among the ones that arrive by `to_tiles`.
  std::vector<std::uint32_t> tile_sources;

  VectorRoute by_rows;
  VectorRoute by_cols;

  FactorSizes own_sizes;
  FactorSizes all_sizes;
};

/// Collective. Shared fronts are tiled alike on all ranks, and so for a GPU if any rank has one.
Tuning common_tuning(Runtime& runtime);

/// Collective. Each rank has the whole matrix and its fronts, and then keeps its share.
std::unique_ptr<RankAnalysis> analyze_whole_on_ranks(Runtime& runtime, const Pattern& pattern,
                                                     const Pivoting& pivoting, Form form,
                                                     const OrderedFronts& whole, bool has_kept);

/// Collective. Each has a block of rows, whose pivots are on the diagonal.
std::unique_ptr<RankAnalysis> analyze_row_blocks(const Pattern& rows, const Ghosts& ghosts,
                                                 Form form, std::span<const Tie> ties);

}  // namespace convoy::solver
