#include "convoy/row_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <complex>
#include <limits>
#include <numeric>

namespace convoy {
namespace {

/// Every rank's elements, in rank order. `counts` says how many each has.
template <class T>
std::vector<T> join(Runtime& runtime, std::vector<T> own, const std::vector<std::int64_t>& counts) {
  constexpr std::int64_t longest_piece = 1 << 24;
  std::vector<Shape> shapes;
  std::vector<int> owners;
  for (int rank = 0; rank < runtime.ranks(); ++rank) {
    for (std::int64_t left = counts[rank]; left > 0; left -= longest_piece) {
      shapes.push_back({std::min(left, longest_piece)});
      owners.push_back(rank);
    }
  }
  return runtime.gather(
      runtime.wrap("row block", std::span(own),
                   Layout(shapes).owned_by([&](std::size_t piece) { return owners[piece]; })));
}

}  // namespace

template <class T>
CsrMatrix<T> join_row_blocks(Runtime& runtime, const CsrMatrix<T>& block) {
  CsrMatrix<T> own;
  runtime.together([&] { own = canonical(block); });
  const auto of_each_rank = [&](std::int64_t value) {
    return join<std::int64_t>(runtime, {value}, std::vector<std::int64_t>(runtime.ranks(), 1));
  };
  const std::vector<std::int64_t> widths = of_each_rank(own.cols);
  if (const auto [narrowest, widest] = std::ranges::minmax(widths); narrowest != widest) {
    throw InputError(
        fmt::format("one row block has {} columns, and another {}", narrowest, widest));
  }
  const std::vector<std::int64_t> heights = of_each_rank(own.rows);
  const std::int64_t rows = std::reduce(heights.begin(), heights.end());
  if (rows >= std::numeric_limits<std::int32_t>::max()) {
    throw InputError(fmt::format("the row blocks have {} rows in all, which is too many", rows));
  }
  const std::vector<std::int64_t> entries = of_each_rank(std::ssize(own.values));

  std::vector<std::int64_t> lengths(own.rows);
  for (std::int32_t row = 0; row < own.rows; ++row)
    lengths[row] = own.row_starts[row + 1] - own.row_starts[row];
  lengths = join(runtime, std::move(lengths), heights);
  CsrMatrix<T> whole{static_cast<std::int32_t>(rows), own.cols, {0}, {}, {}};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(whole.row_starts));
  whole.columns = join(runtime, std::move(own.columns), entries);
  whole.values = join(runtime, std::move(own.values), entries);
  return whole;
}

template <class T>
CsrMatrix<T> row_block(const CsrMatrix<T>& whole, RowRange rows) {
  if (rows.begin < 0 || rows.begin > rows.end || rows.end > whole.rows)
    throw UsageError(fmt::format("rows {} up to {} are not among the matrix's {}", rows.begin,
                                 rows.end, whole.rows));
  const auto first = whole.row_starts[rows.begin];
  const auto last = whole.row_starts[rows.end];
  CsrMatrix<T> block{
      rows.end - rows.begin,
      whole.cols,
      {whole.row_starts.begin() + rows.begin, whole.row_starts.begin() + rows.end + 1},
      {whole.columns.begin() + first, whole.columns.begin() + last},
      {whole.values.begin() + first, whole.values.begin() + last}};
  for (auto& start : block.row_starts) start -= first;
  return block;
}

#define CONVOY_INSTANTIATE(T)                                     \
  template CsrMatrix<T> row_block(const CsrMatrix<T>&, RowRange); \
  template CsrMatrix<T> join_row_blocks(Runtime&, const CsrMatrix<T>&)
CONVOY_INSTANTIATE(float);
CONVOY_INSTANTIATE(double);
CONVOY_INSTANTIATE(std::complex<float>);
CONVOY_INSTANTIATE(std::complex<double>);

}  // namespace convoy
