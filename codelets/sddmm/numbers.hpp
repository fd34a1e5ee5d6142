// The four types that operands have, and the types in which they are summed.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "convoy/kind.hpp"

namespace convoy::sddmm {

/// The bits of an IEEE binary16 number, and of a bfloat16.
enum class Half : std::uint16_t {};
enum class Brain : std::uint16_t {};

template <class T>
using Sum = std::conditional_t<sizeof(T) == 8, double, float>;

template <class T>
constexpr const char* by_type(const char* fp32, const char* fp64, const char* fp16,
                              const char* bf16) {
  return sizeof(T) == 4 ? fp32 : sizeof(T) == 8 ? fp64 : std::is_same_v<T, Half> ? fp16 : bf16;
}

template <class To, class From>
CONVOY_HOST_DEVICE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

CONVOY_HOST_DEVICE float widen(float value) { return value; }
CONVOY_HOST_DEVICE double widen(double value) { return value; }
CONVOY_HOST_DEVICE float widen(Brain value) {
  return bits_as<float>(static_cast<std::uint32_t>(value) << 16U);
}
CONVOY_HOST_DEVICE float widen(Half value) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(static_cast<std::uint16_t>(value)));
  return wide;
#else
  const auto bits = static_cast<std::uint32_t>(value);
  const std::uint32_t size = (bits & 0x7fffU) << 13U;
  const auto scaled = bits_as<std::uint32_t>(bits_as<float>(size) * 0x1p112F);
  return bits_as<float>((bits & 0x8000U) << 16U | scaled | (size >= 0xf800000U ? 0x7f800000U : 0U));
#endif
}

CONVOY_HOST_DEVICE Half rounded_to_half(float value) {
#ifdef __CUDA_ARCH__
  std::uint16_t half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return static_cast<Half>(half);
#else
  const auto bits = bits_as<std::uint32_t>(value);
  const std::uint32_t size = bits & 0x7fffffffU;
  std::uint32_t half = (size - 0x38000000U + 0xfffU + (size >> 13U & 1U)) >> 13U;
  // Beside 0.5, a float's last place is a subnormal half's.
  if (size < 0x38800000U) half = bits_as<std::uint32_t>(bits_as<float>(size) + 0.5F) - 0x3f000000U;
  if (size >= 0x477ff000U) half = size > 0x7f800000U ? 0x7e00U : 0x7c00U;
  return static_cast<Half>(half | (bits >> 16U & 0x8000U));
#endif
}

/// Rounds to nearest, with ties to even.
template <class T>
CONVOY_HOST_DEVICE T narrow(Sum<T> value) {
  if constexpr (std::is_same_v<T, Half>) {
    return rounded_to_half(value);
  } else if constexpr (std::is_same_v<T, Brain>) {
    const auto bits = bits_as<std::uint32_t>(value);
    const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
    return static_cast<Brain>(is_nan ? 0x7fffU : (bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U);
  } else {
    return value;
  }
}

}  // namespace convoy::sddmm
