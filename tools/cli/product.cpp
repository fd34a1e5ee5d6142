#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "convoy/io/matrix_files.hpp"
#include "convoy/row_blocks.hpp"
#include "convoy/spgemm.hpp"

namespace convoy::cli {
namespace {

using Matrix = CsrMatrix<double>;

/// This rank's even share of the rows.
Matrix read_row_block(Runtime& runtime, const std::string& path, const io::GraphOptions& options) {
  io::Triplets whole = io::read_matrix(path, warnings_of(runtime), options);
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
  runtime.together([&] {
    a = read_row_block(runtime, arguments.a, arguments.graph);
    if (arguments.b != arguments.a) other = read_row_block(runtime, arguments.b, arguments.graph);
    if (!arguments.mask.empty()) mask = read_row_block(runtime, arguments.mask, arguments.graph);
  });
  const Matrix& b = other ? *other : a;
  const double read_seconds = reading.seconds();

  const auto multiply = [&] {
    if (arguments.is_triple) return SparseProduct<>::triple(runtime, a, b);
    return SparseProduct<>(runtime, a, b,
                           {arguments.transpose_a, arguments.transpose_b, mask ? &*mask : nullptr});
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
  report.line("read       {:.3f} s", read_seconds);
  report.line("multiply   {:.3f} s   {} products, {:.2f} GFLOP/s", multiply_seconds, products,
              2e-9 * static_cast<double>(products) / multiply_seconds);
  if (arguments.repeat > 1) {
    const double refill_seconds = fastest_of(arguments.repeat, [&] { product->refill(a, b); });
    report.line("refill     {:.3f} s", refill_seconds);
    report.set("seconds/refill", refill_seconds);
  }
  report.line("result     {} x {}, {} entries", rows, product->result().cols, entries);
  report_runtime(runtime, report);
  if (!arguments.output.empty()) write_result(runtime, arguments.output, product->result());
  report.set("seconds/read", read_seconds);
  report.set("seconds/multiply", multiply_seconds);
  report.set("rows", rows);
  report.set("columns", std::int64_t{product->result().cols});
  report.set("nonzeros", entries);
  report.set("products", products);
}

}  // namespace

void multiply(const CommonArguments& common, const ProductArguments& arguments) {
  Report report(common.json);
  Runtime runtime(common.runtime);
  runtime.together([&] { multiply_on(runtime, arguments, report); });
  report.finish();
}

}  // namespace convoy::cli
