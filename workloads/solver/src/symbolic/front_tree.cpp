#include "symbolic/front_tree.hpp"

#include <algorithm>
#include <utility>

namespace convoy::solver {
namespace {

struct Supernodes {
  std::vector<Index> of_step;
  std::vector<Index> pivots;
  std::vector<Index> boundary;
  std::vector<Index> parent;
  std::vector<bool> is_closed;
};

/// Runs of columns with one structure.
Supernodes find_supernodes(const Elimination& tree) {
  Supernodes nodes;
  for (Index step = 0; step < std::ssize(tree.parent); ++step) {
    const bool continues = tree.link[step] == Link::free
                               ? step > 0 && tree.parent[step - 1] == step &&
                                     tree.below[step - 1] == tree.below[step] + 1
                               : tree.link[step] == Link::same_front;
    if (!continues) {
      nodes.pivots.push_back(0);
      nodes.boundary.push_back(0);
      nodes.parent.push_back(none);
      nodes.is_closed.push_back(tree.link[step] == Link::closed_front);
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
std::vector<Index> amalgamate(Supernodes& nodes, Form form, const Tuning& tuning) {
  Lists<Index> children = children_of(nodes.parent);
  std::vector<Index> home = identity(children.size());
  const auto time = [&](Index node, Index more_pivots) {
    return tuning.front_time(form, nodes.pivots[node] + more_pivots, nodes.boundary[node]);
  };
  for (Index node = 0; node < children.size(); ++node) {
    if (nodes.is_closed[node]) continue;
    // The child with the largest boundary brings the fewest zeros.
    std::ranges::sort(children[node], {},
                      [&](Index child) { return std::pair(-nodes.boundary[child], child); });
    for (const Index child : children[node]) {
      if (time(node, nodes.pivots[child]) > time(node, 0) + time(child, 0)) continue;
      nodes.pivots[node] += nodes.pivots[child];
      home[child] = node;
    }
  }
  for (Index node = children.size() - 1; node >= 0; --node) home[node] = home[home[node]];
  return home;
}

/// That a small front adds up, one after another.
constexpr Index max_children = 512;

/// Puts a merge front over each run of siblings whose boundaries together are still narrow.
class Merger {
 public:
  explicit Merger(FrontTree& tree) : tree_(tree), is_in_run_(tree.vertex_at.size()) {}

  void merge(std::span<const Index> siblings) {
    for (const Index front : siblings) {
      if (tree_.boundary_size(front) > max_rows) continue;
      const auto news =
          std::ranges::count_if(tree_.boundary[front], [&](Index at) { return !is_in_run_[at]; });
      if (std::ssize(run_) == max_children || std::ssize(rows_) + news > max_rows) merge_run();
      run_.push_back(front);
      for (const Index at : tree_.boundary[front]) {
        if (!is_in_run_[at]) rows_.push_back(at);
        is_in_run_[at] = true;
      }
    }
    merge_run();
  }

 private:
  /// A merge front's Schur complement is cleared, filled and added on, and may be mostly zeros.
  static constexpr Index max_rows = 96;
  static constexpr Index min_children = 4;

  void merge_run() {
    if (std::ssize(run_) >= min_children) {
      const Index merge_front = tree_.size();
      std::ranges::sort(rows_);
      tree_.boundary.add_list(rows_);
      tree_.first_pivot.push_back(tree_.first_pivot.back());
      tree_.parent.push_back(tree_.parent[run_.front()]);
      for (const Index front : run_) tree_.parent[front] = merge_front;
    }
    for (const Index at : rows_) is_in_run_[at] = false;
    rows_.clear();
    run_.clear();
  }

  FrontTree& tree_;
  std::vector<Index> run_;
  std::vector<Index> rows_;
  std::vector<bool> is_in_run_;  // By position.
};

}  // namespace

bool FrontTree::is_small(Index front, const Tuning& tuning) const {
  return pivots(front) + boundary_size(front) <= tuning.small_front &&
         std::ranges::find(closed, front) == closed.end() &&
         std::ranges::find(outlets, front) == outlets.end();
}

void find_boundaries(const Adjacency& graph, FrontTree& tree) {
  const std::vector<Index> position_of = inverse(tree.vertex_at);
  const Lists<Index> children = children_of(tree.parent);
  std::vector<Index> last_seen_by(graph.size(), none);
  std::vector<Index> found;
  for (Index front = 0; front < tree.size(); ++front) {
    const Index end = tree.first_pivot[front + 1];
    const auto add = [&](Index position) {
      if (position >= end && std::exchange(last_seen_by[position], front) != front)
        found.push_back(position);
    };
    for (const Index child : children[front]) std::ranges::for_each(tree.boundary[child], add);
    for (Index position = tree.first_pivot[front]; position < end; ++position) {
      for (const Index neighbour : graph[tree.vertex_at[position]]) add(position_of[neighbour]);
    }
    std::ranges::sort(found);
    tree.boundary.add_list(found);
    if (found.empty()) tree.parent[front] = none;  // Only a link can have given it one.
    found.clear();
  }
}

void add_merge_fronts(FrontTree& tree, const Tuning& tuning) {
  // Each piece of a large front looks at every child.
  constexpr Index max_children_of_large = 16;
  const Lists<Index> children = children_of(tree.parent);
  Merger merger(tree);
  for (Index front = 0; front < children.size(); ++front) {
    const auto count = std::ssize(children[front]);
    if (count > max_children || (count > max_children_of_large && !tree.is_small(front, tuning)))
      merger.merge(children[front]);
  }
}

FrontTree build_front_tree(const Adjacency& graph, const Elimination& elimination, Form form,
                           const Tuning& tuning) {
  Supernodes nodes = find_supernodes(elimination);
  const std::vector<Index> home = amalgamate(nodes, form, tuning);

  // Taking nodes out of a postorder leaves a postorder.
  FrontTree tree;
  std::vector<Index> front_of(home.size(), none);
  std::size_t boundaries = 0;
  for (Index node = 0; node < std::ssize(home); ++node) {
    if (home[node] != node) continue;
    front_of[node] = tree.size();
    if (nodes.is_closed[node]) tree.closed.push_back(tree.size());
    tree.parent.push_back(nodes.parent[node]);
    tree.first_pivot.push_back(tree.first_pivot.back() + nodes.pivots[node]);
    boundaries += nodes.boundary[node];
  }
  for (Index& parent : tree.parent) parent = parent == none ? none : front_of[home[parent]];

  const auto is_linked = [&](Index step) {
    return elimination.link[step] != Link::free ||
           (step + 1 < graph.size() && elimination.link[step + 1] == Link::same_front);
  };
  tree.vertex_at = group<Index>(tree.size(), [&](auto add) {
                     for (const bool linked : {true, false}) {
                       for (Index step = 0; step < graph.size(); ++step) {
                         if (is_linked(step) != linked) continue;
                         add(front_of[home[nodes.of_step[step]]], elimination.vertex[step]);
                       }
                     }
                   }).items;
  tree.boundary.items.reserve(boundaries + boundaries / 8);  // With room for the merge fronts.
  find_boundaries(graph, tree);
  return tree;
}

}  // namespace convoy::solver
