#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "convoy/row_blocks.hpp"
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
  io::GraphOptions graph;
  int repeat = 1;
};

using Matrix = CsrMatrix<double>;

/// This rank's even share of the rows.
Matrix read_row_block(Runtime& runtime, const std::string& path, const io::GraphOptions& options,
                      const Report& report) {
  io::Triplets whole = io::read_matrix(path, warnings_of(report), options, &runtime);
  if (whole.is_complex)
    throw InputError(path + ": the entries are complex; products take real matrices");
  const RowRange own = even_share(whole.rows, runtime.rank(), runtime.ranks());
  std::erase_if(whole.entries,
                [&](const auto& entry) { return entry.row < own.begin || entry.row >= own.end; });
  for (auto& entry : whole.entries) entry.row -= own.begin;
  whole.rows = own.end - own.begin;
  return io::to_csr(whole);
}

void write_result(Runtime& runtime, const std::string& path, const Matrix& block) {
  const Phase phase = runtime.phase("write");
  if (runtime.ranks() == 1) return io::write_sparse(path, block);
  const Matrix whole = join_row_blocks(runtime, block);
  if (runtime.rank() == 0) io::write_sparse(path, whole);
}

void multiply_on(Runtime& runtime, const ProductArguments& arguments, Report& report) {
  if (runtime.rank() == 0 && !arguments.output.empty()) io::check_sparse_output(arguments.output);
  const Stopwatch reading;
  Matrix a;
  std::optional<Matrix> other;
  std::optional<Matrix> mask;
  read_together(runtime, [&] {
    a = read_row_block(runtime, arguments.a, arguments.graph, report);
    if (arguments.b != arguments.a)
      other = read_row_block(runtime, arguments.b, arguments.graph, report);
    if (!arguments.mask.empty())
      mask = read_row_block(runtime, arguments.mask, arguments.graph, report);
  });
  const Matrix& b = other ? *other : a;
  const double read_seconds = reading.seconds();

  const auto multiply = [&] {
    if (arguments.is_triple) return SparseProduct<>::triple(runtime, a, b);
    return SparseProduct<>(runtime, a, b, {arguments.transpose_a, arguments.transpose_b, mask});
  };
  std::unique_ptr<SparseProduct<>> product;
  double multiply_seconds = INFINITY;
  for (int turn = 0; turn < arguments.repeat; ++turn) {
    product.reset();
    multiply_seconds =
        std::min(multiply_seconds,
                 seconds_of([&] { product = std::make_unique<SparseProduct<>>(multiply()); }));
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
  if (!arguments.output.empty()) write_result(runtime, arguments.output, product->result());
  report.set("seconds/read", read_seconds);
  report.set("seconds/multiply", multiply_seconds);
  report.set("rows", rows);
  report.set("columns", std::int64_t{product->result().cols});
  report.set("nonzeros", entries);
  report.set("products", products);
}

void add_product(Command program, bool is_triple) {
  auto& arguments = program.keep<ProductArguments>();
  arguments.is_triple = is_triple;
  const Command command = is_triple ? program.add("rap", "The multigrid product C = Pᵀ·A·P",
                                                  "convoy rap A.mtx P.mtx -o C.npz")
                                    : program.add("spgemm", "Multiply sparse matrices: C = A·B",
                                                  "convoy spgemm A.mtx B.mtx -o C.npz");
  command
      .option("A", arguments.a,
              "Matrix Market, Harwell-Boeing, Rutherford-Boeing or .npz; gzipped or not")
      .required();
  command.option(is_triple ? "P" : "B", arguments.b, "Likewise").required();
  command.option("-o,--output", arguments.output, "Where the product goes: .mtx or .npz");
  if (!is_triple) {
    command.flag("--transpose-a", arguments.transpose_a, "Take Aᵀ for A");
    command.flag("--transpose-b", arguments.transpose_b, "Take Bᵀ for B");
    command.option("--mask", arguments.mask, "Keep only the entries that this matrix has");
  }
  add_graph_options(command, arguments.graph);
  add_repeat(command, arguments.repeat, "Multiply and refill");
  command.computes(
      [&](Runtime& runtime, Report& report) { multiply_on(runtime, arguments, report); });
}

}  // namespace

void add_products(Command program) {
  for (const bool is_triple : {false, true}) add_product(program, is_triple);
}

}  // namespace convoy::cli
