#pragma once

namespace convoy::solver {

#ifdef __x86_64__
template <class Work>
[[gnu::target("avx2,popcnt"), gnu::flatten]] void in_avx2(const Work& work) {
  work();
}
#endif

/// Runs `work`, with all that it calls inlined, in AVX2 where the processor has that. Products and
/// sums stay apart, so the results are the same.
template <class Work>
void in_wide_registers(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return in_avx2(work);
#endif
  work();
}

}  // namespace convoy::solver
