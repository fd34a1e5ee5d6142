// Takes the user's right-hand sides through a solver in blocks, each of which lies across.
#pragma once

#include "accuracy/checked_solve.hpp"

namespace convoy::solver {

/// How many right-hand sides go through the factors together, padded to whole SIMD vectors.
int block_width(std::int64_t count, Index rows, int most = 96);

/// For `count` checked vectors in main memory, with the rows that the factorization has. `b` may be
/// `x`, which a failure leaves alone.
template <class T>
SolveReport solve_on_host(CheckedSolver<Wide<T>>& solver, std::span<const T> b, std::span<T> x,
                          std::int64_t count, Transpose transpose);

}  // namespace convoy::solver
