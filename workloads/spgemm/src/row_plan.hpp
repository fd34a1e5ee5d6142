// What is settled about one product from its operands' patterns.
#pragma once

#include <optional>

#include "halo.hpp"
#include "spgemm/kinds.hpp"

namespace convoy::spgemm {

struct BlockRules {
  Rules rules = {};
  /// Rows at which a block must begin.
  std::span<const std::int64_t> breaks = {};
  /// Every rank has a B of its own, with all the rows that its A names.
  bool is_b_local = false;
  /// A mask for A's rows. No row of B then counts for more products than the mask's row has
  /// entries.
  const RowPattern* kept = nullptr;
};

struct RowPlan {
  /// `b_cuts` are the first rows of this rank's panels of B, and their end. `products_by_row` gets
  /// a zero, and then each row's number of products.
  RowPlan(Runtime& runtime, RowPattern a, std::span<const std::int64_t> b_starts,
          const Offsets& b_cuts, const BlockRules& rules, Offsets& products_by_row);

  Index blocks() const { return static_cast<Index>(work.size()); }

  /// Either all ranks have one, or none has.
  std::optional<Halo> halo;
  Index own_panels;
  /// The first row of each own panel, and then of each received packet.
  std::vector<Index> panel_rows;

  Offsets cuts{0};  // The blocks' first rows, and their end.
  std::vector<Work> work;
  /// For each block and then for each sent packet, the panels that it reads and their first rows.
  ByRank<Index> panels;
  std::vector<Index> first_rows;

  std::int64_t products = 0;
  /// Without a mask, the result has at least so many.
  std::int64_t min_entries = 0;
};

}  // namespace convoy::spgemm
