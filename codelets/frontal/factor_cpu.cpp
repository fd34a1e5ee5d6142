#include <algorithm>
#include <cstring>

#include "dense/cpu.hpp"
#include "frontal/factor_kinds.hpp"

namespace convoy::frontal {
namespace {

using namespace dense::cpu;

template <class T>
void clear(View<T> whole) {
  if (whole.size() > 0) std::memset(static_cast<void*>(whole.data()), 0, whole.size() * sizeof(T));
}

/// target[map[i] - first] += source[i] for i in `range`.
template <class T, class Row>
void scatter_add(T* __restrict target, int first, const T* __restrict source, const Row* map,
                 Range range) {
  if (range.size() > 8 && map[range.end - 1] - map[range.begin] == range.size() - 1) {
    target += map[range.begin] - first;
    source += range.begin;
    for (int i = 0; i < range.size(); ++i) target[i] += source[i];
    return;
  }
#pragma GCC unroll 4
  for (int i = range.begin; i < range.end; ++i) target[map[i] - first] += source[i];
}

template <class T>
void add_to(const FrontParts<T>& front, const Contribution<T, SmallRow>& tile) {
  const int pivots = front.pivots();
  const SmallRow* map = tile.rows.data();
  const int size = tile.rows.size();
  int split = 0;
  while (split < size && map[split] < pivots) ++split;
  for (int j = 0; j < tile.cols.size(); ++j) {
    const T* source = &tile.values(0, j);
    const int first = tile.first_row(j);
    const int col = tile.cols[j] - pivots;
    if (col < 0) {
      scatter_add(&front.columns(0, col + pivots), 0, source, map, {first, size});
      continue;
    }
    for (int i = first; i < split; ++i) front.upper(col, map[i]) += source[i];
    scatter_add(&front.schur(0, col), pivots, source, map, {std::max(first, split), size});
  }
}

template <class T>
void list_pivots(View<T> diagonal, View<T> d, double tiny) {
  for (int k = 0; k < diagonal.cols(); ++k)
    d[k] = diagonal(k, k) = dense::raised_if_below(tiny, diagonal(k, k));
}

template <class T>
void factor_symmetric(View<T> diagonal, View<int> swaps, View<T> d, T* work, Rule rule) {
  if (rule.form == Form::cholesky) {
    factor_cholesky(diagonal, d);
  } else {
    factor_ldl(diagonal, swaps, d, is_hermitian(rule.form), rule.tiny, {work, diagonal.rows(), 3});
  }
}

template <class T>
void solve_below(In<T> diagonal, Swaps swaps, In<T> d, View<T> below, Form form) {
  if (has_d(form)) swap_cols(below, swaps, Direction::forward);
  solve_on_right(upper_triangle(diagonal, form), below);
  if (has_d(form)) divide<T>(below, {d, is_hermitian(form)});
}

/// Up to this many pivots and rows, plain loops beat the calls that blocking takes.
constexpr int max_plain_pivots = 16;
constexpr int max_plain_rows = 32;

/// target[first, end) -= source[first, end)·factor. Fronts this small are often mostly zeros.
template <class T>
[[gnu::always_inline]] inline void subtract_multiple(T* __restrict target,
                                                     const T* __restrict source, T factor,
                                                     int first, int end) {
  if (factor == T{0}) return;
  for (int i = first; i < end; ++i) {
    target[i] -= source[i] * factor;
    asm("");  // Keeps the loop scalar: vectors would take longer to set up than it runs.
  }
}

template <class T>
void eliminate_plainly_by_lu(const FrontParts<T>& front, View<int> swaps, View<T> d, double tiny) {
  const int pivots = front.pivots();
  const int size = front.columns.rows();
  const int boundary = size - pivots;
  for (int k = 0; k < pivots; ++k) {
    T* const column = &front.columns(0, k);
    T* const row = &front.upper(0, k);
    int best = k;
    for (int i = k + 1; i < pivots; ++i) {
      if (dense::magnitude(column[i]) > dense::magnitude(column[best])) best = i;
    }
    swaps[k] = best - k;
    if (best != k) {
      for (int j = 0; j < pivots; ++j) dense::exchange(front.columns(k, j), front.columns(best, j));
      std::swap_ranges(row, row + boundary, &front.upper(0, best));
    }
    const T scale = dense::reciprocal(d[k] = column[k] = dense::raised_if_below(tiny, column[k]));
    for (int i = k + 1; i < size; ++i) column[i] *= scale;
    for (int j = k + 1; j < pivots; ++j) {
      subtract_multiple(&front.columns(0, j), column, front.columns(k, j), k + 1, size);
      subtract_multiple(&front.upper(0, j), row, column[j], 0, boundary);
    }
  }
}

template <class T>
void eliminate(const FrontParts<T>& front, View<int> swaps, View<T> d, T* work, Rule rule) {
  const View<T> diagonal = front.diagonal();
  const View<T> lower = front.lower();
  if (rule.form == Form::lu && front.pivots() <= max_plain_pivots &&
      front.columns.rows() <= max_plain_rows) {
    eliminate_plainly_by_lu(front, swaps, d, rule.tiny);
    return subtract_product<T>(lower, {front.upper, Op::transposed}, front.schur);
  }
  View<T> right = lower;
  if (rule.form == Form::lu) {
    right = front.upper;
    factor_lu(diagonal, swaps);
    list_pivots(diagonal, d, rule.tiny);
    swap_cols(right, swaps, Direction::forward);
    solve_on_right<T>({{diagonal, Op::transposed}, Half::upper, Diagonal::ones}, right);
  } else {
    factor_symmetric(diagonal, swaps, d, work, rule);
  }
  solve_below(diagonal, swaps, d, lower, rule.form);
  if (has_d(rule.form)) {
    right = {work, lower.rows(), lower.cols()};
    multiply<T>(lower, {d, is_hermitian(rule.form)}, right);
  }
  subtract_product<T>(lower, {right, mirror(rule.form)}, front.schur, wanted_of(rule.form));
}

}  // namespace

template <class T>
[[gnu::always_inline]] inline void FactorFront<T>::cpu(TreeTask<T> task, ChildMaps maps, Map places,
                                                       Read<T> values, Write<T> factors,
                                                       Write<int> swaps, Write<T> d,
                                                       Scratch<T> scratch, Rule rule) {
  clear(factors);
  clear(task.output);
  for (int entry = 0; entry < places.size(); ++entry) factors[places[entry]] = values[entry];
  const FrontParts<T> front({d.cols(), task.output.rows()}, rule.form, factors, task.output);
  const SmallRow* next = maps.data();
  for (const In<T> child : task.inputs) {
    const View<const SmallRow> map = next_map(next, child.rows());
    add_to(front, {child, map, map, rule.form});
  }
  eliminate(front, swaps, d, scratch.data(), rule);
}

template <class T>
void Assemble<T>::cpu(Write<T> target, Corner corner, Map places, Read<T> values, Tiles<T> sources,
                      Maps rows, Maps cols, Form form) {
  clear(target);
  for (int entry = 0; entry < places.size(); ++entry) target[places[entry]] = values[entry];
  for (int index = 0; index < sources.size(); ++index) {
    const Contribution<T> tile{sources[index], rows[index], cols[index], form};
    const Range down = mapped_into(tile.rows, {corner.row, corner.row + target.rows()});
    const Range across = mapped_into(tile.cols, {corner.col, corner.col + target.cols()});
    for (int j = across.begin; j < across.end; ++j) {
      scatter_add(&target(0, tile.cols[j] - corner.col), corner.row, &tile.values(0, j),
                  tile.rows.data(), {std::max(down.begin, tile.first_row(j)), down.end});
    }
  }
}

template <class T>
void FactorPanel<T>::cpu(ReadWrite<T> panel, Write<int> swaps, Write<T> d, Range rows,
                         double tiny) {
  factor_lu(rows_of(panel, rows), swaps);
  list_pivots(diagonal_block(panel, rows.begin), d, tiny);
}

template <class T>
void SolveColumn<T>::cpu(ReadWrite<T> panel, Write<int> doubts, int first) {
  const View<T> below = rows_of(panel, {first + panel.cols(), panel.rows()});
  solve_on_right(upper_triangle<T>(diagonal_block(panel, first), Form::lu), below);
  std::ranges::fill(doubts, 0);
  for (int j = 0; j < below.cols(); ++j) {
    for (int i = 0; i < below.rows(); ++i) {
      if (is_too_large(below(i, j))) doubts[i / SolveColumn::Tile::rows] = 1;
    }
  }
}

template <class T>
void RedoPanel<T>::cpu(Read<T> original, Read<int> doubts, ReadWrite<T> panel, ReadWrite<int> swaps,
                       ReadWrite<T> d, int first, double tiny) {
  if (std::ranges::count(doubts, 0) == doubts.size()) return;
  for (int j = 0; j < panel.cols(); ++j)
    std::copy_n(&original(first, j), panel.rows() - first, &panel(first, j));
  FactorPanel<T>::cpu(panel, {swaps}, {d}, {first, panel.rows()}, tiny);
}

template <class T>
void SolveRows<T>::cpu(Read<T> panel, Read<int> swaps, ReadWrite<T> column, int first) {
  swap_rows(rows_of(column, {first, column.rows()}), swaps);
  solve_unit_lower(diagonal_block(panel, first), rows_of(column, {first, first + panel.cols()}));
}

template <class T>
void UpdateColumn<T>::cpu(Read<T> panel, ReadWrite<T> column, int first) {
  subtract_product<T>(rows_of(panel, below(panel, first)), {rows_of(column, own(panel, first))},
                      rows_of(column, below(panel, first)));
}

template <class T>
void FactorSymmetric<T>::cpu(ReadWrite<T> diagonal, Write<int> swaps, Write<T> d,
                             Scratch<T> scratch, Rule rule) {
  factor_symmetric(diagonal, swaps, d, scratch.data(), rule);
}

template <class T>
void SolveTile<T>::cpu(Read<T> panel, Read<int> swaps, Read<T> d, ReadWrite<T> tile, int first,
                       Form form) {
  solve_below(diagonal_block(panel, first), swaps, d, tile, form);
}

template <class T>
void WeighRows<T>::cpu(Read<T> l, Read<T> d, Write<T> weighted, int first, Form form) {
  multiply<T>(rows_of(l, {first, first + weighted.rows()}), {d, is_hermitian(form)}, weighted);
}

template <class T>
void UpdateTile<T>::cpu(Tiles<T> lefts, Tiles<T> rights, Commute<T> target, Update update) {
  update.for_each_panel(lefts, rights, target, [&](In<T> left, const Oriented<T>& right) {
    subtract_product<T>(left, right, target, update.wanted);
  });
}

#define CONVOY_INSTANTIATE(T)         \
  template struct Assemble<T>;        \
  template struct FactorPanel<T>;     \
  template struct SolveColumn<T>;     \
  template struct RedoPanel<T>;       \
  template struct SolveRows<T>;       \
  template struct UpdateColumn<T>;    \
  template struct FactorSymmetric<T>; \
  template struct SolveTile<T>;       \
  template struct WeighRows<T>;       \
  template struct UpdateTile<T>
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::frontal

#define CONVOY_DEFINE_LOOP(T) CONVOY_TREE_LOOP(convoy::frontal::FactorFront<T>)
CONVOY_FOR_EACH_SCALAR(CONVOY_DEFINE_LOOP);
