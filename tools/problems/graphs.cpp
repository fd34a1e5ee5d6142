#include "problems/graphs.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace convoy::problems {

namespace {

using Lists = std::vector<std::vector<std::int32_t>>;

CsrMatrix<double> ones_at(const Lists& rows, int cols) {
  CsrMatrix<double> matrix{static_cast<std::int32_t>(rows.size()), cols, {0}, {}, {}};
  for (const std::vector<std::int32_t>& row : rows) {
    matrix.columns.insert(matrix.columns.end(), row.begin(), row.end());
    matrix.row_starts.push_back(std::ssize(matrix.columns));
  }
  matrix.values.assign(matrix.columns.size(), 1);
  return canonical(std::move(matrix));
}

std::vector<int> shuffled(int size, std::mt19937& random) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  return order;
}

}  // namespace

CsrMatrix<double> rmat(int scale) {
  const int vertices = 1 << scale;
  Lists targets(vertices);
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
  return ones_at(targets, vertices);
}

CsrMatrix<double> shuffled_blocks(int size, int block, int blocks_per_row, double fill) {
  std::mt19937 random(size);
  const std::vector<int> new_row = shuffled(size, random);
  const std::vector<int> new_col = shuffled(size, random);
  std::bernoulli_distribution is_kept(fill);
  Lists rows(size);
  for (int first = 0; first + block <= size; first += block) {
    const std::vector<int> chosen = shuffled(size / block, random);
    for (int row = first; row < first + block; ++row) {
      for (int at = 0; at < blocks_per_row * block; ++at) {
        if (is_kept(random))
          rows[new_row[row]].push_back(new_col[chosen[at / block] * block + at % block]);
      }
    }
  }
  return ones_at(rows, size);
}

CsrMatrix<double> random_mask(int rows, int cols, double density) {
  std::mt19937 random(rows);
  std::geometric_distribution<int> gap(density);
  Lists lists(rows);
  for (std::vector<std::int32_t>& row : lists) {
    for (int col = gap(random); col < cols; col += 1 + gap(random)) row.push_back(col);
  }
  return ones_at(lists, cols);
}

std::vector<std::pair<std::string, CsrMatrix<double> (*)()>> standard_patterns() {
  return {{"rmat-17", [] { return rmat(17); }},
          {"blocks-16", [] { return shuffled_blocks(16384, 16, 8, 1); }},
          {"blocks-32-thinned", [] { return shuffled_blocks(16384, 32, 5, 0.7); }},
          {"mask-70", [] { return random_mask(2048, 2048, 0.3); }},
          {"mask-90", [] { return random_mask(4096, 4096, 0.1); }},
          {"mask-98", [] { return random_mask(8192, 8192, 0.02); }}};
}

std::vector<float> signed_noise(std::size_t count, std::uint64_t first) {
  std::vector<float> values(count);
  for (float& value : values) {
    std::uint64_t bits = ++first * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 31U) * 0xbf58476d1ce4e5b9U;
    value = static_cast<float>(bits >> 40U) * 0x1p-23F - 1;
  }
  return values;
}

}  // namespace convoy::problems
