// Symmetric matrices that are given by one triangle.
#pragma once

#include "common/numbers.hpp"
#include "common/pattern.hpp"
#include "convoy/solver.hpp"

namespace convoy::solver {

/// How the entries that were left out follow from the given ones.
enum class Mirroring : std::uint8_t {
  nothing,
  plain,
  conjugated,
  unstated,  // Either of the last two, so they must agree.
};

/// For a matrix that has entries on those sides of its diagonal. Throws InputError if the options
/// say that it has only one.
Mirroring mirroring_for(const SolverOptions& options, bool has_lower, bool has_upper);

[[noreturn]] void throw_unstated_symmetry();

template <class W>
W mirror_image(W value, Mirroring how) {
  if (how == Mirroring::unstated && std::imag(value) != 0) throw_unstated_symmetry();
  return how == Mirroring::conjugated ? conjugate(value) : value;
}

/// Adds the other triangle to a canonical matrix, if it is one by these options. Returns whether
/// it did.
template <class W>
bool complete(const SolverOptions& options, CsrMatrix<W>& matrix);

/// The same for the ranks' blocks of rows. `bounds` are their first rows, and the end. Collective.
template <class W>
bool complete_block(Runtime& runtime, const SolverOptions& options, std::span<const Index> bounds,
                    CsrMatrix<W>& block);

}  // namespace convoy::solver
