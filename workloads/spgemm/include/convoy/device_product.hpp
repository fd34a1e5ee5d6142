// Products of sparse matrices whose arrays lie in a GPU's memory, for float, double and their
// complex forms. Operands and results stay there: the host reads only the number of entries.
//
// Arrays in main memory are taken too, but SparseProduct is faster on cores. Earlier work on an
// array must have finished. Every call waits for its result, and none looks for an overflow.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "convoy/runtime.hpp"
#include "convoy/semiring.hpp"
#include "convoy/sparse.hpp"

namespace convoy {

/// Compressed rows without their values.
struct PatternView {
  std::int32_t rows;
  std::int32_t cols;
  std::span<const std::int64_t> row_starts;
  std::span<const std::int32_t> columns;
};

struct DeviceProductOptions {
  /// Keeps only the entries that this has. It has the result's shape.
  std::optional<PatternView> mask = {};
  /// Keeps those that it lacks instead.
  bool complement_mask = false;
  Semiring semiring = Semiring::plus_times;
};

/// A·B in two steps, between which the caller allocates the result. Its rows are sorted, and its
/// values are those of SparseProduct on a GPU, to the bit.
///
/// Operands and masks have sorted rows without repeats, and under 2 GiB in each array. The runtime
/// and all their arrays must stay as they are until `fill` returns; for `refill`, so must the row
/// starts and columns of them all and of the result. On several ranks all make each call, and each
/// multiplies matrices of its own. Throws InputError for arrays or shapes that do not fit.
template <class T = double>
class DeviceProduct {
 public:
  /// Counts the result's entries, and writes its `a.rows + 1` row starts.
  DeviceProduct(Runtime& runtime, CsrView<T> a, CsrView<T> b, std::span<std::int64_t> row_starts,
                const DeviceProductOptions& options = {});

  ~DeviceProduct();
  DeviceProduct(DeviceProduct&&) noexcept;
  DeviceProduct& operator=(DeviceProduct&&) noexcept;

  std::int64_t entries() const;

  /// Writes `entries()` of each. It is called once.
  void fill(std::span<std::int32_t> columns, std::span<T> values);

  /// After `fill`: the result's values for new values of the operands, in the same places.
  void refill(std::span<const T> a_values, std::span<const T> b_values, std::span<T> values);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy
