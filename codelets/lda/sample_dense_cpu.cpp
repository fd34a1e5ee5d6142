// The sampler for dense rows of documents.
//
// It takes a chunk of tokens through one short loop after another, eight tokens to a vector, so
// that no branch depends on a draw. As on a GPU, the loops work in single precision with a bound on
// their error, and a draw that falls too near an edge is made again with whole numbers.
#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "cloned.hpp"
#include "lda/core_sampling.hpp"
#include "lda/eight_lanes.hpp"
#include "lda/sample_kinds.hpp"

namespace convoy::lda {
namespace {

static_assert(DenseOrder::lanes == lanes && DenseOrder::run == lanes);
static_assert(std::endian::native == std::endian::little, "for the order of a pair of counts");

constexpr int max_words_in_chunk = 8;
constexpr int rows_ahead = 4;

/// The first or second count of each pair.
Floats counts_of(Unsigned pairs, int second) {
  return to_floats(second == 0 ? pairs & 0xffffU : pairs >> 16U);
}

class DenseSampler {
 public:
  DenseSampler(const SampleOperands& in, const DenseCount* rows)
      : in_(in),
        rows_(rows),
        order_(in.topic_count()),
        places_(order_.places()),
        topics_(in.topic_count()),
        ordered_phi_(order_.size()),
        phi_(1UL * max_words_in_chunk * order_.size()),
        word_counts_(1UL * max_words_in_chunk * order_.size()),
        sums_(1UL * chunk * lanes * order_.blocks) {
    for (int topic = 0; topic < in.topic_count(); ++topic) {
      const TopicWeights& exact = in.weights[topic];
      const int place = places_[topic];
      RoughTopic& rough = topics_[topic];
      rough = {static_cast<float>(exact.per_count), static_cast<float>(exact.base),
               static_cast<float>(exact.alpha), static_cast<float>(exact.per_count_of_stay),
               place / 16 * 16 + place % 2 * lanes + place % 16 / 2};
      ordered_phi_[rough.place] = phi_[topic] = rough.base;
    }
    for (int slot = 1; slot < max_words_in_chunk; ++slot)
      std::copy_n(phi_.data(), order_.size(), &phi_[1UL * slot * order_.size()]);
  }

  void sample() {
    int word = -1;
    for (const Segment& segment : in_.segments) {
      in_.prefetch_word_after(segment);
      const bool follows = segment.first_token == first_token_ + tokens_;
      for (int first = 0; first < segment.tokens;) {
        if (tokens_ == chunk || (first == 0 && (!follows || words_in_chunk_ == max_words_in_chunk)))
          finish_chunk(segment.first_token + first);
        if (segment.word != word) start_word(word = segment.word);
        const int count = std::min(segment.tokens - first, chunk - tokens_);
        take_tokens(segment, first, count);
        first += count;
      }
    }
    finish_chunk(0);
  }

 private:
  struct RoughTopic {
    float per_count;
    float base;
    float alpha;
    float per_count_of_stay;
    int place;  // In `ordered_phi_`.
  };
  using TokenFloats = LaneArray<Floats, float, chunk>;
  using TokenNumbers = LaneArray<Unsigned, std::uint32_t, chunk>;

  /// A word's tables differ from the defaults only at its row's topics, so that is all it costs.
  void start_word(int index) {
    const RoughTopic* topics = topics_.data();
    float* ordered_phi = ordered_phi_.data();
    for (const WordCell cell : words_[slot_].cells)
      ordered_phi[topics[topic_of(cell)].place] = topics[topic_of(cell)].base;
    ++words_in_chunk_;
    slot_ = (slot_ + 1) % max_words_in_chunk;
    float* phi = &phi_[1UL * slot_ * order_.size()];
    float* counts = &word_counts_[1UL * slot_ * order_.size()];
    for (const WordCell cell : words_[slot_].cells) {
      counts[topic_of(cell)] = 0;
      phi[topic_of(cell)] = topics[topic_of(cell)].base;
    }
    words_[slot_] = in_.bucket_of(index);
    for (const WordCell cell : words_[slot_].cells) {
      const RoughTopic& topic = topics[topic_of(cell)];
      const float count = counts[topic_of(cell)] = static_cast<float>(count_of(cell));
      ordered_phi[topic.place] = phi[topic_of(cell)] = count * topic.per_count + topic.base;
    }
  }

