// The tasks that weigh the counts and redraw the tokens' topics.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "convoy/block.hpp"
#include "lda/tables.hpp"

namespace convoy::lda {

struct WeighTopics {
  static constexpr const char* name = "lda_weigh_topics";
  static constexpr int threads = 1024;
  static constexpr std::size_t shared_bytes = 512;  // For a BlockScan.

  /// All but `smooth_before`, in whose place stands the topic's own term.
  CONVOY_HOST_DEVICE static TopicWeights weigh(std::int64_t total, double alpha,
                                               const Priors& priors) {
    const double per_count = priors.scale / (static_cast<double>(total) + priors.all_betas);
    const auto at_least_one = [](double weight) {
      return weight < 1 ? 1 : static_cast<Weight>(weight);
    };
    const Weight base = at_least_one(priors.beta * per_count);
    const std::int64_t others = total > 0 ? total - priors.own_count : 0;
    return {total > 0 ? static_cast<Weight>(per_count) : 0,
            base,
            at_least_one(alpha * static_cast<double>(base)),
            alpha,
            priors.beta,
            priors.stay * priors.scale / (static_cast<double>(others) + priors.all_betas)};
  }

  /// The rough weights are each topic's `base` and then each one's `per_count`.
  CONVOY_HOST_DEVICE static void round(const TopicWeights& own, int topic, View<float> rough) {
    rough[topic] = static_cast<float>(own.base);
    rough[rough.size() / 2 + topic] = static_cast<float>(own.per_count);
  }

  static CudaCost cuda_cost(Read<std::int64_t> totals, Read<double>, Write<TopicWeights>,
                            Write<float>, Read<Priors>) {
    return {50.0 * totals.size(), 64.0 * totals.size()};
  }
  static void cpu(Read<std::int64_t> totals, Read<double> alpha, Write<TopicWeights> weights,
                  Write<float> rough_weights, Read<Priors> priors);
  CONVOY_DEVICE static void cuda(Block block, Read<std::int64_t> totals, Read<double> alpha,
                                 Write<TopicWeights> weights, Write<float> rough_weights,
                                 Read<Priors> priors);
};

/// For each cell of some words' rows, the running sum of the word's bucket up to and with it.
struct WeighWords {
  static constexpr const char* name = "lda_weigh_words";
  static constexpr int max_registers = 64;

  static int blocks(Read<WordCell>, Read<TopicWeights>, Write<Weight>, int words) {
    return (words + 3) / 4;
  }
  static Cost cost(Read<WordCell> rows, Read<TopicWeights>, Write<Weight>, int) {
    return {0, 8.0 * rows.size()};
  }
  static CudaCost cuda_cost(Read<WordCell> rows, Read<TopicWeights>, Write<Weight>, int) {
    return {10 * likely_cells(rows.size()), 16 * likely_cells(rows.size())};
  }
  static void cpu(Read<WordCell> rows, Read<TopicWeights> weights, Write<Weight> sums, int words);
  CONVOY_DEVICE static void cuda(Block block, Read<WordCell> rows, Read<TopicWeights> weights,
                                 Write<Weight> sums, int words);
};

struct Sampling {
  std::int32_t own_count;  // As in Priors.
  /// The first so many segments are long, and get a thread block each. The others get a warp.
  std::int32_t long_segments;
  std::int32_t tokens;
  float topics_per_document;  // An estimate, for the cost.
};

/// Redraws some words' tokens in a batch of documents. `documents` has, for each token, where its
/// document's row starts.
struct SparseSampling {
  static double flops_per_token(float topics_per_document) {
    return 700 + 20.0 * topics_per_document;
  }
  static Cost cost(Read<Segment>, Read<std::uint32_t>, Read<DocumentCell>, Read<WordCell>,
                   Read<Weight>, Read<TopicWeights>, Read<float>, Read<Clock>, Disjoint<Topic>,
                   Sampling sampling) {
    return {flops_per_token(sampling.topics_per_document) * sampling.tokens, 0};
  }
  static void cpu(Read<Segment> segments, Read<std::uint32_t> documents,
                  Read<DocumentCell> document_rows, Read<WordCell> word_rows,
                  Read<Weight> word_sums, Read<TopicWeights> weights, Read<float> rough_weights,
                  Read<Clock> clock, Disjoint<Topic> topics, Sampling sampling);
};

/// A long segment's φ is in shared memory up to so many topics; beyond them, an index of its row.
template <int Threads, int TopicsInTable>
struct SparseSampler : SparseSampling {
  static constexpr int threads = Threads;
  static constexpr int warps = Threads / Block::warp_size;
  static constexpr int max_registers = 80;
  static constexpr int topics_in_table = TopicsInTable;
  static constexpr std::size_t shared_bytes = (TopicsInTable + 8 * Threads) * sizeof(float);

