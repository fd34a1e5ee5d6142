// A matrix, the choices made for it, and its factors; and the steps by which those are made safer.
#pragma once

#include <optional>

#include "accuracy/block_factors.hpp"
#include "numeric/delayed/threshold_factors.hpp"
#include "numeric/rank_factors.hpp"

namespace convoy::solver {

/// Says that a matrix is a diagonal block of a larger one, and so is matched and scaled already.
struct ScaledBlock {
  std::vector<Index> amd_order;  // If it is known.
};

template <class W>
class Factorization {
 public:
  /// Analyzes a checked matrix, for checked options. Where that is a block of rows, so are all
  /// vectors, and this and any later step may throw NeedsWholeMatrix.
  Factorization(Runtime& runtime, SolverOptions options, CsrMatrix<W> matrix, RowShare share = {},
                std::optional<ScaledBlock> block = {});
  Factorization(const Factorization&) = delete;
  Factorization& operator=(const Factorization&) = delete;

  /// Takes values for the analyzed pattern. Returns whether they differ from the last.
  template <class Values>
  bool set_values(const Values& values) {
    const bool is_stale = resident_ && resident_->is_host_stale();
    const bool are_same = !is_stale && std::ranges::equal(values, matrix_.values, {},
                                                          [](auto value) { return W(value); });
    if (share_.over_ranks(are_same ? 0 : 1) == 0) return false;
    std::ranges::copy(values, matrix_.values.begin());
    if (resident_) resident_->note_host_change();
    values_changed();
    return true;
  }
  /// The same for a matrix whose values are on a GPU, and stay there. Returns nothing, and changes
  /// nothing, where the host must look at them.
  template <class T>
  std::optional<bool> set_values_on_gpu(CsrView<T> matrix) {
    if (!resident_ || !options_.schur_unknowns.empty()) return std::nullopt;
    const std::optional<bool> have_changed = resident_->take(matrix, form());
    if (have_changed.value_or(false)) values_changed();
    is_form_checked_ = is_form_checked_ || have_changed.has_value();
    return have_changed;
  }
  void factorize();
  /// Whether `factorize_taken` can be used. It makes the matrix resident, even without a GPU.
  bool prepare_to_take();
  /// Submits the factorization right behind the tasks of `start_taking`, and only then looks at
  /// their findings. Returns whether the values differ from the last. Returns nothing, and leaves
  /// no factors, where the host must look at them.
  using StartTaking = std::function<void(ResidentMatrix<W>&, Form)>;
  std::optional<bool> factorize_taken(const StartTaking& start_taking);

  /// Takes the next step that could help, and factorizes again. Returns false if none is left.
  bool make_safer();
  /// Starts again with that scaling, until the values change. Returns false, and does nothing, if
  /// it is much the same as the present one.
  bool rescale(Scaling scaling);
  /// That scaling of the whole matrix, unless it is much the same as the present one.
  std::optional<Matching> other_scaling(Scaling scaling) const;
  /// For a singular matrix that is to be solved: factorizes again, if pivots were raised or are in
  /// single precision. Returns whether it did.
  bool stop_raising_pivots();

  Index rows() const { return matrix_.rows; }
  Index all_rows() const { return share_.is_whole() ? rows() : share_.ghosts().total(); }
  const RowShare& share() const { return share_; }
  /// The matrix, with values that may be out of date.
  const CsrMatrix<W>& pattern() const { return matrix_; }
  /// This and the next fetch the values, if they came on a GPU.
  const CsrMatrix<W>& matrix() const;
  /// What is inverted: the matrix, with the identity in place of the Schur unknowns.
  const CsrMatrix<W>& interior() const { return interior_ ? *interior_ : matrix(); }
  const SolverOptions& options() const { return options_; }
  Runtime& runtime() const { return runtime_; }
  const Pivoting& pivoting() const { return pivoting_; }
  const std::vector<int>& exponents(bool of_cols) const {
    return of_cols ? pivoting_.col_exponents : pivoting_.row_exponents;
  }
  Form form() const { return slots().form; }
  /// Whether the pivoting and the scaling were chosen for the present values.
  bool is_fresh() const { return is_fresh_; }

