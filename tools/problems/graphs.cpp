#include "problems/graphs.hpp"

#include <random>

namespace convoy::problems {

CsrMatrix<double> rmat(int scale) {
  const int vertices = 1 << scale;
  std::vector<std::vector<std::int32_t>> targets(vertices);
  std::mt19937 random(scale);
  for (std::int64_t edge = 0; edge < 16LL * vertices; ++edge) {
    int row = 0;
    int col = 0;
    for (int level = 0; level < scale; ++level) {
      const auto percent = random() % 100;  // The quadrants have 57, 19, 19 and 5.
      row = 2 * row + (percent >= 76 ? 1 : 0);
      col = 2 * col + (percent >= (percent >= 76 ? 95U : 57U) ? 1 : 0);
    }
    targets[row].push_back(col);
  }
  CsrMatrix<double> matrix{vertices, vertices, {0}, {}, {}};
  for (const std::vector<std::int32_t>& row : targets) {
    matrix.columns.insert(matrix.columns.end(), row.begin(), row.end());
    matrix.row_starts.push_back(std::ssize(matrix.columns));
  }
  matrix.values.assign(matrix.columns.size(), 1);
  return canonical(std::move(matrix));
}

}  // namespace convoy::problems
