// How well vectors solve a system, by the original matrix.
#pragma once

#include "common/numbers.hpp"
#include "common/row_share.hpp"
#include "common/vectors.hpp"
#include "convoy/runtime.hpp"
#include "convoy/sparse.hpp"
#include "refinement/errors.hpp"

namespace convoy::solver {

using refinement::Errors;

/// A block-diagonal matrix: one system, or a batch of them.
template <class W>
struct Systems {
  const CsrMatrix<W>& matrix;
  /// Their first rows, and the end of the last.
  std::span<const Index> starts;
  /// Powers of two by which the columns are scaled, and so the natural sizes of the unknowns.
  std::span<const int> col_exponents;
  Runtime* runtime = nullptr;
  /// Only one system can be in blocks of rows.
  RowShare share = {};

  Index count() const { return static_cast<Index>(starts.size() - 1); }
};

/// Sets `residual` to b - A·x. Returns the errors of each vector of each system, system after
/// system. For several vectors, an empty `residual` is left so. For a single vector, `sizes` can be
/// given to get the backward error's denominators.
template <class W>
std::vector<Errors> measure(const Systems<W>& systems, const Vectors<W>& b, const Vectors<W>& x,
                            Vectors<W>& residual, std::span<double> sizes = {});

}  // namespace convoy::solver
