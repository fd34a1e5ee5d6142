#pragma once

#include "named_rows.hpp"
#include "side.hpp"

namespace convoy {
class Edges;
}

namespace convoy::sddmm {

/// What a pattern that lives in the runtime has settled.
struct Residence {
  std::shared_ptr<const Edges> edges;
  Offsets b_rows_by_rank;
  Offsets section_rows;
};

/// A rank numbers the columns of its own rows of B from 0, and then those of its halo.
struct Plan {
  /// Collective. The pattern may lie in `owned`.
  Plan(Runtime& runtime, Pattern pattern, const SamplingOptions& options, OwnedPattern owned = {},
       Residence residence = {});

  Side& side(bool is_transposed = false);
  const SamplingFacts& facts();
  Index own_columns() const { return own_cols.end - own_cols.begin; }

  Runtime& runtime;
  std::shared_ptr<const Edges> edges;  // Null for a pattern in host memory.
  SamplingOptions options;
  Index rows;
  Index cols;
  std::int64_t entries;
  RowRange own_cols{};
  HaloRows halo;
  Collection<Index> sent_rows;  // For each rank that gets any.

 private:
  std::unique_ptr<Side> forward_;
  std::unique_ptr<Side> transposed_;
  std::optional<SamplingFacts> facts_;
};

/// Throws InputError for an entry outside the pattern.
OwnedPattern compressed(const EntryList& list);

}  // namespace convoy::sddmm
