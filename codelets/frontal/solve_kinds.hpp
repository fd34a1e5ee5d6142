// The tasks of the triangular solves.
//
// Vectors lie across: a piece has a column for each unknown, and a row for each system. An unknown
// is then contiguous however many systems there are, and every step multiplies from the right.
// For a Hermitian matrix the backward sweep works on the conjugate, and so needs no adjoint.
#pragma once

#include "frontal/factor_kinds.hpp"

namespace convoy::frontal {

struct Sweep {
  Form form;
  Direction direction;
  bool is_transposed;  // Only LU tells the difference.

  CONVOY_HOST_DEVICE bool is_forward() const { return direction == Direction::forward; }
  /// Whether it reads L, with its swaps, and not U.
  CONVOY_HOST_DEVICE bool uses_lower() const {
    return form != Form::lu || is_forward() != is_transposed;
  }
  CONVOY_HOST_DEVICE Op op() const {
    return uses_lower() == is_forward() ? Op::transposed : Op::plain;
  }

  template <class T>
  CONVOY_HOST_DEVICE Triangle<T> triangle(View<const T> diagonal) const {
    return {{diagonal, op()},
            is_forward() ? Half::upper : Half::lower,
            uses_lower() && form != Form::cholesky ? Diagonal::ones : Diagonal::stored};
  }

  /// What joins a small front's pivots to its boundary.
  template <class T>
  CONVOY_HOST_DEVICE Oriented<T> coupling(SmallFront front, View<const T> factors) const {
    return {uses_lower() ? front.lower(factors) : front.upper(factors),
            is_forward() ? Op::transposed : Op::plain};
  }
};

/// A small front's own unknowns, followed by those of its boundary.
template <class T>
struct FrontUnknowns {
  View<T> own;
  View<T> boundary;

  CONVOY_HOST_DEVICE T& operator()(int system, int unknown) const {
    return unknown < own.cols() ? own(system, unknown) : boundary(system, unknown - own.cols());
  }
};

template <class T>
Cost small_solve_cost(In<T> factors, In<T> x) {
  return {product_cost<T>(x.rows(), factors.size(), 1).flops + 1750,
          1.0 * sizeof(T) * factors.size()};
}

/// The work of taking `x` through so many elements of the factors, with so many of vectors.
template <class T>
CudaCost sweep_work(In<T> x, double factor_elements, double vector_elements) {
  const double all = x.rows() * factor_elements;
  const double tiled = x.rows() > 1 ? all : 0;
  return dense::gpu_work<T>(tiled, all - tiled, factor_elements + vector_elements);
}

/// How many unknowns of one vector a block of a product takes: few where the sums are long.
template <class T>
CONVOY_HOST_DEVICE int unknowns_per_block(Oriented<T> factor) {
  const int depth = factor.rows();
  if (factor.is_plain()) return depth >= 2048 ? 2 : (depth >= 256 ? 8 : (depth >= 64 ? 32 : 64));
  return depth > 64 ? Block::warp_size
                    : (depth > 32 ? 64 : (depth > 16 ? 128 : dense::vector_threads));
}

/// How many unknowns a block takes that only moves them.
CONVOY_HOST_DEVICE int moved_per_block(int systems) { return dense::parts_of(2048, systems); }

/// Forward substitution through a small front. Its output updates the unknowns of its boundary.
template <class T>
struct ForwardFront : SmallKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("forward_front");

  static void cpu(TreeTask<T> task, ChildMaps maps, Read<T> factors, Read<int> swaps,
                  ReadWrite<T> x, Sweep sweep);
  CONVOY_DEVICE static void cuda(Block block, TreeTask<T> task, ChildMaps maps, Read<T> factors,
                                 Read<int> swaps, ReadWrite<T> x, Sweep sweep);

  static Cost cost(const TreeTask<T>&, ChildMaps, In<T> factors, Swaps, In<T> x, Sweep) {
    return small_solve_cost<T>(factors, x);
  }
  static CudaCost cuda_cost(const TreeTask<T>& task, ChildMaps, In<T> factors, Swaps, In<T> x,
                            Sweep sweep) {
    return sweep_work<T>(x, factors.size() * (sweep.form == Form::lu ? 0.5 : 1),
                         2.0 * x.size() + task.output.size() + elements_of(task.inputs));
  }
};

