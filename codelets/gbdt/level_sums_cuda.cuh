// A level's histograms. A thread keeps to one column, and its neighbours take the same row's next
// ones, so that loads coalesce and atomic adds seldom collide.
#pragma once

#include "gbdt/level_kinds.hpp"
#include "gbdt/search_cuda.cuh"

namespace convoy::gbdt {

/// A thread's share of some rows and of a slice of their columns.
class ColumnReader {
 public:
  static constexpr int ahead = 8;  // Rows in flight.

  CONVOY_DEVICE ColumnReader(Block block, View<const std::int32_t> order,
                             View<const Gradient> gradients, Columns columns, int slice,
                             int first_row)
      : order_(order), gradients_(gradients), width_(columns.width()), first_row_(first_row) {
    const int at_once = Tile::columns_at_once(columns);
    first_column = slice * at_once;
    count = columns.used() - first_column < at_once ? columns.used() - first_column : at_once;
    place = block.thread() % count;
    team = block.thread() / count;
    teams = block.threads() / count;
  }

  /// Calls `visit(rows, values)` for `ahead` rows at a time, and returns the sum of the values.
  /// Spare places have a value of zero.
  template <class Visit>
  CONVOY_DEVICE Sum read(RowSpan span, Visit visit) const {
    Sum total = 0;
    for (int first = team; first < span.count && team < teams; first += ahead * teams) {
      int rows[ahead];
      Sum values[ahead];
      CONVOY_UNROLL
      for (int i = 0; i < ahead; ++i)
        rows[i] = order_[span.first + (first + i * teams < span.count ? first + i * teams : first)];
      CONVOY_UNROLL
      for (int i = 0; i < ahead; ++i) {
        const Sum value = gradients_[(rows[i] - first_row_) * width_ + column()].rounded;
        values[i] = first + i * teams < span.count ? value : 0;
        total += values[i];
      }
      visit(rows, values);
    }
    return total;
  }

  CONVOY_DEVICE int column() const { return first_column + place; }

  int first_column;
  int count;
  int place;  // Of this thread's column in the slice.
  /// A team is the threads that share a row. The block's last threads may be in none.
  int team;
  int teams;

 private:
  View<const std::int32_t> order_;
  View<const Gradient> gradients_;
  int width_;
  int first_row_;
};

/// Adds the rows to the run's cells, of which this thread's column starts at `sums`.
CONVOY_DEVICE inline Sum add_dense_rows(Block block, const ColumnReader& reader, RowSpan span,
                                        View<const std::uint32_t> bins, int words,
                                        View<const Feature> features, FeatureRun run, Sum* sums,
                                        int stride) {
  constexpr int ahead = ColumnReader::ahead;
  return reader.read(span, [&](const int(&rows)[ahead], const Sum(&values)[ahead]) {
    for (int word = run.first_place / 4; 4 * word < run.end_place(); ++word) {
      std::uint32_t packed[ahead];
      CONVOY_UNROLL
      for (int i = 0; i < ahead; ++i) packed[i] = bins[rows[i] * words + word];
      CONVOY_UNROLL
      for (int byte = 0; byte < 4; ++byte) {
        const int place = 4 * word + byte;
        if (place < run.first_place || place >= run.end_place() || !features[place].is_used)
          continue;
        Sum* const own = sums + (features[place].first_cell - run.first_cell) * stride;
        CONVOY_UNROLL
        for (int i = 0; i < ahead; ++i)
          block.atomic_add(own[static_cast<int>(bin_in(packed[i], byte)) * stride], values[i]);
      }
    }
  });
}

CONVOY_DEVICE inline Sum add_sparse_rows(Block block, const ColumnReader& reader, RowSpan span,
                                         View<const std::uint32_t> bins,
                                         View<const Feature> features, Sum* sums, int stride) {
  constexpr int ahead = ColumnReader::ahead;
  return reader.read(span, [&](const int(&rows)[ahead], const Sum(&values)[ahead]) {
    CONVOY_UNROLL
    for (int i = 0; i < ahead; ++i) {
      if (values[i] == 0) continue;
      const auto end = static_cast<int>(bins[rows[i] + 1]);
      for (auto at = static_cast<int>(bins[rows[i]]); at < end; ++at) {
        const std::uint32_t entry = bins[at];
        const int cell =
            features[static_cast<int>(entry >> 8U)].cell_of(static_cast<int>(entry & 255U));
        block.atomic_add(sums[cell * stride], values[i]);
      }
    }
  });
}

/// Calls `visit(node, rows)` for each node's part of some positions of the order.
template <class Visit>
CONVOY_DEVICE void for_each_node_in(PlacedRows placed, int depth, int first, int count,
                                    Visit visit) {
  const int end = first + count < placed.all() ? first + count : placed.all();
  while (first < end) {
    const PlacedRows::Found found = placed.find(first, depth);
    const int stop = found.span.end() < end ? found.span.end() : end;
    visit(found.node, RowSpan{first, stop - first});
    first = stop;
  }
}

struct TileMemory {
  /// A split of a tile's feature. `choice` counts 512 for each feature: its bins, with the missing
  /// values on the right and then on the left.
  struct Choice {
    float gain;
    float score;
    int choice;

