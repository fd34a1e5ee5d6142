#include "refinement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lists.hpp"

namespace convoy::solver {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int max_steps = 30;

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

double norm(std::span<const double> values) {
  const double scale = largest_magnitude(values);  // So that no square overflows.
  if (scale == 0) return 0;
  double sum = 0;
  for (const double value : values) sum += (value / scale) * (value / scale);
  return scale * std::sqrt(sum);
}

/// Sets `residual` to b - A·x, and the report's two errors.
void measure(const CsrMatrix<double>& a, std::span<const double> b, Solution& solution,
             std::vector<double>& residual) {
  const std::vector<double>& x = solution.x;
  const double largest_x = largest_magnitude(x);
  double error = 0;
  for (Index row = 0; row < a.rows; ++row) {
    // Wider sums keep a long row's own rounding out of the result.
    long double remainder = b[row];
    double size = std::abs(b[row]);
    double largest_entry = 0;
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
      remainder -= static_cast<long double>(a.values[at]) * x[a.columns[at]];
      size += std::abs(a.values[at] * x[a.columns[at]]);
      largest_entry = std::max(largest_entry, std::abs(a.values[at]));
    }
    residual[row] = static_cast<double>(remainder);
    // A row whose terms should all be zero holds only noise, and no x would pass. Arioli, Demmel
    // and Duff (1989) judge such a row against the whole of x.
    if (size <= 1000 * epsilon * largest_entry * largest_x) size += largest_entry * largest_x;
    if (!std::isfinite(residual[row]) || !std::isfinite(size)) error = infinity;
    if (residual[row] != 0) error = std::max(error, std::abs(residual[row]) / size);
  }
  solution.report.backward_error = error;
  solution.report.relative_residual =
      error == 0 || error == infinity ? error : norm(residual) / norm(b);
}

}  // namespace

Solution solve_and_refine(const CsrMatrix<double>& matrix, std::span<const double> b,
                          const ApplyInverse& apply_inverse) {
  Solution best{{b.begin(), b.end()}, {}};
  apply_inverse(best.x);
  std::vector<double> residual(b.size());
  measure(matrix, b, best, residual);

  bool is_converging = true;
  for (int step = 1; step <= max_steps && is_converging; ++step) {
    const double error = best.report.backward_error;
    if (error <= 2 * epsilon || error == infinity) break;
    apply_inverse(residual);
    Solution next = best;
    std::ranges::transform(next.x, residual, next.x.begin(), std::plus{});
    measure(matrix, b, next, residual);
    is_converging = next.report.backward_error <= error / 2;
    if (next.report.backward_error < error) best = std::move(next);
    best.report.refinement_steps = step;
  }
  return best;
}

}  // namespace convoy::solver
