#include "phrases.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "convoy/over_ranks.hpp"

namespace convoy::io {
namespace {

constexpr int rounds = 2;
constexpr std::int64_t min_occurrences = 10;
constexpr double min_npmi = 0.5;

/// By Link.
constexpr std::array<std::string_view, 4> link_texts{"", " ", " of ", " of the "};

/// A word, and the token that follows it.
using Pair = std::uint64_t;

Pair pair_of(std::int32_t word, Token next) { return static_cast<Pair>(word) << 32U | next; }

struct PairCount {
  Pair pair;
  std::int64_t count;
};

std::vector<std::int64_t> count_each_word(const Team& team, const OrderedText& text) {
  std::vector<std::int64_t> counts(text.vocabulary.size());
  for (const Token token : text.tokens) {
    if (token != OrderedText::end_of_document) ++counts[word_of(token)];
  }
  return team.sums(std::move(counts));
}

/// Pairs come in rising order.
void add(std::vector<PairCount>& counts, PairCount next) {
  if (counts.empty() || counts.back().pair != next.pair) counts.push_back({next.pair, 0});
  counts.back().count += next.count;
}

/// Each rank gets the whole counts of some of the pairs.
std::vector<PairCount> count_pairs(const Team& team, const OrderedText& text,
                                   const std::vector<std::int64_t>& of_words) {
  const auto is_common = [&](Token token) { return of_words[word_of(token)] >= min_occurrences; };
  std::vector<Pair> pairs;
  for (std::size_t at = 1; at < text.tokens.size(); ++at) {
    const Token first = text.tokens[at - 1];
    const Token second = text.tokens[at];
    if (link_of(second) != Link::none && word_of(first) != word_of(second) && is_common(first) &&
        is_common(second))
      pairs.push_back(pair_of(word_of(first), second));
  }
  std::ranges::sort(pairs);
  std::vector<PairCount> counts;
  for (const Pair pair : pairs) add(counts, {pair, 1});
  if (team.is_alone()) return counts;

  const auto keeper_of = [&](const PairCount& counted) {
    return static_cast<int>((counted.pair * 0x9e3779b97f4a7c15U >> 32U) % team.size());
  };
  ByRank<PairCount> lists{.items = std::move(counts)};
  std::ranges::sort(lists.items, {}, keeper_of);
  for (int rank = 0; rank < team.size(); ++rank)
    lists.bounds.push_back(std::ranges::upper_bound(lists.items, rank, {}, keeper_of) -
                           lists.items.begin());
  team.call([&](Runtime& runtime) { lists = all_to_all(runtime, lists); });
  std::ranges::sort(lists.items, {}, &PairCount::pair);
  std::vector<PairCount> sums;
  for (const PairCount counted : lists.items) add(sums, counted);
  return sums;
}

/// Those whose normalized pointwise mutual information is high.
std::vector<std::string> close_pairs(const Team& team, const OrderedText& text) {
  const std::vector<std::int64_t> of_words = count_each_word(team, text);
  const auto tokens = static_cast<double>(std::reduce(of_words.begin(), of_words.end()));
  const auto log_share = [&](std::int64_t count) {
    return std::log(static_cast<double>(count) / tokens);
  };
  std::vector<std::string> found;
  for (const auto [pair, count] : count_pairs(team, text, of_words)) {
    const std::size_t first = pair >> 32U;
    const auto second = static_cast<Token>(pair);
    if (count < min_occurrences ||
        log_share(count) - log_share(of_words[first]) - log_share(of_words[word_of(second)]) <
            -min_npmi * log_share(count))
      continue;
    found.push_back(text.vocabulary[first]);
    found.back().append(link_texts.at(static_cast<int>(link_of(second)))) +=
        text.vocabulary[word_of(second)];
  }
  return team.join_texts(found);
}

class PhraseTable {
 public:
  /// Adds the phrases to the vocabulary.
  PhraseTable(const std::vector<std::string>& phrases, std::vector<std::string>& vocabulary) {
    vocabulary.reserve(vocabulary.size() + phrases.size());  // The keys must not move.
    std::unordered_map<std::string_view, std::int32_t> ids;
    for (const std::string& word : vocabulary) ids.emplace(word, ids.size());
    for (const std::string& phrase : phrases) {
      if (!ids.contains(phrase)) ids.emplace(vocabulary.emplace_back(phrase), ids.size());
    }
    starts_phrase_.resize(vocabulary.size());
    for (const std::string_view phrase : phrases) {
      for (const Link link : {Link::space, Link::of, Link::of_the}) {
        const std::string_view between = link_texts.at(static_cast<int>(link));
        for (auto at = phrase.find(between); at != phrase.npos; at = phrase.find(between, at + 1)) {
          const auto first = ids.find(phrase.substr(0, at));
          const auto second = ids.find(phrase.substr(at + between.size()));
          if (first == ids.end() || second == ids.end()) continue;
          starts_phrase_[first->second] = true;
          by_pair_[pair_of(first->second, token_of(second->second, link))] = ids.at(phrase);
        }
      }
    }
  }