  /// The repeats of a word in a document share its sums.
  void take_tokens(const Segment& segment, int first, int count) {
    std::uint32_t room[chunk + 6];
    const std::uint32_t* random = in_.random_of(segment, first, count, room);
    first += segment.first_token;
    const std::uint32_t* starts = in_.documents.data() + first;
    const auto word_total = static_cast<float>(words_[slot_].total());
    const std::uint32_t word = slot_ * order_.size();
    const std::ptrdiff_t taken = tokens_;
    const std::uint32_t first_document = documents_;
    std::uint32_t distinct[chunk + rows_ahead];
    std::uint32_t last = UINT32_MAX;
    std::uint32_t previous = UINT32_MAX;
    for (std::ptrdiff_t at = 0; at < count; ++at) {
      last += starts[at] != previous ? 1 : 0;
      distinct[last] = previous = starts[at];
      document_[taken + at] = first_document + last;
      word_[taken + at] = word;
      word_total_[taken + at] = word_total;
      random_[taken + at] = random[at];
    }
    tokens_ += count;
    documents_ += last + 1;
    const int left = in_.documents.size() - 1 - first;
    for (int ahead = 0; ahead < rows_ahead; ++ahead)
      distinct[last + 1 + ahead] = starts[std::min(count + ahead, left)];
    for (std::uint32_t at = 0; at <= last; ++at)
      weigh(rows_ + distinct[at], rows_ + distinct[at + rows_ahead], first_document + at);
  }

  /// Keeps each lane's running sum after each block.
  void weigh(const DenseCount* row, const DenseCount* later_row, std::size_t document) {
    const float* phi = ordered_phi_.data();
    const std::ptrdiff_t size = order_.size();
    auto* running = reinterpret_cast<Floats*>(sums_.data()) + document * order_.blocks;
    Floats sum{};
    for (std::ptrdiff_t block = 0; block < size; block += DenseOrder::block) {
      __builtin_prefetch(later_row + block);
      __builtin_prefetch(later_row + block + DenseOrder::block / 2);
      const auto of_pair = [&](int pair) {
        const std::ptrdiff_t at = block + 2 * lanes * pair;
        const auto counts = load<Unsigned>(row + at);
        return counts_of(counts, 0) * load<Floats>(phi + at) +
               counts_of(counts, 1) * load<Floats>(phi + at + lanes);
      };
      *running++ = sum += (of_pair(0) + of_pair(1)) + (of_pair(2) + of_pair(3));
    }
  }

  template <class Step>
  void for_each_vector(Step step) {
    for (int first = 0, end = tokens_; first < end; first += lanes) step(first);
  }

  /// Lanes past the last token work on what earlier chunks left there.
  void finish_chunk(int next_token) {
    Topic* topics = in_.topics + first_token_;
    std::copy_n(topics, tokens_, old_.numbers);
    std::copy_n(in_.documents.data() + first_token_, tokens_, row_.numbers);
    for_each_vector([&](int first) { place_old_topics(first); });
    for_each_vector([&](int first) { weigh_old_topics(first); });
    for_each_vector([&](int first) { sum_lanes(first); });
    for_each_vector([&](int first) { choose_buckets(first); });
    for_each_vector([&](int first) { choose_lanes(first); });
    for (int blocks = order_.blocks; blocks > 1; blocks -= blocks / 2)
      for_each_vector([&](int first) { pass_blocks(first, blocks / 2); });
    for_each_vector([&](int first) { place_runs(first); });
    TokenSet in_word = 0;
    TokenSet in_smooth = 0;
    TokenSet unsure = 0;
    for_each_vector([&](int first) {
      const Ints falls = search_runs(first) & (lane_numbers < tokens_ - first);
      const auto bits = static_cast<TokenSet>(sum_of(falls << lane_numbers));
      in_word |= (bits / falls_in_word & 0xffU) << first;
      in_smooth |= (bits / falls_in_smooth & 0xffU) << first;
      unsure |= (bits / falls_in_document & 0xffU) << first;
    });
    std::copy_n(new_.numbers, tokens_, topics);
    for_each_in(in_word, [&](int at) { unsure |= TokenSet{!search_word(at, topics[at])} << at; });
    for_each_in(in_smooth,
                [&](int at) { unsure |= TokenSet{!search_smooth(at, topics[at])} << at; });
    for_each_in(unsure, [&](int at) { topics[at] = static_cast<Topic>(draw_exactly(at)); });
    first_token_ = next_token;
    tokens_ = 0;
    documents_ = 0;
    words_in_chunk_ = 1;
  }

