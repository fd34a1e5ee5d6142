#include "accuracy/factorization.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ordering/symmetry.hpp"

namespace convoy::solver {
namespace {

/// Pivots that have moved this far since the scaling was chosen have outlived it.
constexpr double stale_drift = 1e8;
constexpr int negligible_spread = 4;
/// As a last resort a block-triangular matrix of this size can have fronts, however they fill.
constexpr Index max_rows_of_any_fill = 2000;

/// The logarithm of the most by which one scaling's condition number can exceed the other's.
int spread_between(const std::vector<int>& exponents, std::vector<int> others) {
  if (others.empty()) return 0;
  std::ranges::transform(others, exponents, others.begin(), std::minus{});
  return std::ranges::max(others) - std::ranges::min(others);
}

template <class W>
CsrMatrix<W> with_identity_at(const CsrMatrix<W>& matrix, const std::vector<Index>& unknowns) {
  std::vector<bool> is_replaced(matrix.rows);
  for (const Index unknown : unknowns) is_replaced[unknown] = true;
  CsrMatrix<W> result{matrix.rows, matrix.cols, {0}, {}, {}};
  for (Index row = 0; row < matrix.rows; ++row) {
    for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
      if (is_replaced[row] || is_replaced[matrix.columns[at]]) continue;
      result.columns.push_back(matrix.columns[at]);
      result.values.push_back(matrix.values[at]);
    }
    if (is_replaced[row]) {
      result.columns.push_back(row);
      result.values.push_back(1);
    }
    result.row_starts.push_back(std::ssize(result.columns));
  }
  return result;
}

[[noreturn]] void throw_indefinite(Index col) {
  throw SingularError(fmt::format(
      "the matrix is not positive definite: Cholesky fails at column {} (from 1); LDLT would not "
      "need it to be",
      col + 1));
}

}  // namespace

template <class W>
Factorization<W>::Factorization(Runtime& runtime, SolverOptions options, CsrMatrix<W> matrix,
                                RowShare share, std::optional<ScaledBlock> block)
    : runtime_(runtime),
      options_(std::move(options)),
      matrix_(std::move(matrix)),
      share_(std::move(share)),
      all_entries_(share_.over_ranks(std::int64_t{std::ssize(matrix_.values)})),
      may_take_blocks_(!block && share_.is_whole()),
      arithmetic_(options_.single_precision_factors ? Arithmetic::single : Arithmetic::wide) {
  if (runtime.has_gpu() && ResidentMatrix<W>::is_possible(runtime, matrix_))
    resident_ = std::make_unique<ResidentMatrix<W>>(runtime, matrix_);
  values_changed();
  const Form form = choose_form();
  if (block) {
    amd_order_ = std::move(block->amd_order);
    analyze(form, {{identity(rows()), std::vector<int>(rows()), std::vector<int>(rows())}});
  } else {
    analyze(form, pivoting_for(form));
  }
  is_fresh_ = true;
}

template <class W>
const CsrMatrix<W>& Factorization<W>::matrix() const {
  if (resident_) resident_->update_host();
  return matrix_;
}

template <class W>
void Factorization<W>::values_changed() {
  is_form_checked_ = false;
  pivots_.reset();
  is_fresh_ = false;
  scaling_ = Scaling::by_matching;
  is_just_settled_ = false;
  if (arithmetic_ == Arithmetic::wide_unraised) {
    arithmetic_ = Arithmetic::wide;
    static_factors_.reset();
  }
  if (!options_.schur_unknowns.empty())
    interior_ = with_identity_at(matrix_, options_.schur_unknowns);
}

template <class W>
Form Factorization<W>::choose_form() const {
  const Method method = options_.method;
  if (method == Method::lu) return Form::lu;
  const std::optional<Place> asymmetry = find_asymmetry(matrix(), share_, true);
  if (!asymmetry) {
    if (method == Method::ldlt) return Form::ldlh;
    const Index failure = first_diagonal_not_positive(interior(), share_);
    if (failure != none && method == Method::cholesky) throw_indefinite(failure);
    return failure == none ? Form::cholesky : Form::ldlh;
  }
  if (is_complex<W> && method != Method::cholesky && !find_asymmetry(matrix(), share_, false))
    return Form::ldlt;
  if (method == Method::automatic) return Form::lu;
  throw InputError(fmt::format(
      "{0} needs a {1} matrix, but entries ({2}, {3}) and ({3}, {2}) do not match (from 1)",
      method == Method::cholesky ? "Cholesky" : "LDLT",
      !is_complex<W> ? "symmetric"
                     : (method == Method::cholesky ? "Hermitian" : "symmetric or Hermitian"),
      asymmetry->row + 1, asymmetry->col + 1));
}

