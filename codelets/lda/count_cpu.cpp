#include <algorithm>

#include "convoy/checking.hpp"
#include "lda/count_kinds.hpp"
#include "lda/counter.hpp"
#include "lda/sample_kinds.hpp"

namespace convoy::lda {
namespace {

View<const WordCell> row_of(View<const WordCell> rows, int word) {
  const RowPlace place = place_of(rows.data(), word);
  return {rows.data() + place.start, place.length};
}

void write_row(Counter& counter, View<WordCell> rows, int word, int start) {
  int end = start;
  counter.drain([&](int topic, std::int64_t count) { rows[end++] = cell_of(topic, count); });
  rows[word] = header_of({start, end - start});
}

/// The tokens of a rare word lie far from those that the documents before have brought in.
template <class Visit>
void for_each_topic(const DocumentPlace* place, View<const std::int32_t> order, const Topic* topics,
                    Visit visit) {
  const int last = order.size() - 1;
  for (int at = place[0].first_token; at < place[1].first_token; ++at) {
    __builtin_prefetch(topics + order[std::min(at + 32, last)]);
    visit(topics[order[at]]);
  }
}

/// Calls `visit(topic)` for a word's tokens in all batches.
template <class Visit>
void for_each_token(View<const std::int32_t> bounds, const Many<Read<Topic>>& topics,
                    WordRange range, int word, Visit visit) {
  for (int batch = 0; batch < topics.size(); ++batch) {
    const std::int32_t* ends = &bounds[batch * (range.words + 1) + word];
    for (const Topic topic : View(topics[batch].data() + ends[0], ends[1] - ends[0])) visit(topic);
  }
}

}  // namespace

void CountDocuments::cpu(Read<DocumentPlace> places, Read<std::int32_t> order, Read<Topic> topics,
                         Disjoint<DocumentCell> rows, Scratch<WordCell>, DocumentRange range) {
  Counter counter(range.topics);
  for (const DocumentPlace& place : places.part(range.first, 0, range.count, 1)) {
    for_each_topic(&place, order, topics.data(), [&](int topic) { counter.add(topic, 1); });
    DocumentCell* row = rows.data() + place.row;
    DocumentCell length = 0;
    counter.drain([&](int topic, std::int64_t count) {
      length += write_cells(topic, count, row + 1 + length);
    });
    finish_row(row, length);
  }
}

void CountDocumentsDensely::cpu(Read<DocumentPlace> places, Read<std::int32_t> order,
                                Read<Topic> topics, Disjoint<DenseCount> rows,
                                DocumentRange range) {
  const DenseOrder dense(range.topics);
  const std::vector<std::uint16_t> place_of_topic = dense.places();
  for (int document = range.first; document < range.first + range.count; ++document) {
    DenseCount* row = rows.data() + document * dense.size();
    std::fill_n(row, dense.size(), 0);
    for_each_topic(&places[document], order, topics.data(),
                   [&](int topic) { ++row[place_of_topic[topic]]; });
  }
}

void CountWords::cpu(Read<std::int32_t> bounds, Many<Read<Topic>> topics, Read<std::int32_t> slots,
                     Write<WordCell> rows, WordRange range) {
  leave_unset(rows);
  Counter counter(range.topics);
  std::vector<std::int64_t> tallies;
  for (int word = 0; word < range.words; ++word) {
    const int start = range.words + slots[word];
    // A word that may have most topics is quicker to list by looking at them all.
    if (slots[word + 1] - slots[word] < range.topics) {
      for_each_token(bounds, topics, range, word, [&](Topic topic) { counter.add(topic, 1); });
      write_row(counter, rows, word, start);
      continue;
    }
    tallies.resize(range.topics);
    for_each_token(bounds, topics, range, word, [&](Topic topic) { ++tallies[topic]; });
    WordCell* cells = rows.data() + start;
    int length = 0;
    for (int topic = 0; topic < range.topics; ++topic) {
      const WordCell count = std::exchange(tallies[topic], 0);
      cells[length] = cell_of(topic, count);
      length += count != 0 ? 1 : 0;
    }
    rows[word] = header_of({start, length});
  }
}

void AddRows::cpu(Read<WordCell> one, Read<WordCell> other, Read<std::int32_t> slots,
                  Write<WordCell> sum, int topics) {
  leave_unset(sum);
  Counter counter(topics);
  const int words = slots.size() - 1;
  for (int word = 0; word < words; ++word) {
    for (const View<const WordCell> row : {row_of(one, word), row_of(other, word)}) {
      for (const WordCell cell : row) counter.add(topic_of(cell), count_of(cell));
    }
    write_row(counter, sum, word, words + slots[word]);
  }
}

void JoinTopics::cpu(Many<Read<Topic>> slices, Write<Topic> whole) {
  Topic* next = whole.data();
  for (const Read<Topic> slice : slices) next = std::copy_n(slice.data(), slice.size(), next);
}

void GatherTopics::cpu(Read<std::int32_t> bounds, Many<Read<Topic>> topics,
                       Read<std::int32_t> starts, Disjoint<Topic> gathered, WordRange range,
                       int first) {
  for (int word = 0; word < range.words; ++word) {
    Topic* next = gathered.data() + starts[first + word];
    for_each_token(bounds, topics, range, word, [&](Topic topic) { *next++ = topic; });
  }
}

void TallyWords::cpu(Read<std::int32_t> bounds, Many<Read<Topic>> topics,
                     Disjoint<std::int32_t> tallies, WordRange range, int first) {
  for (int word = 0; word < range.words; ++word) {
    std::int32_t* counts = &tallies[first + word * range.topics];
    std::fill_n(counts, range.topics, 0);
    for_each_token(bounds, topics, range, word, [&](Topic topic) { ++counts[topic]; });
  }
}

void ListWords::cpu(Read<std::int32_t> tallies, Write<WordCell> rows, WordRange range, int first) {
  leave_unset(rows);
  for (int word = 0; word < range.words; ++word) {
    const int start = range.words + word * range.topics;
    int length = 0;
    for (int topic = 0; topic < range.topics; ++topic) {
      if (const WordCell count = tallies[first + word * range.topics + topic]; count != 0)
        rows[start + length++] = cell_of(topic, count);
    }
    rows[word] = header_of({start, length});
  }
}

void ClearTotals::cpu(Write<std::int64_t> totals) { std::ranges::fill(totals, 0); }

void SumTopics::cpu(Read<WordCell> rows, Reduce<std::int64_t> totals, int words) {
  for (int word = 0; word < words; ++word) {
    for (const WordCell cell : row_of(rows, word)) totals[topic_of(cell)] += count_of(cell);
  }
}

void SumDocuments::cpu(Read<DocumentPlace> places, Read<DocumentCell> rows, Read<double> alpha,
                       Reduce<std::int64_t> sums, DocumentRange range, Statistic statistic) {
  for (const DocumentPlace& place : places.part(range.first, 0, range.count, 1)) {
    add_terms(rows.data() + place.row, 0, 1, alpha.data(), statistic,
              [&](int topic, std::int64_t term) { sums[topic] += term; });
  }
}

void AddProportions::cpu(Read<DocumentPlace> places, Read<DocumentCell> rows, Read<double> alpha,
                         Disjoint<float> proportions, Averaging work) {
  for (int at = 0; at < work.documents.count; ++at) {
    const double weight = weight_of(places, work, at);
    float* const list = &proportions[(work.first_list + at) * alpha.size()];
    if (work.is_first)
      std::ranges::transform(alpha, list,
                             [&](double prior) { return static_cast<float>(weight * prior); });
    for_each_count(&rows[static_cast<int>(places[work.documents.first + at].row)], 0, 1,
                   [&](int topic, std::int64_t count) {
                     list[topic] +=
                         static_cast<float>(weight * static_cast<double>(count) / work.samples);
                   });
  }
}

void SumWords::cpu(Read<WordCell> rows, Reduce<std::int64_t> sums, int words, double beta) {
  constexpr int tabled = 32;
  std::int64_t terms[tabled] = {};
  for (int count = 1; count < tabled; ++count)
    terms[count] = statistic_of(Statistic::log_gamma, beta, count);
  for (int word = 0; word < words; ++word) {
    for (const WordCell cell : row_of(rows, word)) {
      const std::int64_t count = count_of(cell);
      sums[topic_of(cell)] +=
          count < tabled ? terms[count] : statistic_of(Statistic::log_gamma, beta, count);
    }
  }
}

}  // namespace convoy::lda
