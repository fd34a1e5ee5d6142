// Solves with a factorization, and goes down the chain of fallbacks until the answer can be
// trusted.
#pragma once

#include "accuracy/factorization.hpp"
#include "accuracy/limits.hpp"
#include "accuracy/null_space.hpp"
#include "accuracy/probe.hpp"
#include "common/own_rows.hpp"

namespace convoy::solver {

/// What solving needs beside the factors.
template <class W>
class CheckedSolver {
 public:
  CheckedSolver(Runtime& runtime, SolverOptions options, CsrMatrix<W> matrix,
                bool has_single_numbers, RowShare share = {});

  /// For the analyzed pattern.
  template <class Values>
  void factorize(const Values& values) {
    factorize(factorization_.set_values(values));
  }
  /// For the values that the factorization has.
  void factorize(bool have_changed);
  /// As Factorization's. Returns whether there are factors.
  bool factorize_taken(const typename Factorization<W>::StartTaking& start_taking);

  /// The whole chain. Throws SingularError at its end. Zeroes the Schur unknowns of `b`.
  Solution<W> solve(Vectors<W>& b, bool is_transposed);
  /// Refinement alone, for the systems of a block-diagonal matrix.
  Solution<W> refine(const Vectors<W>& b, std::span<const Index> starts);
  /// Whether a refined solution of a regular matrix stands without a closer look.
  bool needs_no_fallback(const Errors& errors, bool is_transposed) const;

  /// To working precision. This may make the factors safer.
  bool is_singular();
  /// The same where a pivot gives cause to ask, and otherwise false at no cost.
  bool is_seen_singular();
  /// For a regular matrix: whether a solve can still lose every digit. A triangular one can be so,
  /// however far its entries are from making it singular.
  bool is_nearly_singular();
  /// For a regular matrix: makes the factors safer until their relative error is within
  /// `tolerance`, or is all due to the matrix's condition.
  void require_accurate_factors(double tolerance);
  /// Of diag(weights)·A⁻¹ or diag(weights)·A⁻ᵀ in the 1-norm. No weights are ones.
  double estimate_inverse_norm(bool is_transposed, std::span<const double> weights = {});
  /// As Factorization's.
  bool make_safer();

  const RowShare& share() const { return factorization_.share(); }
  Factorization<W>& factorization() { return factorization_; }
  const Limits& limits() const { return limits_; }

 private:
  /// What has been found out about the present values.
  struct Findings {
    std::optional<OwnRows<W>> transposed;
    std::optional<bool> is_singular;
    bool are_scalings_compared = false;
    /// For A and Aᵀ: whether rounding A and b leaves digits of every x.
    std::array<std::optional<bool>, 2> is_benign;
    /// For a singular A and Aᵀ: a vector to which the range is orthogonal.
    std::array<std::vector<W>, 2> normals;
  };

  Systems<W> systems(bool is_transposed, std::span<const Index> starts = {});
  ApplyInverse<W> inverse(bool is_transposed);
  Solution<W> iterate(const Vectors<W>& b, bool is_transposed, double enough);
  std::optional<Solution<W>> solve_without_verdict(const Vectors<W>& b, bool is_transposed);
  Solution<W> attempt(const Vectors<W>& b, bool is_transposed);
  Solution<W> attempt_in_range(const Vectors<W>& b, bool is_transposed, bool is_matrix_singular);
  bool is_out_of_range(const Vectors<W>& b, int index, bool is_transposed);
  void mend_consistent(const Vectors<W>& b, bool is_transposed, Solution<W>& solution);
  void round_for_user(const Systems<W>& systems, const Vectors<W>& b, Solution<W>& solution);
  void require_digits(const Vectors<W>& b, const Solution<W>& solution, bool is_transposed);
  Probe probe_with(const ApplyInverse<W>& inverse);
  const Probe& probe();
  void forget_factors();
  bool rescale(Scaling scaling);
  bool settle(double tolerance);
  [[noreturn]] void throw_growth();

  Factorization<W> factorization_;
  Limits limits_;
  std::array<Index, 2> whole_;
  Findings findings_;
  // Of the present factors.
  std::optional<Probe> probe_;
  std::optional<NullSpace<W>> null_space_;
};

SolveReport report_of(std::span<const Errors> errors, int steps);
SolveReport worst_of(const SolveReport& a, const SolveReport& b);

}  // namespace convoy::solver
