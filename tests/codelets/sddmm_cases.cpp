#include <numeric>

#include "codelets/kind_cases.hpp"
#include "sddmm/array_kinds.hpp"
#include "sddmm/kinds.hpp"

namespace convoy::testing {
namespace {

using namespace sddmm;

constexpr int rows = panel_height;
constexpr int cols = 2 * tile_width;
constexpr int per_row = 48;
constexpr int entries = rows * per_row;

/// A panel that lacks every fourth cell, in all the forms that the kinds take.
struct Units {
  explicit Units(Bench& bench) {
    std::vector<int> all_columns;
    std::vector<Span> all_rows;
    std::vector<Span> all_segments;
    std::vector<Tile> two(2);
    for (int row = 0; row < rows; ++row) {
      all_rows.push_back({row, row * per_row, per_row});
      for (int at = 0; at < per_row; at += group_size)
        all_segments.push_back({row, row * per_row + at, group_size});
      for (int col = 0; col < cols; ++col) {
        Tile& tile = two[col / tile_width];
        tile.rows[row] = row;
        tile.cols[col % tile_width] = col;
        if (col % tile_width == 0) tile.firsts[row] = static_cast<int>(all_columns.size());
        if ((row + col) % 4 == 0) continue;
        tile.cells[row] |= 1U << col % tile_width;
        all_columns.push_back(col);
      }
    }
    columns = bench.piece<int>({entries}, all_columns);
    whole_rows = bench.piece<Span>({rows}, all_rows);
    segments = bench.piece<Span>({entries / group_size}, all_segments);
    tiles = bench.piece<Tile>({2}, two);
    panel = bench.piece<Panel>({1}, {{rows, 0, cols}});
    row_bundles = bench.piece<Bundle>({2}, {{0, rows - 1, 0}, {rows - 1, 1, 3}});
    panel_bundle = bench.piece<Bundle>({1}, {{0, 1, 1}});
  }

  Piece<int> columns;
  Piece<Span> whole_rows;
  Piece<Span> segments;
  Piece<Tile> tiles;
  Piece<Panel> panel;
  Piece<Bundle> row_bundles;
  Piece<Bundle> panel_bundle;
};

template <class T>
std::vector<Piece<T>> numbers(Bench& bench, int count) {
  std::vector<T> values;
  for (const Sum<T> value : bench.numbers<Sum<T>>(count, 1)) values.push_back(narrow<T>(value));
  return {bench.piece<T>({count}, values)};
}

template <class T>
void add_cases(Bench& bench) {
  constexpr int depth = 128;
  const Units units(bench);
  const std::vector<Piece<int>> in_order;
  const std::vector<Piece<Extent>> no_table;
  const std::vector<Piece<T>> none;
  const auto a = numbers<T>(bench, rows * depth);
  const auto b = numbers<T>(bench, cols * depth);
  const auto values = numbers<T>(bench, entries);
  const Strides dense{.row = depth};
  const Strides listed{.row = 1};
  const auto share = [](int count, int blocks, int its_depth) {
    return Share{0, count, blocks, 1, its_depth, entries, rows + cols};
  };

  SampleTerms sampling{.share = share(entries / group_size, 1, depth),
                       .alpha = 2,
                       .beta = -1,
                       .a = dense,
                       .b = dense,
                       .scale = listed,
                       .p = listed};
  bench.submit<SampleSegments<T>>(sampling, units.segments, units.columns, in_order, no_table, a, b,
                                  values, numbers<T>(bench, entries));
  MultiplyTerms multiplying{
      .share = share(2, 2, depth), .alpha = 2, .values = listed, .b = dense, .c = dense};
  bench.submit<MultiplyRows<T>>(multiplying, units.row_bundles, units.whole_rows, units.columns,
                                in_order, no_table, values, b, numbers<T>(bench, rows * depth));
  if constexpr (sizeof(T) < 8) {
    sampling.share = share(2, 1, depth);
    sampling.beta = 0;
    bench.submit<SampleTiles<T>>(sampling, units.tiles, units.columns, in_order, no_table, a, b,
                                 none, numbers<T>(bench, entries));
    multiplying.share = share(1, 1, depth);
    bench.submit<MultiplyPanels<T>>(multiplying, units.panel_bundle, units.panel, units.tiles,
                                    units.columns, in_order, no_table, values, b,
                                    numbers<T>(bench, rows * depth));
  }
  for (const auto& weights : {none, values}) {
    bench.submit<SoftmaxRows<T>>(SoftmaxTerms{share(2, 2, 0), 2, listed, listed, listed},
                                 units.row_bundles, units.whole_rows, in_order, no_table, weights,
                                 values, numbers<T>(bench, entries));
  }

  const PacketTerms packet{1, 2, depth, dense};
  const Piece<int> wanted = bench.piece<int>({3}, {0, 15, 2});
  bench.submit<PackRows<T>>(packet, wanted, no_table, a, numbers<T>(bench, 2 * depth)[0]);
  bench.submit<AddPacket<T>>(packet, wanted, no_table, numbers<T>(bench, rows * depth),
                             numbers<T>(bench, 2 * depth)[0]);
  if constexpr (sizeof(T) > 2) {
    std::vector<T> results(3 * FlagNonFinite<T>::span - 5, 1);
    results[FlagNonFinite<T>::span + depth] = INFINITY;
    const Piece<T> checked = bench.piece<T>({std::ssize(results)}, results);
    bench.ignore(checked.id(), [](int) { return true; });
    bench.submit<FlagNonFinite<T>>(checked, bench.piece<int>({3}, {7, 7, 7}), 1, 2);
  }
}

}  // namespace

void add_sddmm_cases(Bench& bench) {
  add_cases<float>(bench);
  add_cases<double>(bench);
  add_cases<Half>(bench);
  add_cases<Brain>(bench);
}

}  // namespace convoy::testing
