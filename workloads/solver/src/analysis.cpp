#include "analysis.hpp"

#include <algorithm>

#include "mapping.hpp"
#include "ordering.hpp"

namespace convoy::solver {
namespace {

using Source = Analysis::Source;

/// An entry belongs to the front that eliminates the earlier of its row and column. Its row and
/// column are still positions here.
Lists<Source> entries_by_front(const CsrMatrix<double>& matrix, const Analysis& analysis) {
  const FrontTree& tree = analysis.tree;
  const Matching& matching = analysis.matching;
  const std::vector<Index> position_of = inverse(tree.vertex_at);
  std::vector<Index> front_at;
  for (Index front = 0; front < tree.size(); ++front)
    front_at.insert(front_at.end(), tree.pivots(front), front);
  return group<Source>(tree.size(), [&](auto add) {
    for (Index row = 0; row < matrix.rows; ++row) {
      const Index down = position_of[matching.col_of_row[row]];
      for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
        const Index col = matrix.columns[at];
        add(front_at[std::min(down, position_of[col])],
            Source{at, down, position_of[col],
                   matching.row_exponents[row] + matching.col_exponents[col]});
      }
    }
  });
}

/// Turns positions into places within fronts, for the entries and for the children's boundaries.
void localize(Lists<Source> by_front, Analysis& analysis) {
  const FrontTree& tree = analysis.tree;
  analysis.parent_rows.resize(tree.boundary.items.size());
  std::vector<Index> local(tree.vertex_at.size());
  for (Index front = 0; front < tree.size(); ++front) {
    Index next = 0;
    for (; next < tree.pivots(front); ++next) local[tree.first_pivot[front] + next] = next;
    for (const Index position : tree.boundary[front]) local[position] = next++;
    for (const Index child : tree.children[front]) {
      std::ranges::transform(tree.boundary[child],
                             analysis.parent_rows.begin() + tree.boundary.starts[child],
                             [&](Index position) { return local[position]; });
    }
    for (Source& source : by_front[front]) {
      source.row = local[source.row];
      source.col = local[source.col];
    }

    const FrontLayout& layout = analysis.fronts[front];
    const auto list_of = [&](const Source& source) {
      return layout.entry_list_at(source.row, source.col);
    };
    if (!layout.is_small) std::ranges::sort(by_front[front], {}, list_of);
    std::int64_t at = by_front.starts[front];
    for (std::size_t list = 0; list < layout.entry_lists(); ++list) {
      while (at < by_front.starts[front + 1] &&
             list_of(by_front.items[at]) == layout.first_entries + list)
        ++at;
      analysis.entries.starts.push_back(at);
    }
  }
  analysis.entries.items = std::move(by_front.items);
}

}  // namespace

Analysis analyze_matrix(const CsrMatrix<double>& matrix, Ordering ordering, Tiling tiling,
                        int ranks) {
  Analysis analysis;
  analysis.matching = match_and_scale(matrix);
  {
    const Adjacency graph = symmetric_pattern(matrix, analysis.matching.col_of_row);
    const OrderedPattern ordered = order_pattern(graph, ordering);
    analysis.ordering = ordered.ordering;
    analysis.tree = build_front_tree(graph, ordered.elimination);
  }
  analysis.fronts = lay_out_fronts(analysis.tree, tiling);
  analysis.schedule = map_fronts(analysis.tree, ranks, analysis.fronts);
  const std::vector<Index> row_of_col = inverse(analysis.matching.col_of_row);
  for (const Index vertex : analysis.tree.vertex_at) analysis.row_at.push_back(row_of_col[vertex]);
  localize(entries_by_front(matrix, analysis), analysis);
  return analysis;
}

}  // namespace convoy::solver
