#include <algorithm>
#include <vector>

#include "cloned.hpp"
#include "gbdt/node_kinds.hpp"

namespace convoy::gbdt {
namespace {

CONVOY_CLONED void subtract(const Sum* __restrict child, Sum* __restrict parent, int size) {
  for (int at = 0; at < size; ++at) parent[at] -= child[at];
}

/// Without a branch on the row's node, which could not be predicted, unless its group is sparse.
CONVOY_CLONED void decide(const Route* routes, const std::int32_t* nodes,
                          const std::uint32_t* const* bins, std::uint32_t* bitmap, RowSpan rows) {
  for (int first = rows.first; first < rows.end(); first += 32) {
    std::uint32_t bits = 0;
    for (std::ptrdiff_t row = std::min(first + 32, rows.end()) - 1; row >= first; --row) {
      const Route& route = routes[nodes[row]];
      const std::uint32_t* own = bins[route.group];
      // A group of -1 has its sign bit, and a dense one has words.
      const bool is_sparse = (route.words | (route.group >> 31)) == 0;
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(own + row * route.words);
      const bool goes_right = is_sparse ? route.sends_right(own, static_cast<int>(row))
                                        : route.goes_right.has(bytes[route.place]);
      bits = 2 * bits + (goes_right ? 1U : 0U);
    }
    bitmap[first / 32] = bits;
  }
}

/// Children come after their parents, and a row of a leaf has no bit.
CONVOY_CLONED void descend(const Route* __restrict routes, std::uint32_t bits,
                           std::int32_t* __restrict nodes, int count) {
  const auto* lefts = &routes->left;
  constexpr int stride = sizeof(Route) / sizeof(std::int32_t);
  for (int at = 0; at < count; ++at)
    nodes[at] = std::max(nodes[at], lefts[nodes[at] * stride]) + static_cast<int>(bits >> at & 1U);
}

}  // namespace

void Clear::cpu(Write<Sum> sums) { std::ranges::fill(sums, 0); }

void Subtract::cpu(Read<Sum> child, ReadWrite<Sum> parent) {
  subtract(child.data(), parent.data(), parent.size());
}

void TakeCells::cpu(Many<Read<Sum>> histograms, Write<Sum> taken, CellRange range) {
  Sum* next = taken.data();
  for (const Read<Sum> histogram : histograms) {
    next = std::copy_n(histogram.data() + range.first, range.count, next);
    next = std::copy_n(histogram.data() + range.total, range.width, next);
  }
  std::fill(next, taken.end(), 0);
}

void Choose::cpu(Many<Read<Candidate>> candidates, Read<Sum> placed, Disjoint<Verdict> verdicts,
                 int slot, int node) {
  Verdict& verdict = verdicts[slot] = {{}, placed[node]};
  for (const Read<Candidate> group : candidates) {
    for (const Candidate& candidate : group) {
      if (candidate.beats(verdict.best)) verdict.best = candidate;
    }
  }
}

void Decide::cpu(Read<Route> routes, Read<std::int32_t> nodes, Many<Read<std::uint32_t>> groups,
                 Disjoint<std::uint32_t> bitmap, RowSpan rows) {
  // A node that is not split here has group -1 and no words, so it reads this one.
  constexpr std::uint32_t nothing = 0;
  std::vector<const std::uint32_t*> bins{&nothing};
  for (const Read<std::uint32_t> group : groups) bins.push_back(group.data());
  decide(routes.data(), nodes.data(), bins.data() + 1, bitmap.data(), rows);
}

void Descend::cpu(Read<Route> routes, Read<std::uint32_t> bitmap, Disjoint<std::int32_t> nodes,
                  RowSpan rows) {
  for (int first = rows.first; first < rows.end(); first += 32)
    descend(routes.data(), bitmap[first / 32], &nodes[first], std::min(32, rows.end() - first));
}

void Partition::cpu(Read<std::int32_t> nodes, Read<std::int32_t> from, Disjoint<std::int32_t> to,
                    Disjoint<Sum> placed, Parting work) {
  int left = work.rows.first;
  int right = work.rows.end() - 1;
  for (const std::int32_t row : from.part(work.rows.first, 0, work.rows.count, 1)) {
    const int side = nodes[row] - work.left;
    to[left + (-side & (right - left))] = row;
    right -= side;
    left += 1 - side;
  }
  placed[work.left] = left - work.rows.first;
  placed[work.left + 1] = work.rows.end() - left;
}

void SetLeaf::cpu(Read<Sum> total, Read<float> units, Disjoint<float> leaves, Leaf leaf) {
  for (int output = 0; output < leaf.columns.outputs; ++output)
    leaves[leaf.node * leaf.columns.outputs + output] = value(total, units, leaf, output);
}

}  // namespace convoy::gbdt
