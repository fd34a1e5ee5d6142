#pragma once

#include "convoy/gbdt.hpp"
#include "row_shares.hpp"

namespace convoy::gbdt {

/// The rows that each rank was given.
struct GivenRows {
  RowShares training;
  RowShares validation;
};

/// Of the options that decide each tree.
std::uint64_t digest_of(const BoostOptions& options);

/// Collective. Throws InputError for options, examples or a model that do not fit each other, or
/// those of the other ranks.
GivenRows check_problem(Runtime& runtime, const Examples& training, const Examples* validation,
                        const BoostOptions& options, const BoostedModel* start);

}  // namespace convoy::gbdt
