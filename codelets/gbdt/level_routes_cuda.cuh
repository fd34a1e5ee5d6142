// Choosing a level's splits, and sending the rows along them.
#pragma once

#include "convoy/block_reduce.hpp"
#include "convoy/block_scan.hpp"
#include "gbdt/level_kinds.hpp"

namespace convoy::gbdt {

CONVOY_DEVICE void DrawRows::cuda(Block block, Read<float> weights, Read<std::uint64_t> tree_seed,
                                  ReadWrite<std::int32_t> order, ReadWrite<Sum> placed,
                                  Drawing work) {
  constexpr int each = positions / strip;
  auto& [count, start] = block.shared<Sum[2]>();
  if (block.thread() == 0) count = 0;
  block.sync();
  const int first = block.index() * positions + block.thread();
  int places[each];
  CONVOY_UNROLL
  for (int i = 0; i < each; ++i) {
    const int at = first + i * strip;
    const bool is_drawn = at < order.size() && work.draws(weights, tree_seed[0], at);
    const std::uint32_t votes = block.ballot(is_drawn);
    const int of_warp =
        block.lane() == 0 ? block.atomic_add(count, hardware::count_bits(votes)) : 0;
    const int place = block.shuffle(of_warp, 0) + votes_below(votes, block.lane());
    places[i] = is_drawn ? place : -1;
  }
  block.sync();
  if (block.thread() == 0) start = block.atomic_add(placed[1], count);
  block.sync();
  CONVOY_UNROLL
  for (int i = 0; i < each; ++i) {
    if (places[i] >= 0) order[start + places[i]] = work.first_row + first + i * strip;
  }
}

/// Where the best candidate of this block's node is.
struct BestCandidate {
  double gain;
  std::int32_t feature;
  int list;
  std::int64_t index;

  CONVOY_DEVICE const Candidate& in(Many<Read<Candidate>> lists) const {
    return lists[list][static_cast<int>(index)];
  }

