// Vectors of eight numbers on a core. The compiler splits them where registers are narrower.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

namespace convoy::lda {

inline constexpr int lanes = 8;

using Floats [[gnu::vector_size(32)]] = float;
/// A comparison gives -1 in the lanes where it holds, and 0 in the others.
using Ints [[gnu::vector_size(32)]] = std::int32_t;
using Unsigned [[gnu::vector_size(32)]] = std::uint32_t;

inline constexpr Ints lane_numbers{0, 1, 2, 3, 4, 5, 6, 7};

/// Zeros, of which no vector straddles two cache lines.
class AlignedFloats {
 public:
  explicit AlignedFloats(std::size_t count) : lines_(count / 16 + 1) {}
  float* data() { return reinterpret_cast<float*>(lines_.data()); }
  float& operator[](std::size_t at) { return data()[at]; }

 private:
  struct alignas(64) Line {
    float numbers[16];
  };
  std::vector<Line> lines_;
};

/// Numbers that are used both one by one and in vectors.
template <class Vector, class Number, int Size>
struct alignas(32) LaneArray {
  Number numbers[Size] = {};

  Number& operator[](std::ptrdiff_t at) { return numbers[at]; }
  Vector& from(std::ptrdiff_t first) { return *reinterpret_cast<Vector*>(numbers + first); }
};

template <class Vector>
Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

/// For numbers below 2^31.
inline Floats to_floats(Unsigned whole) { return __builtin_convertvector(Ints(whole), Floats); }

inline Floats zero_unless(Ints holds, Floats numbers) { return Floats(Ints(numbers) & holds); }

/// The 32 bits at `address_of(lane)`.
template <class Vector, class AddressOf>
Vector gather(AddressOf address_of) {
  const auto of = [&](int lane) { return load<float>(address_of(lane)); };
  return Vector(Floats{of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)});
}

/// A vector for each of the four floats at `address_of(lane)`.
template <class AddressOf>
std::array<Floats, 4> gather_four(AddressOf address_of) {
  using Four [[gnu::vector_size(16)]] = float;
  const auto both = [&](int lane) {
    return __builtin_shufflevector(load<Four>(address_of(lane)), load<Four>(address_of(lane + 4)),
                                   0, 1, 2, 3, 4, 5, 6, 7);
  };
  const auto lower = [](Floats a, Floats b) {
    return __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13);
  };
  const auto upper = [](Floats a, Floats b) {
    return __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15);
  };
  const Floats rows[] = {both(0), both(1), both(2), both(3)};
  const Floats even[] = {lower(rows[0], rows[2]), upper(rows[0], rows[2])};
  const Floats odd[] = {lower(rows[1], rows[3]), upper(rows[1], rows[3])};
  return {lower(even[0], odd[0]), upper(even[0], odd[0]), lower(even[1], odd[1]),
          upper(even[1], odd[1])};
}

/// Likewise for eight.
template <class AddressOf>
std::array<Floats, 8> gather_eight(AddressOf address_of) {
  const std::array<Floats, 4> first = gather_four(address_of);
  const std::array<Floats, 4> last = gather_four([&](int lane) { return address_of(lane) + 4; });
  return {first[0], first[1], first[2], first[3], last[0], last[1], last[2], last[3]};
}

inline std::int32_t sum_of(Ints terms) {
  auto sums = __builtin_shufflevector(terms, terms, 0, 1, 2, 3) +
              __builtin_shufflevector(terms, terms, 4, 5, 6, 7);
  sums += __builtin_shufflevector(sums, sums, 2, 3, 0, 1);
  sums += __builtin_shufflevector(sums, sums, 1, 0, 3, 2);
  return sums[0];
}

}  // namespace convoy::lda
