// From the splits that tasks found to a Tree.
#pragma once

#include "bins.hpp"
#include "gbdt/node_kinds.hpp"
#include "scores.hpp"

namespace convoy::gbdt {

/// A candidate, with all that another rank needs to know of its feature.
struct Split {
  /// Of a candidate without gain there is none.
  static Split of(const Candidate& candidate, const BinnedFeatures& binned, int rank);

  /// Parts of one feature tie as they would on one rank.
  bool beats(const Split& other) const {
    return candidate.beats(other.candidate) ||
           (!other.candidate.beats(candidate) && binning < other.binning);
  }

  Candidate candidate;
  Threshold threshold;
  FeaturePlace place;
  std::int32_t rank;
  std::int32_t binning;  // Among that rank's. The candidate has the caller's feature.
  bool is_part;
};

/// It starts with the root alone.
class TreeWriter {
 public:
  const TreeNode& node(std::int32_t id) const { return tree_.nodes[id]; }
  /// Returns the left child.
  std::int32_t split(std::int32_t id, const Split& split);
  /// `fill(id, values)` sets a leaf's values, and returns its slot.
  void fill_leaves(int outputs,
                   const std::function<std::int32_t(std::int32_t, std::span<float>)>& fill);
  /// Collective.
  GrownTree finish(Runtime& runtime, const BinnedFeatures& binned, Piece<float> leaves,
                   Piece<std::int32_t> nodes) &&;

 private:
  void name_categories(Runtime& runtime, const BinnedFeatures& binned);

  Tree tree_{{TreeNode{}}, {}};
  std::vector<std::int32_t> slots_;
  /// Nodes whose categories are still the bins of a part.
  std::vector<std::pair<std::int32_t, Split>> splits_of_parts_;
};

/// Every call is collective.
class TreeGrower {
 public:
  TreeGrower() = default;
  TreeGrower(const TreeGrower&) = delete;
  TreeGrower& operator=(const TreeGrower&) = delete;
  virtual ~TreeGrower() = default;

  /// The scores must have been given the same seed.
  virtual GrownTree grow(std::uint64_t seed) = 0;
};

Penalties penalties_of(const BoostOptions& options);
Leaf leaf_for(const BoostOptions& options, Columns columns, std::int32_t node);

}  // namespace convoy::gbdt