/// Back substitution through a small front, whose own map is `map`. Its inputs are its parent's x
/// and boundary, and its output is the same of its own. A leaf's is its boundary alone.
template <class T>
struct BackwardFront : SmallKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("backward_front");

  static void cpu(TreeTask<T> task, Map map, Read<T> factors, Read<int> swaps, Read<T> d,
                  ReadWrite<T> x, Sweep sweep);
  CONVOY_DEVICE static void cuda(Block block, TreeTask<T> task, Map map, Read<T> factors,
                                 Read<int> swaps, Read<T> d, ReadWrite<T> x, Sweep sweep);

  static Cost cost(const TreeTask<T>&, Map, In<T> factors, Swaps, In<T>, In<T> x, Sweep) {
    return small_solve_cost<T>(factors, x);
  }
  static CudaCost cuda_cost(const TreeTask<T>& task, Map map, In<T> factors, Swaps, In<T>, In<T> x,
                            Sweep sweep) {
    return sweep_work<T>(x, factors.size() * (sweep.form == Form::lu ? 0.5 : 1),
                         2.0 * x.size() + task.output.size() + 1.0 * x.rows() * map.size());
  }
};

/// Adds the children's updates to a large front's x.
template <class T>
struct AddUpdates : VectorKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("add_updates");

  static void cpu(ReadWrite<T> x, Tiles<T> sources, Maps maps);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<T> x, Tiles<T> sources, Maps maps);

  static int blocks(In<T> x, Tiles<T>, Maps) {
    return dense::parts_of(x.cols(), moved_per_block(x.rows()));
  }
};

/// Starts the tile of a large front's update that begins at row `first`, from the children's.
template <class T>
struct StartUpdate : VectorKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("start_update");

  static void cpu(Write<T> update, int first, Tiles<T> sources, Maps maps);
  CONVOY_DEVICE static void cuda(Block block, Write<T> update, int first, Tiles<T> sources,
                                 Maps maps);

  static int blocks(In<T> update, int, Tiles<T>, Maps) {
    return dense::parts_of(update.cols(), moved_per_block(update.rows()));
  }
};

/// Fetches the unknowns of one boundary tile from the parent.
template <class T>
struct GatherBoundary : VectorKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("gather_boundary");

  static void cpu(Write<T> boundary, Map map, Tiles<T> parent);
  CONVOY_DEVICE static void cuda(Block block, Write<T> boundary, Map map, Tiles<T> parent);

  static CudaCost cuda_cost(In<T> boundary, Map, Tiles<T>) {
    return dense::gpu_work<T>(0, 0, 2.5 * boundary.size());
  }
  static int blocks(In<T> boundary, Map, Tiles<T>) {
    return dense::parts_of(boundary.cols(), moved_per_block(boundary.rows()));
  }
};

/// Between the sweeps of a symmetric form: conjugates the unknowns from `first` and divides by D.
template <class T>
struct TurnBack : VectorKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("turn_back");

  static void cpu(Read<T> d, ReadWrite<T> x, int first, Form form);
  CONVOY_DEVICE static void cuda(Block block, Read<T> d, ReadWrite<T> x, int first, Form form);

  static Cost cost(In<T> d, In<T> x, int, Form) { return {20.0 * d.cols() * x.rows(), 0}; }
};

/// Substitution through one panel's triangle, for the unknowns from `first`.
template <class T>
struct SolveDiagonal : PanelKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("solve_diagonal");

  static void cpu(Read<T> panel, int panel_row, Read<int> swaps, ReadWrite<T> x, int first,
                  Sweep sweep);
  CONVOY_DEVICE static void cuda(Block block, Read<T> panel, int panel_row, Read<int> swaps,
                                 ReadWrite<T> x, int first, Sweep sweep);

  static Cost cost(In<T> panel, int, Swaps, In<T> x, int, Sweep) {
    return product_cost<T>(x.rows(), panel.cols(), panel.cols());
  }
  static CudaCost cuda_cost(In<T> panel, int, Swaps, In<T> x, int, Sweep) {
    if (x.rows() > 1) return solve_work<T>(panel.cols(), x.rows());
    return sweep_work<T>(x, panel.cols() * (panel.cols() + 1.0) / 2, 2.0 * panel.cols());
  }
};

