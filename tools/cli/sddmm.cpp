#include "convoy/sddmm.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "available_memory.hpp"
#include "cli/dense_rows.hpp"
#include "cli/matrix_options.hpp"
#include "cli/pattern_part.hpp"
#include "overflow.hpp"

namespace convoy::cli {
namespace {

struct SddmmArguments {
  std::string pattern;
  std::string a;
  std::string b;
  std::string output;
  io::GraphOptions graph;
  io::TextOptions text;
  Planning planning = Planning::full;
  std::optional<Format> precision;
  bool scale = false;
  double alpha = 1;
  double beta = 0;
  int repeat = 1;

  bool uses_values() const { return scale || beta != 0; }
};

bool names_a_list(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  return extension == ".npy" || extension == ".csv";
}

void check_shapes(Runtime& runtime, io::Triplets& s, const io::MatrixStack& a,
                  const io::MatrixStack& b) {
  const auto fits = [&](const auto& entry) { return entry.row < a.rows && entry.col < b.rows; };
  if (s.is_edge_list && !is_so_on_any_rank(runtime, !std::ranges::all_of(s.entries, fits))) {
    s.rows = a.rows;
    s.cols = b.rows;
  }
  if (s.rows == a.rows && s.cols == b.rows && a.cols == b.cols && a.count == b.count &&
      a.count > 0 && a.count <= 1 << 16)
    return;
  const auto text = [](const io::MatrixStack& stack) {
    return fmt::format("{}{} x {}", stack.count == 1 ? "" : fmt::format("{} x ", stack.count),
                       stack.rows, stack.cols);
  };
  throw InputError(fmt::format(
      "S is {} x {}, A is {} and B is {}; they must be M x N, M x K and N x K{}", s.rows, s.cols,
      text(a), text(b), s.is_edge_list ? " (for ids with gaps, see --relabel)" : ""));
}

struct Files {
  PatternPart s;
  io::OperandPart a;
  io::OperandPart b;
};

Files read_files(Runtime& runtime, const SddmmArguments& arguments, const io::Warn& warn) {
  std::vector<io::OperandFile> paths{{arguments.pattern}, {arguments.a, io::Role::stack}};
  if (arguments.b != arguments.a) paths.push_back({arguments.b, io::Role::stack});
  const auto fit = [](std::span<const io::OperandSize> sizes) {
    const auto [s, a, b] = std::tuple(sizes[0], sizes[1], sizes.back());
    return a.cols == b.cols && (s.is_edge_list ? s.rows <= std::max(a.rows, b.rows)
                                               : s.rows == a.rows && s.cols == b.rows);
  };
  std::vector<io::OperandPart> parts =
      io::read_operand_parts(runtime, paths, fit, warn, arguments.graph, arguments.text);
  io::Triplets& s = parts[0].matrix;
  if (s.is_complex && arguments.uses_values())
    throw InputError(arguments.pattern + ": the entries are complex, and real ones are needed");
  s.is_complex = false;
  s.imaginary = std::vector<double>();
  check_shapes(runtime, s, parts[1].stack, parts.back().stack);
  if (parts[1].stack.count > 1 && !arguments.output.empty() && !names_a_list(arguments.output))
    throw InputError("the result of several heads needs a name that ends in .npy or .csv");
  return {{runtime, std::move(parts[0]), !names_a_list(arguments.output)}, parts[1], parts.back()};
}

/// Single only if that changes no operand.
Format own_precision(Runtime& runtime, const Files& files, const SddmmArguments& arguments) {
  const auto is_float = [](const auto& entry) {
    return static_cast<float>(entry.value) == entry.value;
  };
  const bool is_single =
      files.a.stack.is_single && files.b.stack.is_single &&
      (!arguments.uses_values() || std::ranges::all_of(files.s.own.entries, is_float));
  return is_so_on_any_rank(runtime, !is_single) ? Format::fp64 : Format::fp32;
}

template <class T>
struct Inputs {
  Inputs(Runtime& runtime, Files files, const SddmmArguments& arguments)
      : part(std::move(files.s)), heads(static_cast<int>(files.a.stack.count)) {
    runtime.together([&] { compress_rows(arguments); });
    const auto convert = [&](OwnRows<T>& to, const io::MatrixStack& stack, RowRange rows,
                             const std::string& path) {
      runtime.together([&] { to = {stack, rows, path}; });
    };
    convert(a, part.rows_of(runtime, files.a), part.rows, arguments.a);
    files.a = {};
    if (arguments.b == arguments.a && runtime.ranks() == 1) return;
    const RowRange b_rows = even_share(s.cols, runtime.rank(), runtime.ranks());
    convert(other.emplace(), files.b.take_stack_rows(b_rows), b_rows, arguments.b);
  }

