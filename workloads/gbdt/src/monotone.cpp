#include "monotone.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace convoy::gbdt {
namespace {

struct Range {
  double low;
  double high;
};

/// Of the leaves under a node.
struct Below {
  Range range;
  double mean;
  double weight;
};

/// A value that parts the two sides. It moves no leaf if they do not overlap.
double bound_between(const Below& lower, const Below& higher) {
  const double share =
      lower.mean <= higher.mean ? 0.5 : lower.weight / (lower.weight + higher.weight);
  return std::clamp(share * lower.mean + (1 - share) * higher.mean,
                    std::min(lower.range.high, higher.range.low),
                    std::max(lower.range.high, higher.range.low));
}

}  // namespace

void keep_directions(Tree& tree, int outputs, std::span<const int> directions) {
  std::vector<Below> below(tree.nodes.size());
  std::vector<Range> allowed(tree.nodes.size(), {-HUGE_VAL, HUGE_VAL});
  for (int output = 0; output < outputs; ++output) {
    const auto value_of = [&](const TreeNode& leaf) -> float& {
      return tree.leaves[1UL * leaf.left * outputs + output];
    };
    for (std::size_t id = tree.nodes.size(); id-- > 0;) {
      const TreeNode& node = tree.nodes[id];
      if (node.feature < 0) {
        below[id] = {{value_of(node), value_of(node)}, value_of(node), node.weight};
        continue;
      }
      const Below& a = below[node.left];
      const Below& b = below[node.left + 1];
      below[id] = {{std::min(a.range.low, b.range.low), std::max(a.range.high, b.range.high)},
                   (a.mean * a.weight + b.mean * b.weight) / (a.weight + b.weight),
                   a.weight + b.weight};
    }
    for (std::size_t id = 0; id < tree.nodes.size(); ++id) {
      const TreeNode& node = tree.nodes[id];
      const Range own = allowed[id];
      if (node.feature < 0) {
        value_of(node) = static_cast<float>(std::clamp<double>(value_of(node), own.low, own.high));
        continue;
      }
      allowed[node.left] = allowed[node.left + 1] = own;
      // The highest threshold parts the missing values from all others, which has no direction.
      if (directions[node.feature] == 0 || (node.threshold == FLT_MAX && !node.is_precise))
        continue;
      const int lower = directions[node.feature] > 0 ? node.left : node.left + 1;
      const int higher = 2 * node.left + 1 - lower;
      allowed[lower].high = allowed[higher].low =
          std::clamp(bound_between(below[lower], below[higher]), own.low, own.high);
    }
  }
}

}  // namespace convoy::gbdt