  /// From left to right.
  void join_pairs(std::vector<Token>& tokens) const {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      Token token = tokens[at];
      if (token != OrderedText::end_of_document && starts_phrase_[word_of(token)]) {
        if (const auto found = by_pair_.find(pair_of(word_of(token), tokens[at + 1]));
            found != by_pair_.end()) {
          token = token_of(found->second, link_of(token));
          ++at;
        }
      }
      tokens[kept++] = token;
    }
    tokens.resize(kept);
  }

 private:
  std::vector<bool> starts_phrase_;
  std::unordered_map<Pair, std::int32_t> by_pair_;
};

}  // namespace

bool is_varied_prose(const Team& team, const OrderedText& text) {
  constexpr std::size_t min_words = 1000;
  std::int64_t gaps = 0;
  std::int64_t breaks = 0;
  for (std::size_t at = 1; at < text.tokens.size(); ++at) {
    if (std::max(text.tokens[at - 1], text.tokens[at]) == OrderedText::end_of_document) continue;
    ++gaps;
    breaks += link_of(text.tokens[at]) == Link::space ? 0 : 1;
  }
  // A bag of words that was written out as text has hardly any, and its neighbours mean nothing.
  return team.sum(20 * breaks - gaps) > 0 && text.vocabulary.size() >= min_words;
}

std::vector<std::string> find_phrases(const Team& team, OrderedText text) {
  std::vector<std::string> phrases;
  for (int round = 0; round < rounds; ++round) {
    PhraseTable(phrases, text.vocabulary).join_pairs(text.tokens);
    for (std::string& phrase : close_pairs(team, text)) phrases.push_back(std::move(phrase));
    std::ranges::sort(phrases);
    phrases.erase(std::unique(phrases.begin(), phrases.end()), phrases.end());
  }
  return phrases;
}

void join_phrases(const Team& team, const std::vector<std::string>& phrases, OrderedText& text) {
  if (phrases.empty()) return;
  const PhraseTable table(phrases, text.vocabulary);
  for (int round = 0; round < rounds; ++round) table.join_pairs(text.tokens);
  const std::vector<std::int64_t> counts = count_each_word(team, text);
  std::vector<std::int32_t> ids(counts.size());
  std::vector<std::string> used;
  for (std::size_t word = 0; word < counts.size(); ++word) {
    ids[word] = static_cast<std::int32_t>(used.size());
    if (counts[word] > 0) used.push_back(std::move(text.vocabulary[word]));
  }
  text.vocabulary = std::move(used);
  text.renumber(ids);
}

void OrderedText::renumber(const std::vector<std::int32_t>& ids) {
  for (Token& token : tokens) {
    if (token != end_of_document) token = token_of(ids[word_of(token)], link_of(token));
  }
}

}  // namespace convoy::io
