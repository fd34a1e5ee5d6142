// Products of sparse matrices that live in the runtime, for float, double and their complex forms.
//
// Values pass from the tasks that wrote the operands to those that read the result, on whichever
// cores or GPUs run them. The results are those of SparseProduct, to the bit.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "convoy/arrays.hpp"
#include "convoy/semiring.hpp"

namespace convoy {

struct CsrProductOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  /// Keeps only the entries that this has. It has the result's shape.
  std::optional<Edges> mask = {};
  /// Keeps the entries that the mask lacks instead.
  bool complement_mask = false;
  Semiring semiring = Semiring::plus_times;
};

/// A product, and the plan to make it again from new values. An operand's rows may be unsorted, and
/// repeated entries add. All calls are collective, and the runtime must outlive them. Throws
/// InputError for shapes that do not fit, and Error for a result too large for memory.
template <class T = double>
class CsrProduct {
 public:
  /// A·B. Reads the patterns, and waits for the earlier tasks and for the lengths of the result's
  /// rows. It does not wait for the result, and reads no value on the host.
  CsrProduct(Runtime& runtime, const Csr<T>& a, const Csr<T>& b,
             const CsrProductOptions& options = {});
  /// Pᵀ·A·P, likewise. It also holds Pᵀ and A·P.
  static CsrProduct triple(Runtime& runtime, const Csr<T>& a, const Csr<T>& p);

  /// Waits for its tasks.
  ~CsrProduct();
  CsrProduct(CsrProduct&&) noexcept;
  CsrProduct& operator=(CsrProduct&&) noexcept;

  /// Submits the product of A and B, or A and P, with the patterns that they had. For operands on
  /// the same Edges as last time it waits for nothing, and can be recorded. Other Edges are read,
  /// and refused if they differ.
  void refill(const Csr<T>& a, const Csr<T>& b);

  /// Fetches the result's values, and throws NoAnswerError for one that is not finite though all
  /// of these operands' are. No other call looks for an overflow.
  void check(const Csr<T>& a, const Csr<T>& b) const;

  /// It stays the same matrix through all refills.
  Csr<T>& result() &;
  const Csr<T>& result() const&;
  /// Ends the product, and so waits for its tasks.
  Csr<T> result() &&;
  /// The multiplications that this rank makes.
  std::int64_t products() const;

 private:
  struct State;
  explicit CsrProduct(Runtime& runtime);
  std::unique_ptr<State> state_;
};

}  // namespace convoy
