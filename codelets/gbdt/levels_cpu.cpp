#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "cloned.hpp"
#include "gbdt/level_kinds.hpp"
#include "gbdt/on_cores.hpp"
#include "gbdt/vectors.hpp"

namespace convoy::gbdt {
namespace {

Candidate best_of(View<const Candidate> candidates, Candidate best) {
  for (const Candidate& candidate : candidates) {
    if (candidate.gain > 0 && candidate.beats(best)) best = candidate;
  }
  return best;
}

Candidate best_of_node(Many<Read<Candidate>> lists, int index, int nodes) {
  Candidate best{};
  for (const Read<Candidate> list : lists)
    best = best_of(list.part(list.size() / nodes * index, 0, list.size() / nodes, 1), best);
  return best;
}

RowList rows_of(int node, RowList order, View<const Sum> placed) {
  const RowSpan span = PlacedRows{placed}.span_of(node);
  return {order.data() + span.first, span.count};
}

/// A route, with its feature's bins. Without a feature, all rows go left.
class Turn {
 public:
  Turn(const Route& route, Many<Read<std::uint32_t>> groups) : route_(&route) {
    if (route.group < 0) return;
    bins_ = groups[route.group].data();
    if (route.words == 0) return;
    bytes_ = reinterpret_cast<const std::uint8_t*>(bins_) + route.place;
    stride_ = 4 * route.words;
    goes_right_ = route.goes_right;
  }

  bool is_sparse() const { return bins_ != nullptr && stride_ == 0; }
  /// It takes no branch.
  int side_of_dense(std::ptrdiff_t row) const {
    return goes_right_.has(bytes_[row * stride_]) ? 1 : 0;
  }
  int side_of(int row) const {
    if (!is_sparse()) return side_of_dense(row);
    return route_->sends_right(bins_, row) ? 1 : 0;
  }

 private:
  static constexpr std::uint8_t any_bin = 0;

