#include <algorithm>

#include "dense/cpu.hpp"
#include "dense/simd.hpp"
#include "frontal/solve_kinds.hpp"

namespace convoy::frontal {
namespace {

using namespace dense::cpu;

template <class T>
void add(T* __restrict target, const T* __restrict source, int systems) {
  if (systems == 1) {
    *target += *source;
    return;
  }
  for (int i = 0; i < systems; ++i) target[i] += source[i];
}

template <class T>
void assign(T* __restrict target, const T* __restrict source, int systems) {
  if (systems == 1) {
    *target = *source;
    return;
  }
  std::copy_n(source, systems, target);
}

template <class T>
void add_updates(View<T> target, int first, Tiles<T> sources, Maps maps) {
  for (int index = 0; index < sources.size(); ++index) {
    const In<T> source = sources[index];
    const Map map = maps[index];
    const Range range = mapped_into(map, {first, first + target.cols()});
    for (int j = range.begin; j < range.end; ++j)
      add(&target(0, map[j] - first), &source(0, j), target.rows());
  }
}

/// Sparse right-hand sides leave zeros in all fronts but those above their entries. For any others
/// this looks at one element.
template <class T>
[[gnu::always_inline]] inline bool is_zero(In<T> vectors) {
  const T* const first = vectors.data();
  return std::all_of(first, first + vectors.size(), [](T value) { return value == T{0}; });
}

/// `x` starts at the panel's pivots, and goes on as far as its swaps reach.
template <class T>
void substitute(In<T> diagonal, Swaps swaps, View<T> x, Sweep sweep) {
  if (sweep.uses_lower() && sweep.is_forward()) swap_cols(x, swaps, sweep.direction);
  const View<T> own = cols_of(x, {0, diagonal.cols()});
  if (!is_zero<T>(own)) solve_on_right(sweep.triangle(diagonal), own);
  if (sweep.uses_lower() && !sweep.is_forward()) swap_cols(x, swaps, sweep.direction);
}

/// The same through a small front. One vector goes straight to the innermost loops, since most
/// fronts are so small that the way there would cost more than their work.
template <class T>
[[gnu::always_inline]] inline void substitute(SmallFront front, In<T> factors, Swaps swaps,
                                              View<T> x, Sweep sweep) {
  const In<T> diagonal = diagonal_block(front.columns(factors), 0);
  if (x.rows() > 1) return substitute<T>(diagonal, swaps, x, sweep);
  const Triangle<T> triangle = sweep.triangle(diagonal);
  if (front.pivots == 1) {
    if (triangle.diagonal == Diagonal::stored) x[0] *= dense::reciprocal(factors[0]);
    return;
  }
  const auto swap = [&](int k) {
    if (swaps[k] != 0) dense::exchange(x[k], x[k + swaps[k]]);
  };
  const int count = sweep.uses_lower() ? swaps.size() : 0;
  for (int k = 0; sweep.is_forward() && k < count; ++k) swap(k);
  loops<T>().solve_row(triangle, x.data());
  for (int k = count - 1; !sweep.is_forward() && k >= 0; --k) swap(k);
}

template <class T>
[[gnu::always_inline]] inline void couple(In<T> from, const Oriented<T>& coupling, View<T> to) {
  if (from.rows() > 1) return subtract_product(from, coupling, to);
  loops<T>().subtract_row_product(from.data(), coupling, to.data());
}

/// Whether a call to `couple` would cost more than its work.
bool is_plain_work(SmallFront front, int systems) {
  return systems == 1 && front.pivots * front.boundary <= 16;
}

/// `parent` is a list of vectors, whose unknowns follow one another.
template <class T, class List>
[[gnu::always_inline]] inline void gather(View<T> boundary, Map map, const List& parent) {
  for (int index = 0, first = 0, j = 0; index < parent.size(); ++index) {
    const In<T> part = parent[index];
    if (parent.size() == 1 && boundary.rows() == 1) {
      for (; j < map.size(); ++j) boundary[j] = part[map[j]];
      return;
    }
    for (; j < map.size() && map[j] < first + part.cols(); ++j)
      assign(&boundary(0, j), &part(0, map[j] - first), boundary.rows());
    first += part.cols();
  }
}

}  // namespace

template <class T>
[[gnu::always_inline]] inline void ForwardFront<T>::cpu(TreeTask<T> task, ChildMaps maps,
                                                        Read<T> factors, Read<int> swaps,
                                                        ReadWrite<T> x, Sweep sweep) {
  const View<T> update = task.output;
  const SmallFront front{x.cols(), update.cols()};
  const FrontUnknowns<T> unknowns{x, update};
  // The many tiny leaves are spared a pass over their output.
  const bool is_set = task.inputs.size() > 0 || !is_plain_work(front, x.rows());
  if (is_set) std::ranges::fill(update, T{0});
  const SmallRow* next = maps.data();
  for (const In<T> child : task.inputs) {
    const View<const SmallRow> map = next_map(next, child.cols());
    if (x.rows() == 1) {
      for (int j = 0; j < map.size(); ++j) {
        const int row = map[j];
        *(row < front.pivots ? x.data() + row : update.data() + (row - front.pivots)) += child[j];
      }
      continue;
    }
    for (int j = 0; j < map.size(); ++j) add(&unknowns(0, map[j]), &child(0, j), x.rows());
  }
  if (is_zero<T>(x)) {
    if (!is_set) std::ranges::fill(update, T{0});
    return;
  }
  substitute(front, factors, swaps, x, sweep);
  if (!is_plain_work(front, x.rows())) return couple<T>(x, sweep.coupling(front, factors), update);
  const In<T> coupling = sweep.coupling(front, factors).stored;
  for (int j = 0; j < front.boundary; ++j) {
    T sum = is_set ? update[j] : T{0};
    for (int k = 0; k < front.pivots; ++k) sum -= coupling(j, k) * x[k];
    update[j] = sum;
  }
}

template <class T>
[[gnu::always_inline]] inline void BackwardFront<T>::cpu(TreeTask<T> task, Map map, Read<T> factors,
                                                         Read<int> swaps, Read<T> d, ReadWrite<T> x,
                                                         Sweep sweep) {
  const SmallFront front{x.cols(), map.size()};
  const int passed = task.output.cols() - front.boundary;
  const View<T> known = cols_of<T>(task.output, {passed, task.output.cols()});
  gather(known, map, task.inputs);
  if (dense::is_complex<T> || has_d(sweep.form)) TurnBack<T>::cpu(d, x, 0, sweep.form);
  if (is_plain_work(front, x.rows())) {
    const In<T> coupling = sweep.coupling(front, factors).stored;
    for (int j = 0; j < front.boundary; ++j) {
      const T value = known[j];
      for (int k = 0; k < front.pivots; ++k) x[k] -= coupling(j, k) * value;
    }
  } else {
    couple<T>(known, sweep.coupling(front, factors), x);
  }
  substitute(front, factors, swaps, x, sweep);
  if (passed > 0) std::copy_n(x.data(), x.rows() * passed, task.output.data());
}

template <class T>
void AddUpdates<T>::cpu(ReadWrite<T> x, Tiles<T> sources, Maps maps) {
  add_updates(x, 0, sources, maps);
}

template <class T>
void StartUpdate<T>::cpu(Write<T> update, int first, Tiles<T> sources, Maps maps) {
  std::ranges::fill(update, T{0});
  add_updates(update, first, sources, maps);
}

template <class T>
void GatherBoundary<T>::cpu(Write<T> boundary, Map map, Tiles<T> parent) {
  gather(boundary, map, parent);
}

template <class T>
void TurnBack<T>::cpu(Read<T> d, ReadWrite<T> x, int first, Form form) {
  const View<T> own = cols_of(x, {first, first + d.cols()});
  if (dense::is_complex<T> && is_hermitian(form)) {
    for (T& value : own) value = dense::conjugate_if(true, value);
  }
  if (has_d(form)) divide<T>(own, {d, is_hermitian(form)});
}

template <class T>
void SolveDiagonal<T>::cpu(Read<T> panel, int panel_row, Read<int> swaps, ReadWrite<T> x, int first,
                           Sweep sweep) {
  substitute(diagonal_block(panel, panel_row), swaps, cols_of(x, {first, x.cols()}), sweep);
}

template <class T>
void UpdateUnknowns<T>::cpu(Read<T> factor, ReadWrite<T> x, Product product) {
  const In<T> from = cols_of(x, product.from);
  if (!is_zero<T>(from)) subtract_product<T>(from, product.of(factor), cols_of(x, product.to));
}

template <class T>
void UpdateVector<T>::cpu(Tiles<T> from, Tiles<T> factors, Commute<T> to, Coupling coupling) {
  for (int across = 0; across < coupling.pieces_across; ++across) {
    coupling.for_each_down(from, factors, across, [&](In<T> vectors, const Oriented<T>& factor) {
      if (is_zero<T>(vectors)) return;
      subtract_product(vectors, factor, coupling.target<T>(factors, to, across));
    });
  }
}

#define CONVOY_INSTANTIATE(T)        \
  template struct AddUpdates<T>;     \
  template struct StartUpdate<T>;    \
  template struct GatherBoundary<T>; \
  template struct TurnBack<T>;       \
  template struct SolveDiagonal<T>;  \
  template struct UpdateUnknowns<T>; \
  template struct UpdateVector<T>
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::frontal

#define CONVOY_DEFINE_LOOPS(T)                                                \
  CONVOY_TREE_LOOP(convoy::frontal::ForwardFront<T>);                         \
  CONVOY_TREE_LOOP(convoy::frontal::BackwardFront<T>);                        \
  CONVOY_TREE_LOOP(convoy::frontal::OfOne<convoy::frontal::ForwardFront<T>>); \
  CONVOY_TREE_LOOP(convoy::frontal::OfOne<convoy::frontal::BackwardFront<T>>)
CONVOY_FOR_EACH_SCALAR(CONVOY_DEFINE_LOOPS);
