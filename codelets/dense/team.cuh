// What the block routines share. They have the meanings of cpu.hpp. Each needs a barrier before it
// if other threads wrote its input, takes the start of shared memory for itself, and ends with a
// barrier.
#pragma once

#include <cmath>

#include "convoy/dense/team.hpp"
#include "convoy/view.hpp"

namespace convoy::dense {

/// The compiler forgets which memory a pointer is in once it has been stored, or chosen from
/// several, and its loads would be generic.
template <class T>
CONVOY_INLINED View<T> in_global_memory(View<T> view) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(view.data()));
#endif
  return view;
}

template <class R>
CONVOY_INLINED R reciprocal_root(R x) {
#ifdef __CUDA_ARCH__
  return rsqrt(x);
#else
  return 1 / std::sqrt(x);
#endif
}

/// Asks the L2 cache for every `step`th line of some elements, from line `first`.
template <class T>
CONVOY_INLINED void prefetch([[maybe_unused]] const T* elements, [[maybe_unused]] int count,
                             [[maybe_unused]] int first = 0, [[maybe_unused]] int step = 1) {
#ifdef __CUDA_ARCH__
  constexpr int line = 128 / sizeof(T);
  CONVOY_ROLLED
  for (int at = first * line; at < count; at += step * line)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(elements + at)));
#endif
}

/// A view of global memory that waits in shared memory, where it takes no registers.
template <class T>
struct Parked {
  View<T> view;

  CONVOY_INLINED View<T> operator()() const { return in_global_memory(view); }
};

}  // namespace convoy::dense
