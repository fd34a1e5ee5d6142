// What is chosen from the values before the ordering, so that good pivots lie within each front.
#pragma once

#include <optional>

#include "common/ghosts.hpp"
#include "frontal/front.hpp"
#include "ordering/matching.hpp"
#include "ordering/shared_front.hpp"

namespace convoy::solver {

using frontal::Form;

/// For a symmetric form the rows stay in place, and rows and columns are scaled alike.
struct Pivoting : Matching {
  // For LDLᵀ, by unknown; each is empty where it would be all none.
  /// The other unknown of a 2 x 2 pivot. The two are ordered as one, and share a front.
  std::vector<Index> partner = {};
  /// For a weak diagonal entry, an unknown whose elimination fills it. That one must not come
  /// later.
  std::vector<Index> leader = {};
  /// In place of those for a block of rows, as indices of its ghosts.
  std::vector<Tie> ties = {};
};

enum class Scaling : std::uint8_t {
  /// It can undo any scaling of the user's, but can also make a matrix far worse conditioned.
  by_matching,
  /// The largest entry of each row and column is near 1, by as small a change as will do.
  equilibration,
};

/// `may_be_singular` is as for `match_and_scale`. Cholesky is always scaled by its diagonal.
Pivoting choose_pivoting(const Pattern& pattern, std::span<const LogCost> costs, Form form,
                         Scaling scaling = Scaling::by_matching, bool may_be_singular = false);

/// Collective, for a block of rows whose columns are indices of `ghosts`: a scaling alone, as the
/// matching starts with. Nothing, on all ranks, if that leaves a diagonal entry weak, unless
/// the form is LDLᵀ and such unknowns can follow strong ones, as in a saddle point.
std::optional<Pivoting> pivot_on_diagonal(const Pattern& rows, std::span<const LogCost> costs,
                                          Form form, const Ghosts& ghosts);

}  // namespace convoy::solver
