#include "ordering/grid_shape.hpp"

#include <cmath>
#include <limits>
#include <ranges>

namespace convoy::solver {
namespace {

struct Sizes {
  Index min_vertices;
  Index max_vertices;
};

/// Below these AMD is quicker, and leaves little more work. Above them coarsening is worth its
/// time, since it saves a twentieth of the flops.
constexpr Sizes of_flat{90000, std::numeric_limits<Index>::max()};
constexpr Sizes of_solid{15000, 400000};
constexpr std::size_t ball_size = 1500;

/// A grid's inside has its highest degree, which any link across it would exceed. Returns a vertex
/// of that degree, if most have it.
Index typical_vertex(const Adjacency& graph) {
  const auto degree = [&](Index vertex) { return graph[vertex].size(); };
  const auto vertices = std::views::iota(0, graph.size());
  const Index first = *std::ranges::max_element(vertices, {}, degree);
  return 2 * std::ranges::count(vertices, degree(first), degree) >= graph.size() ? first : none;
}

/// The vertices nearest to one of them, level by level.
struct Ball {
  std::vector<Index> vertices;
  std::size_t inner = 0;  // Those before the last level.
};

Ball ball_around(const Adjacency& graph, Index centre) {
  Ball ball{{centre}};
  std::vector<bool> is_reached(graph.size());
  is_reached[centre] = true;
  while (ball.inner < ball.vertices.size() && ball.vertices.size() < ball_size) {
    for (const std::size_t end = ball.vertices.size(); ball.inner < end; ++ball.inner) {
      for (const Index other : graph[ball.vertices[ball.inner]]) {
        if (!is_reached[other]) ball.vertices.push_back(other);
        is_reached[other] = true;
      }
    }
  }
  return ball;
}

/// Whether an edge is in fewer than one, on average. Each edge of a triangulation is in two.
bool has_few_triangles(const Adjacency& graph, std::span<const Index> vertices) {
  std::int64_t surplus = 0;
  for (const Index vertex : vertices) {
    for (const Index other : graph[vertex]) {
      for (const Index third : graph[other])
        surplus += std::ranges::binary_search(graph[vertex], third) ? 1 : 0;
      --surplus;
    }
  }
  return surplus < 0;
}

}  // namespace

bool is_plain_grid(const Adjacency& graph) {
  const Index centre = graph.size() < of_solid.min_vertices ? none : typical_vertex(graph);
  if (centre == none) return false;
  const Ball ball = ball_around(graph, centre);
  const auto size = static_cast<double>(ball.vertices.size());
  const double surface = size - static_cast<double>(ball.inner);
  const Sizes sizes = surface > 4 * std::sqrt(size) ? of_solid : of_flat;
  if (graph.size() < sizes.min_vertices || graph.size() > sizes.max_vertices) return false;
  // The surface is too small in a strip, and too large where there is no geometry.
  return surface >= std::sqrt(size) && surface <= 0.4 * size &&
         has_few_triangles(
             graph, std::span(ball.vertices).last(static_cast<std::size_t>(std::sqrt(size))));
}

}  // namespace convoy::solver
