// A row's topics are counted without sorting them. Where each topic can have a counter in shared
// memory, one pass fills those. Otherwise a bitmap of the topics that are present gives each its
// place in the row, and a second pass adds the tokens there.
#pragma once

#include "convoy/block_scan.hpp"
#include "convoy/hardware.hpp"
#include "lda/count_kinds.hpp"

namespace convoy::lda {

struct Marks {
  static constexpr int window = 16384;  // The topics that are marked at a time.
  static constexpr int words = window / 32;
  unsigned bits[words];
  int before[words + 1];
};

union WarpMemory {
  unsigned counters[RowCounting::counters_of_warp];
  Marks marks;
};

/// A warp, or the whole block.
struct Team {
  Block block;
  bool is_block;

  CONVOY_DEVICE int member() const { return is_block ? block.thread() : block.lane(); }
  CONVOY_DEVICE Block::Strided split(int first, int end) const {
    return {first + member(), is_block ? block.threads() : Block::warp_size, end};
  }
  CONVOY_DEVICE bool is_first_warp() const { return !is_block || block.warp() == 0; }
  CONVOY_DEVICE void sync() const { is_block ? block.sync() : block.sync_warp(); }
  CONVOY_DEVICE int size() const { return is_block ? Counting::threads : Block::warp_size; }

  CONVOY_DEVICE Marks& marks() const {
    return block.shared<WarpMemory[Counting::warps]>()[is_block ? 0 : block.warp()].marks;
  }
  CONVOY_DEVICE int max_counters() const {
    return (is_block ? Counting::warps : 1) * RowCounting::counters_of_warp;
  }
  CONVOY_DEVICE unsigned* counters() const {
    return block.shared<unsigned[Counting::warps * RowCounting::counters_of_warp]>() +
           (is_block ? 0 : block.warp() * RowCounting::counters_of_warp);
  }

