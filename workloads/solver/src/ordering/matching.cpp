#include "ordering/matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "convoy/solver.hpp"

namespace convoy::solver {
namespace {

using Length = std::int64_t;
constexpr Length unreached = std::numeric_limits<Length>::max();
/// Past this the scaled right-hand side or solution could overflow.
constexpr Length largest_dual = 1000L * cost_of_halving;

/// Along a chain of blocks the shifts add up. They stop well short of that.
constexpr Length largest_shift = 600L * cost_of_halving;

[[noreturn]] void throw_empty(const char* line, Index index) {
  throw SingularError(
      fmt::format("the matrix is singular: {} {} (from 1) has no non-zero entry", line, index + 1));
}

/// The assignment of least cost, by shortest augmenting paths. Throughout,
/// row_dual + col_dual <= cost, with equality on matched entries.
class Matcher {
 public:
  Matcher(const Pattern& pattern, std::span<const LogCost> costs, bool may_be_singular)
      : pattern_(pattern),
        costs_(costs),
        may_be_singular_(may_be_singular),
        diagonal_(pattern.size),
        row_dual_(pattern.size, unreached),
        col_dual_(pattern.size, unreached),
        col_of_row_(pattern.size, none),
        row_of_col_(pattern.size, none) {
    for (Index row = 0; row < pattern.size; ++row) {
      LogCost least = cost_of_zero;
      LogCost diagonal = cost_of_zero;
      for (auto at = pattern.row_starts[row], end = pattern.row_starts[row + 1]; at < end; ++at) {
        least = std::min(least, costs[at]);
        diagonal = pattern.columns[at] == row ? costs[at] : diagonal;
      }
      if (least == cost_of_zero && !may_be_singular) throw_empty("row", row);
      diagonal_[row] = diagonal;
      row_dual_[row] = least == cost_of_zero ? 0 : least;
      for_each_entry(row, [&](Index col, Length cost) {
        col_dual_[col] = std::min(col_dual_[col], cost - least);
      });
    }
    for (Index col = 0; col < pattern.size; ++col) {
      if (col_dual_[col] != unreached) continue;
      if (!may_be_singular) throw_empty("column", col);
      col_dual_[col] = 0;
    }
  }

  /// With `blocks`, the costs so far had zeros between those, and `all_costs` are the true ones.
  Matching run(const Blocks& blocks = {}, std::span<const LogCost> all_costs = {}) {
    Matching result{{}, rounded(row_dual_), rounded(col_dual_)};
    // The diagonal first, since keeping it keeps a symmetric pattern symmetric.
    match_diagonal();
    match_greedily();
    for (Index row = 0; row < pattern_.size; ++row) {
      if (col_of_row_[row] == none) augment(row);
    }
    match_leftovers();
    const bool has_shifted = blocks.count > 1 && shift_blocks(blocks, all_costs);
    const bool has_new_duals = has_shifted || !distance_.empty();
    if (has_new_duals) centre_duals();
    const auto is_wild = [](Length dual) { return std::abs(dual) > largest_dual; };
    if (has_new_duals && std::ranges::none_of(row_dual_, is_wild) &&
        std::ranges::none_of(col_dual_, is_wild)) {
      result = {{}, rounded(row_dual_), rounded(col_dual_)};
    }
    result.col_of_row = std::move(col_of_row_);
    return result;
  }

 private:
  void match_leftovers() {
    for (Index row = 0, col = 0; row < pattern_.size; ++row) {
      if (col_of_row_[row] != none) continue;
      while (row_of_col_[col] != none) ++col;
      col_of_row_[row] = col++;
    }
  }

  /// Moves each block's duals from its rows to its columns, as far as its entries in earlier blocks
  /// ask. Returns whether any did.
  bool shift_blocks(const Blocks& blocks, std::span<const LogCost> costs) {
    const Lists<Index> members = members_of(blocks);
    bool has_shifted = false;
    for (Index block = 0; block < blocks.count; ++block) {
      Length shift = 0;
      for (const Index row : members[block]) {
        for (auto at = pattern_.row_starts[row], end = pattern_.row_starts[row + 1]; at < end; ++at)
          shift = std::max(shift, row_dual_[row] + col_dual_[pattern_.columns[at]] - costs[at]);
      }
      shift = std::min(shift, largest_shift);
      has_shifted = has_shifted || shift > 0;
      for (const Index own : members[block]) {
        row_dual_[own] -= shift;
        col_dual_[own] += shift;
      }
    }
    return has_shifted;
  }

