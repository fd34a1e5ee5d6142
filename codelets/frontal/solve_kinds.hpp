// The tasks of the triangular solves. A front's unknowns `x` are one more block column of it, so
// a large front also uses SolveRows, UpdateColumn and UpdateTile.
#pragma once

#include "frontal/front.hpp"

namespace convoy::frontal {

/// Forward substitution through a small front. `update` goes to the parent.
struct ForwardFront : FrontalKind {
  static constexpr const char* name = "forward_front";

  static void cpu(Read<double> diagonal, Read<double> lower, Read<int> pivots, ReadWrite<double> x,
                  Write<double> update, Tiles sources, Maps rows);
  CONVOY_DEVICE static void cuda(Block block, Read<double> diagonal, Read<double> lower,
                                 Read<int> pivots, ReadWrite<double> x, Write<double> update,
                                 Tiles sources, Maps rows);
};

/// Back substitution through a small front. `parent` is the parent's x, then its boundary's tiles.
struct BackwardFront : FrontalKind {
  static constexpr const char* name = "backward_front";

  static void cpu(Read<double> diagonal, Read<double> upper, ReadWrite<double> x,
                  Write<double> boundary, Map rows, Tiles parent);
  CONVOY_DEVICE static void cuda(Block block, Read<double> diagonal, Read<double> upper,
                                 ReadWrite<double> x, Write<double> boundary, Map rows,
                                 Tiles parent);
};

/// Adds the children's updates to a large front's x.
struct AddUpdates : FrontalKind {
  static constexpr const char* name = "add_updates";

  static void cpu(ReadWrite<double> x, Tiles sources, Maps rows);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<double> x, Tiles sources, Maps rows);
};

/// Starts the tile of a large front's update that begins at row `first`, from the children's.
struct StartUpdate : FrontalKind {
  static constexpr const char* name = "start_update";

  static void cpu(Write<double> update, int first, Tiles sources, Maps rows);
  CONVOY_DEVICE static void cuda(Block block, Write<double> update, int first, Tiles sources,
                                 Maps rows);
};

/// Fetches the unknowns of one boundary tile from the parent.
struct GatherBoundary : FrontalKind {
  static constexpr const char* name = "gather_boundary";

  static void cpu(Write<double> boundary, Map rows, Tiles parent);
  CONVOY_DEVICE static void cuda(Block block, Write<double> boundary, Map rows, Tiles parent);
};

/// Back substitution through one panel's triangle.
struct SolveDiagonal : FrontalKind {
  static constexpr const char* name = "solve_diagonal";

  static void cpu(Read<double> panel, ReadWrite<double> x, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<double> panel, ReadWrite<double> x, int first);

  static Cost cost(ConstMatrix panel, ConstMatrix x, int) {
    const double triangle = 0.5 * panel.cols() * panel.cols();
    return {2 * triangle * x.cols(), 8 * triangle};
  }
};

}  // namespace convoy::frontal