    /// As if each feature had chosen by score, and the node among the features by gain.
    CONVOY_DEVICE static Choice better(Choice a, Choice b) {
      if (a.gain != b.gain) return a.gain > b.gain ? a : b;
      if (a.choice / 512 == b.choice / 512 && a.score != b.score) return a.score > b.score ? a : b;
      return a.choice < b.choice ? a : b;
    }
  };

  Sum sums[Tile::max_sums];
  Sum partial_sums[strip];
  BlockReduce<Choice, strip> best;
};

CONVOY_DEVICE inline bool uses_any(View<const Feature> features, FeatureRun run) {
  for (int place = run.first_place; place < run.end_place(); ++place) {
    if (features[place].is_used) return true;
  }
  return false;
}

CONVOY_DEVICE void SumLevel::cuda(Block block, Read<std::int32_t> order, Read<Sum> placed,
                                  Read<Candidate> splits, Read<Gradient> gradients,
                                  Read<std::uint32_t> bins, Read<Feature> features,
                                  Read<Tile> tiles, Many<ReadWrite<Sum>> portions, Summing work) {
  // Blocks that read the same rows are neighbours, so that they meet in the cache.
  const int slices = Tile::slices(work.columns);
  const Tile tile = tiles[block.index() / slices % tiles.size()];
  const int chunk = block.index() / slices / tiles.size();
  const bool sums_total = tile.cell_in_portion == 0;
  if (!sums_total && !uses_any(features, tile.run)) return;
  const ColumnReader reader(block, order, gradients, work.columns, block.index() % slices,
                            work.block.first);
  const int used = work.columns.used();
  const int stride = Tile::stride(work.columns);
  const View<Sum> portion = portions[tile.portion];
  const int slot_size = portion.size() / work.level.slots();
  Sum* const shared = block.shared<TileMemory>().sums;

  for_each_node_in(
      {placed}, work.level.depth, chunk * work.positions, work.positions,
      [&](int node, RowSpan rows) {
        if (!work.level.sums(splits, node)) return;
        Sum* const slot = &portion[work.level.slot_of(node) * slot_size + reader.column()];
        Sum* const own = slot + tile.cell_in_portion * used;
        Sum total = 0;
        if (work.group.is_sparse) {
          total = add_sparse_rows(block, reader, rows, bins, features, own, used);
        } else {
          for (const int at : block.split(tile.run.cells * stride)) shared[at] = 0;
          block.sync();
          total = add_dense_rows(block, reader, rows, bins, work.group.words(), features, tile.run,
                                 shared + reader.place, stride);
          block.sync();
          for (const int cell : Block::Strided{reader.team, reader.teams,
                                               reader.team < reader.teams ? tile.run.cells : 0}) {
            const Sum sum = shared[cell * stride + reader.place];
            if (sum != 0) block.atomic_add(own[cell * used], sum);
          }
          block.sync();
        }
        if (sums_total && total != 0) block.atomic_add(slot[slot_size - used], total);
      });
}

/// Searches a tile whose histogram is in shared memory, with a thread for each bin.
class TileSearch {
 public:
  CONVOY_DEVICE TileSearch(Block block, View<const Feature> features, FeatureRun run,
                           const float* units, const Searching& work)
      : block_(block),
        memory_(block.shared<TileMemory>()),
        features_(features),
        run_(run),
        units_(units),
        work_(work),
        stride_(Tile::stride(work.columns)) {}

