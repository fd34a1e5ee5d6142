#include "ordering/symmetry.hpp"

#include <algorithm>
#include <limits>

#include "common/pattern.hpp"
#include "refinement/symmetry.hpp"

namespace convoy::solver {
namespace {

/// Zero where there is none. `name_of` must make the row's columns increase.
template <class W, class NameOf>
W entry_at(const CsrMatrix<W>& matrix, Index row, Index name, NameOf name_of) {
  const auto end = matrix.columns.begin() + matrix.row_starts[row + 1];
  const auto at = std::ranges::lower_bound(matrix.columns.begin() + matrix.row_starts[row], end,
                                           name, {}, name_of);
  return at != end && name_of(*at) == name ? matrix.values[at - matrix.columns.begin()] : W{0};
}

template <class W>
W diagonal_entry(const CsrMatrix<W>& matrix, const RowShare& share, Index row) {
  if (share.is_whole()) return entry_at(matrix, row, row, std::identity{});
  return entry_at(matrix, row, share.first_row() + row,
                  [&](Index col) { return share.ghosts().name_of(col); });
}

/// What the noise of assembly in a row is judged by.
struct RowSizes {
  double diagonal = -1;  // Until it is known.
  // Only where that is zero, as in a constraint: the largest entry, and neighbour's diagonal.
  double entry = 0;
  double neighbour = 0;

  /// `diagonal_of(col)` is a magnitude.
  template <class W, class DiagonalOf>
  static RowSizes of(const CsrMatrix<W>& matrix, Index row, DiagonalOf diagonal_of) {
    RowSizes sizes{diagonal_of(row)};
    for (auto at = matrix.row_starts[row]; sizes.diagonal == 0 && at < matrix.row_starts[row + 1];
         ++at) {
      sizes.entry = std::max(sizes.entry, rough_magnitude(matrix.values[at]));
      sizes.neighbour = std::max(sizes.neighbour, diagonal_of(matrix.columns[at]));
    }
    return sizes;
  }

  /// Less where the other's diagonal shows it to be in smaller units than the neighbours.
  bool has_as_noise(double gap, const RowSizes& other) const {
    return neighbour > 0 &&
           gap <= 1e-14 * entry * std::sqrt(std::min(other.diagonal / neighbour, 1.0));
  }
};

/// `sizes()` returns those of the entry's row and column.
template <class W, class Sizes>
bool differs(W value, W mirrored, bool conjugated, Sizes sizes) {
  const double gap = rough_magnitude(value - (conjugated ? conjugate(mirrored) : mirrored));
  if (refinement::is_rounding(gap, rough_magnitude(value))) return false;
  const auto [of_row, of_col] = sizes();
  return !refinement::is_assembly_noise(gap, of_row.diagonal, of_col.diagonal) &&
         !of_row.has_as_noise(gap, of_col) && !of_col.has_as_noise(gap, of_row);
}

/// Each entry is compared on the rank that has its mirror image.
template <class W>
std::optional<Place> find_asymmetry_over_ranks(const CsrMatrix<W>& block, const RowShare& share,
                                               bool conjugated) {
  struct Entry {
    Place place;
    W value;
    RowSizes of_row;
  };
  constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::max();
  const Ghosts& ghosts = share.ghosts();
  const auto name_of = [&](Index index) { return ghosts.name_of(index); };
  std::vector<double> diagonal(block.rows);
  for (Index row = 0; row < block.rows; ++row)
    diagonal[row] = rough_magnitude(diagonal_entry(block, share, row));
  ghosts.fill(diagonal);
  std::vector<RowSizes> sizes(block.rows);
  for (Index row = 0; row < block.rows; ++row)
    sizes[row] = RowSizes::of(block, row, [&](Index col) { return diagonal[col]; });
  std::int64_t first = nowhere;
  const auto compare = [&](const Entry& entry) {
    const Index col = entry.place.col - ghosts.first();
    if (differs(entry.value, entry_at(block, col, entry.place.row, name_of), conjugated,
                [&] { return std::pair(entry.of_row, sizes[col]); }))
      first = std::min(first, std::int64_t{entry.place.row} << 32U | entry.place.col);
  };
  std::vector<Entry> leaving;
  Pattern(block).for_each([&](Index row, Index col, auto at) {
    const Entry entry{{name_of(row), name_of(col)}, block.values[at], sizes[row]};
    col < block.rows ? compare(entry) : leaving.push_back(entry);
  });
  const Route route(ghosts.runtime(), std::ssize(leaving),
                    [&](Route::Item at) { return ghosts.owner_of(leaving[at].place.col); });
  std::ranges::for_each(route.send([&](Route::Item at) { return leaving[at]; }), compare);
  first = share.over_ranks(first, Reduction::min);
  if (first == nowhere) return std::nullopt;
  return Place{static_cast<Index>(first >> 32U), static_cast<Index>(first)};
}

}  // namespace

template <class W>
Index first_diagonal_not_positive(const CsrMatrix<W>& matrix, const RowShare& share) {
  constexpr Index nowhere = std::numeric_limits<Index>::max();
  Index row = 0;
  while (row < matrix.rows && std::real(diagonal_entry(matrix, share, row)) > 0) ++row;
  row = share.over_ranks(row < matrix.rows ? share.first_row() + row : nowhere, Reduction::min);
  return row == nowhere ? none : row;
}

template <class W>
std::optional<Place> find_asymmetry(const CsrMatrix<W>& matrix, const RowShare& share,
                                    bool conjugated) {
  if (!share.is_whole()) return find_asymmetry_over_ranks(matrix, share, conjugated);
  std::vector<RowSizes> sizes;  // Kept once an entry has proved to be noise.
  int asked = 0;
  const auto size_of = [&](Index row) {
    if (!sizes.empty() && sizes[row].diagonal >= 0) return sizes[row];
    const RowSizes found = RowSizes::of(matrix, row, [&](Index col) {
      return rough_magnitude(diagonal_entry(matrix, share, col));
    });
    if (++asked > 2) sizes.resize(matrix.rows);
    return sizes.empty() ? found : sizes[row] = found;
  };
  const auto differ = [&](Index row, Index col, W value, W mirrored) {
    return differs(value, mirrored, conjugated,
                   [&] { return std::pair(size_of(row), size_of(col)); });
  };
  // Each row's first entry that no earlier row has mirrored.
  std::vector<std::int64_t> next = matrix.row_starts;
  for (Index row = 0; row < matrix.rows; ++row) {
    for (auto at = next[row]; at < matrix.row_starts[row + 1]; ++at) {
      const Index col = matrix.columns[at];
      W mirrored = col == row ? matrix.values[at] : W{0};
      for (auto& other = next[col];
           col > row && other < matrix.row_starts[col + 1] && matrix.columns[other] <= row;
           ++other) {
        if (matrix.columns[other] == row) {
          mirrored = matrix.values[other];
        } else if (differ(col, matrix.columns[other], matrix.values[other], 0)) {
          return Place{col, matrix.columns[other]};
        }
      }
      const W value = matrix.values[at];
      const bool is_exact = value == (conjugated ? conjugate(mirrored) : mirrored);
      if (!is_exact && differ(row, col, value, mirrored)) return Place{row, col};
    }
  }
  return std::nullopt;
}

#define CONVOY_INSTANTIATE(W)                                                       \
  template Index first_diagonal_not_positive(const CsrMatrix<W>&, const RowShare&); \
  template std::optional<Place> find_asymmetry(const CsrMatrix<W>&, const RowShare&, bool)
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
