#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "cloned.hpp"
#include "convoy/checking.hpp"
#include "lda/draw.hpp"
#include "lda/sample_kinds.hpp"

namespace convoy::lda {
namespace {

/// The first of `length` running sums that is above `point`, which the last one is.
template <class SumAt>
int first_above(Weight point, int length, SumAt sum_at) {
  int first = 0;
  for (; length > 1; length -= length / 2)
    first += sum_at(first + length / 2 - 1) <= point ? length / 2 : 0;
  return first;
}

/// What a token's draw needs of its document. The repeats of a word in a document share the sums.
class SparseDocuments {
 public:
  SparseDocuments(const DocumentCell* rows, int topics)
      : rows_(rows), phi_(topics), sums_(topics + 2048) {}

  void set_phi(int topic, Weight phi) { phi_[topic] = phi; }

  void prefetch(std::uint32_t start) const { __builtin_prefetch(rows_ + start); }
  /// Once the row's length has arrived.
  void prefetch_rest(std::uint32_t start) const {
    for (std::uint32_t at = 16; at < rows_[start] + 16; at += 16)
      __builtin_prefetch(rows_ + start + at);
  }

  Weight weigh(std::uint32_t start) {
    length_ = static_cast<int>(rows_[start]);
    cells_ = rows_ + start + 1;
    const Weight* __restrict phi = phi_.data();
    Weight* __restrict sums = sums_.data() + 1;
    const DocumentCell* cells = cells_;
    const int length = length_;
    Weight sum = 0;
#pragma GCC unroll 4
    for (int at = 0; at < length; ++at)
      sums[at] = sum += phi[topic_of(cells[at])] * count_of(cells[at]);
    return sum;
  }

  std::int64_t count(int topic) {
    own_ = find_topic(cells_, length_, topic);
    std::int64_t total = count_of(cells_[own_]);
    for (int at = own_; count_of(cells_[at]) == fullest_cell && at + 1 < length_ &&
                        topic_of(cells_[at + 1]) == topic;)
      total += count_of(cells_[++at]);
    return total;
  }

  /// After `count` for the old topic.
  int find(Weight point, int, Weight own) const {
    const Weight* sums = sums_.data();
    return topic_of(cells_[first_above(past_own(point, sums[own_], own), length_,
                                       [&](int at) { return sums[at + 1]; })]);
  }

 private:
  const DocumentCell* rows_;
  std::vector<Weight> phi_;
  std::vector<Weight> sums_;  // From 0. A row may have extra cells, for counts that fill one.
  const DocumentCell* cells_ = nullptr;
  int length_ = 0;
  int own_ = 0;
};

class DenseDocuments {
 public:
  DenseDocuments(const float* rows, int topics) : rows_(rows), order_(topics) {
    for (int topic = 0; topic < topics; ++topic)
      places_[topic] = static_cast<std::uint16_t>(order_.place(topic));
    std::fill_n(phi_, order_.size(), 0);
    std::fill_n(sums_, runs, 0);
  }

  void set_phi(int topic, Weight phi) { phi_[places_[topic]] = static_cast<double>(phi); }

  void prefetch(std::uint32_t start) const {
    for (int step = 0; step < order_.steps; ++step) __builtin_prefetch(rows_ + start + step * runs);
  }
  void prefetch_rest(std::uint32_t) const {}

  Weight weigh(std::uint32_t start) {
    const float* row = row_ = rows_ + start;
    const std::ptrdiff_t size = order_.size();
    Doubles sums[4] = {};
    for (std::ptrdiff_t at = 0; at < size; at += runs) {
      for (int part = 0; part < 4; ++part) {
        const float* counts = row + at + 4 * part;
        sums[part] +=
            Doubles{counts[0], counts[1], counts[2], counts[3]} * vector_at(phi_ + at + 4 * part);
        vector_at(sums_ + runs + at + 4 * part) = sums[part];
      }
    }
    const Doubles all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return static_cast<Weight>((all[0] + all[1]) + (all[2] + all[3]));
  }

  std::int64_t count(int topic) const { return static_cast<std::int64_t>(row_[places_[topic]]); }

  int find(Weight point, int old, Weight own) const {
    alignas(32) double before[runs + 4];
    before[3] = 0;
    Doubles ends[4];
    Doubles carry{};
    for (int part = 0; part < 4; ++part) {
      Doubles sums = vector_at(sums_ + order_.size() + 4 * part);
      sums += Doubles{0, sums[0], 0, sums[2]};
      sums += Doubles{0, 0, sums[1], sums[1]};
      vector_at(before + 4 + 4 * part) = ends[part] = sums + carry;
      carry += sums[3];
    }
    const int place = places_[old];
    const auto before_own = static_cast<Weight>(before[3 + place % runs] + sums_[place]);
    const auto target = static_cast<double>(past_own(point, before_own, own));
    const auto passed =
        (ends[0] <= target) + (ends[1] <= target) + (ends[2] <= target) + (ends[3] <= target);
    const auto run = static_cast<int>(-(passed[0] + passed[1] + passed[2] + passed[3]));
    const double rest = target - before[3 + run];
    int topic = run * order_.steps;
    for (int step = 1; step < order_.steps; ++step)
      topic += sums_[step * runs + run] <= rest ? 1 : 0;
    return topic;
  }

 private:
  static constexpr int runs = DenseOrder::runs;
  using Doubles [[gnu::vector_size(32)]] = double;

  static Doubles& vector_at(double* at) { return *reinterpret_cast<Doubles*>(at); }
  static const Doubles& vector_at(const double* at) {
    return *reinterpret_cast<const Doubles*>(at);
  }

