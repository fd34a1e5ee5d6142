#include <algorithm>
#include <numeric>

#include "codelets/kind_cases.hpp"
#include "frontal/factor_kinds.hpp"
#include "frontal/solve_kinds.hpp"

namespace convoy::testing {
namespace {

using namespace frontal;

/// Makes a triangle of random entries well conditioned.
double boost_for(int size) { return 2.0 + size; }

Piece<int> random_map(Bench& bench, int count, int limit) {
  std::vector<int> all(limit);
  std::iota(all.begin(), all.end(), 0);
  std::vector<int> chosen;
  std::ranges::sample(all, std::back_inserter(chosen), count, bench.random());
  return bench.piece<int>({count}, chosen);
}

Piece<int> random_pivots(Bench& bench, int count, int rows) {
  std::vector<int> pivots(count + 1);
  for (int k = 0; k < count; ++k)
    pivots[k] = 1 + k + static_cast<int>(bench.random()() % (rows - k));
  return bench.piece<int>({count + 1}, pivots);
}

Piece<Entry> random_entries(Bench& bench, Range rows, Range cols, int pivots) {
  std::vector<Entry> entries;
  std::uniform_real_distribution<double> value(-1, 1);
  for (int row = rows.begin; row < rows.end; ++row) {
    for (int col = cols.begin; col < cols.end; ++col) {
      // A large entry off the diagonal forces a row swap.
      const bool is_pivot = row < pivots && col == (row + 1) % pivots;
      if (is_pivot || (std::min(row, col) < pivots && bench.random()() % 3 == 0)) {
        entries.push_back({row, col, value(bench.random()) + (is_pivot ? boost_for(pivots) : 0)});
      }
    }
  }
  return bench.piece<Entry>({std::ssize(entries)}, entries);
}

/// Two children's tiles, or vectors if `cols` is given, for a front of `size`.
struct Children {
  std::vector<Piece<double>> tiles;
  std::vector<Piece<int>> rows;
  std::vector<Piece<int>> cols;

  Children(Bench& bench, int size, int vector_cols = 0) {
    for (const int count : {(size + 1) / 2, size}) {
      const int width = vector_cols > 0 ? vector_cols : (count + 1) / 2;
      tiles.push_back(bench.matrix(count, width));
      rows.push_back(random_map(bench, count, size));
      if (vector_cols == 0) cols.push_back(random_map(bench, width, size));
    }
  }
};

void add_factor_front(Bench& bench, int p, int b, bool singular) {
  const Children children(bench, p + b);
  const Children none = [&] {
    Children empty = children;
    empty.tiles.clear();
    empty.rows.clear();
    empty.cols.clear();
    return empty;
  }();
  const Children& sources = singular ? none : children;
  const Range all{0, singular ? 0 : p + b};
  bench.submit<FactorFront>(bench.matrix(p, p), bench.matrix(p, b), bench.matrix(b, p),
                            bench.matrix(b, b), random_pivots(bench, p, p),
                            random_entries(bench, all, all, p), sources.tiles, sources.rows,
                            sources.cols, 1e-3);
}

/// A panel of `width` whose pivots start at row `first` of `rows`, and a column of `cols`.
void add_panel_cases(Bench& bench, int rows, int width, int first, int cols) {
  const auto panel = [&] { return bench.matrix(rows, width, boost_for(width), first); };
  bench.submit<FactorPanel>(bench.matrix(rows, width, boost_for(width), rows - width),
                            random_pivots(bench, width, width), first);
  bench.submit<UpdateColumn>(panel(), bench.matrix(rows, cols), first, Range{first + width, rows});
  bench.submit<SolveTile>(panel(), bench.matrix(rows, width), first);
  bench.submit<UpdateTile>(bench.matrix(rows + 1, width), bench.matrix(rows, cols), first,
                           bench.matrix(rows + 1, cols));
}

void add_small_panel_cases(Bench& bench, int rows, int width, int first, int cols) {
  add_panel_cases(bench, rows, width, first, cols);
  const auto panel = [&] { return bench.matrix(rows, width, boost_for(width), first); };
  bench.submit<RaisePivots>(bench.matrix(rows, width), random_pivots(bench, width, width), first,
                            0.5);
  bench.submit<SolveRows>(bench.matrix(rows, width), random_pivots(bench, width, rows - first),
                          bench.matrix(rows, cols), first);
  bench.submit<UpdateColumn>(panel(), bench.matrix(rows, cols), first, Range{0, first});
  bench.submit<SolveDiagonal>(panel(), bench.matrix(rows, cols), first);

  const Children children(bench, rows + cols);
  bench.submit<Assemble>(bench.matrix(width, cols), Corner{first, 1},
                         random_entries(bench, {first, first + width}, {1, 1 + cols}, rows),
                         children.tiles, children.rows, children.cols);
}

void add_solve_cases(Bench& bench, int p, int b, int systems) {
  const auto parent = [&] {
    return std::vector{bench.matrix(3, systems), bench.matrix(b, systems),
                       bench.matrix(7, systems)};
  };
  const Children forward(bench, p + b, systems);
  bench.submit<ForwardFront>(bench.matrix(p, p), bench.matrix(b, p), random_pivots(bench, p, p),
                             bench.matrix(p, systems), bench.matrix(b, systems), forward.tiles,
                             forward.rows);
  bench.submit<AddUpdates>(bench.matrix(p, systems), forward.tiles, forward.rows);
  bench.submit<StartUpdate>(bench.matrix(b, systems), p, forward.tiles, forward.rows);
  bench.submit<BackwardFront>(bench.matrix(p, p, boost_for(p)), bench.matrix(p, b),
                              bench.matrix(p, systems), bench.matrix(b, systems),
                              random_map(bench, b, b + 10), parent());
  bench.submit<GatherBoundary>(bench.matrix(b, systems), random_map(bench, b, b + 10), parent());
}

}  // namespace

// Sizes lie on both sides of a step of 16, a warp, a tile of 64 x 32 and a block of 128.
void add_frontal_cases(Bench& bench) {
  for (const auto& [pivots, boundary] :
       {std::pair{1, 0}, {1, 1}, {2, 5}, {15, 31}, {16, 0}, {17, 65}, {33, 130}, {70, 3}}) {
    add_factor_front(bench, pivots, boundary, false);
    add_solve_cases(bench, pivots, boundary, 1);
    add_solve_cases(bench, pivots, boundary, 3);
  }
  add_factor_front(bench, 35, 4, true);
  add_small_panel_cases(bench, 1, 1, 0, 1);
  add_small_panel_cases(bench, 64, 32, 0, 32);
  add_small_panel_cases(bench, 83, 17, 66, 33);
  add_small_panel_cases(bench, 200, 47, 5, 1);
  add_small_panel_cases(bench, 301, 40, 129, 131);
}

void add_large_frontal_cases(Bench& bench) { add_panel_cases(bench, 1100, 256, 3, 250); }

}  // namespace convoy::testing
