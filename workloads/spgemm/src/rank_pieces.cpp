#include "rank_pieces.hpp"

#include <algorithm>
#include <numeric>

namespace convoy::spgemm {

Offsets offsets_over_ranks(Runtime& runtime, std::int64_t own) {
  if (runtime.ranks() == 1) return {0, own};
  Offsets offsets = runtime.gather(runtime.wrap(
      "counts", std::span(&own, 1), Layout(runtime.ranks()).in_blocks(runtime.ranks())));
  offsets.insert(offsets.begin(), 0);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

Layout layout_over_ranks(Runtime& runtime, std::span<const std::int64_t> own_bounds,
                         std::size_t& first) {
  Offsets lengths(own_bounds.size() - 1);
  for (std::size_t at = 0; at < lengths.size(); ++at)
    lengths[at] = own_bounds[at + 1] - own_bounds[at];
  const Offsets firsts = offsets_over_ranks(runtime, std::ssize(lengths));
  first = firsts[runtime.rank()];
  if (runtime.ranks() > 1) {
    std::vector<Shape> lists(runtime.ranks());
    for (int rank = 0; rank < runtime.ranks(); ++rank)
      lists[rank] = {firsts[rank + 1] - firsts[rank]};
    Offsets all = runtime.gather(
        runtime.wrap("lengths", std::span(lengths), Layout(lists).in_blocks(runtime.ranks())));
    lengths = std::move(all);
  }
  std::vector<Shape> shapes(lengths.size());
  std::ranges::transform(lengths, shapes.begin(),
                         [](std::int64_t length) { return Shape{length}; });
  Layout layout(std::move(shapes));
  layout.owned_by([firsts](std::size_t piece) {
    return static_cast<int>(std::ranges::upper_bound(firsts, static_cast<std::int64_t>(piece)) -
                            firsts.begin() - 1);
  });
  return layout;
}

}  // namespace convoy::spgemm
