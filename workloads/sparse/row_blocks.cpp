#include "convoy/row_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <complex>
#include <numeric>

#include "rank_pieces.hpp"

namespace convoy {

RowRange share_by_entries(std::span<const std::int64_t> row_starts, int part, int parts) {
  const auto first = [&](int of) {
    const auto rows = static_cast<std::int32_t>(row_starts.size() - 1);
    if (of == parts) return rows;
    const auto wanted =
        static_cast<std::int64_t>(1.0 * of / parts * static_cast<double>(row_starts.back()));
    return static_cast<std::int32_t>(std::ranges::lower_bound(row_starts, wanted) -
                                     row_starts.begin());
  };
  return {first(part), first(part + 1)};
}

template <class T>
CsrMatrix<T> join_row_blocks(Runtime& runtime, const CsrMatrix<T>& block) {
  CsrMatrix<T> own;
  runtime.together([&] { own = canonical(block); });
  const std::int64_t rows = whole_shape(runtime, {own.rows, own.cols}, "the matrix").rows;

  std::vector<std::int64_t> lengths(own.rows);
  for (std::int32_t row = 0; row < own.rows; ++row)
    lengths[row] = own.row_starts[row + 1] - own.row_starts[row];
  lengths = join_over_ranks<std::int64_t>(runtime, lengths);
  CsrMatrix<T> whole{static_cast<std::int32_t>(rows), own.cols, {0}, {}, {}};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(whole.row_starts));
  whole.columns = join_over_ranks<std::int32_t>(runtime, own.columns);
  whole.values = join_over_ranks<T>(runtime, own.values);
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
template CsrMatrix<std::int32_t> row_block(const CsrMatrix<std::int32_t>&, RowRange);
CONVOY_INSTANTIATE(float);
CONVOY_INSTANTIATE(double);
CONVOY_INSTANTIATE(std::complex<float>);
CONVOY_INSTANTIATE(std::complex<double>);

}  // namespace convoy
