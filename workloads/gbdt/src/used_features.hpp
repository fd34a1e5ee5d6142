// The features that a tree may use.
#pragma once

#include "bins.hpp"

namespace convoy::gbdt {

/// Its calls are for a local part.
class UsedFeatures {
 public:
  /// The caller has so many `features`.
  UsedFeatures(Runtime& runtime, const BinnedFeatures& binned, std::int32_t features);

  void draw(double share, std::uint64_t tree_seed);

  bool has(std::int32_t binning) const { return are_drawn_[binned_.binnings[binning].source]; }
  /// Those that have any.
  const std::vector<int>& groups() const { return groups_; }
  /// A group's features, which say whether they are used.
  Piece<Feature> operator[](int group) const { return pieces_[group]; }

 private:
  Runtime& runtime_;
  const BinnedFeatures& binned_;
  Collection<Feature> pieces_;
  std::vector<bool> are_drawn_;
  std::vector<int> groups_;
};

}  // namespace convoy::gbdt
