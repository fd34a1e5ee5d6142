#include "accuracy/checked_solve.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/products.hpp"
#include "common/random.hpp"

namespace convoy::solver {
namespace {

/// No factorization of a dense library has a smaller backward error than this, to speak of.
constexpr double stable = 1e-14;
/// Where no safer factors are to be had, they count as grown above this one.
constexpr double grown = 1e-11;
/// An x whose relative error may be this large has no digits.
constexpr double no_digits = 0.25;
/// An x that is huge along the null space would leave a larger relative residual than this.
constexpr double no_residual = 1e-11;
constexpr const char* accept_hint = "the option allow_singular (--allow-singular) accepts it";

/// The power of two by which to multiply b, so that neither it nor x is near the end of the range.
int centring_exponent(const Errors& errors) {
  const double b = errors.largest_b;
  const double x = errors.backward < infinity ? errors.largest_x : b;
  if (b == 0 || (std::min(b, x) > 1e-270 && b < 1e270)) return 0;
  return -(refinement::exponent_of(b) + refinement::exponent_of(x)) / 2;
}

template <class W>
void scale_vectors(Vectors<W>& vectors, const std::vector<int>& exponents, int sign) {
  for (std::size_t at = 0; at < vectors.values.size(); ++at) {
    vectors.values[at] =
        times_power_of_two(vectors.values[at], sign * exponents[at % vectors.width]);
  }
}

}  // namespace

SolveReport report_of(std::span<const Errors> errors, int steps) {
  SolveReport worst{.refinement_steps = steps};
  for (const Errors& one : errors) {
    worst.backward_error = std::max(worst.backward_error, one.backward);
    worst.relative_residual = std::max(worst.relative_residual, one.residual);
  }
  return worst;
}

SolveReport worst_of(const SolveReport& a, const SolveReport& b) {
  return {std::max(a.backward_error, b.backward_error),
          std::max(a.relative_residual, b.relative_residual),
          std::max(a.refinement_steps, b.refinement_steps)};
}

template <class W>
CheckedSolver<W>::CheckedSolver(Runtime& runtime, SolverOptions options, CsrMatrix<W> matrix,
                                bool has_single_numbers, RowShare share)
    : factorization_(runtime, std::move(options), std::move(matrix), std::move(share)),
      limits_(factorization_.options(), has_single_numbers),
      whole_{0, factorization_.rows()} {}

template <class W>
void CheckedSolver<W>::forget_factors() {
  probe_.reset();
  null_space_.reset();
}

template <class W>
void CheckedSolver<W>::factorize(bool have_changed) {
  if (have_changed) findings_ = {};
  forget_factors();
  factorization_.factorize();
}

template <class W>
bool CheckedSolver<W>::factorize_taken(const typename Factorization<W>::StartTaking& start_taking) {
  Findings earlier = std::exchange(findings_, {});
  forget_factors();
  const std::optional<bool> have_changed = factorization_.factorize_taken(start_taking);
  if (!have_changed.value_or(true)) findings_ = std::move(earlier);
  return have_changed.has_value();
}

template <class W>
bool CheckedSolver<W>::make_safer() {
  if (!factorization_.make_safer()) return false;
  forget_factors();
  return true;
}

template <class W>
bool CheckedSolver<W>::rescale(Scaling scaling) {
  // One scaling that shows the matrix regular is enough, whatever the next would show.
  if (!findings_.is_singular && probe().finding == Probe::regular) findings_.is_singular = false;
  if (!factorization_.rescale(scaling)) return false;
  forget_factors();
  return true;
}

template <class W>
Systems<W> CheckedSolver<W>::systems(bool is_transposed, std::span<const Index> starts) {
  if (starts.empty()) starts = whole_;
  const Pivoting& pivoting = factorization_.pivoting();
  Runtime* const runtime = &factorization_.runtime();
  if (!is_transposed)
    return {factorization_.interior(), starts, pivoting.col_exponents, runtime, share()};
  std::optional<OwnRows<W>>& rows = findings_.transposed;
  if (!rows) rows = transposed_rows(factorization_.interior(), share());
  return {rows->matrix, starts, pivoting.row_exponents, runtime, rows->share};
}

template <class W>
ApplyInverse<W> CheckedSolver<W>::inverse(bool is_transposed) {
  return [this, is_transposed](Vectors<W>& b) { factorization_.apply(b, is_transposed); };
}

template <class W>
Probe CheckedSolver<W>::probe_with(const ApplyInverse<W>& inverse) {
  return probe_inverse(factorization_.interior(), share(), factorization_.pivoting(),
                       factorization_.options().schur_unknowns, inverse,
                       factorization_.has_vanishing_pivot());
}

template <class W>
const Probe& CheckedSolver<W>::probe() {
  if (!probe_) probe_ = probe_with(inverse(false));
  return *probe_;
}

template <class W>
void CheckedSolver<W>::throw_growth() {
  throw SingularError(fmt::format(
      "no trustworthy answer: with every pivoting that was tried, entries grow or overflow in the "
      "elimination (the factors' backward error is {:.1e})",
      probe().instability));
}

template <class W>
bool CheckedSolver<W>::is_singular() {
  while (!findings_.is_singular) {
    if (factorization_.is_spoilt() && make_safer()) continue;
    Probe::Finding finding = probe().finding;
    if (finding == Probe::nothing && probe().instability > stable &&
        !factorization_.has_many_raised_pivots()) {
      // Solves that mend the factors' errors cost less than new factors.
      finding = probe_with([this](Vectors<W>& b) {
                  b = iterate(b, false, 4 * refinement::epsilon).x;
                }).finding;
    }
    if (finding == Probe::nothing && probe().instability > stable && make_safer()) continue;
    // The scaling alone may have made it look singular, and may be that of earlier values.
    if (finding != Probe::regular && !factorization_.is_fresh() && make_safer()) continue;
    if (finding != Probe::regular && rescale(Scaling::equilibration)) continue;
    if (finding == Probe::nothing && probe().instability > grown) throw_growth();
    findings_.is_singular = finding != Probe::regular;
  }
  return *findings_.is_singular;
}

template <class W>
bool CheckedSolver<W>::is_seen_singular() {
  return (findings_.is_singular || factorization_.has_pivot_near_zero()) && is_singular();
}

template <class W>
bool CheckedSolver<W>::is_nearly_singular() {
  return probe().error > no_digits;
}

/// Goes down the chain, for the present scaling. Returns whether it came to factors that will do.
template <class W>
bool CheckedSolver<W>::settle(double tolerance) {
  const auto is_within = [&](double instability) {
    // Raised pivots leave the inertia alone, which is all that an infinite tolerance asks for.
    return probe().finding == Probe::regular &&
           (factorization_.pivots().raised == 0 || tolerance == infinity) &&
           (probe().error <= tolerance || probe().instability <= instability);
  };
  while (!is_within(stable)) {
    if (!make_safer()) return is_within(grown);
  }
  return true;
}

template <class W>
void CheckedSolver<W>::require_accurate_factors(double tolerance) {
  const auto settled_error = [&] { return settle(tolerance) ? probe().error : infinity; };
  double error = settled_error();
  if (!findings_.are_scalings_compared && !(error < 10 * tolerance) &&
      rescale(Scaling::equilibration)) {
    findings_.are_scalings_compared = true;
    if (settled_error() > error) rescale(Scaling::by_matching);
    error = settled_error();
  }
  if (error < infinity) return;
  if (probe().instability > grown) throw_growth();
  throw SingularError("no trustworthy answer: the matrix is singular or nearly so");
}

template <class W>
double CheckedSolver<W>::estimate_inverse_norm(bool is_transposed,
                                               std::span<const double> weights) {
  const auto weigh = [&](Vectors<W>& x) {
    for (std::size_t at = 0; at < weights.size(); ++at) x.values[at] *= weights[at];
  };
  return estimate_norm<W>(whole_[1], share(), factorization_.options().schur_unknowns,
                          [&](Vectors<W>& x, bool turns) {
                            if (turns) weigh(x);
                            x = iterate(x, is_transposed != turns, 1e-13).x;
                            if (!turns) weigh(x);
                          });
}

/// Refinement, and then GMRES. That gives up at the first vector that it cannot finish: safer
/// factors will serve them all.
template <class W>
Solution<W> CheckedSolver<W>::iterate(const Vectors<W>& b, bool is_transposed, double enough) {
  Solution<W> solution =
      solve_and_refine(systems(is_transposed), b, inverse(is_transposed), enough);
  const double goal = std::max(enough / 0.4, std::min(limits_.goal, 40 * refinement::epsilon));
  const int steps_before = solution.steps;
  for (int index = 0; index < b.width; ++index) {
    if (solution.errors[index].backward <= goal) continue;
    Solution<W> one{solution.x.vector(index), {solution.errors[index]}, steps_before};
    refine_by_gmres(systems(is_transposed), b.vector(index), inverse(is_transposed), enough, one);
    for (Index row = 0; row < b.size(); ++row) solution.x[row][index] = one.x.values[row];
    solution.errors[index] = one.errors[0];
    solution.steps = std::max(solution.steps, one.steps);
    if (one.errors[0].backward > goal) break;
  }
  return solution;
}

template <class W>
void CheckedSolver<W>::round_for_user(const Systems<W>& systems, const Vectors<W>& b,
                                      Solution<W>& solution) {
  if (!limits_.is_single) return;
  for (W& value : solution.x.values)
    value = for_host(refinement::rounded_to_single(for_tasks(value)));
  Vectors<W> residual(b.size(), b.width);
  solution.errors = measure(systems, b, solution.x, residual);
}

template <class W>
Solution<W> CheckedSolver<W>::refine(const Vectors<W>& b, std::span<const Index> starts) {
  Solution<W> solution =
      solve_and_refine(systems(false, starts), b, inverse(false), limits_.enough);
  round_for_user(systems(false, starts), b, solution);
  return solution;
}

template <class W>
bool CheckedSolver<W>::needs_no_fallback(const Errors& errors, bool is_transposed) const {
  return errors.backward <= limits_.goal && errors.residual <= limits_.residual &&
         centring_exponent(errors) == 0 &&
         (!limits_.is_doubtful(errors) || findings_.is_benign.at(is_transposed).value_or(false));
}

template <class W>
Solution<W> CheckedSolver<W>::attempt_in_range(const Vectors<W>& b, bool is_transposed,
                                               bool is_matrix_singular) {
  if (is_matrix_singular) {
    // Where b is not in A's range, each further step would add to x's null part. Left alone, x
    // stays linear in b, as an eigensolver needs.
    Solution<W> plain =
        solve_and_refine(systems(is_transposed), b, inverse(is_transposed), infinity);
    const SolveReport report = report_of(plain.errors, 0);
    if (report.backward_error <= limits_.backward && report.relative_residual > 1e-8) return plain;
  }
  Solution<W> solution = iterate(b, is_transposed, limits_.enough);
  const SolveReport report = report_of(solution.errors, 0);
  // A few more bits of the backward error can decide about the residual.
  if (report.backward_error <= limits_.goal && report.relative_residual > limits_.residual / 4) {
    Solution<W> finer = iterate(b, is_transposed, 0);
    if (report_of(finer.errors, 0).relative_residual < report.relative_residual) return finer;
  }
  return solution;
}

/// Where a singular matrix is allowed, an x that leaves no residual needs no verdict on the matrix,
/// which takes several solves and often a second factorization.
template <class W>
std::optional<Solution<W>> CheckedSolver<W>::solve_without_verdict(const Vectors<W>& b,
                                                                   bool is_transposed) {
  const SolverOptions& options = factorization_.options();
  if (!options.allow_singular || !options.checks_solutions || options.single_precision_factors ||
      findings_.is_singular || !factorization_.has_pivot_near_zero() ||
      factorization_.has_many_raised_pivots())
    return std::nullopt;
  Solution<W> solution =
      solve_and_refine(systems(is_transposed), b, inverse(is_transposed), limits_.enough);
  const auto stands = [&](const Errors& errors) {
    return errors.backward <= limits_.backward && centring_exponent(errors) == 0 &&
           errors.residual <= std::min(no_residual, limits_.residual) &&
           errors.even_residual <= no_residual;
  };
  if (!std::ranges::all_of(solution.errors, stands)) return std::nullopt;
  return solution;
}

/// The best that the present factors give. Underflow in x is not counted as an error.
template <class W>
Solution<W> CheckedSolver<W>::attempt(const Vectors<W>& b, bool is_transposed) {
  const bool is_matrix_singular = is_seen_singular();
  if (is_matrix_singular && !factorization_.options().allow_singular) {
    throw SingularError(fmt::format(
        "no trustworthy solution: the matrix is singular or nearly so; {}", accept_hint));
  }
  if (is_matrix_singular) {
    if (factorization_.stop_raising_pivots()) forget_factors();
    while (probe().residual > grown && make_safer()) {
    }
  }
  Solution<W> solution = attempt_in_range(b, is_transposed, is_matrix_singular);
  std::vector<int> exponents(b.width);
  std::ranges::transform(solution.errors, exponents.begin(), centring_exponent);
  if (std::ranges::count(exponents, 0) == b.width) return solution;

  Vectors<W> centred = b.clone();
  scale_vectors(centred, exponents, 1);
  solution = attempt_in_range(centred, is_transposed, is_matrix_singular);
  scale_vectors(solution.x, exponents, -1);
  for (int index = 0; index < b.width; ++index) {
    const bool fits = std::ranges::all_of(solution.x.vector(index).values, is_finite<W>);
    if (share().over_ranks(fits ? 0 : 1) > 0)
      solution.errors[index].backward = solution.errors[index].residual = infinity;
  }
  return solution;
}

/// Of a singular matrix, and beyond doubt. This spares an eigensolver the null space's cost.
template <class W>
bool CheckedSolver<W>::is_out_of_range(const Vectors<W>& b, int index, bool is_transposed) {
  std::vector<W>& normal = findings_.normals.at(is_transposed);
  if (share().over_ranks(normal.empty() ? 0 : 1) == 0) {
    // One step of inverse iteration.
    Vectors<W> y(b.size(), 1);
    Random random(share().first_row());
    for (Index row = 0; row < b.size(); ++row) {
      y.values[row] = times_power_of_two(random.below(1 << 20) / 0x1p19 - 1,
                                         -factorization_.exponents(!is_transposed)[row]);
    }
    for (const Index unknown : factorization_.options().schur_unknowns) y.values[unknown] = 0;
    factorization_.apply(y, !is_transposed);
    normal = std::move(y.values);
  }
  const std::vector<int>& exponents = factorization_.exponents(is_transposed);
  W product = 0;
  double length = 0;
  double largest = 0;
  for (Index row = 0; row < b.size(); ++row) {
    product += normal[row] * b[row][index];
    length += times_power_of_two(rough_magnitude(normal[row]), -exponents[row]);
    largest = std::max(largest, times_power_of_two(rough_magnitude(b[row][index]), exponents[row]));
  }
  const double along = std::abs(share().over_ranks(product));
  length = share().over_ranks(length);
  return along > std::sqrt(limits_.epsilon) * length * share().over_ranks(largest, Reduction::max);
}

/// Null pivots can blow mere rounding up into an x so huge that it solves nothing. Where the system
/// has solutions, the other pivots give one.
template <class W>
void CheckedSolver<W>::mend_consistent(const Vectors<W>& b, bool is_transposed,
                                       Solution<W>& solution) {
  const auto miss = [](const Errors& errors) {
    return std::max(errors.residual, errors.even_residual);
  };
  const double noticeable = std::sqrt(limits_.epsilon);
  for (int index = 0; index < b.width; ++index) {
    Errors& errors = solution.errors[index];
    if ((miss(errors) <= noticeable && errors.backward <= limits_.backward) ||
        is_out_of_range(b, index, is_transposed))
      continue;
    if (!null_space_) null_space_.emplace(NullSpace<W>::of(factorization_));
    const Vectors<W> own = b.vector(index);
    Solution<W> one = solve_and_refine<W>(
        systems(is_transposed), own,
        [&](Vectors<W>& x) { null_space_->solve_in_range(x, is_transposed); }, limits_.enough);
    round_for_user(systems(is_transposed), own, one);
    if (!(one.errors[0].backward <= std::min(limits_.backward, noticeable)) ||
        (errors.backward <= limits_.backward && miss(errors) <= miss(one.errors[0])))
      continue;
    for (Index row = 0; row < b.size(); ++row) solution.x[row][index] = one.x.values[row];
    errors = one.errors[0];
  }
}

/// Skeel's bound, ‖ |A⁻¹|·(|A||x| + |b|) ‖ / ‖x‖, is how much x magnifies the rounding of A and b.
template <class W>
void CheckedSolver<W>::require_digits(const Vectors<W>& b, const Solution<W>& solution,
                                      bool is_transposed) {
  const auto relative_error = [&](std::vector<W> x, const std::vector<W>& own_b) {
    double largest = 0;
    for (const W value : x) largest = std::max(largest, rough_magnitude(value));
    largest = share().over_ranks(largest, Reduction::max);
    if (largest < refinement::min_normal) return 0.0;
    for (W& value : x) value /= largest;
    const Systems<W> system = systems(is_transposed);
    std::vector<double> sizes = multiply_magnitudes(system.matrix, x, system.share);
    for (std::size_t row = 0; row < own_b.size(); ++row)
      sizes[row] += rough_magnitude(own_b[row]) / largest;
    return limits_.epsilon / 2 * estimate_inverse_norm(!is_transposed, sizes);
  };
  std::optional<bool>& is_benign = findings_.is_benign.at(is_transposed);
  for (int index = 0; index < b.width; ++index) {
    if (!limits_.is_doubtful(solution.errors[index])) continue;
    if (!is_benign) is_benign = 2 * relative_error(std::vector<W>(b.size(), 1), {}) < no_digits;
    if (*is_benign) return;
    if (relative_error(solution.x.vector(index).values, b.vector(index).values) < no_digits)
      continue;
    throw SingularError(fmt::format(
        "no trustworthy solution: the matrix is singular or nearly so, and rounding A or b could "
        "change every digit of x (relative residual {:.1e}); {}",
        solution.errors[index].residual, accept_hint));
  }
}

template <class W>
Solution<W> CheckedSolver<W>::solve(Vectors<W>& b, bool is_transposed) {
  for (const Index unknown : factorization_.options().schur_unknowns)
    std::fill_n(b[unknown], b.width, W{0});
  if (std::optional<Solution<W>> solution = solve_without_verdict(b, is_transposed))
    return *std::move(solution);
  if (!factorization_.options().checks_solutions && !is_seen_singular() &&
      factorization_.are_factors_plain()) {
    Solution<W> plain{b.clone(), {Errors{}}};
    plain.errors[0].backward = plain.errors[0].residual = infinity;
    factorization_.apply(plain.x, is_transposed);
    return plain;
  }
  const auto backward_error = [](const Solution<W>& solution) {
    return report_of(solution.errors, 0).backward_error;
  };
  Solution<W> best = attempt(b, is_transposed);
  const auto goal = [&] {
    return findings_.is_singular.value_or(false) ? limits_.backward : limits_.goal;
  };
  while (backward_error(best) > goal() && (make_safer() || rescale(Scaling::equilibration))) {
    Solution<W> next = attempt(b, is_transposed);
    if (backward_error(next) < backward_error(best)) best = std::move(next);
  }
  const bool has_overflowed = backward_error(best) == infinity;
  round_for_user(systems(is_transposed), b, best);
  if (findings_.is_singular.value_or(false)) mend_consistent(b, is_transposed, best);

  const SolveReport report = report_of(best.errors, best.steps);
  if (report.backward_error == infinity) {
    throw SingularError(has_overflowed
                            ? "no trustworthy solution: it overflows, or its residual does"
                            : "no trustworthy solution: it is out of single precision's range");
  }
  if (report.backward_error > limits_.backward) {
    if (probe().instability > grown) throw_growth();
    throw SingularError(
        fmt::format("no trustworthy solution: the backward error stays at {:.1e}, above its limit "
                    "of {:.1e}",
                    report.backward_error, limits_.backward));
  }
  if (!(report.relative_residual <= limits_.residual)) {
    throw SingularError(fmt::format(
        "no trustworthy solution: the relative residual is {:.1e}, above its limit of {:.1e}; the "
        "matrix is too badly conditioned or scaled for that",
        report.relative_residual, limits_.residual));
  }
  require_digits(b, best, is_transposed);
  return best;
}

#define CONVOY_INSTANTIATE(W) template class CheckedSolver<W>
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
