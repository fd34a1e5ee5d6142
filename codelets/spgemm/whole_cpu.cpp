// The CPU bodies of whole_kinds.hpp. They sort rows into the classes that a GPU does.
#include "spgemm/row_product.hpp"
#include "spgemm/whole_kinds.hpp"

namespace convoy::spgemm {
namespace {

RowColumns part_of(View<const std::int32_t> columns, Extent part) {
  return {columns.data() + part.begin, columns.data() + part.end};
}

RowColumns dropped_from(Job job, Pattern mask, int row) {
  return job.rules.masking == Masking::drop ? part_of(mask.columns, mask.row(row)) : RowColumns();
}

/// Without values, for counting.
template <class T = float>
class Factors {
 public:
  Factors(Pattern a, Pattern b, const T* a_values = nullptr, const T* b_values = nullptr)
      : a_(a), b_(b), a_values_(a_values), b_values_(b_values) {}

  /// Valid until the next call.
  Terms<T> terms_of(int row) {
    list_.clear();
    Terms<T> terms{{}, empty_slot, 0};
    for (int entry = a_.row(row).begin; entry < a_.row(row).end; ++entry) {
      const Extent named = b_.row(a_.columns[entry]);
      if (named.size() == 0) continue;
      list_.push_back({&b_.columns[named.begin], b_values_ ? b_values_ + named.begin : nullptr,
                       a_values_ ? a_values_ + entry : nullptr, named.size()});
      terms.low = std::min(terms.low, b_.columns[named.begin]);
      terms.high = std::max(terms.high, b_.columns[named.end - 1]);
    }
    terms.list = list_;
    return terms;
  }

  bool is_within(int row, int max_terms, int max_products) const {
    std::int64_t products = 0;
    for (const int named : part_of(a_.columns, a_.row(row))) products += b_.row(named).size();
    return a_.row(row).size() <= max_terms && products <= max_products;
  }

  int count(Job job, Pattern mask, int row) {
    const Terms<T> terms = terms_of(row);
    if (terms.list.empty()) return 0;
    return RowProduct<T>::of_this_thread().count(terms, dropped_from(job, mask, row));
  }

  /// Either output may be empty.
  void fill(Job job, Pattern mask, int row, Starts starts, View<std::int32_t> columns,
            View<T> values) {
    if (!job.has(row)) return;
    const Extent result = job.result_of(starts, row);
    if (columns.size() == 0) unwanted_.resize(result.size());
    RowProduct<T>::of_this_thread().fill(
        terms_of(row), job.rules.algebra, dropped_from(job, mask, row),
        columns.size() > 0 ? std::span(&columns[result.begin], result.size()) : unwanted_,
        values.size() > 0 ? &values[result.begin] : nullptr);
  }

  const MaskedAccumulator<T>& sum(Job job, int row, RowColumns wanted) {
    MaskedAccumulator<T>& sums = RowProduct<T>::of_this_thread().masked;
    sums.start_adding(wanted, job.rules.algebra);
    sums.add(terms_of(row).list);
    return sums;
  }