/// x[:, to] -= x[:, from]·op(factor[rows, :])
struct Product {
  Range from;
  Range rows;
  Op op;
  Range to;

  template <class T>
  CONVOY_HOST_DEVICE Oriented<T> of(View<const T> factor) const {
    return {rows_of(factor, rows), op};
  }
};

/// A product among one front's own unknowns.
template <class T>
struct UpdateUnknowns : PanelKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_unknowns");

  static void cpu(Read<T> factor, ReadWrite<T> x, Product product);
  CONVOY_DEVICE static void cuda(Block block, Read<T> factor, ReadWrite<T> x, Product product);

  static Cost cost(In<T>, In<T> x, Product product) {
    return product_cost<T>(x.rows(), product.to.size(), product.from.size());
  }
  static CudaCost cuda_cost(In<T>, In<T> x, Product product) {
    return sweep_work<T>(x, 1.0 * product.from.size() * product.to.size(),
                         x.rows() * (product.from.size() + 2.0 * product.to.size()));
  }
  static int blocks(In<T>, In<T>, Product product) {
    return dense::parts_of(product.to.size(), PanelKind<T>::Tile::cols);
  }
};

/// A matrix of pieces of the factors, listed row after row once `op` has turned each. It takes the
/// unknowns from `first_from` on, through a list of vectors, to those from `first_to` on. All its
/// columns of pieces but the last are equally wide.
struct Coupling {
  Op op;
  int pieces_across;
  int first_from;
  int first_to;

  /// Calls `visit(vectors, factor)` down one column of pieces.
  template <class T, class Visit>
  CONVOY_HOST_DEVICE void for_each_down(Tiles<T> from, Tiles<T> factors, int across,
                                        Visit visit) const {
    int source = 0;
    int first = first_from;
    for (int index = across; index < factors.size(); index += pieces_across) {
      const Oriented<T> factor{factors[index], op};
      visit(dense::cols_of<const T>(from[source], first, factor.rows()), factor);
      first += factor.rows();
      if (first < from[source].cols()) continue;
      ++source;
      first = 0;
    }
  }

  template <class T>
  CONVOY_HOST_DEVICE View<T> target(Tiles<T> factors, View<T> to, int across) const {
    const auto width = [&](int index) { return Oriented<T>{factors[index], op}.cols(); };
    return dense::cols_of(to, first_to + across * width(0), width(across));
  }

  /// For blocks that each take `unknowns` of one column of pieces.
  template <class T>
  int blocks(Tiles<T> factors, int unknowns) const {
    return pieces_across * dense::parts_of(Oriented<T>{factors[0], op}.cols(), unknowns);
  }

  template <class T>
  struct Share {
    int across;
    Range own;
    View<T> target;
  };

  template <class T>
  CONVOY_DEVICE Share<T> share_of(Block block, Tiles<T> factors, View<T> to, int unknowns) const {
    const int blocks_in_piece = block.count() / pieces_across;
    const int across = block.index() / blocks_in_piece;
    const View<T> all = target<T>(factors, to, across);
    const Range own = strip(block.index() % blocks_in_piece, unknowns, all.cols());
    return {across, own, cols_of(all, own)};
  }
};

/// to -= from·factors, between a front's own unknowns and its boundary.
template <class T>
struct UpdateVector : PanelKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_vector");

  static void cpu(Tiles<T> from, Tiles<T> factors, Commute<T> to, Coupling coupling);
  CONVOY_DEVICE static void cuda(Block block, Tiles<T> from, Tiles<T> factors, Commute<T> to,
                                 Coupling coupling);

  static Cost cost(Tiles<T>, Tiles<T> factors, In<T> to, Coupling) {
    const double rows = factors[0].rows();
    return product_cost<T>(to.rows(), rows, elements_of(factors) / rows);
  }
  static CudaCost cuda_cost(Tiles<T> from, Tiles<T> factors, In<T> to, Coupling) {
    return sweep_work<T>(to, elements_of(factors), elements_of(from) + 2.0 * to.size());
  }
  static int blocks(Tiles<T>, Tiles<T> factors, In<T>, Coupling coupling) {
    return coupling.blocks(factors, PanelKind<T>::Tile::cols);
  }
};

