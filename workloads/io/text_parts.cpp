#include "text_parts.hpp"

#include <algorithm>

#include "convoy/runtime.hpp"

namespace convoy::io {

std::size_t reading_workers(const Runtime* runtime) {
  constexpr int most = 16;
  return runtime != nullptr ? std::clamp(runtime->machine().cpu_workers, 1, most) : 1;
}

std::vector<std::string_view> split_at_lines(std::string_view text, std::size_t count) {
  constexpr std::size_t worth_a_worker = 1 << 18;
  const std::size_t share = std::max(text.size() / count, worth_a_worker);
  std::vector<std::string_view> parts;
  do {
    parts.push_back(text.substr(0, std::min(text.find('\n', share), text.size()) + 1));
    text.remove_prefix(parts.back().size());
  } while (!text.empty());
  return parts;
}

void side_by_side(Runtime* runtime, std::size_t count, const std::function<void(int)>& work) {
  count == 1 ? work(0) : runtime->parallel("parse", static_cast<int>(count), work);
}

}  // namespace convoy::io
