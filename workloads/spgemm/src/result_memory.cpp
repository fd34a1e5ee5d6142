#include "result_memory.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "available_memory.hpp"
#include "convoy/partition.hpp"
#include "number_types.hpp"

namespace convoy::spgemm {
namespace {

/// The C library maps new pages for an array of this size, and may reuse old ones for a smaller.
constexpr std::size_t fresh_bytes = std::size_t{32} << 20U;
constexpr std::size_t stretch_bytes = std::size_t{4} << 20U;

/// It changes no byte, and does nothing before Linux 5.14.
void fault_in([[maybe_unused]] std::byte* first, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  const std::size_t page = sysconf(_SC_PAGESIZE);
  madvise(first - reinterpret_cast<std::uintptr_t>(first) % page, bytes, MADV_POPULATE_WRITE);
#endif
}

}  // namespace

void require_memory(std::int64_t entries, std::size_t entry_bytes, bool is_exact) {
  const double bytes = static_cast<double>(entries) * static_cast<double>(entry_bytes);
  if (bytes < surely_available) return;
  const double available = available_memory();
  if (bytes <= available) return;
  throw Error(fmt::format(
      "the product has {}{} entries and needs {:.1f} GiB; {:.1f} GiB of memory is available",
      is_exact ? "" : "at least ", entries, bytes / 0x1p30, available / 0x1p30));
}

template <class T>
void allocate_entries(Runtime& runtime, CsrMatrix<T>& matrix) {
  const std::int64_t entries = matrix.row_starts.back();
  require_memory(entries, sizeof(std::int32_t) + sizeof(T), true);
  reserve_in_huge_pages(matrix.values, entries);
  reserve_in_huge_pages(matrix.columns, entries);
  // Most of the cost is the faults of new pages. Only one core can clear a vector, so the others
  // fault in the values' pages for it, from the far end.
  const std::size_t bytes = entries * sizeof(T);
  auto* const end = reinterpret_cast<std::byte*>(matrix.values.data()) + bytes;
  const auto stretches =
      static_cast<std::int64_t>(bytes < fresh_bytes ? 0 : bytes / stretch_bytes - 1);
  const auto run = [&](std::int64_t job) {
    if (job == 0) matrix.values.resize(entries);
    if (job == 1) matrix.columns.resize(entries);
    if (job >= 2) fault_in(end - (job - 1) * stretch_bytes, stretch_bytes);
  };
  const Units jobs(2 + stretches, {.cost = {0, 8.0 * static_cast<double>(entries)}});
  parallel(&runtime, "allocate_product", jobs, [&](Part part) {
    for (auto job = part.begin; job < part.end; ++job) run(job);
  });
}

#define CONVOY_INSTANTIATE(T) template void allocate_entries(Runtime&, CsrMatrix<T>&)
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