  static int blocks(Read<Segment> segments, Read<std::uint32_t>, Read<DocumentCell>, Read<WordCell>,
                    Read<Weight>, Read<TopicWeights>, Read<float>, Read<Clock>, Disjoint<Topic>,
                    Sampling sampling) {
    return sampling.long_segments + (segments.size() - sampling.long_segments + warps - 1) / warps;
  }
  /// Nearly all bytes are of the documents' rows, since a task's tokens seldom share one.
  static CudaCost cuda_cost(Read<Segment> segments, Read<std::uint32_t>,
                            Read<DocumentCell> document_rows, Read<WordCell> word_rows,
                            Read<Weight>, Read<TopicWeights> weights, Read<float>, Read<Clock>,
                            Disjoint<Topic>, Sampling sampling) {
    const int topics = weights.size() - 1;
    const double cells = static_cast<double>(sampling.topics_per_document) * sampling.tokens;
    const double word_room = std::min<double>(word_rows.size(), 1.0 * segments.size() * topics);
    const double table = sampling.long_segments > 0 && topics <= TopicsInTable ? topics : 0;
    return {200.0 * sampling.tokens + 3 * cells,
            4 * std::min<double>(cells, document_rows.size()) + 12.0 * sampling.tokens +
                16 * likely_cells(word_room) + 32.0 * segments.size() + 4 * table};
  }
  CONVOY_DEVICE static void cuda(Block block, Read<Segment> segments, Read<std::uint32_t> documents,
                                 Read<DocumentCell> document_rows, Read<WordCell> word_rows,
                                 Read<Weight> word_sums, Read<TopicWeights> weights,
                                 Read<float> rough_weights, Read<Clock> clock,
                                 Disjoint<Topic> topics, Sampling sampling);
};

/// Most words have few tokens, so blocks are as small as their tables allow.
struct Sample : SparseSampler<128, 2048> {
  static constexpr const char* name = "lda_sample";
};
struct SampleManyTopics : SparseSampler<256, 10240> {
  static constexpr const char* name = "lda_sample_many_topics";
};

/// A dense row's order, in which vectors add up *runs* of eight consecutive topics. Each of eight
/// lanes has consecutive runs, one in each block. A lane's counts come in pairs.
struct DenseOrder {
  static constexpr int lanes = 8;
  static constexpr int run = 8;
  static constexpr int block = lanes * run;
  int blocks;

  explicit DenseOrder(int topics) : blocks((topics + block - 1) / block) {}
  int size() const { return block * blocks; }
  /// For each topic, and for those that fill the last runs.
  std::vector<std::uint16_t> places() const {
    std::vector<std::uint16_t> all(size());
    auto next = all.begin();
    for (int lane = 0; lane < lanes; ++lane) {
      for (int first = 0; first < size(); first += block) {
        for (int at = 0; at < run; ++at)
          *next++ = static_cast<std::uint16_t>(first + (at / 2 * lanes + lane) * 2 + at % 2);
      }
    }
    return all;
  }
};

/// Draws the same topics as Sample, from dense rows. It is for cores.
struct SampleDense {
  static constexpr const char* name = "lda_sample_dense";
  static constexpr int max_topics = 2048;
  static constexpr int max_document_tokens = std::numeric_limits<DenseCount>::max();

  static double flops_per_token(int topics) { return 400 + 1.0 * topics; }
  static Cost cost(Read<Segment>, Read<std::uint32_t>, Read<DenseCount>, Read<WordCell>,
                   Read<Weight>, Read<TopicWeights> weights, Read<Clock>, Disjoint<Topic>,
                   Sampling sampling) {
    return {flops_per_token(weights.size()) * sampling.tokens, 0};
  }
  static void cpu(Read<Segment> segments, Read<std::uint32_t> documents,
                  Read<DenseCount> document_rows, Read<WordCell> word_rows, Read<Weight> word_sums,
                  Read<TopicWeights> weights, Read<Clock> clock, Disjoint<Topic> topics,
                  Sampling sampling);
};

}  // namespace convoy::lda