  /// Gives each cell the sums of its feature's bins up to it. A thread takes a segment of a column.
  CONVOY_DEVICE void scan() const {
    const int used = work_.columns.used();
    const int series = run_.features * used;
    const int segments = series < strip ? strip / series : 1;
    const auto for_each_in_segment = [&](int item, auto visit) {
      constexpr int ahead = 4;
      const int place = item % series / used;
      const int bins = feature(place).bins;
      const int length = (bins + segments - 1) / segments;
      const int end = (item / series + 1) * length < bins ? (item / series + 1) * length : bins;
      Sum* const column = cell(place, 0) + item % used;
      for (int first = item / series * length; first < end; first += ahead) {
        Sum values[ahead];
        CONVOY_UNROLL
        for (int i = 0; i < ahead; ++i)
          values[i] = first + i < end ? column[(first + i) * stride_] : 0;
        CONVOY_UNROLL
        for (int i = 0; i < ahead; ++i) {
          if (first + i < end) visit(column[(first + i) * stride_], values[i]);
        }
      }
    };
    if (block_.thread() < (segments - 1) * series) {
      Sum sum = 0;
      for_each_in_segment(block_.thread(), [&](Sum&, Sum value) { sum += value; });
      memory_.partial_sums[block_.thread()] = sum;
    }
    block_.sync();
    for (const int item : block_.split(segments * series)) {
      Sum sum = 0;
      for (int before = item - series; before >= 0; before -= series)
        sum += memory_.partial_sums[before];
      for_each_in_segment(item, [&](Sum& element, Sum value) { element = sum += value; });
    }
    block_.sync();
  }

  CONVOY_DEVICE void choose(Candidate& result) const {
    using Choice = TileMemory::Choice;
    const int bin = block_.thread();
    int any = 0;
    while (!feature(any).is_used) ++any;
    const Sum* const total = cell(any, feature(any).bins - 1);
    const Scorer scorer(total, units_, work_);
    const float unsplit = scorer.by_lanes(total);
    Choice best{0, 0, 0};
    const auto consider = [&](auto left, int choice) {
      if (!scorer.allows(left)) return;
      const float score = scorer.by_lanes(left);
      if (score > Scorer::score_to_beat(unsplit))
        best = Choice::better(best, {score - unsplit, score, choice});
    };
    for (int place = 0; place < run_.features; ++place) {
      if (!feature(place).is_used || bin >= feature(place).value_bins || !is_filled(place, bin))
        continue;
      consider(cell(place, bin), 512 * place + bin);
      if (is_filled(place, feature(place).value_bins))
        consider(with_missing(place, bin), 512 * place + 256 + bin);
    }
    best =
        memory_.best.reduce(block_, best, [](Choice a, Choice b) { return Choice::better(a, b); });
    if (!(best.gain > 0)) {
      if (bin == 0) result.gain = 0;
      return;
    }

    const int place = best.choice / 512;
    const int last_left = best.choice % 256;
    const bool missing_goes_left = best.choice % 512 >= 256;
    const bool is_left = bin == feature(place).value_bins ? missing_goes_left : bin <= last_left;
    const std::uint32_t filled = block_.ballot(is_filled(place, bin));
    const std::uint32_t left = block_.ballot(is_left);
    if (block_.lane() != 0) return;
    result.left.bits[block_.warp()] = filled & left;
    result.right.bits[block_.warp()] = filled & ~left;
    if (bin != 0) return;
    if (missing_goes_left) {
      scorer.describe(with_missing(place, last_left), best.gain, feature(place).id, result);
    } else {
      scorer.describe(cell(place, last_left), best.gain, feature(place).id, result);
    }
  }

 private:
  /// The sums up to a bin, and those of the missing values.
  struct WithMissing {
    const Sum* running;
    const Sum* present;
    const Sum* total;

    CONVOY_HOST_DEVICE Sum operator[](int column) const {
      return running[column] + (total[column] - present[column]);
    }
  };

  CONVOY_DEVICE const Feature& feature(int place) const {
    return features_[run_.first_place + place];
  }
  CONVOY_DEVICE Sum* cell(int place, int bin) const {
    return memory_.sums + (feature(place).first_cell - run_.first_cell + bin) * stride_;
  }
  CONVOY_DEVICE bool is_filled(int place, int bin) const {
    const int count = work_.columns.count();
    return bin < feature(place).bins &&
           cell(place, bin)[count] > (bin > 0 ? cell(place, bin - 1)[count] : 0);
  }
  CONVOY_DEVICE WithMissing with_missing(int place, int bin) const {
    const int missing = feature(place).value_bins;
    return {cell(place, bin), cell(place, missing - 1), cell(place, missing)};
  }

