// A caller's dense columns of floats as pieces, so that a GPU can read them where they lie.
#pragma once

#include "convoy/gbdt.hpp"
#include "gbdt/table_kinds.hpp"

namespace convoy::gbdt {

/// Whether the features are in a GPU's memory. Throws InputError if only some are, or if those are
/// not dense numeric floats on one rank.
bool lies_on_gpu(const Runtime& runtime, const Features& features);

/// Whether a DenseTable can take them.
bool is_dense_table(const Features& features);

/// Whether features in main memory are of a kind and a size that a GPU had better bin.
bool is_worth_uploading(const Runtime& runtime, const Features& features);

/// For one rank. It points into the features.
class DenseTable {
 public:
  struct Slice {
    TableSlice shape;
    Collection<float> pieces;
    std::vector<Piece<float>> chunks;
  };

  DenseTable(Runtime& runtime, const Features& features);

  /// Calls `visit(slice, columns)` for as many columns at a time as suit a task.
  void for_each_range(const std::function<void(const Slice&, ColumnRange)>& visit) const;

  std::vector<Slice> slices;
};

/// Of each column, in the `active` rows that have weight.
std::vector<ColumnCuts> find_cuts(Runtime& runtime, const DenseTable& table,
                                  const Examples& training, std::int32_t active, int bins);

/// Adds the table's bins to the groups' words, from `first_row` on. `bins` has each column's.
void submit_packing(Runtime& runtime, const DenseTable& table, std::span<const ColumnBins> bins,
                    Piece<ColumnBins> bins_piece, std::span<const Piece<std::uint32_t>> groups,
                    std::int32_t first_row);

}  // namespace convoy::gbdt
