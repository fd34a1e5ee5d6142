#include "symbolic/rank_analysis.hpp"

#include "convoy/row_blocks.hpp"
#include "ordering/spread_dissection.hpp"
#include "symbolic/boundaries.hpp"

namespace convoy::solver {
namespace {

/// Collective. Returns the ties that lie within this rank's domain, as labels.
std::vector<Tie> send_to_domains(Runtime& runtime, std::span<const Tie> ties,
                                 const std::vector<Index>& labels,
                                 const std::vector<SharedFront>& fronts) {
  const Route route(runtime, std::ssize(ties), [&](Route::Item at) {
    const SharedFront& front = fronts[front_of(fronts, labels[ties[at].follower])];
    return front.kind == SharedFront::domain ? front.leader() : none;
  });
  return route.send(
      [&](Route::Item at) { return Tie{labels[ties[at].follower], labels[ties[at].leader]}; });
}

/// The steps that follow the labelling of the unknowns, however that was done.
class RankAnalyzer {
 public:
  /// The labels are by row and by column of `pattern`.
  RankAnalyzer(Runtime& runtime, RankAnalysis& analysis, const Pattern& pattern,
               std::span<const Index> row_labels, std::span<const Index> col_labels)
      : runtime_(runtime),
        analysis_(analysis),
        row_labels_(row_labels.subspan(analysis.own_rows.begin, analysis.own_rows.size())) {
    const auto [begin, end] = analysis.own_rows;
    analysis.own_col_labels.assign(col_labels.begin() + begin, col_labels.begin() + end);
    std::vector<LabelledEntry> own;
    own.reserve(pattern.row_starts[end] - pattern.row_starts[begin]);
    for (Index row = begin; row < end; ++row) {
      for (auto at = pattern.row_starts[row]; at < pattern.row_starts[row + 1]; ++at)
        own.push_back({row_labels[row], col_labels[pattern.columns[at]]});
    }
    analysis.to_fronts =
        Route(runtime, std::ssize(own), [&](Route::Item at) { return leader_of(own[at]); });
    entries_ = analysis.to_fronts.send([&](Route::Item at) { return own[at]; });
  }

  std::span<const LabelledEntry> entries() const { return entries_; }

  /// Once the boundaries are known.
  void finish(const Tuning& tuning, const std::function<FrontTree(const Domains&)>& tree_of) {
    runtime_.together([&] {
      const Domains domains(analysis_.fronts, runtime_.rank(), entries_);
      analysis_.own = domains.analyze(runtime_, {tree_of(domains), analysis_.ordering}, form());
      analysis_.outlet_domains = domains.with_outlets();
      analysis_.tiling = SharedTiling(runtime_, analysis_.fronts, form(), tuning.panel_width);
    });
    list_own_slots();
    place_in_tiles();
    route_vectors();
    add_up_sizes();
  }

 private:
  Form form() const { return analysis_.form; }

  /// A symmetric form needs only the lower triangle, but within a domain that is not yet known.
  int leader_of(LabelledEntry entry) const {
    const SharedFront& front = analysis_.fronts[front_of(analysis_.fronts, entry.first())];
    const bool is_inside = front.kind == SharedFront::domain && entry.col < front.end();
    return form() == Form::lu || entry.row >= entry.col || is_inside ? front.leader() : none;
  }

  void list_own_slots() {
    const Analysis& own = analysis_.own;
    analysis_.outlet_nodes.resize(analysis_.outlet_domains.size());
    for (Index index = 0; index < std::ssize(own.nodes); ++index) {
      const Node& node = own.nodes[index];
      const auto first = own.col_at.begin() + node.first_unknown;
      if (node.outlet != none) {
        analysis_.outlet_nodes[node.outlet] = index;
      } else {
        analysis_.label_at.insert(analysis_.label_at.end(), first, first + node.panels.length());
      }
    }
    for (const auto [begin, end] : analysis_.tiling.panel_labels) {
      for (Index label = begin; label < end; ++label) analysis_.label_at.push_back(label);
    }
  }

