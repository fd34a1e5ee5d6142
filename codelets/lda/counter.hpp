#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace convoy::lda {

/// Counts by topic on a core, and lists them in order at a cost that follows their number.
class Counter {
 public:
  explicit Counter(int topics) : counts_(topics), marks_(topics / 64 + 1) {}

  void add(unsigned topic, std::int64_t amount) {
    counts_[topic] += amount;
    marks_[topic / 64] |= std::uint64_t{1} << topic % 64;
    if (marks_.size() > 64) marked_[topic / 4096] |= std::uint64_t{1} << topic / 64 % 64;
  }

  /// Calls `visit(topic, count)` for each that is not zero, and starts afresh.
  template <class Visit>
  void drain(Visit visit) {
    const auto drain_word = [&](int word) {
      for (auto bits = std::exchange(marks_[word], 0); bits != 0; bits &= bits - 1) {
        const int topic = 64 * word + std::countr_zero(bits);
        if (const std::int64_t count = std::exchange(counts_[topic], 0); count != 0)
          visit(topic, count);
      }
    };
    if (marks_.size() <= 64) {
      for (int word = 0; word < std::ssize(marks_); ++word) drain_word(word);
      return;
    }
    for (int group = 0; group < std::ssize(marked_); ++group) {
      for (auto words = std::exchange(marked_[group], 0); words != 0; words &= words - 1)
        drain_word(64 * group + std::countr_zero(words));
    }
  }

 private:
  std::vector<std::int64_t> counts_;
  std::vector<std::uint64_t> marks_;
  std::array<std::uint64_t, 16> marked_{};  // Which words of marks have any.
};

}  // namespace convoy::lda
