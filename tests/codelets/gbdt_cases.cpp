#include <algorithm>
#include <numeric>

#include "codelets/kind_cases.hpp"
#include "gbdt/level_kinds.hpp"
#include "gbdt/table_kinds.hpp"

namespace convoy::testing {
namespace {

using namespace gbdt;

/// Two levels of 600 rows, stored and fused, and their leaves.
void add_level_cases(Bench& bench, int outputs) {
  constexpr int rows = 600;
  constexpr int cells = 24;
  const Columns columns{outputs, true};
  const Penalties penalties{1, 0, 0};
  const auto zeros = [&]<class T>(T, int size) { return bench.piece<T>({size}, {}); };
  std::vector<std::uint32_t> packed(rows);
  for (std::uint32_t& word : packed) word = bench.random()() & 0x070707U;
  std::vector<Gradient> values(1UL * rows * columns.width());
  for (std::size_t at = 0; at < values.size(); ++at) {
    const auto column = static_cast<int>(at % columns.width());
    values[at].rounded = column < columns.outputs ? static_cast<int>(bench.random()() % 201) - 100
                                                  : (column < columns.used() ? 1 : 0);
  }
  const std::vector bins{bench.piece<std::uint32_t>({rows}, packed)};
  const auto gradients = bench.piece<Gradient>({std::ssize(values)}, values);
  std::vector<float> worths(columns.top_unit() + 1, 1);
  for (int output = 0; output < columns.padded_outputs(); ++output)
    ChooseUnits::derive({worths.data(), columns.top_unit() + 1}, output, columns);
  const auto units = bench.piece<float>({std::ssize(worths)}, worths);
  std::vector<Feature> listed;
  std::vector<FeaturePlace> placed_features;
  for (int id = 0; id < 3; ++id) {
    listed.push_back({id, 8 * id, 7, 8, INT16_MAX, false, true});
    placed_features.push_back({{0, 0, id, 1, INT16_MAX, {}}, 7, 7, -1, false});
  }
  const auto features = bench.piece<Feature>({3}, listed);
  const auto places = bench.piece<FeaturePlace>({3}, placed_features);
  const FeatureRun run{0, 3, 0, cells};
  const auto tiles = bench.piece<Tile>({1}, {{run, 0, 0}});
  const std::array orders{zeros(0, rows), zeros(0, rows)};
  for (const auto order : orders) bench.ignore(order.id(), [](int) { return true; });
  const auto placed = zeros(0, 8);
  const auto splits = zeros(Candidate{}, 4);
  const auto routes = zeros(Route{}, 4);
  bench.submit<DrawRows>(bench.piece<float>({rows}, std::vector(rows, 1.F)),
                         bench.piece<std::uint64_t>({1}, {5}), orders[0], placed,
                         Drawing{0.98, 0, 9, 0});
  Piece<Sum> parents = placed;
  for (const Level level : {Level{0}, Level{1, true}}) {
    const Summing work{level, {3, cells, false, 3}, columns, {0, rows}, 256};
    const PortionSearch search{level, run, columns, penalties};
    const auto order = orders.at(level.depth);
    const auto summed = zeros(0, (cells + 1) * columns.used());
    bench.submit<SumLevel>(order, placed, splits, gradients, bins[0], features, tiles,
                           std::vector{summed}, work);
    const auto histograms = zeros(0, static_cast<int>(search.histogram_sums()));
    std::vector candidates{zeros(Candidate{}, 3 * level.nodes()),
                           zeros(Candidate{}, level.nodes())};
    bench.submit<SearchLevel>(summed, std::exchange(parents, histograms), splits, features, units,
                              histograms, candidates[0], search.scratch_sums(), search);
    if (level.depth == 0)
      bench.submit<SumAndSearch>(std::vector{order}, std::vector{placed}, splits, gradients,
                                 bins[0], features, tiles, units, zeros(0, 0), candidates[1], work,
                                 Fusing{penalties, false});
    const auto best = zeros(Candidate{}, level.nodes());
    bench.submit<PickSplits>(std::vector{candidates.at(level.depth == 0 ? 1 : 0)}, best);
    bench.submit<ApplySplits>(std::vector{best}, places, splits, routes, level, 0.0);
    bench.submit<PartRows>(routes, bins, order, orders.at(1 - level.depth), placed, level);
  }
  const auto totals = zeros(0, 4 * columns.used());
  bench.submit<SumLeaves>(orders[0], placed, gradients, totals, Level{2}, columns, 0);
  bench.submit<FindLeaves>(routes, bins, zeros(0, rows), Level{2}, RowSpan{32, rows - 40});
  bench.submit<NoteLeaves>(orders[0], placed, zeros(0, rows), Level{2});
  bench.submit<ReportTree>(
      splits, totals, units,
      zeros(Candidate{}, static_cast<int>(ReportTree::size_for(4, 4LL * columns.used(),
                                                               columns.top_unit() + 1))));
}

/// A table of 300 rows of 8 columns, which goes row by row in two chunks.
void add_table_cases(Bench& bench) {
  constexpr int rows = 300;
  const TableSlice slice{0, 8, rows, 200, 8, 1};
  const ColumnRange all{0, 8};
  const std::vector chunks{bench.matrix<float>(1600, 1), bench.matrix<float>(800, 1)};
  const auto samples = bench.piece<float>({rows, 8}, {});
  const auto counts = bench.piece<ColumnCounts>({8}, {});
  bench.submit<SortSamples>(chunks, bench.piece<float>({rows}, std::vector(rows, 1.F)), samples,
                            counts, 8 * rows, slice, all);
  bench.submit<FindCuts>(samples, counts, bench.piece<ColumnCuts>({8}, {}), 0, rows, 16);
  std::vector<ColumnBins> bins;
  for (int place = 0; place < 8; ++place) bins.push_back({0, place, 2, 4, {-0.5F, 0, 0.5F}});
  bench.submit<PackBins>(chunks, bench.piece<ColumnBins>({8}, bins),
                         std::vector{bench.piece<std::uint32_t>({2 * rows}, {})},
                         Packing{slice, all, 0, 0});
  bench.submit<LayOutRows>(chunks,
                           bench.piece<ForestColumn>({2}, {{5, 0, 1, false}, {4, 0, 0, false}}),
                           bench.piece<double>({1}, {0.1}), bench.piece<int>({2}, {0, 1}),
                           bench.piece<float>({2 * 250}, {}), slice, RowSpan{50, 250});
}

}  // namespace

/// One split of 30 rows, from their gradients to their new losses.
void add_gbdt_cases(Bench& bench) {
  for (const int outputs : {1, 2, 5, 8, 10, 14, 21, 30}) add_level_cases(bench, outputs);
  add_table_cases(bench);
  constexpr int rows = 30;
  const RowSpan all{0, rows};
  const Columns columns{3, false};
  const Columns sketch{2, true};
  const int width = columns.width();
  const Penalties penalties{1, 0, 0};
  const auto zeros = [&]<class T>(T, int size) { return bench.piece<T>({size}, {}); };
  std::vector<int> listed(rows);
  std::iota(listed.begin(), listed.end(), 0);
  std::vector<std::uint32_t> packed(rows);
  for (std::uint32_t& word : packed) word = bench.random()() & 0x0307U;
  const auto order = bench.piece<int>({rows}, listed);
  const auto bins = bench.piece<std::uint32_t>({rows}, packed);
  const auto features = bench.piece<Feature>(
      {2}, {{0, 0, 7, 8, INT16_MAX, false, true}, {1, 8, 4, 4, INT16_MAX, true, true}});
  const auto scores = bench.matrix<float>(3 * rows, 1);
  const auto targets = bench.piece<float>({3 * rows}, std::vector<float>(3UL * rows, 0.25F));
  const auto parameters = bench.piece<float>({3}, {0.1F, 0.5F, 0.9F});
  const auto weights = bench.piece<float>({rows}, std::vector<float>(rows, 2));
  const auto gradients = zeros(Gradient{}, rows * width);
  const auto magnitudes = zeros(0.F, width);
  const auto units = zeros(0.F, columns.top_unit() + 1);
  bench.submit<Differentiate>(scores, targets, parameters, weights, gradients, magnitudes, all,
                              columns, Loss::logistic);
  bench.submit<Project>(gradients, bench.piece<float>({12}, {1, -1, 0, 0, 1, 1, 0, 0, -1, 1, 0, 0}),
                        zeros(Gradient{}, rows * 4), zeros(0.F, 4), all, columns, sketch);
  const auto tallies = zeros(Tally{}, width * TallyMagnitudes::per_column);
  bench.submit<TallyMagnitudes>(magnitudes, tallies, width);
  bench.submit<ChooseUnits>(tallies, units, columns);
  bench.submit<Round>(units, bench.piece<std::uint64_t>({1}, {7}), gradients, all, columns, 5);
  bench.submit<WeighErrors>(scores, targets, gradients, zeros(0, rows), zeros(0U, 3),
                            zeros(0, 3 << 8), Weighing{all, columns, 0, {24, 8}});

  const Histogramming work{all, {2, 12, false, 2}, width};
  const auto histogram = zeros(0, 13 * width + lanes);
  const auto other = zeros(0, 13 * width + lanes);
  const auto placed = bench.piece<Sum>({3}, {0, 19, 11});
  bench.submit<Clear>(histogram);
  bench.submit<AddRows<Method::global>>(order, placed, gradients, bins, features, histogram, work);
  bench.submit<AddRows<Method::shared>>(order, placed, gradients, bins, features,
                                        zeros(0, 13 * width),
                                        Histogramming{all, work.group, width, {5, 20}});
  bench.submit<AddRows<Method::sorted>>(order, placed, gradients, bins, features, other,
                                        Histogramming{all, work.group, width, all, {2, rows}});
  bench.submit<Subtract>(other, histogram);
  bench.submit<TakeCells>(std::vector{histogram, other}, zeros(0, 10 * width + lanes),
                          CellRange{8 * width, 4 * width, 12 * width, width});
  const Searching searching{columns, penalties, 12, rows};
  const auto candidates = zeros(Candidate{}, 2);
  bench.submit<Search>(histogram, features, units, candidates, searching.scratch(2), searching);
  bench.submit<Choose>(std::vector{candidates}, placed, zeros(Verdict{}, 1), 0, 1);

  const auto routes = bench.piece<Route>({1}, {{1, 0, 0, 1, 0, {{0xf0}}}});
  const auto nodes = zeros(0, rows);
  const auto bitmap = zeros(0U, 1);
  bench.submit<Decide>(routes, nodes, std::vector{bins}, bitmap, all);
  bench.submit<Descend>(routes, bitmap, nodes, all);
  bench.submit<Partition>(nodes, order, zeros(0, rows), zeros(0, 3), Parting{all, 1});
  const auto leaves = bench.matrix<float>(9, 1);
  bench.submit<SetLeaf>(histogram, units, leaves, Leaf{columns, penalties, 0.5F, 1, 0.25F});
  bench.submit<AddLeaves>(leaves, nodes, scores, all, 3, 0);
  bench.submit<SumLosses>(scores, targets, parameters, weights, zeros(0.0, 3), all, 3,
                          Loss::logistic);
  std::vector<int> starts(rows + 1);
  for (int row = 0; row <= rows; ++row) starts[row] = 2 * row;
  bench.submit<PrepareRows>(bench.piece<int>({rows + 1}, starts), bench.matrix<float>(2 * rows, 1),
                            bench.piece<ForestColumn>({2}, {{1, 0, 3, false}, {0, 0, 0, false}}),
                            bench.piece<double>({3}, {-0.5, 0.1, 0.4}), bench.matrix<float>(3, 1),
                            zeros(0.F, 2 * rows), zeros(0.F, 3 * rows));
  bench.submit<FinishScores>(bench.matrix<float>(3 * rows, 1), bench.matrix(3, 1),
                             zeros(0.0, 3 * rows), Loss::softmax);
  // The second tree asks whether a category is 0 or 700.
  bench.submit<Predict>(bench.piece<ForestTree>({2}, {{0, 1}, {3, 1}}),
                        bench.piece<ForestNode>({6}, {{1, 0, 1, 0, false, false},
                                                      {0, INFINITY, 1, 3, false, false},
                                                      {0, INFINITY, 2, 6, false, false},
                                                      {0, 0, 4, 0, true, false, true},
                                                      {0, INFINITY, 4, 0, false, false},
                                                      {0, INFINITY, 5, 3, false, false}}),
                        bench.piece<std::uint32_t>({3}, {2, 0, 700}), leaves,
                        bench.matrix<float>(2 * rows, 1), bench.matrix<float>(3 * rows, 1), 3);
}

}  // namespace convoy::testing
