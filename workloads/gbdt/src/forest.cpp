#include "forest.hpp"

namespace convoy::gbdt {
namespace {

float count_up_to(const std::vector<double>& thresholds, double value) {
  if (std::isnan(value)) return NAN;
  return static_cast<float>(std::ranges::upper_bound(thresholds, value) - thresholds.begin());
}

}  // namespace

Forest::Forest(const BoostedModel& model) : outputs(model.outputs()) {
  for (const FeatureName& feature : model.features)
    are_categorical.push_back(feature.categories.has_value());
  find_precise_thresholds(model);
  for (const Tree& tree : model.trees) {
    const auto root = static_cast<std::int32_t>(nodes.size());
    std::vector<std::int32_t> depths(tree.nodes.size());
    for (std::size_t at = 0; at < tree.nodes.size(); ++at) {
      const TreeNode& node = tree.nodes[at];
      if (node.feature < 0) {
        nodes.push_back({0, INFINITY, static_cast<std::int32_t>(nodes.size()),
                         static_cast<std::int32_t>(leaves.size()) + node.left * outputs, false,
                         false});
        continue;
      }
      depths[node.left] = depths[node.left + 1] = depths[at] + 1;
      add_split(node, root);
    }
    trees.push_back({root, std::ranges::max(depths)});
    leaves.insert(leaves.end(), tree.leaves.begin(), tree.leaves.end());
  }
}

void Forest::check_columns(const Features& features) const {
  for (const auto& [used, place] : places) check_column(features, used.feature);
}

void Forest::lay_out(const Features& features, RowRange range, float* values) const {
  const std::int64_t step = width();
  for (const auto& [used, place] : places) {
    const auto cell = [&, first = values + place](std::int32_t row) -> float& {
      return first[(row - range.begin) * step];
    };
    FeatureColumn column = features.columns[used.feature];
    column.is_categorical = are_categorical[used.feature];
    if (!used.is_precise) {
      for_each_stored(column, range,
                      [&](std::int32_t row, double value) { cell(row) = rounded(value); });
      continue;
    }
    const std::vector<double>& thresholds = precise_thresholds.at(used.feature);
    const float of_zero = count_up_to(thresholds, 0);
    for (std::int32_t row = range.begin; row < range.end; ++row) cell(row) = of_zero;
    for_each_stored(column, range, [&](std::int32_t row, double value) {
      cell(row) = count_up_to(thresholds, value);
    });
  }
}

void Forest::find_precise_thresholds(const BoostedModel& model) {
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree.nodes) {
      if (node.is_precise) precise_thresholds[node.feature].push_back(node.threshold);
    }
  }
  for (auto& [feature, thresholds] : precise_thresholds) {
    std::ranges::sort(thresholds);
    thresholds.erase(std::unique(thresholds.begin(), thresholds.end()), thresholds.end());
  }
}

void Forest::add_split(const TreeNode& node, std::int32_t root) {
  const std::size_t first = sets.size();
  const bool is_listed = !node.categories.empty() && std::ranges::max(node.categories) > 255;
  nodes.push_back({places.try_emplace({node.feature, node.is_precise}, places.size()).first->second,
                   node.is_precise
                       ? count_up_to(precise_thresholds.at(node.feature), node.threshold)
                       : static_cast<float>(node.threshold),
                   root + node.left, static_cast<std::int32_t>(first), !node.categories.empty(),
                   !node.missing_goes_left, is_listed});
  if (is_listed) {
    sets.push_back(node.categories.size());
    sets.insert(sets.end(), node.categories.begin(), node.categories.end());
    std::ranges::sort(std::span(sets).subspan(first + 1));
  } else if (!node.categories.empty()) {
    BinSet set{};
    for (const std::int32_t category : node.categories) set.add(category);
    for (const std::uint32_t bits : set.bits) sets.push_back(node.missing_goes_left ? bits : ~bits);
  }
}

}  // namespace convoy::gbdt
