// The weights, and the sampler for sparse rows of documents.
#include <algorithm>
#include <utility>
#include <vector>

#include "cloned.hpp"
#include "convoy/checking.hpp"
#include "lda/core_sampling.hpp"
#include "lda/sample_kinds.hpp"

namespace convoy::lda {
namespace {

/// It takes a chunk of tokens through one short loop after another, so that their searches overlap.
class SparseCoreSampler {
 public:
  SparseCoreSampler(const SampleOperands& in, const DocumentCell* rows)
      : in_(in),
        rows_(rows),
        phi_(in.topic_count()),
        word_counts_(in.topic_count()),
        sums_(sums_in_chunk + in.topic_count() + max_extra_cells) {
    for (int topic = 0; topic < in.topic_count(); ++topic) phi_[topic] = in.weights[topic].base;
  }

  void sample() {
    int word = -1;
    for (const Segment& segment : in_.segments) {
      in_.prefetch_word_after(segment);
      if (segment.word != word) {
        spread_word(0);
        word_ = in_.bucket_of(word = segment.word);
        spread_word(1);
      }
      for (int first = 0; first < segment.tokens; first += chunk) {
        const int count = std::min(segment.tokens - first, chunk);
        std::uint32_t room[chunk + 6];
        const std::uint32_t* random = in_.random_of(segment, first, count, room);
        std::uint32_t weighed = UINT32_MAX;
        for (int at = 0; at < count; ++at)
          take_token(segment.first_token + first + at, random[at], weighed);
      }
    }
    finish_chunk();
  }

 private:
  static constexpr int sums_in_chunk = 2048;
  /// For counts that fill a cell, and for the sum before the first.
  static constexpr int max_extra_cells = 2048;

  struct Token {
    std::int32_t index;
    std::int32_t old;
    std::uint32_t random;
    std::int32_t own_cell;
    const DocumentCell* row;
    const Weight* sums;  // Before each cell of the row, and after the last.
    std::int64_t in_word;
    WordBucket word;
  };

  /// A word's φ differs from the base only at its row's topics, so that is all that it costs.
  void spread_word(std::int64_t factor) {
    for (const WordCell cell : word_.cells) {
      const int topic = topic_of(cell);
      phi_[topic] = in_.weights[topic].phi(word_counts_[topic] = factor * count_of(cell));
    }
  }

  /// The repeats of a word in a document share its sums.
  void take_token(int index, std::uint32_t random, std::uint32_t& weighed) {
    const std::uint32_t* starts = in_.documents.data();
    const std::uint32_t start = starts[index];
    if (tokens_ == chunk || (start != weighed && used_sums_ >= sums_in_chunk)) {
      finish_chunk();
      weighed = UINT32_MAX;
    }
    if (start != weighed) {
      const int last = in_.documents.size() - 1;
      __builtin_prefetch(rows_ + starts[std::min(index + 8, last)]);
      // The length of this one has arrived.
      const DocumentCell* later = rows_ + starts[std::min(index + 4, last)];
      for (std::uint32_t at = 16; at < later[0] + 16; at += 16) __builtin_prefetch(later + at);
      weigh(rows_ + (weighed = start));
    }
    const int old = in_.topics[index];
    token_[tokens_++] = {index, old, random, 0, rows_ + start, latest_sums_, word_counts_[old],
                         word_};
  }

  void weigh(const DocumentCell* row) {
    const std::ptrdiff_t length = row[0];
    const Weight* __restrict phi = phi_.data();
    Weight* __restrict sums = &sums_[used_sums_];
    Weight sum = sums[0] = 0;
#pragma GCC unroll 4
    for (std::ptrdiff_t at = 1; at <= length; ++at)
      sums[at] = sum += phi[topic_of(row[at])] * count_of(row[at]);
    latest_sums_ = sums;
    used_sums_ += static_cast<int>(length) + 1;
  }

