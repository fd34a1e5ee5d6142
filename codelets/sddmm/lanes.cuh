// What the lanes of a warp load of a dense array, and how they pass it to the tensor cores.
#pragma once

#include "convoy/hardware.hpp"
#include "sddmm/kinds.hpp"

#ifdef __CUDACC__
#define CONVOY_INLINE_DEVICE __device__ __forceinline__
#define CONVOY_NO_UNROLL _Pragma("unroll 1")
#else
#define CONVOY_INLINE_DEVICE inline
#define CONVOY_NO_UNROLL
#endif

namespace convoy::sddmm {

#ifdef __CUDACC__
using Bytes = uint4;
#else
typedef std::uint32_t Bytes __attribute__((vector_size(16), may_alias));
#endif

/// 16 aligned bytes of a row.
template <class T>
struct Chunk {
  static constexpr int size = 16 / sizeof(T);
  using Word = std::conditional_t<sizeof(T) == 2, std::uint32_t, T>;
  Word words[16 / sizeof(Word)] = {};

  CONVOY_INLINE_DEVICE void load(const T* from) { hardware::load_16_bytes(words, from); }

  CONVOY_INLINE_DEVICE Sum<T> operator[](int index) const {
    if constexpr (std::is_same_v<T, Brain>) {
      const std::uint32_t word = words[index / 2];
      return bits_as<float>(index % 2 == 0 ? word << 16U : word & 0xffff0000U);
    } else if constexpr (std::is_same_v<T, Half>) {
      return widen(static_cast<Half>(words[index / 2] >> (16 * (index % 2)) & 0xffffU));
    } else {
      return words[index];
    }
  }

  CONVOY_INLINE_DEVICE static Chunk rounded(const Sum<T> (&sums)[size]) {
    Chunk chunk;
    if constexpr (sizeof(T) == 2) {
      constexpr auto type =
          std::is_same_v<T, Half> ? hardware::MmaInput::fp16 : hardware::MmaInput::bf16;
      CONVOY_UNROLL
      for (int i = 0; i < 4; ++i)
        chunk.words[i] = hardware::round_to_pair(type, sums[2 * i], sums[2 * i + 1]);
    } else {
      CONVOY_UNROLL
      for (int i = 0; i < size; ++i) chunk.words[i] = sums[i];
    }
    return chunk;
  }

  CONVOY_INLINE_DEVICE void store(T* to) const {
    Bytes bytes;
    memcpy(&bytes, words, sizeof bytes);
    *reinterpret_cast<Bytes*>(to) = bytes;
  }
};

/// Four aligned floats of shared memory, in one access.
CONVOY_INLINE_DEVICE void load_shared(float (&to)[4], const float* from) {
  const Bytes bytes = *reinterpret_cast<const Bytes*>(from);
  memcpy(to, &bytes, sizeof bytes);
}

/// One number, for rows that do not consist of chunks.
template <class T>
struct Single {
  static constexpr int size = 1;
  T number = {};

  CONVOY_INLINE_DEVICE void load(const T* from) { number = *from; }
  CONVOY_INLINE_DEVICE Sum<T> operator[](int) const { return widen(number); }
};

template <class T, class... Arrays>
CONVOY_INLINE_DEVICE bool are_in_chunks(Block block, int depth, const Arrays&... arrays) {
  const bool are_aligned = (arrays.is_aligned(block.lane(), Block::warp_size) && ...);
  return block.ballot(!are_aligned) == 0 && depth % Chunk<T>::size == 0;
}

/// Gives every lane of a group its `place` in the rows that the group's lanes name.
template <class T>
CONVOY_INLINE_DEVICE void share_rows(Block block, const Rows<Read<T>>& array, int own, int place,
                                     const T* (&rows)[group_size]) {
  const int first = block.lane() & -group_size;
  if (array.is_one_piece()) {
    CONVOY_UNROLL
    for (int i = 0; i < group_size; ++i)
      rows[i] = array.in_one_piece(block.shuffle(own, first + i), place);
  } else {
    const std::ptrdiff_t distance = array.distance_to(own);
    CONVOY_UNROLL
    for (int i = 0; i < group_size; ++i)
      rows[i] = array.at_distance(block.shuffle(distance, first + i)) + place;
  }
}

/// A float as the sum of two tf32 numbers. Three products of such parts have a float's accuracy.
struct Split {
  std::uint32_t high = 0;
  std::uint32_t low = 0;

  Split() = default;
  /// The low part of an infinity or a NaN is NaN, whatever the rounding makes of the high one.
  CONVOY_INLINE_DEVICE explicit Split(float value)
      : high((bits_as<std::uint32_t>(value) + 0x1000U) & 0xffffe000U),
        low(bits_as<std::uint32_t>(value - bits_as<float>(high))) {}

  /// Slower, but the high part keeps a NaN, so that the low one may be left out.
  CONVOY_INLINE_DEVICE static Split rounded(float value) {
    Split split;
    split.high = hardware::round_to_tf32(value);
    split.low = bits_as<std::uint32_t>(value - bits_as<float>(split.high));
    return split;
  }
  /// Of a number that has no more than 16 bits.
  CONVOY_INLINE_DEVICE static Split exact(float value) {
    Split split;
    split.high = bits_as<std::uint32_t>(value);
    return split;
  }
};

/// sums += a·b on 16 x 8 x 8 numbers, with the low parts of those operands that have any.
CONVOY_INLINE_DEVICE void multiply_split(const Split (&a)[4], bool a_has_low, const Split (&b)[2],
                                         bool b_has_low, float* sums) {
  const std::uint32_t a_high[4] = {a[0].high, a[1].high, a[2].high, a[3].high};
  const std::uint32_t a_low[4] = {a[0].low, a[1].low, a[2].low, a[3].low};
  const std::uint32_t b_high[2] = {b[0].high, b[1].high};
  const std::uint32_t b_low[2] = {b[0].low, b[1].low};
  if (a_has_low) hardware::mma(hardware::MmaInput::tf32, a_low, b_high, sums);
  if (b_has_low) hardware::mma(hardware::MmaInput::tf32, a_high, b_low, sums);
  hardware::mma(hardware::MmaInput::tf32, a_high, b_high, sums);
}

}  // namespace convoy::sddmm
