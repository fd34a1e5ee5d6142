#include "mapping.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

namespace convoy::solver {
namespace {

/// What work costs on a shared front, with its copies and its waits, against on one rank.
constexpr double sharing_penalty = 1.3;
constexpr int most_splits_per_rank = 32;

double work_of(const FrontLayout& front) {
  const double pivots = front.panels.length();
  return front_flops(pivots, front.tiles.length()) +
         60 * front_entries(pivots, front.tiles.length());
}

/// Heaviest first, each to the rank with the least so far.
std::vector<double> deal_subtrees(std::vector<Index>& roots,
                                  const std::vector<double>& subtree_work, int ranks,
                                  std::vector<FrontLayout>& fronts) {
  std::ranges::sort(roots, {}, [&](Index root) { return std::pair(-subtree_work[root], root); });
  std::vector<double> loads(ranks);
  for (const Index root : roots) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += subtree_work[root];
    fronts[root].owner = static_cast<int>(lightest - loads.begin());
  }
  return loads;
}

/// After Geist and Ng (1989): splits the heaviest subtree again and again, and keeps the step at
/// which the busiest rank and the shared fronts together take least. Marks the fronts that were
/// split off, and returns each rank's work.
std::vector<double> choose_subtrees(const FrontTree& tree, int ranks,
                                    std::vector<FrontLayout>& fronts, std::vector<bool>& is_top) {
  std::vector<double> subtree_work(tree.size());
  std::vector<Index> roots;
  for (Index front = 0; front < tree.size(); ++front) {
    subtree_work[front] += work_of(fronts[front]);
    if (tree.parent[front] == none) {
      roots.push_back(front);
    } else {
      subtree_work[tree.parent[front]] += subtree_work[front];
    }
  }
  std::vector<Index> split_off;
  std::vector<Index> best_roots;
  std::size_t best_splits = 0;
  double best_time = std::numeric_limits<double>::infinity();
  double shared_time = 0;
  while (std::ssize(split_off) <= most_splits_per_rank * ranks && shared_time < best_time) {
    const double time =
        shared_time + std::ranges::max(deal_subtrees(roots, subtree_work, ranks, fronts));
    if (time < best_time) {
      best_time = time;
      best_roots = roots;
      best_splits = split_off.size();
    }
    if (roots.empty()) break;
    const Index heaviest = split_off.emplace_back(roots.front());
    shared_time +=
        sharing_penalty * work_of(fronts[heaviest]) / (fronts[heaviest].is_small ? 1 : ranks);
    roots.erase(roots.begin());
    std::ranges::copy(tree.children[heaviest], std::back_inserter(roots));
  }
  for (const Index front : std::span(split_off).first(best_splits)) is_top[front] = true;
  return deal_subtrees(best_roots, subtree_work, ranks, fronts);
}

/// Each column goes to the rank with the least of this front, so that equal ones go round in turn.
/// Going backwards deals the heaviest first.
void deal_columns(FrontLayout& front, std::vector<int> group, std::vector<double>& loads) {
  std::ranges::stable_sort(group, {}, [&](int rank) { return loads[rank]; });
  front.owner = group.front();
  if (front.is_small) {
    loads[front.owner] += work_of(front);
    return;
  }
  std::vector<double> shares(group.size());
  front.column_owners.resize(front.block_cols());
  for (Index j = front.block_cols() - 1; j >= 0; --j) {
    const auto least = std::ranges::min_element(shares);
    front.column_owners[j] = group[least - shares.begin()];
    *least += front.column_flops(j);
    loads[front.column_owners[j]] += front.column_flops(j);
  }
  front.owner = front.column_owners.front();
}

}  // namespace

std::vector<Index> map_fronts(const FrontTree& tree, int ranks, std::vector<FrontLayout>& fronts) {
  std::vector<Index> order(tree.size());
  std::iota(order.begin(), order.end(), 0);
  if (ranks == 1) return order;

  std::vector<bool> is_top(tree.size());
  std::vector<double> loads = choose_subtrees(tree, ranks, fronts, is_top);
  for (Index front = tree.size() - 1; front >= 0; --front) {
    const Index parent = tree.parent[front];
    if (parent != none && !is_top[parent]) fronts[front].owner = fronts[parent].owner;
  }

  const auto top =
      std::ranges::stable_partition(order, [&](Index front) { return !is_top[front]; });
  std::vector<std::set<int>> ranks_below(tree.size());
  for (const Index front : top) {
    std::set<int>& group = ranks_below[front];
    for (const Index child : tree.children[front]) {
      group.insert(fronts[child].owner);
      group.merge(ranks_below[child]);
    }
    // The least busy rank joins in, which evens out what the subtrees left uneven.
    group.insert(static_cast<int>(std::ranges::min_element(loads) - loads.begin()));
    if (tree.children[front].empty()) {
      for (int rank = 0; rank < ranks; ++rank) group.insert(rank);
    }
    deal_columns(fronts[front], {group.begin(), group.end()}, loads);
  }
  return order;
}

}  // namespace convoy::solver
