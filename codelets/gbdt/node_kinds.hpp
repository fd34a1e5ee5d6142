// The tasks of a tree's nodes. A node's rows are a span of an order.
#pragma once

#include "convoy/kind.hpp"
#include "gbdt/groups.hpp"
#include "gbdt/row_kinds.hpp"

namespace convoy::gbdt {

inline int blocks_for_elements(int count) { return 1 + count / (8 * strip); }

struct Clear : RowKind {
  static constexpr const char* name = "gbdt_clear";

  static int blocks(Write<Sum> sums) { return blocks_for_elements(sums.size()); }
  static Cost cost(Write<Sum> sums) { return {0, 2.0 * sums.size()}; }
  static void cpu(Write<Sum> sums);
  CONVOY_DEVICE static void cuda(Block block, Write<Sum> sums);
};

/// Makes a parent's histogram that of its other child.
struct Subtract : RowKind {
  static constexpr const char* name = "gbdt_subtract";

  static int blocks(Read<Sum> child, ReadWrite<Sum>) { return blocks_for_elements(child.size()); }
  static void cpu(Read<Sum> child, ReadWrite<Sum> parent);
  CONVOY_DEVICE static void cuda(Block block, Read<Sum> child, ReadWrite<Sum> parent);
};

/// Some cells of a histogram, and its total. All are counted in sums.
struct CellRange {
  std::int32_t first;
  std::int32_t count;
  std::int32_t total;
  std::int32_t width;

  CONVOY_HOST_DEVICE int size() const { return count + width; }
};

/// Lists that range of each histogram, as a histogram of its own. Zeros fill what is left.
struct TakeCells : RowKind {
  static constexpr const char* name = "gbdt_take_cells";

  static int blocks(Many<Read<Sum>>, Write<Sum> taken, CellRange) {
    return blocks_for_elements(taken.size());
  }
  static Cost cost(Many<Read<Sum>>, Write<Sum> taken, CellRange) {
    return {0, 2.0 * sizeof(Sum) * taken.size()};
  }
  static void cpu(Many<Read<Sum>> histograms, Write<Sum> taken, CellRange range);
  CONVOY_DEVICE static void cuda(Block block, Many<Read<Sum>> histograms, Write<Sum> taken,
                                 CellRange range);
};

/// A node whose rows on this rank the host has not counted yet. They lie at one end of its
/// parent's.
struct Child {
  std::int32_t node = 0;  // Odd for a left child; 0 for none.
  std::int32_t edge = 0;  // Where the parent's rows begin, or for a right child end.
  float share = 1;        // Of the parent's rows, on all ranks.

  CONVOY_HOST_DEVICE RowSpan rows(std::int32_t count) const {
    return {node % 2 == 1 ? edge : edge - count, count};
  }
};

/// How a GPU adds rows to a histogram. A core has one way.
enum class Method : std::uint8_t { global, shared, sorted };

struct Histogramming {
  RowSpan rows;
  Group group;
  std::int32_t width;
  /// The rows whose gradients the task is given. It passes over the others.
  RowSpan block = {0, INT32_MAX};
  /// If there is one, `rows` are its parent's, and only its own among them count.
  Child child = {};

  double expected_rows() const { return 1.0 * child.share * rows.count; }
  /// `placed` is what Partition has counted.
  CONVOY_HOST_DEVICE Histogramming narrowed(View<const Sum> placed) const {
    if (child.node == 0) return *this;
    const RowSpan own = child.rows(placed[child.node]);
    const int first = own.first > rows.first ? own.first : rows.first;
    const int end = own.end() < rows.end() ? own.end() : rows.end();
    return {{first, end > first ? end - first : 0}, group, width, block};
  }

  /// An int must count their gradients.
  static int max_rows(int width) { return (1 << 30) / width; }

  /// A GPU's thread goes through all of a row's bins in a group, so groups must stay short.
  static constexpr int max_cells_on_gpu = 16384;
  static double flops_per_entry(int width) { return 8 + 3.0 * width; }
};

void add_rows_on_core(const std::int32_t* order, const Gradient* gradients,
                      const std::uint32_t* bins, const Feature* features, Sum* histogram,
                      const Histogramming& work);

template <Method How>
struct AddRows : RowKind {
  static constexpr const char* name = How == Method::global   ? "gbdt_histogram_global"
                                      : How == Method::shared ? "gbdt_histogram_shared"
                                                              : "gbdt_histogram_sorted";
  /// A shared tile has so many cells of eight columns: four full features, and the total.
  static constexpr int tile_cells = 1024;
  static constexpr int tile_rows = 16 * strip;
  static constexpr int global_items = 16 * strip;
  static constexpr std::size_t shared_bytes =
      How == Method::shared   ? sizeof(Sum) * lanes * (tile_cells + 1)
      : How == Method::sorted ? sizeof(std::uint32_t) * strip
                              : 0;

