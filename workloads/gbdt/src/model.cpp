#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "feature_columns.hpp"
#include "prediction.hpp"

namespace convoy {
namespace {

/// What is wrong with a node, or nothing.
const char* fault_of(const BoostedModel& model, const Tree& tree, std::int64_t at,
                     std::vector<bool>& has_parent) {
  const TreeNode& node = tree.nodes[at];
  if (at > 0 && !has_parent[at]) return "has no parent";
  if (!std::isfinite(node.threshold) || !std::isfinite(node.gain) || !std::isfinite(node.weight))
    return "has a number that is not finite";
  if (!node.is_precise && std::abs(node.threshold) > FLT_MAX)
    return "has a threshold that does not fit a float";
  if (!std::ranges::all_of(node.categories, gbdt::is_category) ||
      (node.is_precise && !node.categories.empty()))
    return "has categories that cannot be";
  if (node.feature == -1)
    return node.left >= 0 && (node.left + 1LL) * model.outputs() <= std::ssize(tree.leaves)
               ? nullptr
               : "names a leaf that is not there";
  if (node.feature < 0 || node.feature >= std::ssize(model.features))
    return "names a feature that is not there";
  if (node.left <= at || node.left + 1LL >= std::ssize(tree.nodes) || has_parent[node.left] ||
      has_parent[node.left + 1])
    return "has children that cannot be its own";
  has_parent[node.left] = has_parent[node.left + 1] = true;
  return model.features[node.feature].categories.has_value() != node.categories.empty()
             ? nullptr
             : "is not of its feature's kind";
}

bool fits(const TrainingProgress& progress, const BoostedModel& model) {
  const std::int64_t rounds = std::ssize(model.trees) - progress.first_trees;
  if (progress.first_trees < 0 || progress.best_round < 0 || progress.best_round > rounds)
    return false;
  return progress.validation_losses.empty() ||
         (std::ssize(progress.validation_losses) == rounds + 1 &&
          std::ssize(progress.best.by_output) ==
              (model.objective == Objective::softmax ? 1 : model.outputs()));
}

}  // namespace

const char* name_of(Objective objective) {
  return gbdt::objective_names.at(static_cast<int>(objective));
}

void gbdt::check_model(const BoostedModel& model, const std::string& name) {
  const auto fail = [&](const std::string& what) {
    throw InputError(fmt::format("{} is damaged: {}", name, what));
  };
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (model.base.empty() || !std::ranges::all_of(model.base, is_finite))
    fail("it needs a finite base score for each output");
  const bool is_binary = model.objective == Objective::logistic && model.outputs() == 1;
  if (!model.classes.empty() && std::ssize(model.classes) != model.outputs() &&
      !(is_binary && model.classes.size() == 2))
    fail("its classes do not fit its outputs");
  const auto each = std::max<std::int64_t>(std::ssize(model.quantiles), 1);
  if ((model.objective == Objective::quantile) == model.quantiles.empty() ||
      model.outputs() % each != 0 ||
      !std::ranges::all_of(model.quantiles, [](double level) { return level > 0 && level < 1; }))
    fail("its quantiles do not fit its objective or its outputs");
  if (!model.targets.empty() &&
      std::ssize(model.targets) != (model.classes.empty() ? model.outputs() / each : 1))
    fail("its targets do not fit its outputs");
  if (model.progress && !fits(*model.progress, model)) fail("its progress does not fit its trees");
  std::int64_t values = 0;
  std::int64_t categories = 0;
  for (std::size_t index = 0; index < model.trees.size(); ++index) {
    const Tree& tree = model.trees[index];
    if (tree.nodes.empty() || tree.leaves.size() != (tree.nodes.size() + 1) / 2 * model.outputs() ||
        !std::ranges::all_of(tree.leaves, is_finite))
      fail(fmt::format("tree {} needs {} finite values for each leaf", index, model.outputs()));
    std::vector<bool> has_parent(tree.nodes.size());
    for (std::int64_t at = 0; at < std::ssize(tree.nodes); ++at) {
      if (const char* fault = fault_of(model, tree, at, has_parent))
        fail(fmt::format("node {} of tree {} {}", at, index, fault));
    }
    values += std::ssize(tree.leaves);
    for (const TreeNode& node : tree.nodes) categories += std::ssize(node.categories);
  }
  if (std::max(values, categories) >= 1 << 29)
    throw InputError(name +
                     " is too large: its leaves, and its splits' categories, must fit 2 GiB");
}

std::vector<double> BoostedModel::importance() const {
  std::vector<double> gains(features.size());
  for (const Tree& tree : trees) {
    for (const TreeNode& node : tree.nodes) {
      if (node.feature >= 0) gains.at(node.feature) += node.gain;
    }
  }
  const double sum = std::accumulate(gains.begin(), gains.end(), 0.0);
  for (double& gain : gains) gain = sum > 0 ? gain / sum : 0;
  return gains;
}

}  // namespace convoy
