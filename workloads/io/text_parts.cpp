#include "text_parts.hpp"

#include <sched.h>

#include <algorithm>
#include <future>

namespace convoy::io {

std::size_t reading_threads() {
  constexpr int most = 16;
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? std::min(CPU_COUNT(&cpus), most) : 1;
}

std::vector<std::string_view> split_at_lines(std::string_view text, std::size_t count) {
  constexpr std::size_t worth_a_thread = 1 << 18;
  const std::size_t share = std::max(text.size() / count, worth_a_thread);
  std::vector<std::string_view> parts;
  do {
    parts.push_back(text.substr(0, std::min(text.find('\n', share), text.size()) + 1));
    text.remove_prefix(parts.back().size());
  } while (!text.empty());
  return parts;
}

void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> others;
  others.reserve(count);
  // Where no thread can be started, `get` does the work.
  for (std::size_t at = 1; at < count; ++at)
    others.push_back(std::async(std::launch::async | std::launch::deferred, std::cref(work), at));
  work(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace convoy::io
