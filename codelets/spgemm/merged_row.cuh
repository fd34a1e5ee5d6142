// A row of a product that one thread makes, by merging a few rows of B in its registers.
#pragma once

#include "spgemm/whole_kinds.hpp"

namespace convoy::spgemm {

/// It leaves out the columns of a complemented mask's row.
class MergedRow {
 public:
  /// For at most `max_merged_terms` entries of A. It reads no column of B before `start`.
  CONVOY_DEVICE MergedRow(Columns a_columns, Extent entries, Pattern b, Columns mask_columns,
                          Extent dropped)
      : columns_(b.columns.data()), mask_columns_(mask_columns.data()), dropped_(dropped) {
    CONVOY_UNROLL
    for (int term = 0; term < max_merged_terms; ++term)
      left_[term] = term < entries.size() ? b.row(a_columns[entries.begin + term]) : Extent{0, 0};
  }

  CONVOY_DEVICE int products() const {
    int sum = 0;
    CONVOY_UNROLL
    for (const Extent term : left_) sum += term.size();
    return sum;
  }

  CONVOY_DEVICE void start() {
    CONVOY_UNROLL
    for (int term = 0; term < max_merged_terms; ++term) load_head(term);
  }

  /// The least column that is left, or `empty_slot`.
  CONVOY_DEVICE int next_column() {
    for (;;) {
      int least = heads_[0];
      CONVOY_UNROLL
      for (int term = 1; term < max_merged_terms; ++term)
        least = heads_[term] < least ? heads_[term] : least;
      if (dropped_.size() == 0 || find_column(mask_columns_, dropped_, least) < 0) return least;
      pass(least);
    }
  }

  CONVOY_DEVICE bool has(int term, int column) const { return heads_[term] == column; }
  /// Of the term's next entry in B.
  CONVOY_DEVICE int place(int term) const { return left_[term].begin; }

  CONVOY_DEVICE void pass(int column) {
    CONVOY_UNROLL
    for (int term = 0; term < max_merged_terms; ++term) {
      if (!has(term, column)) continue;
      ++left_[term].begin;
      load_head(term);
    }
  }

 private:
  CONVOY_DEVICE void load_head(int term) {
    heads_[term] = left_[term].begin < left_[term].end ? columns_[left_[term].begin] : empty_slot;
  }

  const std::int32_t* columns_;
  const std::int32_t* mask_columns_;
  Extent dropped_;
  Extent left_[max_merged_terms];
  int heads_[max_merged_terms];
};

/// The mask's row, if the job drops its columns.
CONVOY_DEVICE inline Extent dropped_from(Job job, Pattern mask, int row) {
  return job.rules.masking == Masking::drop ? mask.row(row) : Extent{0, 0};
}

}  // namespace convoy::spgemm
