// Treelite's checkpoint of version 4, in double precision. Its numbers are little-endian, and an
// array is its length and then its elements.
#include <fmt/core.h>

#include <bit>

#include "convoy/io/matrix_files.hpp"
#include "cuts.hpp"
#include "prediction.hpp"

namespace convoy {
namespace {

static_assert(std::endian::native == std::endian::little);

using Flag = std::uint8_t;
enum class NodeType : std::int8_t { leaf, numeric, categorical };
enum class Comparison : std::int8_t { none = 0, less = 2, at_most = 3 };
enum class Task : std::uint8_t { binary, regression, classes };
constexpr std::uint8_t float64 = 3;

class Bytes {
 public:
  template <class... T>
  void add(T... values) {
    (text.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  }
  template <class Array>
  void add_array(const Array& array) {
    add(std::uint64_t{array.size()});
    text.append(reinterpret_cast<const char*>(array.data()), array.size() * sizeof(array[0]));
  }

  std::string text;
};

void add_tree(const Tree& tree, int outputs, Bytes& bytes) {
  const auto add_of_nodes = [&](auto of_node) {
    bytes.add(std::uint64_t{tree.nodes.size()});
    for (const TreeNode& node : tree.nodes) bytes.add(of_node(node));
  };
  // All nodes' elements, and then where each node's begin and end.
  const auto add_lists = [&]<class T>(std::vector<T> all, auto append) {
    std::vector<std::uint64_t> bounds{0};
    for (const TreeNode& node : tree.nodes) {
      append(node, all);
      bounds.push_back(all.size());
    }
    bytes.add_array(all);
    bytes.add_array(std::span(bounds).first(tree.nodes.size()));
    bytes.add_array(std::span(bounds).subspan(1));
  };
  const auto type_of = [](const TreeNode& node) {
    return node.feature < 0          ? NodeType::leaf
           : node.categories.empty() ? NodeType::numeric
                                     : NodeType::categorical;
  };
  // Not even infinity reaches this threshold.
  const auto is_highest = [](const TreeNode& node) {
    return !node.is_precise && node.threshold == FLT_MAX;
  };

  bytes.add(static_cast<std::int32_t>(tree.nodes.size()),
            Flag{std::ranges::count(tree.nodes, NodeType::categorical, type_of) > 0});
  add_of_nodes(type_of);
  add_of_nodes([](const TreeNode& node) { return node.feature < 0 ? -1 : node.left; });
  add_of_nodes([](const TreeNode& node) { return node.feature < 0 ? -1 : node.left + 1; });
  add_of_nodes([](const TreeNode& node) { return node.feature; });
  add_of_nodes([](const TreeNode& node) { return Flag{node.missing_goes_left}; });
  add_of_nodes([&](const TreeNode& node) -> double {
    return node.feature < 0 && outputs == 1 ? tree.leaves[node.left] : 0;
  });
  add_of_nodes([&](const TreeNode& node) {
    return is_highest(node) ? HUGE_VAL : gbdt::Threshold{node.threshold, node.is_precise}.bound();
  });
  add_of_nodes([&](const TreeNode& node) {
    return type_of(node) != NodeType::numeric ? Comparison::none
           : is_highest(node)                 ? Comparison::at_most
                                              : Comparison::less;
  });
  // Whether the listed categories go right.
  add_of_nodes([](const TreeNode& node) { return Flag{node.missing_goes_left}; });
  add_lists(std::vector<double>(), [&](const TreeNode& node, std::vector<double>& all) {
    if (node.feature < 0 && outputs > 1)
      std::copy_n(&tree.leaves[1UL * node.left * outputs], outputs, std::back_inserter(all));
  });
  add_lists(std::vector<std::int32_t>(), [](const TreeNode& node, std::vector<std::int32_t>& all) {
    all.insert(all.end(), node.categories.begin(), node.categories.end());
  });
  // Rows, Hessians and gains, each with flags for the nodes that have them.
  bytes.add(std::uint64_t{0}, std::uint64_t{0});
  add_of_nodes([](const TreeNode& node) { return node.weight; });
  add_of_nodes([](const TreeNode&) { return Flag{1}; });
  add_of_nodes([](const TreeNode& node) { return node.gain; });
  add_of_nodes([](const TreeNode& node) { return Flag{node.feature >= 0}; });
  bytes.add(0, 0);  // No optional fields of the tree, or of its nodes.
}

std::string_view link_of(Objective objective) {
  if (objective == Objective::softmax) return "softmax";
  if (objective == Objective::logistic) return "sigmoid";
  return objective == Objective::poisson ? "exponential" : "identity";
}

}  // namespace

std::vector<std::string> BoostedModel::save_for_treelite(const std::string& path) const {
  gbdt::check_model(*this, "the model");
  const bool is_softmax = objective == Objective::softmax;
  const std::int32_t all_targets = is_softmax ? 1 : outputs();
  const std::int32_t each = is_softmax ? outputs() : 1;
  Bytes bytes;
  bytes.add(4, 0, 0, float64, float64, std::uint64_t{trees.size()},
            static_cast<std::int32_t>(features.size()),
            is_softmax                         ? Task::classes
            : objective == Objective::logistic ? Task::binary
                                               : Task::regression,
            Flag{0}, all_targets);  // The trees are added, not averaged.
  bytes.add_array(std::vector(all_targets, each));
  bytes.add_array(std::array{all_targets, each});
  // Each tree's target and class. -1 stands for all.
  bytes.add_array(std::vector(trees.size(), all_targets > 1 ? -1 : 0));
  bytes.add_array(std::vector(trees.size(), each > 1 ? -1 : 0));
  bytes.add_array(link_of(objective));
  bytes.add(1.F, 1.F);  // The factors of two links.
  bytes.add_array(base);
  bytes.add_array(std::string_view("{}"));  // No attributes, and no optional fields.
  bytes.add(0);
  for (const Tree& tree : trees) add_tree(tree, outputs(), bytes);
  io::write_text(path, bytes.text);

  std::vector<std::string> notes;
  for (const FeatureName& feature : features) {
    if (feature.categories && !feature.categories->empty())
      notes.push_back(fmt::format(
          "Treelite needs '{}' as each category's place, from 0, in the model's list of them",
          feature.name));
    if (feature.kind == FeatureName::Kind::time)
      notes.push_back(fmt::format("Treelite needs '{}' as seconds since 1970 UTC", feature.name));
  }
  return notes;
}

}  // namespace convoy
