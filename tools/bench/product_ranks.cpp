#include <array>
#include <numeric>
#include <set>

#include "bench/benchmarks.hpp"
#include "convoy/row_blocks.hpp"
#include "convoy/spgemm.hpp"
#include "problems/graphs.hpp"
#include "problems/grids.hpp"

namespace convoy::cli {
namespace {

using Matrix = CsrMatrix<double>;

/// Those of the other ranks' rows of B that this rank's rows of A name.
std::int64_t entries_needed(const Matrix& a, const Matrix& b, RowRange own) {
  std::int64_t entries = 0;
  for (const int row : std::set(a.columns.begin(), a.columns.end()))
    entries += row >= own.begin && row < own.end ? 0 : b.row_starts[row + 1] - b.row_starts[row];
  return entries;
}

void measure(Runtime& runtime, const char* name, const Matrix& whole, Report& report) {
  const RowRange rows = even_share(whole.rows, runtime.rank(), runtime.ranks());
  const Matrix own = row_block(whole, rows);
  const std::uint64_t at_start = runtime.statistics().bytes_sent;
  SparseProduct product(runtime, own, own);
  const std::uint64_t after_first = runtime.statistics().bytes_sent;
  product.refill(own, own);
  const std::uint64_t after_refill = runtime.statistics().bytes_sent;
  std::string line = fmt::format("{:<12}", name);
  for (const auto& [what, bytes] :
       {std::pair<const char*, std::uint64_t>{"needed", 12 * entries_needed(own, whole, rows)},
        {"first", after_first - at_start},
        {"refill", after_refill - after_first}}) {
    const std::vector<std::uint64_t> all = from_all_ranks(runtime, bytes);
    const std::uint64_t total = std::reduce(all.begin(), all.end());
    line += fmt::format("{:>10.2f}", static_cast<double>(total) / (1 << 20));
    report.set(fmt::format("bytes/{}/{}", name, what), total);
  }
  const double seconds = fastest_of(3, [&] { return SparseProduct(runtime, own, own); });
  report.line(fmt::format("{}{:>10.3f}", line, seconds));
  report.set(fmt::format("seconds/{}", name), seconds);

  const auto shares = from_all_ranks(
      runtime, std::array{peak_mib(), static_cast<double>(after_first - at_start) / (1 << 20)});
  for (std::size_t rank = 0; rank < shares.size(); ++rank) {
    report.line(fmt::format("  rank {}: peak so far {:.0f} MiB, first {:.2f}", rank,
                            shares[rank][0], shares[rank][1]));
    report.set(fmt::format("per_rank/{}/{}/peak_mib", name, rank), shares[rank][0]);
    report.set(fmt::format("per_rank/{}/{}/mib_sent", name, rank), shares[rank][1]);
  }
}

}  // namespace

void bench_exchange(Runtime& runtime, int side, Report& report) {
  report.line(fmt::format("MiB that {} ranks send for A·A\n{:<12}{:>10}{:>10}{:>10}{:>10}",
                          runtime.ranks(), "", "needed", "first", "refill", "seconds"));
  measure(runtime, "27-point", problems::box_stencil(side), report);
  measure(runtime, "R-MAT 14", problems::rmat(14), report);
}

}  // namespace convoy::cli
