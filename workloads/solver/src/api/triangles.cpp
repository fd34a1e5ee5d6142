#include "api/triangles.hpp"

#include "api/row_blocks.hpp"

namespace convoy::solver {
namespace {

template <class W>
struct Entry {
  Index row;
  Index col;
  W value;
};

/// Whether any entry of these sorted rows is below the diagonal, and whether any is above it.
std::vector<int> sides_of(Pattern rows, Index first_row) {
  std::vector<int> sides(2);
  for (Index row = 0; row < rows.size; ++row) {
    if (rows.row_starts[row] == rows.row_starts[row + 1]) continue;
    if (rows.columns[rows.row_starts[row]] < first_row + row) sides[0] = 1;
    if (rows.columns[rows.row_starts[row + 1] - 1] > first_row + row) sides[1] = 1;
  }
  return sides;
}

template <class W>
std::vector<Entry<W>> mirror_images(const CsrMatrix<W>& rows, Index first_row, Mirroring how) {
  std::vector<Entry<W>> images;
  images.reserve(rows.values.size());
  Pattern(rows).for_each([&](Index row, Index col, auto at) {
    if (col != first_row + row)
      images.push_back({col, first_row + row, mirror_image(rows.values[at], how)});
  });
  return images;
}

/// The images are in the order of their columns.
template <class W>
CsrMatrix<W> joined(const CsrMatrix<W>& half, Index first_row, bool is_lower,
                    const std::vector<Entry<W>>& images) {
  CsrMatrix<W> whole{half.rows, half.cols, std::vector<std::int64_t>(half.rows + 1UL), {}, {}};
  std::vector<std::int64_t> next(half.rows);
  for (const Entry<W>& image : images) ++next[image.row - first_row];
  whole.columns.resize(half.columns.size() + images.size());
  whole.values.resize(whole.columns.size());
  for (Index row = 0; row < half.rows; ++row) {
    const std::int64_t given = half.row_starts[row + 1] - half.row_starts[row];
    const std::int64_t start = whole.row_starts[row];
    const std::int64_t added = std::exchange(next[row], is_lower ? start + given : start);
    const std::int64_t to = is_lower ? start : start + added;
    std::copy_n(half.columns.data() + half.row_starts[row], given, whole.columns.data() + to);
    std::copy_n(half.values.data() + half.row_starts[row], given, whole.values.data() + to);
    whole.row_starts[row + 1] = start + given + added;
  }
  for (const Entry<W>& image : images) {
    const std::int64_t at = next[image.row - first_row]++;
    whole.columns[at] = image.col;
    whole.values[at] = image.value;
  }
  return whole;
}

bool may_be_triangle(const SolverOptions& options) {
  return options.storage != Storage::automatic || options.method == Method::cholesky ||
         options.method == Method::ldlt;
}

}  // namespace

Mirroring mirroring_for(const SolverOptions& options, bool has_lower, bool has_upper) {
  if (has_lower && has_upper && options.storage != Storage::automatic)
    throw InputError("the matrix is said to be one triangle, but has entries in both");
  if (has_lower == has_upper || !may_be_triangle(options)) return Mirroring::nothing;
  if (options.storage == Storage::symmetric_triangle) return Mirroring::plain;
  if (options.storage == Storage::hermitian_triangle || options.method == Method::cholesky)
    return Mirroring::conjugated;
  return Mirroring::unstated;
}

void throw_unstated_symmetry() {
  throw InputError(
      "one triangle of a complex matrix may stand for a symmetric or for a Hermitian one; say "
      "which with the option storage (--storage)");
}

template <class W>
bool complete(const SolverOptions& options, CsrMatrix<W>& matrix) {
  if (!may_be_triangle(options)) return false;
  const std::vector<int> sides = sides_of(matrix, 0);
  const Mirroring how = mirroring_for(options, sides[0] > 0, sides[1] > 0);
  if (how == Mirroring::nothing) return false;
  const std::vector<Entry<W>> images = mirror_images(matrix, 0, how);
  check_size(matrix.rows, matrix.cols, matrix.values.size() + images.size());
  matrix = joined(matrix, 0, sides[0] > 0, images);
  return true;
}

template <class W>
bool complete_block(Runtime& runtime, const SolverOptions& options, std::span<const Index> bounds,
                    CsrMatrix<W>& block) {
  if (!may_be_triangle(options)) return false;
  const Index first_row = bounds[runtime.rank()];
  const std::vector<int> sides = reduce_over_ranks(runtime, sides_of(block, first_row));
  const Mirroring how = mirroring_for(options, sides[0] > 0, sides[1] > 0);
  if (how == Mirroring::nothing) return false;
  std::vector<Entry<W>> images;
  check_on_each_rank(runtime, [&] { images = mirror_images(block, first_row, how); });
  const auto owner = [&](Route::Item at) {
    return static_cast<int>(std::ranges::upper_bound(bounds, images[at].row) - bounds.begin()) - 1;
  };
  images =
      Route(runtime, std::ssize(images), owner).send([&](Route::Item at) { return images[at]; });
  check_on_each_rank(
      runtime, [&] { check_size(block.cols, block.cols, block.values.size() + images.size()); });
  block = joined(block, first_row, sides[0] > 0, images);
  return true;
}

#define CONVOY_INSTANTIATE(W)                                                          \
  template bool complete(const SolverOptions&, CsrMatrix<W>&);                         \
  template bool complete_block(Runtime&, const SolverOptions&, std::span<const Index>, \
                               CsrMatrix<W>&)
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
