// What the two samplers on cores have in common.
#pragma once

#include <algorithm>
#include <bit>

#include "lda/draw.hpp"

namespace convoy::lda {

/// The most tokens that go through a sampler's steps together.
inline constexpr int chunk = 64;
/// Some tokens of a chunk, a bit for each.
using TokenSet = std::uint64_t;

template <class Visit>
void for_each_in(TokenSet set, Visit visit) {
  for (; set != 0; set &= set - 1) visit(std::countr_zero(set));
}

/// The first of `length` running sums that is above `point`, or else the last.
template <class Number, class SumAt>
int first_above(Number point, int length, SumAt sum_at) {
  int first = 0;
  for (; length > 1; length -= length / 2)
    first += sum_at(first + length / 2 - 1) <= point ? length / 2 : 0;
  return first;
}

/// A word's cells, and the running sums of its bucket.
struct WordBucket {
  View<const WordCell> cells;
  const Weight* sums = nullptr;

  Weight total() const { return cells.size() > 0 ? sums[cells.size() - 1] : 0; }
  /// The running sum without the term of the topic `old`, which is `own`.
  Weight sum_without(int at, int old, Weight own) const {
    return sums[at] - (topic_of(cells.data()[at]) >= old ? own : 0);
  }
};

/// A sampling task's operands, but for the documents' rows.
struct SampleOperands {
  View<const Segment> segments;
  View<const std::uint32_t> documents;
  const WordCell* word_rows;
  const Weight* word_sums;
  View<const TopicWeights> weights;
  Clock clock;
  Topic* topics;
  int own_count;

  int topic_count() const { return weights.size() - 1; }
  Weight smooth_total() const { return weights[topic_count()].smooth_before; }
  /// As `WordBucket::sum_without`.
  Weight smooth_without(int topic, int old, Weight own) const {
    return weights.data()[topic + 1].smooth_before - (topic >= old ? own : 0);
  }

  WordBucket bucket_of(int word) const {
    const RowPlace place = place_of(word_rows, word);
    return {{word_rows + place.start, place.length}, word_sums + place.start};
  }

  /// Rows have gaps between them, which a core's own prefetching does not cross. GCC would drop a
  /// call that does nothing else, unless it is inlined first.
  [[gnu::always_inline]] void prefetch_word_after(const Segment& segment) const {
    const std::ptrdiff_t left = segments.end() - 1 - &segment;
    const WordBucket word = bucket_of((&segment)[std::min<std::ptrdiff_t>(left, 2)].word);
    const int last = std::max(word.cells.size() - 1, 0);
    for (const int at : {0, last / 3, last - last / 3, last}) {
      __builtin_prefetch(word.cells.data() + at);
      __builtin_prefetch(word.sums + at);
    }
  }

  /// Those of `count` tokens of a segment, from its token `first`. `room` has 6 to spare.
  const std::uint32_t* random_of(const Segment& segment, int first, int count,
                                 std::uint32_t* room) const {
    const std::int64_t occurrence = segment.occurrence + first;
    const auto skipped = static_cast<int>(occurrence % 4);
    const Clock now = clock;
    const int word = segment.word_id;
    const auto make_four = [&](int four) {
      const philox4x32_ctr_t random = random_words(now, word, occurrence / 4 + four);
      for (int at = 0; at < 4; ++at) room[4 * four + at] = random.v[at];
    };
    const int fours = (skipped + count + 3) / 4;
    for (int four = 0; four < fours; ++four) make_four(four);
    return room + skipped;
  }

  /// For a draw that fell in the word's bucket or the smooth one.
  int find_beyond_document(const Draw& draw, const WordBucket& word, int old) const {
    if (!draw.is_in_word()) {
      return first_above(draw.in_smooth(), topic_count(),
                         [&](int topic) { return smooth_without(topic, old, draw.own.smooth); });
    }
    return topic_of(word.cells[first_above(draw.in_word(), word.cells.size(), [&](int at) {
      return word.sum_without(at, old, draw.own.word);
    })]);
  }
};

}  // namespace convoy::lda