  OwnRows<T>& b() { return other ? *other : a; }

  /// Calls `visit(entry, place)`, with each entry's place when they go row by row.
  template <class Visit>
  void for_each_entry(Visit visit) {
    Offsets next = s.row_starts;
    for (io::Triplets::Entry& entry : part.own.entries)
      visit(entry, next[entry.row - part.rows.begin]++);
  }

  void compress_rows(const SddmmArguments& arguments) {
    const std::int32_t rows = part.rows.end - part.rows.begin;
    // An array with no columns states its rows in a few bytes.
    if (const double bytes = 3.0 * sizeof(std::int64_t) * rows; bytes >= surely_available)
      require_available(bytes);
    const std::size_t count = part.own.entries.size();
    s = {rows, part.own.cols, Offsets(rows + 1UL), std::vector<std::int32_t>(count),
         std::vector<T>(arguments.uses_values() ? count : 0)};
    for (const auto& entry : part.own.entries) ++s.row_starts[entry.row - part.rows.begin + 1];
    std::partial_sum(s.row_starts.begin(), s.row_starts.end(), s.row_starts.begin());
    for_each_entry([&](const io::Triplets::Entry& entry, std::int64_t place) {
      s.columns[place] = entry.col;
      if (!arguments.uses_values()) return;
      if (!std::isfinite(entry.value)) {
        throw InputError(fmt::format("{}: the repeated entries in row {}, column {} add up to {}",
                                     arguments.pattern, entry.row + 1, entry.col + 1, entry.value));
      }
      s.values[place] = narrowed<T>(entry.value, arguments.pattern, entry.row);
    });
  }

