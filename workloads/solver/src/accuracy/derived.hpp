// What is worked out from the factors, once a probe has shown that they can support it.
#pragma once

#include "accuracy/checked_solve.hpp"

namespace convoy::solver {

template <class W>
LogDeterminant<W> checked_log_determinant(CheckedSolver<W>& solver);

/// For a Hermitian form.
template <class W>
Inertia checked_inertia(CheckedSolver<W>& solver);

template <class W>
std::int64_t checked_rank(CheckedSolver<W>& solver);

/// Orthonormal vectors with all the rows, one after another: for A, or for Aᵀ.
template <class W>
std::vector<W> checked_null_space(CheckedSolver<W>& solver, bool is_transposed);

template <class W>
double estimate_condition(CheckedSolver<W>& solver);

/// Checked against a refined solve, and made again from safer factors if that disagrees.
template <class W>
std::vector<W> checked_schur_complement(CheckedSolver<W>& solver);

}  // namespace convoy::solver
