// The tasks of a tree's levels. Their shapes follow from the depth alone, so a tree can be
// recorded.
//
// The root is node 1, and node n has the children 2n and 2n + 1. A node that is not split sends all
// its rows left, so every row reaches the last level. A node's rows are a span of each
// order, and an order has a run of the rows.
#pragma once

#include "gbdt/node_kinds.hpp"

namespace convoy::gbdt {

/// The spans of an order, from the number of rows that each node was given.
struct PlacedRows {
  struct Found {
    int node;
    RowSpan span;
  };

  View<const Sum> counts;

  CONVOY_HOST_DEVICE int all() const { return counts[1]; }
  CONVOY_HOST_DEVICE RowSpan span_of(int node) const {
    int first = 0;
    for (int above = node; above > 1; above /= 2) first += above % 2 == 1 ? counts[above - 1] : 0;
    return {first, counts[node]};
  }
  /// The node at that depth whose span has the position.
  CONVOY_HOST_DEVICE Found find(int position, int depth) const {
    int node = 1;
    int first = 0;
    for (int level = 0; level < depth; ++level) {
      const int on_left = counts[2 * node];
      const bool is_right = position >= first + on_left;
      first += is_right ? on_left : 0;
      node = 2 * node + (is_right ? 1 : 0);
    }
    return {node, {first, counts[node]}};
  }
};

/// `splits` has a candidate for each node above the level, without gain if the node is not split.
struct Level {
  std::int32_t depth;
  /// Only the smaller of two siblings is summed. The other is their parent less that.
  bool subtracts = false;

  CONVOY_HOST_DEVICE int nodes() const { return 1 << depth; }
  /// A slot has the histogram of a node that is summed.
  CONVOY_HOST_DEVICE int slots() const { return subtracts ? nodes() / 2 : nodes(); }
  CONVOY_HOST_DEVICE int slot_of(int node) const { return (node - nodes()) / (subtracts ? 2 : 1); }
  CONVOY_HOST_DEVICE static bool has(View<const Candidate> splits, int node) {
    return node == 1 || splits[node / 2].gain > 0;
  }
  CONVOY_HOST_DEVICE bool sums(View<const Candidate> splits, int node) const {
    if (!subtracts) return has(splits, node);
    const Candidate& parent = splits[node / 2];
    return parent.gain > 0 && (parent.left_rows > parent.right_rows) == (node % 2 == 1);
  }
};

/// Neighbouring features of a group, with their cells.
struct FeatureRun {
  std::int32_t first_place;
  std::int32_t features;
  std::int32_t first_cell;
  std::int32_t cells;

  CONVOY_HOST_DEVICE int end_place() const { return first_place + features; }
};

/// The features that a thread block takes together: a whole sparse group, or as many of a dense one
/// as fit shared memory. A portion is a run of tiles, whose sums are one piece: for each slot, the
/// used columns of its cells and of its total.
struct Tile {
  static constexpr int max_sums = 13 * 1024;
  static constexpr int max_features = 32;

  /// Of the columns, as many as a block takes together.
  CONVOY_HOST_DEVICE static int columns_at_once(Columns columns) {
    return columns.used() < max_sums / 256 ? columns.used() : 24;
  }
  CONVOY_HOST_DEVICE static int slices(Columns columns) {
    return (columns.used() - 1) / columns_at_once(columns) + 1;
  }
  /// From cell to cell in shared memory. It is odd, so that neighbouring cells use other banks.
  CONVOY_HOST_DEVICE static int stride(Columns columns) { return columns_at_once(columns) | 1; }

  FeatureRun run;
  std::int32_t portion;
  std::int32_t cell_in_portion;
};

struct LevelKind : RowKind {
  static constexpr int max_registers = 64;
  /// Of the order, for a thread block.
  static constexpr int positions = 4 * strip;
  static int blocks_for_rows(int rows) { return (rows + positions - 1) / positions; }
};

struct RouteKind : LevelKind {
  static constexpr int max_registers = 80;
};

struct Drawing {
  double share;
  std::int32_t first_row;     // The order's, on this rank.
  std::int32_t rows_before;   // On earlier ranks.
  std::int32_t first_weight;  // That row's place in its block.

