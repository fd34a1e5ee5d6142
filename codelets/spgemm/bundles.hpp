// Neighbouring rows of a product often have one shape: the same columns in a node of a mesh, or
// each the next columns in a grid. A core finds their columns once, and sums four rows at a time.
#pragma once

#include "spgemm/terms.hpp"

namespace convoy::spgemm {

/// Consecutive rows of A, each with the columns of the one before plus `step`, which is 0 or 1.
/// With 1, the rows of B that they name follow one another in the same way. Then so do the
/// result's.
struct Bundle {
  int rows = 1;
  int step = 0;
  int entries = 0;  // Of each row of A.
};

/// A longer row of the result is made alone, so that a bundle's sums stay in the cache.
inline constexpr int longest_bundled_row = 4096;

/// How many of the `most` rows after a first have the columns of the row before, plus `step`.
/// `starts` has the bounds of all those rows, and `columns` begins with the first's.
int count_followers(const std::int64_t* starts, const std::int32_t* columns, int most, int step);

template <class T>
class BundleAccumulator {
 public:
  /// `terms` and `columns` are the first row's. The rows' values lie end to end.
  void sum(const Terms<T>& terms, Bundle bundle, RowColumns columns, T* values);

  struct alignas(4 * sizeof(T)) FourSums {
    T of_row[4];
  };

 private:
  std::vector<std::uint16_t> places_;  // In the row, by the distance from its first column.
  std::vector<FourSums> sums_;
};

}  // namespace convoy::spgemm