  CONVOY_HOST_DEVICE static int cell_tiles(const Group& group) {
    return group.cells > 0 ? (group.cells - 1) / tile_cells + 1 : 1;
  }
  static int blocks(Read<std::int32_t>, Read<Sum>, Read<Gradient>, Read<std::uint32_t>,
                    Read<Feature>, ReadWrite<Sum>, Histogramming work) {
    if (How == Method::global)
      return 1 + static_cast<int>(work.expected_rows() * work.width / global_items);
    if (How == Method::sorted) return work.rows.strips();
    return (1 + (work.rows.count - 1) / tile_rows) * cell_tiles(work.group) *
           ((work.width + lanes - 1) / lanes);
  }
  static Cost cost(Read<std::int32_t>, Read<Sum>, Read<Gradient>, Read<std::uint32_t>,
                   Read<Feature>, ReadWrite<Sum>, Histogramming work) {
    return {(work.group.entries_per_row + 3.0) * work.expected_rows() *
                Histogramming::flops_per_entry(work.width),
            0};
  }
  static void cpu(Read<std::int32_t> order, Read<Sum> placed, Read<Gradient> gradients,
                  Read<std::uint32_t> bins, Read<Feature> features, ReadWrite<Sum> histogram,
                  Histogramming work) {
    add_rows_on_core(order.data(), gradients.data(), bins.data(), features.data(), histogram.data(),
                     work.narrowed(placed));
  }
  CONVOY_DEVICE static void cuda(Block block, Read<std::int32_t> order, Read<Sum> placed,
                                 Read<Gradient> gradients, Read<std::uint32_t> bins,
                                 Read<Feature> features, ReadWrite<Sum> histogram,
                                 Histogramming work);
};

struct Searching {
  Columns columns;
  Penalties penalties;
  std::int32_t cells;
  std::int32_t rows;

  /// For each feature: a row of running sums for each bin, and one for its skipped bin.
  std::int64_t scratch(int features) const {
    return (cells + 2LL * features) * columns.width() + lanes;
  }
};

/// Each feature's best split. A thread block takes a feature.
struct Search {
  static constexpr const char* name = "gbdt_search";
  static constexpr int threads = 128;
  static constexpr int max_registers = 128;
  static constexpr std::size_t shared_bytes = 2304;

  static int blocks(Read<Sum>, Read<Feature> features, Read<float>, Write<Candidate>, Scratch<Sum>,
                    Searching) {
    return features.size();
  }
  static Cost cost(Read<Sum>, Read<Feature> features, Read<float>, Write<Candidate>, Scratch<Sum>,
                   Searching work) {
    const double filled = std::fmin(work.cells, 1.0 * work.rows * features.size());
    return {filled * (200 + 15 * work.columns.width()) + 40.0 * work.cells, 0};
  }
  /// A filled bin's sums are read, and their running sums are written.
  static CudaCost cuda_cost(Read<Sum> histogram, Read<Feature> features, Read<float> units,
                            Write<Candidate> candidates, Scratch<Sum> scratch, Searching work) {
    const double filled = std::fmin(work.cells, 1.0 * work.rows * features.size());
    return {cost(histogram, features, units, candidates, scratch, work).flops,
            sizeof(Sum) * (work.cells + 2 * filled * work.columns.width()) +
                1.0 * sizeof(Candidate) * features.size()};
  }
  static void cpu(Read<Sum> histogram, Read<Feature> features, Read<float> units,
                  Write<Candidate> candidates, Scratch<Sum> scratch, Searching work);
  CONVOY_DEVICE static void cuda(Block block, Read<Sum> histogram, Read<Feature> features,
                                 Read<float> units, Write<Candidate> candidates,
                                 Scratch<Sum> scratch, Searching work);
};

struct Choose {
  static constexpr const char* name = "gbdt_choose";
  static constexpr int threads = Block::warp_size;

  static Cost cost(Many<Read<Candidate>> candidates, Read<Sum>, Disjoint<Verdict>, int, int) {
    return {0, 500.0 * candidates.size()};
  }
  static void cpu(Many<Read<Candidate>> candidates, Read<Sum> placed, Disjoint<Verdict> verdicts,
                  int slot, int node);
  CONVOY_DEVICE static void cuda(Block block, Many<Read<Candidate>> candidates, Read<Sum> placed,
                                 Disjoint<Verdict> verdicts, int slot, int node);
};

/// A bit for each row: whether a feature of this rank's sends it right.
struct Decide : RowKind {
  static constexpr const char* name = "gbdt_decide";
  static constexpr double bytes_per_row = 40;

