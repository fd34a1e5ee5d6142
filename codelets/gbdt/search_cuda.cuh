// A thread block as the team of a FeatureSearch.
#pragma once

#include "convoy/block_scan.hpp"
#include "gbdt/search.hpp"

namespace convoy::gbdt {

struct BlockTeam {
  struct Scoring : Scorer {
    using Scorer::Scorer;
    CONVOY_DEVICE float operator()(const Sum* left) const { return by_lanes(left); }
  };

  Block block;

  CONVOY_DEVICE bool is_first() const { return block.thread() == 0; }
  CONVOY_DEVICE void sync() const { block.sync(); }
  CONVOY_DEVICE Block::Strided split(int count) const { return block.split(count); }

  CONVOY_DEVICE Scored best(SearchMemory& memory, Scored own) const {
    return memory.best.reduce(block, own, [](Scored a, Scored b) { return Scored::better(a, b); });
  }

  template <class IsFilled>
  CONVOY_DEVICE int list_filled(SearchMemory& memory, int bins, IsFilled is_filled) const {
    Compaction filled{Warp(block)};
    for (int first = 0; block.warp() == 0 && first < bins; first += Block::warp_size) {
      const int bin = first + block.lane();
      const bool has_rows = bin < bins && is_filled(bin);
      const int place = filled.add(has_rows);
      if (has_rows) memory.filled[place] = static_cast<std::uint8_t>(bin);
    }
    if (is_first()) memory.count = filled.size();
    block.sync();
    return memory.count;
  }

  CONVOY_DEVICE void subtract_all(const Sum* total, const Sum* cells, int count, int width,
                                  Sum* rest) const {
    for (const int column : split(width)) {
      Sum sum = total[column];
      for (int cell = 0; cell < count; ++cell) sum -= cells[cell * width + column];
      rest[column] = sum;
    }
  }

  CONVOY_DEVICE void mark_sides(const std::uint8_t* order, int count, int first_left, int last_left,
                                Candidate& result) const {
    BinSet* const sides = block.shared<SearchMemory>().sides;
    const int side = block.thread() / 8;
    const int word = block.thread() % 8;
    if (side < 2) sides[side].bits[word] = 0;
    block.sync();
    for (const int at : split(count))
      block.atomic_or(sides[at >= first_left && at <= last_left ? 0 : 1].bits[order[at] / 32],
                      1U << order[at] % 32);
    block.sync();
    if (side < 2) (side == 0 ? result.left : result.right).bits[word] = sides[side].bits[word];
  }

  /// Where the threads outnumber the columns, each takes a segment of a column.
  template <class CellAt>
  CONVOY_DEVICE void run_sums(int count, int width, bool is_running, CellAt cell_at,
                              Sum* sums) const {
    constexpr int ahead = 8;  // Loads in flight: a store between two would make the second wait.
    Sum* const partial_sums = block.shared<SearchMemory>().partial_sums;
    const int segments = width < block.threads() ? block.threads() / width : 1;
    const int length = (count + segments - 1) / segments;
    const auto for_each_in_segment = [&](int item, auto visit) {
      const int end = (item / width + 1) * length < count ? (item / width + 1) * length : count;
      for (int first = item / width * length; first < end; first += ahead) {
        Sum values[ahead];
        CONVOY_UNROLL
        for (int i = 0; i < ahead; ++i)
          values[i] = first + i < end ? cell_at(first + i)[item % width] : 0;
        CONVOY_UNROLL
        for (int i = 0; i < ahead; ++i) {
          if (first + i < end) visit(first + i, values[i]);
        }
      }
    };
    if (is_running && block.thread() < (segments - 1) * width) {
      Sum sum = 0;
      for_each_in_segment(block.thread(), [&](int, Sum value) { sum += value; });
      partial_sums[block.thread()] = sum;
    }
    block.sync();
    for (const int item : split(segments * width)) {
      Sum sum = 0;
      for (int before = item - width; is_running && before >= 0; before -= width)
        sum += partial_sums[before];
      for_each_in_segment(item, [&](int at, Sum value) {
        sum = is_running ? sum + value : value;
        sums[at * width + item % width] = sum;
      });
    }
  }
};

}  // namespace convoy::gbdt
