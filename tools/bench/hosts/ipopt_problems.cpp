// ipopt-problems NAME SIZE: solves one with the options of ipopt.opt, and prints the result as
// JSON. It knows nothing of Convoy.
#include <IpStdCInterface.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <string>

#include "ipopt_model.hpp"

namespace {

using problems::Model;
using problems::objective;

struct Run {
  Model model;
  int iterations = 0;
  int corrected_iterations = 0;  // Those in which the inertia made Ipopt change the Hessian.
};

const Model& model_of(void* run) { return static_cast<Run*>(run)->model; }

/// Calls `visit(row, variable, derivative)` for the objective or the constraints. Without x, the
/// derivatives are meaningless.
template <class Visit>
void for_each_first(const Model& model, const double* x, bool of_objective, Visit visit) {
  for (const auto& [row, variable, factor] : model.linear) {
    if ((row == objective) == of_objective) visit(row, variable, factor);
  }
  std::array<double, 16> derivatives{};
  for (const Model::Term& term : model.terms) {
    if ((term.row == objective) != of_objective) continue;
    if (x != nullptr) term.differentiate(x, derivatives.data());
    const double* next = derivatives.data();
    for (const int variable : term.variables) visit(term.row, variable, *next++);
  }
}

/// Calls `visit(row, variable, other, derivative)`.
template <class Visit>
void for_each_second(const Model& model, const double* x, Visit visit) {
  std::array<double, 16> derivatives{};
  for (const Model::Term& term : model.terms) {
    if (x != nullptr) term.differentiate(x, derivatives.data());
    const double* next = derivatives.data() + term.variables.size();
    for (std::size_t i = 0; i < term.variables.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j)
        visit(term.row, term.variables[i], term.variables[j], *next++);
    }
  }
}

void add_up(const Model& model, const double* x, bool of_objective, double* sums) {
  for (const auto& [row, variable, factor] : model.linear) {
    if ((row == objective) == of_objective) sums[std::max(row, 0)] += factor * x[variable];
  }
  for (const Model::Term& term : model.terms) {
    if ((term.row == objective) == of_objective) sums[std::max(term.row, 0)] += term.value(x);
  }
}

// NOLINTBEGIN(readability-non-const-parameter): Ipopt's types

Bool value(int, double* x, Bool, double* result, void* run) {
  *result = 0;
  add_up(model_of(run), x, true, result);
  return TRUE;
}

Bool constraints(int, double* x, Bool, int rows, double* results, void* run) {
  std::fill_n(results, rows, 0);
  add_up(model_of(run), x, false, results);
  return TRUE;
}

Bool gradient(int size, double* x, Bool, double* results, void* run) {
  std::fill_n(results, size, 0);
  for_each_first(model_of(run), x, true, [&](int, int at, double one) { results[at] += one; });
  return TRUE;
}

Bool jacobian(int, double* x, Bool, int, int, int* rows, int* cols, double* values, void* run) {
  for_each_first(model_of(run), values != nullptr ? x : nullptr, false,
                 [&](int row, int col, double one) {
                   if (values != nullptr) {
                     *values++ = one;
                   } else {
                     *rows++ = row;
                     *cols++ = col;
                   }
                 });
  return TRUE;
}

Bool hessian(int, double* x, Bool, double weight, int, double* multipliers, Bool, int, int* rows,
             int* cols, double* values, void* run) {
  for_each_second(model_of(run), values != nullptr ? x : nullptr,
                  [&](int row, int i, int j, double one) {
                    if (values != nullptr) {
                      *values++ = one * (row == objective ? weight : multipliers[row]);
                    } else {
                      *rows++ = std::max(i, j);
                      *cols++ = std::min(i, j);
                    }
                  });
  return TRUE;
}

// NOLINTEND(readability-non-const-parameter)

Bool count(int, int iteration, double, double, double, double, double, double correction, double,
           double, int, void* any) {
  Run& run = *static_cast<Run*>(any);
  run.iterations = iteration;
  run.corrected_iterations += correction > 0 ? 1 : 0;
  return TRUE;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: ipopt-problems NAME SIZE");
  Run run{problems::make_model(argv[1], std::stoi(argv[2]))};
  Model& model = run.model;
  int jacobian_entries = 0;
  int hessian_entries = 0;
  for_each_first(model, nullptr, false, [&](int, int, double) { ++jacobian_entries; });
  for_each_second(model, nullptr, [&](int, int, int, double) { ++hessian_entries; });
  std::vector<double> x = model.starts;
  const auto rows = static_cast<int>(model.row_lower.size());

  const auto start = std::chrono::steady_clock::now();
  IpoptProblem problem =
      CreateIpoptProblem(static_cast<int>(x.size()), model.lower.data(), model.upper.data(), rows,
                         model.row_lower.data(), model.row_upper.data(), jacobian_entries,
                         hessian_entries, 0, value, constraints, gradient, jacobian, hessian);
  SetIntermediateCallback(problem, count);
  double result = 0;
  const int status =
      IpoptSolve(problem, x.data(), nullptr, &result, nullptr, nullptr, nullptr, &run);
  FreeIpoptProblem(problem);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  double checksum = 0;
  for (std::size_t at = 0; at < x.size(); ++at)
    checksum += std::abs(x[at]) * static_cast<double>(1 + at % 7);
  std::printf(
      R"({"variables": %zu, "constraints": %d, "status": %d, "iterations": %d, )"
      R"("corrected_iterations": %d, "objective": %.17g, "checksum": %.17g, "seconds": %.4f})"
      "\n",
      x.size(), rows, status, run.iterations, run.corrected_iterations, result, checksum,
      time.count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
