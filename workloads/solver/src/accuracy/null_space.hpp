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
  /// Needs the whole matrix. It factorizes that again, unless its pivots were delayed already.
  explicit NullSpace(Factorization<W>& singular);

  std::int64_t dimension() const { return std::ssize(null_slots_) + std::ssize(hidden_[0]); }
  /// Of the other eigenvalues of a Hermitian matrix, if the pivots can tell.
  std::optional<std::int64_t> negative_eigenvalues() const;
  /// Orthonormal, one after another: for A, or for Aᵀ.
  std::vector<W> basis(bool is_transposed) const;

 private:
  void find_null_pivots();
  bool find_hidden_vector();

  const Factorization<W>& factorization_;
  std::shared_ptr<ThresholdFactors<W>> factors_;
  std::vector<int> null_slots_;
  std::int64_t negative_ = 0;
  /// Of the scaled matrix, and of its transpose.
  std::array<std::vector<std::vector<W>>, 2> hidden_;
};

}  // namespace convoy::solver