template <class W>
bool Factorization<W>::suits(Form form) const {
  return form == Form::lu || !find_asymmetry(matrix(), share_, is_hermitian(form));
}

template <class W>
Pivoting Factorization<W>::pivoting_for(Form form, Scaling scaling) const {
  std::vector<LogCost> costs(interior().values.size());
  std::ranges::transform(interior().values, costs.begin(),
                         [](W value) { return cost_of(rough_magnitude(value)); });
  if (share_.is_whole())
    return choose_pivoting(interior(), costs, form, scaling, options_.allow_singular);
  std::optional<Pivoting> pivoting = pivot_on_diagonal(matrix_, costs, form, share_.ghosts());
  if (!pivoting || (form == Form::lu && options_.ordering == Ordering::automatic &&
                    looks_triangular(runtime_, matrix_)))
    throw NeedsWholeMatrix();
  return *std::move(pivoting);
}

template <class W>
void Factorization<W>::drop_factors() {
  pivots_.reset();
  static_factors_.reset();
  delayed_factors_.reset();
}

/// Returns false where the whole matrix is to have fronts.
template <class W>
bool Factorization<W>::analyze_blocks(Form form, Pivoting& pivoting) {
  BlockPlan plan = plan_blocks(runtime_, matrix_, pivoting, form, options_);
  if (plan.runs.empty()) {
    if (!plan.amd_orders.empty()) amd_order_ = std::move(plan.amd_orders.front());
    return false;
  }
  blocks_ =
      std::make_unique<BlockFactors<W>>(runtime_, options_, matrix(), std::move(plan), pivoting);
  analysis_ = {};
  on_ranks_.reset();
  pivoting_ = std::move(pivoting);
  return true;
}

/// With an `order`, that one is kept, under the name that it had.
template <class W>
void Factorization<W>::analyze(Form form, Pivoting pivoting, std::span<const Index> order) {
  drop_factors();
  delay_tree_.reset();
  delayed_pivots_ = 0;
  if (order.empty() && may_take_blocks_ && analyze_blocks(form, pivoting)) return;
  const std::vector<Index> amd_order = std::exchange(amd_order_, {});
  const OrderRequest request{order.empty() ? options_.ordering : Ordering::given,
                             order.empty() ? options_.order : order,
                             pivoting.partner,
                             pivoting.leader,
                             postponed_,
                             options_.schur_unknowns,
                             &runtime_,
                             form != Form::lu,
                             amd_order};
  const auto name = [&](Slots& fresh) {
    if (!order.empty()) fresh.ordering = slots().ordering;
  };
  if (runtime_.ranks() == 1) {
    Analysis analysis = analyze_pattern(runtime_, matrix_, pivoting, form, request);
    name(analysis);
    analysis_ = std::move(analysis);
  } else if (share_.is_whole()) {
    auto analysis = analyze_whole_on_ranks(
        runtime_, matrix_, pivoting, form,
        order_fronts(matrix_, pivoting, form, request, common_tuning(runtime_)),
        !request.kept.empty());
    name(*analysis);
    on_ranks_ = std::move(analysis);
  } else {
    on_ranks_ = analyze_row_blocks(matrix_, share_.ghosts(), form, pivoting.ties);
  }
  blocks_.reset();
  pivoting_ = std::move(pivoting);
}

