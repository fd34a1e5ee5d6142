// Exact SHAP values of trees with vectors in their leaves.
//
// Along a leaf's path, let a feature keep the share z of the weight, and let o be 1 if the row
// follows all its splits and else 0. Shapley's weights are Beta integrals, so feature i gets the
// leaf's value times (o_i - z_i) times the integral from 0 to 1 of the product of z + (o - z) t
// over the other features. That is a polynomial, which Gauss's rule integrates exactly. Products
// are passed down the tree and sums up, so a row costs the nodes times half the depth.
#pragma once

#include "forest.hpp"

namespace convoy::gbdt {

/// It points into the forest.
class Explainer {
 public:
  Explainer(const BoostedModel& model, const Forest& forest);

  /// As `CompiledForest::explain`.
  std::vector<double> explain(Runtime* runtime, const Features& features) const;

 private:
  class Walk;

  const Forest& forest_;
  std::vector<std::int32_t> features_;  // The caller's, by place.
  std::vector<double> shares_;          // Each node's, of its parent's weight.
  std::vector<double> expected_;        // By output.
  int depth_ = 0;
};

}  // namespace convoy::gbdt