  /// Where a run's first pair of counts is, in the rows.
  Unsigned place_of_run(int first, Unsigned lane, Unsigned block) {
    return row_.from(first) + block * DenseOrder::block + 2 * lane;
  }

  void place_old_topics(int first) {
    const auto blocks = static_cast<std::uint32_t>(order_.blocks);
    const Unsigned old = old_.from(first);
    const Unsigned run = old / DenseOrder::run;
    const Unsigned lane = lane_.from(first) = run * (0x10000U / blocks + 1) >> 16U;  // Divides.
    count_place_.from(first) = place_of_run(first, lane, run - lane * blocks) + (old & 6U) * lanes;
    word_place_.from(first) = word_.from(first) + old;
    sum_place_.from(first) = document_.from(first) * (blocks * lanes);
  }

  void weigh_old_topics(int first) {
    const auto [per_count, base, alpha, per_count_of_stay] =
        gather_four([&](int lane) { return &topics_[old_[first + lane]]; });
    const auto pairs =
        gather<Unsigned>([&](int lane) { return rows_ + count_place_[first + lane]; });
    const Floats in_document = counts_of(pairs >> (old_.from(first) % 2 * 16), 0);
    const auto in_word =
        gather<Floats>([&](int lane) { return &word_counts_[word_place_[first + lane]]; });
    own_document_.from(first) = in_document * (in_word * per_count + base);
    own_word_.from(first) = alpha * (in_word * per_count);
    own_smooth_.from(first) = alpha * base;
    stay_.from(first) =
        (in_document - 1 + alpha) * (in_word - own_count_ + beta_) * per_count_of_stay;
  }

  void sum_lanes(int first) {
    const float* last_block = &sums_[(order_.blocks - 1UL) * lanes];
    const std::array<Floats, lanes> of_lanes =
        gather_eight([&](int lane) { return last_block + sum_place_[first + lane]; });
    const Ints own_lane = Ints(lane_.from(first));
    const Floats own = own_document_.from(first);
    Floats sum{};
    for (int lane = 0; lane < lanes; ++lane)
      lane_ends_[lane].from(first) = sum += of_lanes[lane] - zero_unless(own_lane == lane, own);
  }

  /// As Draw does. Only a search settles a move, so the bucket may be wrong for a point at its end.
  void choose_buckets(int first) {
    const Floats stay = stay_.from(first);
    const Floats word_total = word_total_.from(first);
    const Floats document = lane_ends_[lanes - 1].from(first);
    const Floats word = word_total - own_word_.from(first);
    const Floats smooth = smooth_total_ - own_smooth_.from(first);
    const Floats total = stay + word + smooth + document;
    const Floats all = stay + own_document_.from(first) + word_total + smooth_total_ + document;
    const Unsigned random = random_.from(first);
    const Floats point = to_floats(random >> 1U) * 0x1p-31F * total - stay;
    const Floats margin = all * max_error_ + max_truncation;
    const Ints is_in_document = point < document;
    const Ints is_in_word = point < document + word;
    const Ints beyond = is_in_word ? Ints{} + falls_in_word : Ints{} + falls_in_smooth;
    fall_.from(first) =
        Unsigned((is_in_document ? Ints{} + falls_in_document : beyond) & (point >= -margin));

    // The later buckets have many edges and little weight. From the far end, errors are as small.
    const Floats rest = to_floats(~random >> 1U) * 0x1p-31F;
    const Floats later_point = smooth + zero_unless(is_in_word, word) - rest * total;
    const Floats later_margin =
        (rest * all + smooth_total_ + zero_unless(is_in_word, word_total)) * max_error_ +
        (all * 0x1p-30F + max_truncation);
    point_.from(first) = is_in_document ? point : later_point;
    margin_.from(first) = is_in_document ? margin : later_margin;
  }

