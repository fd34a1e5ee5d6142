// Makes nodes' histograms, by the method that is cheapest for each. Its calls are for a local part.
#pragma once

#include "gbdt/node_kinds.hpp"
#include "scores.hpp"
#include "used_features.hpp"

namespace convoy::gbdt {

/// A node's rows on this rank, as a span of an order. With a child, the span is its parent's.
struct NodeRows {
  RowSpan span;
  Child child = {};
};

/// The features of a histogram that this rank searches.
struct SearchedFeatures {
  Piece<Feature> features;
  std::int32_t count;
  std::int32_t cells;
};

class Histograms {
 public:
  /// `placed` is where Partition counts the children's rows.
  Histograms(Runtime& runtime, const BinnedFeatures& binned, const UsedFeatures& features,
             HistogramMethod method, Piece<Sum> placed);

  /// These return temporaries.
  Piece<Sum> submit(const Gradients& gradients, Piece<std::int32_t> order, NodeRows rows,
                    int group);
  Piece<Sum> submit_total(const Gradients& gradients, Piece<std::int32_t> order, NodeRows rows);

  /// Times each method on a GPU, if there is one and the rows are enough to repay it.
  void calibrate(const Gradients& gradients, Piece<std::int32_t> order, std::int32_t rows);

  /// With the total, and the lanes that a search may read past it.
  std::int64_t elements(int group, Columns columns) const {
    return (binned_.groups[group].cells + 1LL) * columns.width() + lanes;
  }
  SearchedFeatures features(int group) const {
    return {features_[group], binned_.groups[group].features, binned_.groups[group].cells};
  }

 private:
  Method method_for(float rows, const Group& group) const;
  void submit_rows(Method method, const Gradients& gradients, Piece<std::int32_t> order,
                   NodeRows rows, std::optional<int> group, Piece<Sum> sums);
  Piece<Sum> submit_by(Method method, const Gradients& gradients, Piece<std::int32_t> order,
                       NodeRows rows, int group);

  struct Timing {
    double fixed;
    double per_row;
  };

  Runtime& runtime_;
  const BinnedFeatures& binned_;
  const UsedFeatures& features_;
  HistogramMethod method_;
  std::vector<Timing> timings_;  // By method, once it is calibrated.
  Piece<Sum> placed_;
  OwnPiece<std::uint32_t> no_bins_;
  OwnPiece<Feature> no_features_;
};

}  // namespace convoy::gbdt