  CONVOY_HOST_DEVICE bool draws(View<const float> weights, std::uint64_t tree_seed, int at) const {
    return weights[first_weight + at] > 0 &&
           (share >= 1 ||
            uniform(seed_for(Draw::rows, tree_seed), rows_before + first_row + at) < share);
  }
};

/// Lists those of an order's rows that the tree is grown on, in no fixed order, and counts them for
/// the root.
struct DrawRows : RouteKind {
  static constexpr const char* name = "gbdt_draw_rows";
  static constexpr std::size_t shared_bytes = 2 * sizeof(Sum);

  static int blocks(Read<float>, Read<std::uint64_t>, ReadWrite<std::int32_t> order, ReadWrite<Sum>,
                    Drawing) {
    return blocks_for_rows(order.size());
  }
  static Cost cost(Read<float>, Read<std::uint64_t>, ReadWrite<std::int32_t> order, ReadWrite<Sum>,
                   Drawing) {
    return {0, 8.0 * order.size()};
  }
  static void cpu(Read<float> weights, Read<std::uint64_t> tree_seed, ReadWrite<std::int32_t> order,
                  ReadWrite<Sum> placed, Drawing work);
  CONVOY_DEVICE static void cuda(Block block, Read<float> weights, Read<std::uint64_t> tree_seed,
                                 ReadWrite<std::int32_t> order, ReadWrite<Sum> placed,
                                 Drawing work);
};

/// A group's histograms of a level, for one block of rows.
struct Summing {
  Level level;
  Group group;
  Columns columns;
  RowSpan block;
  std::int32_t positions;  // Of the order, for a thread block.

  CONVOY_HOST_DEVICE int chunks() const { return (block.count + positions - 1) / positions; }
  double expected_rows() const { return (level.subtracts ? 0.4 : 1.0) * block.count; }
  Cost cost() const {
    return {(group.entries_per_row + 3.0) * expected_rows() *
                Histogramming::flops_per_entry(columns.width()),
            0};
  }
  /// A multiprocessor adds about 16 numbers to shared memory in the time of 128 flops.
  CudaCost cuda_cost(double sums_written) const {
    const double row_bytes = 4 + 4.0 * columns.used() +
                             (group.is_sparse ? 4 + 4.0 * group.entries_per_row : group.features);
    return {8 * expected_rows() * group.entries_per_row * columns.used(),
            expected_rows() * row_bytes + sizeof(Sum) * sums_written};
  }
};

/// Adds the rows of the nodes that are summed to the group's portions.
struct SumLevel : LevelKind {
  static constexpr const char* name = "gbdt_sum_level";
  static constexpr std::size_t shared_bytes = sizeof(Sum) * (Tile::max_sums + 2 * strip);

  static int blocks(Read<std::int32_t>, Read<Sum>, Read<Candidate>, Read<Gradient>,
                    Read<std::uint32_t>, Read<Feature>, Read<Tile> tiles, Many<ReadWrite<Sum>>,
                    Summing work) {
    return work.chunks() * tiles.size() * Tile::slices(work.columns);
  }
  static Cost cost(Read<std::int32_t>, Read<Sum>, Read<Candidate>, Read<Gradient>,
                   Read<std::uint32_t>, Read<Feature>, Read<Tile>, Many<ReadWrite<Sum>>,
                   Summing work) {
    return work.cost();
  }
  static CudaCost cuda_cost(Read<std::int32_t>, Read<Sum>, Read<Candidate>, Read<Gradient>,
                            Read<std::uint32_t>, Read<Feature>, Read<Tile>, Many<ReadWrite<Sum>>,
                            Summing work) {
    return work.cuda_cost(work.columns.used() *
                          std::fmin(1.0 * work.level.slots() * work.group.cells,
                                    work.expected_rows() * work.group.entries_per_row));
  }
  static void cpu(Read<std::int32_t> order, Read<Sum> placed, Read<Candidate> splits,
                  Read<Gradient> gradients, Read<std::uint32_t> bins, Read<Feature> features,
                  Read<Tile> tiles, Many<ReadWrite<Sum>> portions, Summing work);
  CONVOY_DEVICE static void cuda(Block block, Read<std::int32_t> order, Read<Sum> placed,
                                 Read<Candidate> splits, Read<Gradient> gradients,
                                 Read<std::uint32_t> bins, Read<Feature> features, Read<Tile> tiles,
                                 Many<ReadWrite<Sum>> portions, Summing work);
};

/// The memory in which a core keeps a group's histograms from one level to the next: some places,
/// and then the node whose histogram each holds.
struct KeptHistograms {
  /// With spare lanes, in whole cache lines.
  static std::int64_t sums_in_place(const Group& group, Columns columns) {
    return ((group.cells + 1LL) * columns.width() + lanes + 15) / 16 * 16;
  }
  static std::int64_t size_for(std::int64_t places, const Group& group, Columns columns) {
    return places * (sums_in_place(group, columns) + 1);
  }
  /// Subtracting passes through memory twice, so it pays only for a node of more rows.
  static double min_rows(const Group& group) {
    return 3.0 * group.cells / (group.entries_per_row + 1);
  }
};

struct Fusing {
  Penalties penalties;
  bool is_last;  // Of the levels that are searched.
};

/// For each node and tile, the best split. The gradients are one block.
///
/// A thread block sums the tile's histogram in shared memory, and scans and searches it there. For
/// that there is one order, the group is dense, its features are numeric and have no direction, and
/// its columns are one slice. A core takes any group, and gets a larger sibling by subtraction if
/// it had room in `kept` for their parent. Where a GPU may take a level, that has no room.
struct SumAndSearch : LevelKind {
  static constexpr const char* name = "gbdt_sum_and_search";
  static constexpr std::size_t shared_bytes = SumLevel::shared_bytes;

