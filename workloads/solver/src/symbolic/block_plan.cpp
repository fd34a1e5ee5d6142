#include "symbolic/block_plan.hpp"

#include "convoy/over_ranks.hpp"
#include "ordering/grid_shape.hpp"
#include "ordering/small_graph.hpp"

namespace convoy::solver {
namespace {

using Kind = BlockPlan::Kind;

/// Up to this size rows of bits order a block sooner than AMD does, and it never needs fronts.
constexpr Index max_tiny = 64;
/// Fronts win where each entry of the factors takes more flops than this, once they have made up
/// for planning their graphs.
constexpr double flops_per_entry_for_fronts = 22;
constexpr double flops_of_planning = 1e5;
/// Beyond this, fronts win by using all the cores.
constexpr std::int64_t max_entries_by_columns = 400000;
/// Blocks take the work between them to the host of each rank. GPUs and ranks are spared that for
/// less than this share of the entries.
constexpr double min_coupling_off_cores = 1.0 / 32;

bool is_work_for_columns(double size, double below, double flops) {
  return flops <= flops_per_entry_for_fronts * (size + 2 * below) + flops_of_planning;
}

/// From the sizes alone: the flops are fewest where there is no fill, and all columns are alike.
bool may_be_work_for_columns(Index size, std::int64_t entries) {
  const double below = static_cast<double>(entries - size) / 2;
  return entries <= max_entries_by_columns &&
         is_work_for_columns(size, 2 * below, 8 * below * below / size);
}

class Planner {
 public:
  Planner(const Pattern& pattern, const Pivoting& pivoting, Form form, const SolverOptions& options)
      : pattern_(pattern),
        pivoting_(pivoting),
        takes_amd_(options.ordering == Ordering::automatic || options.ordering == Ordering::amd) {
    plan_.form = form;
    plan_.ordering = takes_amd_ ? Ordering::amd : options.ordering;
  }

  BlockPlan as_one_block() && {
    if (!takes_amd_ || !may_be_work_for_columns(pattern_.size, std::ssize(pattern_.columns)))
      return std::move(plan_);
    row_of_col_ = inverse(pivoting_.col_of_row);
    plan_.col_at = identity(pattern_.size);
    if (!order_for_columns(pattern_, pivoting_.col_of_row, plan_.col_at)) return std::move(plan_);
    plan_.runs.push_back({0, pattern_.size, Kind::by_columns});
    return finish();
  }

  /// Blocks that need fronts and are not coupled do better to share one tree.
  BlockPlan in_blocks(std::int64_t coupling_entries) && {
    plan_.coupling_entries = coupling_entries;
    row_of_col_ = inverse(pivoting_.col_of_row);
    if (pivoting_.blocks.count == pattern_.size) {
      plan_.col_at = inverse(pivoting_.blocks.of_col);
      plan_.runs.push_back({0, pattern_.size, Kind::diagonal});
      return finish();
    }
    Lists<Index> members = members_of(pivoting_.blocks);
    place_in_block_.resize(pattern_.size);
    for (Index block = 0; block < members.size(); ++block) {
      const auto begin = static_cast<Index>(members.starts[block]);
      const auto end = static_cast<Index>(members.starts[block + 1]);
      const Kind kind = end - begin == 1 ? Kind::diagonal : order_block(members[block]);
      if (kind == Kind::by_fronts && coupling_entries == 0) return {};
      if (kind == Kind::diagonal && begin > 0 && plan_.runs.back().kind == kind) {
        plan_.runs.back().end = end;
      } else {
        plan_.runs.push_back({begin, end, kind});
      }
    }
    plan_.col_at = std::move(members.items);
    return finish();
  }

 private:
  BlockPlan finish() {
    plan_.row_at.resize(pattern_.size);
    std::ranges::transform(plan_.col_at, plan_.row_at.begin(),
                           [&](Index col) { return row_of_col_[col]; });
    return std::move(plan_);
  }

  /// Calls `visit(row, col)` for the block's entries, with places in it, and `end_row()` after
  /// each.
  template <class Visit, class EndRow>
  void for_each_inside(std::span<const Index> cols, Visit visit, EndRow end_row) {
    const std::vector<Index>& block_of = pivoting_.blocks.of_col;
    for (Index place = 0; place < std::ssize(cols); ++place) place_in_block_[cols[place]] = place;
    for (Index place = 0; place < std::ssize(cols); ++place) {
      for (const Index col : pattern_.row(row_of_col_[cols[place]])) {
        if (block_of[col] == block_of[cols[place]]) visit(place, place_in_block_[col]);
      }
      end_row();
    }
  }

  Kind order_tiny_block(std::span<Index> cols) {
    const auto size = static_cast<Index>(cols.size());
    tiny_.clear(size, size);
    std::int64_t entries = 0;
    const auto add = [&](Index row, Index col) {
      if (row == col) return;
      tiny_.add_neighbour(row, col);
      tiny_.add_neighbour(col, row);
      ++entries;
    };
    for_each_inside(cols, add, [] {});
    const bool is_symmetric = entries == tiny_.edges();
    tiny_.order(tiny_order_);
    adopt(tiny_order_, is_symmetric, cols);
    return Kind::by_columns;
  }

