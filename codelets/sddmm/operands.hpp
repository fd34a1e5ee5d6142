// How a task finds a row of a dense array, or the number of an entry, in however many pieces.
#pragma once

#include <utility>

#include "sddmm/numbers.hpp"

namespace convoy::sddmm {

/// Where one of an array's several pieces has its rows.
struct Extent {
  std::int64_t first_row;
  std::int32_t offset;
  std::int32_t stride;
};

/// One piece with the extents of all of a task's arrays, or none if each is a single piece.
using ExtentTable = Many<Read<Extent>>;

/// It counts the pieces' elements.
struct Strides {
  /// In a single piece, the place of row 0. Among several, what the extents call that row.
  std::int64_t origin = 0;
  std::int32_t row = 0;
  std::int32_t head = 0;
  std::int32_t first_extent = 0;
  /// Each two elements of 16 bits hold a float.
  bool is_wide = false;
};

template <class Access>
class Rows {
 public:
  using Pointer = decltype(std::declval<Access>().data());

  CONVOY_HOST_DEVICE Rows(Many<Access> pieces, ExtentTable table, const Strides& strides,
                          int head = 0)
      : pieces_(pieces), table_(table), strides_(strides), head_offset_(head * strides.head) {
    if (pieces.size() == 1) first_ = pieces[0].data() + (strides.origin + head_offset_);
  }

  CONVOY_HOST_DEVICE bool exists() const { return pieces_.size() > 0; }
  CONVOY_HOST_DEVICE bool is_one_piece() const { return pieces_.size() == 1; }
  CONVOY_HOST_DEVICE const Strides& strides() const { return strides_; }

  CONVOY_HOST_DEVICE Pointer in_one_piece(int row) const {
    return first_ + std::int64_t{row} * strides_.row;
  }
  CONVOY_HOST_DEVICE Pointer operator[](int row) const {
    return is_one_piece() ? in_one_piece(row) : among_pieces(row);
  }

  /// Whether the rows start on multiples of 16 bytes, in every `step`-th piece from `first`.
  CONVOY_HOST_DEVICE bool is_aligned(int first, int step) const {
    const auto misfit = [](Pointer row, int stride) {
      return (reinterpret_cast<std::uintptr_t>(row) | stride * sizeof *row) % 16;
    };
    if (is_one_piece()) return misfit(first_, strides_.row) == 0;
    std::uintptr_t any = 0;
    for (int piece = first; piece < pieces_.size(); piece += step) {
      const Extent& extent = extents()[piece];
      any |= misfit(pieces_[piece].data() + extent.offset + head_offset_, extent.stride);
    }
    return any == 0;
  }

 private:
  CONVOY_HOST_DEVICE const Extent* extents() const {
    return table_[0].data() + strides_.first_extent;
  }

#ifdef __CUDA_ARCH__
  __device__ __forceinline__
#else
  CONVOY_NOINLINE
#endif
      Pointer
      among_pieces(int index) const {
    const Extent* all = extents();
    const std::int64_t row = strides_.origin + index;
    int piece = 0;
    int left = pieces_.size();
#ifndef __CUDA_ARCH__
    // Most arrays' pieces are as high as their first.
    if (const std::int64_t height = all[1].first_row - all[0].first_row; height > 0) {
      const std::int64_t guess = (row - all[0].first_row) / height;
      if (guess + 1 < left && all[guess].first_row <= row && row < all[guess + 1].first_row) {
        piece = static_cast<int>(guess);
        left = 1;
      }
    }
#endif
    for (; left > 1; left -= left / 2)
      piece += all[piece + left / 2].first_row <= row ? left / 2 : 0;
    const Extent extent = all[piece];
    const auto within = static_cast<int>(row - extent.first_row);
    return pieces_[piece].data() + (extent.offset + head_offset_ + within * extent.stride);
  }

  Many<Access> pieces_;
  ExtentTable table_;
  Strides strides_;
  int head_offset_;
  Pointer first_ = nullptr;
};

/// An array with a number for each entry. Its rows are the entries' places.
template <class Access>
class Entries : public Rows<Access> {
 public:
  using Pointer = typename Rows<Access>::Pointer;
  using Element = std::remove_cv_t<std::remove_pointer_t<Pointer>>;
  using Rows<Access>::Rows;

  CONVOY_HOST_DEVICE bool is_wide() const {
    return sizeof(Element) == 2 && this->strides().is_wide;
  }
  CONVOY_HOST_DEVICE Sum<Element> read(Pointer at) const {
    return is_wide() ? *reinterpret_cast<const Sum<Element>*>(at) : widen(*at);
  }
  CONVOY_HOST_DEVICE void write(Pointer at, Sum<Element> value) const {
    if (is_wide()) {
      *reinterpret_cast<Sum<Element>*>(at) = value;
    } else {
      *at = narrow<Element>(value);
    }
  }
  CONVOY_HOST_DEVICE Sum<Element> get(int place) const { return read((*this)[place]); }
  /// One, for an array that was left out.
  CONVOY_HOST_DEVICE Sum<Element> factor(int place) const {
    return this->exists() ? get(place) : 1;
  }
  CONVOY_HOST_DEVICE void set(int place, Sum<Element> value) const { write((*this)[place], value); }
};

/// Where the plan's entries are in the caller's arrays. Without a piece, each keeps its number.
class Places {
 public:
  CONVOY_HOST_DEVICE explicit Places(Many<Read<std::int32_t>> piece)
      : places_(piece.size() > 0 ? piece[0].data() : nullptr) {}

  CONVOY_HOST_DEVICE bool are_in_order() const { return places_ == nullptr; }
  CONVOY_HOST_DEVICE int operator[](int entry) const {
    return are_in_order() ? entry : places_[entry];
  }

 private:
  const std::int32_t* places_;
};

}  // namespace convoy::sddmm