  static int blocks(Many<Read<std::int32_t>>, Many<Read<Sum>>, Read<Candidate>, Read<Gradient>,
                    Read<std::uint32_t>, Read<Feature>, Read<Tile>, Read<float>, ReadWrite<Sum>,
                    Write<Candidate> candidates, Summing, Fusing) {
    return candidates.size();
  }
  static Cost cost(Many<Read<std::int32_t>>, Many<Read<Sum>>, Read<Candidate>, Read<Gradient>,
                   Read<std::uint32_t>, Read<Feature>, Read<Tile>, Read<float>, ReadWrite<Sum>,
                   Write<Candidate>, Summing work, Fusing) {
    return {work.cost().flops + scoring_flops(work.level, work.group.cells, work.columns), 0};
  }
  static CudaCost cuda_cost(Many<Read<std::int32_t>>, Many<Read<Sum>>, Read<Candidate>,
                            Read<Gradient>, Read<std::uint32_t>, Read<Feature>, Read<Tile>,
                            Read<float>, ReadWrite<Sum>, Write<Candidate>, Summing work, Fusing) {
    const CudaCost summing = work.cuda_cost(0);
    return {summing.flops + scoring_flops(work.level, work.group.cells, work.columns),
            summing.bytes};
  }
  static double scoring_flops(Level level, int cells, Columns columns) {
    return (40 + 20.0 * columns.used()) * level.nodes() * cells;
  }
  static void cpu(Many<Read<std::int32_t>> orders, Many<Read<Sum>> placed, Read<Candidate> splits,
                  Read<Gradient> gradients, Read<std::uint32_t> bins, Read<Feature> features,
                  Read<Tile> tiles, Read<float> units, ReadWrite<Sum> kept,
                  Write<Candidate> candidates, Summing work, Fusing fusing);
  CONVOY_DEVICE static void cuda(Block block, Many<Read<std::int32_t>> orders,
                                 Many<Read<Sum>> placed, Read<Candidate> splits,
                                 Read<Gradient> gradients, Read<std::uint32_t> bins,
                                 Read<Feature> features, Read<Tile> tiles, Read<float> units,
                                 ReadWrite<Sum> kept, Write<Candidate> candidates, Summing work,
                                 Fusing fusing);
};

/// A portion's search of a level. Its histograms go node by node and feature by feature, each with
/// a total of its own.
struct PortionSearch {
  Level level;
  FeatureRun run;
  Columns columns;
  Penalties penalties;

  CONVOY_HOST_DEVICE std::int64_t node_sums(int extra_cells) const {
    return std::int64_t{run.cells + extra_cells * run.features} * columns.width();
  }
  std::int64_t histogram_sums() const { return level.nodes() * node_sums(1) + lanes; }
  std::int64_t scratch_sums() const { return level.nodes() * node_sums(2) + lanes; }
  /// Where a feature of the level's node `index` starts, if each has so many cells beyond its own.
  CONVOY_HOST_DEVICE int start(int index, int place, const Feature& feature,
                               int extra_cells) const {
    return index * static_cast<int>(node_sums(extra_cells)) +
           (feature.first_cell - run.first_cell + extra_cells * place) * columns.width();
  }
};

/// For each node and feature of a portion, its histogram and its best split. `parents` has the
/// histograms of the level above, if this one subtracts.
struct SearchLevel {
  static constexpr const char* name = "gbdt_search_level";
  static constexpr int threads = Search::threads;
  static constexpr int max_registers = Search::max_registers;
  static constexpr std::size_t shared_bytes = Search::shared_bytes;

