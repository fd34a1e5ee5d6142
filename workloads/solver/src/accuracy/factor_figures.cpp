// What a Factorization's pivots and sizes say.
#include <numbers>

#include "accuracy/factorization.hpp"
#include "symbolic/summary.hpp"

namespace convoy::solver {
namespace {

/// Each costs GMRES a step or two.
constexpr double many_raised = 4;

template <class W>
struct Product {
  LogDeterminant<W> value;

  void add(const Product& other) {
    value = {value.sign * other.value.sign, value.log_magnitude + other.value.log_magnitude};
  }
};

}  // namespace

/// Rounding leaves the last pivot of a singular matrix far above zero where the matrix is large,
/// or its null vector uneven, and further in step with the growth of the entries.
template <class W>
double Factorization<W>::near_zero() const {
  if (arithmetic_ == Arithmetic::single) return 1e-3 * std::max(1.0, pivots().largest / 10);
  return std::max(1e-6, 1e-11 * pivots().largest);
}

template <class W>
bool Factorization<W>::has_vanishing_pivot() const {
  return pivots().smallest < 1e-14;
}

template <class W>
bool Factorization<W>::has_many_raised_pivots() const {
  return !delayed_factors_ && pivots().raised > many_raised;
}

template <class W>
std::vector<Index> Factorization<W>::columns_near_zero() {
  if (!has_pivot_near_zero()) return {};
  if (blocks_) return blocks_->weak_columns(near_zero());
  std::vector<Index> columns = factors().pivots().weak_slots(near_zero());
  const std::vector<Index>& at = delayed_factors_ ? delayed_factors_->order().cols : slots().col_at;
  for (Index& slot : columns) slot = at[slot];
  return columns;
}

template <class W>
LogDeterminant<W> Factorization<W>::log_determinant() {
  std::vector<Product<W>> product{
      {blocks_ ? blocks_->log_determinant() : factors().pivots().log_product()}};
  share_.add_up(product);
  LogDeterminant<W> result = product.front().value;
  double exponent = 0;
  for (const std::vector<int>* exponents : {&pivoting_.row_exponents, &pivoting_.col_exponents})
    exponent = std::accumulate(exponents->begin(), exponents->end(), exponent);
  result.log_magnitude -= std::numbers::ln2 * share_.over_ranks(exponent);
  if (form() == Form::lu &&
      (blocks_ ? is_odd(pivoting_.col_of_row) : factors().is_permutation_odd()))
    result.sign = W{0} - result.sign;
  return result;
}

template <class W>
FactorSummary Factorization<W>::summary() const {
  const FactorSizes own = on_ranks_ ? on_ranks_->own_sizes : sizes_of(analysis_);
  FactorSummary summary = blocks_
                              ? blocks_->summary(matrix_)
                              : summarize(slots(), on_ranks_ ? on_ranks_->all_sizes : own, own,
                                          {all_entries_, is_complex<W>,
                                           arithmetic_ == Arithmetic::single, runtime_.has_gpu()});
  if (delayed_factors_) {
    const std::int64_t nonzeros = delayed_factors_->nonzeros();
    summary.memory_bytes += (nonzeros - summary.nonzeros) * std::int64_t{sizeof(W)};
    summary.nonzeros = summary.own_nonzeros = nonzeros;
    summary.flops = summary.own_flops = (is_complex<W> ? 4 : 1) * delayed_factors_->flops();
  }
  summary.delayed_pivots += delayed_pivots_;
  summary.raised_pivots = pivots_ ? static_cast<std::int64_t>(pivots_->raised) : 0;
  summary.fallbacks = fallbacks_;
  summary.holds_whole_matrix = share_.is_whole();
  return summary;
}

#define CONVOY_INSTANTIATE(W)                                        \
  template double Factorization<W>::near_zero() const;               \
  template bool Factorization<W>::has_vanishing_pivot() const;       \
  template bool Factorization<W>::has_many_raised_pivots() const;    \
  template std::vector<Index> Factorization<W>::columns_near_zero(); \
  template LogDeterminant<W> Factorization<W>::log_determinant();    \
  template FactorSummary Factorization<W>::summary() const
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
