#include "rank_pieces.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "convoy/sparse.hpp"

namespace convoy {

bool is_same_on_all_ranks(Runtime& runtime, std::int64_t own) {
  const std::int64_t least = reduce_over_ranks(runtime, own, Reduction::min);
  return reduce_over_ranks(runtime, own, Reduction::max) == least;
}

Shape whole_shape(Runtime& runtime, Shape block, const char* name) {
  const std::int64_t rows = reduce_over_ranks(runtime, block.rows);
  if (!is_same_on_all_ranks(runtime, block.cols)) {
    const Offsets widths = of_each_rank(runtime, block.cols);
    const auto other = std::ranges::adjacent_find(widths, std::not_equal_to()) + 1;
    throw InputError(fmt::format("{} has {} columns on rank 0, and {} on rank {}", name, widths[0],
                                 *other, other - widths.begin()));
  }
  if (rows >= std::numeric_limits<std::int32_t>::max())
    throw InputError(fmt::format("{} has {} rows in all, which is too many", name, rows));
  return {rows, block.cols};
}

Offsets offsets_over_ranks(Runtime& runtime, std::int64_t own) {
  Offsets offsets = of_each_rank(runtime, own);
  offsets.insert(offsets.begin(), 0);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

Offsets cut_evenly(std::int64_t size, std::int64_t length) {
  Offsets bounds{0};
  for (std::int64_t end = length; end < size; end += length) bounds.push_back(end);
  bounds.push_back(size);
  return bounds;
}

Layout layout_between(std::span<const std::int64_t> bounds) {
  std::vector<Shape> shapes(bounds.size() - 1);
  for (std::size_t at = 0; at < shapes.size(); ++at) shapes[at] = {bounds[at + 1] - bounds[at]};
  return Layout(std::move(shapes));
}

}  // namespace convoy
