// One token's draw from p(k) ∝ (A[d,k] + α[k])·φ[v,k], with its own count taken out.
//
// The old topic comes first, with its corrected weight. Three buckets of the others follow: the
// document's A·φ, the word's α·c·per_count, and the α·base that all words share.
#pragma once

#include <Random123/philox.h>

#include "lda/tables.hpp"

namespace convoy::lda {

/// The random words of the occurrences 4·`four` to 4·`four` + 3 of a word.
CONVOY_HOST_DEVICE philox4x32_ctr_t random_words(Clock clock, int word_id, std::int64_t four) {
  const philox4x32_ctr_t counter{{static_cast<std::uint32_t>(four),
                                  static_cast<std::uint32_t>(four >> 32),
                                  static_cast<std::uint32_t>(word_id), clock.sweep}};
  const philox4x32_key_t key{
      {static_cast<std::uint32_t>(clock.seed), static_cast<std::uint32_t>(clock.seed >> 32U)}};
  return philox4x32_R(7, counter, key);
}

/// From 0 to `total` - 1.
CONVOY_HOST_DEVICE Weight share_of(Weight total, std::uint32_t random) {
  const auto whole = static_cast<std::uint64_t>(total);
  return static_cast<Weight>((whole >> 32U) * random + ((whole & 0xffffffffU) * random >> 32U));
}

/// The sums of the three buckets, with the old topic's terms still in them.
struct Masses {
  Weight document;
  Weight word;
  Weight smooth;
};

class Draw {
 public:
  Draw() = default;
  CONVOY_HOST_DEVICE Draw(std::uint32_t random, Masses all, const TopicWeights* old,
                          std::int64_t in_document, std::int64_t in_word, int own_count)
      : own{in_document * old->phi(in_word), old->prior_times_count(in_word),
            old[1].smooth_before - old->smooth_before},
        document_(all.document - own.document),
        word_(all.word - own.word) {
    // Sums come before products here, so that no compiler can fuse the two.
    const Weight stay =
        1 + static_cast<Weight>((static_cast<double>(in_document - 1) + old->alpha) *
                                (static_cast<double>(in_word - own_count) + old->beta) *
                                old->per_count_of_stay);
    point_ = share_of(stay + document_ + word_ + all.smooth - own.smooth, random) - stay;
  }

  /// The first of these that holds says where the draw fell.
  CONVOY_HOST_DEVICE bool stays() const { return point_ < 0; }
  CONVOY_HOST_DEVICE bool is_in_document() const { return point_ < document_; }
  CONVOY_HOST_DEVICE bool is_in_word() const { return point_ < document_ + word_; }

  /// Its point in a bucket without the old topic.
  CONVOY_HOST_DEVICE Weight in_document() const { return point_; }
  CONVOY_HOST_DEVICE Weight in_word() const { return point_ - document_; }
  CONVOY_HOST_DEVICE Weight in_smooth() const { return point_ - document_ - word_; }

  Masses own{};

 private:
  Weight document_ = 0;
  Weight word_ = 0;
  Weight point_ = 0;
};

/// A point in a bucket without the old topic, as one in the whole bucket.
CONVOY_HOST_DEVICE Weight past_own(Weight point, Weight before_own, Weight own) {
  return point + (point >= before_own ? own : 0);
}

}  // namespace convoy::lda
