// A rank's domains as one small matrix, which is then analyzed as on a rank that is alone.
#pragma once

#include "symbolic/analysis.hpp"
#include "symbolic/mapping.hpp"

namespace convoy::solver {

/// An entry's place in the reordered matrix.
struct LabelledEntry {
  Index row;
  Index col;

  Index first() const { return std::min(row, col); }
};

/// Vertices go domain after domain: its unknowns, and then its boundary, which is its outlet.
class Domains {
 public:
  /// `entries` of other fronts are passed over. `fronts` must outlive this.
  Domains(const std::vector<SharedFront>& fronts, int rank, std::span<const LabelledEntry> entries);

  /// Goes on with the dissection that made this rank's one domain, if it has any. The `ties` lie
  /// within that, and are labels.
  FrontTree dissect(Runtime& runtime, Form form, std::vector<Tie> ties) const;
  /// This rank's part of a tree that was shared out.
  FrontTree extract(const FrontTree& whole, const Mapping& mapping) const;

  /// Its `sources` count the entries that were given, and its slots have labels.
  Analysis analyze(Runtime& runtime, OrderedFronts fronts, Form form) const;
  /// Those with a boundary, in order.
  std::vector<Index> with_outlets() const;

 private:
  Index vertex_of(Index domain, Index label) const;

  const std::vector<SharedFront>& fronts_;
  std::vector<Index> own_;
  std::vector<Index> first_vertex_;  // By front.
  std::vector<Index> labels_;        // By vertex.
  Lists<Index> rows_;
  std::vector<std::uint32_t> sources_;  // In step with `rows_.items`.
};

}  // namespace convoy::solver
