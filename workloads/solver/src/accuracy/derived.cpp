#include "accuracy/derived.hpp"

#include <algorithm>

#include "accuracy/null_space.hpp"
#include "common/products.hpp"

namespace convoy::solver {
namespace {

/// The relative errors of the factors that each figure bears.
constexpr double error_for_determinant = 1e-10;
constexpr double error_for_condition = 1e-3;

/// The scaled matrix, plus `shift` on the diagonal.
template <class W>
CsrMatrix<W> scaled_and_shifted(const CsrMatrix<W>& a, const std::vector<int>& exponents,
                                double shift) {
  CsrMatrix<W> result{a.rows, a.cols, {0}, {}, {}};
  for (Index row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
      result.columns.push_back(a.columns[at]);
      result.values.push_back(
          times_power_of_two(a.values[at], exponents[row] + exponents[a.columns[at]]));
    }
    result.columns.push_back(row);
    result.values.push_back(shift);
    result.row_starts.push_back(std::ssize(result.columns));
  }
  return canonical(std::move(result));
}

template <class W>
std::int64_t negative_eigenvalues(CheckedSolver<W>& regular) {
  regular.require_accurate_factors(infinity);
  return static_cast<std::int64_t>(regular.factorization().pivots().negative);
}

/// Two shifted matrices count the eigenvalues on either side of a narrow gap around zero. GPUs and
/// ranks can share that work.
template <class W>
std::optional<Inertia> inertia_by_shifts(Factorization<W>& singular, const Matching& scaling,
                                         std::int64_t size) {
  const auto count_below = [&](double bound) -> std::optional<std::int64_t> {
    CheckedSolver<W> shifted(
        singular.runtime(),
        {.method = Method::ldlt, .schur_unknowns = singular.options().schur_unknowns},
        scaled_and_shifted(singular.interior(), scaling.row_exponents, -bound), false);
    shifted.factorize(false);
    if (shifted.is_singular()) return std::nullopt;
    return negative_eigenvalues(shifted);
  };
  for (const double gap : {1e-12, 1e-11, 1e-10}) {
    const auto negative = count_below(-gap);
    const auto not_positive = negative ? count_below(gap) : std::nullopt;
    if (negative && not_positive)
      return Inertia{size - *not_positive, *negative, *not_positive - *negative};
  }
  return std::nullopt;
}

template <class W>
Inertia inertia_of_singular(Factorization<W>& singular, std::int64_t size) {
  if (singular.is_on_own_cores()) {
    const auto null = NullSpace<W>::of(singular);
    if (const auto negative = null.negative_eigenvalues())
      return {size - *negative - null.dimension(), *negative, null.dimension()};
  }
  singular.share().require_whole();
  std::optional<Inertia> least = inertia_by_shifts(singular, singular.pivoting(), size);
  if (least && least->zero <= 1) return *least;
  // As for the null space, the scaling that shows fewer zeros is right.
  if (const std::optional<Matching> other = singular.other_scaling(Scaling::by_matching)) {
    const std::optional<Inertia> matched = inertia_by_shifts(singular, *other, size);
    if (matched && matched->zero > 0 && (!least || matched->zero < least->zero)) least = matched;
  }
  if (least) return *least;
  throw SingularError("no trustworthy inertia: no gap parts the zero eigenvalues from the others");
}

/// Nothing for a matrix of full rank.
template <class W>
std::optional<NullSpace<W>> null_space_of(CheckedSolver<W>& solver) {
  const bool is_singular = solver.is_singular();
  if (!is_singular && !solver.is_nearly_singular()) return std::nullopt;
  auto null = NullSpace<W>::of(solver.factorization(), is_singular ? 1 : 0);
  if (null.dimension() > 0) return null;
  if (!is_singular) return std::nullopt;
  throw SingularError("no trustworthy rank: the matrix is nearly singular, but has no null vector");
}

template <class W>
std::int64_t interior_size(const Factorization<W>& factorization) {
  return factorization.all_rows() - std::ssize(factorization.options().schur_unknowns);
}

/// Whether S·v agrees with A₂₂·v - A₂₁·x for the x that solves A₁₁·x = A₁₂·v.
template <class W>
bool passes_probe(CheckedSolver<W>& solver, std::vector<W>& schur) {
  Factorization<W>& factorization = solver.factorization();
  const CsrMatrix<W>& a = factorization.matrix();
  const std::vector<Index>& kept = factorization.options().schur_unknowns;
  std::vector<W> probe(a.rows);
  for (const Index unknown : kept) probe[unknown] = 1.5 + std::sin(unknown);
  Vectors<W> b(a.rows, 1);
  b.values = multiply(a, probe);
  const Solution<W> inside = solver.solve(b, false);
  for (Index row = 0; row < a.rows; ++row) probe[row] -= inside.x.values[row];

  schur = factorization.factors().kept_front();
  double miss = 0;
  double size = 0;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    W difference = 0;
    for (std::size_t j = 0; j < kept.size(); ++j)
      difference += schur[i + j * kept.size()] * probe[kept[j]];
    for (auto at = a.row_starts[kept[i]]; at < a.row_starts[kept[i] + 1]; ++at) {
      difference -= a.values[at] * probe[a.columns[at]];
      size += std::abs(a.values[at] * probe[a.columns[at]]);
    }
    miss += std::abs(difference);
  }
  return miss <= std::sqrt(solver.limits().epsilon) * size;
}

}  // namespace

