// A nonlinear program as sums of terms, each of a few variables.
#pragma once

#include <functional>
#include <string_view>
#include <tuple>
#include <vector>

#include "jet.hpp"

namespace problems {

inline constexpr double unbounded = 1e20;
inline constexpr int objective = -1;  // In place of a constraint's number.

struct Model {
  struct Linear {
    int row;
    int variable;
    double factor;
  };

  struct Term {
    int row;
    std::vector<int> variables;
    std::function<double(const double* x)> value;
    /// Writes the gradient, and then the Hessian's lower triangle by rows.
    std::function<void(const double* x, double* derivatives)> differentiate;
  };

  int add_variable(double low, double high, double start) {
    lower.push_back(low);
    upper.push_back(high);
    starts.push_back(start);
    return static_cast<int>(starts.size()) - 1;
  }

  int add_constraint(double low, double high) {
    row_lower.push_back(low);
    row_upper.push_back(high);
    return static_cast<int>(row_lower.size()) - 1;
  }

  void add(int row, int variable, double factor) { linear.push_back({row, variable, factor}); }

  /// `f` takes a number or a Jet for each of the variables, which must differ.
  template <int N, class F>
  void add(int row, const std::array<int, N>& variables, F f) {
    const auto value = [=](const double* x) {
      return std::apply([&](auto... at) { return f(x[at]...); }, variables);
    };
    const auto differentiate = [=](const double* x, double* derivatives) {
      std::array<Jet<N>, N> jets{};
      for (int i = 0; i < N; ++i) {
        jets[i].value = x[variables[i]];
        jets[i].gradient[i] = 1;
      }
      const Jet<N> result = std::apply(f, jets);
      for (const double one : result.gradient) *derivatives++ = one;
      for (const double one : result.hessian) *derivatives++ = one;
    };
    terms.push_back({row, {variables.begin(), variables.end()}, value, differentiate});
  }

  std::vector<double> lower, upper, starts;
  std::vector<double> row_lower, row_upper;
  std::vector<Linear> linear;
  std::vector<Term> terms;
};

/// Throws std::invalid_argument, which lists the names, for any other.
Model make_model(std::string_view name, int size);

}  // namespace problems
