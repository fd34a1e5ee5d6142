#include "available_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace convoy {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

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

}  // namespace

double own_memory(const char* key) {
  const double kib = figure_in("/proc/self/status", key);
  return kib == unlimited ? 0 : 1024 * kib;
}

double available_memory() {
  rlimit space{};
  const bool is_capped = getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY;
  const double least = std::min(
      {1024 *
           (figure_in("/proc/meminfo", "MemAvailable:") + figure_in("/proc/meminfo", "SwapFree:")),
       group_limit() - own_memory("RssAnon:"),
       is_capped ? static_cast<double>(space.rlim_cur) - own_memory("VmSize:") : unlimited});
  return std::max(least, 0.0);
}

}  // namespace convoy
