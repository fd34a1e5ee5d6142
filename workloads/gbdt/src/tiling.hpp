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

  Tiling(const BinnedFeatures& binned, Columns columns, int ranks);

  ByRank<Tile> tiles;  // By group, as are the portions.
  ByRank<Portion> portions;
};

}  // namespace convoy::gbdt