  static std::int64_t own_count_of(const Token& token) {
    const DocumentCell* cell = token.row + 1 + token.own_cell;
    std::int64_t total = count_of(*cell);
    while (count_of(*cell) == fullest_cell && cell < token.row + token.row[0] &&
           topic_of(cell[1]) == token.old)
      total += count_of(*++cell);
    return total;
  }

  void finish_chunk() {
    for (Token& token : View(token_, tokens_)) {
      token.own_cell = first_above(token.old - 1, static_cast<int>(token.row[0]),
                                   [&](int at) { return topic_of(token.row[at + 1]); });
    }
    TokenSet in_document = 0;
    TokenSet beyond = 0;
    for (int at = 0; at < tokens_; ++at) {
      const Token& token = token_[at];
      const Masses all{token.sums[token.row[0]], token.word.total(), in_.smooth_total()};
      const Draw& draw = draws_[at] = Draw(token.random, all, &in_.weights[token.old],
                                           own_count_of(token), token.in_word, in_.own_count);
      in_document |= TokenSet{!draw.stays()} << at;
      beyond |= TokenSet{!draw.is_in_document()} << at;
    }
    for_each_in(in_document & ~beyond, [&](int at) {
      const Token& token = token_[at];
      const Weight point =
          past_own(draws_[at].in_document(), token.sums[token.own_cell], draws_[at].own.document);
      const int cell = first_above(point, static_cast<int>(token.row[0]),
                                   [&](int place) { return token.sums[place + 1]; });
      in_.topics[token.index] = static_cast<Topic>(topic_of(token.row[cell + 1]));
    });
    for_each_in(beyond, [&](int at) {
      const Token& token = token_[at];
      in_.topics[token.index] =
          static_cast<Topic>(in_.find_beyond_document(draws_[at], token.word, token.old));
    });
    tokens_ = used_sums_ = 0;
  }

  const SampleOperands in_;
  const DocumentCell* const rows_;
  WordBucket word_;
  std::vector<Weight> phi_;
  std::vector<std::int64_t> word_counts_;
  std::vector<Weight> sums_;
  int used_sums_ = 0;
  const Weight* latest_sums_ = nullptr;
  int tokens_ = 0;
  Token token_[chunk] = {};
  Draw draws_[chunk];
};

CONVOY_CLONED void sample_sparsely(const SampleOperands& in, const DocumentCell* rows) {
  SparseCoreSampler(in, rows).sample();
}

}  // namespace

void WeighTopics::cpu(Read<std::int64_t> totals, Read<double> alpha, Write<TopicWeights> weights,
                      Write<float> rough_weights, Read<Priors> priors) {
  Weight sum = 0;
  for (int topic = 0; topic < totals.size(); ++topic) {
    weights[topic] = weigh(totals[topic], alpha[topic], priors[0]);
    round(weights[topic], topic, rough_weights);
    sum += std::exchange(weights[topic].smooth_before, sum);
  }
  weights[totals.size()] = {0, 0, sum, 0, 0, 0};
}

void WeighWords::cpu(Read<WordCell> rows, Read<TopicWeights> weights, Write<Weight> sums,
                     int words) {
  leave_unset(sums);
  for (int word = 0; word < words; ++word) {
    const RowPlace place = place_of(rows.data(), word);
    Weight sum = 0;
    for (int at = place.start; at < place.start + place.length; ++at)
      sums[at] = sum += weights[topic_of(rows[at])].prior_times_count(count_of(rows[at]));
  }
}

void SparseSampling::cpu(Read<Segment> segments, Read<std::uint32_t> documents,
                         Read<DocumentCell> document_rows, Read<WordCell> word_rows,
                         Read<Weight> word_sums, Read<TopicWeights> weights, Read<float>,
                         Read<Clock> clock, Disjoint<Topic> topics, Sampling sampling) {
  sample_sparsely({segments, documents, word_rows.data(), word_sums.data(), weights, clock[0],
                   topics.data(), sampling.own_count},
                  document_rows.data());
}

}  // namespace convoy::lda
