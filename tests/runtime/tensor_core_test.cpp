// On a real GPU this checks the emulator's reading of the PTX manual, since both must pass.
#include <bit>

#include "runtime/kinds.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using detail::intrinsics::MmaInput;

/// For the small whole numbers used here, which every format holds exactly.
std::uint32_t bits_of(MmaInput input, int value) {
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (input == MmaInput::tf32) return single;
  if (input == MmaInput::bf16 || value == 0) return single >> 16U;
  return (single >> 16U & 0x8000U) | ((single >> 23U & 0xffU) - 112) << 10U |
         (single >> 13U & 0x3ffU);
}

int a_at(int row, int k) { return (row * 7 + k * 3) % 23 - 11; }
int b_at(int k, int col) { return (k * 5 + col * 11) % 17 - 8; }

struct Fragments {
  std::vector<std::uint32_t> a;
  std::vector<std::uint32_t> b;
  std::vector<float> c = std::vector<float>(128, 1);

  void multiply(MmaInput input, bool round_first) {
    Runtime runtime(on_gpu());
    const auto left = runtime.wrap("a", std::span(a), Layout(1, {4, 32}));
    const auto right = runtime.wrap("b", std::span(b), Layout(1, {2, 32}));
    const auto sums = runtime.wrap("c", std::span(c), Layout(1, {4, 32}));
    runtime.submit<TensorProduct>(left[0], right[0], sums[0], input, round_first);
    runtime.wait();
  }
};

TEST_CASE("mma follows the fragment layouts", "[kinds][gpu]") {
  const auto input = GENERATE(MmaInput::tf32, MmaInput::fp16, MmaInput::bf16);
  const int packed = input == MmaInput::tf32 ? 1 : 2;
  const auto word = [&](int first, int second) {
    return bits_of(input, first) | (packed == 2 ? bits_of(input, second) << 16U : 0);
  };
  Fragments fragments;
  std::vector<float> expected;
  for (int lane = 0; lane < 32; ++lane) {
    const int group = lane / 4;
    for (const int k : {packed * (lane % 4), packed * (lane % 4 + 4)}) {
      for (const int row : {group, group + 8})
        fragments.a.push_back(word(a_at(row, k), a_at(row, k + 1)));
      fragments.b.push_back(word(b_at(k, group), b_at(k + 1, group)));
    }
    for (const int row : {group, group + 8}) {
      for (const int col : {2 * (lane % 4), 2 * (lane % 4) + 1}) {
        int sum = 1;
        for (int k = 0; k < 8 * packed; ++k) sum += a_at(row, k) * b_at(k, col);
        expected.push_back(static_cast<float>(sum));
      }
    }
  }
  Fragments misplaced = fragments;
  fragments.multiply(input, false);
  CHECK(fragments.c == expected);

  for (std::size_t lane = 0; lane < 32; ++lane)
    std::swap(misplaced.a[4 * lane + 1], misplaced.a[4 * lane + 2]);
  misplaced.multiply(input, false);
  CHECK(misplaced.c != expected);
}

TEST_CASE("TF32 operands are cut short unless they are rounded first", "[kinds][gpu]") {
  const bool round_first = GENERATE(false, true);
  Fragments fragments{std::vector(128, std::bit_cast<std::uint32_t>(1 + 0x1p-11F)),
                      std::vector(64, std::bit_cast<std::uint32_t>(1.0F))};
  fragments.multiply(MmaInput::tf32, round_first);
  CHECK(fragments.c == std::vector(128, round_first ? 9 + 0x1p-7F : 9));
}

}  // namespace
}  // namespace convoy::testing
