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
  CONVOY_HOST_DEVICE Oriented<T> coupling(const SmallFront& front, View<const T> factors) const {
    return {uses_lower() ? front.lower(factors) : front.upper(factors),
            is_forward() ? Op::transposed : Op::plain};
  }
};

/// A group's own unknowns, followed by those of its root's boundary.
template <class T>
struct GroupUnknowns {
  View<T> own;
  View<T> boundary;

  CONVOY_HOST_DEVICE T& operator()(int system, int unknown) const {
    return unknown < own.cols() ? own(system, unknown) : boundary(system, unknown - own.cols());
  }
};

template <class T>
Cost group_solve_cost(Read<SmallFront> fronts, In<T> factors, In<T> x) {
  return {product_cost<T>(x.rows(), factors.size(), 1).flops + 2000.0 * fronts.size(),
          1.0 * sizeof(T) * factors.size()};
}

/// Forward substitution through a group. `update` goes to the parent. `rows` lists each front's
/// boundary among the GroupUnknowns, and `scratch` holds the longest.
template <class T>
struct ForwardGroup : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("forward_group");

  static void cpu(Read<SmallFront> fronts, Map rows, Read<T> factors, Read<int> swaps,
                  ReadWrite<T> x, Write<T> update, Tiles<T> sources, Maps maps, Scratch<T> scratch,
                  Sweep sweep);
  CONVOY_DEVICE static void cuda(Block block, Read<SmallFront> fronts, Map rows, Read<T> factors,
                                 Read<int> swaps, ReadWrite<T> x, Write<T> update, Tiles<T> sources,
                                 Maps maps, Scratch<T> scratch, Sweep sweep);

  static Cost cost(Read<SmallFront> fronts, Map, In<T> factors, Swaps, In<T> x, In<T>, Tiles<T>,
                   Maps, In<T>, Sweep) {
    return group_solve_cost<T>(fronts, factors, x);
  }
};

/// Back substitution through a group. `parent` is the parent's x, then its boundary's tiles.
template <class T>
struct BackwardGroup : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("backward_group");

  static void cpu(Read<SmallFront> fronts, Map rows, Read<T> factors, Read<int> swaps, Read<T> d,
                  ReadWrite<T> x, Write<T> boundary, Map map, Tiles<T> parent, Scratch<T> scratch,
                  Sweep sweep);
  CONVOY_DEVICE static void cuda(Block block, Read<SmallFront> fronts, Map rows, Read<T> factors,
                                 Read<int> swaps, Read<T> d, ReadWrite<T> x, Write<T> boundary,
                                 Map map, Tiles<T> parent, Scratch<T> scratch, Sweep sweep);

  static Cost cost(Read<SmallFront> fronts, Map, In<T> factors, Swaps, In<T>, In<T> x, In<T>, Map,
                   Tiles<T>, In<T>, Sweep) {
    return group_solve_cost<T>(fronts, factors, x);
  }
};

/// Adds the children's updates to a large front's x.
template <class T>
struct AddUpdates : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("add_updates");

  static void cpu(ReadWrite<T> x, Tiles<T> sources, Maps maps);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<T> x, Tiles<T> sources, Maps maps);
};

/// Starts the tile of a large front's update that begins at row `first`, from the children's.
template <class T>
struct StartUpdate : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("start_update");

  static void cpu(Write<T> update, int first, Tiles<T> sources, Maps maps);
  CONVOY_DEVICE static void cuda(Block block, Write<T> update, int first, Tiles<T> sources,
                                 Maps maps);
};

/// Fetches the unknowns of one boundary tile from the parent.
template <class T>
struct GatherBoundary : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("gather_boundary");

  static void cpu(Write<T> boundary, Map map, Tiles<T> parent);
  CONVOY_DEVICE static void cuda(Block block, Write<T> boundary, Map map, Tiles<T> parent);
};

/// Between the sweeps of a symmetric form: conjugates the unknowns from `first` and divides by D.
template <class T>
struct TurnBack : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("turn_back");

  static void cpu(Read<T> d, ReadWrite<T> x, int first, Form form);
  CONVOY_DEVICE static void cuda(Block block, Read<T> d, ReadWrite<T> x, int first, Form form);

  static Cost cost(In<T> d, In<T> x, int, Form) { return {20.0 * d.cols() * x.rows(), 0}; }
};

/// Substitution through one panel's triangle, for the unknowns from `first`.
template <class T>
struct SolveDiagonal : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("solve_diagonal");

  static void cpu(Read<T> panel, int panel_row, Read<int> swaps, ReadWrite<T> x, int first,
                  Sweep sweep);
  CONVOY_DEVICE static void cuda(Block block, Read<T> panel, int panel_row, Read<int> swaps,
                                 ReadWrite<T> x, int first, Sweep sweep);

  static Cost cost(In<T> panel, int, Swaps, In<T> x, int, Sweep) {
    return product_cost<T>(x.rows(), panel.cols(), panel.cols());
  }
};

/// The product with x as both its left operand and its target.
template <class T>
struct UpdateUnknowns : FrontalKind<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_unknowns");

  static void cpu(Read<T> factor, ReadWrite<T> x, Product product);
  CONVOY_DEVICE static void cuda(Block block, Read<T> factor, ReadWrite<T> x, Product product);

  static Cost cost(In<T> factor, In<T> x, Product product) {
    return UpdateTile<T>::cost(x, factor, x, product);
  }
  static int blocks(In<T> factor, In<T> x, Product product) {
    return UpdateTile<T>::blocks(x, factor, x, product);
  }
};

/// A kind of its own, so that the solves have a kernel of their own.
template <class T>
struct UpdateVector : UpdateTile<T> {
  static constexpr const char* name = CONVOY_TYPED_NAME("update_vector");
};

#define CONVOY_SOLVE_KINDS(T)                                                          \
  ForwardGroup<T>, BackwardGroup<T>, AddUpdates<T>, StartUpdate<T>, GatherBoundary<T>, \
      TurnBack<T>, SolveDiagonal<T>, UpdateUnknowns<T>, UpdateVector<T>

}  // namespace convoy::frontal
