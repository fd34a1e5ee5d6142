#include "symbolic/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "numeric/solve_graph.hpp"
#include "ordering/dissection.hpp"
#include "ordering/grid_shape.hpp"
#include "ordering/small_graph.hpp"
#include "problems/grids.hpp"
#include "support/testing.hpp"
#include "workloads/solver/matrices.hpp"

namespace convoy::testing {
namespace {

using namespace solver;

Matching match(const Matrix& a) {
  std::vector<LogCost> costs(a.values.size());
  std::ranges::transform(a.values, costs.begin(),
                         [](double value) { return cost_of(std::abs(value)); });
  return match_and_scale(a, costs);
}

double entry(const CsrMatrix<double>& a, Index row, Index col) {
  for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
    if (a.columns[at] == col) return a.values[at];
  }
  return 0;
}

double diagonal_product(const CsrMatrix<double>& a, const std::vector<Index>& col_of_row) {
  double product = 1;
  for (Index row = 0; row < a.rows; ++row) product *= std::abs(entry(a, row, col_of_row[row]));
  return product;
}

/// Plays the elimination game: the later neighbours of each step become a clique.
std::vector<std::set<Index>> filled_columns(const Adjacency& graph,
                                            const std::vector<Index>& order) {
  const std::vector<Index> step_of = inverse(order);
  std::vector<std::set<Index>> below(order.size());
  for (Index step = 0; step < graph.size(); ++step) {
    for (const Index other : graph[order[step]]) {
      if (step_of[other] > step) below[step].insert(step_of[other]);
    }
    for (const Index later : below[step])
      below[later].insert(below[step].upper_bound(later), below[step].end());
  }
  return below;
}

TEST_CASE("linked unknowns need not be neighbours", "[solver]") {
  const Adjacency two_edges{{0, 1, 2, 3, 4}, {2, 3, 0, 1}};
  const Elimination tree =
      eliminate(two_edges, identity(4), {Link::free, Link::same_front, Link::free, Link::free});
  CHECK(tree.parent == std::vector{1, 2, 3, none});
}

TEST_CASE("the matching has the largest product of all permutations", "[solver]") {
  std::mt19937 random(GENERATE(range(0, 60)));
  const CsrMatrix<double> a = random_matrix(7, 4, 12, random);
  std::vector<Index> permutation{0, 1, 2, 3, 4, 5, 6};
  double best = 0;
  for (bool more = true; more; more = std::ranges::next_permutation(permutation).found) {
    best = std::max(best, diagonal_product(a, permutation));
  }
  const Matching matching = match(a);
  CHECK(std::ranges::is_permutation(matching.col_of_row, permutation));
  CHECK(diagonal_product(a, matching.col_of_row) == Approx(best).epsilon(0.05));
}

TEST_CASE("scaling brings the matched entries near one and no other above two", "[solver]") {
  std::mt19937 random(GENERATE(range(0, 5)));
  const CsrMatrix<double> a = random_matrix(500, 5, 30, random);
  const Matching matching = match(a);
  double largest = 0;
  double smallest_matched = 1;
  for (Index row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
      const Index col = a.columns[at];
      const double scaled = std::abs(
          std::ldexp(a.values[at], matching.row_exponents[row] + matching.col_exponents[col]));
      largest = std::max(largest, scaled);
      if (col == matching.col_of_row[row]) smallest_matched = std::min(smallest_matched, scaled);
    }
  }
  CHECK(largest <= 2.03);
  CHECK(smallest_matched >= 0.49);
}

TEST_CASE("the tree and the fronts match the elimination game", "[solver]") {
  std::mt19937 random(GENERATE(range(0, 10)));
  const CsrMatrix<double> a = random_matrix(300, 2, 0, random);
  const Adjacency graph = symmetric_pattern(a, match(a).col_of_row);
  const Elimination steps =
      order_pattern(graph, {.ordering = GENERATE(Ordering::amd, Ordering::dissection)}).elimination;
  std::vector<Index> parents;
  std::vector<Index> counts;
  for (const std::set<Index>& column : filled_columns(graph, steps.vertex)) {
    parents.push_back(column.empty() ? none : *column.begin());
    counts.push_back(static_cast<Index>(column.size()));
  }
  CHECK(steps.parent == parents);
  CHECK(steps.below == counts);

  const FrontTree tree = build_front_tree(graph, steps, Form::lu, Tuning::for_cores());
  const auto columns = filled_columns(graph, tree.vertex_at);
  CHECK(tree.size() < a.rows / 2);
  for (Index front = 0; front < tree.size(); ++front) {
    const Index end = tree.first_pivot[front + 1];
    std::set<Index> boundary;
    for (Index pivot = tree.first_pivot[front]; pivot < end; ++pivot) {
      boundary.insert(columns[pivot].lower_bound(end), columns[pivot].end());
    }
    REQUIRE(std::ranges::equal(tree.boundary[front], boundary));
  }
}

