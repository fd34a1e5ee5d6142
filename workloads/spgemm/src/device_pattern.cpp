#include "device_pattern.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pattern_checks.hpp"

namespace convoy::spgemm {
namespace {

/// For kinds whose blocks take item after item, often from a list whose length the host does not
/// know: enough to even out their loads, and few enough to cost little if it is empty.
constexpr int blocks_for_lists = 4096;

template <class E>
std::vector<E> fetched(Runtime& runtime, Piece<E> piece) {
  std::vector<E> copy;
  runtime.inspect(piece, [&](View<const E> view) { copy.assign(view.begin(), view.end()); });
  return copy;
}

}  // namespace

Job job_for(std::int64_t items, int per_block, Cost cost, int max_blocks) {
  return {cost,
          static_cast<int>(std::clamp<std::int64_t>((items - 1) / per_block + 1, 1, max_blocks))};
}

DevicePattern::DevicePattern(Runtime& runtime, PatternView a, PatternView b,
                             std::optional<PatternView> mask, Rules rules)
    : runtime_(runtime), rules_(rules) {
  add("A", a);
  b_index_ = add("B", b);
  if (mask) mask_index_ = add("the mask", *mask);
  const std::vector<Shape> shapes{{faults_size}, {tally_size}, {tally_size}, {tally_size}};
  counts_ = own_collection<std::int64_t>(runtime, "tallies", Layout(shapes));
  sizes_ = whole_piece<Index>(runtime, "row sizes", a.rows);
}

std::size_t DevicePattern::add(const char* name, PatternView pattern) {
  if (pattern.rows < 0 || pattern.cols < 0 ||
      std::ssize(pattern.row_starts) != pattern.rows + 1LL) {
    throw InputError(fmt::format("{} is {} x {}, and has {} row starts", name, pattern.rows,
                                 pattern.cols, pattern.row_starts.size()));
  }
  const auto extent = [](PatternView of) {
    return std::tuple(of.rows, of.cols, of.row_starts.data(), of.columns.data(), of.columns.size());
  };
  for (std::size_t known = 0; known < patterns_.size(); ++known) {
    if (extent(patterns_[known].view) == extent(pattern)) return known;
  }
  patterns_.push_back({name, pattern, whole_piece(runtime_, "row starts", pattern.row_starts),
                       whole_piece(runtime_, "columns", pattern.columns)});
  return patterns_.size() - 1;
}

Cost DevicePattern::cost(double share) const {
  const auto of_a = static_cast<double>(a().view.columns.size());
  const auto of_b = static_cast<double>(b().view.columns.size());
  const double products = of_a * of_b / std::max(b().view.rows, 1);
  return {share * RowKind::cost_of({products, 1, {}}, a().view.rows).flops,
          share * sizeof(Index) * (of_a + of_b)};
}

void DevicePattern::submit_checks() const {
  for (const WrappedPattern& pattern : patterns_) {
    const std::int64_t items = std::ssize(pattern.view.columns) + pattern.view.rows;
    runtime_.submit<CheckPattern>(
        job_for(items, 8 * CheckPattern::threads, {0, 4.0 * static_cast<double>(items)},
                blocks_for_lists / 4),
        pattern.starts[0], pattern.columns[0], pattern.view.cols, counts_[faults]);
  }
}

void DevicePattern::submit_count() const {
  const Index rows = a().view.rows;
  const Piece<Index> unmerged = runtime_.temporary<Index>({rows});
  const Piece<Index> unhashed = runtime_.temporary<Index>({rows});
  const auto job = [&](int rows_per_block, int max_blocks) {
    Job own = job_for(rows, rows_per_block, cost(1.0 / 3), max_blocks);
    own.rules = rules_;
    return own;
  };
  runtime_.submit<CountByMerging>(job(CountByMerging::threads, INT32_MAX), counts_[faults],
                                  a().starts[0], a().columns[0], b().starts[0], b().columns[0],
                                  mask().starts[0], mask().columns[0], sizes(), unmerged,
                                  counts_[count]);
  runtime_.submit<CountByHashing>(job(CountByHashing::warps, 2 * blocks_for_lists), a().starts[0],
                                  a().columns[0], b().starts[0], b().columns[0], mask().starts[0],
                                  mask().columns[0], unmerged, sizes(), unhashed, counts_[count]);
  runtime_.submit<CountLongRows>(job(1, blocks_for_lists), a().starts[0], a().columns[0],
                                 b().starts[0], b().columns[0], mask().starts[0], mask().columns[0],
                                 unhashed, sizes(), counts_[count]);
  runtime_.discard(unmerged);
  runtime_.discard(unhashed);
}

RowLists DevicePattern::list(CountsOf counts, Piece<std::int64_t> starts, std::int64_t slices,
                             std::int64_t long_ones) const {
  RowLists lists{whole_piece<Slice>(runtime_, "slices", slices),
                 whole_piece<Index>(runtime_, "long rows", long_ones), counts_[counts]};
  const Index rows = a().view.rows;
  runtime_.submit<ListSlices>(job_for(rows, ListSlices::threads, {0, 20.0 * rows}), counts_[faults],
                              starts, sizes(), lists.slices[0], lists.long_rows[0], lists.tally);
  return lists;
}

RowLists DevicePattern::list_mask() const {
  const std::int64_t entries = std::ssize(mask().view.columns);
  return list(mask_lists, mask().starts[0],
              std::min<std::int64_t>(a().view.rows, entries) + entries / slice_entries,
              entries / slice_entries);
}

RowLists DevicePattern::list_result(Piece<std::int64_t> starts) const {
  return list(result_lists, starts, tally(short_rows) + tally(long_slices), tally(long_rows));
}

void DevicePattern::scan(Piece<std::int64_t> starts) {
  const Index rows = a().view.rows;
  const Job job = job_for(rows, SumSizes::threads, {0, 8.0 * rows}, max_scan_tiles);
  const Piece<std::int64_t> of_tiles = runtime_.temporary<std::int64_t>({job.blocks});
  runtime_.submit<SumSizes>(job, sizes(), of_tiles, counts_[count]);
  runtime_.submit<ScanSizes>(job, sizes(), of_tiles, starts);
  runtime_.discard(of_tiles);
  bool is_faulty = false;
  runtime_.inspect(counts_, [&](std::size_t piece, View<const std::int64_t> counts) {
    if (piece == faults) is_faulty = has_faults({counts});
    if (piece == count) std::ranges::copy(counts, tally_.begin());
  });
  if (is_faulty) explain_fault();
}

void DevicePattern::explain_fault() const {
  for (const WrappedPattern& pattern : patterns_) {
    const Offsets starts = fetched(runtime_, pattern.starts[0]);
    const std::vector<Index> columns = fetched(runtime_, pattern.columns[0]);
    try {
      check_pattern(pattern.view.rows, pattern.view.cols, starts, columns);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", pattern.name, error.what()));
    }
    for (Index row = 0; row < pattern.view.rows; ++row) {
      const auto own = RowPattern{starts, columns}.columns_in(row, row + 1);
      if (std::ranges::adjacent_find(own, std::greater_equal()) == own.end()) continue;
      throw InputError(fmt::format("row {} of {} (from 0) is not sorted, or repeats a column", row,
                                   pattern.name));
    }
  }
  throw InputError("an operand's pattern changed while the product read it");
}

}  // namespace convoy::spgemm
