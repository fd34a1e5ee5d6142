#include "segment_order.hpp"

#include <algorithm>
#include <list>
#include <numeric>
#include <random>

#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using sddmm::Span;

constexpr int side = 60;
constexpr int points = side * side;
constexpr int cols = 8 * points;
constexpr int row_bytes = 1024;

/// A five-point stencil on a torus, whose point p has the number `names[p]`.
struct Mesh {
  explicit Mesh(const std::vector<int>& names) : columns(5UL * points), rows(points) {
    for (int point = 0; point < points; ++point) {
      const int row = names[point];
      rows[row] = {row, 5 * row, 5};
      int at = 5 * row;
      for (const int step : {0, 1, points - 1, side, points - side})
        columns[at++] = names[(point + step) % points];
    }
  }

  /// Of a cache of 256 rows that drops the one used longest ago.
  int misses() const {
    std::list<int> cache;
    int count = 0;
    for (const Span& row : rows) {
      for (const int column : std::span(columns).subspan(row.first, row.count)) {
        count += cache.remove(column) == 0 ? 1 : 0;
        cache.push_front(column);
        if (cache.size() > 256) cache.pop_back();
      }
    }
    return count;
  }
  std::vector<int> order() const {
    std::vector<int> numbers;
    for (const Span& row : rows) numbers.push_back(row.row);
    return numbers;
  }
  void reorder() { sddmm::bring_neighbours_together(rows, columns.data(), cols, row_bytes); }

  std::vector<int> columns;
  std::vector<Span> rows;
};

TEST_CASE("a core's rows are reordered only where that spares its cache", "[sddmm]") {
  std::vector<int> natural(points);
  std::iota(natural.begin(), natural.end(), 0);
  Mesh tidy(natural);
  tidy.reorder();
  CHECK(tidy.order() == natural);

  std::vector<int> names = natural;
  std::mt19937 random(1);
  std::ranges::shuffle(names, random);
  Mesh shuffled(names);
  const int before = shuffled.misses();
  shuffled.reorder();
  CHECK(shuffled.misses() < before / 2);
  std::vector<int> taken = shuffled.order();
  std::ranges::sort(taken);
  CHECK(taken == natural);

  Mesh formless(natural);
  for (int& column : formless.columns) column = static_cast<int>(random() % cols);
  formless.reorder();
  CHECK(formless.order() == natural);
}

}  // namespace
}  // namespace convoy::testing