/// The same kind for one right-hand side. On a GPU that only reads the factors, and so it takes few
/// resources, to have many tasks under way.
template <class Kind>
struct OfOne;

/// Submits `Kind`, or its form for one system.
template <class Kind, class Submitter, class... Arguments>
void submit_for(std::int64_t systems, Submitter& runtime, const Arguments&... arguments) {
  if (systems == 1) return runtime.template submit<OfOne<Kind>>(arguments...);
  runtime.template submit<Kind>(arguments...);
}

template <class Kind, class T, bool TakesWarp>
struct WithVectorResources : Kind {
  static constexpr int threads = TakesWarp ? 128 : VectorKind<T>::threads;
  static constexpr int max_registers = VectorKind<T>::max_registers;
  static constexpr std::size_t shared_bytes = TakesWarp ? 0 : VectorKind<T>::shared_bytes;
};

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): on purpose
template <class T>
struct OfOne<ForwardFront<T>> : WithVectorResources<ForwardFront<T>, T, true> {
  static constexpr const char* name = CONVOY_TYPED_NAME("forward_front_one");

  CONVOY_DEVICE static void cuda(Warp warp, TreeTask<T> task, ChildMaps maps, Read<T> factors,
                                 Read<int> swaps, ReadWrite<T> x, Sweep sweep);
};

template <class T>
struct OfOne<BackwardFront<T>> : WithVectorResources<BackwardFront<T>, T, true> {
  static constexpr const char* name = CONVOY_TYPED_NAME("backward_front_one");

  CONVOY_DEVICE static void cuda(Warp warp, TreeTask<T> task, Map map, Read<T> factors,
                                 Read<int> swaps, Read<T> d, ReadWrite<T> x, Sweep sweep);
};

template <class T>
struct OfOne<SolveDiagonal<T>> : WithVectorResources<SolveDiagonal<T>, T, false> {
  static constexpr const char* name = CONVOY_TYPED_NAME("solve_diagonal_one");

  CONVOY_DEVICE static void cuda(Block block, Read<T> panel, int panel_row, Read<int> swaps,
                                 ReadWrite<T> x, int first, Sweep sweep);
};

template <class T>
struct OfOne<UpdateUnknowns<T>> : WithVectorResources<UpdateUnknowns<T>, T, false> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_unknowns_one");

  CONVOY_DEVICE static void cuda(Block block, Read<T> factor, ReadWrite<T> x, Product product);

  static int blocks(In<T> factor, In<T>, Product product) {
    return dense::parts_of(product.to.size(), unknowns_per_block(product.of(factor)));
  }
};

template <class T>
struct OfOne<UpdateVector<T>> : WithVectorResources<UpdateVector<T>, T, false> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_vector_one");

  CONVOY_DEVICE static void cuda(Block block, Tiles<T> from, Tiles<T> factors, Commute<T> to,
                                 Coupling coupling);

  static int blocks(Tiles<T>, Tiles<T> factors, In<T>, Coupling coupling) {
    return coupling.blocks(factors, unknowns_per_block<T>({factors[0], coupling.op}));
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

}  // namespace convoy::frontal

#define CONVOY_DECLARE_LOOPS(T)                                                      \
  extern CONVOY_TREE_LOOP(convoy::frontal::ForwardFront<T>);                         \
  extern CONVOY_TREE_LOOP(convoy::frontal::BackwardFront<T>);                        \
  extern CONVOY_TREE_LOOP(convoy::frontal::OfOne<convoy::frontal::ForwardFront<T>>); \
  extern CONVOY_TREE_LOOP(convoy::frontal::OfOne<convoy::frontal::BackwardFront<T>>)
CONVOY_FOR_EACH_SCALAR(CONVOY_DECLARE_LOOPS);
#undef CONVOY_DECLARE_LOOPS
