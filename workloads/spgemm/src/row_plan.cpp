#include "row_plan.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <numeric>
#include <utility>

#include "convoy/partition.hpp"
#include "huge_pages.hpp"

namespace convoy::spgemm {
namespace {

/// Gives each row its products and its entries of A, added up: what its time and memory follow.
void count_steps(Runtime& runtime, RowPattern a, std::span<const std::int64_t> b_starts,
                 const RowPattern* kept, RowPlan& plan, Offsets& steps) {
  const auto own_rows = static_cast<Index>(b_starts.size() - 1);
  const std::int64_t* halo_starts = plan.halo ? plan.halo->received.starts.data() : nullptr;
  resize_in_huge_pages(steps, a.starts.size());
  std::atomic<std::int64_t> min_entries = 0;
  const Units rows(a.starts, {.cost = {0, 10}}, {.cost = {0, 16}});
  parallel(&runtime, "count_products", rows, [&](Part part) {
    std::int64_t part_entries = 0;
    for (auto row = part.begin; row < part.end; ++row) {
      std::int64_t sum = a.starts[row + 1] - a.starts[row];
      std::int64_t longest = 0;
      const std::int64_t most = kept != nullptr ? kept->starts[row + 1] - kept->starts[row]
                                                : std::numeric_limits<Index>::max();
      for (auto at = a.starts[row], end = most > 0 ? a.starts[row + 1] : 0; at < end; ++at) {
        const Index named = a.columns[at];
        const std::int64_t* start =
            named < own_rows ? &b_starts[named] : &halo_starts[named - own_rows];
        sum += std::min(start[1] - start[0], most);
        longest = std::max(longest, start[1] - start[0]);
      }
      steps[row + 1] = sum;
      part_entries += longest;
    }
    min_entries += part_entries;
  });
  plan.min_entries = min_entries;
}

/// Leaves each row's products in `steps`.
void plan_blocks(const Runtime& runtime, RowPattern a, Offsets& steps, const BlockRules& rules,
                 RowPlan& plan) {
  constexpr std::int64_t products_per_strip = 8192;
  // Under a mask no row takes more than a warp.
  const int fewest_rows = rules.rules.masking == Masking::keep ? warps_in_block : 1;
  std::partial_sum(steps.begin(), steps.end(), steps.begin());
  const Units rows(steps, {.cost = RowKind::cost_of({1, 1, {}}, 0), .bytes = entry_bytes},
                   {.cost = RowKind::cost_of({}, 1), .bytes = 2 * sizeof(std::int64_t)});
  plan.cuts = Partition::for_tasks(runtime, rows, {.breaks = rules.breaks}).bounds();

  const auto products_before = [&](std::int64_t row) { return steps[row] - a.starts[row]; };
  plan.products = products_before(a.rows());
  plan.work.reserve(plan.cuts.size());
  for (std::size_t block = 0; block + 1 < plan.cuts.size(); ++block) {
    const std::int64_t first = plan.cuts[block];
    const std::int64_t end = plan.cuts[block + 1];
    const std::int64_t products = products_before(end) - products_before(first);
    const auto strip = std::clamp<std::int64_t>((end - first) * products_per_strip / (products + 1),
                                                fewest_rows, RowKind::threads);
    plan.work.push_back({static_cast<double>(products), static_cast<int>(strip), rules.rules});
  }
  for (Index row = a.rows(); row > 0; --row)
    steps[row] = products_before(row) - products_before(row - 1);
}

void list_panels(std::span<const Index> rows, RowPlan& plan) {
  const View<const Index> first_rows(plan.panel_rows.data(),
                                     static_cast<int>(plan.panel_rows.size()));
  std::vector<bool> is_read(first_rows.size());
  // The rows of the last few panels found, since a banded matrix keeps returning to them.
  std::array<Extent, 4> recent{};
  std::size_t turn = 0;
  for (const Index row :
       rows.first(first_rows.size() == 1 ? std::min<std::size_t>(rows.size(), 1) : rows.size())) {
    if (std::ranges::any_of(recent,
                            [row](Extent known) { return row >= known.begin && row < known.end; }))
      continue;
    const int panel = panel_of(first_rows, row);
    is_read[panel] = true;
    recent[turn++ % recent.size()] = {first_rows[panel], panel + 1 < first_rows.size()
                                                             ? first_rows[panel + 1]
                                                             : std::numeric_limits<Index>::max()};
  }
  for (Index panel = 0; panel < first_rows.size(); ++panel) {
    if (!is_read[panel]) continue;
    plan.panels.items.push_back(panel);
    plan.first_rows.push_back(first_rows[panel]);
  }
  plan.panels.end_list();
}

}  // namespace

RowPlan::RowPlan(Runtime& runtime, RowPattern a, std::span<const std::int64_t> b_starts,
                 const Offsets& b_cuts, const BlockRules& rules, Offsets& products_by_row)
    : own_panels(static_cast<Index>(b_cuts.size() - 1)),
      panel_rows(b_cuts.begin(), b_cuts.end() - 1) {
  if (runtime.ranks() > 1 && !rules.is_b_local) {
    a.columns = halo.emplace(runtime, a, b_starts).a_columns;
    for (int packet = 0; packet < halo->received.size(); ++packet)
      panel_rows.push_back(static_cast<Index>(b_cuts.back() + halo->received.row_bounds[packet]));
  }
  count_steps(runtime, a, b_starts, rules.kept, *this, products_by_row);
  plan_blocks(runtime, a, products_by_row, rules, *this);
  for (Index block = 0; block < blocks(); ++block)
    list_panels(a.columns_in(cuts[block], cuts[block + 1]), *this);
  if (!halo) return;
  for (int packet = 0; packet < halo->sent.size(); ++packet)
    list_panels(halo->rows_in(packet), *this);
}

}  // namespace convoy::spgemm
