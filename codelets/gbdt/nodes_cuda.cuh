#pragma once

#include "convoy/hardware.hpp"
#include "gbdt/search_cuda.cuh"

namespace convoy::gbdt {

CONVOY_DEVICE void Search::cuda(Block block, Read<Sum> histogram, Read<Feature> features,
                                Read<float> units, Write<Candidate> candidates,
                                Scratch<Sum> scratch, Searching work) {
  const Feature feature = features[block.index()];
  Sum* own = &scratch[(feature.first_cell + 2 * block.index()) * work.columns.width()];
  FeatureSearch(BlockTeam{block}, block.shared<SearchMemory>(), histogram.data(), feature,
                units.data(), own, work)
      .run(candidates[block.index()]);
}

CONVOY_DEVICE void Clear::cuda(Block block, Write<Sum> sums) {
  for (const int at : block.split_across_blocks(sums.size())) sums[at] = 0;
}

CONVOY_DEVICE void Subtract::cuda(Block block, Read<Sum> child, ReadWrite<Sum> parent) {
  for (const int at : block.split_across_blocks(parent.size())) parent[at] -= child[at];
}

CONVOY_DEVICE void TakeCells::cuda(Block block, Many<Read<Sum>> histograms, Write<Sum> taken,
                                   CellRange range) {
  for (const int at : block.split_across_blocks(taken.size())) {
    const int histogram = at / range.size();
    const int place = at % range.size();
    const int from = place < range.count ? range.first + place : range.total + place - range.count;
    taken[at] = histogram < histograms.size() ? histograms[histogram][from] : 0;
  }
}

CONVOY_DEVICE void Choose::cuda(Block block, Many<Read<Candidate>> candidates, Read<Sum> placed,
                                Disjoint<Verdict> verdicts, int slot, int node) {
  struct Place {
    double gain;
    std::int32_t feature;
    int group;
    int index;
  };
  const auto better = [](Place a, Place b) {
    return b.gain > a.gain || (b.gain == a.gain && b.feature < a.feature) ? b : a;
  };
  Place own{0, INT32_MIN, 0, 0};  // Only a gain beats it.
  // Groups are many and small, or few and large.
  const bool by_group = candidates.size() >= 8;
  for (int group = by_group ? block.lane() : 0; group < candidates.size();
       group += by_group ? threads : 1) {
    const Read<Candidate> all = candidates[group];
    for (int at = by_group ? 0 : block.lane(); at < all.size(); at += by_group ? 1 : threads)
      own = better(own, {all[at].gain, all[at].feature, group, at});
  }
  own = block.reduce_warp(own, better);
  if (block.lane() != 0) return;
  verdicts[slot].best = own.gain > 0 ? candidates[own.group][own.index] : Candidate{};
  verdicts[slot].own_rows = placed[node];
}

CONVOY_DEVICE void Decide::cuda(Block block, Read<Route> routes, Read<std::int32_t> nodes,
                                Many<Read<std::uint32_t>> groups, Disjoint<std::uint32_t> bitmap,
                                RowSpan rows) {
  const int row = rows.first + block.index() * strip + block.thread();
  const Route* route = row < rows.end() ? &routes[nodes[row]] : nullptr;
  const std::uint32_t bits = block.ballot(route != nullptr && route->group >= 0 &&
                                          route->sends_right(groups[route->group].data(), row));
  if (block.lane() == 0 && route != nullptr) bitmap[row / 32] = bits;
}

CONVOY_DEVICE void Descend::cuda(Block block, Read<Route> routes, Read<std::uint32_t> bitmap,
                                 Disjoint<std::int32_t> nodes, RowSpan rows) {
  const int row = rows.first + block.index() * strip + block.thread();
  if (row >= rows.end() || routes[nodes[row]].left == 0) return;
  nodes[row] = routes[nodes[row]].left + static_cast<int>(bitmap[row / 32] >> row % 32 & 1U);
}

CONVOY_DEVICE void Partition::cuda(Block block, Read<std::int32_t> nodes, Read<std::int32_t> from,
                                   Disjoint<std::int32_t> to, Disjoint<Sum> placed, Parting work) {
  using hardware::count_bits;
  const int index = block.index() * strip + block.thread();
  const int row = index < work.rows.count ? from[work.rows.first + index] : -1;
  const int side = row < 0 ? -1 : nodes[row] - work.left;
  const std::uint32_t left = block.ballot(side == 0);
  const std::uint32_t right = block.ballot(side == 1);
  int start = 0;
  if (block.lane() < 2 && (left | right) != 0)
    start = block.atomic_add(placed[work.left + block.lane()],
                             count_bits(block.lane() == 0 ? left : right));
  start = block.shuffle(start, side == 1 ? 1 : 0);
  const int place = start + votes_below(side == 0 ? left : right, block.lane());
  if (row >= 0) to[side == 0 ? work.rows.first + place : work.rows.end() - 1 - place] = row;
}

CONVOY_DEVICE void SetLeaf::cuda(Block block, Read<Sum> total, Read<float> units,
                                 Disjoint<float> leaves, Leaf leaf) {
  for (const int output : block.split(leaf.columns.outputs))
    leaves[leaf.node * leaf.columns.outputs + output] = value(total, units, leaf, output);
}

}  // namespace convoy::gbdt
