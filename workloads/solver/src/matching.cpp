#include "matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>

#include "convoy/solver.hpp"

namespace convoy::solver {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Past this the scaled right-hand side or solution could overflow.
constexpr double largest_exponent = 900;

struct Edge {
  Index col;
  double cost;
};

[[noreturn]] void throw_empty(const char* line, Index index) {
  throw SingularError(
      fmt::format("the matrix is singular: {} {} (from 1) has no non-zero entry", line, index + 1));
}

/// The assignment of least cost, with -log2|a| as an entry's cost, by shortest augmenting paths.
/// Throughout, row_dual + col_dual <= cost, with equality on matched entries.
class Matcher {
 public:
  explicit Matcher(const CsrMatrix<double>& a)
      : size_(a.rows),
        row_dual_(size_, infinity),
        col_dual_(size_, infinity),
        col_of_row_(size_, none),
        row_of_col_(size_, none),
        distance_(size_, infinity),
        reached_from_(size_),
        is_settled_(size_) {
    edges_.items.reserve(a.values.size());
    for (Index row = 0; row < size_; ++row) {
      for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
        if (a.values[at] == 0) continue;
        edges_.items.push_back({a.columns[at], -std::log2(std::abs(a.values[at]))});
        row_dual_[row] = std::min(row_dual_[row], edges_.items.back().cost);
      }
      edges_.end_list();
      if (edges_[row].empty()) throw_empty("row", row);
      for (const auto [col, cost] : edges_[row]) {
        col_dual_[col] = std::min(col_dual_[col], cost - row_dual_[row]);
      }
    }
    for (Index col = 0; col < size_; ++col) {
      if (col_dual_[col] == infinity) throw_empty("column", col);
    }
  }

  Matching run() {
    const std::vector<int> plain_rows = rounded(row_dual_);
    const std::vector<int> plain_cols = rounded(col_dual_);
    // The diagonal first, since keeping it keeps a symmetric pattern symmetric.
    match_greedily(true);
    match_greedily(false);
    for (Index row = 0; row < size_; ++row) {
      if (col_of_row_[row] == none) augment(row);
    }
    const auto is_wild = [](double dual) { return std::abs(dual) > largest_exponent; };
    if (std::ranges::any_of(row_dual_, is_wild) || std::ranges::any_of(col_dual_, is_wild)) {
      return {std::move(col_of_row_), plain_rows, plain_cols};
    }
    return {std::move(col_of_row_), rounded(row_dual_), rounded(col_dual_)};
  }

 private:
  static std::vector<int> rounded(const std::vector<double>& duals) {
    std::vector<int> exponents(duals.size());
    std::ranges::transform(duals, exponents.begin(),
                           [](double dual) { return static_cast<int>(std::lround(dual)); });
    return exponents;
  }

  double slack(Index row, Edge edge) const {
    return std::max(0.0, edge.cost - row_dual_[row] - col_dual_[edge.col]);
  }

  void match_greedily(bool diagonal_only) {
    for (Index row = 0; row < size_; ++row) {
      for (const Edge edge : edges_[row]) {
        if (col_of_row_[row] != none) break;
        if ((diagonal_only && edge.col != row) || row_of_col_[edge.col] != none) continue;
        if (slack(row, edge) > 0) continue;
        col_of_row_[row] = edge.col;
        row_of_col_[edge.col] = row;
      }
    }
  }

  /// Dijkstra's search from `start` to the nearest free column, which it returns.
  Index search(Index start) {
    using Reached = std::pair<double, Index>;
    std::priority_queue<Reached, std::vector<Reached>, std::greater<>> frontier;
    Index best_free = none;
    double best_distance = infinity;
    Index row = start;
    double so_far = 0;
    for (;;) {
      for (const Edge edge : edges_[row]) {
        const double distance = so_far + slack(row, edge);
        if (distance >= best_distance || distance >= distance_[edge.col]) continue;
        if (distance_[edge.col] == infinity) touched_.push_back(edge.col);
        distance_[edge.col] = distance;
        reached_from_[edge.col] = row;
        if (row_of_col_[edge.col] == none) {
          best_free = edge.col;
          best_distance = distance;
        } else {
          frontier.emplace(distance, edge.col);
        }
      }
      while (!frontier.empty() && is_settled_[frontier.top().second]) frontier.pop();
      if (frontier.empty() || frontier.top().first >= best_distance) return best_free;
      const Index col = frontier.top().second;
      is_settled_[col] = true;
      so_far = distance_[col];
      row = row_of_col_[col];
    }
  }

  void augment(Index start) {
    const Index free_col = search(start);
    if (free_col == none) {
      throw SingularError(fmt::format(
          "the matrix is singular whatever its values: {} rows, among them row {} (from 1), have "
          "all their non-zeros in {} column{}",
          touched_.size() + 1, start + 1, touched_.size(), touched_.size() == 1 ? "" : "s"));
    }
    const double length = distance_[free_col];
    row_dual_[start] += length;
    for (const Index col : touched_) {
      if (is_settled_[col]) {
        row_dual_[row_of_col_[col]] += length - distance_[col];
        col_dual_[col] -= length - distance_[col];
      }
      is_settled_[col] = false;
      distance_[col] = infinity;
    }
    touched_.clear();
    for (Index col = free_col; col != none;) {
      const Index row = reached_from_[col];
      row_of_col_[col] = row;
      col = std::exchange(col_of_row_[row], col);
    }
  }

  Index size_;
  Lists<Edge> edges_;
  std::vector<double> row_dual_;
  std::vector<double> col_dual_;
  std::vector<Index> col_of_row_;
  std::vector<Index> row_of_col_;
  std::vector<double> distance_;
  std::vector<Index> reached_from_;
  std::vector<bool> is_settled_;
  std::vector<Index> touched_;
};

}  // namespace

Matching match_and_scale(const CsrMatrix<double>& matrix) { return Matcher(matrix).run(); }

}  // namespace convoy::solver
