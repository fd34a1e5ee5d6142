// Generated graphs for the benchmarks.
#pragma once

#include "convoy/sparse.hpp"

namespace convoy::problems {

/// 2^scale vertices and 16 draws of an edge for each, with Graph 500's probabilities. Directed.
CsrMatrix<double> rmat(int scale);

}  // namespace convoy::problems
