#include <numeric>

#include "convoy/io/matrix_files.hpp"

namespace convoy::io {

CsrMatrix<double> to_csr(const Triplets& triplets) {
  const std::size_t count = triplets.entries.size();
  CsrMatrix<double> matrix{triplets.rows, triplets.cols,
                           std::vector<std::int64_t>(triplets.rows + 1UL),
                           std::vector<std::int32_t>(count), std::vector<double>(count)};
  for (const auto& entry : triplets.entries) ++matrix.row_starts[entry.row + 1];
  std::partial_sum(matrix.row_starts.begin(), matrix.row_starts.end(), matrix.row_starts.begin());
  std::vector<std::int64_t> next = matrix.row_starts;
  for (const auto& [row, col, value] : triplets.entries) {
    matrix.columns[next[row]] = col;
    matrix.values[next[row]++] = value;
  }
  return canonical(std::move(matrix));
}

DenseMatrix to_dense(const Triplets& triplets) {
  const auto rows = static_cast<std::size_t>(triplets.rows);
  DenseMatrix matrix{triplets.rows, triplets.cols, std::vector<double>(rows * triplets.cols)};
  for (const auto& [row, col, value] : triplets.entries) matrix.values[row + col * rows] += value;
  return matrix;
}

}  // namespace convoy::io
