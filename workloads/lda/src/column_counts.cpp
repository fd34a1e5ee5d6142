#include "column_counts.hpp"

#include <numeric>

namespace convoy::lda {

ColumnCounts::ColumnCounts(Runtime& runtime, const WordPlan& plan, const TokenLayout& layout,
                           int topics)
    : runtime_(runtime), plan_(plan), topic_count_(topics), groups_(plan.groups()) {
  const Grid& grid = plan.grid();
  const auto tokens_in = [&](int group, int row) {
    return layout.column_tokens[row].subspan(plan.first_words()[group], plan.words_in(group));
  };
  for (int group = 0; group < plan.groups(); ++group) {
    for (int row = 0; row < grid.rows; ++row) {
      const std::span tokens = tokens_in(group, row);
      const std::int64_t sum = std::accumulate(tokens.begin(), tokens.end(), std::int64_t{0});
      groups_[group].tokens += sum;
      if (row == grid.row) groups_[group].own_tokens = sum;
    }
  }

  const Partition bundles = cut_bundles();
  Offsets tally_counts;
  Offsets topic_counts;
  for (std::int64_t index = 0; index < bundles.size(); ++index) {
    const Part bundle = bundles[index];
    const bool is_frequent = bundle.begin < plan.frequent_groups();
    std::vector<std::int32_t> ends(is_frequent ? 1 : grid.rows);
    Offsets& counts = is_frequent ? tally_counts : topic_counts;
    for (auto group = static_cast<int>(bundle.begin); group < bundle.end; ++group) {
      groups_[group].bundle = static_cast<int>(counts.size() / ends.size());
      if (is_frequent)
        groups_[group].first_tally =
            std::exchange(ends[0], ends[0] + plan.words_in(group) * topics);
      for (int row = 0; !is_frequent && row < grid.rows; ++row) {
        starts_.items.push_back(ends[row]);
        for (const int tokens : tokens_in(group, row)) starts_.items.push_back(ends[row] += tokens);
      }
      starts_.end_list();
    }
    counts.insert(counts.end(), ends.begin(), ends.end());
  }
  start_pieces_ = own_pieces<std::int32_t>(runtime, "rare words", starts_.items, starts_.bounds);
  topics_ = own_pieces<Topic>(runtime, "rare words' topics", running_sums(topic_counts));
  tallies_ = own_pieces<std::int32_t>(runtime, "tallies", running_sums(tally_counts));
}

/// Alike on all ranks of the column.
Partition ColumnCounts::cut_bundles() const {
  const Units groups(plan_.groups(), [&](std::int64_t group) {
    return Load{.bytes = group < plan_.frequent_groups()
                             ? 4.0 * plan_.words_in(static_cast<int>(group)) * topic_count_
                             : 2 * static_cast<double>(groups_[group].tokens)};
  });
  const Offsets breaks{plan_.frequent_groups()};
  return Partition(groups, {.grain = Grain::coarsest, .max_bytes = 0x1p26, .breaks = breaks});
}

void ColumnCounts::share(Frequency frequency, const Collection<std::int32_t>& word_bounds,
                         std::span<const Piece<Topic>> slices) const {
  runtime_.locally([&] {
    submit_group(runtime_, [&](TaskGroup& tasks) {
      for (int group = 0; group < plan_.groups(); ++group) {
        if (plan_.frequency_of(group) == frequency)
          submit_summary(tasks, group, word_bounds[group], slices);
      }
    });
  });
  frequency == Frequency::rare ? exchange_topics() : sum_tallies();
}

void ColumnCounts::submit_summary(TaskGroup& tasks, int group, Piece<std::int32_t> word_bounds,
                                  std::span<const Piece<Topic>> slices) const {
  const int row = plan_.grid().row;
  const Group& own = groups_[group];
  const WordRange range{plan_.words_in(group), topic_count_, own.own_tokens};
  if (plan_.frequency_of(group) == Frequency::frequent) {
    tasks.submit<TallyWords>(word_bounds, slices, tallies_[own.bundle], range, own.first_tally);
  } else if (own.own_tokens > 0) {
    tasks.submit<GatherTopics>(word_bounds, slices, start_pieces_[group],
                               topics_of(own.bundle, row), range, row * (range.words + 1));
  }
}

void ColumnCounts::exchange_topics() const {
  const Grid& grid = plan_.grid();
  std::vector<Piece<Topic>> all;
  for (int row = 0; row < grid.rows; ++row) {
    for (int bundle = 0; bundle < static_cast<int>(topics_.size()) / grid.rows; ++bundle)
      all.push_back(topics_of(bundle, row));
  }
  allgather(runtime_, all, grid.ranks_of_column());
}

void ColumnCounts::sum_tallies() const {
  std::vector<Piece<std::int32_t>> tallies(tallies_.size());
  for (std::size_t bundle = 0; bundle < tallies.size(); ++bundle)
    tallies[bundle] = tallies_[bundle];
  allreduce(runtime_, tallies, Reduction::sum, plan_.grid().ranks_of_column());
}

void ColumnCounts::submit_counting(int group, Piece<std::int32_t> slots,
                                   Piece<WordCell> rows) const {
  const Group& own = groups_[group];
  const WordRange range{plan_.words_in(group), topic_count_, own.tokens};
  if (plan_.frequency_of(group) == Frequency::frequent)
    return runtime_.submit<ListWords>(tallies_[own.bundle], rows, range, own.first_tally);
  std::vector<Piece<Topic>> of_ranks(plan_.grid().rows);
  for (int row = 0; row < plan_.grid().rows; ++row) of_ranks[row] = topics_of(own.bundle, row);
  runtime_.submit<CountWords>(start_pieces_[group], of_ranks, slots, rows, range);
}

}  // namespace convoy::lda
