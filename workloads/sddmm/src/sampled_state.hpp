// What a SampledProduct is bound to, wherever the pieces came from.
#pragma once

#include <fmt/core.h>

#include <cmath>

#include "convoy/sddmm.hpp"
#include "steps.hpp"

namespace convoy {
namespace sddmm {

template <class T>
void check_terms(const Plan& plan, const SamplingTerms<T>& terms) {
  if (!std::isfinite(terms.alpha) || !std::isfinite(terms.beta)) {
    throw InputError(fmt::format("in the operands' precision, alpha is {} and beta is {}",
                                 terms.alpha, terms.beta));
  }
  if (!terms.scale.empty() && std::ssize(terms.scale) != plan.entries) {
    throw InputError(
        fmt::format("the scale has {} values for {} entries", terms.scale.size(), plan.entries));
  }
  if (sizeof(T) > 4 && terms.precision != Precision::strict)
    throw InputError("tf32, fp16 and bf16 need operands of type float");
}

}  // namespace sddmm

template <class T>
struct SampledOperands<T>::State {
  sddmm::StepsOn<T> steps;
  const sddmm::Operand<T>* a = nullptr;
  const sddmm::Operand<T>* b = nullptr;
  const sddmm::Operand<T>* scale = nullptr;
  const sddmm::Operand<T>* p = nullptr;

  /// Once the other arrays are there.
  void add_product(const SamplingTerms<T>& terms) {
    if (!terms.scale.empty()) {
      scale = &steps.add("scale", terms.scale.data(), {std::ssize(terms.scale), 1},
                         sddmm::Axis::entries, sddmm::Use::read);
    }
    steps.sample(*a, *b, scale, *p, terms.alpha, terms.beta, terms.precision);
  }
};

}  // namespace convoy
