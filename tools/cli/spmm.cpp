#include <algorithm>

#include "available_memory.hpp"
#include "cli/dense_rows.hpp"
#include "cli/matrix_options.hpp"
#include "convoy/io/matrix_parts.hpp"
#include "overflow.hpp"

namespace convoy::cli {
namespace {

struct SpmmArguments {
  std::string s;
  std::string b;
  std::string output;
  bool is_transposed = false;
  io::GraphOptions graph;
  io::TextOptions text;
  Planning planning = Planning::full;
  std::optional<Format> precision;
  int repeat = 1;
};

/// This rank's rows of S and of B, and which rows of C it will have.
struct Files {
  CsrMatrix<double> s;
  io::MatrixStack b;
  RowRange s_rows{};
  RowRange b_rows{};
  RowRange c_rows{};
};

Files read_files(Runtime& runtime, const SpmmArguments& arguments, const io::Warn& warn) {
  const auto fits = [&](io::OperandSize s, std::int64_t b_rows) {
    return s.is_edge_list ? s.rows <= b_rows
                          : (arguments.is_transposed ? s.rows : s.cols) == b_rows;
  };
  std::vector<io::OperandPart> parts = io::read_operand_parts(
      runtime, {{arguments.s}, {arguments.b, io::Role::stack}},
      [&](std::span<const io::OperandSize> sizes) { return fits(sizes[0], sizes[1].rows); }, warn,
      arguments.graph, arguments.text);
  io::Triplets& s = parts[0].matrix;
  const io::MatrixStack& b = parts[1].stack;
  if (s.is_complex)
    throw InputError(arguments.s + ": the entries are complex, and real ones are needed");
  if (b.count != 1)
    throw InputError(fmt::format("{} holds {} matrices, and B is one", arguments.b, b.count));
  if (!fits({s.rows, s.cols, s.is_edge_list}, b.rows)) {
    throw InputError(fmt::format("S is {} x {} and B is {} x {}; B needs a row for each {} of S{}",
                                 s.rows, s.cols, b.rows, b.cols,
                                 arguments.is_transposed ? "row" : "column",
                                 s.is_edge_list ? " (for ids with gaps, see --relabel)" : ""));
  }
  if (s.is_edge_list) s.rows = s.cols = b.rows;

  Files files;
  files.s_rows = io::rows_by_entries(runtime, s);
  const RowRange by_columns = even_share(s.cols, runtime.rank(), runtime.ranks());
  files.b_rows = arguments.is_transposed ? files.s_rows : by_columns;
  files.c_rows = arguments.is_transposed ? by_columns : files.s_rows;
  files.s = io::take_csr_rows(runtime, std::move(s), files.s_rows);
  files.b = parts[1].take_stack_rows(files.b_rows);
  return files;
}

/// Single only if that changes no operand.
Format own_precision(Runtime& runtime, const Files& files) {
  const auto is_float = [](double value) { return static_cast<float>(value) == value; };
  const bool is_single = files.b.is_single && std::ranges::all_of(files.s.values, is_float);
  return is_so_on_any_rank(runtime, !is_single) ? Format::fp64 : Format::fp32;
}

template <class T>
bool is_finite(T value) {
  return std::isfinite(widened(value));
}

/// Throws NoAnswerError for a row of C that is not finite though the rows of B that it sums are.
template <class T>
void check_overflow(Runtime& runtime, const SparsePlan& plan, bool is_transposed, OwnRows<T>& b,
                    OwnRows<T>& c, std::int32_t first_row) {
  if (!is_so_on_any_rank(runtime, !std::ranges::all_of(c.numbers(), is_finite<T>))) return;
  OwnRows<float> flags(1, b.rows(), 1);
  OwnRows<float> flagged_terms(1, c.rows(), 1);
  for (std::int64_t row = 0; row < b.rows(); ++row)
    flags.row(row)[0] = std::ranges::all_of(b.row(row), is_finite<T>) ? 0 : 1;
  plan.run(Multiply{{}, flags.array(), flagged_terms.array(), is_transposed});
  constexpr std::int64_t none = INT64_MAX;
  std::int64_t first = none;
  for (std::int64_t row = 0; row < c.rows() && first == none; ++row) {
    if (flagged_terms.row(row)[0] == 0 && !std::ranges::all_of(c.row(row), is_finite<T>))
      first = first_row + row;
  }
  first = reduce_over_ranks(runtime, first, Reduction::min);
  if (first == none) return;
  throw NoAnswerError(fmt::format("the product overflows {} in row {} (from 1)",
                                  name_of(number_type<T>()), first + 1));
}

/// S's values are never rounded to 16 bits.
template <class T, class Value>
void multiply_as(Runtime& runtime, const SpmmArguments& arguments, Format precision, Files& files,
                 const Stopwatch& reading, Report& report) {
  const CsrMatrix<double>& s = files.s;
  std::vector<Value> values;
  OwnRows<T> b;
  OwnRows<T> c;
  runtime.together([&] {
    for (std::int32_t row = 0; row < s.rows; ++row) {
      for (auto at = s.row_starts[row]; at < s.row_starts[row + 1]; ++at)
        values.push_back(narrowed<Value>(s.values[at], arguments.s, files.s_rows.begin + row));
    }
    files.s.values = std::vector<double>();
    b = {std::exchange(files.b, {}), files.b_rows, arguments.b};
    const std::int64_t rows = files.c_rows.end - files.c_rows.begin;
    if (const auto bytes = static_cast<double>(rows * b.depth()) * sizeof(T);
        bytes >= surely_available)
      require_available(bytes);
    c = {1, rows, b.depth()};
  });
  report.line(fmt::format("read       {:.3f} s", reading.seconds()));
  report.set("seconds/read", reading.seconds());

  const Stopwatch planning;
  const SparsePlan plan(runtime, s, {.planning = arguments.planning, .borrows_pattern = true});
  const std::int64_t entries = sum_over_ranks(runtime, plan.entries());
  double seconds = 0;
  {
    const BoundOperation product = plan.bind(Multiply{
        EntryInput{values.data(), plan.entries()}, b.array(), c.array(), arguments.is_transposed, 1,
        precision == Format::tf32 ? Precision::tf32 : Precision::strict});
    report.line(fmt::format("plan       {:.3f} s   {} entries", planning.seconds(), entries));
    report.set("seconds/plan", planning.seconds());
    seconds = fastest_replay(runtime, "multiply", product, arguments.repeat);
  }
  check_overflow(runtime, plan, arguments.is_transposed, b, c, files.c_rows.begin);
  const char* name = format_names[static_cast<int>(precision)];
  report.line(fmt::format("compute    {:.6f} s   {:.1f} GFLOP/s in {}", seconds,
                          2e-9 * static_cast<double>(entries * b.depth()) / seconds, name));
  report.set("seconds/compute", seconds);
  report.set("precision", name);
  report.set("nonzeros", entries);
  if (!arguments.output.empty()) {
    const Phase phase = runtime.phase("write");
    io::write_rows(runtime, arguments.output, static_cast<std::int32_t>(c.rows()),
                   static_cast<std::int32_t>(c.depth()),
                   [&](std::int32_t row, std::span<double> to) {
                     std::ranges::transform(c.row(row), to.begin(), widened<T>);
                   });
  }
  report.set("peak_mib", reduce_over_ranks(runtime, peak_mib(), Reduction::max));
}

void multiply_on(Runtime& runtime, const SpmmArguments& arguments, Report& report) {
  if (runtime.rank() == 0 && !arguments.output.empty()) io::check_dense_output(arguments.output);
  const Stopwatch reading;
  Files files;
  read_together(runtime, [&] { files = read_files(runtime, arguments, warnings_of(report)); });
  const Format precision = arguments.precision.value_or(own_precision(runtime, files));
  const auto multiply = precision == Format::fp64   ? multiply_as<double, double>
                        : precision == Format::fp16 ? multiply_as<Fp16, float>
                        : precision == Format::bf16 ? multiply_as<Bf16, float>
                                                    : multiply_as<float, float>;
  multiply(runtime, arguments, precision, files, reading, report);
}

}  // namespace

void add_spmm(Command program) {
  auto& arguments = program.keep<SpmmArguments>();
  const Command command = program.add("spmm", "A sparse matrix times a dense one: C = S·B",
                                      "convoy spmm S.mtx B.npy -o C.npy");
  command.option("S", arguments.s, std::string("M x N: ") + sparse_formats)
      .required()
      .names_input();
  command.option("B", arguments.b, "N x K: .npy, Matrix Market or CSV").required().names_input();
  command.option("-o,--output", arguments.output, "Where C goes: .npy, .mtx or .csv")
      .names_output();
  command.flag("--transpose", arguments.is_transposed, "Take Sᵀ for S");
  add_precision_and_plan(command, arguments.precision, arguments.planning);
  add_graph_options(command, arguments.graph);
  add_text_options(command, arguments.text);
  add_repeat(command, arguments.repeat, "Compute");
  command.computes(
      [&](Runtime& runtime, Report& report) { multiply_on(runtime, arguments, report); });
}

}  // namespace convoy::cli
