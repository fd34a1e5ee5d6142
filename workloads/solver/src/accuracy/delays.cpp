// The steps of a Factorization that take pivots out of their fronts.
#include <algorithm>

#include "accuracy/factorization.hpp"

namespace convoy::solver {
namespace {

constexpr double weak_pivot = 1e-5;
/// Of each round. They make one dense front, so for more it is faster to delay pivots.
constexpr Index max_postponed = 1000;
constexpr int max_postponements = 3;
/// The second delays more pivots, and is for what the first leaves unstable.
constexpr double usual_threshold = 0.05;
constexpr double strict_threshold = 0.25;
constexpr int max_runs_before_settling = 15;

}  // namespace

template <class W>
bool Factorization<W>::delay_more() {
  if (!delayed_factors_) {
    if (!postpone_weak_pivots()) delay_pivots();
    return true;
  }
  if (delayed_factors_->rule().threshold == strict_threshold) return false;
  make_delayed_factors(strict_threshold);
  ++fallbacks_;
  return true;
}

/// Moves a few weak pivots to a last front, so that no one rank's cores need see all the work.
/// The other pivots stay as the swaps left them, so that the weak ones are the same.
template <class W>
bool Factorization<W>::postpone_weak_pivots() {
  share_.require_whole();
  if (is_on_own_cores() || delay_tree_ || postponements_ == max_postponements) return false;
  const PivotList<W> pivots = static_factors_->pivots();
  const std::vector<int> weak = pivots.weak_slots(weak_pivot);
  if (std::ssize(weak) > std::min(max_postponed, static_cast<Index>(std::sqrt(rows()))))
    return false;
  std::vector<Index> row_at = slots().row_at;
  const std::vector<int> swaps = static_factors_->swaps();
  for (std::size_t slot = 0; slot < swaps.size(); ++slot)
    std::swap(row_at[slot], row_at[slot + swaps[slot]]);
  const std::vector<Index> col_at = form() == Form::lu ? slots().col_at : row_at;
  Pivoting pivoting = pivoting_;
  for (Index slot = 0; slot < matrix_.rows; ++slot)
    pivoting.col_of_row[row_at[slot]] = col_at[slot];
  pivoting.leader.clear();
  pivoting.partner.assign(matrix_.rows, none);
  for (const int slot : pivots.pairs()) {
    pivoting.partner[col_at[slot]] = col_at[slot + 1];
    pivoting.partner[col_at[slot + 1]] = col_at[slot];
  }

  std::vector<bool> is_postponed(matrix_.rows);
  for (const Index unknown : postponed_) is_postponed[unknown] = true;
  const std::size_t before = postponed_.size();
  for (const int slot : weak) {
    for (const Index unknown : {col_at[slot], pivoting.partner[col_at[slot]]}) {
      if (unknown != none && !is_postponed[unknown]) postponed_.push_back(unknown);
    }
  }
  if (postponed_.size() == before) return false;
  if (postponements_++ == 0) order_before_postponing_ = slots().col_at;
  ++fallbacks_;
  analyze(form(), std::move(pivoting), col_at);
  return true;
}

/// Without an `order`, one is chosen.
template <class W>
std::shared_ptr<const DelayTree> Factorization<W>::make_delay_tree(
    Form form, std::span<const Index> order) const {
  const OrderRequest request{.ordering = order.empty() ? Ordering::automatic : Ordering::given,
                             .given = order,
                             .partner = pivoting_.partner,
                             .leader = pivoting_.leader,
                             .kept = options_.schur_unknowns,
                             .runtime = &runtime_};
  return std::make_shared<DelayTree>(
      runtime_, matrix_, pivoting_.col_of_row, form,
      order_fronts(matrix_, pivoting_, form, request, common_tuning(runtime_)).tree,
      !request.kept.empty());
}

/// On a GPU and on ranks, one rank's cores only find the pivots, and settled fronts do the rest.
template <class W>
void Factorization<W>::delay_pivots() {
  ++fallbacks_;
  if (std::exchange(postponements_, 0) > 0) {
    postponed_.clear();
    analyze(form(), pivoting_for(form()), order_before_postponing_);
  }
  drop_factors();
  if (!delay_tree_) delay_tree_ = make_delay_tree(form(), slots().col_at);
  if (is_on_own_cores() || is_just_settled_) {
    runs_before_settling_ = is_on_own_cores() ? next_runs_before_settling_ : 0;
    next_runs_before_settling_ = std::min(2 * runs_before_settling_ + 1, max_runs_before_settling);
    return make_delayed_factors(usual_threshold);
  }
  PivotOrder order;
  std::int64_t delayed = 0;
  const CsrMatrix<W>& values = matrix();
  runtime_.together([&] {
    if (runtime_.rank() != 0) return;
    const DelayedElimination<W> found = eliminate_with_delays(
        runtime_, *delay_tree_, values, pivoting_, {form(), usual_threshold}, false);
    order = order_of(*delay_tree_, found, form());
    delayed = found.delayed;
  });
  delayed_pivots_ = reduce_over_ranks(runtime_, delayed);
  settle(std::move(order));
  is_just_settled_ = true;
}

template <class W>
void Factorization<W>::make_delayed_factors(double threshold) {
  delayed_factors_ = std::make_shared<ThresholdFactors<W>>(
      runtime_, delay_tree_, matrix(), pivoting_, ThresholdRule{form(), threshold});
}

/// Analyzes fronts that have each pivot where the delays took it on the first rank.
template <class W>
void Factorization<W>::settle(PivotOrder order) {
  drop_factors();
  for (std::vector<Index>* list : {&order.rows, &order.cols, &order.counts, &order.seconds}) {
    if (runtime_.rank() != 0) list->clear();
    *list = join_over_ranks<Index>(runtime_, *list);
  }
  if (order.counts.empty()) return;  // The factorization was cut short.
  const bool is_alone = runtime_.ranks() == 1;
  const bool has_kept = !options_.schur_unknowns.empty();
  auto [tree, col_of_row] =
      settle_fronts(*delay_tree_, matrix_, order, common_tuning(runtime_).panel_width, is_alone);
  OrderedFronts fronts{std::move(tree), slots().ordering};
  Pivoting pivoting{{std::move(col_of_row), pivoting_.row_exponents, pivoting_.col_exponents}};
  if (is_alone) {
    analysis_ =
        analyze_fronts(runtime_, matrix_, pivoting.col_of_row, std::move(fronts), form(), has_kept);
    analysis_.rescale(matrix_, pivoting);
  } else {
    on_ranks_ = analyze_whole_on_ranks(runtime_, matrix_, pivoting, form(), fronts, has_kept);
  }
  pivoting_ = std::move(pivoting);
}

/// Values that keep spoiling the settled fronts get ever longer without them.
template <class W>
void Factorization<W>::reuse_delays() {
  if (runs_before_settling_ == 0) return settle(delayed_factors_->order());
  --runs_before_settling_;
  if (is_fresh_) return;
  renew(form());
  --fallbacks_;  // No factorization is repeated.
}

template <class W>
std::shared_ptr<ThresholdFactors<W>> Factorization<W>::threshold_factors(const Matching* other) {
  share_.require_whole();
  pivots();
  if (delayed_factors_ && other == nullptr) return delayed_factors_;
  const Form pivoted = form() == Form::cholesky ? Form::ldlh : form();
  const auto order = blocks_ ? std::span<const Index>{} : slots().col_at;
  auto factors = std::make_shared<ThresholdFactors<W>>(
      runtime_, delay_tree_ ? delay_tree_ : make_delay_tree(pivoted, order), matrix(),
      other != nullptr ? *other : pivoting_, ThresholdRule{pivoted, usual_threshold});
  factors->compute();
  return factors;
}

#define CONVOY_INSTANTIATE(W)                         \
  template bool Factorization<W>::delay_more();       \
  template void Factorization<W>::delay_pivots();     \
  template void Factorization<W>::settle(PivotOrder); \
  template void Factorization<W>::reuse_delays();     \
  template std::shared_ptr<ThresholdFactors<W>> Factorization<W>::threshold_factors(const Matching*)
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
