#include "earlier_model.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "lda/counter.hpp"
#include "model_file.hpp"

namespace convoy {
namespace lda {

Counts with_samples(const Counts& counts, std::int64_t from, std::int64_t to) {
  Counts scaled{counts.rows, counts.cols, {0}, {}, {}};
  for (std::int32_t word = 0; word < counts.rows; ++word) {
    // Rounding the running sum, and not each count, loses none of a rare word's tokens.
    std::int64_t sum = 0;
    std::int64_t given = 0;
    for (auto at = counts.row_starts[word]; at < counts.row_starts[word + 1]; ++at) {
      sum += counts.values[at];
      const std::int64_t due = sum / from * to + (sum % from * to + from / 2) / from;
      if (due == given) continue;
      scaled.columns.push_back(counts.columns[at]);
      scaled.values.push_back(due - std::exchange(given, due));
    }
    scaled.row_starts.push_back(std::ssize(scaled.columns));
  }
  return scaled;
}

TopicModel with_rows(Runtime& runtime, const DistributedTopicModel& model, RowRange words) {
  const ModelRows rows(runtime, model);
  TopicModel own;
  std::vector<std::int32_t> wanted(words.end - words.begin);
  std::iota(wanted.begin(), wanted.end(), words.begin);
  Counts& counts = own.counts;
  runtime.together([&] {
    own = model.part;
    const Offsets& starts = rows.row_starts();
    std::ranges::transform(starts, counts.row_starts.begin(), [&](std::int64_t start) {
      return std::clamp(start, starts[words.begin], starts[words.end]) - starts[words.begin];
    });
    counts.columns.resize(counts.row_starts.back());
    counts.values.resize(counts.row_starts.back());
  });
  rows.fetch(wanted, [&](std::size_t index, std::span<const WordCell> row) {
    const std::int64_t first = counts.row_starts[wanted[index]];
    std::ranges::transform(row, counts.columns.begin() + first, topic_of<WordCell>);
    std::ranges::transform(row, counts.values.begin() + first, count_of<WordCell>);
  });
  return own;
}

void add_earlier(const TopicModel& earlier, TopicModel& model) {
  const Counts scaled = with_samples(earlier.counts, earlier.samples, model.samples);
  Counts sum{scaled.rows, scaled.cols, {0}, {}, {}};
  Counter counter(sum.cols);
  for (std::int32_t word = 0; word < sum.rows; ++word) {
    for (const Counts* term : {&scaled, &std::as_const(model.counts)}) {
      for (auto at = term->row_starts[word]; at < term->row_starts[word + 1]; ++at)
        counter.add(term->columns[at], term->values[at]);
    }
    counter.drain([&](int topic, std::int64_t count) {
      sum.columns.push_back(topic);
      sum.values.push_back(count);
    });
    sum.row_starts.push_back(std::ssize(sum.columns));
  }
  model.counts = std::move(sum);
  model.vocabulary = earlier.vocabulary;
  model.rules = earlier.rules;
  model.cut_words = earlier.cut_words;
  model.inference = earlier.inference;
}

}  // namespace lda

void TopicModel::add_words(const std::vector<std::string>& wanted) {
  lda::check_model(*this);
  if (vocabulary.empty() || !rules.listed_words.empty()) return;
  std::unordered_set<std::string> known(vocabulary.begin(), vocabulary.end());
  for (const std::string& word : wanted) {
    if (known.insert(word).second) vocabulary.push_back(word);
  }
  counts.rows = static_cast<std::int32_t>(vocabulary.size());
  counts.row_starts.resize(vocabulary.size() + 1, std::ssize(counts.values));
}

}  // namespace convoy
