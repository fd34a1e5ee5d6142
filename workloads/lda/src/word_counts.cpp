#include "word_counts.hpp"

#include <algorithm>

#include "huge_pages.hpp"

namespace convoy::lda {
namespace {

/// Makes the sum of a matrix and some rows, which come in the order of their words.
class RowAdder {
 public:
  RowAdder(const Counts& old, std::size_t added_cells)
      : old_(old), sum_{old.rows, old.cols, {0}, {}, {}} {
    sum_.row_starts.reserve(old.row_starts.size());
    sum_.columns.reserve(old.columns.size() + added_cells);
    sum_.values.reserve(sum_.columns.capacity());
  }

  void add(std::int32_t word, std::span<const WordCell> cells) {
    sum_.row_starts.resize(word + 1UL, std::ssize(sum_.columns));
    std::int64_t at = old_.row_starts[word];
    const std::int64_t end = old_.row_starts[word + 1];
    for (const WordCell cell : cells) {
      for (; at < end && old_.columns[at] < topic_of(cell); ++at)
        push(old_.columns[at], old_.values[at]);
      push(topic_of(cell),
           count_of(cell) +
               (at < end && old_.columns[at] == topic_of(cell) ? old_.values[at++] : 0));
    }
    for (; at < end; ++at) push(old_.columns[at], old_.values[at]);
  }

  /// Every word that has counts in the old matrix must have been added.
  Counts finish() {
    sum_.row_starts.resize(old_.row_starts.size(), std::ssize(sum_.columns));
    return std::move(sum_);
  }

 private:
  void push(int topic, std::int64_t count) {
    sum_.columns.push_back(topic);
    sum_.values.push_back(count);
  }

