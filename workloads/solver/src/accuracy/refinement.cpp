#include "accuracy/refinement.hpp"

#include <algorithm>

#include "common/large_vectors.hpp"
#include "common/products.hpp"

namespace convoy::solver {
namespace {

constexpr int max_restarts = 5;
constexpr int longest_basis = 30;

template <class W>
W dot(const std::vector<W>& a, const std::vector<W>& b, const RowShare& share) {
  W sum = 0;
  for (std::size_t at = 0; at < a.size(); ++at) sum += conjugate(a[at]) * b[at];
  return share.over_ranks(sum);
}

template <class W>
void add_multiple(std::vector<W>& target, W factor, const std::vector<W>& source) {
  for (std::size_t at = 0; at < target.size(); ++at) target[at] += factor * source[at];
}

template <class W>
double normalize(std::vector<W>& vector, const RowShare& share) {
  const double length = std::sqrt(std::real(dot(vector, vector, share)));
  for (W& value : vector) value *= length > 0 ? 1 / length : 0;
  return length;
}

/// One cycle of flexible GMRES. Rows are divided by the backward error's denominators, so that it
/// minimises what the result is judged by. Adds the correction to `x`, and returns its steps.
template <class W>
int gmres_cycle(const Systems<W>& system, std::vector<W> residual, const std::vector<double>& sizes,
                const ApplyInverse<W>& inverse, double enough, std::vector<W>& x) {
  const CsrMatrix<W>& a = system.matrix;
  const auto weigh = [&](std::vector<W>& vector) {
    for (Index row = 0; row < a.rows; ++row) vector[row] /= sizes[row];
  };
  weigh(residual);
  std::vector<W> rest{normalize(residual, system.share)};
  enough = std::max(enough, 1e-12 * std::abs(rest[0]));
  std::vector<std::vector<W>> basis{std::move(residual)};
  std::vector<std::vector<W>> directions;
  std::vector<std::vector<W>> triangle;  // The Hessenberg matrix's columns, after the rotations.
  std::vector<std::pair<W, double>> rotations;
  while (std::ssize(directions) < longest_basis && std::abs(rest.back()) > enough) {
    Vectors<W> direction(a.rows, 1);
    for (Index row = 0; row < a.rows; ++row) direction.values[row] = basis.back()[row] * sizes[row];
    inverse(direction);
    std::vector<W> next = multiply(a, direction.values, system.share);
    weigh(next);
    std::vector<W> column;
    for (const std::vector<W>& earlier : basis)
      add_multiple(next, -column.emplace_back(dot(earlier, next, system.share)), earlier);
    const double length = normalize(next, system.share);
    for (std::size_t at = 0; at < rotations.size(); ++at) {
      const auto [cosine, sine] = rotations[at];
      const W upper = conjugate(cosine) * column[at] + sine * column[at + 1];
      column[at + 1] = cosine * column[at + 1] - sine * column[at];
      column[at] = upper;
    }
    const double radius = std::hypot(std::abs(column.back()), length);
    if (!(radius > 0 && radius < infinity)) break;
    const auto [cosine, sine] = rotations.emplace_back(column.back() / radius, length / radius);
    column.back() = radius;
    const W last = rest.back();
    rest.back() = conjugate(cosine) * last;
    rest.push_back(-sine * last);
    basis.push_back(std::move(next));
    directions.push_back(std::move(direction.values));
    triangle.push_back(std::move(column));
  }
  for (auto k = std::ssize(directions) - 1; k >= 0; --k) {
    const W share = rest[k] / triangle[k][k];
    for (int i = 0; i < k; ++i) rest[i] -= share * triangle[k][i];
    add_multiple(x, share, directions[k]);
  }
  return static_cast<int>(directions.size());
}

}  // namespace

template <class W>
Solution<W> solve_and_refine(const Systems<W>& systems, const Vectors<W>& b,
                             const ApplyInverse<W>& inverse, double enough) {
  using refinement::Convergence;
  Solution<W> best{copy_of(systems.runtime, b), {}};
  inverse(best.x);
  // Most solutions need no step, and many residuals are quicker to find again than to keep.
  Vectors<W> residual(b.width == 1 ? b.size() : 0, b.width);
  best.errors = measure(systems, b, best.x, residual);
  std::vector<Convergence> states(best.errors.size());
  for (std::size_t at = 0; at < states.size(); ++at) states[at].judge(best.errors[at], enough);

  for (; best.steps < refinement::max_steps &&
         std::ranges::count(states, Convergence::going_on, &Convergence::stage) > 0;
       ++best.steps) {
    if (b.width > 1 && best.steps == 0) {
      residual = zero_vectors<W>(systems.runtime, b.size(), b.width);
      measure(systems, b, best.x, residual);
    }
    Vectors<W> next = copy_of(systems.runtime, residual);
    inverse(next);
    add_multiple(next.values, W{1}, best.x.values);
    const std::vector<Errors> errors = measure(systems, b, next, residual);
    std::swap(best.x, next);
    for (std::size_t at = 0; at < errors.size(); ++at) {
      states[at].judge(errors[at], enough);
      best.errors[at] = states[at].best;
      if (states[at].is_trial_best) continue;
      const std::size_t system = at / b.width;
      for (Index row = systems.starts[system]; row < systems.starts[system + 1]; ++row)
        best.x[row][at % b.width] = next[row][at % b.width];
    }
  }
  return best;
}

template <class W>
void refine_by_gmres(const Systems<W>& system, const Vectors<W>& b, const ApplyInverse<W>& inverse,
                     double enough, Solution<W>& solution) {
  Vectors<W> x = solution.x;
  Vectors<W> residual(b.size(), 1);
  std::vector<double> sizes(b.size());
  double error = measure(system, b, x, residual, sizes)[0].backward;
  for (int cycle = 0; cycle < max_restarts && error > enough && error < infinity; ++cycle) {
    std::ranges::replace(sizes, 0.0, 1.0);
    solution.steps += gmres_cycle(system, residual.values, sizes, inverse, enough / 4, x.values);
    const Errors errors = measure(system, b, x, residual, sizes)[0];
    if (errors.backward < solution.errors[0].backward) {
      solution.x = x;
      solution.errors[0] = errors;
    }
    if (!(errors.backward < std::exchange(error, errors.backward) / 2)) break;
  }
}

#define CONVOY_INSTANTIATE(W)                                                                 \
  template Solution<W> solve_and_refine(const Systems<W>&, const Vectors<W>&,                 \
                                        const ApplyInverse<W>&, double);                      \
  template void refine_by_gmres(const Systems<W>&, const Vectors<W>&, const ApplyInverse<W>&, \
                                double, Solution<W>&)
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