  const float* rows_;
  const float* row_ = nullptr;
  DenseOrder order_;
  alignas(64) double phi_[SampleDense::max_topics];
  alignas(64) double sums_[runs + SampleDense::max_topics];  // Along each run, from 0.
  std::uint16_t places_[SampleDense::max_topics];
};

struct Operands {
  View<const Segment> segments;
  View<const std::uint32_t> documents;
  const WordCell* word_rows;
  const Weight* word_sums;
  View<const TopicWeights> weights;
  Clock clock;
  Topic* topics;
  Priors priors;

  int topic_count() const { return weights.size() - 1; }
};

template <class Documents>
void sample_segment(const Operands& in, const Segment& segment, Documents& documents,
                    const std::int64_t* word_counts) {
  const RowPlace place = place_of(in.word_rows, segment.word);
  const Weight* word_sums = in.word_sums + place.start;
  const WordCell* cells = in.word_rows + place.start;
  const TopicWeights* weights = in.weights.data();
  const std::uint32_t* starts = in.documents.data();
  const int last_token = in.documents.size() - 1;
  Masses all{0, place.length > 0 ? word_sums[place.length - 1] : 0,
             weights[in.topic_count()].smooth_before};
  const auto find_in_word = [&](Weight point) {
    return topic_of(cells[first_above(point, place.length, [&](int at) { return word_sums[at]; })]);
  };

  constexpr int batch = 64;
  const auto skipped = static_cast<int>(segment.occurrence % 4);
  std::uint32_t weighed = UINT32_MAX;
  for (int first = -skipped; first < segment.tokens; first += batch) {
    const int end = std::min(first + batch, segment.tokens);
    std::uint32_t random[batch];
    for (int at = first; at < end; at += 4)
      std::memcpy(random + (at - first),
                  random_words(in.clock, segment.word_id, (segment.occurrence + at) / 4).v, 16);
    for (int at = std::max(first, 0); at < end; ++at) {
      const int token = segment.first_token + at;
      if (starts[token] != weighed) {
        documents.prefetch(starts[std::min(token + 8, last_token)]);
        documents.prefetch_rest(starts[std::min(token + 4, last_token)]);
        all.document = documents.weigh(weighed = starts[token]);
      }
      const int old = in.topics[token];
      const Draw draw(random[at - first], all, weights + old, documents.count(old),
                      word_counts[old], in.priors);
      if (draw.stays()) continue;
      int topic = 0;
      if (draw.is_in_document()) {
        topic = documents.find(draw.in_document(), old, draw.own.document);
      } else if (draw.is_in_word()) {
        topic = find_in_word(draw.in_word());
        if (topic >= old) topic = find_in_word(draw.in_word() + draw.own.word);
      } else {
        topic = first_above(past_own(draw.in_smooth(), weights[old].smooth_before, draw.own.smooth),
                            in.topic_count(), [&](int k) { return weights[k + 1].smooth_before; });
      }
      in.topics[token] = static_cast<Topic>(topic);
    }
  }
}

/// A word's φ differs from the base only at its row's topics, so that is all that it costs.
template <class Documents>
void sample_all(const Operands& in, Documents& documents) {
  for (int topic = 0; topic < in.topic_count(); ++topic)
    documents.set_phi(topic, in.weights[topic].base);
  std::vector<std::int64_t> word_counts(in.topic_count());
  const auto spread = [&](int word, std::int64_t factor) {
    const RowPlace place = place_of(in.word_rows, word);
    for (const WordCell cell : View(in.word_rows + place.start, place.length)) {
      word_counts[topic_of(cell)] = factor * count_of(cell);
      documents.set_phi(topic_of(cell), in.weights[topic_of(cell)].phi(factor * count_of(cell)));
    }
  };
  int word = -1;
  for (const Segment& segment : in.segments) {
    if (segment.word != word) {
      if (word >= 0) spread(word, 0);
      spread(word = segment.word, 1);
    }
    sample_segment(in, segment, documents, word_counts.data());
  }
}

CONVOY_CLONED void sample_sparsely(const Operands& in, const DocumentCell* rows) {
  SparseDocuments documents(rows, in.topic_count());
  sample_all(in, documents);
}

CONVOY_CLONED void sample_densely(const Operands& in, const float* rows) {
  DenseDocuments documents(rows, in.topic_count());
  sample_all(in, documents);
}

}  // namespace

void WeighTopics::cpu(Read<std::int64_t> totals, Read<double> alpha, Write<TopicWeights> weights,
                      Write<float> rough_weights, Priors priors) {
  Weight sum = 0;
  for (int topic = 0; topic < totals.size(); ++topic) {
    weights[topic] = weigh(totals[topic], alpha[topic], priors);
    round(weights[topic], topic, rough_weights);
    sum += std::exchange(weights[topic].smooth_before, sum);
  }
  weights[totals.size()] = {0, 0, sum, 0, 0};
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
                   topics.data(), sampling.priors},
                  document_rows.data());
}

void SampleDense::cpu(Read<Segment> segments, Read<std::uint32_t> documents,
                      Read<float> document_rows, Read<WordCell> word_rows, Read<Weight> word_sums,
                      Read<TopicWeights> weights, Read<Clock> clock, Disjoint<Topic> topics,
                      Sampling sampling) {
  sample_densely({segments, documents, word_rows.data(), word_sums.data(), weights, clock[0],
                  topics.data(), sampling.priors},
                 document_rows.data());
}

}  // namespace convoy::lda
