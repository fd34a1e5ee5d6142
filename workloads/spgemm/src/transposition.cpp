#include "transposition.hpp"

#include <algorithm>
#include <numeric>

#include "available_memory.hpp"
#include "convoy/row_blocks.hpp"
#include "number_types.hpp"
#include "result_memory.hpp"
#include "row_pattern.hpp"

namespace convoy::spgemm {
namespace {

/// A stable counting sort: calls `place(index, position)` for each item, and returns where each
/// key's run starts.
template <class KeyOf, class Place>
Offsets sort_by_key(std::span<const Index> items, Index key_count, KeyOf key_of, Place place) {
  if (const double bytes = 1.0 * sizeof(std::int64_t) * key_count; bytes >= surely_available)
    require_available(bytes);
  Offsets starts(key_count + 2UL);
  for (const Index item : items) ++starts[key_of(item) + 2UL];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::int64_t index = 0; index < std::ssize(items); ++index)
    place(index, starts[key_of(items[index]) + 1]++);
  starts.pop_back();
  return starts;
}

}  // namespace

template <class T>
Transposition<T>::Transposition(Runtime& runtime, CsrView<T> block) : runtime_(runtime) {
  const Offsets first_rows = offsets_over_ranks(runtime, block.rows);
  const RowRange own = even_share(block.cols, runtime.rank(), runtime.ranks());
  result_.rows = own.end - own.begin;
  result_.cols = static_cast<Index>(first_rows.back());
  resize_in_huge_pages(sources_.items, block.columns.size());
  resize_in_huge_pages(result_.columns, block.columns.size());
  resize_in_huge_pages(result_.values, block.columns.size());
  const auto first_row = static_cast<Index>(first_rows[runtime.rank()]);
  Index row = 0;
  const auto place = [&](std::int64_t at, std::int64_t position) {
    while (block.row_starts[row + 1] <= at) ++row;
    sources_.items[position] = at;
    result_.columns[position] = first_row + row;
    result_.values[position] = block.values[at];
  };
  if (runtime.ranks() == 1) {
    result_.row_starts = sort_by_key(block.columns, block.cols, std::identity(), place);
    return;
  }

  const auto owner = [ranks = runtime.ranks(), cols = block.cols](std::int64_t col) {
    return ((col + 1) * ranks - 1) / cols;  // The inverse of even_share.
  };
  sources_.bounds = sort_by_key(block.columns, runtime.ranks(), owner, place);
  ByRank<Index> rows{sources_.bounds};
  rows.items.reserve(sources_.items.size());
  for (const std::int64_t source : sources_.items) rows.items.push_back(block.columns[source]);
  rows = all_to_all(runtime, rows);
  const std::vector<Index> columns =
      all_to_all(runtime, ByRank<Index>{sources_.bounds, std::move(result_.columns)}).items;
  runtime.together([&] {
    places_.resize(columns.size());
    result_.columns.assign(columns.size(), 0);
    result_.row_starts = sort_by_key(
        rows.items, result_.rows, [&](Index its_row) { return its_row - own.begin; },
        [&](std::int64_t at, std::int64_t position) {
          places_[at] = position;
          result_.columns[position] = columns[at];
        });
  });
  refresh(block.values);
}

template <class T>
void Transposition<T>::refresh(std::span<const T> values) {
  result_.values.resize(values.size());
  std::ranges::transform(sources_.items, result_.values.begin(),
                         [&](std::int64_t at) { return values[at]; });
  if (runtime_.ranks() == 1) return;
  const std::vector<T> arrived =
      all_to_all(runtime_, ByRank<T>{sources_.bounds, std::move(result_.values)}).items;
  result_.values.assign(arrived.size(), 0);
  for (std::size_t at = 0; at < arrived.size(); ++at) result_.values[places_[at]] = arrived[at];
}

#define CONVOY_INSTANTIATE(T) template class Transposition<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
