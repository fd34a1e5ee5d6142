// convoy-bench: the benchmarks whose peers the product itself must not depend on.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <map>

#include "bench/comparisons.hpp"
#include "bench/runtime_gpu.hpp"

namespace convoy::bench {
namespace {

using cli::Report;

using Arguments = std::vector<std::string>;

struct Benchmark {
  std::function<void(const Arguments&, Report&)> run;
  const char* help;
};

/// For a benchmark that takes one number.
auto sized(void (*run)(int, Report&), int default_size) {
  return [=](const Arguments& arguments, Report& report) {
    const long size =
        arguments.empty() ? default_size : std::strtol(arguments[0].c_str(), nullptr, 10);
    if (arguments.size() > 1 || size < 2 || size > 1 << 26)
      throw UsageError("give one size, from 2 up");
    run(static_cast<int>(size), report);
  };
}

void add_benchmarks(cli::Command program) {
  const std::map<std::string, Benchmark> benchmarks{
      {"solver",
       {compare_on_cores,
        "[FILE | laplacian:SIDE | convection3d:SIDE | convection2d:SIDE | stokes:SIDE]...  beside "
        "five other solvers"}},
      {"whole-solve",
       {compare_whole_solves, "[PROBLEM]...  the same, sooner, for the three phases together"}},
      {"indefinite",
       {compare_indefinite,
        "[FILE | hollow2d:SIDE | hollow3d:SIDE | shifted2d:SIDE | shifted3d:SIDE]... [alone] "
        "[once]  "
        "delayed pivots and the inertia, beside MUMPS"}},
      {"bulk",
       {sized(compare_in_bulk, 40), "[SIDE]  many right-hand sides, and many small systems"}},
      {"phases", {compare_phases, "PROBLEM... [mumps]  each call of the solver beside KLU's"}},
      {"spgemm",
       {compare_products_on_cores,
        "[FILE | 27-point:SIDE | 5-point:SIDE | rmat:SCALE | star:SIZE | ptap:SIDE]...  sparse "
        "products beside MKL and GraphBLAS; a name may end in +masked, +complement, +pairs, "
        "+triangles, +min-plus, +or-and or +plus-pair"}},
      {"growth", {measure_growth, "[WORKLOAD]...  time and memory at ten times the size"}},
      {"convert", {convert, "matrix|corpus FILE OUTPUT  as .mtx or .npz, for tools/bench/race"}},
      {"read", {read_file, "matrix|table FILE  the time to read it, for tools/bench/race"}},
      {"sddmm", {time_sampling, "PATTERN DEPTH  sampled products, for tools/bench/race"}},
      {"spmm", {time_spmm, "PATTERN DEPTH  sparse times dense, for tools/bench/race"}},
      {"lda", {sweep_on_request, "CORPUS TOPICS SEED ALPHA BETA COUNTS  for tools/bench/race"}},
      {"generate",
       {generate, "WORKLOAD FOLDER [PROBLEM | OUTPUTS ROWS]  the inputs of tools/bench/race"}},
#ifdef CONVOY_WITH_CUDA
      {"gpu-sddmm",
       {compare_sampling_on_gpu, "[FILE]...  sampled products on the GPU beside cuSPARSE"}},
      {"gpu-spmm",
       {compare_spmm_on_gpu, "[FILE]...  sparse times dense on the GPU beside cuSPARSE"}},
      {"gpu-gbdt", {sized(boost_on_gpu, 50000), "[ROWS]  trees on 784 features and 10 outputs"}},
      {"gpu-lda", {sized(sample_topics_on_gpu, 300000), "[DOCUMENTS]  tokens/s at 1,024 topics"}},
      {"gpu-spgemm",
       {compare_products_on_gpu, "[PROBLEM]...  sparse products on the GPU beside cuSPARSE"}},
      {"gpu-solver",
       {compare_on_gpu,
        "[SIDE | PROBLEM | FOLDER]...  beside cuDSS, the cores, and itself unfused"}},
      {"cusolver",
       {compare_against_cusolver, "[SIDE | PROBLEM | FOLDER]...  a whole solve beside cuSOLVER's"}},
      {"gpu-solve",
       {solve_on_gpu, "[SIDE | PROBLEM | FOLDER]...  the solver alone, for a profiler"}},
      {"launches",
       {sized(compare_with_launches, 1 << 20),
        "[TASKS]  tiny mixed tasks beside a launch for each"}},
      {"round-trips",
       {sized(time_round_trips, 128), "[MIB]  to the GPU and back: a task, and an array"}},
#endif
  };
  auto& arguments = program.keep<Arguments>();
  for (const auto& [name, benchmark] : benchmarks) {
    const cli::Command command = program.add(name, benchmark.help, "convoy-bench " + name);
    command.option("ARGUMENTS", arguments, "As above");
    command.runs([&arguments, run = benchmark.run](Report& report) { run(arguments, report); });
  }
}

}  // namespace
}  // namespace convoy::bench

int main(int argc, char** argv) {
  return convoy::cli::run_program(
      argc, argv, "convoy-bench", "Convoy's workloads beside their peers",
      "convoy-bench solver laplacian:50", convoy::bench::add_benchmarks);
}
