// One row of a product on a core, by whichever accumulator suits it.
#pragma once

#include "spgemm/accumulators.hpp"
#include "spgemm/bundles.hpp"
#include "spgemm/masked_accumulator.hpp"

namespace convoy::spgemm {

/// The terms are never empty. `dropped` is the row of a complemented mask, and may be empty. With
/// null values, only the columns are found.
template <class T>
class RowProduct {
 public:
  static RowProduct& of_this_thread();

  int count(const Terms<T>& row, RowColumns dropped);
  /// For a row that was counted.
  void fill(const Terms<T>& row, Algebra algebra, RowColumns dropped,
            std::span<std::int32_t> columns, T* values);

  // The rest are for plain sums, with nothing dropped.

  int count_all(const Terms<T>& row);
  /// For a row of at most `most` entries. Returns their number.
  int fill_all(const Terms<T>& row, std::size_t most, std::int32_t* columns, T* values);
  /// `columns` is the first row's, and the others' follow it.
  void fill_bundle(const Terms<T>& row, Bundle bundle, std::span<std::int32_t> columns, T* values);
  /// For the columns that `fill_all` gave.
  void refill_all(const Terms<T>& row, RowColumns columns, T* values);

  /// The calls above move its window to their rows.
  DenseAccumulator<T> windowed;
  MaskedAccumulator<T> masked;
  BundleAccumulator<T> bundled;

 private:
  HashAccumulator<T> hash_;
  std::vector<std::int32_t> columns_;
};

}  // namespace convoy::spgemm