  static int blocks(Read<Route>, Read<std::int32_t>, Many<Read<std::uint32_t>>,
                    Disjoint<std::uint32_t>, RowSpan rows) {
    return rows.strips();
  }
  static Cost cost(Read<Route>, Read<std::int32_t>, Many<Read<std::uint32_t>>,
                   Disjoint<std::uint32_t>, RowSpan rows) {
    return {0, bytes_per_row * rows.count};
  }
  static void cpu(Read<Route> routes, Read<std::int32_t> nodes, Many<Read<std::uint32_t>> groups,
                  Disjoint<std::uint32_t> bitmap, RowSpan rows);
  CONVOY_DEVICE static void cuda(Block block, Read<Route> routes, Read<std::int32_t> nodes,
                                 Many<Read<std::uint32_t>> groups, Disjoint<std::uint32_t> bitmap,
                                 RowSpan rows);
};

/// Moves each row to its node's child.
struct Descend : RowKind {
  static constexpr const char* name = "gbdt_descend";

  static int blocks(Read<Route>, Read<std::uint32_t>, Disjoint<std::int32_t>, RowSpan rows) {
    return rows.strips();
  }
  static Cost cost(Read<Route>, Read<std::uint32_t>, Disjoint<std::int32_t>, RowSpan rows) {
    return {0, 15.0 * rows.count};
  }
  static void cpu(Read<Route> routes, Read<std::uint32_t> bitmap, Disjoint<std::int32_t> nodes,
                  RowSpan rows);
  CONVOY_DEVICE static void cuda(Block block, Read<Route> routes, Read<std::uint32_t> bitmap,
                                 Disjoint<std::int32_t> nodes, RowSpan rows);
};

struct Parting {
  RowSpan rows;
  std::int32_t left;
};

/// Lists a node's rows as its left child's from the front, and its right child's from the back.
/// `placed` counts them for each child, from zero. A GPU keeps their order only within a warp's.
struct Partition : RowKind {
  static constexpr const char* name = "gbdt_partition";

  static int blocks(Read<std::int32_t>, Read<std::int32_t>, Disjoint<std::int32_t>, Disjoint<Sum>,
                    Parting work) {
    return work.rows.strips();
  }
  static Cost cost(Read<std::int32_t>, Read<std::int32_t>, Disjoint<std::int32_t>, Disjoint<Sum>,
                   Parting work) {
    return {0, 15.0 * work.rows.count};
  }
  static void cpu(Read<std::int32_t> nodes, Read<std::int32_t> from, Disjoint<std::int32_t> to,
                  Disjoint<Sum> placed, Parting work);
  CONVOY_DEVICE static void cuda(Block block, Read<std::int32_t> nodes, Read<std::int32_t> from,
                                 Disjoint<std::int32_t> to, Disjoint<Sum> placed, Parting work);
};

struct Leaf {
  Columns columns;
  Penalties penalties;
  float rate;
  std::int32_t node;
  float max_step;
};

/// A leaf's values, from the total of its rows.
struct SetLeaf : RowKind {
  static constexpr const char* name = "gbdt_set_leaf";

  CONVOY_HOST_DEVICE static float value(View<const Sum> total, View<const float> units,
                                        const Leaf& leaf, int output) {
    const int column = leaf.columns.hessian(output);
    const double gradient = total[output] * static_cast<double>(units[output]);
    const double pull = std::fabs(gradient) - leaf.penalties.l1;
    if (total[column] <= 0 || pull <= 0) return 0;
    const double full_step =
        leaf.rate * pull /
        (total[column] * static_cast<double>(units[column]) + leaf.penalties.lambda);
    const double step = full_step < leaf.max_step ? full_step : leaf.max_step;
    return static_cast<float>(gradient > 0 ? -step : step);
  }
  static Cost cost(Read<Sum> total, Read<float>, Disjoint<float>, Leaf) {
    return {100.0 * total.size(), 0};
  }
  static void cpu(Read<Sum> total, Read<float> units, Disjoint<float> leaves, Leaf leaf);
  CONVOY_DEVICE static void cuda(Block block, Read<Sum> total, Read<float> units,
                                 Disjoint<float> leaves, Leaf leaf);
};

}  // namespace convoy::gbdt
