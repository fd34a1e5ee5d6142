#include "layout.hpp"

#include <algorithm>
#include <numeric>

#include "available_memory.hpp"
#include "huge_pages.hpp"

namespace convoy::lda {
namespace {

using Ints = std::vector<std::int32_t>;

constexpr int longest_segment = 2048;
/// Fewer tokens would not repay a block and its table.
constexpr int shortest_long_segment = 12;

/// Orders some documents' tokens by the places of their words, and lists where each went. Returns
/// where each place's tokens start.
Ints order_tokens(DocumentsView documents, std::int64_t first, std::int64_t end,
                  const WordPlan& plan, std::int32_t* listed) {
  Ints starts(documents.cols + 1UL);
  for (auto at = documents.row_starts[first]; at < documents.row_starts[end]; ++at)
    starts[plan.place_of(documents.columns[at]) + 1] += documents.values[at];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Ints next = starts;
  for (auto at = documents.row_starts[first]; at < documents.row_starts[end]; ++at) {
    const int count = documents.values[at];
    std::int32_t& token = next[plan.place_of(documents.columns[at])];
    std::iota(listed, listed + count, token);
    listed += count;
    token += count;
  }
  return starts;
}

}  // namespace

TokenLayout::TokenLayout(Runtime& runtime, DocumentsView documents,
                         const CorpusTotals& corpus_totals, const WordPlan& plan, int topics,
                         bool is_dense)
    : topics_per_document(std::min(static_cast<float>(corpus_totals.tokens) /
                                       static_cast<float>(corpus_totals.documents + 1),
                                   static_cast<float>(topics)) /
                          2),
      topics_(topics),
      is_dense_(is_dense) {
  const Grid& grid = plan.grid();
  const Ints all_starts = share_batches(runtime, documents, corpus_totals, plan);
  const Ints lengths = share_within(runtime, grid.ranks_of_row(), corpus_totals.lengths).items;
  WordStarts starts(batches());
  for (int batch = 0; batch < batches(); ++batch) {
    starts[batch] =
        std::span(all_starts).subspan(batch * (plan.own_words() + 1), plan.own_words() + 1);
    rows.bounds.push_back(rows.bounds.back() + starts[batch].back());
  }
  Offsets earlier = count_earlier_tokens(runtime, starts, plan);
  runtime.together([&] {
    place_documents(lengths);
    cut_documents(runtime, lengths);
    resize_in_huge_pages(rows.items, rows.bounds.back());
    runtime.parallel("lda_find_rows", batches(), [&](int batch) { find_rows(batch, grid); });
    cut_segments(runtime, list_segments(starts, plan, std::move(earlier)), plan.groups());
    word_bounds.items.reserve(starts.size() * (plan.own_words() + plan.groups()));
    for (int group = 0; group < plan.groups(); ++group) {
      for (const std::span<const std::int32_t> of_batch : starts) {
        const auto own = of_batch.subspan(plan.first_words()[group], plan.words_in(group) + 1);
        word_bounds.items.insert(word_bounds.items.end(), own.begin(), own.end());
      }
      word_bounds.end_list();
    }
  });
}

Cost TokenLayout::cost_of_token() const {
  return {is_dense_ ? SampleDense::flops_per_token(topics_)
                    : Sample::flops_per_token(topics_per_document),
          0};
}

/// Sampling goes word by word, and keeps returning to the rows of the batch's documents.
Offsets TokenLayout::cut_batches(const Runtime& runtime, const CorpusTotals& corpus_totals,
                                 int words) const {
  constexpr double max_bytes_per_token = 22;
  const double flops = cost_of_token().flops;
  const double dense_row = is_dense_ ? 1.0 * sizeof(DenseCount) * DenseOrder(topics_).size() : 0;
  const Units documents(std::ssize(corpus_totals.lengths), [&](std::int64_t document) {
    const auto tokens = static_cast<double>(corpus_totals.lengths[document]);
    return Load{.cost = {flops * tokens, 10 + dense_row},
                .bytes = max_bytes_per_token * (tokens + 1) + dense_row,
                .cached_bytes = is_dense_ ? dense_row : 4 + 2 * std::min<double>(tokens, topics_)};
  });
  // Each batch visits every word, and reads the frequent words' rows, which have most topics.
  const Cost overhead{0, 20.0 * words + 16.0 * std::min(words, 4096) * topics_};
  Offsets firsts =
      Partition::for_tasks(runtime, documents, {.grain = Grain::per_gpu, .overhead = overhead})
          .bounds();
  if (firsts.size() == 1) firsts.push_back(0);
  return firsts;
}

/// Each rank orders its own documents' tokens, and tells its row. Returns the batches' WordStarts.
Ints TokenLayout::share_batches(Runtime& runtime, DocumentsView documents,
                                const CorpusTotals& corpus_totals, const WordPlan& plan) {
  const Grid& grid = plan.grid();
  Ints sizes;
  Ints own_order;
  Ints slices;
  std::vector<Ints> starts;
  runtime.together([&] {
    const Offsets firsts = cut_batches(runtime, corpus_totals, documents.cols);
    const Offsets first_tokens = running_sums(corpus_totals.lengths);
    const double bytes = (4.0 + 4 * grid.columns) * static_cast<double>(corpus_totals.own_tokens);
    if (bytes >= surely_available) require_available(bytes);
    resize_in_huge_pages(own_order, corpus_totals.own_tokens);
    starts.resize(firsts.size() - 1);
    runtime.parallel("lda_order_tokens", static_cast<int>(starts.size()), [&](int batch) {
      starts[batch] = order_tokens(documents, firsts[batch], firsts[batch + 1], plan,
                                   own_order.data() + first_tokens[firsts[batch]]);
    });
    for (std::size_t batch = 0; batch < starts.size(); ++batch) {
      sizes.push_back(static_cast<std::int32_t>(firsts[batch + 1] - firsts[batch]));
      for (int column = 0; column < grid.columns; ++column)
        slices.push_back(starts[batch][plan.first_place(column + 1)] -
                         starts[batch][plan.first_place(column)]);
    }
  });
  const RankGroup row = grid.ranks_of_row();
  const ByRank<std::int32_t> all_sizes = share_within(runtime, row, std::move(sizes));
  first_documents = running_sums(all_sizes.items);
  first_own_batch = static_cast<int>(all_sizes.bounds[grid.column]);
  end_own_batch = static_cast<int>(all_sizes.bounds[grid.column + 1]);
  slice_bounds = running_sums(share_within(runtime, row, std::move(slices)).items);
  order.items = share_within(runtime, row, std::move(own_order)).items;
  for (std::size_t end = grid.columns; end < slice_bounds.size(); end += grid.columns)
    order.bounds.push_back(slice_bounds[end]);
  const auto append_starts = [&](int column, Ints& items) {
    items.reserve(starts.size() * (documents.cols + grid.columns));
    for (const Ints& of_batch : starts) {
      const std::int64_t first = plan.first_place(column);
      for (auto place = first; place <= plan.first_place(column + 1); ++place)
        items.push_back(of_batch[place] - of_batch[first]);
    }
  };
  return exchange_within<std::int32_t>(runtime, row, append_starts).items;
}

void TokenLayout::place_documents(std::span<const std::int32_t> lengths) {
  for (int batch = 0; batch < batches(); ++batch) {
    DocumentPlace next{0, 0};
    for (auto at = first_documents[batch]; at < first_documents[batch + 1]; ++at) {
      places.items.push_back(next);
      next.first_token += lengths[at];
      next.row +=
          room_for_row(std::min<std::uint32_t>(lengths[at], topics_ + lengths[at] / fullest_cell));
    }
    places.items.push_back(next);
    places.end_list();
    cell_bounds.push_back(cell_bounds.back() + next.row);
  }
}

void TokenLayout::cut_documents(const Runtime& runtime, std::span<const std::int32_t> lengths) {
  const Offsets starts = running_sums(lengths);
  const Cost of_token{0, CountDocuments::bytes_per_token};
  // The limit gives a document whose counts may overflow a cell the task to itself that it needs.
  const Partition parts = Partition::for_tasks(
      runtime, Units(starts, {.cost = of_token, .bytes = sizeof(Topic)}, {.cost = of_token}),
      {.overhead = {0, 8.0 * topics_},
       .max_bytes = sizeof(Topic) * fullest_cell,
       .breaks = first_documents});
  document_tasks.reserve(parts.size());
  int batch = 0;
  for (std::int64_t index = 0; index < parts.size(); ++index) {
    const Part part = parts[index];
    while (part.begin >= first_documents[batch + 1]) ++batch;
    document_tasks.push_back(
        {batch,
         {static_cast<std::int32_t>(part.begin - first_documents[batch]),
          static_cast<std::int32_t>(part.size()),
          static_cast<std::int32_t>(starts[part.end] - starts[part.begin]), topics_}});
  }
}

void TokenLayout::find_rows(int batch, const Grid& grid) {
  const std::span<const DocumentPlace> documents = places[batch];
  const std::span<const std::int32_t> listed = order[batch];
  const std::int64_t first = slice_bounds[batch * grid.columns + grid.column] - order.bounds[batch];
  const std::span own = std::span(rows.items).subspan(rows.bounds[batch], rows[batch].size());
  const std::uint32_t dense_row = DenseOrder(topics_).size();
  for (std::uint32_t document = 0; document + 1 < documents.size(); ++document) {
    const std::uint32_t row = is_dense_ ? document * dense_row : documents[document].row;
    for (int at = documents[document].first_token; at < documents[document + 1].first_token; ++at) {
      if (const auto token = static_cast<std::size_t>(listed[at] - first); token < own.size())
        own[token] = row;
    }
  }
}

/// Collective. For each own word, its tokens in the documents of earlier rows of the grid.
Offsets TokenLayout::count_earlier_tokens(Runtime& runtime, const WordStarts& starts,
                                          const WordPlan& plan) {
  const Grid& grid = plan.grid();
  Offsets earlier(plan.own_words());
  if (grid.rows == 1) return earlier;
  const auto count_into = [&](auto* tokens) {
    for (const std::span<const std::int32_t> of_batch : starts) {
      for (std::int64_t word = 0; word < plan.own_words(); ++word)
        tokens[word] += of_batch[word + 1] - of_batch[word];
    }
  };
  if (plan.is_fixed()) {
    // Nothing needs each rank's own numbers, of which a long column would have many.
    Offsets by_place(plan.first_place(grid.columns));
    count_into(by_place.data() + plan.first_place(grid.column));
    by_place = sum_over_earlier_ranks(runtime, std::move(by_place));
    std::copy_n(by_place.begin() + plan.first_place(grid.column), earlier.size(), earlier.begin());
    return earlier;
  }
  Ints own(plan.own_words());
  count_into(own.data());
  column_tokens = share_within(runtime, grid.ranks_of_column(), std::move(own));
  for (int row = 0; row < grid.row; ++row)
    std::ranges::transform(earlier, column_tokens[row], earlier.begin(), std::plus());
  return earlier;
}

/// Returns the first segment of each group of each batch, and the end.
Offsets TokenLayout::list_segments(const WordStarts& starts, const WordPlan& plan,
                                   Offsets occurrences) {
  Offsets firsts{0};
  for (const std::span<const std::int32_t> of_word : starts) {
    for (int group = 0; group < plan.groups(); ++group) {
      for (std::int32_t in_group = 0; in_group < plan.words_in(group); ++in_group) {
        const std::int64_t word = plan.first_words()[group] + in_group;
        for (auto first = of_word[word]; first < of_word[word + 1]; first += longest_segment) {
          const int count = std::min(longest_segment, of_word[word + 1] - first);
          segments.items.push_back({in_group, first, count, plan.id_of(word), occurrences[word]});
          occurrences[word] += count;
        }
      }
      firsts.push_back(std::ssize(segments.items));
    }
  }
  return firsts;
}

void TokenLayout::cut_segments(const Runtime& runtime, const Offsets& first_segments, int groups) {
  Offsets starts(segments.items.size() + 1);
  for (std::size_t at = 0; at < segments.items.size(); ++at)
    starts[at + 1] = starts[at] + segments.items[at].tokens;
  // A core's task starts by reading all topics' weights, and clearing tables of them.
  const Cost overhead{0, 16384 + 64.0 * topics_};
  const Partition parts = Partition::for_tasks(runtime, Units(starts, {.cost = cost_of_token()}),
                                               {.overhead = overhead, .breaks = first_segments});
  segments.bounds = parts.bounds();
  sample_tasks.reserve(parts.size());
  int list = 0;
  for (std::int64_t index = 0; index < parts.size(); ++index) {
    const Part part = parts[index];
    while (first_segments[list + 1] <= part.begin) ++list;
    const std::span own = std::span(segments.items).subspan(part.begin, part.size());
    // The dense sampler is fastest with the tokens in their order.
    const auto short_ones =
        std::stable_partition(own.begin(), own.end(), [&](const Segment& segment) {
          return !is_dense_ && segment.tokens >= shortest_long_segment;
        });
    sample_tasks.push_back({list / groups, list % groups,
                            static_cast<int>(short_ones - own.begin()),
                            static_cast<int>(starts[part.end] - starts[part.begin])});
  }
}

}  // namespace convoy::lda