template <class W>
LogDeterminant<W> checked_log_determinant(CheckedSolver<W>& solver) {
  if (solver.is_singular()) return {0, -infinity};
  solver.require_accurate_factors(error_for_determinant);
  return solver.factorization().log_determinant();
}

template <class W>
Inertia checked_inertia(CheckedSolver<W>& solver) {
  Factorization<W>& factorization = solver.factorization();
  const std::int64_t size = interior_size(factorization);
  // Cholesky has no growth, so clearly positive pivots prove the matrix definite.
  if (factorization.form() == Form::cholesky && !factorization.has_pivot_near_zero() &&
      !factorization.summary().single_precision_factors && !solver.is_seen_singular())
    return {size, 0, 0};
  if (solver.is_singular()) return inertia_of_singular(factorization, size);
  const std::int64_t negative = negative_eigenvalues(solver);
  return {size - negative, negative, 0};
}

template <class W>
std::int64_t checked_rank(CheckedSolver<W>& solver) {
  const std::optional<NullSpace<W>> null = null_space_of(solver);
  return interior_size(solver.factorization()) - (null ? null->dimension() : 0);
}

template <class W>
std::vector<W> checked_null_space(CheckedSolver<W>& solver, bool is_transposed) {
  const std::optional<NullSpace<W>> null = null_space_of(solver);
  return null ? null->basis(is_transposed) : std::vector<W>{};
}

template <class W>
double estimate_condition(CheckedSolver<W>& solver) {
  const CsrMatrix<W>& a = solver.factorization().interior();
  const std::vector<Index>& kept = solver.factorization().options().schur_unknowns;
  if (solver.factorization().all_rows() == std::ssize(kept)) return 1;
  if (solver.is_singular()) return infinity;
  solver.require_accurate_factors(error_for_condition);
  std::vector<double> column_sums(a.cols);
  Pattern(a).for_each(
      [&](Index, Index col, auto at) { column_sums[col] += std::abs(a.values[at]); });
  for (const Index unknown : kept) column_sums[unknown] = 0;
  if (!solver.share().is_whole()) solver.share().ghosts().fold_in(column_sums, std::plus{});
  const double own = column_sums.empty() ? 0 : std::ranges::max(column_sums);
  const double norm = solver.share().over_ranks(own, Reduction::max);
  return solver.estimate_inverse_norm(false) * norm;
}

template <class W>
std::vector<W> checked_schur_complement(CheckedSolver<W>& solver) {
  std::vector<W> schur;
  while (solver.is_seen_singular() || solver.factorization().pivots().raised > 0 ||
         !passes_probe(solver, schur)) {
    if (solver.is_seen_singular() || !solver.make_safer()) {
      throw SingularError(
          "no trustworthy Schur complement: the matrix without its unknowns is singular or nearly "
          "so");
    }
  }
  return schur;
}

#define CONVOY_INSTANTIATE(W)                                            \
  template LogDeterminant<W> checked_log_determinant(CheckedSolver<W>&); \
  template Inertia checked_inertia(CheckedSolver<W>&);                   \
  template std::int64_t checked_rank(CheckedSolver<W>&);                 \
  template std::vector<W> checked_null_space(CheckedSolver<W>&, bool);   \
  template double estimate_condition(CheckedSolver<W>&);                 \
  template std::vector<W> checked_schur_complement(CheckedSolver<W>&)
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
