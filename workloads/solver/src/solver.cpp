#include "convoy/solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis.hpp"
#include "factors.hpp"
#include "refinement.hpp"

namespace convoy {
namespace {

using solver::Index;

bool is_not_finite(double value) { return !std::isfinite(value); }

CsrMatrix<double> checked(const CsrMatrix<double>& given) {
  if (given.rows != given.cols) {
    throw InputError(
        fmt::format("the matrix is {} x {}; solving needs a square one", given.rows, given.cols));
  }
  CsrMatrix<double> matrix = canonical(given);
  if (const auto bad = std::ranges::find_if(matrix.values, is_not_finite);
      bad != matrix.values.end()) {
    const auto at = bad - matrix.values.begin();
    const auto row = std::ranges::upper_bound(matrix.row_starts, at) - matrix.row_starts.begin();
    throw InputError(fmt::format("the matrix's entry in row {}, column {} (from 1) is {}", row,
                                 matrix.columns[at] + 1, *bad));
  }
  return matrix;
}

}  // namespace

struct SparseSolver::State {
  CsrMatrix<double> matrix;
  solver::Analysis analysis;
  std::unique_ptr<solver::Factors> factors = {};
  bool is_factorized = false;
  std::int64_t raised_pivots = 0;
};

SparseSolver::SparseSolver(Runtime& runtime, const SolverOptions& options)
    : runtime_(&runtime), options_(options) {}
SparseSolver::~SparseSolver() = default;
SparseSolver::SparseSolver(SparseSolver&&) noexcept = default;
SparseSolver& SparseSolver::operator=(SparseSolver&&) noexcept = default;

void SparseSolver::analyze(const CsrMatrix<double>& matrix) {
  CsrMatrix<double> own = checked(matrix);
  solver::Analysis analysis = solver::analyze_matrix(
      own, options_.ordering, solver::Tiling::for_machine(runtime_->machine()), runtime_->ranks());
  state_ = std::make_unique<State>(std::move(own), std::move(analysis));
}

void SparseSolver::factorize(const CsrMatrix<double>& matrix) {
  if (!state_) throw UsageError("factorize needs analyze to have been called");
  CsrMatrix<double> own = checked(matrix);
  if (own.row_starts != state_->matrix.row_starts || own.columns != state_->matrix.columns) {
    throw InputError("the matrix's pattern is not the analyzed one; call analyze again");
  }
  state_->is_factorized = false;
  state_->matrix = std::move(own);
  if (!state_->factors)
    state_->factors = std::make_unique<solver::Factors>(*runtime_, state_->analysis);
  state_->raised_pivots = state_->factors->compute(state_->matrix.values);
  state_->is_factorized = true;
}

SolveReport SparseSolver::solve(std::span<const double> b, std::span<double> x) {
  if (!state_ || !state_->is_factorized) {
    throw UsageError("solve needs factorize to have been called");
  }
  if (std::ssize(b) != state_->matrix.rows || x.size() != b.size()) {
    throw InputError(fmt::format("the matrix has {} rows, but b has {} and x has {}",
                                 state_->matrix.rows, b.size(), x.size()));
  }
  if (const auto bad = std::ranges::find_if(b, is_not_finite); bad != b.end()) {
    throw InputError(
        fmt::format("row {} (from 1) of the right-hand side is {}", bad - b.begin() + 1, *bad));
  }

  solver::Factors& factors = *state_->factors;
  const auto [solution, report] = solver::solve_and_refine(
      state_->matrix, b, [&](std::span<double> vector) { factors.apply(vector); });
  if (!(report.backward_error <= options_.max_backward_error &&
        report.relative_residual <= options_.max_relative_residual)) {
    throw SingularError(fmt::format(
        "no trustworthy solution: the matrix is singular or nearly so (backward error {:.1e}, "
        "relative residual {:.1e}, {} pivots near zero)",
        report.backward_error, report.relative_residual, state_->raised_pivots));
  }
  std::ranges::copy(solution, x.begin());
  return report;
}

FactorSummary SparseSolver::summary() const {
  if (!state_) throw UsageError("summary needs analyze to have been called");
  FactorSummary summary{.ordering = state_->analysis.ordering,
                        .fronts = state_->analysis.tree.size(),
                        .raised_pivots = state_->raised_pivots};
  for (const solver::FrontLayout& front : state_->analysis.fronts) {
    summary.nonzeros +=
        std::llround(solver::front_entries(front.panels.length(), front.tiles.length()));
    for (Index j = 0; j < front.block_cols(); ++j) {
      summary.flops += front.column_flops(j);
      if (front.owner_of(j) != runtime_->rank()) continue;
      const std::int64_t rows =
          front.panels.length() + (j < front.panels.parts() ? front.tiles.length() : 0);
      summary.own_nonzeros += rows * front.cols(j).size();
      summary.own_flops += front.column_flops(j);
    }
  }
  return summary;
}

}  // namespace convoy