  /// These throw UsageError where there are no factors.
  Factors<W>& factors();
  /// Replaces b with the factors' answer to A·x = b, or to Aᵀ·x = b.
  void apply(Vectors<W>& b, bool is_transposed);
  const PivotSummary& pivots() const;
  /// Whether one could be what rounding leaves of the last pivot of a singular matrix.
  bool has_pivot_near_zero() const { return pivots().smallest < near_zero(); }
  /// Whether they are in double precision, with no pivot raised.
  bool are_factors_plain() const { return arithmetic_ == Arithmetic::wide && pivots().raised == 0; }
  /// Whether one is no larger than rounding error.
  bool has_vanishing_pivot() const;
  /// Whether so many were raised that solves will hardly mend the factors.
  bool has_many_raised_pivots() const;
  /// Whether their growth has also compounded, so that the factors are not worth a probe.
  bool is_spoilt() const { return has_many_raised_pivots() && pivots().largest > 1e13; }
  /// The columns of the pivots near zero.
  std::vector<Index> columns_near_zero();
  /// The present factors if their pivots were delayed, and otherwise such factors beside them.
  /// Those for an `other` scaling, which must outlive them, are always new.
  std::shared_ptr<ThresholdFactors<W>> threshold_factors(const Matching* other = nullptr);
  /// Whether the factors are all in this process's main memory, and its cores do all the work.
  bool is_on_own_cores() const { return runtime_.ranks() == 1 && !runtime_.has_gpu(); }
  /// The factors' own.
  LogDeterminant<W> log_determinant();

  /// Null on several ranks, for a matrix too large, and as a rule without a GPU.
  ResidentMatrix<W>* resident() const { return resident_.get(); }
  /// Null unless tasks alone can solve and refine with the present factors.
  StaticFactors<W>* factors_for_tasks() const {
    return resident_ && !interior_ ? static_factors_.get() : nullptr;
  }
  /// Changes when new static factors take the place of the last.
  std::uint64_t generation() const { return generation_; }
  bool has_run_on_gpu() const { return has_run_on_gpu_; }

  FactorSummary summary() const;

 private:
  const Slots& slots() const {
    if (blocks_) return blocks_->plan();
    return on_ranks_ ? static_cast<const Slots&>(*on_ranks_) : analysis_;
  }
  Index column_at(Index slot) const;
  void values_changed();
  Form choose_form() const;
  bool suits(Form form) const;
  Pivoting pivoting_for(Form form) const { return pivoting_for(form, scaling_); }
  Pivoting pivoting_for(Form form, Scaling scaling) const;
  void analyze(Form form, Pivoting pivoting, std::span<const Index> order = {});
  bool analyze_blocks(Form form, Pivoting& pivoting);
  bool make_blocks_safer();
  void renew(Form form);
  void compute();
  void make_static_factors();
  PivotSummary compute_static();
  void accept(const PivotSummary& pivots);
  void renew_if_stale();
  bool has_gone_stale() const;
  void renew_pivots();
  /// Takes the next of the steps in delays.cpp. Returns false if none is left.
  bool delay_more();
  bool postpone_weak_pivots();
  std::shared_ptr<const DelayTree> make_delay_tree(Form form, std::span<const Index> order) const;
  void delay_pivots();
  void make_delayed_factors(double threshold);
  void settle(PivotOrder order);
  void reuse_delays();
  void drop_factors();
  double near_zero() const;

  Runtime& runtime_;
  SolverOptions options_;
  CsrMatrix<W> matrix_;
  RowShare share_;
  std::int64_t all_entries_;
  std::unique_ptr<ResidentMatrix<W>> resident_;
  std::optional<CsrMatrix<W>> interior_;
  Pivoting pivoting_;
  bool may_take_blocks_;
  std::vector<Index> amd_order_;  // For the next analysis, if it is known.
  // One of these three. The first has its factors within it.
  std::unique_ptr<BlockFactors<W>> blocks_;
  Analysis analysis_;
  std::unique_ptr<RankAnalysis> on_ranks_;
  std::vector<Index> postponed_;
  int postponements_ = 0;
  std::vector<Index> order_before_postponing_;
  Scaling scaling_ = Scaling::by_matching;
  Arithmetic arithmetic_;
  // At most one of these two.
  std::unique_ptr<StaticFactors<W>> static_factors_;
  std::shared_ptr<ThresholdFactors<W>> delayed_factors_;
  /// Once pivots have been delayed. The analysis is then either unused, or settled from the delays.
  std::shared_ptr<const DelayTree> delay_tree_;
  std::int64_t delayed_pivots_ = 0;
  bool is_just_settled_ = false;  // For the present values and scaling.
  /// The factorizations that are to delay pivots before the next is settled: now, and next time.
  int runs_before_settling_ = 0;
  int next_runs_before_settling_ = 0;
  std::optional<PivotSummary> pivots_;
  /// Whether the pivoting was chosen for the present values, and how the pivots were when it was.
  bool is_fresh_ = true;
  PivotSummary when_fresh_;
  bool is_form_checked_ = false;  // Against the present values.
  bool has_run_on_gpu_ = false;
  std::uint64_t generation_ = 0;
  int fallbacks_ = 0;
};

}  // namespace convoy::solver
