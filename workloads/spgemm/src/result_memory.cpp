#include "result_memory.hpp"

#include <fmt/core.h>

#include "available_memory.hpp"
#include "convoy/partition.hpp"
#include "number_types.hpp"

namespace convoy::spgemm {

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
  // Most of the cost is the faults of new pages.
  const Units arrays(2, {.cost = {0, 8.0 * static_cast<double>(entries)}});
  parallel(&runtime, "allocate_product", arrays, [&](Part part) {
    if (part.begin == 0) resize_in_huge_pages(matrix.values, entries);
    if (part.end == 2) resize_in_huge_pages(matrix.columns, entries);
  });
}

#define CONVOY_INSTANTIATE(T) template void allocate_entries(Runtime&, CsrMatrix<T>&)
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
