// The counts and weights that the samplers read.
//
// Every weight is a whole number, so sums are exact, and a core and a GPU draw the same topic
// whatever the order in which they add.
#pragma once

#include <cstdint>

#include "convoy/search.hpp"
#include "convoy/view.hpp"

namespace convoy::lda {

using Topic = std::uint16_t;
using Weight = std::int64_t;

/// A count times 2^16, plus a topic. Rows of cells are sorted by topic, and hold no zeros.
using WordCell = std::int64_t;
/// Likewise, but a count above `fullest_cell` takes several cells. A row starts with its length.
using DocumentCell = std::uint32_t;
inline constexpr std::uint32_t fullest_cell = 0xffff;
/// A document's row takes whole vectors of 16 bytes, and zeros fill its last one.
inline constexpr int cells_in_vector = 4;

/// The room for a row of that many cells.
CONVOY_HOST_DEVICE std::uint32_t room_for_row(std::uint32_t cells) {
  return (cells / cells_in_vector + 1) * cells_in_vector;
}
CONVOY_HOST_DEVICE void finish_row(DocumentCell* row, std::uint32_t cells) {
  row[0] = cells;
  for (std::uint32_t at = cells + 1; at < room_for_row(cells); ++at) row[at] = 0;
}

template <class Cell>
CONVOY_HOST_DEVICE int topic_of(Cell cell) {
  return static_cast<Topic>(cell);
}
template <class Cell>
CONVOY_HOST_DEVICE Cell count_of(Cell cell) {
  return cell >> 16;
}
template <class Cell>
CONVOY_HOST_DEVICE Cell cell_of(int topic, Cell count) {
  return count * 65536 + topic;
}

/// For the dense sampler, whose documents are short enough.
using DenseCount = std::uint16_t;

/// A piece of word rows starts with one of these for each word.
struct RowPlace {
  std::int32_t start;
  std::int32_t length;
};

CONVOY_HOST_DEVICE RowPlace place_of(const WordCell* rows, int word) {
  return {static_cast<std::int32_t>(rows[word] >> 32), static_cast<std::int32_t>(rows[word])};
}
CONVOY_HOST_DEVICE WordCell header_of(RowPlace place) {
  return WordCell{place.start} << 32 | place.length;
}

/// For costs. A row has room for a cell for each of its tokens or topics, and fills about half.
inline double likely_cells(double room) { return room / 2; }

/// The first cell whose topic is not below `topic`.
template <class Cell>
CONVOY_HOST_DEVICE int find_topic(const Cell* cells, int length, int topic) {
  return partition_point(length, [&](int at) { return topic_of(cells[at]) < topic; });
}

/// A word with count c in this topic has the weight φ = c·per_count + base. After the last topic
/// comes one more, for its `smooth_before`.
struct TopicWeights {
  Weight per_count;
  Weight base;
  Weight smooth_before;  // The sum of α·base over earlier topics.
  double alpha;
  double beta;
  double per_count_of_stay;  // Without the token's own count.

  CONVOY_HOST_DEVICE Weight phi(std::int64_t count) const { return count * per_count + base; }
  CONVOY_HOST_DEVICE Weight prior_times_count(std::int64_t count) const {
    return static_cast<Weight>(alpha * static_cast<double>(count * per_count));
  }
};

struct Priors {
  double beta;
  double all_betas;  // V·β
  double scale;      // The weight of a probability of 1.
  /// 1 in training, where a token is among the word counts; 0 where the model is fixed.
  std::int32_t own_count;
  float stay = 1;  // A factor on the weight of a token's old topic.

  bool operator==(const Priors&) const = default;
};

/// Some tokens of one word, in the order of their documents.
struct Segment {
  std::int32_t word;  // Within its group.
  std::int32_t first_token;
  std::int32_t tokens;
  std::int32_t word_id;
  std::int64_t occurrence;  // The word's earlier tokens in the whole corpus.
};

struct Clock {
  std::uint64_t seed;
  std::uint32_t sweep;
};

}  // namespace convoy::lda
