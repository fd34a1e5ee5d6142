#include "explainer.hpp"

#include <numbers>

#include "convoy/partition.hpp"

namespace convoy::gbdt {
namespace {

/// From 0 to 1. It is exact for polynomials of a degree below twice its points.
struct GaussRule {
  explicit GaussRule(int count) {
    for (int index = 0; index < count; ++index) {
      double x = std::cos(std::numbers::pi * (index + 0.75) / (count + 0.5));
      double slope = 1;
      for (int step = 0; step < 8; ++step) {  // Newton's, towards a root of Legendre's polynomial.
        double value = x;
        double before = 1;
        for (int degree = 2; degree <= count; ++degree)
          before =
              std::exchange(value, ((2 * degree - 1) * x * value - (degree - 1) * before) / degree);
        slope = count * (x * value - before) / (x * x - 1);
        x -= value / slope;
      }
      points.push_back((1 + x) / 2);
      weights.push_back(1 / ((1 - x * x) * slope * slope));
    }
  }

  std::vector<double> points;
  std::vector<double> weights;
};

/// What the path so far says of a feature.
struct Passage {
  double followed = 1;
  double share = 1;

  double at(double t) const { return share + (followed - share) * t; }
  double slope() const { return followed - share; }
};

}  // namespace

/// Goes through trees depth first, without recursion, since a tree may be of any depth.
class Explainer::Walk {
 public:
  Walk(const Explainer& explainer, const GaussRule& rule)
      : explainer_(explainer),
        forest_(explainer.forest_),
        rule_(rule),
        points_(rule.points.size()),
        sums_size_(points_ * forest_.outputs),
        passages_(forest_.are_categorical.size()),
        steps_(explainer.depth_ + 1),
        products_(steps_.size() * points_, 1),
        factors_(products_.size()),
        sums_(steps_.size() * sums_size_) {}

  /// `parts` has the outputs of each feature.
  void add_tree(ForestTree tree, const float* row, double* parts) {
    int depth = 0;
    enter(0, tree.root);
    while (depth > 0 || steps_[0].children_left > 0) {
      if (steps_[depth].children_left == 0) {
        leave(depth--, parts);
      } else if (descend(depth, row)) {
        ++depth;
      }
    }
  }

 private:
  struct Step {
    std::int32_t node;
    int children_left;
    std::int32_t feature;  // Of the split that leads here, with what was known of it before.
    Passage before;
  };

  void enter(int depth, std::int32_t at) {
    const ForestNode& node = forest_.nodes[at];
    steps_[depth].node = at;
    steps_[depth].children_left = node.left == at ? 0 : 2;
    double* sums = &sums_[depth * sums_size_];
    if (node.left != at) return static_cast<void>(std::fill_n(sums, sums_size_, 0));
    const float* leaf = &forest_.leaves[node.detail];
    for (std::size_t point = 0; point < points_; ++point) {
      for (int k = 0; k < forest_.outputs; ++k)
        *sums++ = products_[depth * points_ + point] * leaf[k];
    }
  }

  /// Returns false for a child that neither the row nor any weight reaches.
  bool descend(int depth, const float* row) {
    const ForestNode& node = forest_.nodes[steps_[depth].node];
    const std::int32_t child = node.left + --steps_[depth].children_left;
    const std::int32_t feature = explainer_.features_[node.feature];
    const Passage before = passages_[feature];
    const Passage now{node.next(row, forest_.sets.data()) == child ? before.followed : 0,
                      before.share * explainer_.shares_[child]};
    if (now.followed == 0 && now.share < 1e-280) return false;
    passages_[feature] = now;
    steps_[depth + 1].feature = feature;
    steps_[depth + 1].before = before;
    for (std::size_t point = 0, at = depth * points_; point < points_; ++point, ++at) {
      const double t = rule_.points[point];
      const double over_before = 1 / before.at(t);
      products_[at + points_] = products_[at] * over_before * now.at(t);
      // What an earlier split of this feature will add for these leaves is taken back.
      factors_[at + points_] =
          rule_.weights[point] * (now.slope() / now.at(t) - before.slope() * over_before);
    }
    enter(depth + 1, child);
    return true;
  }

