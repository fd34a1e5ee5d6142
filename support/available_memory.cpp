#include "available_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <limits>
#include <new>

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

class TooLarge : public std::bad_alloc {
 public:
  TooLarge(double wanted, double available) noexcept {
    std::snprintf(text_, sizeof text_,
                  "out of memory: %.1f GiB more is needed, and %.1f GiB is available",
                  wanted / 0x1p30, available / 0x1p30);
  }
  const char* what() const noexcept override { return text_; }

 private:
  char text_[100]{};
};

}  // namespace

double own_memory(const char* key) {
  const double kib = figure_in("/proc/self/status", key);
  return kib == unlimited ? 0 : 1024 * kib;
}

double available_memory(double untouched) {
  const double in_machine = 1024 * (figure_in("/proc/meminfo", "MemAvailable:") +
                                    figure_in("/proc/meminfo", "SwapFree:"));
  double least = std::min(in_machine, group_limit() - own_memory("RssAnon:")) - untouched;
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
    least = std::min(least, static_cast<double>(space.rlim_cur) - own_memory("VmSize:"));
  return std::max(least, 0.0);
}

void require_available(double bytes, double untouched) {
  if (const double available = available_memory(untouched); bytes > available)
    throw TooLarge(bytes, available);
}

}  // namespace convoy
