#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>

#include "cli/commands.hpp"
#include "cli/matrix_options.hpp"
#include "convoy/io/matrix_parts.hpp"
#include "convoy/over_ranks.hpp"
#include "convoy/solver.hpp"

namespace convoy::cli {
namespace {

struct SolveArguments {
  std::string matrix;
  std::string rhs;
  std::string output;
  std::string order;
  std::string null_space;
  io::TextOptions text;
  SolverOptions solver;
  Transpose transpose = Transpose::none;
  bool wants_determinant = false;
  bool wants_condition = false;
  bool wants_rank = false;
  bool only_analyzes = false;
  int repeat = 1;
};

/// Both checks come before anything is allocated for the size that the file claims.
void check_system_matrix(const io::Triplets& matrix, std::int64_t entries,
                         const SolveArguments& arguments) {
  const std::string& path = arguments.matrix;
  if (matrix.rows != matrix.cols) {
    throw InputError(fmt::format("{}: the matrix is {} x {}; solving needs a square one", path,
                                 matrix.rows, matrix.cols));
  }
  const SolverOptions& options = arguments.solver;
  const bool may_be_triangle = options.storage != Storage::automatic ||
                               options.method == Method::cholesky || options.method == Method::ldlt;
  if (entries * (may_be_triangle ? 2 : 1) < matrix.rows && !options.allow_singular) {
    throw SingularError(fmt::format("the matrix is singular: it has {} rows and only {} entries",
                                    matrix.rows, entries));
  }
}

void check_right_hand_sides(const io::Triplets& b, const std::string& path, int rows) {
  if (b.rows != rows || b.cols == 0) {
    throw InputError(
        fmt::format("{}: the right-hand side is {} x {}; it needs the matrix's {} "
                    "rows, and a column for each system",
                    path, b.rows, b.cols, rows));
  }
}

/// A permutation shows by itself whether it counts from 0 or from 1.
std::vector<std::int32_t> order_of(Runtime& runtime, io::Triplets given, const std::string& path,
                                   int rows) {
  if (std::int64_t{given.rows} * given.cols != rows || std::min(given.rows, given.cols) > 1) {
    throw InputError(fmt::format("{}: the order is {} x {}; it must be a vector of {}", path,
                                 given.rows, given.cols, rows));
  }
  given.entries = join_over_ranks<io::Triplets::Entry>(runtime, given.entries);
  given.imaginary = join_over_ranks<double>(runtime, given.imaginary);
  const std::vector<double> numbers = io::to_dense(given).values;
  const int first = std::ranges::count(numbers, 0) > 0 ? 0 : 1;
  std::vector<std::int32_t> order;
  std::vector<bool> is_listed(rows);
  for (const double number : numbers) {
    const bool is_unknown =
        number >= first && number < first + rows && number == std::trunc(number);
    if (is_unknown) order.push_back(static_cast<std::int32_t>(number) - first);
    if (!is_unknown || is_listed[order.back()]) {
      throw InputError(fmt::format("{}: the order must hold each of {} to {} once, but it has {}{}",
                                   path, first, first + rows - 1, number,
                                   is_unknown ? " twice" : ""));
    }
    is_listed[order.back()] = true;
  }
  return order;
}

/// Each rank has a share of the entries of A and of b.
struct System {
  io::Triplets matrix;
  std::optional<io::Triplets> b = {};
  std::vector<std::int32_t> order = {};
};

System read_system(Runtime& runtime, const SolveArguments& arguments, const io::Warn& warn) {
  const bool has_rhs = !arguments.rhs.empty();
  const bool has_order = !arguments.order.empty();
  std::vector<io::OperandFile> files{
      {arguments.matrix, has_rhs ? io::Role::sparse : io::Role::system}};
  if (has_rhs) files.push_back({arguments.rhs, io::Role::dense});
  if (has_order) files.push_back({arguments.order, io::Role::dense});
  const auto fit = [&](std::span<const io::OperandSize> sizes) {
    const std::int64_t rows = sizes[0].rows;
    return sizes[0].cols == rows && (!has_rhs || sizes[1].rows == rows) &&
           (!has_order || sizes.back().rows * sizes.back().cols == rows);
  };
  std::vector<io::OperandPart> operands =
      io::read_operand_parts(runtime, files, fit, warn, {}, arguments.text);

  System system{std::move(operands[0].matrix)};
  const std::int32_t rows = system.matrix.rows;
  check_system_matrix(system.matrix, operands[0].entries, arguments);
  if (system.matrix.right_hand_sides) system.b = std::move(*system.matrix.right_hand_sides);
  if (has_rhs)
    check_right_hand_sides(system.b.emplace(std::move(operands[1].matrix)), arguments.rhs, rows);
  if (has_order)
    system.order = order_of(runtime, std::move(operands.back().matrix), arguments.order, rows);
  return system;
}

/// This rank's `rows` of the sums of the columns of all ranks' blocks.
template <class T>
std::vector<T> column_sums(Runtime& runtime, const CsrMatrix<T>& block, RowRange rows) {
  struct Term {
    std::int32_t col;
    T value;
  };
  std::vector<T> sums(block.rows);
  ByRank<Term> others;
  for (std::size_t at = 0; at < block.values.size(); ++at) {
    const std::int32_t col = block.columns[at];
    if (col >= rows.begin && col < rows.end) {
      sums[col - rows.begin] += block.values[at];
    } else {
      others.items.push_back({col, block.values[at]});
    }
  }
  std::ranges::stable_sort(others.items, {}, &Term::col);
  for (const std::int64_t end : of_each_rank(runtime, rows.end)) {
    others.bounds.push_back(std::ranges::lower_bound(others.items, end, {}, &Term::col) -
                            others.items.begin());
  }
  for (const auto& [col, value] : all_to_all(runtime, others).items)
    sums[col - rows.begin] += value;
  return sums;
}

template <class T>
T conjugate_if(bool conjugates, T value) {
  if constexpr (!std::is_arithmetic_v<T>) value = conjugates ? std::conj(value) : value;
  return value;
}

/// This rank's rows of the right-hand side whose solution is all ones.
template <class T>
io::DenseMatrix<T> times_ones(Runtime& runtime, const CsrMatrix<T>& block, RowRange rows,
                              const SolveArguments& arguments, bool is_triangle) {
  const bool is_turned = arguments.transpose != Transpose::none;
  const bool is_hermitian = arguments.solver.storage != Storage::symmetric_triangle;
  io::DenseMatrix<T> b{block.rows, 1, std::vector<T>(block.rows)};
  if (is_turned || is_triangle) b.values = column_sums(runtime, block, rows);
  runtime.together([&] {
    for (std::int32_t row = 0; row < block.rows; ++row) {
      T of_row{};
      T diagonal{};
      for (auto at = block.row_starts[row]; at < block.row_starts[row + 1]; ++at) {
        of_row += block.values[at];
        if (block.columns[at] == rows.begin + row) diagonal += block.values[at];
      }
      T& sum = b.values[row];
      const T mirrored = (is_turned ? of_row : sum) - diagonal;
      if (!is_turned) sum = of_row;
      if (is_triangle) sum += conjugate_if(is_hermitian, mirrored);
      sum = conjugate_if(arguments.transpose == Transpose::adjoint, sum);
      if (std::isfinite(std::real(sum)) && std::isfinite(std::imag(sum))) continue;
      throw NoAnswerError(fmt::format("b = A·1 overflows double precision in row {}; give --rhs",
                                      rows.begin + row + 1));
    }
  });
  return b;
}

struct Times {
  double read;
  double analyze = 0;
  double factorize = 0;
  double solve = 0;
};

void report_analysis(const FactorSummary& factors, const Times& times, Report& report) {
  constexpr const char* orderings[] = {"auto", "amd", "dissection", "metis", "given"};
  const char* ordering = orderings[static_cast<int>(factors.ordering)];
  report.line(fmt::format(
      "analyze    {:.3f} s   {} ordering, {} fronts, {} entries in the factors, about {:.0f} MiB",
      times.analyze, ordering, factors.fronts, factors.nonzeros,
      std::ceil(static_cast<double>(factors.memory_bytes) / (1 << 20))));
  report.set("seconds/read", times.read);
  report.set("seconds/analyze", times.analyze);
  report.set("ordering", ordering);
  report.set("fronts", factors.fronts);
  report.set("factor_nonzeros", factors.nonzeros);
  report.set("flops", factors.flops);
  report.set("memory_bytes", factors.memory_bytes);
  report.set("gpu_memory_bytes", factors.gpu_memory_bytes);
}

void report_factors(const FactorSummary& factors, std::optional<double> seconds, Report& report) {
  constexpr const char* methods[] = {"auto", "lu", "cholesky", "ldlt"};
  const char* method = methods[static_cast<int>(factors.method)];
  const char* precision = factors.single_precision_factors ? "single" : "double";
  report.set("method", method);
  report.set("precision", precision);
  if (!seconds) {
    report.line(fmt::format("factorize  would take {:.3g} GFLOP, for {} in {} precision",
                            factors.flops * 1e-9, method, precision));
    return;
  }
  report.line(fmt::format(
      "factorize  {:.3f} s   {} in {} precision, {:.1f} GFLOP/s, {} pivots raised, {} fallbacks",
      *seconds, method, precision, factors.flops / *seconds * 1e-9, factors.raised_pivots,
      factors.fallbacks));
  report.set("raised_pivots", factors.raised_pivots);
  report.set("delayed_pivots", factors.delayed_pivots);
  report.set("fallbacks", std::int64_t{factors.fallbacks});
}

void report_matrix(Runtime& runtime, std::int64_t rows, std::int64_t own_entries,
                   const FactorSummary& summary, const Times& times, Report& report) {
  report.line(fmt::format("matrix     {0} x {0}, {1} entries{2}, read in {3:.3f} s", rows,
                          reduce_over_ranks(runtime, own_entries),
                          summary.was_triangle ? " in one triangle" : "", times.read));
  report.set("rows", rows);
  report.set("entries_given", summary.was_triangle ? "triangle" : "all");
  if (runtime.ranks() == 1) return;
  report.line(summary.holds_whole_matrix
                  ? "ranks      each holds the whole matrix, and a share of the factors"
                  : "ranks      each holds a share of the matrix and of the factors");
  report.set("matrix_on_each_rank", summary.holds_whole_matrix ? "whole" : "rows");
}

void report_run(const Times& times, const SolveReport& errors, Report& report) {
  report.line(fmt::format("backward error {:.1e}, relative residual {:.1e}", errors.backward_error,
                          errors.relative_residual));
  report.set("seconds/factorize", times.factorize);
  report.set("seconds/solve", times.solve);
  report.set("backward_error", errors.backward_error);
  report.set("relative_residual", errors.relative_residual);
  report.set("refinement_steps", std::int64_t{errors.refinement_steps});
}

template <class T>
void report_properties(SparseSolver<T>& solver, const SolveArguments& arguments, Report& report) {
  if (solver.summary().has_inertia) {
    const auto [positive, negative, zero] = solver.inertia();
    report.line(
        fmt::format("inertia    {} positive, {} negative, {} zero", positive, negative, zero));
    report.set("inertia", std::vector{positive, negative, zero});
  }
  if (arguments.wants_determinant) {
    const auto [sign, log_magnitude] = solver.log_determinant();
    if constexpr (std::is_arithmetic_v<T>) {
      report.line(fmt::format("determinant {} x exp({})", sign, log_magnitude));
      report.set("determinant_sign", sign);
    } else {
      report.line(
          fmt::format("determinant ({}{:+}i) x exp({})", sign.real(), sign.imag(), log_magnitude));
      report.set("determinant_sign", std::vector{sign.real(), sign.imag()});
    }
    report.set("log_determinant", log_magnitude);
  }
  if (arguments.wants_condition) {
    const double condition = solver.condition_estimate();
    report.line(fmt::format("condition  about {:.1e}", condition));
    report.set("condition_estimate", condition);
  }
}

/// Returns this rank's rows of a basis, if that is to be written.
template <class T>
io::DenseMatrix<T> report_rank(SparseSolver<T>& solver, const CsrMatrix<T>& block,
                               const SolveArguments& arguments, Report& report) {
  const std::int64_t rank = solver.rank();
  const auto nullity = static_cast<std::int32_t>(block.cols - rank);
  report.line(fmt::format("rank       {}, with a null space of dimension {}", rank, nullity));
  report.set("rank", rank);
  if (arguments.null_space.empty()) return {};
  return {block.rows, nullity, solver.null_space(arguments.transpose)};
}

template <class T>
void solve_as(Runtime& runtime, SolveArguments arguments, System& given, const Stopwatch& reading,
              Report& report) {
  const RowRange rows = io::rows_by_entries(runtime, given.matrix);
  const CsrMatrix<T> matrix = io::take_csr_rows<T>(runtime, std::exchange(given.matrix, {}), rows);
  io::DenseMatrix<T> b;
  if (given.b) b = io::take_dense_rows<T>(runtime, std::exchange(*given.b, {}), rows);
  Times times{reading.seconds()};

  arguments.solver.takes_row_blocks = true;
  SparseSolver<T> solver(runtime, arguments.solver);
  times.analyze = seconds_of([&] { solver.analyze(matrix); });
  const auto report_plan = [&](std::optional<double> factorizing) {
    const FactorSummary summary = solver.summary();
    report_matrix(runtime, matrix.cols, std::ssize(matrix.values), summary, times, report);
    report_analysis(summary, times, report);
    report_factors(summary, factorizing, report);
  };
  if (arguments.only_analyzes) return report_plan(std::nullopt);

  if (!given.b) b = times_ones(runtime, matrix, rows, arguments, solver.summary().was_triangle);
  io::DenseMatrix<T> x = b;
  SolveReport errors;
  times.factorize = fastest_of(arguments.repeat, [&] { solver.factorize(matrix); });
  times.solve = fastest_of(arguments.repeat,
                           [&] { errors = solver.solve(b.values, x.values, arguments.transpose); });
  report_plan(times.factorize);
  const char* source = !given.b ? "ones" : (arguments.rhs.empty() ? "matrix file" : "rhs file");
  const std::string sides =
      given.b ? fmt::format("right-hand sides from the {}: {}", source, b.cols) : "b = A·1";
  report.line(fmt::format("solve      {:.3f} s   {}, refinement steps: {}", times.solve, sides,
                          errors.refinement_steps));
  report.set("right_hand_sides", source);
  report_properties(solver, arguments, report);
  if (arguments.wants_rank) {
    const io::DenseMatrix<T> basis = report_rank(solver, matrix, arguments, report);
    if (!arguments.null_space.empty()) io::write_dense(runtime, arguments.null_space, basis);
  }
  if (!arguments.output.empty()) io::write_dense(runtime, arguments.output, x);
  report_run(times, errors, report);
  report.set("peak_mib", reduce_over_ranks(runtime, peak_mib(), Reduction::max));
  report.set("bytes_sent_by_busiest_rank",
             reduce_over_ranks(runtime, runtime.statistics().bytes_sent, Reduction::max));
}

void solve_on(Runtime& runtime, SolveArguments arguments, Report& report) {
  const bool is_first = runtime.rank() == 0;
  const io::Warn warn = warnings_of(report);
  for (const std::string& output : {arguments.output, arguments.null_space}) {
    if (is_first && !output.empty()) io::check_dense_output(output);
  }
  arguments.wants_rank |= !arguments.null_space.empty();
  if (SolverOptions& options = arguments.solver; arguments.wants_rank && !options.allow_singular) {
    // A singular matrix is expected, but a system with no solution is still refused.
    options.allow_singular = true;
    options.max_relative_residual = options.max_relative_residual.value_or(1e-2);
  }
  const Stopwatch reading;
  System system;
  read_together(runtime, [&] { system = read_system(runtime, arguments, warn); });
  if (!arguments.order.empty()) {
    arguments.solver.ordering = Ordering::given;
    arguments.solver.order = std::move(system.order);
  }
  (system.matrix.is_complex || (system.b && system.b->is_complex)
       ? solve_as<std::complex<double>>
       : solve_as<double>)(runtime, std::move(arguments), system, reading, report);
}

}  // namespace

void add_solve(Command program) {
  auto& arguments = program.keep<SolveArguments>();
  const Command command = program.add("solve", "Solve A·x = b for a sparse matrix",
                                      "convoy solve A.mtx --rhs b.mtx -o x.npy");
  command.option("A", arguments.matrix, sparse_formats).required().names_input();
  command
      .option("--rhs", arguments.rhs,
              "A column for each right-hand side; by default the file's own, or else A·1")
      .names_input();
  const Option output =
      command.option("-o,--output", arguments.output, "Where the solution goes: .mtx, .npy or .csv")
          .names_output();
  command.choice<Method>("--method", arguments.solver.method, {"auto", "lu", "cholesky", "ldlt"},
                         "The factorization");
  command.choice<Storage>("--storage", arguments.solver.storage,
                          {"auto", "symmetric-triangle", "hermitian-triangle"},
                          "What the file holds; with auto, cholesky and ldlt take a triangle too");
  const Option ordering = command.choice<Ordering>("--ordering", arguments.solver.ordering,
                                                   {"auto", "amd", "dissection", "metis"},
                                                   "How the unknowns are ordered");
  command
      .option("--order", arguments.order,
              "Your own order: a vector of the unknowns, from 0 or from 1")
      .names_input()
      .excludes(ordering);
  command.flag("--single", arguments.solver.single_precision_factors,
               "Factorize in single precision, and refine to double");
  const Option transpose = command.flag(
      "--transpose", [&] { arguments.transpose = Transpose::transposed; }, "Solve Aᵀ·x = b");
  command.flag(
             "--adjoint", [&] { arguments.transpose = Transpose::adjoint; }, "Solve Aᴴ·x = b")
      .excludes(transpose);
  command.flag("--allow-singular", arguments.solver.allow_singular,
               "Solve even if the matrix is singular to working precision");
  command.option(
      "--max-residual", arguments.solver.max_relative_residual,
      "Refuse a relative residual above this; 1e-2 by default, or none with --allow-singular");
  command.option("--max-backward-error", arguments.solver.max_backward_error,
                 "Refuse a backward error above this; 1e-12 by default");
  const Option determinant = command.flag("--determinant", arguments.wants_determinant,
                                          "Report the determinant's sign and logarithm");
  const Option condition = command.flag("--condition", arguments.wants_condition,
                                        "Estimate the condition number in the 1-norm");
  const Option rank = command.flag("--rank", arguments.wants_rank,
                                   "Report the rank, and accept a singular matrix if x exists");
  const Option null_space =
      command
          .option("--null-space", arguments.null_space,
                  "The same, and write an orthonormal basis of the null space to this file")
          .names_output();
  const Option analysis = command.flag("--analyze-only", arguments.only_analyzes,
                                       "Report the memory and the work to expect, and stop");
  for (const Option& later : {output, determinant, condition, rank, null_space})
    analysis.excludes(later);
  add_text_options(command, arguments.text);
  add_repeat(command, arguments.repeat, "Factorize and solve");
  command.computes([&](Runtime& runtime, Report& report) { solve_on(runtime, arguments, report); });
}

}  // namespace convoy::cli