TEST_CASE("dissection is as good as METIS and the same on any number of cores", "[solver]") {
  // Two meshes with three unknowns at each point, a dense row, and unknowns with no neighbours.
  Entries entries;
  const Matrix mesh = problems::convection_diffusion(3, 13, 0);
  const int size = 6 * mesh.rows + 50;
  for (const auto& [row, col, value] : entries_of(mesh)) {
    for (int at = 0; at < 18; ++at)
      entries.push_back({3 * (row + at / 9 * mesh.rows) + at % 3,
                         3 * (col + at / 9 * mesh.rows) + at / 3 % 3, value});
  }
  for (int col = 0; col < size; col += 2) entries.push_back({size - 1, col, 1});
  const Adjacency graph = symmetric_pattern(square(size, entries), identity(size));
  const std::vector<Index> weights(size, 1);
  std::vector<Index> order = order_by_dissection(graph, weights, nullptr);
  const Variables five{{"STARPU_NCPU", "5"}};
  Runtime runtime(on_cpu());
  CHECK((order == order_by_dissection(graph, weights, &runtime)));
  std::ranges::sort(order);
  CHECK((order == identity(size)));
  const auto flops_of = [&](Ordering ordering) {
    return order_pattern(graph, {.ordering = ordering}).elimination.lu_flops();
  };
  CHECK(flops_of(Ordering::dissection) < 1.1 * flops_of(Ordering::metis));
  CHECK(flops_of(Ordering::automatic) <= flops_of(Ordering::amd));
}

Adjacency graph_of(const Matrix& a) { return symmetric_pattern(a, identity(a.rows)); }

std::size_t entries_below(const Adjacency& graph, const std::vector<Index>& order) {
  REQUIRE(std::ranges::is_permutation(order, identity(graph.size())));
  std::size_t count = 0;
  for (const std::set<Index>& column : filled_columns(graph, order)) count += column.size();
  return count;
}

TEST_CASE("rows of bits count their fill exactly, and leave about AMD's", "[solver]") {
  std::mt19937 random(1);
  const int size = GENERATE(40, 100, 300);
  const Adjacency graph = graph_of(random_matrix(size, 2, 0, random));
  SmallGraph small;
  small.clear(size, size);
  for (Index vertex = 0; vertex < size; ++vertex) {
    for (const Index other : graph[vertex]) small.add_neighbour(vertex, other);
  }
  CHECK(small.edges() == std::ssize(graph.items));
  CountedOrder found;
  small.order(found);
  CHECK(found.below == Approx(entries_below(graph, found.order)));
  CHECK(found.below < 1.1 * order_and_count(graph).below);
}

TEST_CASE("vertices that hang on cliques leave no fill", "[solver]") {
  // Each of 400 is joined to both ends of an earlier edge. The first edge is on a ring of ten.
  std::mt19937 random(1);
  Entries entries;
  for (int at = 0; at < 10; ++at) entries.push_back({at, (at + 1) % 10, 1});
  for (int vertex = 10; vertex < 410; ++vertex) {
    const auto edge = entries[random() % entries.size()];
    entries.insert(entries.end(), {{vertex, edge.row, 1}, {vertex, edge.col, 1}});
  }
  const Adjacency graph = graph_of(square(410, entries));
  const CountedOrder found = order_and_count(graph);
  CHECK(entries_below(graph, found.order) == entries.size() + 7);
  CHECK(found.below == Approx(entries.size() + 7));
}

TEST_CASE("grids without diagonals are cut by searches alone, and no worse", "[solver]") {
  const Adjacency cube = graph_of(problems::convection_diffusion(3, 26, 0));
  CHECK(is_plain_grid(cube));
  const std::vector<Index> weights(cube.size(), 1);
  const auto flops_of = [&](const std::vector<Index>& order) {
    return eliminate(cube, order, std::vector(order.size(), Link::free)).lu_flops();
  };
  CHECK(flops_of(order_grid(cube, weights, nullptr)) <
        1.15 * flops_of(order_by_dissection(cube, weights, nullptr)));
  CHECK_FALSE(is_plain_grid(graph_of(problems::box_stencil(26))));

  // Graphs of one degree: a strip, and one with no geometry.
  constexpr int size = 100000;
  for (const int factor : {1, 7919}) {
    Entries entries;
    for (int at = 0; at < size; ++at)
      entries.insert(entries.end(), {{at, (at + 1) % size, 1}, {at, (at * factor + 10) % size, 1}});
    CHECK_FALSE(is_plain_grid(graph_of(square(size, entries))));
  }
}

TEST_CASE("a sparse right-hand side goes forward only through the fronts above it", "[solver]") {
  Runtime runtime(on_cpu());
  const Matrix a = problems::convection_diffusion(3, 18, 0);
  const Pivoting in_place{{identity(a.rows), std::vector<int>(a.rows), std::vector<int>(a.rows)}};
  Analysis analysis = analyze_pattern(runtime, a, in_place, Form::cholesky, {});
  const FrontData<double> data(runtime, analysis);
  // Any front that works with these factors leaves its mark, even on zeros.
  runtime.modify(data.factors, [](std::size_t, View<double> factors) {
    std::ranges::fill(factors, std::numeric_limits<double>::quiet_NaN());
  });
  const int width = GENERATE(1, 8);
  const auto unknowns = runtime.collection<double>("b", unknowns_layout(analysis, width));
  runtime.modify(unknowns[0], [](View<double> b) { b[0] = 1; });
  const SolvePasses passes(analysis, width);
  std::vector<double> forward;
  submit_substitutions(runtime, analysis, data, passes, unknowns, false,
                       [&] { forward = runtime.gather(unknowns); });
  runtime.wait();

  Index on_path = 0;
  for (Index front = analysis.tasks->nodes_of(0).front(); front >= 0;
       front = analysis.tasks->parent(front))
    on_path += analysis.fronts[front].pivots;
  const auto worked = std::ranges::count_if(forward, [](double x) { return std::isnan(x); });
  CHECK(worked > 0);
  CHECK(worked <= width * on_path);
  CHECK(on_path < a.rows / 3);
}

}  // namespace
}  // namespace convoy::testing
