// The caller's own arrays, as the operations of a SparsePlan take them.
#pragma once

#include <cstdint>
#include <type_traits>

namespace convoy {

enum class NumberType : std::uint8_t { fp32, fp64, fp16, bf16 };

/// The bits of an IEEE binary16 number, and of a bfloat16.
enum class Fp16 : std::uint16_t {};
enum class Bf16 : std::uint16_t {};

/// Rounded to nearest, with ties to even.
Fp16 to_fp16(float value);
Bf16 to_bf16(float value);
float to_float(Fp16 value);
float to_float(Bf16 value);

const char* name_of(NumberType type);
constexpr int bytes_of(NumberType type) {
  return type == NumberType::fp64 ? 8 : type == NumberType::fp32 ? 4 : 2;
}

template <class T>
constexpr NumberType number_type() {
  if constexpr (std::is_same_v<T, float>) {
    return NumberType::fp32;
  } else if constexpr (std::is_same_v<T, double>) {
    return NumberType::fp64;
  } else if constexpr (std::is_same_v<T, Fp16>) {
    return NumberType::fp16;
  } else {
    static_assert(std::is_same_v<T, Bf16>, "an array holds float, double, Fp16 or Bf16");
    return NumberType::bf16;
  }
}

/// Where some numbers begin, in the memory of the host or of a GPU, and their type. A typed pointer
/// converts to it.
template <class Void>
struct Numbers {
  Numbers() = default;
  Numbers(Void* its_address, NumberType its_type) : address(its_address), type(its_type) {}
  template <class T>
    requires std::is_convertible_v<T*, Void*>
  Numbers(T* first) : Numbers(first, number_type<std::remove_const_t<T>>()) {}

  Void* address = nullptr;
  NumberType type = NumberType::fp32;
};

/// A matrix for each head, whose rows are `depth` consecutive numbers. Strides count numbers, and
/// are not negative. By default one head's matrix follows another's; for an array of rows x heads x
/// depth, `stride` is heads·depth and `head_stride` is depth.
template <class Void>
struct DenseArray {
  Numbers<Void> data;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  int heads = 1;
  std::int64_t stride = depth;
  std::int64_t head_stride = rows * stride;

  operator DenseArray<const void>() const
    requires(!std::is_const_v<Void>)
  {
    return {{data.address, data.type}, rows, depth, heads, stride, head_stride};
  }
};
using DenseInput = DenseArray<const void>;
using DenseOutput = DenseArray<void>;

/// A number for each head and each entry of a pattern, in the order in which the pattern was given.
/// For an array of entries x heads, `stride` is heads and `head_stride` is 1. An input of one head
/// serves all the heads of an operation.
template <class Void>
struct EntryArray {
  Numbers<Void> data;
  std::int64_t entries = 0;
  int heads = 1;
  std::int64_t stride = 1;
  std::int64_t head_stride = entries * stride;

  operator EntryArray<const void>() const
    requires(!std::is_const_v<Void>)
  {
    return {{data.address, data.type}, entries, heads, stride, head_stride};
  }
};
using EntryInput = EntryArray<const void>;
using EntryOutput = EntryArray<void>;

}  // namespace convoy
