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
  using Element = std::remove_cv_t<std::remove_pointer_t<Pointer>>;

  CONVOY_HOST_DEVICE Rows(Many<Access> pieces, ExtentTable table, const Strides& strides,
                          int head = 0)
      : pieces_(pieces),
        table_(table),
        origin_(static_cast<std::uint32_t>(strides.origin)),
        step_(pieces.size() == 1 ? strides.row * int{sizeof(Element)} : strides.first_extent),
        head_offset_(head * strides.head) {
    if (exists()) first_ = pieces[0].data() + (is_one_piece() ? strides.origin + head_offset_ : 0);
  }

  CONVOY_HOST_DEVICE bool exists() const { return pieces_.size() > 0; }
  CONVOY_HOST_DEVICE bool is_one_piece() const { return pieces_.size() == 1; }

  CONVOY_HOST_DEVICE Pointer in_one_piece(int row, int place = 0) const {
    std::uint64_t bytes = 0;
#ifdef __CUDA_ARCH__
    // nvcc would widen the step once, and then multiply in 64 bits.
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(bytes) : "r"(row), "r"(step_));
#else
    bytes = std::uint64_t{step_} * row;
#endif
    return reinterpret_cast<Pointer>(reinterpret_cast<Bytes>(first_ + place) + bytes);
  }
  CONVOY_HOST_DEVICE Pointer operator[](int row) const {
    return is_one_piece() ? in_one_piece(row) : among_pieces(row);
  }

  /// For lanes that pass a row to one another. Loads through a shuffled pointer would be generic.
  CONVOY_HOST_DEVICE std::ptrdiff_t distance_to(int row) const {
    return reinterpret_cast<const char*>((*this)[row]) - reinterpret_cast<const char*>(first_);
  }
  CONVOY_HOST_DEVICE Pointer at_distance(std::ptrdiff_t distance) const {
    return reinterpret_cast<Pointer>(reinterpret_cast<Bytes>(first_) + distance);
  }

  /// Whether the rows start on multiples of 16 bytes, in every `step`-th piece from `first`.
  CONVOY_HOST_DEVICE bool is_aligned(int first, int step) const {
    const auto misfit = [](Pointer row, std::size_t stride) {
      return (reinterpret_cast<std::uintptr_t>(row) | stride) % 16;
    };
    if (is_one_piece()) return misfit(in_one_piece(0), step_) == 0;
    std::uintptr_t any = 0;
    for (int piece = first; piece < pieces_.size(); piece += step) {
      const Extent& extent = extents()[piece];
      any |= misfit(pieces_[piece].data() + extent.offset + head_offset_,
                    extent.stride * sizeof(Element));
    }
    return any == 0;
  }

 private:
  using Bytes = std::conditional_t<std::is_same_v<Pointer, Element*>, char*, const char*>;

  CONVOY_HOST_DEVICE const Extent* extents() const { return table_[0].data() + step_; }

#ifdef __CUDA_ARCH__
  __device__ __forceinline__
#else
  CONVOY_NOINLINE
#endif
      Pointer
      among_pieces(int row) const {
    const Extent* all = extents();
    // A task's rows are close enough to their origin that 32 bits tell them apart.
    const auto first_of = [&](int piece) {
      return static_cast<int>(static_cast<std::uint32_t>(all[piece].first_row) - origin_);
    };
    int piece = 0;
    int left = pieces_.size();
#ifndef __CUDA_ARCH__
    // Most arrays' pieces are as high as their first.
    if (const int height = first_of(1) - first_of(0); height > 0) {
      const int guess = (row - first_of(0)) / height;
      if (guess + 1 < left && first_of(guess) <= row && row < first_of(guess + 1)) {
        piece = guess;
        left = 1;
      }
    }
#endif
    for (; left > 1; left -= left / 2) piece += first_of(piece + left / 2) <= row ? left / 2 : 0;
    const Extent& extent = all[piece];
    const int within = row - first_of(piece);
    return pieces_[piece].data() + (extent.offset + head_offset_ + within * extent.stride);
  }

  Many<Access> pieces_;
  ExtentTable table_;
  std::uint32_t origin_;
  Pointer first_ = nullptr;
  std::uint32_t step_;  // The bytes from row to row in one piece, or else the first extent.
  int head_offset_;
};

/// An array with a number for each entry. Its rows are the entries' places.
template <class Access>
class Entries : public Rows<Access> {
 public:
  using Pointer = typename Rows<Access>::Pointer;
  using Element = typename Rows<Access>::Element;

  CONVOY_HOST_DEVICE Entries(Many<Access> pieces, ExtentTable table, const Strides& strides,
                             int head = 0)
      : Rows<Access>(pieces, table, strides, head),
        head_stride_(strides.head),
        is_wide_(strides.is_wide) {}

  CONVOY_HOST_DEVICE bool is_wide() const { return sizeof(Element) == 2 && is_wide_; }
  CONVOY_HOST_DEVICE int head_stride() const { return head_stride_; }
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

 private:
  int head_stride_;
  bool is_wide_;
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
