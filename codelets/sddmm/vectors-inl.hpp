// Vectors of an operand's numbers on a core, in the type in which they are summed. Highway includes
// this once for each instruction set.
#if defined(CONVOY_SDDMM_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef CONVOY_SDDMM_VECTORS
#undef CONVOY_SDDMM_VECTORS
#else
#define CONVOY_SDDMM_VECTORS
#endif

#include <hwy/highway.h>

#include "sddmm/numbers.hpp"

HWY_BEFORE_NAMESPACE();
namespace convoy::sddmm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Highway's portable conversions of fp16 do not keep infinities.
inline constexpr bool converts_halves = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_widened(Tag tag, const T* from) {
  if constexpr (sizeof(T) > 2) {
    return hn::LoadU(tag, from);
  } else if constexpr (std::is_same_v<T, Brain>) {
    const auto bits =
        hn::LoadU(hn::Rebind<std::uint16_t, Tag>(), reinterpret_cast<const std::uint16_t*>(from));
    return hn::BitCast(tag, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<Tag>(), bits)));
  } else if constexpr (converts_halves) {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<hwy::float16_t, Tag>(),
                                        reinterpret_cast<const hwy::float16_t*>(from)));
  } else {
    float numbers[hn::MaxLanes(Tag{})];
    for (float& number : numbers) number = widen(*from++);
    return hn::LoadU(tag, numbers);
  }
}

template <class Tag, class T>
HWY_INLINE void store_narrowed(Tag tag, hn::Vec<Tag> vector, T* to) {
  if constexpr (sizeof(T) > 2) {
    hn::StoreU(vector, tag, to);
  } else if constexpr (std::is_same_v<T, Brain>) {
    const hn::RebindToUnsigned<Tag> words;
    const hn::Rebind<std::uint16_t, Tag> halves;
    const auto quiet = hn::BitCast(tag, hn::Set(words, 0x7fff0000U));
    const auto bits = hn::BitCast(words, hn::IfThenElse(hn::Eq(vector, vector), vector, quiet));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, odd), hn::Set(words, 0x7fffU)));
    hn::StoreU(hn::DemoteTo(halves, hn::BitCast(hn::RebindToSigned<Tag>(), rounded)), halves,
               reinterpret_cast<std::uint16_t*>(to));
  } else if constexpr (converts_halves) {
    const hn::Rebind<hwy::float16_t, Tag> halves;
    hn::StoreU(hn::DemoteTo(halves, vector), halves, reinterpret_cast<hwy::float16_t*>(to));
  } else {
    float numbers[hn::MaxLanes(Tag{})];
    hn::StoreU(vector, tag, numbers);
    for (const float number : numbers) *to++ = narrow<T>(number);
  }
}

}  // namespace convoy::sddmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