  void leave(int depth, double* parts) {
    const Step& step = steps_[depth];
    passages_[step.feature] = step.before;
    double* __restrict own = parts + std::ptrdiff_t{step.feature} * forest_.outputs;
    const double* __restrict sums = &sums_[depth * sums_size_];
    double* __restrict above = &sums_[(depth - 1) * sums_size_];
    for (std::size_t point = 0; point < points_; ++point) {
      const double factor = factors_[depth * points_ + point];
      for (int k = 0; k < forest_.outputs; ++k, ++sums, ++above) {
        own[k] += factor * *sums;
        *above += *sums;
      }
    }
  }

  const Explainer& explainer_;
  const Forest& forest_;
  const GaussRule& rule_;
  std::size_t points_;
  std::size_t sums_size_;
  std::vector<Passage> passages_;  // By feature.
  // These go by depth, then by point, and then by output.
  std::vector<Step> steps_;
  std::vector<double> products_;
  std::vector<double> factors_;
  std::vector<double> sums_;
};

Explainer::Explainer(const BoostedModel& model, const Forest& forest)
    : forest_(forest),
      features_(forest.width()),
      shares_(forest.nodes.size(), 1),
      expected_(model.base) {
  for (const auto& [used, place] : forest.places) features_[place] = used.feature;
  for (std::size_t index = 0; index < model.trees.size(); ++index) {
    const Tree& tree = model.trees[index];
    depth_ = std::max(depth_, forest.trees[index].depth);
    double* const shares = &shares_[forest.trees[index].root];
    std::vector<double> reached(tree.nodes.size(), 1);
    for (std::size_t at = 0; at < tree.nodes.size(); ++at) {
      const TreeNode& node = tree.nodes[at];
      if (node.feature < 0) {
        for (std::size_t k = 0; k < expected_.size(); ++k)
          expected_[k] += reached[at] * tree.leaves[node.left * expected_.size() + k];
        continue;
      }
      const double left = std::max(tree.nodes[node.left].weight, 0.0);
      const double both = left + std::max(tree.nodes[node.left + 1].weight, 0.0);
      shares[node.left] = both > 0 ? left / both : 0.5;
      shares[node.left + 1] = 1 - shares[node.left];
      for (const std::int32_t child : {node.left, node.left + 1})
        reached[child] = reached[at] * shares[child];
    }
  }
}

std::vector<double> Explainer::explain(Runtime* runtime, const Features& features) const {
  const std::size_t outputs = forest_.outputs;
  const std::size_t width = forest_.are_categorical.size();
  const GaussRule rule(static_cast<int>(std::min<std::int64_t>(depth_, forest_.width()) + 1) / 2);
  const double flops = (100 + 10.0 * forest_.outputs) *
                       static_cast<double>(forest_.nodes.size() * rule.points.size());
  std::vector<double> results(features.rows * outputs * (width + 1));
  parallel(runtime, "gbdt_explain", Units(features.rows, {.cost = {flops, 0}}), [&](Part part) {
    Walk walk(*this, rule);
    std::vector<float> values;
    std::vector<double> parts;
    for (auto row = static_cast<std::int32_t>(part.begin); row < part.end; ++row) {
      values.assign(forest_.width(), 0);
      parts.assign(width * outputs, 0);
      forest_.lay_out(features, {row, row + 1}, values.data());
      for (const ForestTree tree : forest_.trees) {
        if (tree.depth > 0) walk.add_tree(tree, values.data(), parts.data());
      }
      double* next = &results[row * outputs * (width + 1)];
      for (std::size_t k = 0; k < outputs; ++k) {
        for (std::size_t feature = 0; feature < width; ++feature)
          *next++ = parts[feature * outputs + k];
        *next++ = expected_[k];
      }
    }
  });
  return results;
}

}  // namespace convoy::gbdt