  void choose_lanes(int first) {
    const Floats point = point_.from(first);
    Unsigned lane{};
    Floats before{};
    for (int earlier = 0; earlier < lanes - 1; ++earlier) {
      const Floats end = lane_ends_[earlier].from(first);
      lane -= Unsigned(end <= point);
      before = end <= point ? end : before;
    }
    lane_.from(first) = lane;
    block_.from(first) = Unsigned{};
    sum_place_.from(first) += lane;
    point_in_lane_.from(first) = point_in_run_.from(first) = point - before;
  }

  /// One step of a binary search along each token's lane.
  void pass_blocks(int first, std::uint32_t count) {
    const float* probed = &sums_[(count - 1UL) * lanes];
    const auto end = gather<Floats>([&](int lane) { return probed + sum_place_[first + lane]; });
    const Unsigned own_block = old_.from(first) / DenseOrder::run -
                               lane_.from(first) * static_cast<std::uint32_t>(order_.blocks);
    const Floats rest =
        point_in_lane_.from(first) +
        zero_unless(own_block < block_.from(first) + count, own_document_.from(first)) - end;
    const Unsigned passed = Unsigned(rest >= 0) & count;
    block_.from(first) += passed;
    sum_place_.from(first) += passed * lanes;
    point_in_run_.from(first) = rest >= 0 ? rest : point_in_run_.from(first);
  }

  void place_runs(int first) {
    const Unsigned lane = lane_.from(first);
    const Unsigned block = block_.from(first);
    new_.from(first) = (lane * static_cast<std::uint32_t>(order_.blocks) + block) * DenseOrder::run;
    count_place_.from(first) = place_of_run(first, lane, block);
    word_place_.from(first) = word_.from(first) + new_.from(first);
  }

  /// Returns the falls of those that it has not settled.
  Ints search_runs(int first) {
    const std::array<Floats, lanes> phi =
        gather_eight([&](int lane) { return &phi_[word_place_[first + lane]]; });
    const Ints own = Ints(old_.from(first) - new_.from(first));
    const Floats low = point_in_run_.from(first) - margin_.from(first);
    const Floats high = point_in_run_.from(first) + margin_.from(first);
    Floats end{};
    Ints below_low{};
    Ints below_high{};
    for (int pair = 0; pair < DenseOrder::run / 2; ++pair) {
      const auto counts = gather<Unsigned>(
          [&](int lane) { return rows_ + count_place_[first + lane] + 2 * lanes * pair; });
      for (const int at : {2 * pair, 2 * pair + 1}) {
        end += zero_unless(own != at, counts_of(counts, at % 2)) * phi[at];
        below_low -= end <= low;
        below_high -= end <= high;
      }
    }
    const Ints fall = Ints(fall_.from(first));
    const Ints is_settled =
        (fall == falls_in_document) & (low >= 0) & (below_low == below_high) & (end > high);
    new_.from(first) = is_settled ? new_.from(first) + Unsigned(below_low) : old_.from(first);
    return fall & ~is_settled;
  }

  const WordBucket& word_of(int at) { return words_[word_[at] / order_.size()]; }

  /// Finds the token's point among `length` running sums, and says whether the place is certain.
  template <class SumAt>
  bool search(int at, int length, int& place, SumAt sum_at) {
    const auto low = static_cast<Weight>(point_[at] - margin_[at]);
    place = first_above(low, length, sum_at);
    return (low > 0) & (sum_at(place) > static_cast<Weight>(point_[at] + margin_[at]));
  }

  bool search_word(int at, Topic& topic) {
    const WordBucket word = word_of(at);
    const auto old = static_cast<int>(old_[at]);
    const auto own = static_cast<Weight>(own_word_[at]);
    int place = 0;
    const bool is_sure = search(at, word.cells.size(), place,
                                [&](int cell) { return word.sum_without(cell, old, own); });
    topic = static_cast<Topic>(topic_of(word.cells[place]));
    return is_sure;
  }

  bool search_smooth(int at, Topic& topic) {
    const auto old = static_cast<int>(old_[at]);
    const auto own = static_cast<Weight>(own_smooth_[at]);
    int place = 0;
    const bool is_sure = search(at, in_.topic_count(), place,
                                [&](int other) { return in_.smooth_without(other, old, own); });
    topic = static_cast<Topic>(place);
    return is_sure;
  }

  int draw_exactly(int at) {
    const DenseCount* row = rows_ + row_[at];
    const auto old = static_cast<int>(old_[at]);
    const WordBucket& word = word_of(at);
    const TopicWeights* weights = in_.weights.data();
    const std::uint16_t* places = places_.data();
    const int topics = in_.topic_count();
    if (exact_phi_.empty()) {
      for (int topic = 0; topic < topics; ++topic) exact_phi_.push_back(weights[topic].base);
      exact_sums_.resize(topics + 1UL);
    }
    Weight* phi = exact_phi_.data();
    Weight* sums = exact_sums_.data();
    std::int64_t in_word = 0;
    for (const WordCell cell : word.cells) {
      phi[topic_of(cell)] = weights[topic_of(cell)].phi(count_of(cell));
      in_word = topic_of(cell) == old ? count_of(cell) : in_word;
    }
    Weight total = 0;
    for (int topic = 0; topic < topics; ++topic)
      sums[topic + 1] = total += row[places[topic]] * phi[topic];
    for (const WordCell cell : word.cells) phi[topic_of(cell)] = weights[topic_of(cell)].base;

    const Draw draw(random_[at], {total, word.total(), in_.smooth_total()}, weights + old,
                    row[places[old]], in_word, in_.own_count);
    if (draw.stays()) return old;
    if (!draw.is_in_document()) return in_.find_beyond_document(draw, word, old);
    return first_above(past_own(draw.in_document(), sums[old], draw.own.document), topics,
                       [&](int topic) { return sums[topic + 1]; });
  }

  /// Each leaves room for a bit of each lane. A token that stays has none of them.
  static constexpr int falls_in_document = 1;
  static constexpr int falls_in_word = 1 << lanes;
  static constexpr int falls_in_smooth = 1 << 2 * lanes;
  /// What the whole numbers lose in being made whole.
  static constexpr float max_truncation = 8;

  const SampleOperands in_;
  const DenseCount* const rows_;
  const DenseOrder order_;
  const std::vector<std::uint16_t> places_;
  const float beta_ = static_cast<float>(in_.weights[0].beta);
  const float own_count_ = static_cast<float>(in_.own_count);
  const float smooth_total_ = static_cast<float>(in_.smooth_total());
  /// Each rounding adds at most 2^-24 of all weights together. A running sum of a document has one
  /// for each block, 8 before those and 8 after, and 5 in its old topic. It counts twice, in the
  /// point and in an edge, and the steps between the two have under 14.
  const float max_error_ = static_cast<float>(2 * (order_.blocks + 21) + 14) * 0x1p-24F;
  std::vector<RoughTopic> topics_;
  std::vector<Weight> exact_phi_;
  std::vector<Weight> exact_sums_;

  /// Of the latest word. It has a vector for the first counts of a row's pairs, and one for the
  /// second.
  AlignedFloats ordered_phi_;
  /// These three are rings of the chunk's words, with the latest at `slot_`.
  AlignedFloats phi_;
  AlignedFloats word_counts_;
  std::array<WordBucket, max_words_in_chunk> words_;
  int slot_ = 0;
  int words_in_chunk_ = 0;

  AlignedFloats sums_;  // For each document of each of the chunk's words.
  std::uint32_t documents_ = 0;

  int first_token_ = 0;
  int tokens_ = 0;
  TokenNumbers document_, row_, word_, random_, old_, new_, fall_;
  /// The lane is first the old topic's, and then the point's.
  TokenNumbers lane_, block_;
  /// What the next step reads, in the rows, the word's tables and the sums.
  TokenNumbers count_place_, word_place_, sum_place_;
  TokenFloats word_total_, stay_, own_document_, own_word_, own_smooth_;
  /// These leave out the old topic. The first point is in its bucket.
  TokenFloats lane_ends_[lanes], point_, point_in_lane_, point_in_run_, margin_;
};

CONVOY_CLONED void sample_densely(const SampleOperands& in, const DenseCount* rows) {
  DenseSampler(in, rows).sample();
}

}  // namespace

void SampleDense::cpu(Read<Segment> segments, Read<std::uint32_t> documents,
                      Read<DenseCount> document_rows, Read<WordCell> word_rows,
                      Read<Weight> word_sums, Read<TopicWeights> weights, Read<Clock> clock,
                      Disjoint<Topic> topics, Sampling sampling) {
  sample_densely({segments, documents, word_rows.data(), word_sums.data(), weights, clock[0],
                  topics.data(), sampling.own_count},
                 document_rows.data());
}

}  // namespace convoy::lda
