// Where a GPU finds the rows of B: in one matrix, or in panels. All that makes a row takes either.
#pragma once

#include "spgemm/kinds.hpp"

namespace convoy::spgemm {

/// Entries of one row of B.
struct NamedRow : Extent {
  int panel;
};

struct WholeB {
  template <class T>
  using Values = Read<T>;

  Starts starts;
  Columns all_columns;

  CONVOY_DEVICE NamedRow row(int index) const {
    return {{static_cast<int>(starts[index]), static_cast<int>(starts[index + 1])}, 0};
  }
  CONVOY_DEVICE const std::int32_t* columns(NamedRow) const { return all_columns.data(); }
  template <class T>
  CONVOY_DEVICE static const T* values(Read<T> all, NamedRow) {
    return all.data();
  }
};

struct PanelsOfB {
  template <class T>
  using Values = Many<Read<T>>;

  Columns first_rows;
  Many<Starts> starts;
  Many<Columns> all_columns;

  CONVOY_DEVICE NamedRow row(int index) const {
    const int panel = panel_of(first_rows, index);
    return {extent_of(starts[panel], all_columns[panel].size(), index - first_rows[panel]), panel};
  }
  CONVOY_DEVICE const std::int32_t* columns(NamedRow row) const {
    return all_columns[row.panel].data();
  }
  template <class T>
  CONVOY_DEVICE static const T* values(Many<Read<T>> all, NamedRow row) {
    return all[row.panel].data();
  }
};

/// A row of the product: its entries of A, and the columns that a complemented mask drops from it.
template <class B>
struct ProductRow {
  Columns a_columns;
  Extent entries;
  B b;
  Columns mask_columns;
  Extent dropped;

  /// Empty for an entry beyond the row's.
  CONVOY_DEVICE NamedRow term(int entry) const {
    return entry < entries.end ? b.row(a_columns[entry]) : NamedRow{};
  }
  CONVOY_DEVICE bool drops(int column) const {
    return dropped.size() > 0 && find_column(mask_columns.data(), dropped, column) >= 0;
  }
};

/// A pointer to global memory that is kept in shared memory. A plain one's loads would be generic.
template <class E>
struct GlobalArray {
  CONVOY_DEVICE void point_to(const E* first) { address = first; }
  CONVOY_DEVICE const E* data() const {
    const E* const first = address;
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(first));
#endif
    return first;
  }

  const E* address;
};

}  // namespace convoy::spgemm
