#include <algorithm>
#include <cstring>
#include <vector>

#include "gbdt/level_kinds.hpp"

namespace convoy::gbdt {
namespace {

/// Of a whole group, as the tasks of a single node have it.
class NodeHistogram {
 public:
  explicit NodeHistogram(const Summing& work)
      : work_(work), sums_((work.group.cells + 1UL) * work.columns.width() + lanes) {}

  void sum(View<const std::int32_t> order, RowSpan rows, View<const Gradient> gradients,
           View<const std::uint32_t> bins, View<const Feature> features) {
    std::ranges::fill(sums_, 0);
    add_rows_on_core(order.data(), gradients.data(), bins.data(), features.data(), sums_.data(),
                     {rows, work_.group, work_.columns.width(), {work_.block.first, INT32_MAX}});
  }

  void add_cells(int first, int count, Sum* to) const {
    for (int cell = first; cell < first + count; ++cell) {
      for (int column = 0; column < work_.columns.used(); ++column)
        *to++ += sums_[cell * work_.columns.width() + column];
    }
  }

  Read<Sum> read() const { return {{sums_.data(), static_cast<int>(sums_.size())}}; }

 private:
  const Summing& work_;
  std::vector<Sum> sums_;
};

Candidate best_of(View<const Candidate> candidates, Candidate best = {}) {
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

}  // namespace

void DrawRows::cpu(Read<float> weights, Read<std::uint64_t> tree_seed,
                   ReadWrite<std::int32_t> order, ReadWrite<Sum> placed, Drawing work) {
  for (int at = 0; at < weights.size(); ++at) {
    if (work.draws(weights, tree_seed[0], at)) order[placed[1]++] = work.first_row + at;
  }
}

void SumLevel::cpu(Read<std::int32_t> order, Read<Sum> placed, Read<Candidate> splits,
                   Read<Gradient> gradients, Read<std::uint32_t> bins, Read<Feature> features,
                   Read<Tile> tiles, Many<ReadWrite<Sum>> portions, Summing work) {
  const int used = work.columns.used();
  NodeHistogram histogram(work);
  for (int node = work.level.nodes(); node < 2 * work.level.nodes(); ++node) {
    if (!work.level.sums(splits, node)) continue;
    histogram.sum(order, PlacedRows{placed}.span_of(node), gradients, bins, features);
    for (const Tile& tile : tiles) {
      const int slot_size = portions[tile.portion].size() / work.level.slots();
      Sum* const slot = &portions[tile.portion][work.level.slot_of(node) * slot_size];
      histogram.add_cells(tile.run.first_cell, tile.run.cells, slot + tile.cell_in_portion * used);
      if (tile.cell_in_portion == 0)
        histogram.add_cells(work.group.cells, 1, slot + slot_size - used);
    }
  }
}

void SumAndSearch::cpu(Read<std::int32_t> order, Read<Sum> placed, Read<Candidate> splits,
                       Read<Gradient> gradients, Read<std::uint32_t> bins, Read<Feature> features,
                       Read<Tile> tiles, Read<float> units, Write<Candidate> candidates,
                       Summing work, Penalties penalties) {
  const Searching searching{work.columns, penalties, work.group.cells, 0};
  NodeHistogram histogram(work);
  std::vector<Sum> scratch(searching.scratch(features.size()));
  std::vector<Candidate> found(features.size());
  std::ranges::fill(candidates, Candidate{});
  for (int index = 0; index < work.level.nodes(); ++index) {
    const int node = work.level.nodes() + index;
    if (!Level::has(splits, node)) continue;
    histogram.sum(order, PlacedRows{placed}.span_of(node), gradients, bins, features);
    Search::cpu(histogram.read(), features, units, {{found.data(), features.size()}},
                {{scratch.data(), static_cast<int>(scratch.size())}}, searching);
    for (int at = 0; at < tiles.size(); ++at)
      candidates[index * tiles.size() + at] =
          best_of({&found[tiles[at].run.first_place], tiles[at].run.features});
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
    const RowSpan span = PlacedRows{placed}.span_of(node);
    for (const std::int32_t row : from.part(span.first, 0, span.count, 1)) {
      const int child = child_for(routes, groups, node, row);
      const int place = placed[child]++;
      to[child % 2 == 0 ? span.first + place : span.end() - 1 - place] = row;
    }
  }
}

void FindLeaves::cpu(Read<Route> routes, Many<Read<std::uint32_t>> groups,
                     Write<std::int32_t> leaves, Level last) {
  for (int row = 0; row < leaves.size(); ++row) leaves[row] = leaf_of(routes, groups, last, row);
}

void SumLeaves::cpu(Read<std::int32_t> order, Read<Sum> placed, Read<Gradient> gradients,
                    ReadWrite<Sum> totals, Level last, Columns columns, int first_row) {
  for (int index = 0; index < last.nodes(); ++index) {
    const RowSpan span = PlacedRows{placed}.span_of(last.nodes() + index);
    for (const std::int32_t row : order.part(span.first, 0, span.count, 1)) {
      for (int column = 0; column < columns.used(); ++column)
        totals[index * columns.used() + column] +=
            gradients[(row - first_row) * columns.width() + column].rounded;
    }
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
