#include "tree_writer.hpp"

namespace convoy::gbdt {

Split Split::of(const Candidate& candidate, const BinnedFeatures& binned, int rank) {
  if (candidate.gain <= 0) return {};
  const Binning& binning = binned.binnings[candidate.feature];
  Split split{candidate, {}, binned.place_of(binning), rank, candidate.feature, binning.is_part()};
  split.candidate.feature = binning.source;
  if (split.place.is_categorical) return split;
  const int last = Sides(candidate, split.place).last_left();
  split.threshold =
      last < std::ssize(binning.cuts) ? binning.cuts[last] : Threshold{FLT_MAX, false};
  return split;
}

std::int32_t TreeWriter::split(std::int32_t id, const Split& split) {
  const Candidate& best = split.candidate;
  const Sides sides(best, split.place);
  const auto left = static_cast<std::int32_t>(tree_.nodes.size());
  TreeNode& node = tree_.nodes[id] = {best.feature,
                                      left,
                                      split.threshold.value,
                                      sides.missing_goes_left(),
                                      {},
                                      best.gain,
                                      double{best.left_weight} + best.right_weight,
                                      split.threshold.is_precise};
  if (split.is_part) splits_of_parts_.emplace_back(id, split);
  for (int bin = 0; split.place.is_categorical && bin <= split.place.value_bins; ++bin) {
    if (sides.goes_right(bin) == sides.missing_goes_left()) node.categories.push_back(bin);
  }
  tree_.nodes.push_back({.weight = best.left_weight});
  tree_.nodes.push_back({.weight = best.right_weight});
  return left;
}

void TreeWriter::fill_leaves(
    int outputs, const std::function<std::int32_t(std::int32_t, std::span<float>)>& fill) {
  tree_.leaves.resize((tree_.nodes.size() + 1) / 2 * outputs);
  for (std::int32_t id = 0; id < std::ssize(tree_.nodes); ++id) {
    if (tree_.nodes[id].feature >= 0) continue;
    tree_.nodes[id].left = static_cast<std::int32_t>(slots_.size());
    slots_.push_back(fill(id, std::span(tree_.leaves).subspan(slots_.size() * outputs, outputs)));
  }
}

GrownTree TreeWriter::finish(Runtime& runtime, const BinnedFeatures& binned, Piece<float> leaves,
                             Piece<std::int32_t> nodes) && {
  if (!splits_of_parts_.empty()) name_categories(runtime, binned);
  return {std::move(tree_), std::move(slots_), leaves, nodes};
}

/// A part's categories may be known only to the rank that searched it. That sends each node's
/// number, count and list.
void TreeWriter::name_categories(Runtime& runtime, const BinnedFeatures& binned) {
  std::vector<std::int32_t> own;
  for (const auto& [id, split] : splits_of_parts_) {
    if (split.rank != runtime.rank()) continue;
    std::vector<std::int32_t> categories;
    for (const std::int32_t bin : tree_.nodes[id].categories)
      std::ranges::copy(binned.binnings[split.binning].categories[bin],
                        std::back_inserter(categories));
    std::ranges::sort(categories);
    own.insert(own.end(), {id, static_cast<std::int32_t>(categories.size())});
    own.insert(own.end(), categories.begin(), categories.end());
  }
  const std::vector<std::int32_t> all = join_over_ranks<std::int32_t>(runtime, own);
  for (auto at = all.begin(); at != all.end(); at += 2 + at[1])
    tree_.nodes[at[0]].categories.assign(at + 2, at + 2 + at[1]);
}

Penalties penalties_of(const BoostOptions& options) {
  return {static_cast<float>(options.lambda), static_cast<float>(options.l1),
          static_cast<float>(options.least_child_weight)};
}

/// Where a chance is near 0 or 1, or an expected count near 0, the Hessian vanishes, and Newton's
/// step can be of any size. Log-odds that step by over 4.35 can swing across the best for ever.
Leaf leaf_for(const BoostOptions& options, Columns columns, std::int32_t node) {
  const auto rate = static_cast<float>(options.learning_rate);
  float max_step = FLT_MAX;
  if (options.objective == Objective::softmax || options.objective == Objective::logistic)
    max_step = 4;
  if (options.objective == Objective::poisson) max_step = std::min(1.F, 3 * rate);
  return {columns, penalties_of(options), rate, node, max_step};
}

}  // namespace convoy::gbdt
