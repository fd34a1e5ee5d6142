// Small tables, and a reference for their losses.
#pragma once

#include <cmath>
#include <random>

#include "convoy/gbdt.hpp"
#include "support/testing.hpp"

namespace convoy::testing {

struct Problem {
  int rows = 0;
  std::vector<std::vector<float>> columns = {};
  std::vector<double> targets = {};
  std::vector<float> weights = {};
  int categorical = -1;  // Which column is.

  Examples examples() const {
    Examples all{{rows}, targets, weights};
    for (const std::vector<float>& column : columns)
      all.features.columns.push_back(
          {column.data(), 1, {}, std::ssize(all.features.columns) == categorical});
    return all;
  }
};

/// Columns of few values, of many, with gaps, constant, all missing, and nine that are mostly zero.
inline Problem mixed_problem(int rows, Objective objective, int outputs, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Problem problem{rows, std::vector<std::vector<float>>(14)};
  for (int row = 0; row < rows; ++row) {
    std::vector<float> x{static_cast<float>(random() % 5), normal(random),
                         random() % 4 == 0 ? NAN : normal(random), 7, NAN};
    while (x.size() < problem.columns.size())
      x.push_back(random() % 9 == 0 ? static_cast<float>(random() % 4) - 1.5F : 0);
    for (std::size_t at = 0; at < x.size(); ++at) problem.columns[at].push_back(x[at]);
    std::vector<double> scores(outputs);
    for (int k = 0; k < outputs; ++k)
      scores[k] = (x[0] - 2.0) * (k % 3 - 1) + (std::isnan(x[2]) ? -1.0 : x[2]) * (k % 2) + x[1] +
                  3 * x[5 + k % 9] + normal(random);
    if (objective == Objective::softmax) {
      problem.targets.push_back(
          static_cast<double>(std::ranges::max_element(scores) - scores.begin()));
      continue;
    }
    for (const double score : scores)
      problem.targets.push_back(objective == Objective::squared ? score : score > 0 ? 1 : 0);
  }
  return problem;
}

inline bool goes_left(const TreeNode& node, double value) {
  if (std::isnan(value)) return node.missing_goes_left;
  if (node.categories.empty())
    return (node.is_precise ? value : static_cast<float>(value)) < node.threshold;
  return (std::ranges::count(node.categories, value) == 0) == node.missing_goes_left;
}

/// What a row's scores stand for.
inline std::vector<double> linked(Objective objective, std::vector<double> scores) {
  double sum = 0;
  for (const double score : scores) sum += std::exp(score);
  for (double& score : scores) {
    if (objective == Objective::softmax) score = std::exp(score) / sum;
    if (objective == Objective::logistic) score = 1 / (1 + std::exp(-score));
    if (objective == Objective::poisson) score = std::exp(score);
  }
  return scores;
}

/// By walking the first `trees` trees.
inline std::vector<double> walk(const BoostedModel& model, const Problem& problem, int row,
                                std::size_t trees) {
  std::vector<double> scores = model.base;
  for (const Tree& tree : std::span(model.trees).first(trees)) {
    const TreeNode* node = tree.nodes.data();
    while (node->feature >= 0)
      node = &tree.nodes.at(node->left +
                            (goes_left(*node, problem.columns[node->feature][row]) ? 0 : 1));
    for (int k = 0; k < model.outputs(); ++k)
      scores[k] += tree.leaves.at(node->left * model.outputs() + k);
  }
  return linked(model.objective, scores);
}

inline double rms_difference(const std::vector<double>& some, const std::vector<double>& others,
                             std::size_t first = 0, std::size_t step = 1) {
  double sum = 0;
  for (std::size_t at = first; at < some.size(); at += step)
    sum += std::pow(some[at] - others.at(at), 2);
  return std::sqrt(sum * static_cast<double>(step) / static_cast<double>(some.size()));
}

inline std::string saved(const BoostedModel& model) {
  const ScratchFolder folder;
  model.save(folder.path("model"));
  return folder.read("model");
}

}  // namespace convoy::testing
