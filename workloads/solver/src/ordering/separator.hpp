// Multilevel vertex separators, in the manner of Karypis and Kumar (1998). METIS itself draws on
// the C library's one random sequence, so threads that called it would each get a different answer.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "common/lists.hpp"

namespace convoy::solver {

struct WeightedGraph {
  Lists<Index> neighbours;
  std::vector<Index> weights;
  /// In step with `neighbours.items`; empty where all are 1.
  std::vector<Index> edge_weights = {};

  Index size() const { return neighbours.size(); }
};

enum Side : std::uint8_t { left, right, separator };

/// What a cut is judged by.
class Balance {
 public:
  /// The left side should have `share` of the weight. A greater `strictness` holds it closer.
  explicit Balance(double share = 0.5, double strictness = 0.25)
      : of_left_(0.5 / share), of_right_(0.5 / (1 - share)), strictness_(strictness) {}

  double share() const { return 0.5 / of_left_; }

  /// Of the weights by Side. Lower is better. A lopsided cut must be that much smaller.
  double cost(const std::array<std::int64_t, 3>& weights) const {
    const double one = static_cast<double>(weights[left]) * of_left_;
    const double other = static_cast<double>(weights[right]) * of_right_;
    const double lean = std::abs(one - other) / (one + other + 1);
    return (static_cast<double>(weights[separator]) + 1) * (1 + lean * lean * strictness_) /
           (1 - lean * lean * lean * lean);
  }

 private:
  double of_left_;
  double of_right_;
  double strictness_;
};

/// No edge joins left and right. The result depends only on the arguments. With no `tries` at
/// coarsening, it is a refined level of a breadth-first search.
std::vector<Side> find_separator(const WeightedGraph& graph, std::uint64_t seed, int tries,
                                 const Balance& balance = Balance());

/// The best of so many such levels.
std::vector<Side> find_level_separator(const WeightedGraph& graph, std::uint64_t seed, int tries);

/// A cut that is no worse.
std::vector<Side> refine_separator(const WeightedGraph& graph, std::vector<Side> sides,
                                   std::uint64_t seed, const Balance& balance);

}  // namespace convoy::solver