  /// Calls `visit(topic)` for this member's share, which it loads 16 bytes at a time.
  template <class Visit>
  CONVOY_DEVICE void for_each_topic(const Topic* topics, int count, Visit visit) const {
    constexpr int in_vector = 16 / sizeof(Topic);
    const auto to_edge =
        static_cast<int>(-reinterpret_cast<std::uintptr_t>(topics) % 16 / sizeof(Topic));
    const int head = count < 2 * size() ? count : to_edge;
    const int vectors = (count - head) / in_vector;
    for (int at = member(); at < head; at += size()) visit(topics[at]);
    for (int at = member(); at < vectors; at += size()) {
      std::uint32_t pairs[in_vector / 2];
      hardware::load_16_bytes(pairs, topics + head + at * in_vector);
      CONVOY_UNROLL
      for (const std::uint32_t pair : pairs) {
        visit(static_cast<int>(pair & 0xffffU));
        visit(static_cast<int>(pair >> 16U));
      }
    }
    if (const int at = head + vectors * in_vector + member(); at < count) visit(topics[at]);
  }
};

CONVOY_DEVICE inline void add_to(Block block, std::int64_t& sum, std::int64_t amount) {
  block.atomic_add(reinterpret_cast<unsigned long long&>(sum), amount);
}
CONVOY_DEVICE inline void add_to(Block block, DocumentCell& sum, DocumentCell amount) {
  block.atomic_add(sum, amount);
}

/// In these three, `for_each(visit)` calls `visit(topic)` for this member's share of the tokens.
template <class ForEach>
CONVOY_DEVICE void fill_counters(Team team, int topics, ForEach for_each) {
  unsigned* counters = team.counters();
  for (int topic = team.member(); topic < topics; topic += team.size()) counters[topic] = 0;
  team.sync();
  for_each([&](int topic) { team.block.atomic_add(counters[topic], 1); });
  team.sync();
}

/// Returns the row's length to the team's first warp, as the next does.
template <class Cell, class ForEach>
CONVOY_DEVICE int count_densely(Team team, int topics, View<Cell> row, ForEach for_each) {
  fill_counters(team, topics, for_each);
  Compaction kept{Warp(team.block)};
  for (int done = 0; team.is_first_warp() && done < topics; done += Block::warp_size) {
    const int topic = done + team.block.lane();
    const Cell count = topic < topics ? team.counters()[topic] : 0;
    const int place = kept.add(count != 0);
    if (count != 0) row[place] = cell_of(topic, count);
  }
  return kept.size();
}

/// Its `visit` may also be given an amount.
template <class Cell, class ForEach>
CONVOY_DEVICE int count_sparsely(Team team, int topics, View<Cell> row, ForEach for_each) {
  using hardware::count_bits;
  const Block block = team.block;
  Marks& marks = team.marks();
  int length = 0;
  for (int first = 0; first < topics; first += Marks::window) {
    const int words = topics - first < Marks::window ? (topics - first + 31) / 32 : Marks::words;
    const auto is_inside = [&](unsigned offset) { return offset < Marks::window; };
    for (const int word : team.split(0, words)) marks.bits[word] = 0;
    team.sync();
    for_each([&](int topic, Cell = 1) {
      if (is_inside(topic - first))
        block.atomic_or(marks.bits[(topic - first) / 32], 1U << topic % 32);
    });
    team.sync();
    RunningSum<int> places(Warp(block), length);
    for (int done = 0; team.is_first_warp() && done < words; done += Block::warp_size) {
      const int word = done + block.lane();
      const int before = places.add(word < words ? count_bits(marks.bits[word]) : 0);
      if (word < words) marks.before[word] = before;
      if (word == words - 1) marks.before[words] = places.total();
    }
    team.sync();
    for (const int word : team.split(0, words)) {
      int at = marks.before[word];
      for (unsigned bits = marks.bits[word]; bits != 0; bits &= bits - 1)
        row[at++] = first + 32 * word + hardware::lowest_bit(bits);
    }
    length = marks.before[words];
    team.sync();
    for_each([&](int topic, Cell amount = 1) {
      if (!is_inside(topic - first)) return;
      const int word = (topic - first) / 32;
      add_to(block,
             row[marks.before[word] + count_bits(marks.bits[word] & ((1U << topic % 32) - 1))],
             cell_of(0, amount));
    });
    team.sync();
  }
  return length;
}

/// The row has at most `room` cells, and a pass over all the topics would not repay a few.
template <class Cell, class ForEach>
CONVOY_DEVICE int count_row(Team team, int topics, int room, bool fits_counters, View<Cell> row,
                            ForEach for_each) {
  return fits_counters && topics <= team.max_counters() && room >= topics / 16
             ? count_densely(team, topics, row, for_each)
             : count_sparsely(team, topics, row, for_each);
}

template <class T>
CONVOY_DEVICE View<T> from(View<T> all, std::int64_t first) {
  return {all.data() + first, all.size() - static_cast<int>(first)};
}

/// Calls `visit(cell)` for this member's share of a word's row.
template <class Visit>
CONVOY_DEVICE void for_each_cell(Team team, View<const WordCell> rows, int word, Visit visit) {
  const RowPlace place = place_of(rows.data(), word);
  for (const int at : team.split(place.start, place.start + place.length)) visit(rows[at]);
}

CONVOY_DEVICE inline int row_of_warp(Block block) {
  return block.index() * Counting::warps + block.warp();
}

/// For one word's tokens in all batches, where `bounds` is as for CountWords.
CONVOY_DEVICE inline auto tokens_of_word(Team team, View<const std::int32_t> bounds,
                                         const Many<Read<Topic>>& topics, int words, int word) {
  return [=, &topics](auto visit) {
    for (int batch = 0; batch < topics.size(); ++batch) {
      const int begin = bounds[batch * (words + 1) + word];
      team.for_each_topic(topics[batch].data() + begin,
                          bounds[batch * (words + 1) + word + 1] - begin, visit);
    }
  };
}

CONVOY_DEVICE void CountDocuments::cuda(Block block, Read<DocumentPlace> places,
                                        Read<std::int32_t> order, Read<Topic> topics,
                                        Disjoint<DocumentCell> rows, Scratch<WordCell> scratch,
                                        DocumentRange range) {
  const Team team{block, range.count == 1};
  const int index = team.is_block ? 0 : row_of_warp(block);
  if (index >= range.count) return;
  const DocumentPlace place = places[range.first + index];
  const int end = places[range.first + index + 1].first_token;
  const auto for_each = [&](auto visit) {
    // Each topic takes two dependent loads, so several go at once.
    constexpr int at_once = 4;
    for (int first = place.first_token + team.member(); first < end;
         first += at_once * team.size()) {
      int loaded[at_once];
      CONVOY_UNROLL
      for (int i = 0; i < at_once; ++i)
        loaded[i] = first + i * team.size() < end ? order[first + i * team.size()] : -1;
      CONVOY_UNROLL
      for (int& token : loaded) token = token >= 0 ? topics[token] : -1;
      CONVOY_UNROLL
      for (const int topic : loaded) {
        if (topic >= 0) visit(topic);
      }
    }
  };
  const View<DocumentCell> cells = from<DocumentCell>(rows, place.row + 1);
  int length = 0;
  if (scratch.size() == 0) {
    length = count_row(team, range.topics, end - place.first_token, true, cells, for_each);
  } else {
    const int wide_cells = count_sparsely<WordCell>(team, range.topics, scratch, for_each);
    for (int at = 0; at < wide_cells && team.member() == 0; ++at)
      length += write_cells(topic_of(scratch[at]), count_of(scratch[at]), &cells[length]);
  }
  if (team.member() == 0) finish_row(&rows[static_cast<int>(place.row)], length);
}

CONVOY_DEVICE void CountWords::cuda(Block block, Read<std::int32_t> bounds,
                                    Many<Read<Topic>> topics, Read<std::int32_t> slots,
                                    Write<WordCell> rows, WordRange range) {
  const Team team{block, range.has_long_words()};
  const int word = team.is_block ? block.index() : row_of_warp(block);
  if (word >= range.words) return;
  const int start = range.words + slots[word];
  const int length = count_row(team, range.topics, slots[word + 1] - slots[word],
                               range.tokens <= UINT32_MAX, from<WordCell>(rows, start),
                               tokens_of_word(team, bounds, topics, range.words, word));
  if (team.member() == 0) rows[word] = header_of({start, length});
}

CONVOY_DEVICE void AddRows::cuda(Block block, Read<WordCell> one, Read<WordCell> other,
                                 Read<std::int32_t> slots, Write<WordCell> sum, int topics) {
  const Team team{block, false};
  const int words = slots.size() - 1;
  const int word = row_of_warp(block);
  if (word >= words) return;
  const int start = words + slots[word];
  const int length = count_sparsely(team, topics, from<WordCell>(sum, start), [&](auto visit) {
    const auto add = [&](WordCell cell) { visit(topic_of(cell), count_of(cell)); };
    for_each_cell(team, one, word, add);
    for_each_cell(team, other, word, add);
  });
  if (team.member() == 0) sum[word] = header_of({start, length});
}

CONVOY_DEVICE void JoinTopics::cuda(Block block, Many<Read<Topic>> slices, Write<Topic> whole) {
  int first = 0;
  for (const Read<Topic> slice : slices) {
    for (const int at : block.split_across_blocks(slice.size())) whole[first + at] = slice[at];
    first += slice.size();
  }
}

CONVOY_DEVICE void GatherTopics::cuda(Block block, Read<std::int32_t> bounds,
                                      Many<Read<Topic>> topics, Read<std::int32_t> starts,
                                      Disjoint<Topic> gathered, WordRange range, int first) {
  const Team team{block, range.has_long_words()};
  const int word = team.is_block ? block.index() : row_of_warp(block);
  if (word >= range.words) return;
  int next = starts[first + word];
  for (int batch = 0; batch < topics.size(); ++batch) {
    const Read<Topic> of_batch = topics[batch];
    const int begin = bounds[batch * (range.words + 1) + word];
    const int length = bounds[batch * (range.words + 1) + word + 1] - begin;
    for (const int at : team.split(0, length)) gathered[next + at] = of_batch[begin + at];
    next += length;
  }
}

CONVOY_DEVICE void TallyWords::cuda(Block block, Read<std::int32_t> bounds,
                                    Many<Read<Topic>> topics, Disjoint<std::int32_t> tallies,
                                    WordRange range, int first) {
  const Team team{block, true};
  const int row = first + block.index() * range.topics;
  const auto for_each = tokens_of_word(team, bounds, topics, range.words, block.index());
  const bool is_shared = range.topics <= team.max_counters();
  if (is_shared) fill_counters(team, range.topics, for_each);
  for (const int topic : block.split(range.topics))
    tallies[row + topic] = is_shared ? static_cast<std::int32_t>(team.counters()[topic]) : 0;
  if (is_shared) return;
  block.sync();
  for_each([&](int topic) { block.atomic_add(tallies[row + topic], 1); });
}

CONVOY_DEVICE void ListWords::cuda(Block block, Read<std::int32_t> tallies, Write<WordCell> rows,
                                   WordRange range, int first) {
  const int word = row_of_warp(block);
  if (word >= range.words) return;
  const int start = range.words + word * range.topics;
  Compaction kept{Warp(block)};
  for (int done = 0; done < range.topics; done += Block::warp_size) {
    const int topic = done + block.lane();
    const WordCell count = topic < range.topics ? tallies[first + word * range.topics + topic] : 0;
    const int place = kept.add(count != 0);
    if (count != 0) rows[start + place] = cell_of(topic, count);
  }
  if (block.lane() == 0) rows[word] = header_of({start, kept.size()});
}

CONVOY_DEVICE void ClearTotals::cuda(Block block, Write<std::int64_t> totals) {
  for (const int at : block.split(totals.size())) totals[at] = 0;
}

CONVOY_DEVICE void SumTopics::cuda(Block block, Read<WordCell> rows, Reduce<std::int64_t> totals,
                                   int words) {
  if (row_of_warp(block) >= words) return;
  for_each_cell({block, false}, rows, row_of_warp(block),
                [&](WordCell cell) { add_to(block, totals[topic_of(cell)], count_of(cell)); });
}

CONVOY_DEVICE void SumDocuments::cuda(Block block, Read<DocumentPlace> places,
                                      Read<DocumentCell> rows, Read<double> alpha,
                                      Reduce<std::int64_t> sums, DocumentRange range,
                                      Statistic statistic) {
  if (row_of_warp(block) >= range.count) return;
  add_terms(rows.data() + places[range.first + row_of_warp(block)].row, block.lane(),
            Block::warp_size, alpha.data(), statistic,
            [&](int topic, std::int64_t term) { add_to(block, sums[topic], term); });
}

CONVOY_DEVICE void SumWords::cuda(Block block, Read<WordCell> rows, Reduce<std::int64_t> sums,
                                  int words, double beta) {
  if (row_of_warp(block) >= words) return;
  for_each_cell({block, false}, rows, row_of_warp(block), [&](WordCell cell) {
    add_to(block, sums[topic_of(cell)], statistic_of(Statistic::log_gamma, beta, count_of(cell)));
  });
}

}  // namespace convoy::lda