  /// What is added to every row's may be taken from every column's.
  void centre_duals() {
    const auto [low_row, high_row] = std::ranges::minmax(row_dual_);
    const auto [low_col, high_col] = std::ranges::minmax(col_dual_);
    const Length middle = (std::max(high_row, -low_col) + std::min(low_row, -high_col)) / 2;
    for (Length& dual : row_dual_) dual -= middle;
    for (Length& dual : col_dual_) dual += middle;
  }

  static std::vector<int> rounded(const std::vector<Length>& duals) {
    std::vector<int> exponents(duals.size());
    std::ranges::transform(duals, exponents.begin(), exponent_for);
    return exponents;
  }

  template <class Visit>
  void for_each_entry(Index row, Visit visit) const {
    for (auto at = pattern_.row_starts[row], end = pattern_.row_starts[row + 1]; at < end; ++at) {
      if (costs_[at] != cost_of_zero) visit(pattern_.columns[at], costs_[at]);
    }
  }

  void match_diagonal() {
    for (Index row = 0; row < pattern_.size; ++row) {
      if (diagonal_[row] == row_dual_[row] + col_dual_[row])
        col_of_row_[row] = row_of_col_[row] = row;
    }
  }

  void match_greedily() {
    for (Index row = 0; row < pattern_.size; ++row) {
      if (col_of_row_[row] != none) continue;
      for_each_entry(row, [&](Index col, Length cost) {
        if (cost != row_dual_[row] + col_dual_[col]) return;
        if (row_of_col_[col] != none || col_of_row_[row] != none) return;
        col_of_row_[row] = col;
        row_of_col_[col] = row;
      });
    }
  }

  /// A column as near as the last needs no place in the heap, and most are.
  Index take_nearest(Length so_far, Length limit) {
    if (next_level_ < level_.size()) return so_far < limit ? level_[next_level_++] : none;
    while (!frontier_.empty() && frontier_.front().first < limit) {
      std::ranges::pop_heap(frontier_, std::greater{});
      const auto [distance, col] = frontier_.back();
      frontier_.pop_back();
      if (distance == distance_[col]) return col;
    }
    return none;
  }

  /// Dijkstra's search from `start` to the nearest free column, which it returns.
  Index search(Index start) {
    frontier_.clear();
    level_.clear();
    next_level_ = 0;
    Index best_free = none;
    Length best_distance = unreached;
    Length so_far = 0;
    for (Index row = start;;) {
      for_each_entry(row, [&](Index col, Length cost) {
        const Length distance = so_far + cost - row_dual_[row] - col_dual_[col];
        if (distance >= best_distance || distance >= distance_[col]) return;
        if (distance_[col] == unreached) touched_.push_back(col);
        distance_[col] = distance;
        reached_from_[col] = row;
        if (row_of_col_[col] == none) {
          best_free = col;
          best_distance = distance;
        } else if (distance == so_far) {
          level_.push_back(col);
        } else {
          frontier_.emplace_back(distance, col);
          std::ranges::push_heap(frontier_, std::greater{});
        }
      });
      const Index col = take_nearest(so_far, best_distance);
      if (col == none) return best_free;
      so_far = distance_[col];
      row = row_of_col_[col];
    }
  }

  void augment(Index start) {
    distance_.resize(pattern_.size, unreached);
    reached_from_.resize(pattern_.size);
    const Index free_col = search(start);
    if (free_col == none && may_be_singular_) {
      for (const Index col : std::exchange(touched_, {})) distance_[col] = unreached;
      return;
    }
    if (free_col == none) {
      throw SingularError(fmt::format(
          "the matrix is singular whatever its values: {} rows, among them row {} (from 1), have "
          "all their non-zeros in {} column{}",
          touched_.size() + 1, start + 1, touched_.size(), touched_.size() == 1 ? "" : "s"));
    }
    const Length length = distance_[free_col];
    row_dual_[start] += length;
    for (const Index col : touched_) {
      if (distance_[col] < length) {
        row_dual_[row_of_col_[col]] += length - distance_[col];
        col_dual_[col] -= length - distance_[col];
      }
      distance_[col] = unreached;
    }
    touched_.clear();
    for (Index col = free_col; col != none;) {
      const Index row = reached_from_[col];
      row_of_col_[col] = row;
      col = std::exchange(col_of_row_[row], col);
    }
  }

