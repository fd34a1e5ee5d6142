// Long text is parsed in parts, on a runtime's cores where the reader was given one.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "convoy/io/matrix_files.hpp"

namespace convoy::io {

std::size_t reading_workers(const Runtime* runtime);

/// At most `count` parts, of whole lines and about one size. A short text is one part.
std::vector<std::string_view> split_at_lines(std::string_view text, std::size_t count);

/// Calls `work(0)` to `work(count - 1)`, which is at most `reading_workers`. Passes on an
/// exception.
void side_by_side(Runtime* runtime, std::size_t count, const std::function<void(int)>& work);

}  // namespace convoy::io
