#pragma once

#include "convoy/gbdt.hpp"

namespace convoy::gbdt {

/// Moves leaves so that, under each split of a feature with a direction, no leaf on its low side is
/// above one on its high side. `directions` is as `BoostOptions::monotone`.
void keep_directions(Tree& tree, int outputs, std::span<const int> directions);

}  // namespace convoy::gbdt