  const Counts& old_;
  Counts sum_;
};

/// Gives each rank consecutive words, with about equally many cells.
Offsets first_words_of_ranks(const Offsets& tokens, int topics, int ranks) {
  Offsets firsts{0};
  if (ranks > 1) {
    Offsets starts(tokens.size() + 1);
    for (std::size_t word = 0; word < tokens.size(); ++word)
      starts[word + 1] = starts[word] + std::min<std::int64_t>(tokens[word], topics);
    for (int rank = 1; rank < ranks; ++rank)
      firsts.push_back(share_by_entries(starts, rank, ranks).begin);
  }
  firsts.push_back(std::ssize(tokens));
  return firsts;
}

}  // namespace

WordCounts::WordCounts(Runtime& runtime, const WordPlan& plan, const TokenLayout& layout,
                       const Offsets& tokens, int topics, const ModelRows* given)
    : runtime_(runtime),
      plan_(plan),
      topics_(topics),
      adds_to_model_(given != nullptr && !plan.is_fixed()) {
  if (given != nullptr) fetch(tokens, *given);
  if (plan.is_fixed()) return;
  runtime.together([&] {
    group_tokens_.resize(plan.groups());
    for (int group = 0; group < plan.groups(); ++group) {
      for (auto word = plan.first_words()[group]; word < plan.first_words()[group + 1]; ++word)
        group_tokens_[group] += tokens[plan.id_of(word)];
    }
    make_room(counted_, tokens);
    word_bounds_ = own_pieces<std::int32_t>(runtime, "word bounds", layout.word_bounds.items,
                                            layout.word_bounds.bounds);
    if (plan.grid().rows > 1) column_.emplace(runtime, plan, layout, topics);
    if (given == nullptr) {
      first_kept_ = first_words_of_ranks(tokens, topics, runtime.ranks());
      return;
    }
    Offsets cells = tokens;
    for (std::int32_t word = 0; word < std::ssize(cells); ++word)
      cells[word] += given->length(word);
    first_kept_ = first_words_of_ranks(cells, topics, runtime.ranks());
    for (std::size_t word = 0; word < cells.size(); ++word) cells[word] *= tokens[word] > 0 ? 1 : 0;
    make_room(sum_, cells);
  });
}

/// A word's row gets so many `cells`, or one for each topic if those are fewer.
void WordCounts::make_room(Rows& rows, const Offsets& cells) {
  ByRank<std::int32_t>& slots = rows.slots;
  for (int group = 0; group < plan_.groups(); ++group) {
    slots.items.push_back(0);
    for (auto word = plan_.first_words()[group]; word < plan_.first_words()[group + 1]; ++word) {
      const std::int64_t room = std::min<std::int64_t>(cells[plan_.id_of(word)], topics_);
      slots.items.push_back(slots.items.back() + static_cast<std::int32_t>(room));
    }
    slots.end_list();
    rows.bounds.push_back(rows.bounds.back() + plan_.words_in(group) + slots.items.back());
  }
  rows.slot_pieces = own_pieces<std::int32_t>(runtime_, "slots", slots.items, slots.bounds);
  rows.pieces = own_pieces<WordCell>(runtime_, "word counts", rows.bounds);
}

/// A word that no document has gets an empty row.
void WordCounts::fetch(const Offsets& tokens, const ModelRows& model) {
  std::vector<std::int32_t> wanted;
  Offsets places;
  runtime_.together([&] {
    const auto length_of = [&](std::int64_t word) {
      return tokens[plan_.id_of(word)] > 0 ? model.length(plan_.id_of(word)) : 0;
    };
    std::int64_t cells = 0;
    for (std::int64_t word = 0; word < plan_.own_words(); ++word) cells += 1 + length_of(word);
    resize_in_huge_pages(given_.cells, cells);
    for (int group = 0; group < plan_.groups(); ++group) {
      int next = plan_.words_in(group);
      for (int in_group = 0; in_group < plan_.words_in(group); ++in_group) {
        const std::int64_t word = plan_.first_words()[group] + in_group;
        given_.cells[given_.bounds.back() + in_group] = header_of({next, length_of(word)});
        if (length_of(word) == 0) continue;
        wanted.push_back(plan_.id_of(word));
        places.push_back(given_.bounds.back() + next);
        next += length_of(word);
      }
      given_.bounds.push_back(given_.bounds.back() + next);
    }
  });
  model.fetch(wanted, [&](std::size_t index, std::span<const WordCell> row) {
    std::ranges::copy(row, given_.cells.begin() + places[index]);
  });
  given_.pieces = own_pieces<WordCell>(runtime_, "given word counts", given_.cells, given_.bounds);
}

void WordCounts::share(Frequency frequency, std::span<const Piece<Topic>> slices) const {
  if (column_) column_->share(frequency, word_bounds_, slices);
}

void WordCounts::submit_counting(Frequency frequency, std::span<const Piece<Topic>> slices) const {
  if (plan_.is_fixed()) return;
  runtime_.locally([&] {
    for (int group = 0; group < plan_.groups(); ++group) {
      if (plan_.frequency_of(group) != frequency) continue;
      if (column_) {
        column_->submit_counting(group, counted_.slot_pieces[group], counted(group));
      } else {
        runtime_.submit<CountWords>(
            word_bounds_[group], slices, counted_.slot_pieces[group], counted(group),
            WordRange{plan_.words_in(group), topics_, group_tokens_[group]});
      }
      if (adds_to_model_)
        runtime_.submit<AddRows>(counted(group), given(group), sum_.slot_pieces[group],
                                 sum_.pieces[group], topics_);
    }
  });
}

RowRange WordCounts::kept_words() const {
  return {static_cast<std::int32_t>(first_kept_[runtime_.rank()]),
          static_cast<std::int32_t>(first_kept_[runtime_.rank() + 1])};
}

/// Collective. It leaves out the empty rows.
void WordCounts::for_each_spoken_row(const RowVisitor& visit) const {
  runtime_.locally([&] {
    for (int group = 0; group < plan_.groups(); ++group) {
      if (!speaks_for(group)) continue;
      runtime_.inspect(counted(group), [&](View<const WordCell> rows) {
        for (int word = 0; word < plan_.words_in(group); ++word) {
          const auto [start, length] = place_of(rows.data(), word);
          if (length > 0)
            visit(plan_.id_of(plan_.first_words()[group] + word), std::span(&rows[start], length));
        }
      });
    }
  });
}

/// Collective. Returns the rows that this rank keeps, each after a header of its word and length.
std::vector<WordCell> WordCounts::send_to_keepers() const {
  const auto keeper_of = [&](std::int32_t word) {
    return std::ranges::upper_bound(first_kept_, word) - first_kept_.begin() - 1;
  };
  Offsets sizes(runtime_.ranks());
  for_each_spoken_row([&](std::int32_t word, std::span<const WordCell> row) {
    sizes[keeper_of(word)] += 1 + std::ssize(row);
  });
  ByRank<WordCell> outgoing{running_sums(sizes)};
  runtime_.together([&] { outgoing.items.resize(outgoing.bounds.back()); });
  Offsets ends = outgoing.bounds;
  for_each_spoken_row([&](std::int32_t word, std::span<const WordCell> row) {
    std::int64_t& end = ends[keeper_of(word)];
    outgoing.items[end] = header_of({word, static_cast<std::int32_t>(row.size())});
    std::ranges::copy(row, outgoing.items.begin() + end + 1);
    end += 1 + std::ssize(row);
  });
  return all_to_all(runtime_, outgoing).items;
}

void WordCounts::add_to(Counts& sum) const {
  if (runtime_.ranks() == 1) {
    RowAdder adder(sum, counted_.bounds.back());
    for_each_spoken_row(
        [&](std::int32_t word, std::span<const WordCell> row) { adder.add(word, row); });
    sum = adder.finish();
    return;
  }
  const std::vector<WordCell> arrived = send_to_keepers();
  runtime_.together([&] {
    std::vector<const WordCell*> headers;
    for (std::size_t at = 0; at < arrived.size(); at += 1 + place_of(&arrived[at], 0).length)
      headers.push_back(&arrived[at]);
    std::ranges::sort(headers, {}, [](const WordCell* header) { return *header; });
    RowAdder adder(sum, arrived.size());
    for (const WordCell* header : headers) {
      const auto [word, length] = place_of(header, 0);
      adder.add(word, std::span(header + 1, length));
    }
    sum = adder.finish();
  });
}

}  // namespace convoy::lda
