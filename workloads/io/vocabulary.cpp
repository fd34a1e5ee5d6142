// Dropping and renumbering the words of a corpus.
#include "vocabulary.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "available_memory.hpp"
#include "convoy/io/corpus_parts.hpp"
#include "tokeniser.hpp"

namespace convoy::io {
namespace {

using Counts = CsrMatrix<std::int32_t>;

/// `new_id(word)` is negative for a word to drop. Returns how many tokens those had.
template <class NewId>
std::int64_t renumber(Counts& counts, std::int32_t words, NewId new_id) {
  std::int64_t dropped = 0;
  std::int64_t kept = 0;
  std::int64_t at = 0;
  for (std::int32_t row = 0; row < counts.rows; ++row) {
    for (; at < counts.row_starts[row + 1]; ++at) {
      if (const std::int32_t id = new_id(counts.columns[at]); id < 0) {
        dropped += counts.values[at];
      } else {
        counts.columns[kept] = id;
        counts.values[kept++] = counts.values[at];
      }
    }
    counts.row_starts[row + 1] = kept;
  }
  counts.columns.resize(kept);
  counts.values.resize(kept);
  counts.cols = words;
  return dropped;
}

template <class IsCut>
void cut(Corpus& corpus, IsCut is_cut) {
  if (!corpus.is_text) {
    std::vector<std::int32_t> words;
    for (std::int32_t word = 0; word < corpus.counts.cols; ++word) {
      if (is_cut(word) || std::ranges::binary_search(corpus.cut_words, word)) words.push_back(word);
    }
    drop_words(corpus.counts, corpus.cut_words = std::move(words));
    return;
  }
  std::vector<std::int32_t> ids(corpus.counts.cols, -1);
  std::vector<std::string> kept;
  for (std::int32_t word = 0; word < corpus.counts.cols; ++word) {
    if (is_cut(word)) continue;
    ids[word] = static_cast<std::int32_t>(kept.size());
    kept.push_back(corpus.vocabulary[word]);
  }
  renumber(corpus.counts, static_cast<std::int32_t>(kept.size()),
           [&](std::int32_t word) { return ids[word]; });
  corpus.vocabulary = std::move(kept);
}

/// Gives each of `own` that has no id yet that of the first word with the same `form`.
template <class Form>
void match_by(Form form, const std::vector<std::string>& own,
              const std::vector<std::string>& vocabulary, std::vector<std::int32_t>& ids) {
  std::unordered_map<std::string, std::int32_t> by_form;
  for (std::int32_t word = 0; word < std::ssize(vocabulary); ++word)
    by_form.try_emplace(form(vocabulary[word]), word);
  for (std::size_t word = 0; word < own.size(); ++word) {
    if (ids[word] >= 0) continue;
    if (const auto found = by_form.find(form(own[word])); found != by_form.end())
      ids[word] = found->second;
  }
}

void cut_by_documents(const Team& team, Corpus& corpus, std::int64_t fewest_documents,
                      double largest_share) {
  if (fewest_documents <= 1 && largest_share >= 1) return;
  const Counts& counts = corpus.counts;
  // A few bytes of a file can state any number of words.
  if (const double bytes = 20.0 * counts.cols; bytes >= surely_available) require_available(bytes);
  std::vector<std::int64_t> documents(counts.cols);
  std::vector<std::int32_t> last_row(counts.cols, -1);  // A row may have a word several times.
  for (std::int32_t row = 0; row < counts.rows; ++row) {
    for (auto at = counts.row_starts[row]; at < counts.row_starts[row + 1]; ++at) {
      if (counts.values[at] > 0 && std::exchange(last_row[counts.columns[at]], row) != row)
        ++documents[counts.columns[at]];
    }
  }
  documents = team.sums(std::move(documents));
  const auto rows = static_cast<double>(team.sum(counts.rows));
  cut(corpus, [&](std::int32_t word) {
    return documents[word] < fewest_documents ||
           static_cast<double>(documents[word]) > largest_share * rows;
  });
}

void sort_rows(Counts& counts) {
  std::vector<std::pair<std::int32_t, std::int32_t>> cells;
  for (std::int32_t row = 0; row < counts.rows; ++row) {
    cells.clear();
    for (auto at = counts.row_starts[row]; at < counts.row_starts[row + 1]; ++at)
      cells.emplace_back(counts.columns[at], counts.values[at]);
    std::ranges::sort(cells);
    for (auto at = counts.row_starts[row]; const auto& cell : cells) {
      std::tie(counts.columns[at], counts.values[at]) = cell;
      ++at;
    }
  }
}

}  // namespace

std::vector<std::int32_t> share_words(const Team& team, std::vector<std::string>& words) {
  std::vector<std::string> all = team.distinct(words);
  std::unordered_map<std::string_view, std::int32_t> own;
  for (const std::string& word : words) own.emplace(word, own.size());
  std::vector<std::int32_t> ids(own.size());
  for (std::int32_t word = 0; word < std::ssize(all); ++word) {
    if (const auto found = own.find(all[word]); found != own.end()) ids[found->second] = word;
  }
  words = std::move(all);
  return ids;
}

void share_vocabulary(const Team& team, Corpus& part) {
  if (team.is_alone()) return;
  const std::vector<std::int32_t> ids = share_words(team, part.vocabulary);
  renumber(part.counts, static_cast<std::int32_t>(part.vocabulary.size()),
           [&](std::int32_t word) { return ids[word]; });
  sort_rows(part.counts);
}

std::int64_t drop_words(Counts& counts, std::span<const std::int32_t> words) {
  if (words.empty()) return 0;
  std::vector<bool> is_dropped(counts.cols);
  for (const std::int32_t word : words) is_dropped.at(word) = true;
  return renumber(counts, counts.cols,
                  [&](std::int32_t word) { return is_dropped[word] ? -1 : word; });
}

void cut_vocabulary(Corpus& corpus, std::int64_t fewest_documents, double largest_share) {
  cut_by_documents({}, corpus, fewest_documents, largest_share);
}

void cut_vocabulary(Runtime& runtime, Corpus& part, std::int64_t fewest_documents,
                    double largest_share) {
  const Team team(&runtime);
  team.run([&] { cut_by_documents(team, part, fewest_documents, largest_share); });
}

void cut_by_rules(Corpus& corpus) {
  const TextRules rules{.shortest_word = corpus.rules.shortest_word,
                        .stop_words = corpus.rules.stop_words};
  if (corpus.is_text || corpus.vocabulary.empty() ||
      (rules.shortest_word <= 1 && rules.stop_words.empty()))
    return;
  Tokeniser tokeniser(rules);
  cut(corpus, [&](std::int32_t word) { return tokeniser.drops(corpus.vocabulary[word]); });
}

std::int64_t match_vocabulary(Corpus& corpus, const std::vector<std::string>& vocabulary,
                              std::int32_t words) {
  if (corpus.is_text && vocabulary.empty())
    throw InputError("the documents are text, and the model has no vocabulary; train it with one");
  const std::vector<std::string> own = std::exchange(corpus.vocabulary, vocabulary);
  if (own.empty() || vocabulary.empty() || own == vocabulary)
    return renumber(corpus.counts, words,
                    [&](std::int32_t word) { return word < words ? word : -1; });
  std::vector<std::int32_t> ids(own.size(), -1);
  match_by(std::identity(), own, vocabulary, ids);
  const TextRules& rules = corpus.rules;
  if (rules.breaks == WordBreaks::unicode && std::ranges::count(ids, -1) > 0) {
    match_by([&](auto& word) { return normal_form(word, rules.breaks, rules.keeps_case); }, own,
             vocabulary, ids);
  }
  return renumber(corpus.counts, words,
                  [&](std::int32_t word) { return ids[word] < words ? ids[word] : -1; });
}

}  // namespace convoy::io