/// Chooses the pivoting for the present values, and repeats only as much analysis as that needs.
template <class W>
void Factorization<W>::renew(Form form) {
  pivots_.reset();
  is_just_settled_ = false;
  Pivoting pivoting = pivoting_for(form);
  // Delays find their own pairs.
  const bool keeps_delays =
      delay_tree_ && form == slots().form && pivoting.col_of_row == delay_tree_->col_of_row;
  const bool has_new_ties =
      share_.over_ranks(pivoting.ties.empty() || pivoting.ties == pivoting_.ties ? 0 : 1) > 0;
  const bool has_same_graph = !blocks_ && !delay_tree_ && !has_new_ties && postponed_.empty() &&
                              pivoting.col_of_row == pivoting_.col_of_row &&
                              (pivoting.partner.empty() || pivoting.partner == pivoting_.partner) &&
                              (pivoting.leader.empty() || pivoting.leader == pivoting_.leader);
  postponed_.clear();
  postponements_ = 0;
  if (keeps_delays || (has_same_graph && form == slots().form)) {
    if (resident_) static_factors_.reset();
    if (!on_ranks_) analysis_.rescale(matrix_, pivoting);
    pivoting_.row_exponents = std::move(pivoting.row_exponents);
    pivoting_.col_exponents = std::move(pivoting.col_exponents);
  } else {
    analyze(form, std::move(pivoting), has_same_graph ? slots().col_at : std::span<const Index>{});
  }
  is_fresh_ = true;
  ++fallbacks_;
}

template <class W>
void Factorization<W>::compute() {
  pivots_.reset();
  if (delayed_factors_) {
    if (resident_) resident_->update_host();
    accept(delayed_factors_->compute());
    delayed_pivots_ = delayed_factors_->delayed();
    return;
  }
  accept(blocks_ ? blocks_->compute(matrix(), arithmetic_) : compute_static());
}

template <class W>
void Factorization<W>::make_static_factors() {
  if (static_factors_) return;
  ++generation_;
  static_factors_ =
      on_ranks_ ? make_rank_factors(runtime_, matrix_, share_, *on_ranks_, pivoting_, arithmetic_)
                : StaticFactors<W>::make(runtime_, matrix_, resident_.get(), analysis_, pivoting_,
                                         arithmetic_);
}

template <class W>
PivotSummary Factorization<W>::compute_static() {
  make_static_factors();
  const std::uint64_t cuda_tasks = runtime_.statistics().cuda_tasks;
  const PivotSummary pivots = static_factors_->compute();
  has_run_on_gpu_ = runtime_.statistics().cuda_tasks > cuda_tasks;
  return pivots;
}

template <class W>
Index Factorization<W>::column_at(Index slot) const {
  if (share_.is_whole()) return slots().col_at[slot];
  const std::vector<Index>& labels = on_ranks_->own_col_labels;
  const auto own = static_cast<Index>(std::ranges::find(labels, slot) - labels.begin());
  return share_.over_ranks(own < rows() ? share_.first_row() + own : 0);
}

/// Or computes again, if Cholesky has failed.
template <class W>
void Factorization<W>::accept(const PivotSummary& pivots) {
  if (pivots.first_failure < infinity) {
    if (options_.method == Method::automatic) {
      renew(Form::ldlh);
    } else if (arithmetic_ == Arithmetic::single) {
      arithmetic_ = Arithmetic::wide;
      drop_factors();
      ++fallbacks_;
    } else {
      throw_indefinite(column_at(static_cast<Index>(pivots.first_failure)));
    }
    return compute();
  }
  if (is_fresh_) when_fresh_ = pivots;
  pivots_ = pivots;
}

template <class W>
bool Factorization<W>::has_gone_stale() const {
  return !is_fresh_ && (pivots().raised > when_fresh_.raised ||
                        pivots().smallest * stale_drift < when_fresh_.smallest ||
                        pivots().largest > stale_drift * when_fresh_.largest);
}

template <class W>
void Factorization<W>::factorize() {
  if (!is_fresh_ && !is_form_checked_ && !suits(form())) renew(choose_form());
  if (delayed_factors_) reuse_delays();
  compute();
  renew_if_stale();
}

template <class W>
void Factorization<W>::renew_if_stale() {
  if (!has_gone_stale()) return;
  renew_pivots();
  compute();
}

/// A new scaling seldom mends a pivot that has vanished from settled fronts.
template <class W>
void Factorization<W>::renew_pivots() {
  const bool has_raised = pivots().raised > 0;
  renew(form());
  if (has_raised && delay_tree_ && !delayed_factors_) delay_pivots();
}

