// The solver under the names by which Ipopt loads HSL's MA97. Of the interfaces that Ipopt can
// load, that one has a handle which it frees, and takes the inertia as it is given. Only what Ipopt
// itself uses is here.
#include <cstdio>
#include <functional>
#include <limits>

#include "convoy/hosted_solver.hpp"

using namespace convoy;

// The first members of the caller's two structures, which are the same in all versions.

struct Control {
  int index_base;
  int accepts_singular;
  int amalgamation;
  double memory_factor;
  int ordering;
  int print_level;
  int scaling;
  double smallest_pivot;
  double pivot_threshold;
};

struct Info {
  int flag;
  int ordering_flag;
  int scaling_flag;
  int repeated_entries;
  int rank;
  int entries_out_of_range;
  int missing_diagonals;
  int tree_height;
  int largest_front;
  int delayed_pivots;
  long factor_entries;
  long flops;
  int negative_eigenvalues;
  int fronts;
  int pairs_of_pivots;
  int ordering;
};

namespace {

enum Flag : std::int8_t { ok = 0, failed = -1, singular = -7 };

constexpr int by_amd = 1;
constexpr int by_metis = 3;
constexpr int by_choice = 5;
constexpr int by_matched_amd = 7;
constexpr int by_matched_metis = 8;

SolverOptions options_for(const Control& control) {
  // Ipopt refines each solution and judges it, and perturbs the matrix if it is poor. A refusal
  // would end the whole run.
  SolverOptions options{.method = Method::ldlt,
                        .max_backward_error = std::numeric_limits<double>::max(),
                        .allow_singular = true,
                        .storage = Storage::symmetric_triangle};
  if (control.ordering == by_amd || control.ordering == by_matched_amd)
    options.ordering = Ordering::amd;
  if (control.ordering == by_metis || control.ordering == by_matched_metis)
    options.ordering = Ordering::metis;
  return options;
}

/// What stands behind Ipopt's handle of the factors. Its matrices are triangles.
class System {
 public:
  explicit System(const Control& control) : solver_(shared_runtime(), options_for(control)) {}

  int size() const { return static_cast<int>(starts_.size()) - 1; }

  Flag factorize(int rows, const int* starts, const int* indices, const double* values) {
    starts_.assign(starts, starts + rows + 1);
    indices_.assign(indices, indices + (starts[rows] - starts[0]));
    for (std::int64_t& start : starts_) start -= starts[0];
    for (std::int32_t& index : indices_) index -= starts[0];
    inertia_ = {};
    try {
      solver_.factorize({size(), size(), starts_, indices_, {values, indices_.size()}});
      inertia_ = solver_.inertia();
    } catch (const SingularError&) {
      return singular;
    }
    return inertia_.zero > 0 ? singular : ok;
  }

  void solve(std::span<double> x) { solver_.solve(x, x); }

  void describe(Info& info) const {
    info.rank = static_cast<int>(inertia_.positive + inertia_.negative);
    info.negative_eigenvalues = static_cast<int>(inertia_.negative);
    if (!solver_.has_factors()) return;
    const FactorSummary summary = solver_.summary();
    info.factor_entries = summary.nonzeros;
    info.flops = static_cast<long>(summary.flops);
    info.fronts = static_cast<int>(summary.fronts);
  }

  void print(Flag flag) const {
    if (flag == singular) {
      std::printf("Convoy %s: the matrix is singular\n", CONVOY_VERSION);
      return;
    }
    const FactorSummary summary = solver_.summary();
    std::printf("Convoy %s: inertia (%ld, %ld), %ld entries in the factors, %d fallbacks\n",
                CONVOY_VERSION, inertia_.positive, inertia_.negative, summary.nonzeros,
                summary.fallbacks);
  }

 private:
  HostedSolver<double> solver_;
  std::vector<std::int64_t> starts_;
  std::vector<std::int32_t> indices_;
  Inertia inertia_;
};

// The analysis needs the values, so it is left to the factorization, and its handle only holds the
// size. It must own no memory: Ipopt overwrites it whenever it solves a problem again.

void* analysis_of(int size) {
  return reinterpret_cast<void*>(std::intptr_t{size} + 1);  // NOLINT(performance-no-int-to-ptr)
}

int size_in(const void* analysis) {
  if (analysis == nullptr)
    throw UsageError("Ipopt has made no analysis; a matched ma97_order needs an ma97_scaling");
  return static_cast<int>(reinterpret_cast<std::intptr_t>(analysis) - 1);
}

/// Ipopt would say no more than that the solver has failed.
void answer(Info* info, const std::function<Flag()>& call) noexcept try {
  *info = {};
  info->flag = call();
} catch (const std::exception& error) {
  std::fprintf(stderr, "convoy: %s\n", error.what());
  info->flag = failed;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void ma97_default_control_d(Control* control) { *control = {0, 1, 0, 0, by_choice, 0, 0, 0, 0}; }

void ma97_free_akeep_d(void** analysis) { *analysis = nullptr; }

void ma97_finalise_d(void** analysis, void** factors) {
  delete static_cast<System*>(*factors);
  *analysis = *factors = nullptr;
}

void ma97_analyse_d(int /*check*/, int size, const int* /*starts*/, const int* /*indices*/,
                    const double* /*values*/, void** analysis, const Control* control, Info* info,
                    int* /*order*/) {
  *analysis = analysis_of(size);
  *info = {};
  info->ordering = control->ordering;
}

void ma97_factor_d(int /*type*/, const int* starts, const int* indices, const double* values,
                   void** analysis, void** factors, const Control* control, Info* info,
                   double* /*scaling*/) {
  answer(info, [&] {
    if (*factors == nullptr) *factors = new System(*control);
    System& system = *static_cast<System*>(*factors);
    const Flag flag = system.factorize(size_in(*analysis), starts, indices, values);
    system.describe(*info);
    if (control->print_level > 0) system.print(flag);
    return flag;
  });
}

void ma97_solve_d(int part, int count, double* x, int stride, void** /*analysis*/, void** factors,
                  const Control* /*control*/, Info* info) {
  answer(info, [&] {
    if (*factors == nullptr) throw UsageError("a solve needs a factorization");
    System& system = *static_cast<System*>(*factors);
    if (part != 0 || stride != system.size())
      throw UsageError("only whole solves, with vectors that follow one another, are supported");
    system.solve({x, static_cast<std::size_t>(count) * stride});
    system.describe(*info);
    return ok;
  });
}

void ma97_factor_solve_d(int type, const int* starts, const int* indices, const double* values,
                         int count, double* x, int stride, void** analysis, void** factors,
                         const Control* control, Info* info, double* scaling) {
  ma97_factor_d(type, starts, indices, values, analysis, factors, control, info, scaling);
  if (info->flag == ok) ma97_solve_d(0, count, x, stride, analysis, factors, control, info);
}
}
#pragma GCC visibility pop
