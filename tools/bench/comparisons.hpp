// The workloads' benchmarks.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "bench/kept_figures.hpp"

namespace convoy::bench {

/// Beside PARDISO, MUMPS, CHOLMOD, UMFPACK and KLU. A problem is a file, or a generated one such as
/// laplacian:50.
void compare_on_cores(const std::vector<std::string>& problems, cli::Report& report);
/// The same in a fraction of the time, for analysis, factorization and a solve together.
void compare_whole_solves(const std::vector<std::string>& problems, cli::Report& report);
/// Beside MUMPS, with the inertia. The words `alone` and `once` leave out MUMPS and refactorizing.
void compare_indefinite(const std::vector<std::string>& arguments, cli::Report& report);
/// Many right-hand sides beside PARDISO and MUMPS, and a batch beside one system after another.
void compare_in_bulk(int side, cli::Report& report);
/// Each call beside KLU's. The word `mumps` adds that to the JSON report.
void compare_phases(const std::vector<std::string>& arguments, cli::Report& report);
/// For these three a problem may also be a folder of files, or the side of two 3D grids. They run
/// the solver on a GPU: beside cuDSS, the cores and itself unfused; beside cuSOLVER; and alone.
void compare_on_gpu(const std::vector<std::string>& problems, cli::Report& report);
void compare_against_cusolver(const std::vector<std::string>& problems, cli::Report& report);
void solve_on_gpu(const std::vector<std::string>& problems, cli::Report& report);

/// Beside MKL and GraphBLAS: the problems that are named, or else the standard set.
void compare_products_on_cores(const std::vector<std::string>& names, cli::Report& report);
/// The same beside cuSPARSE.
void compare_products_on_gpu(const std::vector<std::string>& names, cli::Report& report);

/// Sampled products beside cuSPARSE: the standard set, and each file.
void compare_sampling_on_gpu(const std::vector<std::string>& files, cli::Report& report);
/// The same for a sparse matrix, and its transpose, times a dense one.
void compare_spmm_on_gpu(const std::vector<std::string>& files, cli::Report& report);

/// On generated documents of the NYTimes set's length and vocabulary.
void sample_topics_on_gpu(int documents, cli::Report& report);

/// By each histogram method.
void boost_on_gpu(int rows, cli::Report& report);

/// Time and memory at ten times the benchmarks' sizes: of all workloads, or of those named.
void measure_growth(const std::vector<std::string>& starts, cli::Report& report);

/// Sampled products of one pattern and depth, with a kept plan and as single calls.
void time_sampling(const std::vector<std::string>& arguments, cli::Report& report);
/// The same for SpMM, with MKL's time beside it.
void time_spmm(const std::vector<std::string>& arguments, cli::Report& report);
/// Trains a topic model for as many sweeps as each line of the standard input asks. After each it
/// writes the last sweep's counts, and prints the seconds that a run of that length takes.
void sweep_on_request(const std::vector<std::string>& arguments, cli::Report& report);

/// Writes a workload's standard inputs into a folder, for the peers that Python runs.
void generate(const std::vector<std::string>& arguments, cli::Report& report);
/// Times the reading of a matrix or a table, and sums its numbers.
void read_file(const std::vector<std::string>& arguments, cli::Report& report);
/// Writes a matrix or a corpus of any format that Convoy reads as one that SciPy does.
void convert(const std::vector<std::string>& arguments, cli::Report& report);

inline void conclude(cli::Report& report, const std::string& what, double gain) {
  report.line(fmt::format("{}: {:.2f}x", what, gain));
  keep(report, "gain/" + what, gain);
}

using Ratios = std::map<std::string, std::vector<double>>;

inline void conclude(cli::Report& report, const Ratios& ratios) {
  report.line("Geometric means");
  for (const auto& [what, values] : ratios) {
    double logs = 0;
    for (const double value : values) logs += std::log(value);
    conclude(report, what, std::exp(logs / static_cast<double>(values.size())));
  }
}

}  // namespace convoy::bench