  struct InTile {
    const TiledFront& front;
    Index i;
    Index j;
    Index place;
  };

  InTile locate(LabelledEntry entry) const {
    const Index index = front_of(analysis_.fronts, entry.first());
    const TiledFront& front = analysis_.tiling.fronts[index];
    const Index row = row_in(analysis_.fronts[index], entry.row);
    const Index col = row_in(analysis_.fronts[index], entry.col);
    const Index i = front.tile_of(row);
    const Index j = front.tile_of(col);
    return {front, i, j,
            row - front.rows(i).begin + (col - front.rows(j).begin) * front.rows(i).size()};
  }

  void place_in_tiles() {
    analysis_.to_tiles = Route(runtime_, std::ssize(entries_), [&](Route::Item at) {
      const SharedFront& front = analysis_.fronts[front_of(analysis_.fronts, entries_[at].first())];
      if (front.kind == SharedFront::domain) return none;
      const InTile tile = locate(entries_[at]);
      return tile.front.owner(tile.i, tile.j);
    });
    entries_ = analysis_.to_tiles.send([&](Route::Item at) { return entries_[at]; });

    using Placed = std::pair<Index, std::uint32_t>;
    const auto pieces = static_cast<Index>(analysis_.tiling.piece_shapes.size());
    Lists<Placed> by_piece = group<Placed>(pieces + 1, [&](auto add) {
      for (std::uint32_t at = 0; at < entries_.size(); ++at) {
        const InTile tile = locate(entries_[at]);
        add(tile.front.own_tile(tile.i, tile.j).piece, Placed{tile.place, at});
      }
    });
    for (Index piece = 0; piece < pieces; ++piece) std::ranges::sort(by_piece[piece]);
    analysis_.tile_places.starts = std::move(by_piece.starts);
    for (const auto& [place, source] : by_piece.items) {
      analysis_.tile_places.items.push_back(place);
      analysis_.tile_sources.push_back(source);
    }
  }

  void route_vectors() {
    struct Run {
      Index first;
      int rank;
    };
    std::vector<Run> runs;
    runs.reserve(analysis_.tiling.panel_labels.size());
    for (const Range labels : analysis_.tiling.panel_labels)
      runs.push_back({labels.begin, runtime_.rank()});
    runs = join_over_ranks<Run>(runtime_, runs);
    for (const SharedFront& front : analysis_.fronts) {
      if (front.kind == SharedFront::domain && front.unknowns > 0)
        runs.push_back({front.first, front.leader()});
    }
    std::ranges::sort(runs, {}, &Run::first);

    const auto label_at = [&](Index slot) { return analysis_.label_at[slot]; };
    std::vector<Index> by_label = identity(static_cast<Index>(analysis_.label_at.size()));
    std::ranges::sort(by_label, {}, label_at);
    const auto route_of = [&](std::span<const Index> labels) {
      Route route(runtime_, std::ssize(labels), [&](Route::Item row) {
        return std::ranges::upper_bound(runs, labels[row], {}, &Run::first)[-1].rank;
      });
      std::vector<Index> slots = route.open([&](Route::Item row) { return labels[row]; });
      for (Index& label : slots) label = *std::ranges::lower_bound(by_label, label, {}, label_at);
      return VectorRoute{std::move(route), std::move(slots)};
    };
    analysis_.by_rows = route_of(row_labels_);
    analysis_.by_cols = route_of(analysis_.own_col_labels);
  }

  FactorSizes sizes_of_tile(const TiledFront& front, TiledFront::Tile tile) const {
    const Index first = std::min(tile.i, tile.j);
    const double area = 1.0 * front.rows(tile.i).size() * front.rows(tile.j).size();
    const double width = tile.piece == none ? 0 : front.rows(first).size();
    const double earlier_pivots = front.bounds[std::min(first, front.panels)];
    const bool is_triangle = tile.i == tile.j && form() != Form::lu;
    return {.nonzeros = tile.piece == none ? 0 : (is_triangle ? (area + width) / 2 : area),
            .flops = (is_triangle ? 1 : 2) * area * earlier_pivots +
                     (tile.i == tile.j ? front_flops(form(), width, 0) : area * width),
            .peak_elements = tile.piece == none ? 0 : area,
            .unknowns = tile.i == tile.j ? width : 0};
  }

