#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace convoy::sddmm {

using Index = std::int32_t;

struct Pattern {
  Index cols;
  std::span<const std::int64_t> starts;
  std::span<const Index> columns;

  std::span<const Index> operator[](Index row) const {
    return columns.subspan(starts[row], starts[row + 1] - starts[row]);
  }
};

/// Rows in some order, cut into panels of at most 16.
struct Panels {
  std::vector<Index> rows;
  std::vector<Index> starts{0};

  Index size() const { return static_cast<Index>(starts.size() - 1); }
  std::span<const Index> operator[](Index panel) const {
    return {rows.data() + starts[panel], rows.data() + starts[panel + 1]};
  }
};

}  // namespace convoy::sddmm
