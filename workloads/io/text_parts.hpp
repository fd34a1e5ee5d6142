// Long text is parsed in parts, on threads of their own, since readers have no runtime.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace convoy::io {

std::size_t reading_threads();

/// At most `count` parts, of whole lines and about one size. A short text is one part.
std::vector<std::string_view> split_at_lines(std::string_view text, std::size_t count);

/// Calls `work(0)` to `work(count - 1)` side by side, and passes on the first one's exception.
void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace convoy::io
