#include "dense/cpu.hpp"

#include <algorithm>
#include <cmath>

#include "frontal/factor_kinds.hpp"
#include "frontal/solve_kinds.hpp"

namespace convoy::frontal {
namespace {

using namespace dense::cpu;

void clear(Matrix whole_piece) { std::ranges::fill(whole_piece, 0.0); }

/// target[map[i] - first] += source[i] for i in `range`.
void scatter_add(double* __restrict target, int first, const double* __restrict source, Map map,
                 Range range) {
  if (range.size() <= 0) return;
  if (map[range.end - 1] - map[range.begin] == range.size() - 1) {
    target += map[range.begin] - first;
    source += range.begin;
    for (int i = 0; i < range.size(); ++i) target[i] += source[i];
    return;
  }
  for (int i = range.begin; i < range.end; ++i) target[map[i] - first] += source[i];
}

void add_updates(Matrix target, int first, Tiles sources, Maps rows) {
  for (int index = 0; index < sources.size(); ++index) {
    const Range range = mapped_into(rows[index], {first, first + target.rows()});
    for (int j = 0; j < target.cols(); ++j) {
      scatter_add(&target(0, j), first, &sources[index](0, j), rows[index], range);
    }
  }
}

int raise_tiny(Matrix square, double tiny) {
  int raised = 0;
  for (int k = 0; k < square.cols(); ++k) {
    if (std::abs(square(k, k)) >= tiny) continue;
    square(k, k) = square(k, k) < 0 ? -tiny : tiny;
    ++raised;
  }
  return raised;
}

}  // namespace

void FactorFront::cpu(Write<double> diagonal, Write<double> upper, Write<double> lower,
                      Write<double> schur, Write<int> pivots, Read<Entry> entries, Tiles sources,
                      Maps rows, Maps cols, double tiny) {
  const int count = diagonal.rows();
  for (const Matrix part : {diagonal, upper, lower, schur}) clear(part);
  for (const auto [row, col, value] : entries) {
    if (row >= count) {
      lower(row - count, col) = value;
    } else {
      (col < count ? diagonal(row, col) : upper(row, col - count)) = value;
    }
  }
  for (int index = 0; index < sources.size(); ++index) {
    const ConstMatrix source = sources[index];
    const Map row_map = rows[index];
    const Map col_map = cols[index];
    const int split = mapped_into(row_map, {0, count}).end;
    for (int j = 0; j < source.cols(); ++j) {
      const int col = col_map[j];
      double* top = col < count ? &diagonal(0, col) : &upper(0, col - count);
      scatter_add(top, 0, &source(0, j), row_map, {0, split});
      if (split == source.rows()) continue;
      double* bottom = col < count ? &lower(0, col) : &schur(0, col - count);
      scatter_add(bottom, count, &source(0, j), row_map, {split, source.rows()});
    }
  }

  factor(diagonal, pivots.data());
  pivots[count] = raise_tiny(diagonal, tiny);
  swap_rows(upper, pivots.data(), count);
  solve_unit_lower(diagonal, upper);
  solve_upper_on_right(diagonal, lower);
  subtract_product(lower, upper, schur);
}

void Assemble::cpu(Write<double> target, Corner corner, Read<Entry> entries, Tiles sources,
                   Maps rows, Maps cols) {
  clear(target);
  for (const auto [row, col, value] : entries) target(row - corner.row, col - corner.col) = value;
  for (int index = 0; index < sources.size(); ++index) {
    const ConstMatrix source = sources[index];
    const Map row_map = rows[index];
    const Map col_map = cols[index];
    const Range down = mapped_into(row_map, {corner.row, corner.row + target.rows()});
    const Range across = mapped_into(col_map, {corner.col, corner.col + target.cols()});
    for (int j = across.begin; j < across.end; ++j) {
      scatter_add(&target(0, col_map[j] - corner.col), corner.row, &source(0, j), row_map, down);
    }
  }
}

void FactorPanel::cpu(ReadWrite<double> panel, Write<int> pivots, int first) {
  factor(rows_of(panel, active_rows(panel, first)), pivots.data());
}

void RaisePivots::cpu(ReadWrite<double> panel, ReadWrite<int> pivots, int first, double tiny) {
  pivots[panel.cols()] = raise_tiny(rows_of(panel, pivot_rows(panel, first)), tiny);
}

void SolveRows::cpu(Read<double> panel, Read<int> pivots, ReadWrite<double> column, int first) {
  const Range own = pivot_rows(panel, first);
  swap_rows(rows_of(column, active_rows(panel, first)), pivots.data(), own.size());
  solve_unit_lower(rows_of(panel, own), rows_of(column, own));
}

void UpdateColumn::cpu(Read<double> panel, ReadWrite<double> column, int first, Range target) {
  subtract_product(rows_of(panel, target), rows_of(column, pivot_rows(panel, first)),
                   rows_of(column, target));
}

void SolveTile::cpu(Read<double> panel, ReadWrite<double> tile, int first) {
  solve_upper_on_right(rows_of(panel, pivot_rows(panel, first)), tile);
}

void UpdateTile::cpu(Read<double> left, Read<double> column, int first, Commute<double> target) {
  subtract_product(left, rows_of(column, pivot_rows(left, first)), target);
}

void ForwardFront::cpu(Read<double> diagonal, Read<double> lower, Read<int> pivots,
                       ReadWrite<double> x, Write<double> update, Tiles sources, Maps rows) {
  AddUpdates::cpu(x, sources, rows);
  StartUpdate::cpu(update, x.rows(), sources, rows);
  SolveRows::cpu(diagonal, pivots, x, 0);
  subtract_product(lower, x, update);
}

void BackwardFront::cpu(Read<double> diagonal, Read<double> upper, ReadWrite<double> x,
                        Write<double> boundary, Map rows, Tiles parent) {
  GatherBoundary::cpu(boundary, rows, parent);
  subtract_product(upper, boundary, x);
  solve_upper(diagonal, x);
}

void AddUpdates::cpu(ReadWrite<double> x, Tiles sources, Maps rows) {
  add_updates(x, 0, sources, rows);
}

void StartUpdate::cpu(Write<double> update, int first, Tiles sources, Maps rows) {
  clear(update);
  if (update.size() > 0) add_updates(update, first, sources, rows);
}

void GatherBoundary::cpu(Write<double> boundary, Map rows, Tiles parent) {
  for (int index = 0, first = 0, i = 0; index < parent.size(); ++index) {
    const ConstMatrix part = parent[index];
    for (; i < rows.size() && rows[i] < first + part.rows(); ++i) {
      for (int j = 0; j < boundary.cols(); ++j) boundary(i, j) = part(rows[i] - first, j);
    }
    first += part.rows();
  }
}

void SolveDiagonal::cpu(Read<double> panel, ReadWrite<double> x, int first) {
  const Range own = pivot_rows(panel, first);
  solve_upper(rows_of(panel, own), rows_of(x, own));
}

}  // namespace convoy::frontal
