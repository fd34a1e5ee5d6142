// A number with its first and second derivatives by N variables.
#pragma once

#include <array>
#include <cmath>

namespace problems {

template <int N>
struct Jet {
  double value = 0;
  std::array<double, N> gradient{};
  std::array<double, N*(N + 1) / 2> hessian{};  // Its lower triangle, by rows.

  /// f(this), from f's value and first two derivatives.
  Jet composed(double f, double slope, double curvature) const {
    Jet result{f};
    for (int i = 0, at = 0; i < N; ++i) {
      result.gradient[i] = slope * gradient[i];
      for (int j = 0; j <= i; ++j, ++at)
        result.hessian[at] = slope * hessian[at] + curvature * gradient[i] * gradient[j];
    }
    return result;
  }

  friend Jet operator+(Jet a, const Jet& b) {
    a.value += b.value;
    for (int i = 0; i < N; ++i) a.gradient[i] += b.gradient[i];
    for (int at = 0; at < N * (N + 1) / 2; ++at) a.hessian[at] += b.hessian[at];
    return a;
  }

  friend Jet operator*(const Jet& a, const Jet& b) {
    Jet result{a.value * b.value};
    for (int i = 0, at = 0; i < N; ++i) {
      result.gradient[i] = a.gradient[i] * b.value + a.value * b.gradient[i];
      for (int j = 0; j <= i; ++j, ++at) {
        result.hessian[at] = a.hessian[at] * b.value + a.value * b.hessian[at] +
                             a.gradient[i] * b.gradient[j] + a.gradient[j] * b.gradient[i];
      }
    }
    return result;
  }

  friend Jet operator*(double a, const Jet& b) { return b.composed(a * b.value, a, 0); }
  friend Jet operator-(const Jet& a, const Jet& b) { return a + -1 * b; }
  friend Jet operator-(Jet a, double b) { return a.value -= b, a; }
  friend Jet sin(const Jet& a) {
    return a.composed(std::sin(a.value), std::cos(a.value), -std::sin(a.value));
  }
  friend Jet cos(const Jet& a) {
    return a.composed(std::cos(a.value), -std::sin(a.value), -std::cos(a.value));
  }
};

}  // namespace problems