 private:
  Pattern a_;
  Pattern b_;
  const T* a_values_;
  const T* b_values_;
  std::vector<Term<T>> list_;
  std::vector<std::int32_t> unwanted_;
};

/// Calls `visit(row)` once for each of the job's rows that has slices.
template <class Visit>
void for_each_listed(Job job, Read<Slice> slices, Read<std::int64_t> tally, bool takes_short_rows,
                     Visit visit) {
  const std::span all(slices.data(), slices.size());
  for (const auto part :
       {all.last(tally[long_slices]), all.first(takes_short_rows ? tally[short_rows] : 0)}) {
    for (const Slice slice : part) {
      if (slice.first == 0 && job.has(slice.row)) visit(slice.row);
    }
  }
}

int first_in_tile(int rows, int tile, int tiles) {
  return static_cast<int>(std::int64_t{rows} * tile / tiles);
}

}  // namespace

void CheckPattern::cpu(Job, Starts starts, Columns columns, int cols, Atomic<std::int64_t> faults) {
  if (starts[0] != 0 || starts[starts.size() - 1] != columns.size() ||
      !std::is_sorted(starts.begin(), starts.end()) ||
      std::any_of(columns.begin(), columns.end(), [&](int at) { return at < 0 || at >= cols; })) {
    faults.max(malformed, 1);
    return;
  }
  const Pattern pattern{starts, columns};
  for (int row = 0; row < pattern.rows(); ++row) {
    for (int at = pattern.row(row).begin + 1; at < pattern.row(row).end; ++at) {
      if (columns[at] <= columns[at - 1]) faults.add(disordered, 1);
    }
  }
}

void CountByMerging::cpu(Job job, Read<std::int64_t> faults, Starts a_starts, Columns a_columns,
                         Starts b_starts, Columns b_columns, Starts mask_starts,
                         Columns mask_columns, Write<std::int32_t> sizes,
                         Write<std::int32_t> unmerged, Counts tally) {
  std::fill(sizes.begin(), sizes.end(), 0);
  std::fill(unmerged.begin(), unmerged.end(), 0);
  if (has_faults(faults)) return;
  Factors factors({a_starts, a_columns}, {b_starts, b_columns});
  for (int row = 0; row < sizes.size(); ++row) {
    if (factors.is_within(row, max_merged_terms, max_merged_products)) {
      sizes[row] = -factors.count(job, {mask_starts, mask_columns}, row);
    } else {
      unmerged[static_cast<int>(tally[unmerged_rows]++)] = row;
    }
  }
}

void CountByHashing::cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts,
                         Columns b_columns, Starts mask_starts, Columns mask_columns,
                         Columns unmerged, ReadWrite<std::int32_t> sizes,
                         Write<std::int32_t> unhashed, Counts tally) {
  std::fill(unhashed.begin(), unhashed.end(), 0);
  Factors factors({a_starts, a_columns}, {b_starts, b_columns});
  for (const int row : std::span(unmerged.data(), tally[unmerged_rows])) {
    const int size = factors.is_within(row, max_hashed_terms, max_hashed_products)
                         ? factors.count(job, {mask_starts, mask_columns}, row)
                         : max_hashed_count + 1;
    if (size <= max_hashed_count) {
      sizes[row] = size;
    } else {
      unhashed[static_cast<int>(tally[unhashed_rows]++)] = row;
    }
  }
}

void CountLongRows::cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts,
                        Columns b_columns, Starts mask_starts, Columns mask_columns,
                        Columns unhashed, ReadWrite<std::int32_t> sizes, Counts tally) {
  Factors factors({a_starts, a_columns}, {b_starts, b_columns});
  for (const int row : std::span(unhashed.data(), tally[unhashed_rows]))
    sizes[row] = factors.count(job, {mask_starts, mask_columns}, row);
}

void SumSizes::cpu(Job, Sizes sizes, Write<std::int64_t> of_tiles, Counts tally) {
  for (int tile = 0, row = 0; tile < of_tiles.size(); ++tile) {
    of_tiles[tile] = 0;
    for (; row < first_in_tile(sizes.size(), tile + 1, of_tiles.size()); ++row) {
      const int size = sizes[row];
      of_tiles[tile] += std::abs(size);
      if (size > 0) ++tally[size > slice_entries ? long_rows : short_rows];
      if (size > slice_entries) tally[long_slices] += slices_in(size);
    }
    tally[all_entries] += of_tiles[tile];
  }
}

void ScanSizes::cpu(Job, Sizes sizes, Read<std::int64_t>, Write<std::int64_t> starts) {
  starts[0] = 0;
  for (int row = 0; row < sizes.size(); ++row) starts[row + 1] = starts[row] + std::abs(sizes[row]);
}

void ListSlices::cpu(Job, Read<std::int64_t> faults, Starts starts, Sizes sizes,
                     Write<Slice> slices, Write<std::int32_t> listed_rows, Counts tally) {
  std::fill(slices.begin(), slices.end(), Slice{});
  std::fill(listed_rows.begin(), listed_rows.end(), 0);
  if (has_faults(faults)) return;
  for (int row = 0; row < sizes.size(); ++row) {
    const std::int64_t size = sizes[row] < 0 ? 0 : starts[row + 1] - starts[row];
    if (size > slice_entries) {
      listed_rows[static_cast<int>(tally[long_rows]++)] = row;
      for (int first = 0; first < size; first += slice_entries)
        slices[slices.size() - static_cast<int>(++tally[long_slices])] = {row, first};
    } else if (size > 0) {
      slices[static_cast<int>(tally[short_rows]++)] = {row, 0};
    }
  }
}

