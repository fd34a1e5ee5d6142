// Prediction on cores. A value becomes a byte, its rank among its feature's thresholds, and each
// split of a small tree is then made for many rows at once.
#pragma once

#include "forest.hpp"

namespace convoy::gbdt {

/// It points into the forest.
class CoreForest {
 public:
  /// It moves the rows at `node` to `left`, or to the next if `rank + offset`, which wraps, is
  /// above `limit`. A missing value has rank 255.
  struct ByteSplit {
    std::int32_t place;
    std::uint8_t node;
    std::uint8_t left;
    std::uint8_t offset;
    std::int8_t limit;
  };

  explicit CoreForest(const Forest& forest);

  /// Scores go row by row. Without a runtime it runs on this thread.
  void add_trees(Runtime* runtime, const Features& features, std::span<float> scores) const;

 private:
  void add_splits(std::int32_t root, std::int32_t end);
  void add_to_block(const float* values, int rows, std::uint8_t* ranks, float* scores) const;

  const Forest& forest_;
  std::vector<std::vector<float>> thresholds_;  // By place, rising.
  ByRank<ByteSplit> splits_;                    // By tree. None for one that rows must walk.
  bool ranks_pay_ = false;
};

}  // namespace convoy::gbdt
