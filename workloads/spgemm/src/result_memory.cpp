#include "result_memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace convoy::spgemm {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
/// Below this, looking up the limits would take longer than the product.
constexpr double surely_available = 1 << 26;

/// The number after `key` in a file of the kernel's, or the file's first word.
double figure_in(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  double figure = 0;
  if (!(file >> figure)) return unlimited;
  return figure;
}

/// The least limit of this process's control group and those above it.
double group_limit() {
  double limit = unlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == std::string::npos) continue;
    std::string path = line.substr(line.rfind(':') + 1) + '/';
    for (std::size_t end = 0; (end = path.rfind('/')) != std::string::npos;) {
      path.resize(end);
      limit = std::min(
          limit, figure_in(is_unified ? "/sys/fs/cgroup" + path + "/memory.max"
                                      : "/sys/fs/cgroup/memory" + path + "/memory.limit_in_bytes"));
    }
  }
  return limit;
}

double available_bytes() {
  const auto own = [](const char* key) {
    const double kib = figure_in("/proc/self/status", key);
    return kib == unlimited ? 0 : 1024 * kib;
  };
  rlimit space{};
  const bool is_capped = getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY;
  return std::min({1024 * (figure_in("/proc/meminfo", "MemAvailable:") +
                           figure_in("/proc/meminfo", "SwapFree:")),
                   group_limit() - own("RssAnon:"),
                   is_capped ? static_cast<double>(space.rlim_cur) - own("VmSize:") : unlimited});
}

}  // namespace

void require_memory(std::int64_t entries, std::size_t entry_bytes, bool is_exact) {
  const double bytes = static_cast<double>(entries) * static_cast<double>(entry_bytes);
  if (bytes < surely_available) return;
  const double available = std::max(available_bytes(), 0.0);
  if (bytes <= available) return;
  throw Error(fmt::format(
      "the product has {}{} entries and needs {:.1f} GiB; {:.1f} GiB of memory is available",
      is_exact ? "" : "at least ", entries, bytes / 0x1p30, available / 0x1p30));
}

template <class T>
void allocate_entries(Runtime& runtime, CsrMatrix<T>& matrix) {
  const std::int64_t entries = matrix.row_starts.back();
  require_memory(entries, sizeof(std::int32_t) + sizeof(T), true);
  const int parts = entries > 1 << 18 ? 2 : 1;
  runtime.parallel("allocate_product", parts, [&](int part) {
    if (part == 0) resize_in_huge_pages(matrix.values, entries);
    if (part == parts - 1) resize_in_huge_pages(matrix.columns, entries);
  });
}

template void allocate_entries(Runtime&, CsrMatrix<float>&);
template void allocate_entries(Runtime&, CsrMatrix<double>&);

}  // namespace convoy::spgemm