  const std::uint8_t* bytes_ = &any_bin;
  std::ptrdiff_t stride_ = 0;
  BinSet goes_right_ = {};
  const Route* route_;
  const std::uint32_t* bins_ = nullptr;
};

/// For each eight sides, the lanes that go left, and then in reverse those that go right.
alignas(64) constexpr auto partings = [] {
  std::array<std::array<Sum, lanes>, 256> all{};
  for (unsigned sides = 0; sides < all.size(); ++sides) {
    for (int lane = 0, left = 0, right = lanes; lane < lanes; ++lane)
      all[sides][(sides >> lane & 1U) == 0 ? left++ : --right] = lane;
  }
  return all;
}();

/// Returns how many go left. Rows are written at both ends, where later ones overwrite the wrong
/// copies.
CONVOY_CLONED int part_rows(Turn turn, RowList rows, std::int32_t* __restrict to) {
  constexpr int at_once = 64;
  std::int32_t* left = to;
  std::int32_t* right = to + rows.size();
  for (int done = 0; done < rows.size(); done += at_once) {
    const std::int32_t* const some = rows.data() + done;
    const int count = std::min(at_once, rows.size() - done);
    if (rows.size() - done > 4 * at_once) {
      for (int line = 0; line < at_once; line += 16) __builtin_prefetch(some + 3 * at_once + line);
    }
    std::uint64_t sides = 0;
    if (turn.is_sparse()) {
      for (int at = count - 1; at >= 0; --at) sides = 2 * sides + turn.side_of(some[at]);
    } else {
#pragma GCC unroll 4
      for (int at = count - 1; at >= 0; --at) sides = 2 * sides + turn.side_of_dense(some[at]);
    }
    int at = 0;
    for (; at + lanes <= count && right - left >= 2 * lanes; at += lanes, sides >>= lanes) {
      const Wholes parted = permuted(load<Wholes>(some + at), load<Wholes>(&partings[sides % 256]));
      store(parted, left);
      store(parted, right - lanes);
      left += lanes - std::popcount(sides % 256);
      right -= std::popcount(sides % 256);
    }
    for (; at < count; ++at, sides /= 2) {
      *left = right[-1] = some[at];
      left += 1 - sides % 2;
      right -= sides % 2;
    }
  }
  return static_cast<int>(left - to);
}

/// Many rows go down together, so that none waits for its own loads.
CONVOY_CLONED void find_leaves(const std::vector<Turn>& all_turns, std::int32_t* __restrict leaves,
                               Level last, RowSpan rows) {
  const Turn* const turns = all_turns.data();
  const bool has_sparse = std::ranges::any_of(all_turns, &Turn::is_sparse);
  for (int index = 0; index < rows.strips(); ++index) {
    const RowSpan some = rows.strip_at(index);
    const auto descend = [&](auto side_of) {
      for (std::ptrdiff_t row = some.first; row < some.end(); ++row)
        leaves[row] = 2 * leaves[row] + side_of(turns[leaves[row]], row);
    };
    std::fill_n(leaves + some.first, some.count, 1);
    for (int depth = 0; depth < last.depth; ++depth) {
      if (has_sparse) {
        descend([](const Turn& turn, auto row) { return turn.side_of(static_cast<int>(row)); });
      } else {
        descend([](const Turn& turn, auto row) { return turn.side_of_dense(row); });
      }
    }
    for (int row = some.first; row < some.end(); ++row) leaves[row] -= last.nodes();
  }
}

}  // namespace

void DrawRows::cpu(Read<float> weights, Read<std::uint64_t> tree_seed,
                   ReadWrite<std::int32_t> order, ReadWrite<Sum> placed, Drawing work) {
  const std::uint64_t seed = tree_seed[0];
  int count = 0;
  for (int at = 0; at < order.size(); ++at) {
    order[count] = work.first_row + at;
    count += work.draws(weights, seed, at) ? 1 : 0;
  }
  placed[1] = count;
}

void SumLevel::cpu(Read<std::int32_t> order, Read<Sum> placed, Read<Candidate> splits,
                   Read<Gradient> gradients, Read<std::uint32_t> bins, Read<Feature> features,
                   Read<Tile> tiles, Many<ReadWrite<Sum>> portions, Summing work) {
  const int used = work.columns.used();
  const int width = work.columns.width();
  const HistogramSource source{gradients.data(), work.block.first, width,
                               work.group,       bins.data(),      features.data()};
  std::vector<Sum> histogram((work.group.cells + 1UL) * width);
  const auto add_cells = [&](int first, int count, Sum* to) {
    for (int cell = first; cell < first + count; ++cell) {
      for (int column = 0; column < used; ++column) *to++ += histogram[cell * width + column];
    }
  };
  for (int node = work.level.nodes(); node < 2 * work.level.nodes(); ++node) {
    if (!work.level.sums(splits, node)) continue;
    source.add(rows_of(node, order, placed), histogram.data(), true);
    for (const Tile& tile : tiles) {
      const int slot_size = portions[tile.portion].size() / work.level.slots();
      Sum* const slot = &portions[tile.portion][work.level.slot_of(node) * slot_size];
      add_cells(tile.run.first_cell, tile.run.cells, slot + tile.cell_in_portion * used);
      if (tile.cell_in_portion == 0) add_cells(work.group.cells, 1, slot + slot_size - used);
    }
  }
}

void SearchLevel::cpu(Read<Sum> summed, Read<Sum> parents, Read<Candidate> splits,
                      Read<Feature> features, Read<float> units, Write<Sum> histograms,
                      Write<Candidate> candidates, Scratch<Sum> scratch, PortionSearch work) {
  std::ranges::fill(histograms, 0);
  std::ranges::fill(candidates, Candidate{});
  for (int index = 0; index < work.level.nodes(); ++index) {
    const int node = work.level.nodes() + index;
    for (int place = 0; place < work.run.features && Level::has(splits, node); ++place) {
      Feature feature = features[work.run.first_place + place];
      if (!feature.is_used) continue;
      const bool is_summed = work.level.sums(splits, node);
      Sum* const own = &histograms[work.start(index, place, feature, 1)];
      const int size = (feature.cells() + 1) * work.columns.width();
      for (int at = 0; at < size; ++at)
        own[at] = sum_at(summed, parents, work, index, place, feature, is_summed, at);
      feature.first_cell = 0;
      Search::cpu({{own, size}}, {{&feature, 1}}, units,
                  {{&candidates[index * work.run.features + place], 1}}, scratch,
                  {work.columns, work.penalties, feature.cells(), 0});
    }
  }
}

void PickSplits::cpu(Many<Read<Candidate>> candidates, Write<Candidate> best) {
  for (int index = 0; index < best.size(); ++index)
    best[index] = best_of_node(candidates, index, best.size());
}

void ApplySplits::cpu(Many<Read<Candidate>> candidates, Read<FeaturePlace> places,
                      ReadWrite<Candidate> splits, ReadWrite<Route> routes, Level level,
                      double min_gain) {
  for (int node = level.nodes(); node < 2 * level.nodes(); ++node) {
    const Candidate best = best_of_node(candidates, node - level.nodes(), level.nodes());
    splits[node] = best.gain > min_gain ? best : Candidate{};
    routes[node] = best.gain > min_gain ? Sides(best, places[best.feature]).route(0) : no_route;
  }
}

void PartRows::cpu(Read<Route> routes, Many<Read<std::uint32_t>> groups, Read<std::int32_t> from,
                   ReadWrite<std::int32_t> to, ReadWrite<Sum> placed, Level level) {
  for (int node = level.nodes(); node < 2 * level.nodes(); ++node) {
    const RowList rows = rows_of(node, from, placed);
    placed[2 * node] =
        part_rows({routes[node], groups}, rows, to.data() + (rows.data() - from.data()));
    placed[2 * node + 1] = rows.size() - placed[2 * node];
  }
}

void FindLeaves::cpu(Read<Route> routes, Many<Read<std::uint32_t>> groups,
                     Disjoint<std::int32_t> leaves, Level last, RowSpan rows) {
  std::vector<Turn> turns{{no_route, groups}};
  turns.reserve(last.nodes());
  for (int node = 1; node < last.nodes(); ++node) turns.emplace_back(routes[node], groups);
  find_leaves(turns, leaves.data(), last, rows);
}

void NoteLeaves::cpu(Read<std::int32_t> order, Read<Sum> placed, Disjoint<std::int32_t> leaves,
                     Level last) {
  for (int leaf = 0; leaf < last.nodes(); ++leaf) {
    const RowList rows = rows_of(last.nodes() + leaf, order, placed);
    by_fours(rows.data(), rows.size(), [&](int, int row) { leaves[row] = leaf; });
  }
}

void SumLeaves::cpu(Read<std::int32_t> order, Read<Sum> placed, Read<Gradient> gradients,
                    Atomic<Sum> totals, Level last, Columns columns, int first_row) {
  const HistogramSource source{gradients.data(), first_row, columns.width()};
  std::vector<Sum> total(columns.width());
  for (int index = 0; index < last.nodes(); ++index) {
    const RowList rows = rows_of(last.nodes() + index, order, placed);
    if (rows.size() == 0) continue;
    source.add(rows, total.data(), true);
    for (int column = 0; column < columns.used(); ++column)
      totals.add(index * columns.used() + column, total[column]);
  }
}

void ReportTree::cpu(Read<Candidate> splits, Read<Sum> totals, Read<float> units,
                     Write<Candidate> report) {
  auto* next = reinterpret_cast<std::byte*>(report.data());
  const auto append = [&](auto view) {
    std::memcpy(next, view.data(), view.size() * sizeof(view[0]));
    next += view.size() * sizeof(view[0]);
  };
  append(splits);
  append(totals);
  append(units);
  std::fill(next, reinterpret_cast<std::byte*>(report.end()), std::byte{});
}

}  // namespace convoy::gbdt
