// Reading and writing matrices. Errors are InputErrors that name the file and the line.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "convoy/sparse.hpp"

namespace convoy::io {

/// A matrix as a list, numbered from 0, with both triangles. It takes no memory for its size.
struct Triplets {
  struct Entry {
    std::int32_t row;
    std::int32_t col;
    double value;
  };

  std::int32_t rows = 0;
  std::int32_t cols = 0;
  std::vector<Entry> entries;
};

/// Column after column.
struct DenseMatrix {
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  std::vector<double> values;
};

using Warn = std::function<void(const std::string&)>;

/// Reads a Matrix Market file of real, integer or pattern entries, gzipped or not.
Triplets read_matrix_market(const std::string& path, const Warn& warn);

CsrMatrix<double> to_csr(const Triplets& triplets);
DenseMatrix to_dense(const Triplets& triplets);

/// Throws now what `write_dense` would throw for this path, before any work is spent.
void check_dense_output(const std::string& path);
/// Writes .mtx, .npy or .csv. Whatever happens, the path holds the old file or the new one, whole.
void write_dense(const std::string& path, const DenseMatrix& matrix);

}  // namespace convoy::io