template <class W>
bool Factorization<W>::prepare_to_take() {
  if (interior_ || blocks_ || !ResidentMatrix<W>::is_possible(runtime_, matrix_)) return false;
  if (!resident_) {
    drop_factors();
    resident_ = std::make_unique<ResidentMatrix<W>>(runtime_, matrix_);
  }
  return true;
}

template <class W>
std::optional<bool> Factorization<W>::factorize_taken(const StartTaking& start_taking) {
  if (delayed_factors_) settle(delayed_factors_->order());
  // That is a last resort, for one set of values.
  if (arithmetic_ == Arithmetic::wide_unraised) values_changed();
  // Until the findings are in, which a failed task would prevent, nothing is known of the values.
  const bool was_fresh = std::exchange(is_fresh_, false);
  is_form_checked_ = false;
  pivots_.reset();
  make_static_factors();
  start_taking(*resident_, form());
  const PivotSummary pivots = compute_static();
  const std::optional<bool> have_changed = resident_->finish_taking();
  is_fresh_ = was_fresh;
  if (have_changed.value_or(true)) values_changed();
  if (!have_changed) return std::nullopt;
  is_form_checked_ = true;
  accept(pivots);
  renew_if_stale();
  return have_changed;
}

/// Where no block has a step left, fronts for the whole matrix bring their own.
template <class W>
bool Factorization<W>::make_blocks_safer() {
  if (const std::optional<PivotSummary> pivots = blocks_->make_safer(matrix())) {
    if (arithmetic_ == Arithmetic::single) arithmetic_ = Arithmetic::wide;
    ++fallbacks_;
    accept(*pivots);
    return true;
  }
  if (form() == Form::cholesky ||
      (blocks_->plan().coupling_entries > 0 && rows() > max_rows_of_any_fill))
    return false;
  may_take_blocks_ = false;
  renew(form());
  compute();
  return true;
}

template <class W>
bool Factorization<W>::make_safer() {
  if (blocks_ && is_fresh_) return make_blocks_safer();
  if (!is_fresh_) {
    renew_pivots();
  } else if (arithmetic_ == Arithmetic::single) {
    arithmetic_ = Arithmetic::wide;
    drop_factors();
    ++fallbacks_;
  } else if (form() == Form::cholesky || !delay_more()) {
    return false;
  }
  compute();
  return true;
}

template <class W>
std::optional<Matching> Factorization<W>::other_scaling(Scaling scaling) const {
  if (form() == Form::cholesky) return std::nullopt;
  share_.require_whole();
  Matching other = pivoting_for(form(), scaling);
  if (spread_between(other.row_exponents, pivoting_.row_exponents) +
          spread_between(other.col_exponents, pivoting_.col_exponents) <=
      negligible_spread)
    return std::nullopt;
  return other;
}

template <class W>
bool Factorization<W>::rescale(Scaling scaling) {
  if (form() == Form::cholesky || std::exchange(scaling_, scaling) == scaling ||
      !other_scaling(scaling))
    return false;
  renew(form());
  compute();
  return true;
}

template <class W>
bool Factorization<W>::stop_raising_pivots() {
  if (delayed_factors_ || arithmetic_ == Arithmetic::wide_unraised ||
      (arithmetic_ == Arithmetic::wide && pivots().raised == 0))
    return false;
  arithmetic_ = Arithmetic::wide_unraised;
  drop_factors();
  ++fallbacks_;
  compute();
  return true;
}

template <class W>
const PivotSummary& Factorization<W>::pivots() const {
  if (!pivots_) throw UsageError("this call needs factorize to have succeeded first");
  return *pivots_;
}

template <class W>
Factors<W>& Factorization<W>::factors() {
  pivots();
  if (delayed_factors_) return *delayed_factors_;
  return *static_factors_;
}

template <class W>
void Factorization<W>::apply(Vectors<W>& b, bool is_transposed) {
  pivots();
  blocks_ ? blocks_->apply(matrix(), b, is_transposed) : factors().apply(b, is_transposed);
}

#define CONVOY_INSTANTIATE(W) template class Factorization<W>
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