  /// One element of a feature's histogram, for a node that the level has.
  CONVOY_HOST_DEVICE static Sum sum_at(View<const Sum> summed, View<const Sum> parents,
                                       const PortionSearch& work, int index, int place,
                                       const Feature& feature, bool is_summed, int at) {
    const int cell = at / work.columns.width();
    const int column = at % work.columns.width();
    if (column >= work.columns.used()) return 0;
    const int slot = work.level.slot_of(work.level.nodes() + index);
    const int in_slot =
        cell < feature.cells() ? feature.first_cell - work.run.first_cell + cell : work.run.cells;
    const Sum sum = summed[(slot * (work.run.cells + 1) + in_slot) * work.columns.used() + column];
    return is_summed ? sum : parents[work.start(index / 2, place, feature, 1) + at] - sum;
  }

  static int blocks(Read<Sum>, Read<Sum>, Read<Candidate>, Read<Feature>, Read<float>, Write<Sum>,
                    Write<Candidate> candidates, Scratch<Sum>, PortionSearch) {
    return candidates.size();
  }
  static Cost cost(Read<Sum> summed, Read<Sum>, Read<Candidate>, Read<Feature>, Read<float>,
                   Write<Sum> histograms, Write<Candidate>, Scratch<Sum>, PortionSearch work) {
    return {SumAndSearch::scoring_flops(work.level, work.run.cells, work.columns),
            sizeof(Sum) * (summed.size() + 3.0 * histograms.size())};
  }
  static void cpu(Read<Sum> summed, Read<Sum> parents, Read<Candidate> splits,
                  Read<Feature> features, Read<float> units, Write<Sum> histograms,
                  Write<Candidate> candidates, Scratch<Sum> scratch, PortionSearch work);
  CONVOY_DEVICE static void cuda(Block block, Read<Sum> summed, Read<Sum> parents,
                                 Read<Candidate> splits, Read<Feature> features, Read<float> units,
                                 Write<Sum> histograms, Write<Candidate> candidates,
                                 Scratch<Sum> scratch, PortionSearch work);
};

/// Each node's best candidate. Every list has equally many for each node.
struct PickSplits : RouteKind {
  static constexpr const char* name = "gbdt_pick_splits";
  static constexpr std::size_t shared_bytes = 256;

  static int blocks(Many<Read<Candidate>>, Write<Candidate> best) { return best.size(); }
  static void cpu(Many<Read<Candidate>> candidates, Write<Candidate> best);
  CONVOY_DEVICE static void cuda(Block block, Many<Read<Candidate>> candidates,
                                 Write<Candidate> best);
};

/// Likewise, and gives each node its split and its route, if it gains more than `min_gain`.
struct ApplySplits : RouteKind {
  static constexpr const char* name = "gbdt_apply_splits";
  static constexpr std::size_t shared_bytes = PickSplits::shared_bytes;

  static int blocks(Many<Read<Candidate>>, Read<FeaturePlace>, ReadWrite<Candidate>,
                    ReadWrite<Route>, Level level, double) {
    return level.nodes();
  }
  static void cpu(Many<Read<Candidate>> candidates, Read<FeaturePlace> places,
                  ReadWrite<Candidate> splits, ReadWrite<Route> routes, Level level,
                  double min_gain);
  CONVOY_DEVICE static void cuda(Block block, Many<Read<Candidate>> candidates,
                                 Read<FeaturePlace> places, ReadWrite<Candidate> splits,
                                 ReadWrite<Route> routes, Level level, double min_gain);
};

/// Lists each node's rows as its left child's from the front, and its right child's from the back,
/// in no fixed order. It counts them for each child, from zero.
struct PartRows : RouteKind {
  static constexpr const char* name = "gbdt_part_rows";
  static constexpr std::size_t shared_bytes = strip * sizeof(Sum);
  /// A row's bin takes a whole sector.
  static constexpr double bytes_per_row = 40;