  Kind order_block(std::span<Index> cols) {
    const auto size = static_cast<Index>(cols.size());
    if (size <= max_tiny) return order_tiny_block(cols);
    Lists<Index> block;
    for_each_inside(
        cols, [&](Index, Index col) { block.items.push_back(col); }, [&] { block.end_list(); });
    if (!takes_amd_ || !may_be_work_for_columns(size, std::ssize(block.items))) {
      plan_.amd_orders.emplace_back();
      return Kind::by_fronts;
    }
    return order_for_columns(Pattern(block), identity(size), cols) ? Kind::by_columns
                                                                   : Kind::by_fronts;
  }

  /// Puts `cols` in AMD's order, unless that shows the block to need fronts.
  bool order_for_columns(const Pattern& block, const std::vector<Index>& col_of_row,
                         std::span<Index> cols) {
    const Adjacency graph = symmetric_pattern(block, col_of_row);
    if (is_plain_grid(graph)) {
      plan_.amd_orders.emplace_back();
      return false;
    }
    CountedOrder amd = order_and_count(graph);
    // An entry with no mirror image fills only one of L and U, and what it fills does the same.
    const double mirrored = static_cast<double>(std::ssize(block.columns) - block.size + 1) /
                            static_cast<double>(graph.items.size() + 1);
    if (!is_work_for_columns(block.size, amd.below, amd.lu_flops * std::max(mirrored, 0.5))) {
      plan_.amd_orders.push_back(std::move(amd.order));
      return false;
    }
    adopt(amd, mirrored == 1, cols);
    return true;
  }

  void adopt(CountedOrder& found, bool is_symmetric, std::span<Index> cols) {
    plan_.has_symmetric_pattern = plan_.has_symmetric_pattern && is_symmetric;
    plan_.below += found.below;
    plan_.flops += found.lu_flops / (plan_.form == Form::lu ? 1 : 2);
    for (Index& place : found.order) place = cols[place];
    std::ranges::copy(found.order, cols.begin());
  }

  const Pattern& pattern_;
  const Pivoting& pivoting_;
  bool takes_amd_;
  BlockPlan plan_;
  std::vector<Index> row_of_col_;
  std::vector<Index> place_in_block_;
  SmallGraph tiny_;
  CountedOrder tiny_order_;
};

std::int64_t count_coupling(const Pattern& pattern, const Blocks& blocks,
                            const std::vector<Index>& col_of_row) {
  std::int64_t count = 0;
  for (Index row = 0; blocks.count > 1 && row < pattern.size; ++row) {
    const Index own = blocks.of_col[col_of_row[row]];
    for (const Index col : pattern.row(row)) count += blocks.of_col[col] != own ? 1 : 0;
  }
  return count;
}

}  // namespace

BlockPlan plan_blocks(const Runtime& runtime, const Pattern& pattern, const Pivoting& pivoting,
                      Form form, const SolverOptions& options) {
  if (has_d(form) || pattern.size == 0 || options.ordering == Ordering::given ||
      !options.schur_unknowns.empty())
    return {};
  const bool is_on_cores = runtime.ranks() == 1 && !runtime.has_gpu();
  // A matrix that may be singular can lack entries on its diagonal.
  const std::int64_t coupling = pivoting.blocks.count == pattern.size && !options.allow_singular
                                    ? std::ssize(pattern.columns) - pattern.size
                                    : count_coupling(pattern, pivoting.blocks, pivoting.col_of_row);
  const double min_coupling =
      is_on_cores ? 0 : min_coupling_off_cores * static_cast<double>(pattern.columns.size());
  Planner planner(pattern, pivoting, form, options);
  if (static_cast<double>(coupling) > min_coupling) return std::move(planner).in_blocks(coupling);
  if (!is_on_cores || options.single_precision_factors) return {};
  const bool is_batch = pivoting.blocks.count > 1 &&
                        pivoting.blocks.count >= pattern.size / max_tiny &&
                        std::ssize(pattern.columns) > max_entries_by_columns;
  return is_batch ? std::move(planner).in_blocks(0) : std::move(planner).as_one_block();
}

bool looks_triangular(Runtime& runtime, const Pattern& rows) {
  Lists<Index> own;
  for (Index row = 0; row < rows.size; ++row) {
    for (const Index col : rows.row(row)) {
      if (col < rows.size && col != row) own.items.push_back(col);
    }
    own.end_list();
  }
  const std::vector<Index> diagonal = identity(rows.size);
  const std::vector<std::int64_t> counts = reduce_over_ranks<std::int64_t>(
      runtime, {count_coupling(Pattern(own), find_blocks(Pattern(own), diagonal), diagonal),
                std::ssize(own.items)});
  return 4 * counts[0] > counts[1];
}

}  // namespace convoy::solver
