// The null space of a singular matrix, from factors whose multipliers are all small.
//
// Such factors show nearly every null vector as a tiny pivot, and back substitution from that pivot
// gives the vector. Inverse iteration finds any that no pivot shows, as in Moler's matrix.
#pragma once

#include "accuracy/factorization.hpp"

namespace convoy::solver {

template <class W>
class NullSpace {
 public:
  /// Needs the whole matrix, which it may factorize twice more. A scaling can only add small
  /// singular values, so this is the smaller of the null spaces that the two scalings show. One of
  /// fewer than `at_least` vectors is the last choice.
  static NullSpace of(Factorization<W>& singular, std::int64_t at_least = 1);

  std::int64_t dimension() const { return std::ssize(null_slots_) + std::ssize(hidden_[0]); }
  /// Of the other eigenvalues of a Hermitian matrix, if the pivots can tell.
  std::optional<std::int64_t> negative_eigenvalues() const;
  /// Orthonormal, one after another: for A, or for Aᵀ.
  std::vector<W> basis(bool is_transposed) const;
  /// Replaces b with a solution that has no huge null part, if b is in the range of A, or of Aᵀ.
  void solve_in_range(Vectors<W>& b, bool is_transposed) const;

 private:
  /// For the present scaling or an `other`. It looks for no more than `enough` vectors.
  NullSpace(Factorization<W>& singular, std::unique_ptr<const Matching> other, std::int64_t enough);

  const std::vector<int>& exponents(bool of_cols) const;
  void find_null_pivots();
  bool find_hidden_vector();

  const Factorization<W>& factorization_;
  std::unique_ptr<const Matching> other_scaling_;
  std::shared_ptr<ThresholdFactors<W>> factors_;
  std::vector<int> null_slots_;
  std::int64_t negative_ = 0;
  /// Of the scaled matrix, and of its transpose.
  std::array<std::vector<std::vector<W>>, 2> hidden_;
};

}  // namespace convoy::solver
