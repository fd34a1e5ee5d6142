#include "text_corpus.hpp"

#include <algorithm>

#include "convoy/io/corpus_parts.hpp"
#include "vocabulary.hpp"

namespace convoy::io {
namespace {

constexpr std::size_t excerpt_bytes = 300;

Corpus count_texts(const Team& team, std::span<const std::string> texts,
                   const CorpusOptions& options) {
  TextCorpus corpus(options);
  for (const std::string& text : texts) {
    corpus.add_text(text);
    corpus.end_document();
  }
  return corpus.finish(team);
}

}  // namespace

TextCorpus::TextCorpus(const CorpusOptions& options)
    : options_(options),
      finds_phrases_(options.phrases != FindPhrases::no && options.rules.listed_words.empty() &&
                     options.rules.breaks == WordBreaks::unicode),
      keeps_order_(finds_phrases_ || !options.rules.phrases.empty()),
      tokeniser_(options.rules),
      corpus_{.counts = {}, .rules = options.rules, .is_text = true} {}

void TextCorpus::add_text(std::string_view text) {
  tokeniser_.add_tokens(text, text_.tokens);
  if (options_.keeps_excerpts) add_to_excerpt(text);
}

/// It takes a byte too many, to know that the text goes on.
void TextCorpus::add_to_excerpt(std::string_view text) {
  bool follows_space = true;
  for (const char byte : text) {
    if (excerpt_.size() > excerpt_bytes) return;
    const bool is_space = static_cast<unsigned char>(byte) <= ' ';
    if (std::exchange(follows_space, is_space) && !is_space && !excerpt_.empty()) excerpt_ += ' ';
    if (!is_space) excerpt_ += byte;
  }
}

void TextCorpus::end_document() {
  if (keeps_order_) {
    text_.tokens.push_back(OrderedText::end_of_document);
  } else {
    add_row(text_.tokens);
    text_.tokens.clear();
  }
  if (!options_.keeps_excerpts) return;
  if (excerpt_.size() > excerpt_bytes) {
    std::size_t end = excerpt_bytes;
    while (end > 0 && (excerpt_[end] & 0xc0) == 0x80) --end;
    excerpt_.replace(end, std::string::npos, "…");
  }
  corpus_.excerpts.push_back(std::exchange(excerpt_, {}));
}

void TextCorpus::add_row(std::span<Token> tokens) {
  auto& [rows, cols, starts, columns, values] = corpus_.counts;
  std::ranges::sort(tokens);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (at == 0 || word_of(tokens[at]) != word_of(tokens[at - 1])) {
      columns.push_back(word_of(tokens[at]));
      values.push_back(0);
    }
    ++values.back();
  }
  starts.push_back(std::ssize(columns));
  ++rows;
}

Corpus TextCorpus::finish(const Team& team) {
  if (!keeps_order_) {
    corpus_.vocabulary = tokeniser_.take_vocabulary();
    corpus_.counts.cols = static_cast<std::int32_t>(corpus_.vocabulary.size());
    share_vocabulary(team, corpus_);
    return std::move(corpus_);
  }
  text_.vocabulary = tokeniser_.take_vocabulary();
  if (!team.is_alone()) text_.renumber(share_words(team, text_.vocabulary));
  if (finds_phrases_ && (options_.phrases == FindPhrases::yes || is_varied_prose(team, text_)))
    corpus_.rules.phrases = find_phrases(team, text_);
  join_phrases(team, corpus_.rules.phrases, text_);
  for (auto first = text_.tokens.begin(); first != text_.tokens.end();) {
    const auto end = std::find(first, text_.tokens.end(), OrderedText::end_of_document);
    add_row({first, end});
    first = end + 1;
  }
  corpus_.vocabulary = std::move(text_.vocabulary);
  corpus_.counts.cols = static_cast<std::int32_t>(corpus_.vocabulary.size());
  return std::move(corpus_);
}

Corpus count_words(std::span<const std::string> texts, const TextRules& rules) {
  return count_texts({}, texts, {.rules = rules});
}

Corpus count_words(Runtime& runtime, std::span<const std::string> own_texts,
                   const CorpusOptions& options) {
  const Team team(&runtime);
  return team.result_of([&] { return count_texts(team, own_texts, options); });
}

}  // namespace convoy::io
