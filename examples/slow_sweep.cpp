// docs/profiling.md finds out why this is slow. With any argument it is the mended program.
#include <cmath>
#include <convoy/runtime.hpp>
#include <cstdio>

constexpr int iterations = 100'000;

/// The Lyapunov exponent of the logistic map, for one growth rate.
struct Orbit {
  static constexpr const char* name = "orbit";
  static void cpu(convoy::Write<double> exponent, double rate) {
    double x = 0.3;
    double sum = 0;
    for (int i = 0; i < iterations; ++i, x = rate * x * (1 - x))
      sum += std::log(std::abs(rate * (1 - 2 * x)));
    exponent[0] = sum / iterations;
  }
};

struct OrbitWithCost : Orbit {
  static convoy::Cost cost(convoy::Write<double>, double) { return {.flops = 100.0 * iterations}; }
};

template <class Kind>
std::vector<double> sweep(convoy::Runtime& runtime, int rates) {
  const convoy::Phase phase = runtime.phase("sweep");
  const auto exponents = runtime.collection<double>("exponents", convoy::Layout(rates));
  for (int i = 0; i < rates; ++i) runtime.submit<Kind>(exponents[i], 2.5 + 1.5 * i / rates);
  return runtime.gather(exponents);
}

int main(int argc, char**) {
  convoy::Runtime runtime;
  const auto exponents = (argc > 1 ? sweep<OrbitWithCost> : sweep<Orbit>)(runtime, 1000);
  std::printf("%.4f at 2.5, and %.4f near 4\n", exponents.front(), exponents.back());
  return std::abs(exponents.front() - std::log(0.5)) < 1e-3 && exponents.back() > 0.5 ? 0 : 1;
}
