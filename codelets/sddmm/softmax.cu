// The softmax of rows on a GPU. From 8 lanes to a whole block share a row.
#include <cmath>

#include "convoy/kernels.cuh"
#include "sddmm/array_kinds.hpp"
#include "sddmm/lanes.cuh"

namespace convoy::sddmm {
namespace {

/// Every thread of a team gets the fold of its values.
template <class T, class Combine>
CONVOY_INLINE_DEVICE Sum<T> fold_team(Block block, int team_size, Sum<T> value, Combine combine) {
  CONVOY_NO_UNROLL
  for (int distance = 1; distance < team_size && distance < Block::warp_size; distance *= 2)
    value = combine(value, block.shuffle(value, block.lane() ^ distance));
  const int warps = team_size / Block::warp_size;
  if (warps <= 1) return value;
  auto& partials = block.shared<typename SoftmaxRows<T>::Partials>();
  if (block.lane() == 0) partials[block.warp()] = value;
  block.sync();
  const int first = block.warp() & -warps;
  value = partials[first];
  CONVOY_NO_UNROLL
  for (int other = 1; other < warps; ++other) value = combine(value, partials[first + other]);
  block.sync();
  return value;
}

}  // namespace

template <class T>
CONVOY_DEVICE void SoftmaxRows<T>::cuda(Block block, SoftmaxTerms terms, Read<Bundle> bundles,
                                        Read<Span> rows, PlaceList place_list, ExtentTable table,
                                        Many<Read<T>> weight_pieces, Many<Read<T>> input_pieces,
                                        Many<Disjoint<T>> output_pieces) {
  using Number = Sum<T>;
  const int head = block.index() % terms.share.heads;
  const Bundle bundle = bundles[terms.share.first + block.index() / terms.share.heads];
  const Entries<Read<T>> weights(weight_pieces, table, terms.weights, head);
  const Entries<Read<T>> input(input_pieces, table, terms.input, head);
  const Entries<Disjoint<T>> output(output_pieces, table, terms.output, head);
  const Places places(place_list);
  const auto scale = static_cast<Number>(terms.scale);
  const auto scaled = [&](int place) {
    // Rounded by itself, or the largest would not cancel exactly.
    const Number value = input.exists() ? input.get(place) : output.get(place);
#ifdef __CUDA_ARCH__
    return sizeof(Number) == 4 ? __fmul_rn(scale, value)
                               : static_cast<Number>(__dmul_rn(scale, value));
#else
    return scale * value;
#endif
  };
  const auto add = [](Number x, Number y) { return x + y; };
  const int team_size = group_size << bundle.sharing;
  const int team = block.thread() / team_size;
  for (int at = team; at - team < bundle.count; at += threads / team_size) {
    const Span row = at < bundle.count ? rows[bundle.first + at] : Span{};
    const auto each_place = [&](auto visit) {
      CONVOY_NO_UNROLL
      for (int entry = block.thread() % team_size; entry < row.count; entry += team_size)
        visit(places[row.first + entry]);
    };
    Number sum = 0;
    if (weights.exists()) {
      each_place([&](int place) { sum += weights.get(place) * scaled(place); });
      sum = fold_team<T>(block, team_size, sum, add);
      each_place([&](int place) { output.set(place, weights.get(place) * (scaled(place) - sum)); });
      continue;
    }
    Number largest = -INFINITY;
    each_place([&](int place) { largest = std::fmax(largest, scaled(place)); });
    largest =
        fold_team<T>(block, team_size, largest, [](Number x, Number y) { return std::fmax(x, y); });
    if (largest == -INFINITY) largest = 0;
    each_place([&](int place) { sum += std::exp(scaled(place) - largest); });
    sum = fold_team<T>(block, team_size, sum, add);
    const Number inverse = sum == 0 ? 0 : 1 / sum;
    each_place([&](int place) { output.set(place, std::exp(scaled(place) - largest) * inverse); });
  }
}

CONVOY_CUDA_KINDS(SoftmaxRows<float>, SoftmaxRows<double>, SoftmaxRows<Half>, SoftmaxRows<Brain>);
CONVOY_CUDA_KINDS(PackRows<float>, PackRows<double>, PackRows<Half>, PackRows<Brain>,
                  AddPacket<float>, AddPacket<double>, AddPacket<Half>, AddPacket<Brain>,
                  FlagNonFinite<float>, FlagNonFinite<double>);

}  // namespace convoy::sddmm