  static int blocks(Read<Route>, Many<Read<std::uint32_t>>, Read<std::int32_t> from,
                    ReadWrite<std::int32_t>, ReadWrite<Sum>, Level) {
    return blocks_for_rows(from.size());
  }
  static Cost cost(Read<Route>, Many<Read<std::uint32_t>>, Read<std::int32_t> from,
                   ReadWrite<std::int32_t>, ReadWrite<Sum>, Level) {
    return {0, bytes_per_row * from.size()};
  }
  static void cpu(Read<Route> routes, Many<Read<std::uint32_t>> groups, Read<std::int32_t> from,
                  ReadWrite<std::int32_t> to, ReadWrite<Sum> placed, Level level);
  CONVOY_DEVICE static void cuda(Block block, Read<Route> routes, Many<Read<std::uint32_t>> groups,
                                 Read<std::int32_t> from, ReadWrite<std::int32_t> to,
                                 ReadWrite<Sum> placed, Level level);
};

/// Each row's node in the last level, counted from its first. The rows need not be drawn.
struct FindLeaves : RouteKind {
  static constexpr const char* name = "gbdt_find_leaves";

  static int blocks(Read<Route>, Many<Read<std::uint32_t>>, Disjoint<std::int32_t>, Level,
                    RowSpan rows) {
    return rows.strips();
  }
  static Cost cost(Read<Route>, Many<Read<std::uint32_t>> groups, Disjoint<std::int32_t>,
                   Level last, RowSpan rows) {
    return {0, (4 + 32.0 * std::fmin(last.depth, 2 * groups.size())) * rows.count};
  }
  static void cpu(Read<Route> routes, Many<Read<std::uint32_t>> groups,
                  Disjoint<std::int32_t> leaves, Level last, RowSpan rows);
  CONVOY_DEVICE static void cuda(Block block, Read<Route> routes, Many<Read<std::uint32_t>> groups,
                                 Disjoint<std::int32_t> leaves, Level last, RowSpan rows);
};

/// The same for the rows that were drawn, from where the last order has them.
struct NoteLeaves : RouteKind {
  static constexpr const char* name = "gbdt_note_leaves";

  static int blocks(Read<std::int32_t> order, Read<Sum>, Disjoint<std::int32_t>, Level) {
    return RowSpan{0, order.size()}.strips();
  }
  static Cost cost(Read<std::int32_t> order, Read<Sum>, Disjoint<std::int32_t>, Level) {
    return {0, 12.0 * order.size()};
  }
  static void cpu(Read<std::int32_t> order, Read<Sum> placed, Disjoint<std::int32_t> leaves,
                  Level last);
  CONVOY_DEVICE static void cuda(Block block, Read<std::int32_t> order, Read<Sum> placed,
                                 Disjoint<std::int32_t> leaves, Level last);
};

/// Adds an order's rows to the used columns of each node of the last level.
struct SumLeaves : LevelKind {
  static constexpr const char* name = "gbdt_sum_leaves";

  static int blocks(Read<std::int32_t> order, Read<Sum>, Read<Gradient>, Atomic<Sum>, Level,
                    Columns columns, int) {
    return blocks_for_rows(order.size()) * Tile::slices(columns);
  }
  static Cost cost(Read<std::int32_t> order, Read<Sum>, Read<Gradient>, Atomic<Sum>, Level,
                   Columns columns, int) {
    return {0, 4.0 * (1 + columns.width()) * order.size()};
  }
  static void cpu(Read<std::int32_t> order, Read<Sum> placed, Read<Gradient> gradients,
                  Atomic<Sum> totals, Level last, Columns columns, int first_row);
  CONVOY_DEVICE static void cuda(Block block, Read<std::int32_t> order, Read<Sum> placed,
                                 Read<Gradient> gradients, Atomic<Sum> totals, Level last,
                                 Columns columns, int first_row);
};

/// Joins all that the host needs of a tree, so that it waits for one copy.
struct ReportTree : RouteKind {
  static constexpr const char* name = "gbdt_report_tree";

  static int blocks(Read<Candidate>, Read<Sum>, Read<float>, Write<Candidate> report) {
    return 1 + report.size() / strip;
  }
  /// In candidates. The totals follow the splits, and the units follow those.
  static std::int64_t size_for(std::int64_t splits, std::int64_t totals, std::int64_t units) {
    return splits + 1 + 4 * (totals + units) / static_cast<std::int64_t>(sizeof(Candidate));
  }
  static void cpu(Read<Candidate> splits, Read<Sum> totals, Read<float> units,
                  Write<Candidate> report);
  CONVOY_DEVICE static void cuda(Block block, Read<Candidate> splits, Read<Sum> totals,
                                 Read<float> units, Write<Candidate> report);
};

}  // namespace convoy::gbdt
