#include "numeric/delayed/delay_tree.hpp"

#include <algorithm>

namespace convoy::solver {
namespace {

constexpr Index largest_for_one_core = 500;

/// The most pivots, from `first` and up to `end`, whose panels hold whole pairs.
Index longest_front(Index first, Index end, Index panel_width, const std::vector<Index>& seconds) {
  for (Index length = end - first;; --length) {
    const Cuts panels(length, panel_width);
    Index panel = 0;
    while (panel < panels.parts() &&
           !std::ranges::binary_search(seconds, first + panels[panel].end))
      ++panel;
    if (panel == panels.parts()) return length;
  }
}

std::vector<Index> match_rows(const DelayTree& tree, const PivotOrder& order,
                              bool swaps_whole_fronts) {
  std::vector<Index> col_of_row = tree.col_of_row;
  const std::vector<Index> row_of_col = inverse(tree.col_of_row);
  const std::vector<Index> row_places = inverse(order.rows);
  const std::vector<Index> col_places = inverse(order.cols);
  Index first = 0;
  for (const Index count : order.counts) {
    const auto stays = [&](Index place) {
      return swaps_whole_fronts && place >= first && place < first + count;
    };
    for (Index at = first, free = first; at < first + count; ++at) {
      if (stays(col_places[tree.col_of_row[order.rows[at]]])) continue;
      while (stays(row_places[row_of_col[order.cols[free]]])) ++free;
      col_of_row[order.rows[at]] = order.cols[free++];
    }
    first += count;
  }
  return col_of_row;
}

}  // namespace

DelayTree::DelayTree(Runtime& runtime, const Pattern& pattern, std::vector<Index> matching,
                     Form form, FrontTree tree, bool has_kept)
    : col_of_row(std::move(matching)),
      row_at(inverse(col_of_row)),
      fronts(std::move(tree)),
      kept(has_kept ? fronts.closed.back() : none),
      tasks(runtime, fronts.parent,
            {.cost =
                 [&](Index front) {
                   return Cost{Tuning::for_cores().front_time(form, fronts.pivots(front),
                                                              fronts.boundary_size(front))};
                 },
             .is_large = [&](Index front) { return is_large(front); },
             .is_own = true}),
      maps(fronts.boundary) {
  const std::vector<Index> row_of_col = row_at;
  std::ranges::transform(fronts.vertex_at, row_at.begin(),
                         [&](Index col) { return row_of_col[col]; });
  const std::vector<Index> position_of = inverse(fronts.vertex_at);
  std::vector<Index> front_at(pattern.size);
  for (Index front = 0; front < fronts.size(); ++front)
    std::fill_n(front_at.begin() + fronts.first_pivot[front], fronts.pivots(front), front);
  entries = group<Entry>(fronts.size(), [&](auto add) {
    pattern.for_each([&](Index row, Index col, auto at) {
      const Index down = position_of[col_of_row[row]];
      const Index across = position_of[col];
      if (down >= across || form == Form::lu)
        add(front_at[std::min(down, across)], Entry{static_cast<std::uint32_t>(at), down, across});
    });
  });

  std::vector<Index> in_front(pattern.size);
  for (Index front = 0; front < fronts.size(); ++front) {
    Index next = 0;
    for (Index at = fronts.first_pivot[front]; at < fronts.first_pivot[front + 1]; ++at)
      in_front[at] = next++;
    for (const Index at : fronts.boundary[front]) in_front[at] = next++;
    for (Entry& entry : entries[front])
      entry = {entry.source, in_front[entry.row], in_front[entry.col]};
    for (const Index child : tasks.children(front)) {
      for (Index& at : maps[child]) at = in_front[at];
    }
  }
}

bool DelayTree::is_large(Index front) const {
  return front == kept || fronts.pivots(front) + fronts.boundary_size(front) > largest_for_one_core;
}

Index DelayTree::open_boundary(Index front) const {
  return kept == none ? fronts.boundary_size(front)
                      : place_in(fronts.boundary[front], fronts.first_pivot[kept]);
}

SettledFronts settle_fronts(const DelayTree& tree, const Pattern& pattern, const PivotOrder& order,
                            Index panel_width, bool swaps_whole_fronts) {
  SettledFronts settled{{}, match_rows(tree, order, swaps_whole_fronts)};
  FrontTree& fronts = settled.tree;
  fronts.vertex_at = order.cols;
  // A front becomes a chain of any length, which starts where the next one's ends.
  std::vector<Index> chain_starts{0};
  for (const Index count : order.counts) {
    for (const Index end = fronts.first_pivot.back() + count; fronts.first_pivot.back() < end;) {
      const Index first = fronts.first_pivot.back();
      fronts.first_pivot.push_back(first + longest_front(first, end, panel_width, order.seconds));
      fronts.parent.push_back(fronts.size() + 1);
    }
    chain_starts.push_back(fronts.size());
  }
  std::vector<Index> entrance(tree.fronts.size());  // What takes in a front's children.
  for (Index front = tree.fronts.size() - 1; front >= 0; --front) {
    const Index parent = tree.fronts.parent[front];
    entrance[front] = parent == none ? none : entrance[parent];
    if (order.counts[front] == 0) continue;
    fronts.parent[chain_starts[front + 1] - 1] = entrance[front];
    entrance[front] = chain_starts[front];
  }
  if (tree.kept != none) fronts.closed.push_back(entrance[tree.kept]);
  find_boundaries(symmetric_pattern(pattern, settled.col_of_row), fronts);
  return settled;
}

}  // namespace convoy::solver