  void add_up_sizes() {
    FactorSizes& own = analysis_.own_sizes = sizes_of(analysis_.own);
    own.entries += static_cast<double>(analysis_.tile_sources.size());
    for (std::size_t index = 0; index < analysis_.fronts.size(); ++index) {
      const SharedFront& shared = analysis_.fronts[index];
      if (shared.kind != SharedFront::domain && shared.leader() == runtime_.rank()) ++own.fronts;
      const TiledFront& front = analysis_.tiling.fronts[index];
      for (const TiledFront::Tile tile : front.own_tiles) {
        FactorSizes sizes = sizes_of_tile(front, tile);
        if (shared.kind == SharedFront::kept) sizes.flops = 0;
        own.add(sizes);
      }
    }
    for (const FactorSizes& sizes : join_over_ranks<FactorSizes>(runtime_, {&own, 1}))
      analysis_.all_sizes.add(sizes);
  }

  Runtime& runtime_;
  RankAnalysis& analysis_;
  std::span<const Index> row_labels_;  // Of the own rows.
  std::vector<LabelledEntry> entries_;
};

}  // namespace

Tuning common_tuning(Runtime& runtime) {
  return Tuning::of(reduce_over_ranks(runtime, runtime.has_gpu() ? 1 : 0) > 0);
}

std::unique_ptr<RankAnalysis> analyze_whole_on_ranks(Runtime& runtime, const Pattern& pattern,
                                                     const Pivoting& pivoting, Form form,
                                                     const OrderedFronts& whole, bool has_kept) {
  const Tuning tuning = common_tuning(runtime);
  Mapping mapping = map_fronts(whole.tree, form, tuning, runtime.ranks(), has_kept);

  auto analysis = std::make_unique<RankAnalysis>();
  analysis->form = form;
  analysis->ordering = whole.ordering;
  analysis->fronts = std::move(mapping.fronts);
  const RowRange rows = share_by_entries(pattern.row_starts, runtime.rank(), runtime.ranks());
  analysis->own_rows = {rows.begin, rows.end};
  analysis->col_at.resize(pattern.size);
  analysis->row_at.resize(pattern.size);
  const std::vector<Index> row_of_col = inverse(pivoting.col_of_row);
  for (Index position = 0; position < pattern.size; ++position) {
    analysis->col_at[mapping.label_at[position]] = whole.tree.vertex_at[position];
    analysis->row_at[mapping.label_at[position]] = row_of_col[whole.tree.vertex_at[position]];
  }
  const std::vector<Index> row_labels = inverse(analysis->row_at);
  RankAnalyzer(runtime, *analysis, pattern, row_labels, inverse(analysis->col_at))
      .finish(tuning, [&](const Domains& domains) { return domains.extract(whole.tree, mapping); });
  return analysis;
}

std::unique_ptr<RankAnalysis> analyze_row_blocks(const Pattern& rows, const Ghosts& ghosts,
                                                 Form form, std::span<const Tie> ties) {
  Runtime& runtime = ghosts.runtime();
  SpreadDissection dissection = dissect_over_ranks(rows, ghosts, ties);
  ghosts.fill(dissection.labels);

  auto analysis = std::make_unique<RankAnalysis>();
  analysis->form = form;
  analysis->ordering = Ordering::dissection;
  analysis->fronts = std::move(dissection.fronts);
  analysis->own_rows = {0, rows.size};
  RankAnalyzer analyzer(runtime, *analysis, rows, dissection.labels, dissection.labels);
  find_shared_boundaries(runtime, analyzer.entries(), analysis->fronts);
  const std::vector<Tie> own_ties =
      send_to_domains(runtime, ties, dissection.labels, analysis->fronts);
  analyzer.finish(common_tuning(runtime),
                  [&](const Domains& domains) { return domains.dissect(runtime, form, own_ties); });
  return analysis;
}

}  // namespace convoy::solver