  CONVOY_DEVICE static BestCandidate among(Block block, Many<Read<Candidate>> lists) {
    const auto better = [](BestCandidate a, BestCandidate b) {
      return b.gain > a.gain || (b.gain == a.gain && b.feature < a.feature) ? b : a;
    };
    BestCandidate own{0, INT32_MIN, 0, 0};  // Only a gain beats it.
    for (int list = block.warp(); list < lists.size(); list += block.warps()) {
      const Read<Candidate> all = lists[list];
      const int count = all.size() / block.count();
      for (int at = block.index() * count + block.lane(); at < (block.index() + 1) * count;
           at += Block::warp_size) {
        if (all[at].gain > 0) own = better(own, {all[at].gain, all[at].feature, list, at});
      }
    }
    return block.shared<BlockReduce<BestCandidate, strip>>().reduce(block, own, better);
  }
};

CONVOY_DEVICE void PickSplits::cuda(Block block, Many<Read<Candidate>> candidates,
                                    Write<Candidate> best) {
  const BestCandidate found = BestCandidate::among(block, candidates);
  if (block.thread() != 0) return;
  if (found.gain > 0) {
    best[block.index()] = found.in(candidates);
  } else {
    best[block.index()].gain = 0;
  }
}

/// A thread takes a bin.
CONVOY_DEVICE void ApplySplits::cuda(Block block, Many<Read<Candidate>> candidates,
                                     Read<FeaturePlace> places, ReadWrite<Candidate> splits,
                                     ReadWrite<Route> routes, Level level, double min_gain) {
  const BestCandidate found = BestCandidate::among(block, candidates);
  const int node = level.nodes() + block.index();
  Route& route = routes[node];
  if (!(found.gain > min_gain)) {
    if (block.thread() != 0) return;
    splits[node].gain = 0;
    route.group = -1;
    return;
  }
  const Candidate& best = found.in(candidates);
  const FeaturePlace& place = places[best.feature];
  const std::uint32_t bits = block.ballot(Sides(best, place).goes_right(block.thread()));
  if (block.lane() == 0) route.goes_right.bits[block.warp()] = bits;
  if (block.thread() != 0) return;
  splits[node] = best;
  route.group = place.route.group;
  route.place = place.route.place;
  route.words = place.route.words;
  route.skipped = place.route.skipped;
}

CONVOY_HOST_DEVICE int child_for(View<const Route> routes, Many<Read<std::uint32_t>> groups,
                                 int node, int row) {
  const Route& route = routes[node];
  return 2 * node +
         (route.group >= 0 && route.sends_right(groups[route.group].data(), row) ? 1 : 0);
}

/// A block counts the rows of its first children in shared memory, and takes their places at once.
CONVOY_DEVICE void PartRows::cuda(Block block, Read<Route> routes, Many<Read<std::uint32_t>> groups,
                                  Read<std::int32_t> from, ReadWrite<std::int32_t> to,
                                  ReadWrite<Sum> placed, Level level) {
  constexpr int each = positions / strip;
  const PlacedRows spans{placed};
  const int first = block.index() * positions;
  if (first >= spans.all()) return;
  auto& counts = block.shared<Sum[strip]>();
  counts[block.thread()] = 0;
  block.sync();
  const int first_child = 2 * spans.find(first, level.depth).node;
  int rows[each];
  int children[each];
  int places[each];
  int edges[each];
  CONVOY_UNROLL
  for (int i = 0; i < each; ++i) {
    const int position = first + i * strip + block.thread();
    children[i] = 0;
    if (position >= spans.all()) continue;
    const PlacedRows::Found found = spans.find(position, level.depth);
    rows[i] = from[position];
    children[i] = child_for(routes, groups, found.node, rows[i]);
    edges[i] = children[i] % 2 == 0 ? found.span.first : found.span.end() - 1;
  }
  CONVOY_UNROLL
  for (int i = 0; i < each; ++i) {
    if (children[i] == 0) continue;
    if (children[i] - first_child < strip) {
      places[i] = block.atomic_add(counts[children[i] - first_child], 1);
    } else {
      places[i] = block.atomic_add(placed[children[i]], 1);
    }
  }
  block.sync();
  if (Sum& count = counts[block.thread()]; count > 0)
    count = block.atomic_add(placed[first_child + block.thread()], count);
  block.sync();
  CONVOY_UNROLL
  for (int i = 0; i < each; ++i) {
    if (children[i] == 0) continue;
    const int counter = children[i] - first_child;
    const int place = places[i] + (counter < strip ? counts[counter] : 0);
    to[children[i] % 2 == 0 ? edges[i] + place : edges[i] - place] = rows[i];
  }
}

CONVOY_DEVICE void FindLeaves::cuda(Block block, Read<Route> routes,
                                    Many<Read<std::uint32_t>> groups, Disjoint<std::int32_t> leaves,
                                    Level last, RowSpan rows) {
  for (const int at : block.split_across_blocks(rows.count)) {
    int node = 1;
    while (node < last.nodes()) node = child_for(routes, groups, node, rows.first + at);
    leaves[rows.first + at] = node - last.nodes();
  }
}

CONVOY_DEVICE void NoteLeaves::cuda(Block block, Read<std::int32_t> order, Read<Sum> placed,
                                    Disjoint<std::int32_t> leaves, Level last) {
  const PlacedRows spans{placed};
  for (const int position : block.split_across_blocks(spans.all()))
    leaves[order[position]] = spans.find(position, last.depth).node - last.nodes();
}

CONVOY_DEVICE void ReportTree::cuda(Block block, Read<Candidate> splits, Read<Sum> totals,
                                    Read<float> units, Write<Candidate> report) {
  constexpr int words = sizeof(Candidate) / sizeof(Sum);
  Sum* next = reinterpret_cast<Sum*>(report.data());
  const auto append = [&](const void* from, int count) {
    for (const int at : block.split_across_blocks(count))
      next[at] = static_cast<const Sum*>(from)[at];
    next += count;
  };
  append(splits.data(), words * splits.size());
  append(totals.data(), totals.size());
  append(units.data(), units.size());
}

}  // namespace convoy::gbdt
