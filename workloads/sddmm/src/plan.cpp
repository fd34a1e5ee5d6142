#include "plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "huge_pages.hpp"
#include "parcels.hpp"
#include "pattern_checks.hpp"

namespace convoy::sddmm {
namespace {

/// Collective. Each rank's first, and their end.
Offsets rows_of_b(Runtime& runtime, Index cols, std::optional<Index> own) {
  const RowRange share = even_share(cols, runtime.rank(), runtime.ranks());
  Offsets bounds = offsets_over_ranks(runtime, own.value_or(share.end - share.begin));
  if (!std::ranges::is_sorted(bounds)) throw UsageError("a rank's number of B's rows is negative");
  if (bounds.back() == cols) return bounds;
  throw InputError(
      fmt::format("the pattern has {} columns, but B has {} rows in all", cols, bounds.back()));
}

template <class T>
void keep_copy(std::span<const T>& given, std::vector<T>& copy) {
  if (given.data() == copy.data()) return;
  reserve_in_huge_pages(copy, given.size());
  copy.assign(given.begin(), given.end());
  given = copy;
}

}  // namespace

Plan::Plan(Runtime& its_runtime, Pattern pattern, const SamplingOptions& its_options,
           OwnedPattern owned, Residence residence)
    : runtime(its_runtime),
      edges(std::move(residence.edges)),
      options(its_options),
      rows(static_cast<Index>(pattern.starts.size()) - 1),
      cols(pattern.cols),
      entries(std::ssize(pattern.columns)) {
  runtime.together([&] {
    check_pattern(rows, cols, pattern.starts, pattern.columns);
    if (options.sections < 0) throw UsageError("the number of sections is negative");
  });
  whole_shape(runtime, {rows, cols}, "the pattern");
  const Offsets b_rows =
      edges ? residence.b_rows_by_rank : rows_of_b(runtime, cols, options.rows_of_b);
  own_cols = range_at(b_rows, runtime.rank());
  if (runtime.ranks() > 1) {
    std::vector<Index> local_columns;
    halo = find_halo(runtime, pattern.columns, b_rows, local_columns);
    owned.columns = std::move(local_columns);
    pattern.columns = owned.columns;
    pattern.cols = own_columns() + static_cast<Index>(halo.received.items.size());
    sent_rows =
        own_pieces<Index>(runtime, "sent rows", halo.sent.items, without_empty(halo.sent.bounds));
  }
  runtime.together([&] {
    if (!options.borrows_pattern) {
      keep_copy(pattern.starts, owned.starts);
      keep_copy(pattern.columns, owned.columns);
    }
    forward_ = std::make_unique<Side>(runtime, pattern, std::move(owned), options,
                                      std::move(residence.section_rows));
  });
}

Side& Plan::side(bool is_transposed) {
  if (is_transposed && !transposed_) {
    OwnedPattern owned = forward_->transposed();
    const Pattern pattern{rows, owned.starts, owned.columns};
    transposed_ = std::make_unique<Side>(runtime, pattern, std::move(owned), options);
  }
  return is_transposed ? *transposed_ : *forward_;
}

const SamplingFacts& Plan::facts() {
  if (facts_) return *facts_;
  SamplingFacts facts{entries};
  for (Section& section : forward_->sections()) {
    const CountedPanels& panels = forward_->panels(section);
    facts.entries_in_tiles_before += panels.dense_entries_in_given_order;
    for (Index panel = 0; panel < panels.size(); ++panel) {
      if (!panels.is_dense(panel, usual_fill(runtime))) continue;
      facts.tiles += tiles_for(panels.counts[panel].columns);
      facts.entries_in_tiles += panels.counts[panel].entries;
    }
  }
  return facts_.emplace(facts);
}

OwnedPattern compressed(const EntryList& list) {
  if (list.rows < 0 || list.cols < 0 || list.row_of.size() != list.column_of.size()) {
    throw InputError(fmt::format("a pattern of {} x {} lists {} rows and {} columns of entries",
                                 list.rows, list.cols, list.row_of.size(), list.column_of.size()));
  }
  check_places_fit(std::ssize(list.row_of), "a list of entries");
  OwnedPattern result{Offsets(list.rows + 1UL), {list.column_of.begin(), list.column_of.end()}};
  for (std::size_t at = 0; at < list.row_of.size(); ++at) {
    const Index row = list.row_of[at];
    const Index column = list.column_of[at];
    if (row < 0 || row >= list.rows || column < 0 || column >= list.cols) {
      throw InputError(
          fmt::format("entry {} is in row {}, column {} (from 0), but the pattern is {} x {}", at,
                      row, column, list.rows, list.cols));
    }
    ++result.starts[row + 1];
  }
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  if (std::ranges::is_sorted(list.row_of)) return result;
  result.places.resize(list.row_of.size());
  Offsets next = result.starts;
  for (Index at = 0; at < std::ssize(list.row_of); ++at) {
    const std::int64_t to = next[list.row_of[at]]++;
    result.columns[to] = list.column_of[at];
    result.places[to] = at;
  }
  return result;
}

}  // namespace convoy::sddmm
