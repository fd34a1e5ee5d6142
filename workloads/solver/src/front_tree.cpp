#include "front_tree.hpp"

#include <algorithm>
#include <utility>

namespace convoy::solver {
namespace {

/// A front's time, in flops: its task, its arithmetic, assembling its Schur complement, and storing
/// its factors and reading them in the solves.
double front_cost(double pivots, double boundary) {
  return 12000 + front_flops(pivots, boundary) + 30 * boundary * boundary +
         60 * front_entries(pivots, boundary);
}

Lists<Index> children_of(const std::vector<Index>& parent) {
  return group<Index>(static_cast<Index>(parent.size()), [&](auto add) {
    for (Index node = 0; node < std::ssize(parent); ++node) {
      if (parent[node] != none) add(parent[node], node);
    }
  });
}

struct Supernodes {
  std::vector<Index> of_step;
  std::vector<Index> pivots;
  std::vector<Index> boundary;
  std::vector<Index> parent;
};

/// Runs of columns with one structure.
Supernodes find_supernodes(const Elimination& tree) {
  Supernodes nodes;
  for (Index step = 0; step < std::ssize(tree.parent); ++step) {
    if (step == 0 || tree.parent[step - 1] != step ||
        tree.below[step - 1] != tree.below[step] + 1) {
      nodes.pivots.push_back(0);
      nodes.boundary.push_back(0);
      nodes.parent.push_back(none);
    }
    nodes.of_step.push_back(static_cast<Index>(nodes.pivots.size() - 1));
    ++nodes.pivots.back();
    nodes.boundary.back() = tree.below[step];
    nodes.parent.back() = tree.parent[step];
  }
  for (Index& parent : nodes.parent) parent = parent == none ? none : nodes.of_step[parent];
  return nodes;
}

/// Merges a child into its parent where one front costs less than the two. Returns the supernode
/// that each ends up in.
std::vector<Index> amalgamate(Supernodes& nodes) {
  Lists<Index> children = children_of(nodes.parent);
  std::vector<Index> home(children.size());
  for (Index node = 0; node < children.size(); ++node) {
    home[node] = node;
    // The child with the largest boundary brings the fewest zeros.
    std::ranges::sort(children[node], {},
                      [&](Index child) { return std::pair(-nodes.boundary[child], child); });
    for (const Index child : children[node]) {
      const Index together = nodes.pivots[node] + nodes.pivots[child];
      if (front_cost(together, nodes.boundary[node]) <=
          front_cost(nodes.pivots[node], nodes.boundary[node]) +
              front_cost(nodes.pivots[child], nodes.boundary[child])) {
        nodes.pivots[node] = together;
        home[child] = node;
      }
    }
  }
  for (Index node = children.size() - 1; node >= 0; --node) home[node] = home[home[node]];
  return home;
}

void find_boundaries(const Adjacency& graph, FrontTree& tree) {
  const std::vector<Index> position_of = inverse(tree.vertex_at);
  std::vector<Index> last_seen_by(graph.size(), none);
  std::vector<Index> found;
  for (Index front = 0; front < tree.size(); ++front) {
    const Index end = tree.first_pivot[front + 1];
    const auto add = [&](Index position) {
      if (position >= end && std::exchange(last_seen_by[position], front) != front)
        found.push_back(position);
    };
    for (const Index child : tree.children[front]) std::ranges::for_each(tree.boundary[child], add);
    for (Index position = tree.first_pivot[front]; position < end; ++position) {
      for (const Index neighbour : graph[tree.vertex_at[position]]) add(position_of[neighbour]);
    }
    std::ranges::sort(found);
    tree.boundary.items.insert(tree.boundary.items.end(), found.begin(), found.end());
    tree.boundary.end_list();
    found.clear();
  }
}

}  // namespace

FrontTree build_front_tree(const Adjacency& graph, const Elimination& elimination) {
  Supernodes nodes = find_supernodes(elimination);
  const std::vector<Index> home = amalgamate(nodes);

  // Taking nodes out of a postorder leaves a postorder.
  FrontTree tree;
  std::vector<Index> front_of(home.size(), none);
  for (Index node = 0; node < std::ssize(home); ++node) {
    if (home[node] != node) continue;
    front_of[node] = tree.size();
    tree.parent.push_back(nodes.parent[node]);
    tree.first_pivot.push_back(tree.first_pivot.back() + nodes.pivots[node]);
  }
  for (Index& parent : tree.parent) parent = parent == none ? none : front_of[home[parent]];
  tree.children = children_of(tree.parent);

  tree.vertex_at = group<Index>(tree.size(), [&](auto add) {
                     for (Index step = 0; step < graph.size(); ++step) {
                       add(front_of[home[nodes.of_step[step]]], elimination.vertex[step]);
                     }
                   }).items;
  find_boundaries(graph, tree);
  return tree;
}

}  // namespace convoy::solver
