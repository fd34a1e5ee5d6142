// Products of sparse matrices, for float, double and their complex forms.
//
// Results have sorted rows, keep the entries that cancel, and have the same bits on every run. On
// several ranks, each gives some consecutive rows of every operand, in rank order and with their
// true column numbers. However those are cut, the ranks share the multiplications evenly.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "convoy/runtime.hpp"
#include "convoy/semiring.hpp"
#include "convoy/sparse.hpp"

namespace convoy {

/// Which consecutive rows of the result a rank gets.
enum class ResultRows : std::uint8_t {
  /// Those for its rows of A; of a transposed A, or of a triple product, its `even_share`.
  as_given,
  /// Those that it made. This spares the way back, and shares the result's memory as the work is.
  by_products,
};

template <class T>
struct ProductOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  /// Keeps only the entries that this has, whatever their values. It has the result's shape.
  std::optional<CsrView<T>> mask = {};
  ResultRows result_rows = ResultRows::as_given;
  /// Keeps the entries that the mask lacks instead.
  bool complement_mask = false;
  Semiring semiring = Semiring::plus_times;
};

/// A product, and the plan to make it again from new values. The runtime must outlive every call.
/// Throws InputError for shapes that do not fit, NoAnswerError if finite operands overflow, and
/// Error for a result too large for memory.
template <class T = double>
class SparseProduct {
 public:
  /// A·B
  SparseProduct(Runtime& runtime, CsrView<T> a, CsrView<T> b,
                const ProductOptions<T>& options = {});
  /// Pᵀ·A·P. With GPUs or several ranks it also holds Pᵀ and A·P, for `refill`.
  static SparseProduct triple(Runtime& runtime, CsrView<T> a, CsrView<T> p,
                              ResultRows result_rows = ResultRows::as_given);

  ~SparseProduct();
  SparseProduct(SparseProduct&&) noexcept;
  SparseProduct& operator=(SparseProduct&&) noexcept;

  /// For A and B, or A and P, with the patterns that they had. Other patterns are refused.
  void refill(CsrView<T> a, CsrView<T> b);

  const CsrMatrix<T>& result() const&;
  CsrMatrix<T> result() &&;
  /// The multiplications that this rank makes; under a mask, a bound on those that count.
  std::int64_t products() const;

 private:
  struct State;
  explicit SparseProduct(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

template <class T>
SparseProduct(Runtime&, const CsrMatrix<T>&, const CsrMatrix<T>&, const ProductOptions<T>& = {})
    -> SparseProduct<T>;

}  // namespace convoy
