// The groups' features in tiles, for a GPU's thread blocks, and in portions, for the ranks.
#pragma once

#include "bins.hpp"
#include "gbdt/level_kinds.hpp"

namespace convoy::gbdt {

struct Tiling {
  /// Neighbouring tiles of one group, which one rank searches.
  struct Portion {
    int rank;
    FeatureRun run;
  };

  /// For cores, a tile is a whole group.
  Tiling(const BinnedFeatures& binned, Columns columns, int ranks, bool is_for_gpu);

  ByRank<Tile> tiles;  // By group, as are the portions.
  ByRank<Portion> portions;
};

}  // namespace convoy::gbdt