  const Pattern& pattern_;
  std::span<const LogCost> costs_;
  bool may_be_singular_;
  std::vector<LogCost> diagonal_;
  std::vector<Length> row_dual_;
  std::vector<Length> col_dual_;
  std::vector<Index> col_of_row_;
  std::vector<Index> row_of_col_;
  std::vector<Length> distance_;
  std::vector<Index> reached_from_;
  std::vector<Index> touched_;
  std::vector<std::pair<Length, Index>> frontier_;
  std::vector<Index> level_;
  std::size_t next_level_ = 0;
};

/// Where each block is one entry there is nothing to search for, and one pass shifts the duals as
/// the Matcher would. Nothing if a diagonal entry is zero, or a dual is wild.
std::optional<Matching> scale_triangle(const Pattern& pattern, std::span<const LogCost> costs,
                                       const Blocks& blocks) {
  Matching matching{{}, std::vector<int>(pattern.size), std::vector<int>(pattern.size)};
  std::vector<LogCost>& row_duals = matching.row_exponents;
  std::vector<LogCost>& col_duals = matching.col_exponents;
  Length largest = 0;
  for (const Index row : inverse(blocks.of_col)) {
    Length reach = std::numeric_limits<LogCost>::min();
    LogCost diagonal = cost_of_zero;
    for (auto at = pattern.row_starts[row], end = pattern.row_starts[row + 1]; at < end; ++at) {
      reach = std::max(reach, Length{col_duals[pattern.columns[at]]} - costs[at]);
      diagonal = pattern.columns[at] == row ? costs[at] : diagonal;
    }
    if (diagonal == cost_of_zero) return std::nullopt;
    col_duals[row] = static_cast<LogCost>(std::min(diagonal + reach, largest_shift));
    row_duals[row] = diagonal - col_duals[row];
    largest = std::max<Length>(largest, col_duals[row]);
  }
  for (Index at = 0; at < pattern.size; ++at) {
    if (std::abs(row_duals[at] + largest / 2) > largest_dual) return std::nullopt;
    row_duals[at] = exponent_for(row_duals[at] + largest / 2);
    col_duals[at] = exponent_for(col_duals[at] - largest / 2);
  }
  matching.col_of_row = identity(pattern.size);
  return matching;
}

bool has_full_diagonal(const Pattern& pattern, std::span<const LogCost> costs) {
  for (Index row = 0; row < pattern.size; ++row) {
    const auto at = pattern.row_starts[row] + place_in(pattern.row(row), row);
    if (at == pattern.row_starts[row + 1] || pattern.columns[at] != row ||
        costs[at] == cost_of_zero)
      return false;
  }
  return true;
}

}  // namespace

Matching match_in_blocks(const Pattern& pattern, std::span<const LogCost> costs,
                         bool may_be_singular) {
  if (std::optional<Blocks> blocks = blocks_of_triangle(pattern)) {
    if (std::optional<Matching> matching = scale_triangle(pattern, costs, *blocks)) {
      matching->blocks = *std::move(blocks);
      return *std::move(matching);
    }
  }
  if (!has_full_diagonal(pattern, costs)) {
    Matching matching = match_and_scale(pattern, costs, may_be_singular);
    matching.blocks = find_blocks(pattern, inverse(matching.col_of_row));
    return matching;
  }
  Blocks blocks = find_blocks(pattern, identity(pattern.size));
  if (blocks.count == 1) return match_and_scale(pattern, costs, may_be_singular);
  std::vector<LogCost> inside(costs.size());
  pattern.for_each([&](Index row, Index col, auto at) {
    const LogCost cost = costs[at];
    inside[at] = blocks.of_col[row] == blocks.of_col[col] ? cost : cost_of_zero;
  });
  Matching matching = Matcher(pattern, inside, may_be_singular).run(blocks, costs);
  matching.blocks = std::move(blocks);
  return matching;
}

Matching match_and_scale(const Pattern& pattern, std::span<const LogCost> costs,
                         bool may_be_singular) {
  return Matcher(pattern, costs, may_be_singular).run();
}

}  // namespace convoy::solver
