// Checks what users hand to the solvers, and widens it.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/gpu_arrays.hpp"
#include "common/lists.hpp"
#include "common/numbers.hpp"
#include "convoy/solver.hpp"

namespace convoy::solver {

/// The index of the first value that is not finite, or -1.
template <class T>
std::int64_t first_not_finite(std::span<const T> values) {
  // Anything finite less itself is zero. Eight sums keep the processor busy.
  std::array<T, 8> sums{};
  std::size_t at = 0;
  for (; at + sums.size() <= values.size(); at += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane)
      sums[lane] += values[at + lane] - values[at + lane];
  }
  if (std::reduce(sums.begin(), sums.end()) != T{0}) at = 0;
  const auto bad =
      std::ranges::find_if_not(values.subspan(at), [](T value) { return is_finite(value); });
  return std::to_address(bad) == values.data() + values.size()
             ? -1
             : std::to_address(bad) - values.data();
}

template <class T>
std::string shown(T value) {
  if (!is_complex<T>) return fmt::format("{}", std::real(value));
  return fmt::format("{}{:+}i", std::real(value), std::imag(value));
}

template <class T>
void check_values(CsrView<T> matrix, Index first_row = 0) {
  const std::int64_t at = first_not_finite<T>(matrix.values);
  if (at < 0) return;
  const auto row = std::ranges::upper_bound(matrix.row_starts, at) - matrix.row_starts.begin();
  throw InputError(fmt::format("the matrix's entry in row {}, column {} (from 1) is {}",
                               first_row + row, matrix.columns[at] + 1, shown(matrix.values[at])));
}

void check_size(std::int64_t rows, std::int64_t cols, std::size_t entries);

/// A copy in main memory.
template <class T>
CsrMatrix<Wide<T>> widened(Runtime& runtime, CsrView<T> given) {
  CsrMatrix<Wide<T>> matrix{given.rows, given.cols, {}, {}, {}};
  const auto copy = [&](auto from, auto& to) {
    OnHost on_host(runtime, from);
    to.assign(on_host.span().begin(), on_host.span().end());
  };
  copy(given.row_starts, matrix.row_starts);
  copy(given.columns, matrix.columns);
  copy(given.values, matrix.values);
  return matrix;
}

/// Square, finite and canonical, and in main memory.
template <class T>
CsrMatrix<Wide<T>> checked(Runtime& runtime, CsrView<T> given) {
  check_size(given.rows, given.cols, given.values.size());
  CsrMatrix<Wide<T>> matrix = canonical(widened(runtime, given));
  check_values<Wide<T>>(matrix);
  return matrix;
}

template <class Matrix, class W>
bool have_one_pattern(const Matrix& a, const CsrMatrix<W>& b) {
  return a.rows == b.rows && a.cols == b.cols && a.values.size() == b.values.size() &&
         std::ranges::equal(a.row_starts, b.row_starts) && std::ranges::equal(a.columns, b.columns);
}

[[noreturn]] void throw_other_size();

void check_vector_sizes(std::size_t b, std::size_t x, Index rows, bool may_be_many);

template <class T>
void check_right_hand_sides(std::span<const T> b, Index rows, Index first_row = 0) {
  const auto size = static_cast<std::size_t>(rows);
  if (const std::int64_t at = first_not_finite(b); at >= 0) {
    throw InputError(fmt::format(
        "row {} (from 1) of {} is {}", first_row + at % rows + 1,
        b.size() == size ? "the right-hand side" : fmt::format("right-hand side {}", at / rows + 1),
        shown(b[at])));
  }
}

void check_options(const SolverOptions& options, Index unknowns);

template <class T>
inline constexpr bool is_single = !std::is_same_v<T, Wide<T>>;

template <class T>
SolverOptions options_for(SolverOptions options) {
  options.single_precision_factors |= is_single<T>;
  return options;
}

}  // namespace convoy::solver