  PatternPart part;
  CsrMatrix<T> s;  // With no values, unless they are used.
  OwnRows<T> a;
  std::optional<OwnRows<T>> other;  // B, unless it is A.
  int heads;
};

/// It uses up the inputs.
template <class T>
void write_result(Runtime& runtime, Inputs<T>& inputs, std::span<const T> p,
                  const std::string& path) {
  const Phase phase = runtime.phase("write");
  inputs.a = {};
  inputs.other.reset();
  io::Triplets& run = inputs.part.own;
  const auto entries_of = [&](int head) -> auto& {
    inputs.for_each_entry([&](io::Triplets::Entry& entry, std::int64_t place) {
      entry.value = p[head * run.entries.size() + place];
    });
    return run.entries;
  };
  if (!names_a_list(path)) {
    run.entries = inputs.part.in_file_order(runtime, std::move(entries_of(0)));
    return io::write_sparse(runtime, path, run);
  }
  io::DenseMatrix<> list{0, inputs.heads, {}};
  for (int head = 0; head < inputs.heads; ++head) {
    std::vector<io::Triplets::Entry>& entries = entries_of(head);
    const bool is_last = head + 1 == inputs.heads;
    for (const auto& entry :
         inputs.part.in_file_order(runtime, is_last ? std::move(entries) : entries))
      list.values.push_back(entry.value);
  }
  list.rows = static_cast<std::int32_t>(list.values.size() / inputs.heads);
  io::write_dense(runtime, path, list);
}

void report_plan(Runtime& runtime, const SamplingFacts& facts, std::int64_t entries, double seconds,
                 Report& report) {
  const auto share = [&](std::int64_t own) {
    return static_cast<double>(sum_over_ranks(runtime, own)) /
           static_cast<double>(std::max<std::int64_t>(entries, 1));
  };
  const double after = share(facts.entries_in_tiles);
  const double before = share(facts.entries_in_tiles_before);
  report.line(fmt::format(
      "plan       {:.3f} s   {:.0f}% of {} entries in dense tiles; {:.0f}% in the given order",
      seconds, 100 * after, entries, 100 * before));
  report.set("seconds/plan", seconds);
  report.set("nonzeros", entries);
  report.set("nonzeros_on_busiest_rank", reduce_over_ranks(runtime, facts.entries, Reduction::max));
  report.set("dense_share", after);
  report.set("dense_share_before", before);
}

/// Apart from the product, since each repeat would add it again.
template <class T>
void add_multiple(Runtime& runtime, T beta, const CsrMatrix<T>& s, std::int32_t first_row,
                  std::span<T> p) {
  std::optional<EntryPlace> overflow;
  for (std::size_t at = 0; at < p.size(); ++at) {
    const auto entry = static_cast<std::int64_t>(at % s.values.size());
    const bool was_finite = std::isfinite(p[at]);
    p[at] += beta * s.values[entry];
    if (overflow || !was_finite || std::isfinite(p[at])) continue;
    overflow = {std::ranges::upper_bound(s.row_starts, entry) - s.row_starts.begin() - 1,
                s.columns[entry]};
  }
  refuse_overflow<T>(runtime, s.rows, overflow, first_row);
}

/// With the operands in 16 bits. It gives no time if a result is not finite, since an operand may
/// just have been too large for the type.
template <class Short>
std::optional<double> sample_in_short(Runtime& runtime, const SparsePlan& plan,
                                      Inputs<float>& inputs, const SamplingTerms<float>& terms,
                                      int repeat, std::span<float> p) {
  OwnRows<Short> a = inputs.a.rounded_to<Short>();
  OwnRows<Short> b = inputs.b().rounded_to<Short>();
  Sample sample{a.array(), b.array(), {p.data(), plan.entries(), terms.heads}, terms.alpha};
  if (!terms.scale.empty()) sample.scale = {terms.scale.data(), plan.entries()};
  const double seconds = fastest_replay(runtime, "sample", plan.bind(sample), repeat);
  const bool is_finite = std::ranges::all_of(p, [](float value) { return std::isfinite(value); });
  return is_so_on_any_rank(runtime, !is_finite) ? std::nullopt : std::optional(seconds);
}

template <class T>
double sample(Runtime& runtime, const SampledProduct& product, Inputs<T>& inputs,
              const SamplingTerms<T>& terms, int repeat, std::span<T> p) {
  if constexpr (std::is_same_v<T, float>) {
    const bool is_short = terms.precision == Precision::fp16 || terms.precision == Precision::bf16;
    if (is_short && is_so_on_any_rank(runtime, runtime.has_gpu())) {
      const auto in_short =
          terms.precision == Precision::fp16 ? sample_in_short<Fp16> : sample_in_short<Bf16>;
      if (const auto seconds = in_short(runtime, product, inputs, terms, repeat, p))
        return *seconds;
    }
  }
  const DenseRows<T> a{inputs.a.numbers().data(), inputs.a.rows(), inputs.a.depth()};
  const DenseRows<T> b{inputs.b().numbers().data(), inputs.b().rows(), inputs.b().depth()};
  if (repeat == 1) return seconds_of([&] { product.compute(a, b, p, terms); });
  const SampledOperands<T> operands = product.bind(a, b, p, terms);
  const double seconds = fastest_replay(runtime, "sample", operands, repeat);
  operands.check();
  return seconds;
}

template <class T>
void sample_as(Runtime& runtime, const SddmmArguments& arguments, Format precision, Files& files,
               const Stopwatch& reading, Report& report) {
  std::unique_ptr<Inputs<T>> inputs;
  read_together(
      runtime, [&] { inputs = std::make_unique<Inputs<T>>(runtime, std::move(files), arguments); });
  const CsrMatrix<T>& s = inputs->s;
  report.line(fmt::format("read       {:.3f} s", reading.seconds()));
  report.set("seconds/read", reading.seconds());

  const Stopwatch planning;
  const std::int32_t first_row = inputs->part.rows.begin;
  const SampledProduct product(
      runtime, s,
      {.planning = arguments.planning, .first_row = first_row, .borrows_pattern = true});
  const std::int64_t entries = sum_over_ranks(runtime, std::ssize(s.columns));
  const SamplingFacts& facts = product.facts();  // This finds the panels, so it is timed.
  report_plan(runtime, facts, entries, planning.seconds(), report);

  SamplingTerms<T> terms{.alpha = static_cast<T>(arguments.alpha), .heads = inputs->heads};
  if (arguments.scale) terms.scale = s.values;
  if (precision != Format::fp64) terms.precision = static_cast<Precision>(precision);
  if (terms.heads > 1)
    require_available(static_cast<double>(sizeof(T) * s.columns.size() * terms.heads));
  std::vector<T> p(s.columns.size() * terms.heads);
  const double seconds = sample<T>(runtime, product, *inputs, terms, arguments.repeat, p);
  if (arguments.beta != 0)
    add_multiple<T>(runtime, static_cast<T>(arguments.beta), s, first_row, p);
  const double flops = 2.0 * terms.heads * static_cast<double>(entries * inputs->a.depth());
  const char* name = format_names[static_cast<int>(precision)];
  report.line(fmt::format("compute    {:.6f} s   {:.1f} GFLOP/s in {}", seconds,
                          1e-9 * flops / seconds, name));
  report.set("precision", name);
  report.set("seconds/compute", seconds);
  if (!arguments.output.empty()) write_result<T>(runtime, *inputs, p, arguments.output);
  report.set("peak_mib", reduce_over_ranks(runtime, peak_mib(), Reduction::max));
}

void sample_on(Runtime& runtime, const SddmmArguments& arguments, Report& report) {
  if (runtime.rank() == 0 && !arguments.output.empty())
    (names_a_list(arguments.output) ? io::check_dense_output
                                    : io::check_sparse_output)(arguments.output);
  const Stopwatch reading;
  std::unique_ptr<Files> files;
  read_together(runtime, [&] {
    files = std::make_unique<Files>(read_files(runtime, arguments, warnings_of(report)));
  });
  const Format precision = arguments.precision.value_or(own_precision(runtime, *files, arguments));
  (precision == Format::fp64 ? sample_as<double> : sample_as<float>)(runtime, arguments, precision,
                                                                     *files, reading, report);
}

}  // namespace

void add_sddmm(Command program) {
  auto& arguments = program.keep<SddmmArguments>();
  const Command command =
      program.add("sddmm", "The sampled product P[i,j] = A[i,:]·B[j,:] over S's entries",
                  "convoy sddmm S.mtx A.npy B.npy -o P.mtx");
  command.option("S", arguments.pattern, std::string("M x N: ") + sparse_formats)
      .required()
      .names_input();
  command.option("A", arguments.a, "M x K: .npy, Matrix Market or CSV; or heads x M x K as .npy")
      .required()
      .names_input();
  command.option("B", arguments.b, "N x K, likewise").required().names_input();
  command
      .option("-o,--output", arguments.output,
              "A matrix as .mtx or .npz, or a value for each entry as .npy or .csv")
      .names_output();
  add_precision_and_plan(command, arguments.precision, arguments.planning);
  command.flag("--scale", arguments.scale, "Multiply by S's values");
  command.option("--alpha", arguments.alpha, "Multiply by this");
  command.option("--beta", arguments.beta, "Add this times S");
  add_graph_options(command, arguments.graph);
  add_text_options(command, arguments.text);
  add_repeat(command, arguments.repeat, "Compute");
  command.computes(
      [&](Runtime& runtime, Report& report) { sample_on(runtime, arguments, report); });
}

}  // namespace convoy::cli