  Block block_;
  TileMemory& memory_;
  View<const Feature> features_;
  FeatureRun run_;
  const float* units_;
  Searching work_;
  int stride_;
};

CONVOY_DEVICE void SumAndSearch::cuda(Block block, Many<Read<std::int32_t>> orders,
                                      Many<Read<Sum>> all_placed, Read<Candidate> splits,
                                      Read<Gradient> gradients, Read<std::uint32_t> bins,
                                      Read<Feature> features, Read<Tile> tiles, Read<float> units,
                                      ReadWrite<Sum>, Write<Candidate> candidates, Summing work,
                                      Fusing fusing) {
  const Read<Sum> placed = all_placed[0];
  const int node = work.level.nodes() + block.index() / tiles.size();
  const FeatureRun run = tiles[block.index() % tiles.size()].run;
  Candidate& result = candidates[block.index()];
  if (!Level::has(splits, node) || placed[node] < 2 || !uses_any(features, run)) {
    if (block.thread() == 0) result.gain = 0;
    return;
  }
  const int stride = Tile::stride(work.columns);
  Sum* const shared = block.shared<TileMemory>().sums;
  for (const int at : block.split(run.cells * stride)) shared[at] = 0;
  block.sync();
  const ColumnReader reader(block, orders[0], gradients, work.columns, 0, 0);
  add_dense_rows(block, reader, PlacedRows{placed}.span_of(node), bins, work.group.words(),
                 features, run, shared + reader.place, stride);
  block.sync();
  const TileSearch search(block, features, run, units.data(),
                          {work.columns, fusing.penalties, 0, 0});
  search.scan();
  search.choose(result);
}

CONVOY_DEVICE void SearchLevel::cuda(Block block, Read<Sum> summed, Read<Sum> parents,
                                     Read<Candidate> splits, Read<Feature> features,
                                     Read<float> units, Write<Sum> histograms,
                                     Write<Candidate> candidates, Scratch<Sum> scratch,
                                     PortionSearch work) {
  const int index = block.index() / work.run.features;
  const int place = block.index() % work.run.features;
  const int node = work.level.nodes() + index;
  Feature feature = features[work.run.first_place + place];
  if (!Level::has(splits, node) || !feature.is_used) {
    if (block.thread() == 0) candidates[block.index()].gain = 0;
    return;
  }
  const bool is_summed = work.level.sums(splits, node);
  Sum* const own = &histograms[work.start(index, place, feature, 1)];
  Sum* const own_scratch = &scratch[work.start(index, place, feature, 2)];
  const int size = (feature.cells() + 1) * work.columns.width();
  constexpr int ahead = 8;
  for (int first = block.thread(); first < size; first += ahead * threads) {
    Sum values[ahead];
    CONVOY_UNROLL
    for (int i = 0; i < ahead; ++i) {
      const int at = first + i * threads;
      values[i] =
          at < size ? sum_at(summed, parents, work, index, place, feature, is_summed, at) : 0;
    }
    CONVOY_UNROLL
    for (int i = 0; i < ahead; ++i) {
      if (first + i * threads < size) own[first + i * threads] = values[i];
    }
  }
  block.sync();
  feature.first_cell = 0;
  FeatureSearch(BlockTeam{block}, block.shared<SearchMemory>(), own, feature, units.data(),
                own_scratch, {work.columns, work.penalties, feature.cells(), 0})
      .run(candidates[block.index()]);
}

CONVOY_DEVICE void SumLeaves::cuda(Block block, Read<std::int32_t> order, Read<Sum> placed,
                                   Read<Gradient> gradients, Atomic<Sum> totals, Level last,
                                   Columns columns, int first_row) {
  const int slices = Tile::slices(columns);
  const ColumnReader reader(block, order, gradients, columns, block.index() % slices, first_row);
  for_each_node_in({placed}, last.depth, block.index() / slices * positions, positions,
                   [&](int node, RowSpan rows) {
                     const Sum total = reader.read(rows, [](const auto&, const auto&) {});
                     const int at = (node - last.nodes()) * columns.used() + reader.column();
                     if (total != 0) totals.add(at, total);
                   });
}

}  // namespace convoy::gbdt
