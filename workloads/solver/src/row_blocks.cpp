#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "input.hpp"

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

#define CONVOY_INSTANTIATE(T) template CsrMatrix<T> join_row_blocks(Runtime&, const CsrMatrix<T>&)
CONVOY_FOR_EACH_USER_TYPE(CONVOY_INSTANTIATE);

}  // namespace convoy
