// The ways in which a core makes rows: in bundles, by ranks, and under a mask in lists of terms.
#include <complex>
#include <map>
#include <numeric>
#include <random>

#include "convoy/spgemm.hpp"
#include "spgemm/accumulators.hpp"
#include "spgemm/bundles.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using Lists = std::vector<std::vector<int>>;

/// Real values round, so that the order of a sum shows.
template <class T>
CsrMatrix<T> with_values(const Lists& rows, int cols, std::mt19937& random) {
  CsrMatrix<T> matrix{static_cast<int>(rows.size()), cols, {0}, {}, {}};
  const auto draw = [&] { return static_cast<double>(random() % 15) - 7; };
  for (const std::vector<int>& row : rows) {
    for (const int column : row) {
      matrix.columns.push_back(column);
      if constexpr (std::is_arithmetic_v<T>) {
        matrix.values.push_back(static_cast<T>(draw() / 3));
      } else {
        matrix.values.push_back({draw(), draw()});
      }
    }
    matrix.row_starts.push_back(std::ssize(matrix.columns));
  }
  return matrix;
}

template <class T>
CsrMatrix<T> by_definition(const CsrMatrix<T>& a, const CsrMatrix<T>& b) {
  CsrMatrix<T> c{a.rows, b.cols, {0}, {}, {}};
  for (int row = 0; row < a.rows; ++row) {
    std::map<int, std::vector<T>> products;
    for (auto entry = a.row_starts[row]; entry < a.row_starts[row + 1]; ++entry) {
      const int inner = a.columns[entry];
      for (auto at = b.row_starts[inner]; at < b.row_starts[inner + 1]; ++at)
        products[b.columns[at]].push_back(a.values[entry] * b.values[at]);
    }
    for (const auto& [column, terms] : products) {
      c.columns.push_back(column);
      c.values.push_back(std::accumulate(terms.begin(), terms.end(), T{0}));
    }
    c.row_starts.push_back(std::ssize(c.columns));
  }
  return c;
}

template <class T>
void check_bits(const CsrMatrix<T>& result, const CsrMatrix<T>& wanted) {
  CHECK((result.row_starts == wanted.row_starts));
  CHECK((result.columns == wanted.columns));
  CHECK(std::ranges::equal(std::as_bytes(std::span(result.values)),
                           std::as_bytes(std::span(wanted.values))));
}

template <class T>
void check_product(Runtime& runtime, const Lists& a_rows, const Lists& b_rows, int cols) {
  std::mt19937 random(Catch::rngSeed());
  const auto inner = static_cast<int>(b_rows.size());
  CsrMatrix<T> a = with_values<T>(a_rows, inner, random);
  const CsrMatrix<T> b = with_values<T>(b_rows, cols, random);
  SparseProduct<T> product(runtime, a, b);
  check_bits(product.result(), by_definition(a, b));
  a = with_values<T>(a_rows, inner, random);
  product.refill(a, b);
  check_bits(product.result(), by_definition(a, b));
}

/// Runs of up to `longest` rows, each the one before moved by 0 or 1. A rare row is empty, and a
/// rare one differs in a single inner column.
Lists runs_of_rows(int rows, int cols, int longest, int width, std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Lists all;
  while (std::ssize(all) < rows) {
    std::vector<int> row(below(width));
    const int gap = (cols - longest) / width / 2;
    for (int column = -2; int& own : row) own = column += 2 + below(gap);
    const int step = below(4) == 0 ? 0 : 1;
    for (int left = 1 + below(below(2) == 0 ? 6 : longest); left > 0; --left) {
      all.push_back(below(400) == 0 ? std::vector<int>() : row);
      if (all.back().size() > 2 && below(400) == 0) ++all.back()[1];
      for (int& column : row) column += step;
    }
  }
  all.resize(rows);
  return all;
}

TEST_CASE("rows that nearly follow their neighbours keep their bits", "[spgemm]") {
  Runtime runtime(on_cpu());
  std::mt19937 random(Catch::rngSeed());
  const Lists a = runs_of_rows(3000, 2000, 100, 7, random);
  const Lists b = runs_of_rows(2000, 9000, 1500, 16, random);
  check_product<double>(runtime, a, b, 9000);
  check_product<float>(runtime, a, b, 9000);
  check_product<std::complex<double>>(runtime, a, b, 9000);
  check_product<double>(runtime, a, runs_of_rows(2000, 1 << 23, 1500, 9, random), 1 << 23);
}

TEST_CASE("equal rows at the limits of a core's methods keep their bits", "[spgemm]") {
  Runtime runtime(on_cpu());
  Lists a;
  Lists b;
  for (const int limit :
       {16, static_cast<int>(spgemm::longest_ranked_row), spgemm::longest_bundled_row}) {
    for (const int size : {limit - 1, limit, limit + 1}) {
      const auto first = static_cast<int>(b.size());
      a.push_back({first + 1, first + 2, first + 3});
      a.insert(a.end(), 5, {first, first + 1, first + 2, first + 3});
      // The first two rows of B are equal, and the third differs from them in one place.
      b.resize(first + 4);
      for (int at = 0; at < size - 2; ++at) b[first].push_back(3 * at);
      b[first + 2] = b[first + 1] = b[first];
      ++b[first + 2][5];
      b[first + 3] = {1};
    }
  }
  check_product<double>(runtime, a, b, 3 * spgemm::longest_bundled_row);
}

TEST_CASE("a mask keeps the sums of rows with many terms", "[spgemm]") {
  Runtime runtime(on_cpu());
  std::mt19937 random(Catch::rngSeed());
  const int gap = GENERATE(1, 5000);
  Lists a_rows(1);
  Lists b_rows(700);
  for (int inner = 0; inner < 700; ++inner) {
    a_rows[0].push_back(inner);
    for (int at = inner % 9; at < 900; at += inner % 2 == 0 ? 1 : 97)
      b_rows[inner].push_back(at * gap);
  }
  const auto a = with_values<double>(a_rows, 700, random);
  const auto b = with_values<double>(b_rows, 1000 * gap, random);
  const std::vector<double> all = by_definition(a, b).values;
  const auto mask = with_values<double>({{0, 7 * gap, 899 * gap, 950 * gap}}, b.cols, random);
  check_bits<double>(SparseProduct(runtime, a, b, {.mask = mask}).result(),
                     {1, b.cols, {0, 3}, {0, 7 * gap, 899 * gap}, {all[0], all[7], all[899]}});
}

}  // namespace
}  // namespace convoy::testing
