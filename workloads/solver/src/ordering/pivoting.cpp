#include "ordering/pivoting.hpp"

#include <algorithm>
#include <limits>

namespace convoy::solver {
namespace {

/// A scaled diagonal entry of at least 1/128 will do as a pivot by itself.
constexpr LogCost weakest_single = 7 * cost_of_halving;

/// LU takes no pairs, and shared fronts swap rows only within a tile, so it asks for 1/16.
constexpr LogCost weakest_unmatched = 4 * cost_of_halving;

std::vector<LogCost> diagonal_costs(const Pattern& pattern, std::span<const LogCost> costs) {
  std::vector<LogCost> diagonal(pattern.size, cost_of_zero);
  pattern.for_each([&](Index row, Index col, auto at) {
    if (row == col) diagonal[row] = costs[at];
  });
  return diagonal;
}

/// After Duff and Pralet (2005): neighbours in a cycle of the matching share a large entry. An odd
/// cycle leaves out the unknown with the best diagonal.
void pair_along_cycles(const std::vector<Index>& next, const std::vector<LogCost>& diagonal,
                       Pivoting& pivoting) {
  const auto set = [&](std::vector<Index>& list, Index at, Index value) {
    list.resize(next.size(), none);
    list[at] = value;
  };
  std::vector<bool> is_seen(next.size());
  std::vector<Index> cycle;
  for (Index start = 0; start < std::ssize(next); ++start) {
    cycle.clear();
    for (Index at = start; !is_seen[at]; at = next[at]) {
      is_seen[at] = true;
      cycle.push_back(at);
    }
    if (cycle.size() % 2 == 1) {
      const auto best = std::ranges::min_element(cycle, {}, [&](Index at) { return diagonal[at]; });
      std::ranges::rotate(cycle, best + 1);
    }
    for (std::size_t at = 0; at + 1 < cycle.size(); at += 2) {
      const auto [better, worse] = std::ranges::minmax(cycle[at], cycle[at + 1], {},
                                                       [&](Index one) { return diagonal[one]; });
      if (diagonal[worse] <= weakest_single) continue;
      if (diagonal[better] <= weakest_single) {
        set(pivoting.leader, worse, better);
      } else {
        set(pivoting.partner, worse, better);
        set(pivoting.partner, better, worse);
      }
    }
  }
}

/// Ruiz's iteration: each round halves the logarithm of each row's and each column's largest entry.
void equilibrate(const Pattern& pattern, std::span<const LogCost> costs, Matching& matching) {
  constexpr int rounds = 14;
  std::vector<int>& of_rows = matching.row_exponents;
  std::vector<int>& of_cols = matching.col_exponents;
  std::ranges::fill(of_rows, 0);
  std::ranges::fill(of_cols, 0);
  bool has_moved = true;
  for (int round = 0; has_moved && round < rounds; ++round) {
    std::vector<LogCost> least_in_row(pattern.size, cost_of_zero);
    std::vector<LogCost> least_in_col(pattern.size, cost_of_zero);
    pattern.for_each([&](Index row, Index col, auto at) {
      if (costs[at] == cost_of_zero) return;
      const LogCost cost = costs[at] - (of_rows[row] + of_cols[col]) * cost_of_halving;
      least_in_row[row] = std::min(least_in_row[row], cost);
      least_in_col[col] = std::min(least_in_col[col], cost);
    });
    const auto half = [](LogCost least) {
      return least == cost_of_zero ? 0 : least / (2 * cost_of_halving);
    };
    has_moved = false;
    for (Index at = 0; at < pattern.size; ++at) {
      has_moved = has_moved || half(least_in_row[at]) != 0 || half(least_in_col[at]) != 0;
      of_rows[at] += half(least_in_row[at]);
      of_cols[at] += half(least_in_col[at]);
    }
  }
}

/// Collective. In a few rounds each weak unknown claims the free strong neighbour that it is most
/// heavily joined to. One that gets none follows all its strong neighbours, which costs more fill.
/// `scaled_cost(row, col, at)` is an entry's. Nothing, on all ranks, if too many are left over.
template <class ScaledCost>
std::optional<std::vector<Tie>> tie_to_neighbours(const Pattern& rows, const Ghosts& ghosts,
                                                  std::vector<std::uint8_t> is_weak,
                                                  ScaledCost scaled_cost) {
  constexpr int rounds = 4;
  constexpr Index unclaimed = std::numeric_limits<Index>::max();
  std::vector<Index> waiting = identity(rows.size);
  std::erase_if(waiting, [&](Index row) { return is_weak[row] == 0; });
  ghosts.fill(is_weak);
  std::vector<Index> claims(ghosts.size(), unclaimed);  // By leader: its follower's name.
  const auto best_for = [&](Index row, bool must_be_free) {
    std::pair best(weakest_unmatched + 1, none);
    for (auto at = rows.row_starts[row]; at < rows.row_starts[row + 1]; ++at) {
      const Index col = rows.columns[at];
      if (is_weak[col] == 0 && !(must_be_free && claims[col] != unclaimed))
        best = std::min(best, {scaled_cost(row, col, at), col});
    }
    return best.second;
  };

  std::vector<Tie> ties;
  for (int round = 0; round < rounds; ++round) {
    std::vector<Tie> wishes;
    wishes.reserve(waiting.size());
    for (const Index row : waiting) wishes.push_back({row, best_for(row, true)});
    for (const auto [row, leader] : wishes) {
      if (leader != none) claims[leader] = std::min(claims[leader], ghosts.name_of(row));
    }
    ghosts.fold_in(claims, std::ranges::min);
    ghosts.fill(claims);
    waiting.clear();
    for (const Tie wish : wishes) {
      const bool has_won =
          wish.leader != none && claims[wish.leader] == ghosts.name_of(wish.follower);
      has_won ? ties.push_back(wish) : waiting.push_back(wish.follower);
    }
  }
  const std::vector<std::int64_t> counts = reduce_over_ranks<std::int64_t>(
      ghosts.runtime(),
      {std::ssize(ties), std::ssize(waiting),
       std::ranges::count(waiting, none, [&](Index row) { return best_for(row, false); })});
  if (8 * counts[1] > counts[0] || counts[2] > 0) return std::nullopt;
  for (const Index row : waiting) {
    for (auto at = rows.row_starts[row]; at < rows.row_starts[row + 1]; ++at) {
      if (is_weak[rows.columns[at]] == 0) ties.push_back({row, rows.columns[at]});
    }
  }
  return ties;
}

}  // namespace

Pivoting choose_pivoting(const Pattern& pattern, std::span<const LogCost> costs, Form form,
                         Scaling scaling, bool may_be_singular) {
  const auto match = [&] {
    Matching matching = form == Form::lu ? match_in_blocks(pattern, costs, may_be_singular)
                                         : match_and_scale(pattern, costs, may_be_singular);
    if (scaling == Scaling::equilibration) equilibrate(pattern, costs, matching);
    return matching;
  };
  if (form == Form::lu) return {match()};
  std::vector<LogCost> diagonal = diagonal_costs(pattern, costs);
  Pivoting pivoting{{identity(pattern.size), std::vector<int>(pattern.size), {}}};
  std::vector<int>& exponents = pivoting.row_exponents;
  if (form == Form::cholesky) {
    std::ranges::transform(diagonal, exponents.begin(), [](LogCost cost) {
      return cost == cost_of_zero ? 0 : cost / (2 * cost_of_halving);
    });
  } else {
    const Matching matching = match();
    for (Index at = 0; at < pattern.size; ++at) {
      exponents[at] = (matching.row_exponents[at] + matching.col_exponents[at]) / 2;
      if (diagonal[at] != cost_of_zero) diagonal[at] -= 2 * exponents[at] * cost_of_halving;
    }
    pair_along_cycles(matching.col_of_row, diagonal, pivoting);
  }
  pivoting.col_exponents = exponents;
  return pivoting;
}

std::optional<Pivoting> pivot_on_diagonal(const Pattern& rows, std::span<const LogCost> costs,
                                          Form form, const Ghosts& ghosts) {
  if (form == Form::cholesky) return choose_pivoting(rows, costs, form);
  std::vector<LogCost> of_rows(rows.size, cost_of_zero);
  rows.for_each(
      [&](Index row, Index, auto at) { of_rows[row] = std::min(of_rows[row], costs[at]); });
  std::vector<LogCost> of_cols(ghosts.size(), cost_of_zero);
  rows.for_each([&](Index row, Index col, auto at) {
    if (costs[at] != cost_of_zero) of_cols[col] = std::min(of_cols[col], costs[at] - of_rows[row]);
  });
  ghosts.fold_in(of_cols, std::ranges::min);

  const std::vector<LogCost> diagonal = diagonal_costs(rows, costs);
  Pivoting pivoting{
      {identity(rows.size), std::vector<int>(rows.size), std::vector<int>(rows.size)}};
  std::vector<std::uint8_t> is_weak(rows.size);
  for (Index at = 0; at < rows.size; ++at) {
    is_weak[at] =
        diagonal[at] == cost_of_zero || diagonal[at] - of_rows[at] - of_cols[at] >
                                            (form == Form::lu ? weakest_unmatched : weakest_single);
    if (of_rows[at] == cost_of_zero || of_cols[at] == cost_of_zero) continue;
    if (form == Form::lu) {
      pivoting.row_exponents[at] = exponent_for(of_rows[at]);
      pivoting.col_exponents[at] = exponent_for(of_cols[at]);
    } else {
      pivoting.row_exponents[at] = pivoting.col_exponents[at] =
          exponent_for(of_rows[at] + of_cols[at]) / 2;
    }
  }
  if (reduce_over_ranks(ghosts.runtime(), std::int64_t{std::ranges::count(is_weak, 1)}) == 0)
    return pivoting;
  if (form == Form::lu) return std::nullopt;
  ghosts.fill(of_cols);
  auto ties =
      tie_to_neighbours(rows, ghosts, std::move(is_weak), [&](Index row, Index col, auto at) {
        return costs[at] == cost_of_zero ? cost_of_zero : costs[at] - of_rows[row] - of_cols[col];
      });
  if (!ties) return std::nullopt;
  pivoting.ties = *std::move(ties);
  return pivoting;
}

}  // namespace convoy::solver
