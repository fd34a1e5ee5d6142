#include "symbolic/block_plan.hpp"

#include "convoy/over_ranks.hpp"
#include "ordering/minimum_degree.hpp"

namespace convoy::solver {
namespace {

using Kind = BlockPlan::Kind;

/// Any order of so few unknowns will do.
constexpr Index max_unordered = 5;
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

  BlockPlan in_blocks(std::int64_t coupling_entries) && {
    plan_.coupling_entries = coupling_entries;
    row_of_col_ = inverse(pivoting_.col_of_row);
    Lists<Index> members = members_of(pivoting_.blocks);
    place_in_block_.resize(pattern_.size);
    for (Index block = 0; block < members.size(); ++block) {
      const auto begin = static_cast<Index>(members.starts[block]);
      const auto end = static_cast<Index>(members.starts[block + 1]);
      const Kind kind = end - begin == 1 ? Kind::diagonal : order_block(members[block]);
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

  Kind order_block(std::span<Index> cols) {
    const auto size = static_cast<Index>(cols.size());
    if (size <= max_unordered) {
      plan_.has_symmetric_pattern = plan_.has_symmetric_pattern && size == 2;
      plan_.below += size * (size - 1) / 2.0;
      plan_.flops += front_flops(Form::lu, size, 0);
      return Kind::by_columns;
    }
    const std::vector<Index>& block_of = pivoting_.blocks.of_col;
    for (Index place = 0; place < size; ++place) place_in_block_[cols[place]] = place;
    block_.starts.resize(1);
    block_.items.clear();
    for (const Index own : cols) {
      for (const Index col : pattern_.row(row_of_col_[own])) {
        if (block_of[col] == block_of[own]) block_.items.push_back(place_in_block_[col]);
      }
      block_.end_list();
    }
    const bool is_tiny = front_flops(Form::lu, size, 0) <= flops_of_planning;
    if (!is_tiny && !(takes_amd_ && may_be_work_for_columns(size, std::ssize(block_.items)))) {
      plan_.amd_orders.emplace_back();
      return Kind::by_fronts;
    }
    return order_for_columns(Pattern(block_), identity(size), cols) ? Kind::by_columns
                                                                    : Kind::by_fronts;
  }

  /// Puts `cols` in AMD's order, unless that shows the block to need fronts.
  bool order_for_columns(const Pattern& block, const std::vector<Index>& col_of_row,
                         std::span<Index> cols) {
    const Adjacency graph = symmetric_pattern(block, col_of_row);
    CountedOrder amd = order_and_count(graph);
    // An entry with no mirror image fills only one of L and U, and what it fills does the same.
    const double mirrored = graph.items.empty()
                                ? 1
                                : static_cast<double>(block.columns.size() - cols.size()) /
                                      static_cast<double>(graph.items.size());
    if (!is_work_for_columns(block.size, amd.below, amd.lu_flops * mirrored)) {
      plan_.amd_orders.push_back(std::move(amd.order));
      return false;
    }
    plan_.has_symmetric_pattern = plan_.has_symmetric_pattern && mirrored == 1;
    plan_.below += amd.below;
    plan_.flops += amd.lu_flops / (plan_.form == Form::lu ? 1 : 2);
    for (Index& place : amd.order) place = cols[place];
    std::ranges::copy(amd.order, cols.begin());
    return true;
  }

  const Pattern& pattern_;
  const Pivoting& pivoting_;
  bool takes_amd_;
  BlockPlan plan_;
  std::vector<Index> row_of_col_;
  std::vector<Index> place_in_block_;
  Lists<Index> block_;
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
  const std::int64_t coupling = count_coupling(pattern, pivoting.blocks, pivoting.col_of_row);
  const double min_coupling =
      is_on_cores ? 0 : min_coupling_off_cores * static_cast<double>(pattern.columns.size());
  Planner planner(pattern, pivoting, form, options);
  if (static_cast<double>(coupling) > min_coupling) return std::move(planner).in_blocks(coupling);
  if (!is_on_cores || options.single_precision_factors) return {};
  return std::move(planner).as_one_block();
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
