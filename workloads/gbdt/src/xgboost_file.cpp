// Trees of one value each, since XGBoost's format for vector leaves is still changing. The base
// scores go into the first round's leaves.
#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "convoy/io/matrix_files.hpp"
#include "prediction.hpp"
#include "targets.hpp"
#include "xgboost_features.hpp"

namespace convoy {
namespace {

using Json = gbdt::FloatJson;

/// A tree as XGBoost has it, where the listed categories always go right.
class TreeShape {
 public:
  TreeShape(const Tree& tree, const gbdt::XgboostFeatures& features) : tree_(tree) {
    const std::size_t count = tree.nodes.size();
    std::vector<std::int32_t> lefts(count, -1), rights(count, -1), parents(count, INT32_MAX),
        indices(count), kinds(count), defaults(count);
    std::vector<std::int32_t> categories, categorical_nodes, segments, sizes;
    std::vector<double> gains, weights;
    nodes_.resize(count);
    for (std::int32_t at = 0, next = 1; at < std::ssize(tree.nodes); ++at) {
      const TreeNode& node = tree.nodes[nodes_[at]];
      gains.push_back(std::min<double>(2 * node.gain, FLT_MAX));
      weights.push_back(std::min<double>(node.weight, FLT_MAX));
      if (node.feature < 0) continue;
      const bool is_categorical = !node.categories.empty();
      const bool is_swapped = is_categorical && !node.missing_goes_left;
      nodes_[lefts[at] = next++] = node.left + (is_swapped ? 1 : 0);
      nodes_[rights[at] = next++] = node.left + (is_swapped ? 0 : 1);
      parents[lefts[at]] = parents[rights[at]] = at;
      indices[at] = features.index_of(node.feature);
      kinds[at] = is_categorical ? 1 : 0;
      defaults[at] =
          (is_categorical || node.missing_goes_left) == features.missing_goes_alike(node) ? 1 : 0;
      if (!is_categorical) continue;
      const std::vector<std::int32_t> codes = features.codes_of(node);
      categorical_nodes.push_back(at);
      segments.push_back(static_cast<std::int32_t>(categories.size()));
      sizes.push_back(static_cast<std::int32_t>(codes.size()));
      categories.insert(categories.end(), codes.begin(), codes.end());
    }
    json_ = {{"tree_param",
              {{"num_deleted", "0"},
               {"num_feature", std::to_string(features.count())},
               {"num_nodes", std::to_string(count)},
               {"size_leaf_vector", "1"}}},
             {"left_children", lefts},
             {"right_children", rights},
             {"parents", parents},
             {"split_indices", indices},
             {"split_type", kinds},
             {"default_left", defaults},
             {"categories", categories},
             {"categories_nodes", categorical_nodes},
             {"categories_segments", segments},
             {"categories_sizes", sizes},
             {"loss_changes", gains},
             {"sum_hessian", weights}};
  }

  std::string for_output(std::size_t id, int output, int outputs, double added) {
    std::vector<double> conditions;
    std::vector<double> values;
    for (const std::int32_t at : nodes_) {
      const TreeNode& node = tree_.nodes[at];
      values.push_back(node.feature < 0 ? tree_.leaves[1UL * node.left * outputs + output] + added
                                        : 0);
      conditions.push_back(node.feature < 0 ? values.back() : node.threshold);
    }
    json_["id"] = id;
    json_["split_conditions"] = conditions;
    json_["base_weights"] = values;
    return json_.dump();
  }

 private:
  const Tree& tree_;
  std::vector<std::int32_t> nodes_;  // Ours, in XGBoost's order.
  Json json_;
};

/// All but the trees.
Json learner_of(const BoostedModel& model, const gbdt::XgboostFeatures& features) {
  const bool is_softmax = model.objective == Objective::softmax;
  const bool is_logistic = model.objective == Objective::logistic;
  const bool is_poisson = model.objective == Objective::poisson;
  const std::string outputs = std::to_string(model.outputs());
  Json learner{{"attributes", Json::object()},
               {"feature_names", features.names()},
               {"feature_types", features.types()},
               {"learner_model_param",
                {{"base_score", is_logistic  ? "5E-1"
                                : is_poisson ? "1E0"
                                             : "0E0"},
                 {"boost_from_average", "0"},
                 {"num_class", is_softmax ? outputs : "0"},
                 {"num_feature", std::to_string(features.count())},
                 {"num_target", is_softmax ? "1" : outputs}}}};
  Json& objective = learner["objective"];
  objective["name"] = is_softmax    ? "multi:softprob"
                      : is_logistic ? "binary:logistic"
                      : is_poisson  ? "count:poisson"
                                    : "reg:squarederror";
  if (is_softmax) objective["softmax_multiclass_param"]["num_class"] = outputs;
  if (is_poisson) objective["poisson_regression_param"]["max_delta_step"] = "0.7";
  if (!is_softmax && !is_poisson) objective["reg_loss_param"]["scale_pos_weight"] = "1";
  return learner;
}

/// We add the base last, and in double precision.
void note_large_bases(const BoostedModel& model, std::vector<std::string>& notes) {
  std::vector<float> largest(model.outputs());
  for (const Tree& tree : model.trees) {
    for (std::size_t at = 0; at < tree.leaves.size(); ++at)
      largest[at % largest.size()] =
          std::max(largest[at % largest.size()], std::abs(tree.leaves[at]));
  }
  for (std::size_t k = 0; k < largest.size() && gbdt::is_of_errors(gbdt::loss_of(model.objective));
       ++k) {
    const std::size_t target = k / std::max<std::size_t>(model.quantiles.size(), 1);
    if (largest[k] == 0 || std::abs(model.base[k]) * FLT_EPSILON < 1e-2 * largest[k]) continue;
    notes.push_back(fmt::format(
        "XGBoost adds in float32, which loses much of how {} varies around {:g}; subtract that "
        "from it, and train again",
        target < model.targets.size() ? "'" + model.targets[target] + "'"
                                      : fmt::format("target {}", target + 1),
        model.base[k]));
  }
}

}  // namespace

std::vector<std::string> BoostedModel::save_for_xgboost(const std::string& path) const {
  gbdt::check_model(*this, "the model");
  const gbdt::XgboostFeatures described(*this);
  const std::vector<Tree> stump{{{TreeNode{}}, std::vector<float>(outputs())}};
  gbdt::JsonList list;
  std::vector<std::int32_t> groups;
  std::vector<std::int32_t> rounds{0};
  for (const Tree& tree : trees.empty() ? stump : trees) {
    TreeShape shape(tree, described);
    for (int output = 0; output < outputs(); ++output) {
      list.add(shape.for_output(groups.size(), output, outputs(),
                                rounds.size() == 1 ? base[output] : 0));
      groups.push_back(output);
    }
    rounds.push_back(static_cast<std::int32_t>(groups.size()));
  }
  Json document{{"version", {2, 0, 0}}, {"learner", learner_of(*this, described)}};
  Json forest{{"gbtree_model_param",
               {{"num_parallel_tree", "1"}, {"num_trees", std::to_string(groups.size())}}},
              {"iteration_indptr", rounds},
              {"tree_info", groups}};
  if (Json categories = described.categories(); !categories.is_null())
    forest["cats"] = std::move(categories);
  forest["trees"] = nullptr;
  document["learner"]["gradient_booster"] = {{"name", "gbtree"}, {"model", std::move(forest)}};
  io::write_text(path, gbdt::with_last_value(gbdt::dump_names(document), std::move(list).text()));
  std::vector<std::string> notes = described.notes();
  note_large_bases(*this, notes);
  return notes;
}

}  // namespace convoy
