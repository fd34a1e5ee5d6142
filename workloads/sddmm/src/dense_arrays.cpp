#include "convoy/dense_arrays.hpp"

#include <array>

#include "sddmm/numbers.hpp"

namespace convoy {

Fp16 to_fp16(float value) { return static_cast<Fp16>(sddmm::narrow<sddmm::Half>(value)); }
Bf16 to_bf16(float value) { return static_cast<Bf16>(sddmm::narrow<sddmm::Brain>(value)); }
float to_float(Fp16 value) { return sddmm::widen(static_cast<sddmm::Half>(value)); }
float to_float(Bf16 value) { return sddmm::widen(static_cast<sddmm::Brain>(value)); }

const char* name_of(NumberType type) {
  constexpr std::array names{"fp32", "fp64", "fp16", "bf16"};
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace convoy
