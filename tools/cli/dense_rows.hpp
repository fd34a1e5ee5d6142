// The dense operands of `convoy sddmm` and `convoy spmm`, and the options that the two share.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "cli/commands.hpp"
#include "convoy/io/matrix_files.hpp"
#include "convoy/row_blocks.hpp"
#include "convoy/sparse_plan.hpp"
#include "huge_pages.hpp"

namespace convoy::cli {

/// Those of Precision, and then double.
enum class Format : std::uint8_t { fp32, tf32, fp16, bf16, fp64 };
inline constexpr std::array format_names{"fp32", "tf32", "fp16", "bf16", "fp64"};

inline void add_precision_and_plan(Command command, std::optional<Format>& precision,
                                   Planning& planning) {
  command.choice<Format>("--precision", precision, {format_names.begin(), format_names.end()},
                         "The operands' own by default. The middle three use a GPU's tensor cores");
  command.choice<Planning>("--plan", planning, {"none", "columns", "full"},
                           "How hard to look for dense tiles; full by default");
}

template <class T>
T rounded(double value) {
  if constexpr (std::is_same_v<T, Fp16>) {
    return to_fp16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<T, Bf16>) {
    return to_bf16(static_cast<float>(value));
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
double widened(T value) {
  if constexpr (sizeof(T) == 2) {
    return to_float(value);
  } else {
    return value;
  }
}

template <class T>
T narrowed(double value, const std::string& path, std::int32_t row) {
  const T result = rounded<T>(value);
  if (std::isinf(widened(result)) && std::isfinite(value)) [[unlikely]] {
    throw InputError(fmt::format("{}: {} in row {} is too large for {}; use --precision fp64", path,
                                 value, row + 1,
                                 sizeof(T) == 2 ? name_of(number_type<T>()) : "single precision"));
  }
  return result;
}

/// Rows that start on cache lines, where their width allows it.
template <class T>
class OwnRows {
 public:
  OwnRows() = default;
  /// Zeros.
  OwnRows(std::int64_t heads, std::int64_t rows, std::int64_t depth)
      : heads_(static_cast<int>(heads)), rows_(rows), depth_(depth) {
    resize_in_huge_pages(storage_, heads * rows * depth + line / sizeof(T));
    first_ = (line - reinterpret_cast<std::uintptr_t>(storage_.data()) % line) / sizeof(T);
  }
  /// `stack` has the rows of `range` alone.
  OwnRows(const io::MatrixStack& stack, RowRange range, const std::string& path)
      : OwnRows(stack.count, range.end - range.begin, stack.cols) {
    T* to = numbers().data();
    for (std::int64_t head = 0; head < stack.count; ++head) {
      for (std::int32_t row = range.begin; row < range.end; ++row) {
        for (std::int32_t k = 0; k < depth_; ++k)
          *to++ = narrowed<T>(stack.at(head, row - range.begin, k), path, row);
      }
    }
  }

  std::int64_t rows() const { return rows_; }
  std::int64_t depth() const { return depth_; }
  std::span<T> numbers() { return std::span(storage_).subspan(first_, heads_ * rows_ * depth_); }
  std::span<T> row(std::int64_t index) { return numbers().subspan(index * depth_, depth_); }
  DenseOutput array() { return {numbers().data(), rows_, depth_, heads_}; }

  /// What is too large for the type becomes infinite.
  template <class Short>
  OwnRows<Short> rounded_to() {
    OwnRows<Short> result(heads_, rows_, depth_);
    std::ranges::transform(numbers(), result.numbers().begin(), rounded<Short>);
    return result;
  }

 private:
  static constexpr std::size_t line = 64;
  std::vector<T> storage_;
  std::size_t first_ = 0;
  int heads_ = 1;
  std::int64_t rows_ = 0;
  std::int64_t depth_ = 0;
};

/// Runs what `bound` submits so many times, and returns the fastest.
template <class Bound>
double fastest_replay(Runtime& runtime, const char* name, const Bound& bound, int repeat) {
  const auto timed = [&](const auto& start) {
    return fastest_of(repeat, [&] {
      const Phase phase = runtime.phase(name);
      start();
      runtime.wait();
    });
  };
  if (repeat == 1) return timed([&] { bound.submit(); });
  const Graph graph = runtime.record([&] { bound.submit(); });
  return timed([&] { runtime.run(graph); });
}

}  // namespace convoy::cli
