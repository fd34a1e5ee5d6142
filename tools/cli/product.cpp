#include <algorithm>
#include <cmath>
#include <map>
#include <variant>

#include "cli/commands.hpp"
#include "cli/matrix_options.hpp"
#include "convoy/io/matrix_parts.hpp"
#include "convoy/spgemm.hpp"

namespace convoy::cli {
namespace {

struct ProductArguments {
  std::string a;
  std::string b;
  std::string mask;
  std::string output;
  bool is_triple = false;
  bool transpose_a = false;
  bool transpose_b = false;
  bool complement_mask = false;
  Semiring semiring = Semiring::plus_times;
  io::GraphOptions graph;
  io::TextOptions text;
  int repeat = 1;
};

/// By their paths, so that a file is read once.
template <class T>
using Blocks = std::map<std::string, CsrMatrix<T>>;
using AnyBlocks = std::variant<Blocks<double>, Blocks<std::complex<double>>>;

bool sizes_fit(const ProductArguments& arguments, io::OperandSize a, io::OperandSize b,
               io::OperandSize mask) {
  if (arguments.is_triple) return a.rows == b.rows && a.cols == b.rows;
  if (arguments.transpose_a) std::swap(a.rows, a.cols);
  if (arguments.transpose_b) std::swap(b.rows, b.cols);
  return a.cols == b.rows &&
         (arguments.mask.empty() || (mask.rows == a.rows && mask.cols == b.cols));
}

/// Rows with this rank's share of the entries.
template <class T>
Blocks<T> take_blocks(Runtime& runtime, const std::vector<io::OperandFile>& files,
                      std::vector<io::OperandPart>& parts, bool is_triple) {
  Blocks<T> blocks;
  const std::int32_t a_rows = parts[0].matrix.rows;
  RowRange rows{};
  for (std::size_t at = 0; at < files.size(); ++at) {
    io::Triplets& share = parts[at].matrix;
    // A's rows name the rows of P that lie near them.
    if (at == 0 || !is_triple || share.rows != a_rows) rows = io::rows_by_entries(runtime, share);
    blocks[files[at].path] = io::take_csr_rows<T>(runtime, std::move(share), rows);
  }
  return blocks;
}

AnyBlocks read_row_blocks(Runtime& runtime, const ProductArguments& arguments,
                          const Report& report) {
  std::vector<io::OperandFile> files;
  const auto place_of = [&](const std::string& path) -> std::size_t {
    return std::ranges::find(files, path, &io::OperandFile::path) - files.begin();
  };
  const std::string& mask = arguments.mask.empty() ? arguments.a : arguments.mask;
  for (const std::string& path : {arguments.a, arguments.b, mask}) {
    if (place_of(path) == files.size()) files.push_back({path});
  }
  const auto fit = [&](std::span<const io::OperandSize> sizes) {
    return sizes_fit(arguments, sizes[0], sizes[place_of(arguments.b)], sizes[place_of(mask)]);
  };
  std::vector<io::OperandPart> parts = io::read_operand_parts(
      runtime, files, fit, warnings_of(report), arguments.graph, arguments.text);
  if (parts[0].matrix.is_complex || parts[place_of(arguments.b)].matrix.is_complex)
    return take_blocks<std::complex<double>>(runtime, files, parts, arguments.is_triple);
  io::Triplets& allowed = parts[place_of(mask)].matrix;  // Only its places count.
  allowed.is_complex = false;
  allowed.imaginary.clear();
  return take_blocks<double>(runtime, files, parts, arguments.is_triple);
}

template <class T>
void multiply_blocks(Runtime& runtime, const ProductArguments& arguments, const Blocks<T>& blocks,
                     double read_seconds, Report& report) {
  const CsrMatrix<T>& a = blocks.at(arguments.a);
  const CsrMatrix<T>& b = blocks.at(arguments.b);
  std::optional<CsrView<T>> mask;
  if (!arguments.mask.empty()) mask = blocks.at(arguments.mask);
  const auto multiply = [&] {
    constexpr ResultRows where = ResultRows::by_products;
    if (arguments.is_triple) return SparseProduct<T>::triple(runtime, a, b, where);
    return SparseProduct<T>(runtime, a, b,
                            {arguments.transpose_a, arguments.transpose_b, mask, where,
                             arguments.complement_mask, arguments.semiring});
  };
  std::unique_ptr<SparseProduct<T>> product;
  double multiply_seconds = INFINITY;
  for (int turn = 0; turn < arguments.repeat; ++turn) {
    product.reset();
    multiply_seconds =
        std::min(multiply_seconds,
                 seconds_of([&] { product = std::make_unique<SparseProduct<T>>(multiply()); }));
  }
  const std::int64_t rows = sum_over_ranks(runtime, product->result().rows);
  const std::int64_t entries = sum_over_ranks(runtime, std::ssize(product->result().values));
  const std::int64_t products = sum_over_ranks(runtime, product->products());
  report.line(fmt::format("read       {:.3f} s", read_seconds));
  report.line(fmt::format("multiply   {:.3f} s   {} products, {:.2f} GFLOP/s", multiply_seconds,
                          products, 2e-9 * static_cast<double>(products) / multiply_seconds));
  if (arguments.repeat > 1) {
    const double refill_seconds = fastest_of(arguments.repeat, [&] { product->refill(a, b); });
    report.line(fmt::format("refill     {:.3f} s", refill_seconds));
    report.set("seconds/refill", refill_seconds);
  }
  report.line(fmt::format("result     {} x {}, {} entries", rows, product->result().cols, entries));
  if (!arguments.output.empty()) {
    const Phase phase = runtime.phase("write");
    io::write_sparse(runtime, arguments.output, product->result());
  }
  report.set("seconds/read", read_seconds);
  report.set("seconds/multiply", multiply_seconds);
  report.set("rows", rows);
  report.set("columns", std::int64_t{product->result().cols});
  report.set("nonzeros", entries);
  report.set("peak_mib", reduce_over_ranks(runtime, peak_mib(), Reduction::max));
  report.set("products", products);
  report.set("products_on_busiest_rank",
             reduce_over_ranks(runtime, product->products(), Reduction::max));
}

void multiply_on(Runtime& runtime, const ProductArguments& arguments, Report& report) {
  if (runtime.rank() == 0 && !arguments.output.empty()) io::check_sparse_output(arguments.output);
  const Stopwatch reading;
  AnyBlocks blocks;
  read_together(runtime, [&] { blocks = read_row_blocks(runtime, arguments, report); });
  std::visit(
      [&](const auto& own) { multiply_blocks(runtime, arguments, own, reading.seconds(), report); },
      blocks);
}

void add_product(Command program, bool is_triple) {
  auto& arguments = program.keep<ProductArguments>();
  arguments.is_triple = is_triple;
  const Command command = is_triple ? program.add("rap", "The multigrid product C = Pᵀ·A·P",
                                                  "convoy rap A.mtx P.mtx -o C.npz")
                                    : program.add("spgemm", "Multiply sparse matrices: C = A·B",
                                                  "convoy spgemm A.mtx B.mtx -o C.npz");
  command.option("A", arguments.a, sparse_formats).required().names_input();
  command.option(is_triple ? "P" : "B", arguments.b, "Likewise").required().names_input();
  command.option("-o,--output", arguments.output, "Where the product goes: .mtx or .npz")
      .names_output();
  if (!is_triple) {
    command.flag("--transpose-a", arguments.transpose_a, "Take Aᵀ for A");
    command.flag("--transpose-b", arguments.transpose_b, "Take Bᵀ for B");
    command.option("--mask", arguments.mask, "Keep only the entries that this matrix has")
        .names_input();
    command.flag("--complement-mask", arguments.complement_mask,
                 "Keep those that the mask lacks instead");
    command.choice<Semiring>("--semiring", arguments.semiring,
                             {"plus-times", "min-plus", "or-and", "plus-pair"},
                             "What stands for the sum and for the multiplication");
  }
  add_graph_options(command, arguments.graph);
  add_text_options(command, arguments.text);
  add_repeat(command, arguments.repeat, "Multiply and refill");
  command.computes(
      [&](Runtime& runtime, Report& report) { multiply_on(runtime, arguments, report); });
}

}  // namespace

void add_products(Command program) {
  for (const bool is_triple : {false, true}) add_product(program, is_triple);
}

}  // namespace convoy::cli
