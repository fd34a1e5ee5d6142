// A token's document bucket in single precision, with bounds on what whole numbers would give.
//
// A team of eight lanes weighs a row, 16 bytes to a lane, and keeps the sums of its eight parts.
// The token's own lane then searches one part. It also weighs a short row, by itself.
#pragma once

#include "convoy/block_reduce.hpp"
#include "convoy/hardware.hpp"
#include "lda/tables.hpp"

namespace convoy::lda {

/// Its length is 0 in a lane that has no token.
struct TokenDocument {
  int start = 0;
  int length = 0;
  int old = 0;  // The token's topic.

  CONVOY_DEVICE int vectors() const { return length > 0 ? length / cells_in_vector + 1 : 0; }
};

struct WeightRange {
  Weight min;
  Weight max;
};

struct alignas(16) PartSums {
  static constexpr int count = 8;
  float of[count];
};

class RoughDocument {
 public:
  /// The whole warp calls it. `phi` and `of_lanes` are in shared memory.
  CONVOY_DEVICE RoughDocument(Block block, const DocumentCell* rows, TokenDocument document,
                              const float* phi, PartSums* of_lanes)
      : rows_(rows), phi_(phi), document_(document), parts_(of_lanes + block.lane()) {
    const bool is_short = document.vectors() <= max_vectors_alone;
    const std::uint32_t long_rows = block.ballot(!is_short);
    block.sync_warp();
    for (int first = 0; first < Block::warp_size; first += teams) {
      if ((long_rows >> first) % (1U << teams) == 0) continue;
      const int owner = first + block.lane() / team_size;
      TokenDocument theirs = block.shuffle(document, owner);
      if ((long_rows >> owner & 1U) == 0) theirs.length = 0;
      int count = 0;
      of_lanes[owner].of[block.lane() % team_size] = weigh_in_team(block, theirs, count);
      count = reduce_lanes(block, count, [](int a, int b) { return a + b; }, 1, team_size);
      count = block.shuffle(count, block.lane() % teams * team_size);
      if (block.lane() / teams == first / teams) own_count_ = count;
    }
    block.sync_warp();
    if (is_short) {
      float sum = 0;
      for (int at = 0; at < document.vectors(); ++at)
        sum += weigh(load(document, at), document.old, own_count_);
      *parts_ = {{sum}};
    }
    const PartSums parts = *parts_;
    CONVOY_UNROLL
    for (const float part : parts.of) total_ += part;
  }

  /// Of the token's own topic.
  CONVOY_DEVICE int own_count() const { return own_count_; }
  /// The weight of all other topics.
  CONVOY_DEVICE WeightRange others() const {
    return {static_cast<Weight>(total_ - max_error()),
            static_cast<Weight>(total_ + max_error()) + 1};
  }

  /// The topic that has all the range, or -1 if that is not certain.
  CONVOY_DEVICE int find(WeightRange point) const {
    const float first = static_cast<float>(point.min) - max_error();
    const float last = static_cast<float>(point.max) + max_error();
    const PartSums parts = *parts_;
    const int vectors_in_part = team_size * steps_of(document_);
    int begin = 0;
    float before = 0;
    float running = 0;
    CONVOY_UNROLL
    for (const float part : parts.of) {
      running += part;
      begin += running <= first ? vectors_in_part : 0;
      before = running <= first ? running : before;
    }
    for (int at = begin; at < begin + vectors_in_part && at < document_.vectors(); ++at) {
      const Vector vector = load(document_, at);
      float within = 0;
      CONVOY_UNROLL
      for (const DocumentCell cell : vector.cells) {
        if (topic_of(cell) != document_.old) within += weight_of(cell);
        if (before + within > first) return before + within > last ? topic_of(cell) : -1;
      }
      before += within;
    }
    return -1;
  }

 private:
  static constexpr int team_size = PartSums::count;
  static constexpr int teams = Block::warp_size / team_size;
  static constexpr int max_vectors_alone = 4;
  static constexpr int loads_in_flight = 4;

  struct Vector {
    DocumentCell cells[cells_in_vector];
  };

  /// How many vectors of each part a lane takes.
  CONVOY_DEVICE static int steps_of(TokenDocument document) {
    constexpr int in_step = team_size * PartSums::count;
    return (document.vectors() + in_step - 1) / in_step;
  }

  /// No term is negative, so each rounding on the way to a sum adds at most 2^-24 of the total. A
  /// weight has 5, a vector 3, a part 3 + steps, the parts 7, a search 8·steps and its point 2.
  CONVOY_DEVICE float max_error() const {
    return static_cast<float>(24 + 9 * steps_of(document_)) * 0x1p-24F * total_;
  }

  /// The row's length reads as a cell with no tokens.
  CONVOY_DEVICE Vector load(TokenDocument document, int at) const {
    Vector vector;
    hardware::load_16_bytes(&vector, rows_ + document.start + cells_in_vector * at);
    if (at == 0) vector.cells[0] = 0;
    return vector;
  }

  CONVOY_DEVICE float weight_of(DocumentCell cell) const {
    return phi_[topic_of(cell)] * static_cast<float>(count_of(cell));
  }

  CONVOY_DEVICE float weigh(const Vector& vector, int old, int& own_count) const {
    float sum = 0;
    CONVOY_UNROLL
    for (const DocumentCell cell : vector.cells) {
      const float weight = weight_of(cell);
      sum += topic_of(cell) == old ? 0 : weight;
      own_count += topic_of(cell) == old ? static_cast<int>(count_of(cell)) : 0;
    }
    return sum;
  }

  /// Each lane gets the sum of the part that has its number in the team.
  CONVOY_DEVICE float weigh_in_team(Block block, TokenDocument document, int& own_count) const {
    const int member = block.lane() % team_size;
    const int steps = steps_of(document);
    const int vectors = document.vectors();
    float sums[PartSums::count] = {};
    for (int step = 0; step < steps; ++step) {
      const auto place_in = [&](int part) { return (part * steps + step) * team_size + member; };
      CONVOY_UNROLL
      for (int first = 0; first < PartSums::count; first += loads_in_flight) {
        if (place_in(first) >= vectors) break;
        Vector loaded[loads_in_flight] = {};
        CONVOY_UNROLL
        for (int at = 0; at < loads_in_flight; ++at) {
          if (place_in(first + at) < vectors) loaded[at] = load(document, place_in(first + at));
        }
        CONVOY_UNROLL
        for (int at = 0; at < loads_in_flight; ++at) {
          if (place_in(first + at) < vectors)
            sums[first + at] += weigh(loaded[at], document.old, own_count);
        }
      }
    }
    trade_half<4>(block, sums);
    trade_half<2>(block, sums);
    trade_half<1>(block, sums);
    return sums[0];
  }

  /// Two lanes that have sums of the same 2·Half parts end with half of those parts each.
  template <int Half>
  CONVOY_DEVICE static void trade_half(Block block, float (&sums)[PartSums::count]) {
    const bool keeps_upper = (block.lane() & Half) != 0;
    CONVOY_UNROLL
    for (int at = 0; at < Half; ++at) {
      const float lower = sums[at];
      const float upper = sums[at + Half];
      sums[at] = (keeps_upper ? upper : lower) +
                 block.shuffle(keeps_upper ? lower : upper, block.lane() ^ Half);
    }
  }

  const DocumentCell* rows_;
  const float* phi_;
  TokenDocument document_;
  PartSums* parts_;
  float total_ = 0;
  int own_count_ = 0;
};

}  // namespace convoy::lda
