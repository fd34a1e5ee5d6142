// One row of a product on a core, by whichever accumulator suits it.
#pragma once

#include "spgemm/accumulators.hpp"
#include "spgemm/algebra.hpp"

namespace convoy::spgemm {

using RowColumns = std::span<const std::int32_t>;

/// The terms are never empty, and `mask` is the mask's row.
template <class T>
class RowProduct {
 public:
  static RowProduct& of_this_thread();

  int count(const Terms<T>& row, Masking masking, RowColumns mask);
  /// For a row that was counted. With null values it finds the columns alone.
  void fill(const Terms<T>& row, Rules rules, RowColumns mask, std::span<std::int32_t> columns,
            T* values);
  /// For the columns that `fill` gave.
  void refill(const Terms<T>& row, Rules rules, RowColumns columns, T* values);
  /// Sets `values[i]` and `is_found[i]` for each `wanted[i]` that has any products.
  void sum_wanted(const Terms<T>& row, Algebra algebra, RowColumns wanted, T* values,
                  std::uint8_t* is_found);

 private:
  int count_all(const Terms<T>& row);
  int fill_all(const Terms<T>& row, std::size_t most, std::int32_t* columns, T* values);

  DenseAccumulator<T> dense_;
  HashAccumulator<T> hash_;
  MaskedAccumulator<T> masked_;
  std::vector<std::int32_t> columns_;
  std::vector<T> values_;
  std::vector<std::uint8_t> is_found_;
};

}  // namespace convoy::spgemm
