#pragma once

#include "steps.hpp"

namespace convoy::sddmm {

/// Collective. Its tasks run where P is, and only their flags come back.
template <class T>
bool has_non_finite(Runtime& runtime, std::span<const Piece<T>> p);

/// Collective, and slow. Throws NoAnswerError for an entry that is not finite though its terms are.
template <class T>
void check_overflow(const Steps& steps, const Operand<T>& a, const Operand<T>& b,
                    const Operand<T>* scale, const Operand<T>& p);

}  // namespace convoy::sddmm
