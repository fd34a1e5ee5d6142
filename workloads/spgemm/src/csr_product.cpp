#include "convoy/csr_product.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "csr_stage.hpp"
#include "operand_checks.hpp"
#include "overflow.hpp"
#include "overflow_check.hpp"
#include "rearrangement.hpp"

namespace convoy {

using namespace spgemm;

namespace {

Shape shape_of(const Edges& pattern) { return {pattern.size(), pattern.targets()}; }

bool has_sorted_rows(const OwnPattern& own) {
  for (std::size_t row = 0; row + 1 < own.row_starts.size(); ++row) {
    const auto end = own.columns.begin() + own.row_starts[row + 1];
    if (std::adjacent_find(own.columns.begin() + own.row_starts[row], end, std::greater_equal()) !=
        end)
      return false;
  }
  return true;
}

OwnPattern read_mask(Runtime& runtime, const Edges& mask) {
  OwnPattern own = own_pattern(runtime, mask);
  if (has_sorted_rows(own)) return own;
  const std::size_t entries = own.columns.size();
  CsrMatrix<float> sorted = canonical<float>({static_cast<Index>(own.row_starts.size() - 1),
                                              mask.targets(), std::move(own.row_starts),
                                              std::move(own.columns), std::vector<float>(entries)});
  return {std::move(sorted.row_starts), std::move(sorted.columns)};
}

/// Turns the caller's matrix into one that a stage takes, which is mostly the same matrix.
template <class T>
class Factor {
 public:
  /// `own` is this rank's part of `pattern`, and becomes that of what `take` returns.
  Factor(Runtime& runtime, const Edges& pattern, bool transposes, OwnPattern& own)
      : runtime_(runtime), pattern_(pattern), digest_(digest(pattern, own)) {
    if (transposes || is_so_on_any_rank(runtime, !has_sorted_rows(own)))
      rearranged_.emplace(runtime, pattern, transposes, own);
  }

  void check_pattern(const Edges& given) {
    if (is_same_object(given, pattern_)) return;
    const OwnPattern own = own_pattern(runtime_, given);
    runtime_.together([&] { check_digest(digest(given, own), digest_); });
    pattern_ = given;
  }

  const Csr<T>& take(const Csr<T>& given) const {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the caller keeps its operand
    return rearranged_ ? rearranged_->submit(given) : given;
  }

 private:
  static std::uint64_t digest(const Edges& pattern, const OwnPattern& own) {
    return digest_of(pattern_of(own), pattern.targets());
  }

  Runtime& runtime_;
  Edges pattern_;
  std::uint64_t digest_;
  std::optional<Rearrangement<T>> rearranged_;
};

}  // namespace

template <class T>
struct CsrProduct<T>::State {
  explicit State(Runtime& its_runtime) : runtime(its_runtime) {}

  void multiply(const Csr<T>& a, const Csr<T>& b, OwnPattern b_pattern,
                const CsrProductOptions& options) {
    const Rules rules = rules_of<T>(options);
    OwnPattern a_pattern = own_pattern(runtime, a);
    std::optional<OwnPattern> mask;
    if (options.mask) mask = read_mask(runtime, *options.mask);
    const Csr<T>& left = factors.emplace_back(runtime, a, options.transpose_a, a_pattern).take(a);
    const Csr<T>& right = factors.emplace_back(runtime, b, options.transpose_b, b_pattern).take(b);
    stages.emplace_back(runtime, left, std::move(a_pattern), right, std::move(b_pattern.row_starts),
                        std::move(mask), rules);
  }

  Runtime& runtime;
  std::deque<Factor<T>> factors;  // A and B, or A, P and Pᵀ.
  std::deque<CsrStage<T>> stages;
};

template <class T>
CsrProduct<T>::CsrProduct(Runtime& runtime) : state_(std::make_unique<State>(runtime)) {}

template <class T>
CsrProduct<T>::CsrProduct(Runtime& runtime, const Csr<T>& a, const Csr<T>& b,
                          const CsrProductOptions& options)
    : CsrProduct(runtime) {
  const Phase phase = runtime.phase("multiply");
  const Shape shape =
      check_factors(shape_of(a), options.transpose_a, shape_of(b), options.transpose_b);
  if (options.mask) check_mask(shape_of(*options.mask), shape);
  state_->multiply(a, b, own_pattern(runtime, b), options);
}

template <class T>
CsrProduct<T> CsrProduct<T>::triple(Runtime& runtime, const Csr<T>& a, const Csr<T>& p) {
  const Phase phase = runtime.phase("multiply");
  check_triple(shape_of(a), shape_of(p));
  CsrProduct product(runtime);
  State& state = *product.state_;
  OwnPattern pattern = own_pattern(runtime, p);
  state.multiply(a, p, pattern, {});
  runtime.flush();  // A·P runs while the host transposes P's pattern.
  const Csr<T>& transpose = state.factors.emplace_back(runtime, p, true, pattern).take(p);
  const CsrStage<T>& first = state.stages.front();
  state.stages.emplace_back(runtime, transpose, std::move(pattern), first.result(),
                            first.result_starts(), std::nullopt);
  return product;
}

template <class T>
CsrProduct<T>::~CsrProduct() = default;
template <class T>
CsrProduct<T>::CsrProduct(CsrProduct&&) noexcept = default;
template <class T>
CsrProduct<T>& CsrProduct<T>::operator=(CsrProduct&&) noexcept = default;

template <class T>
void CsrProduct<T>::refill(const Csr<T>& a, const Csr<T>& b) {
  if (&a == &result() || &b == &result())
    throw UsageError("a product cannot be refilled from its own result");
  auto& [runtime, factors, stages] = *state_;
  const Phase phase = runtime.phase("refill");
  factors[0].check_pattern(a);
  factors[1].check_pattern(b);
  const Csr<T>& left = factors[0].take(a);
  stages[0].refill(left, factors[1].take(b));
  if (stages.size() > 1) stages[1].refill(factors[2].take(b), stages[0].result());
}

template <class T>
void CsrProduct<T>::check(const Csr<T>& a, const Csr<T>& b) const {
  Runtime& runtime = state_->runtime;
  std::vector<T> values = own_items(runtime, result().values());
  const bool is_finite =
      std::ranges::all_of(parts_of<T>(values), [](Real<T> part) { return std::isfinite(part); });
  if (!is_so_on_any_rank(runtime, !is_finite)) return;
  OwnPattern own = own_pattern(runtime, result());
  const CsrMatrix<T> rows{static_cast<Index>(own.row_starts.size() - 1), result().cols(),
                          std::move(own.row_starts), std::move(own.columns), std::move(values)};
  const std::vector<T> a_values = own_items(runtime, a.values());
  check_overflow<T>(runtime, rows, a_values, own_items(runtime, b.values()));
}

template <class T>
Csr<T>& CsrProduct<T>::result() & {
  return state_->stages.back().result();
}

template <class T>
const Csr<T>& CsrProduct<T>::result() const& {
  return state_->stages.back().result();
}

template <class T>
Csr<T> CsrProduct<T>::result() && {
  return std::move(std::exchange(state_, nullptr)->stages.back().result());
}

template <class T>
std::int64_t CsrProduct<T>::products() const {
  std::int64_t sum = 0;
  for (const CsrStage<T>& stage : state_->stages) sum += stage.products();
  return sum;
}

#define CONVOY_INSTANTIATE(T) template class CsrProduct<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy
