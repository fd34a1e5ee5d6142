// A warp takes 32 tokens, and each lane decides for one.
//
// The whole numbers of draw.hpp define a draw. Where its word's φ is in shared memory, a token's
// document is first weighed in single precision, with a bound on the error. About one draw in a
// thousand falls too near an edge for that to settle it, and is made again with whole numbers.
#pragma once

#include "convoy/block_reduce.hpp"
#include "convoy/block_scan.hpp"
#include "lda/draw.hpp"
#include "lda/rough_document.cuh"
#include "lda/sample_kinds.hpp"

namespace convoy::lda {

struct WordRow {
  View<const WordCell> cells;
  const Weight* sums;
  View<const TopicWeights> weights;

  CONVOY_DEVICE std::int64_t count_at(int at, int end, int topic) const {
    return at < end && topic_of(cells[at]) == topic ? count_of(cells[at]) : 0;
  }
  CONVOY_DEVICE std::int64_t count_between(int first, int end, int topic) const {
    return count_at(first + find_topic(cells.data() + first, end - first, topic), end, topic);
  }
};

enum class Fall : std::uint8_t { on_topic, in_document, unsure };

struct Outcome {
  Fall fall;
  int topic = 0;
  WeightRange point = {};  // Among the document's other topics.
};

struct SegmentTokens {
  const Segment* segment;
  WordRow word;
  View<const std::uint32_t> documents;
  View<const DocumentCell> document_rows;
  View<Topic> topics;
  const Clock* clock;
  int own_count;

  CONVOY_DEVICE TokenDocument document_of(int token) const {
    const auto start = static_cast<int>(documents[token]);
    return {start, static_cast<int>(document_rows[start]), topics[token]};
  }

  CONVOY_DEVICE std::uint32_t random_of(int token) const {
    const std::int64_t occurrence = segment->occurrence + (token - segment->first_token);
    const philox4x32_ctr_t random = random_words(*clock, segment->word_id, occurrence >> 2);
    const bool is_odd = (occurrence & 1) != 0;
    return (occurrence & 2) == 0 ? (is_odd ? random.v[1] : random.v[0])
                                 : (is_odd ? random.v[3] : random.v[2]);
  }

  /// What holds for every weight of the document's `others` topics in the range. As that weight
  /// grows, the point in the document never falls, and those in the later buckets never rise.
  CONVOY_DEVICE Outcome decide(int token, int old, int in_document, WeightRange others) const {
    const int length = word.cells.size();
    const int topic_count = word.weights.size() - 1;
    const int own_cell = find_topic(word.cells.data(), length, old);
    const std::int64_t in_word = word.count_at(own_cell, length, old);
    const TopicWeights* own = &word.weights[old];
    const std::uint32_t random = random_of(token);
    const auto draw_with = [&](Weight document) {
      const Masses all{document + in_document * own->phi(in_word),
                       length > 0 ? word.sums[length - 1] : 0,
                       word.weights[topic_count].smooth_before};
      return Draw(random, all, own, in_document, in_word, own_count);
    };
    const Draw light = draw_with(others.min);
    const Draw heavy = draw_with(others.max);
    if (heavy.stays()) return {Fall::on_topic, old};
    if (light.stays()) return {Fall::unsure};
    if (light.is_in_document())
      return {Fall::in_document, old, {light.in_document(), heavy.in_document()}};
    const bool is_in_word = light.is_in_word();
    if (heavy.is_in_document() || heavy.is_in_word() != is_in_word) return {Fall::unsure};

    const auto sum_at = [&](int at) {
      return *(is_in_word ? &word.sums[at] : &word.weights[at + 1].smooth_before);
    };
    const int own_place = is_in_word ? own_cell : old;
    const Weight before_own = own_place > 0 ? sum_at(own_place - 1) : 0;
    const auto point_of = [&](const Draw& draw) {
      return is_in_word ? past_own(draw.in_word(), before_own, draw.own.word)
                        : past_own(draw.in_smooth(), before_own, draw.own.smooth);
    };
    const Weight point = point_of(heavy);
    const int place = partition_point((is_in_word ? length : topic_count) - 1,
                                      [&](int at) { return sum_at(at) <= point; });
    if (sum_at(place) <= point_of(light)) return {Fall::unsure};
    return {Fall::on_topic, is_in_word ? topic_of(word.cells[place]) : place};
  }

  CONVOY_DEVICE void assign(int token, int topic) const {
    topics[token] = static_cast<Topic>(topic);
  }
};

/// Returns whether this lane's token, if it has one, is still to be drawn.
CONVOY_DEVICE inline bool draw_roughly(Block block, const SegmentTokens& tokens, int token,
                                       bool has_token, const float* phi, PartSums* of_lanes) {
  const TokenDocument document = has_token ? tokens.document_of(token) : TokenDocument{};
  const RoughDocument rough(block, tokens.document_rows.data(), document, phi, of_lanes);
  if (!has_token) return false;
  const Outcome outcome = tokens.decide(token, document.old, rough.own_count(), rough.others());
  if (outcome.fall == Fall::unsure) return true;
  const int topic = outcome.fall == Fall::in_document ? rough.find(outcome.point) : outcome.topic;
  if (topic >= 0) tokens.assign(token, topic);
  return topic < 0;
}

template <class Phi>
CONVOY_DEVICE int find_in_document(Block block, const DocumentCell* cells, TokenDocument document,
                                   Weight point, Phi phi) {
  for (int first = 0; first < document.length; first += Block::warp_size) {
    const int at = first + block.lane();
    const DocumentCell cell = at < document.length ? cells[at] : 0;
    const Weight sum =
        block.scan_warp(topic_of(cell) == document.old ? 0 : phi(topic_of(cell)) * count_of(cell));
    if (const std::uint32_t above = block.ballot(sum > point); above != 0)
      return topic_of(block.shuffle(cell, hardware::lowest_bit(above)));
    point -= block.shuffle(sum, Block::warp_size - 1);
  }
  block.fail(1);  // The sums are exact, so only damaged counts can lead here.
  return document.old;
}

/// The whole warp weighs and searches the documents, one after another.
template <class Phi>
CONVOY_DEVICE void draw_exactly(Block block, const SegmentTokens& tokens, int token, bool has_token,
                                Phi phi) {
  using hardware::lowest_bit;
  const auto add = [](auto a, auto b) { return a + b; };
  const TokenDocument own = has_token ? tokens.document_of(token) : TokenDocument{};
  Weight others = 0;
  int own_count = 0;
  for (std::uint32_t left = block.ballot(has_token); left != 0; left &= left - 1) {
    const TokenDocument theirs = block.shuffle(own, lowest_bit(left));
    Weight sum = 0;
    int count = 0;
    for (int at = block.lane(); at < theirs.length; at += Block::warp_size) {
      const DocumentCell cell = tokens.document_rows[theirs.start + 1 + at];
      if (topic_of(cell) == theirs.old) {
        count += static_cast<int>(count_of(cell));
      } else {
        sum += phi(topic_of(cell)) * count_of(cell);
      }
    }
    sum = block.reduce_warp(sum, add);
    count = block.reduce_warp(count, add);
    if (block.lane() != lowest_bit(left)) continue;
    others = sum;
    own_count = count;
  }

  Outcome outcome{Fall::on_topic};
  if (has_token) outcome = tokens.decide(token, own.old, own_count, {others, others});
  for (std::uint32_t left = block.ballot(outcome.fall == Fall::in_document); left != 0;
       left &= left - 1) {
    const TokenDocument theirs = block.shuffle(own, lowest_bit(left));
    const int topic = find_in_document(block, &tokens.document_rows[theirs.start + 1], theirs,
                                       block.shuffle(outcome.point.min, lowest_bit(left)), phi);
    if (block.lane() == lowest_bit(left)) outcome.topic = topic;
  }
  if (has_token) tokens.assign(token, outcome.topic);
}

template <int Threads, int TopicsInTable>
struct SamplerMemory {
  float phi[TopicsInTable];
  PartSums parts[Threads];
};

template <int Threads, int TopicsInTable>
CONVOY_DEVICE void SparseSampler<Threads, TopicsInTable>::cuda(
    Block block, Read<Segment> segments, Read<std::uint32_t> documents,
    Read<DocumentCell> document_rows, Read<WordCell> word_rows, Read<Weight> word_sums,
    Read<TopicWeights> weights, Read<float> rough_weights, Read<Clock> clock,
    Disjoint<Topic> topics, Sampling sampling) {
  using Memory = SamplerMemory<Threads, TopicsInTable>;
  static_assert(sizeof(Memory) <= shared_bytes);
  const bool is_long = block.index() < sampling.long_segments;
  const int index = is_long ? block.index()
                            : sampling.long_segments +
                                  (block.index() - sampling.long_segments) * warps + block.warp();
  if (index >= segments.size()) return;
  const Segment& segment = segments[index];
  const RowPlace place = place_of(word_rows.data(), segment.word);
  const WordRow word{word_rows.part(place.start, 0, place.length, 1),
                     word_sums.data() + place.start, weights};
  const SegmentTokens tokens{&segment, word,         documents,         document_rows,
                             topics,   clock.data(), sampling.own_count};

  const int topic_count = weights.size() - 1;
  const bool has_table = is_long && topic_count <= TopicsInTable;
  const bool has_index = is_long && !has_table;
  Memory& memory = block.shared<Memory>();
  // The first cell of every so many topics.
  constexpr int step = 65536 / TopicsInTable + 1;
  auto& firsts = block.shared<int[TopicsInTable + 2]>();
  if (has_table) {
    for (int topic = block.thread(); topic < topic_count; topic += Threads)
      memory.phi[topic] = rough_weights[topic];
    block.sync();
    for (int at = block.thread(); at < place.length; at += Threads) {
      const int topic = topic_of(word.cells[at]);
      memory.phi[topic] +=
          static_cast<float>(count_of(word.cells[at])) * rough_weights[topic_count + topic];
    }
  } else if (has_index) {
    for (const int at : block.split((topic_count - 1) / step + 2))
      firsts[at] = find_topic(word.cells.data(), place.length, step * at);
  }
  if (is_long) block.sync();

  const int share = is_long ? (segment.tokens + warps - 1) / warps : segment.tokens;
  const int last_end = segment.first_token + segment.tokens;
  const int begin = segment.first_token + (is_long ? block.warp() * share : 0);
  const int end = begin + share < last_end ? begin + share : last_end;
  for (int first = begin; first < end; first += Block::warp_size) {
    const int token = first + block.lane();
    bool is_open = token < end;
    if (has_table)
      is_open = draw_roughly(block, tokens, token, is_open, memory.phi,
                             memory.parts + block.warp() * Block::warp_size);
    if (block.ballot(is_open) == 0) continue;
    draw_exactly(block, tokens, token, is_open, [&](int topic) {
      return weights[topic].phi(
          word.count_between(has_index ? firsts[topic / step] : 0,
                             has_index ? firsts[topic / step + 1] : place.length, topic));
    });
  }
}

CONVOY_DEVICE void WeighTopics::cuda(Block block, Read<std::int64_t> totals, Read<double> alpha,
                                     Write<TopicWeights> weights, Write<float> rough_weights,
                                     Read<Priors> priors) {
  auto& scan = block.shared<BlockScan<Weight, threads>>();
  static_assert(sizeof scan <= shared_bytes);
  Weight carried = 0;
  for (int first = 0; first <= totals.size(); first += threads) {
    const int topic = first + block.thread();
    TopicWeights own =
        topic < totals.size() ? weigh(totals[topic], alpha[topic], priors[0]) : TopicWeights{};
    const auto [before, total] = scan.sum(block, own.smooth_before);
    own.smooth_before = carried + before;
    carried += total;
    if (topic <= totals.size()) weights[topic] = own;
    if (topic < totals.size()) round(own, topic, rough_weights);
  }
}

CONVOY_DEVICE void WeighWords::cuda(Block block, Read<WordCell> rows, Read<TopicWeights> weights,
                                    Write<Weight> sums, int words) {
  const int word = block.index() * block.warps() + block.warp();
  if (word >= words) return;
  const RowPlace place = place_of(rows.data(), word);
  const int end = place.start + place.length;
  RunningSum<Weight> running{Warp(block)};
  for (int first = place.start; first < end; first += Block::warp_size) {
    const int at = first + block.lane();
    const Weight own =
        at < end ? weights[topic_of(rows[at])].prior_times_count(count_of(rows[at])) : 0;
    const Weight before = running.add(own);
    if (at < end) sums[at] = before + own;
  }
}

}  // namespace convoy::lda
