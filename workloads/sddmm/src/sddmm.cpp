#include "convoy/sddmm.hpp"

#include <fmt/core.h>

#include "overflow_check.hpp"
#include "sampled_state.hpp"

namespace convoy {
namespace {

using namespace sddmm;

template <class T>
void check_sizes(const Plan& plan, DenseRows<T> a, DenseRows<T> b, std::size_t results,
                 const SamplingTerms<T>& terms) {
  const Index b_rows = plan.own_columns();
  if (a.rows != plan.rows || b.rows != b_rows || a.depth != b.depth || a.depth < 0) {
    throw InputError(
        fmt::format("the pattern is {} x {}, A is {} x {} and B is {} x {}; A needs {} rows, B "
                    "needs {}, and both one width",
                    plan.rows, plan.cols, a.rows, a.depth, b.rows, b.depth, plan.rows, b_rows));
  }
  if (terms.heads < 1) throw InputError(fmt::format("there are {} heads", terms.heads));
  for (const auto& [name, rows] : {std::pair{'A', a}, {'B', b}}) {
    constexpr std::int64_t longest = 1 << 27;
    if (rows.stride < rows.depth || rows.stride > longest || rows.head_stride < 0) {
      throw InputError(
          fmt::format("{} has a width of {}, a stride of {} and a head stride of {}; a stride is "
                      "from the width to {}, and a head stride is not negative",
                      name, rows.depth, rows.stride, rows.head_stride, longest));
    }
    if (rows.data == nullptr && rows.rows > 0 && rows.depth > 0)
      throw InputError(fmt::format("{} has no data", name));
  }
  const auto entries = static_cast<std::size_t>(plan.entries);
  if (results != entries * terms.heads) {
    throw InputError(fmt::format("P has {} elements, and needs {} for each of {} heads", results,
                                 entries, terms.heads));
  }
  check_terms(plan, terms);
}

}  // namespace

template <class T>
SampledOperands<T>::SampledOperands(std::shared_ptr<Plan> plan, DenseRows<T> a, DenseRows<T> b,
                                    std::span<T> p, const SamplingTerms<T>& terms,
                                    bool is_p_overwritten) {
  Runtime& runtime = plan->runtime;
  runtime.together([&] { check_sizes(*plan, a, b, p.size(), terms); });
  if (!is_same_on_all_ranks(runtime, a.depth) || !is_same_on_all_ranks(runtime, terms.heads))
    throw InputError("the ranks' operands differ in width or in their number of heads");
  runtime.together([&] {
    const bool is_on_gpu = !p.empty() && runtime.is_on_gpu(p.data());
    state_.reset(new State{{plan, is_on_gpu}});
    const auto add = [&](const char* name, DenseRows<T> rows, Axis axis, Use use) {
      const ArrayShape shape{rows.rows, rows.depth, terms.heads, rows.stride, rows.head_stride};
      return &state_->steps.add(name, rows.data, shape, axis, use, true);
    };
    state_->a = add("A", a, Axis::rows, Use::read);
    state_->b = add("B", b, Axis::columns, Use::read);
    state_->p = add("P", {p.data(), plan->entries, 1}, Axis::entries,
                    is_p_overwritten ? Use::written : Use::changed);
    state_->add_product(terms);
  });
}

template <class T>
SampledOperands<T>::~SampledOperands() = default;
template <class T>
SampledOperands<T>::SampledOperands(SampledOperands&&) noexcept = default;
template <class T>
SampledOperands<T>& SampledOperands<T>::operator=(SampledOperands&&) noexcept = default;

template <class T>
void SampledOperands<T>::submit() const {
  state_->steps.submit();
}

template <class T>
void SampledOperands<T>::check() const {
  const State& state = *state_;
  if (has_non_finite(state.steps.plan().runtime, p()))
    check_overflow(state.steps, *state.a, *state.b, state.scale, *state.p);
}

template <class T>
std::span<const Piece<T>> SampledOperands<T>::a() const {
  return state_->a->own();
}
template <class T>
std::span<const Piece<T>> SampledOperands<T>::b() const {
  return state_->b->own();
}
template <class T>
std::span<const Piece<T>> SampledOperands<T>::p() const {
  return state_->p->own();
}

template <class T>
void SampledProduct::compute(DenseRows<T> a, DenseRows<T> b, std::type_identity_t<std::span<T>> p,
                             const SamplingTerms<T>& terms) const {
  const Phase phase = plan()->runtime.phase("sample");
  const SampledOperands<T> operands(plan(), a, b, p, terms, terms.beta == 0);
  const bool adds_non_finite = terms.beta != 0 && has_non_finite(plan()->runtime, operands.p());
  operands.submit();
  if (!adds_non_finite) operands.check();
  plan()->runtime.wait();
}

#define CONVOY_INSTANTIATE(T)                                                        \
  template class SampledOperands<T>;                                                 \
  template void SampledProduct::compute<T>(DenseRows<T>, DenseRows<T>, std::span<T>, \
                                           const SamplingTerms<T>&) const
CONVOY_INSTANTIATE(float);
CONVOY_INSTANTIATE(double);

}  // namespace convoy
