// The part of a DeviceProduct that knows no values: its patterns, their count, and the lists of
// rows.
#pragma once

#include <array>

#include "convoy/device_product.hpp"
#include "row_pattern.hpp"
#include "spgemm/whole_kinds.hpp"

namespace convoy::spgemm {

/// One piece over a caller's array. Throws InputError if that is too long.
template <class E>
Collection<E> whole_piece(Runtime& runtime, const char* name, std::span<const E> array) {
  if (array.size_bytes() > INT32_MAX)
    throw InputError(std::string("an array of ") + name + " has 2 GiB or more");
  return own_pieces(runtime, name, array, std::array<std::int64_t, 2>{0, std::ssize(array)});
}

/// One new piece.
template <class E>
Collection<E> whole_piece(Runtime& runtime, const char* name, std::int64_t size) {
  return own_collection<E>(runtime, name, Layout(1, {size}));
}

/// Enough blocks of a kind for `items`, if each block takes `per_block` at a time.
Job job_for(std::int64_t items, int per_block, Cost cost, int max_blocks = INT32_MAX);

struct WrappedPattern {
  const char* name;
  PatternView view;
  Collection<std::int64_t> starts;
  Collection<Index> columns;
};

/// The slices and the long rows of a pattern.
struct RowLists {
  Collection<Slice> slices;
  Collection<Index> long_rows;
  Piece<std::int64_t> tally;
};

/// What submits or reads is for a local part. The arrays that it is given must outlive it.
class DevicePattern {
 public:
  DevicePattern(Runtime& runtime, PatternView a, PatternView b, std::optional<PatternView> mask,
                Rules rules);

  const WrappedPattern& a() const { return patterns_.front(); }
  const WrappedPattern& b() const { return patterns_[b_index_]; }
  /// Without a mask, any pattern.
  const WrappedPattern& mask() const { return patterns_[mask_index_]; }
  Piece<Index> sizes() const { return sizes_[0]; }
  /// For a pass over a share of the products.
  Cost cost(double share) const;

  void submit_checks() const;
  /// Unless the mask is a plain one.
  void submit_count() const;
  RowLists list_mask() const;
  /// Scans the sizes into `starts`, and waits for the tally. Throws InputError for a faulty
  /// pattern.
  void scan(Piece<std::int64_t> starts);
  /// These two are for after the scan.
  std::int64_t tally(Tally which) const { return tally_.at(which); }
  RowLists list_result(Piece<std::int64_t> starts) const;

 private:
  enum CountsOf : std::uint8_t { faults, count, mask_lists, result_lists };

  std::size_t add(const char* name, PatternView pattern);
  RowLists list(CountsOf counts, Piece<std::int64_t> starts, std::int64_t slices,
                std::int64_t long_ones) const;
  [[noreturn]] void explain_fault() const;

  Runtime& runtime_;
  Rules rules_;
  std::vector<WrappedPattern> patterns_;  // Each once.
  std::size_t b_index_ = 0;
  std::size_t mask_index_ = 0;
  Collection<std::int64_t> counts_;
  Collection<Index> sizes_;
  std::array<std::int64_t, tally_size> tally_{};
};

}  // namespace convoy::spgemm
