#include "core_forest.hpp"

#include "cloned.hpp"
#include "convoy/partition.hpp"

namespace convoy::gbdt {
namespace {

constexpr int block_rows = 128;
constexpr std::size_t max_thresholds = 254;

bool is_leaf(const Forest& forest, std::int32_t at) { return forest.nodes[at].left == at; }

/// The rows search together, so that none waits for its own loads.
CONVOY_CLONED void rank_values(const float* values, std::int64_t step, int rows,
                               std::span<const float> thresholds, std::uint8_t* ranks) {
  std::int32_t below[block_rows] = {};
  for (auto count = static_cast<int>(thresholds.size()) + 1; count > 1; count -= count / 2) {
    const float* middle = thresholds.data() + count / 2 - 1;
    for (int row = 0; row < rows; ++row)
      below[row] += -static_cast<int>(middle[below[row]] <= values[row * step]) & count / 2;
  }
  for (int row = 0; row < rows; ++row)
    ranks[row] = is_missing(values[row * step]) ? 255 : below[row];
}

template <class LeafOf>
void add_leaves(int rows, int outputs, float* __restrict scores, LeafOf leaf_of) {
  if (outputs == 1) {
    for (int row = 0; row < rows; ++row) scores[row] += *leaf_of(row);
    return;
  }
  for (int row = 0; row < rows; ++row, scores += outputs) {
    const float* __restrict leaf = leaf_of(row);
    for (int k = 0; k < outputs; ++k) scores[k] += leaf[k];
  }
}

CONVOY_CLONED void add_by_ranks(const Forest& forest, ForestTree tree,
                                std::span<const CoreForest::ByteSplit> splits,
                                const std::uint8_t* ranks, int rows, float* scores) {
  std::uint8_t at[block_rows] = {};
  for (const CoreForest::ByteSplit split : splits) {
    const std::uint8_t* own = ranks + std::ptrdiff_t{split.place} * block_rows;
    for (int row = 0; row < block_rows; ++row) {
      const bool goes_right = static_cast<std::int8_t>(own[row] + split.offset) > split.limit;
      const auto child = static_cast<std::uint8_t>(split.left + (goes_right ? 1 : 0));
      at[row] = at[row] == split.node ? child : at[row];
    }
  }
  const ForestNode* nodes = &forest.nodes[tree.root];
  const float* leaves = forest.leaves.data();
  add_leaves(rows, forest.outputs, scores, [&](int row) { return leaves + nodes[at[row]].detail; });
}

CONVOY_CLONED void add_by_walking(const Forest& forest, ForestTree tree, const float* values,
                                  int rows, float* scores) {
  const ForestNode* nodes = forest.nodes.data();
  const std::uint32_t* sets = forest.sets.data();
  const float* leaves = forest.leaves.data();
  const std::int64_t width = forest.width();
  std::int32_t at[block_rows];
  std::fill_n(at, rows, tree.root);
  for (int level = 0; level < tree.depth; ++level) {
    for (int row = 0; row < rows; ++row) at[row] = nodes[at[row]].next(values + row * width, sets);
  }
  add_leaves(rows, forest.outputs, scores, [&](int row) { return leaves + nodes[at[row]].detail; });
}

}  // namespace

CoreForest::CoreForest(const Forest& forest) : forest_(forest), thresholds_(forest.width()) {
  for (std::int32_t at = 0; at < std::ssize(forest.nodes); ++at) {
    const ForestNode& node = forest.nodes[at];
    // No value reaches the largest float.
    if (!is_leaf(forest, at) && !node.is_categorical && node.threshold < FLT_MAX)
      thresholds_[node.feature].push_back(node.threshold);
  }
  for (std::vector<float>& own : thresholds_) {
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
  }
  std::int64_t levels = 0;
  for (int index = 0; index < std::ssize(forest.trees); ++index) {
    add_splits(forest.trees[index].root, index + 1 < std::ssize(forest.trees)
                                             ? forest.trees[index + 1].root
                                             : static_cast<std::int32_t>(forest.nodes.size()));
    splits_.end_list();
    if (!splits_[index].empty()) levels += forest.trees[index].depth;
  }
  // To rank a value takes about as long as to walk four levels.
  ranks_pay_ = levels > 4 * forest.width();
}

void CoreForest::add_splits(std::int32_t root, std::int32_t end) {
  if (end - root > 256) return;
  for (std::int32_t at = root; at < end; ++at) {
    if (is_leaf(forest_, at)) continue;
    const ForestNode& node = forest_.nodes[at];
    const std::vector<float>& own = thresholds_[node.feature];
    if (node.is_categorical || own.size() > max_thresholds) {
      splits_.items.resize(splits_.bounds.back());
      return;
    }
    // Adding 1 takes a missing value round to 0. Adding 128 lets signed bytes be compared.
    const int shift = node.missing_goes_right ? 0 : 1;
    const auto rank = std::ranges::lower_bound(own, node.threshold) - own.begin();
    splits_.items.push_back({node.feature, static_cast<std::uint8_t>(at - root),
                             static_cast<std::uint8_t>(node.left - root),
                             static_cast<std::uint8_t>(128 + shift),
                             static_cast<std::int8_t>(rank + shift - 128)});
  }
}

void CoreForest::add_to_block(const float* values, int rows, std::uint8_t* ranks,
                              float* scores) const {
  for (std::size_t place = 0; ranks != nullptr && place < thresholds_.size(); ++place) {
    if (thresholds_[place].size() <= max_thresholds)
      rank_values(values + place, forest_.width(), rows, thresholds_[place],
                  ranks + place * block_rows);
  }
  for (int index = 0; index < std::ssize(forest_.trees); ++index) {
    if (ranks != nullptr && !splits_[index].empty()) {
      add_by_ranks(forest_, forest_.trees[index], splits_[index], ranks, rows, scores);
    } else {
      add_by_walking(forest_, forest_.trees[index], values, rows, scores);
    }
  }
}

void CoreForest::add_trees(Runtime* runtime, const Features& features,
                           std::span<float> scores) const {
  const std::int64_t width = forest_.width();
  const double flops =
      Predict::flops_per_row(static_cast<int>(forest_.trees.size()), forest_.outputs);
  const Units blocks(
      (features.rows + block_rows - 1LL) / block_rows,
      {.cost = {block_rows * flops / 4, 40.0 * block_rows * static_cast<double>(width)}});
  parallel(runtime, "gbdt_predict", blocks, [&](Part part) {
    const bool ranks_values = ranks_pay_ && features.rows >= 16;
    std::vector<float> values;
    std::vector<std::uint8_t> ranks(ranks_values ? width * block_rows : 0);
    for (std::int64_t block = part.begin; block < part.end; ++block) {
      const auto first = static_cast<std::int32_t>(block * block_rows);
      const int rows = std::min(block_rows, features.rows - first);
      values.assign(rows * width, 0);
      forest_.lay_out(features, {first, first + rows}, values.data());
      add_to_block(values.data(), rows, ranks_values ? ranks.data() : nullptr,
                   &scores[1UL * first * forest_.outputs]);
    }
  });
}

}  // namespace convoy::gbdt