template <class T>
void FillByMerging<T>::cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts,
                           Columns b_columns, Starts mask_starts, Columns mask_columns,
                           Read<T> a_values, Read<T> b_values, Sizes sizes, Starts starts,
                           Disjoint<std::int32_t> columns, Disjoint<T> values) {
  Factors<T> factors({a_starts, a_columns}, {b_starts, b_columns}, a_values.data(),
                     b_values.data());
  for (int row = 0; row < sizes.size(); ++row) {
    if (sizes[row] < 0)
      factors.fill(job, {mask_starts, mask_columns}, row, starts, columns, values);
  }
}

template <class T>
void FillByHashing<T>::cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts,
                           Columns b_columns, Starts mask_starts, Columns mask_columns,
                           Read<T> a_values, Read<T> b_values, Read<Slice> slices,
                           Read<std::int64_t> tally, Starts starts, Disjoint<std::int32_t> columns,
                           Disjoint<T> values) {
  Factors<T> factors({a_starts, a_columns}, {b_starts, b_columns}, a_values.data(),
                     b_values.data());
  for (const Slice slice : std::span(slices.data(), tally[short_rows]))
    factors.fill(job, {mask_starts, mask_columns}, slice.row, starts, columns, values);
}

void FindLongRows::cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts,
                       Columns b_columns, Starts mask_starts, Columns mask_columns,
                       Columns listed_rows, Read<std::int64_t> tally, Starts starts,
                       Disjoint<std::int32_t> columns) {
  Factors factors({a_starts, a_columns}, {b_starts, b_columns});
  for (const int row : std::span(listed_rows.data(), tally[long_rows]))
    factors.fill(job, {mask_starts, mask_columns}, row, starts, columns, {});
}

template <class T>
void SumSlices<T>::cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts,
                       Columns b_columns, Read<T> a_values, Read<T> b_values, Read<Slice> slices,
                       Read<std::int64_t> tally, bool takes_short_rows, Starts starts,
                       Columns columns, Disjoint<T> values) {
  Factors<T> factors({a_starts, a_columns}, {b_starts, b_columns}, a_values.data(),
                     b_values.data());
  for_each_listed(job, slices, tally, takes_short_rows, [&](int row) {
    const Extent result = job.result_of(starts, row);
    const MaskedAccumulator<T>& sums = factors.sum(job, row, part_of(columns, result));
    for (int at = 0; at < result.size(); ++at) values[result.begin + at] = sums.sum(at);
  });
}

template <class T>
void SumUnderMask<T>::cpu(Job job, Starts a_starts, Columns a_columns, Starts b_starts,
                          Columns b_columns, Read<T> a_values, Read<T> b_values, Read<Slice> slices,
                          Read<std::int64_t> tally, Starts mask_starts, Columns mask_columns,
                          Write<T> sums, Write<std::uint8_t> is_found,
                          ReadWrite<std::int32_t> sizes) {
  std::fill(sums.begin(), sums.end(), empty_sum<T>(job.rules.algebra));
  std::fill(is_found.begin(), is_found.end(), 0);
  Factors<T> factors({a_starts, a_columns}, {b_starts, b_columns}, a_values.data(),
                     b_values.data());
  for_each_listed(job, slices, tally, true, [&](int row) {
    const Extent part = job.result_of(mask_starts, row);
    const MaskedAccumulator<T>& own = factors.sum(job, row, part_of(mask_columns, part));
    for (int at = 0; at < part.size(); ++at) {
      sums[part.begin + at] = own.sum(at);
      is_found[part.begin + at] = own.has(at) ? 1 : 0;
    }
    sizes[row] += own.count();
  });
}

template <class T>
void KeepFound<T>::cpu(Job job, Starts mask_starts, Columns mask_columns, Read<T> sums,
                       Read<std::uint8_t> is_found, Starts starts, Write<std::int32_t> columns,
                       Write<T> values) {
  const Pattern mask{mask_starts, mask_columns};
  for (int row = job.first_row; row < std::min(job.end_row, mask.rows()); ++row) {
    int place = job.result_of(starts, row).begin;
    for (int at = mask.row(row).begin; at < mask.row(row).end; ++at) {
      if (is_found[at] == 0) continue;
      columns[place] = mask_columns[at];
      values[place++] = sums[at];
    }
  }
}

#define CONVOY_INSTANTIATE(T)       \
  template struct FillByMerging<T>; \
  template struct FillByHashing<T>; \
  template struct SumSlices<T>;     \
  template struct SumUnderMask<T>;  \
  template struct KeepFound<T>
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
