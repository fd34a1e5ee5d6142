#include "tiling.hpp"

namespace convoy::gbdt {
namespace {

FeatureRun run_of(std::span<const Feature> features, int first, int end) {
  const int first_cell = features[first].first_cell;
  return {first, end - first, first_cell,
          features[end - 1].first_cell + features[end - 1].cells() - first_cell};
}

/// A tile takes whole words of bins where it can.
int end_of_tile(std::span<const Feature> features, int first, int max_cells) {
  const auto count = static_cast<int>(features.size());
  int end = first + 1;
  while (end < std::min(count, first + Tile::max_features) &&
         run_of(features, first, end + 1).cells <= max_cells)
    ++end;
  return end < count && end / 4 * 4 > first ? end / 4 * 4 : end;
}

}  // namespace

Tiling::Tiling(const BinnedFeatures& binned, Columns columns, int ranks, bool is_for_gpu) {
  std::vector<double> cells;
  for (int group = 0; group < std::ssize(binned.groups); ++group) {
    const std::span<const Feature> features = binned.features[group];
    for (int first = 0; first < std::ssize(features);) {
      const int end = binned.groups[group].is_sparse || !is_for_gpu
                          ? binned.groups[group].features
                          : end_of_tile(features, first, Tile::max_sums / Tile::stride(columns));
      tiles.items.push_back({run_of(features, std::exchange(first, end), end), 0, 0});
      cells.push_back(tiles.items.back().run.cells);
    }
    tiles.end_list();
  }

  const std::vector<std::int64_t> dealt = deal(cells, ranks);
  int rank = 0;
  for (std::size_t group = 0; group < binned.groups.size(); ++group) {
    for (std::int64_t at = tiles.bounds[group]; at < tiles.bounds[group + 1]; ++at) {
      Tile& tile = tiles.items[at];
      while (at >= dealt[rank + 1]) ++rank;
      if (tile.run.first_place == 0 || portions.items.back().rank != rank)
        portions.items.push_back({rank, {tile.run.first_place, 0, tile.run.first_cell, 0}});
      FeatureRun& run = portions.items.back().run;
      tile.portion =
          static_cast<std::int32_t>(std::ssize(portions.items) - 1 - portions.bounds.back());
      tile.cell_in_portion = run.cells;
      run.features += tile.run.features;
      run.cells += tile.run.cells;
    }
    portions.end_list();
  }
}

}  // namespace convoy::gbdt
