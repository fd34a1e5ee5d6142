#include "api/host_solve.hpp"

#include "common/large_vectors.hpp"

namespace convoy::solver {
namespace {

/// Wider blocks gain cores nothing, and take more fresh memory.
constexpr int widest_on_host = 64;

/// Calls `visit(where it lies across, where it lies in turn)` for each element of `count` vectors.
template <class Visit>
void for_each_element(Runtime& runtime, Index rows, std::size_t count, std::size_t width,
                      Visit visit) {
  constexpr Index strip = 64;  // Rows that stay in cache on both sides.
  if (width == 1) {
    for (Index row = 0; row < rows; ++row) visit(row, row);
    return;
  }
  Runtime* const cores = rows * count > 200000 ? &runtime : nullptr;
  for_each_part(cores, "transpose_vectors", dense::parts_of(rows, strip), [&](int part) {
    const Index end = part * strip + std::min(strip, rows - part * strip);
    for (std::size_t i = 0; i < count; ++i) {
      for (Index row = part * strip; row < end; ++row) visit(row * width + i, row + i * rows);
    }
  });
}

}  // namespace

int block_width(std::int64_t count, Index rows, int most) {
  if (count == 1) return 1;
  const std::int64_t widest = std::clamp((1 << 25) / rows, 8, most);
  const std::int64_t blocks = (count + widest - 1) / widest;
  return static_cast<int>(((count + blocks - 1) / blocks + 7) / 8 * 8);
}

template <class T>
SolveReport solve_on_host(CheckedSolver<Wide<T>>& solver, std::span<const T> b, std::span<T> x,
                          std::int64_t count, Transpose transpose) {
  using W = Wide<T>;
  Runtime& runtime = solver.factorization().runtime();
  const Index rows = solver.factorization().rows();
  const int width = block_width(count, solver.factorization().all_rows(), widest_on_host);
  // Aᴴ·x = b is the conjugate of a transposed system.
  const auto turn = [transpose](W value) {
    return transpose == Transpose::adjoint ? conjugate(value) : value;
  };
  const auto count_from = [&](std::int64_t first) {
    return std::min<std::int64_t>(width, count - first);
  };
  Vectors<W> across = zero_vectors<W>(&runtime, rows, width);
  std::vector<Vectors<W>> solved;
  SolveReport worst;
  for (std::int64_t first = 0; first < count; first += width) {
    if (first > 0 && count_from(first) < width) std::ranges::fill(across.values, W{0});
    for_each_element(runtime, rows, count_from(first), width,
                     [&, to = across.values.data(), from = b.data() + first * rows](
                         std::size_t own, std::size_t given) { to[own] = turn(from[given]); });
    Solution<W> solution = solver.solve(across, transpose != Transpose::none);
    worst = worst_of(worst, report_of(solution.errors, solution.steps));
    solved.push_back(std::move(solution.x));
  }
  for (std::int64_t first = 0; first < count; first += width) {
    for_each_element(
        runtime, rows, count_from(first), width,
        [&, to = x.data() + first * rows, from = solved[first / width].values.data()](
            std::size_t own, std::size_t given) { to[given] = static_cast<T>(turn(from[own])); });
  }
  return worst;
}

#define CONVOY_INSTANTIATE(T)                                                                   \
  template SolveReport solve_on_host(CheckedSolver<Wide<T>>&, std::span<const T>, std::span<T>, \
                                     std::int64_t, Transpose)
CONVOY_FOR_EACH_USER_TYPE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
