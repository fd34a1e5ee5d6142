#include "fetched_rows.hpp"

#include "huge_pages.hpp"
#include "named_rows.hpp"
#include "number_types.hpp"

namespace convoy::spgemm {

FetchedRows::FetchedRows(Runtime& runtime, RowPattern own, std::vector<RowSlice> wanted)
    : runtime_(runtime) {
  const Offsets first_rows = offsets_over_ranks(runtime, own.rows());
  ByRank<RowSlice> asked =
      all_to_all(runtime, by_owner(std::move(wanted), first_rows, &RowSlice::row));
  ByRank<Index> lengths{asked.bounds};
  lengths.items.reserve(asked.items.size());
  for (int reader = 0; reader < runtime.ranks(); ++reader) {
    std::int64_t entries = 0;
    for (const RowSlice slice : asked[reader]) {
      const std::int64_t row = slice.row - first_rows[runtime.rank()];
      const std::span<const Index> in_row = own.columns_in(row, row + 1);
      const auto place_of = [&](Index col) {
        return own.starts[row] + (std::ranges::lower_bound(in_row, col) - in_row.begin());
      };
      const Run run{place_of(slice.first_col), place_of(slice.end_col)};
      lengths.items.push_back(static_cast<Index>(run.end - run.begin));
      if (entries > 0 && sent_.back().end == run.begin) {
        sent_.back().end = run.end;
      } else if (run.end > run.begin) {
        sent_.push_back(run);
      }
      entries += run.end - run.begin;
    }
    sent_bounds_.push_back(sent_bounds_.back() + entries);
  }
  asked = {};
  row_starts = starts_of(all_to_all(runtime, lengths).items);
  columns = fetch(own.columns);
}

template <class E>
std::vector<E> FetchedRows::fetch(std::span<const E> own) const {
  ByRank<E> packed{sent_bounds_};
  runtime_.together([&] { reserve_in_huge_pages(packed.items, sent_bounds_.back()); });
  for (const Run run : sent_)
    packed.items.insert(packed.items.end(), own.begin() + run.begin, own.begin() + run.end);
  return all_to_all(runtime_, packed).items;
}

#define CONVOY_INSTANTIATE(T) template std::vector<T> FetchedRows::fetch(std::span<const T>) const
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
