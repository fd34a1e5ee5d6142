// NVIDIA's sparse direct solver. It is no part of the CUDA Toolkit, so it is loaded when wanted.
#include <dlfcn.h>
#include <library_types.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "bench/device_array.hpp"
#include "bench/solver_peers.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {
namespace {

// The values of cudss_data_types.h in version 1. Earlier versions have other values and arguments.
constexpr int config_refinement_steps = 5;
constexpr int phase_analysis = 0x3;
constexpr int phase_factorization = 0x4;
constexpr int phase_refactorization = 0x8;
constexpr int phase_solve = 0x3f0;
constexpr int type_general = 0;
constexpr int type_symmetric = 1;
constexpr int type_positive_definite = 3;
constexpr int view_full = 0;
constexpr int view_upper = 2;
constexpr int base_zero = 0;
constexpr int column_major = 0;

constexpr int max_refinement_steps = 2;

void* library() {
  static void* const loaded = dlopen("libcudss.so.1", RTLD_NOW);
  return loaded;
}

/// The arguments must have exactly the types that the function takes.
template <class... Arguments>
int try_call(const char* name, Arguments... arguments) {
  void* function = has_cudss() ? dlsym(library(), name) : nullptr;
  if (function == nullptr) throw Error(std::string(name) + " is not in a libcudss.so.1");
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  check_status(try_call(name, arguments...), name);
}

using Object = std::shared_ptr<void>;

template <class... Arguments>
Object create(const char* maker, const char* destroyer, Arguments... arguments) {
  void* object = nullptr;
  call(maker, &object, arguments...);
  return {object, [destroyer](void* made) { try_call(destroyer, made); }};
}

Object create_data(const Object& handle) {
  void* data = nullptr;
  call("cudssDataCreate", handle.get(), &data);
  return {data, [handle](void* made) { try_call("cudssDataDestroy", handle.get(), made); }};
}

Object create_vector(std::int64_t size, double* values) {
  return create("cudssMatrixCreateDn", "cudssMatrixDestroy", size, std::int64_t{1}, size, values,
                CUDA_R_64F, column_major);
}

}  // namespace

bool has_cudss() { return library() != nullptr; }

SolverTimes solve_with_cudss(const SolverCall& solver_call, double wanted, int repeats) {
  const SolverProblem& problem = solver_call.problem;
  const CsrMatrix<double> stored = problem.stored_part();
  const std::int64_t size = stored.rows;
  const DeviceArray<int> starts(
      std::vector<int>(stored.row_starts.begin(), stored.row_starts.end()));
  const DeviceArray<int> columns(stored.columns);
  const DeviceArray<double> values(stored.values);
  const DeviceArray<double> b(problem.b);
  const DeviceArray<double> x(problem.b);

  const Object handle = create("cudssCreate", "cudssDestroy");
  // Without it the ordering has one thread.
  try_call("cudssSetThreadingLayer", handle.get(), "libcudss_mtlayer_gomp.so.1");
  const Object config = create("cudssConfigCreate", "cudssConfigDestroy");
  const int type = problem.method == Method::lu         ? type_general
                   : problem.method == Method::cholesky ? type_positive_definite
                                                        : type_symmetric;
  const Object matrix =
      create("cudssMatrixCreateCsr", "cudssMatrixDestroy", size, size,
             std::int64_t{std::ssize(stored.values)}, starts.data(), static_cast<int*>(nullptr),
             columns.data(), values.data(), CUDA_R_32I, CUDA_R_32I, CUDA_R_64F, type,
             type == type_general ? view_full : view_upper, base_zero);
  const Object right = create_vector(size, b.data());
  const Object solution = create_vector(size, x.data());
  const Object data = create_data(handle);

  const auto seconds_of = [&](int phase) {
    return cli::seconds_of([&] {
      call("cudssExecute", handle.get(), phase, config.get(), data.get(), matrix.get(),
           solution.get(), right.get());
      check_status(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    });
  };
  SolverTimes times;
  times.analyze = seconds_of(phase_analysis);
  times.factorize = seconds_of(phase_factorization);
  for (int steps = 0; steps <= max_refinement_steps; ++steps) {
    call("cudssConfigSet", config.get(), config_refinement_steps, &steps, sizeof steps);
    times.solve = seconds_of(phase_solve);
    std::ranges::copy(x.to_host(), solver_call.x.begin());
    if (backward_error(problem, solver_call.x) <= wanted) break;
  }
  times.refactorize = times.solve_again = INFINITY;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    times.refactorize = std::min(times.refactorize, seconds_of(phase_refactorization));
    times.solve_again = std::min(times.solve_again, seconds_of(phase_solve));
  }
  std::ranges::copy(x.to_host(), solver_call.x.begin());
  return times;
}

}  // namespace convoy::bench
