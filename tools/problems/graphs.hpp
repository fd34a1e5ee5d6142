// Generated graphs for the benchmarks.
#pragma once

#include <string>

#include "convoy/sparse.hpp"

namespace convoy::problems {

/// 2^scale vertices and 16 draws of an edge for each, with Graph 500's probabilities. Directed.
CsrMatrix<double> rmat(int scale);

/// Square blocks of `block` rows, `blocks_per_row` of them in each block row, each holding a share
/// `fill` of its cells; then the rows and the columns are shuffled.
CsrMatrix<double> shuffled_blocks(int size, int block, int blocks_per_row, double fill);

/// Each cell is an entry with the chance `density`.
CsrMatrix<double> random_mask(int rows, int cols, double density);

/// Those of the sampled product's benchmarks, by name.
std::vector<std::pair<std::string, CsrMatrix<double> (*)()>> standard_patterns();

/// From -1 to 1, and a function of `first` + the index alone.
std::vector<float> signed_noise(std::size_t count, std::uint64_t first);

}  // namespace convoy::problems
