#include "api/entry_places.hpp"

namespace convoy::solver {

EntryPlaces::EntryPlaces(Pattern analyzed, Pattern given, Mirroring mirroring, Index first_row,
                         const std::function<Index(Index)>& true_column)
    : row_starts_(given.row_starts.begin(), given.row_starts.end()),
      columns_(given.columns.begin(), given.columns.end()),
      entries_(analyzed.columns.size()),
      mirroring_(mirroring),
      places_(given.columns.size()) {
  const auto name_of = [&](Index col) { return true_column ? true_column(col) : col; };
  const auto place_of = [&](Index row, Index col) {
    const auto end = analyzed.columns.begin() + analyzed.row_starts[row + 1];
    const auto found = std::ranges::lower_bound(analyzed.columns.begin() + analyzed.row_starts[row],
                                                end, col, {}, name_of);
    if (found == end || name_of(*found) != col) {
      throw InputError(fmt::format(
          "the matrix's pattern is not the analyzed one, nor a part of it: the entry in row {}, "
          "column {} (from 1) is new; call analyze again",
          first_row + row + 1, col + 1));
    }
    return static_cast<std::uint32_t>(found - analyzed.columns.begin());
  };
  given.for_each([&](Index row, Index col, auto at) {
    places_[at] = place_of(row, col);
    if (is_triangle() && row != col) images_.push_back({places_[at], place_of(col, row)});
  });
}

Mirroring mirroring_of(const SolverOptions& options, Pattern given) {
  bool has_lower = false;
  bool has_upper = false;
  given.for_each([&](Index row, Index col, auto) {
    has_lower |= col < row;
    has_upper |= col > row;
  });
  return mirroring_for(options, has_lower, has_upper);
}

}  // namespace convoy::solver
