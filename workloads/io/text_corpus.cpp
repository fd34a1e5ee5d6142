#include "text_corpus.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <unordered_map>

#include "line_reader.hpp"

namespace convoy::io {
namespace {

constexpr std::int32_t dropped = -1;

enum class Character : std::uint8_t { letter, filler, apostrophe, other };

Character classify(std::int32_t point) {
  if (point == '\'' || point == 0x2019) return Character::apostrophe;
  const utf8proc_category_t category = utf8proc_category(point);
  if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO)
    return Character::letter;
  return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ND ? Character::filler
                                                                              : Character::other;
}

/// Composed, so that an accent is one thing however it was typed.
std::string normal_form(std::string_view word, bool keeps_case) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | (keeps_case ? 0 : UTF8PROC_CASEFOLD);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): they are flags
  const auto length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(word.data()), std::ssize(word),
                   &mapped, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> freed(mapped, std::free);
  std::string form(length < 0 ? word
                              : std::string_view(reinterpret_cast<const char*>(mapped), length));
  for (std::size_t at = 0; (at = form.find("’", at)) != std::string::npos;)
    form.erase(at, 2)[at] = '\'';
  if (form.ends_with("'s") || form.ends_with("'S")) form.resize(form.size() - 2);
  return form;
}

class Tokeniser {
 public:
  explicit Tokeniser(const TextRules& rules) : rules_(rules) {
    for (const std::string& word : rules.stop_words)
      stop_words_.push_back(normal_form(word, false));
    std::ranges::sort(stop_words_);
  }

  void split(std::string_view line, const LineReader& reader, std::vector<std::int32_t>& ids) {
    std::size_t start = 0;
    std::size_t end = 0;  // Of the word so far, which is none if they are equal.
    bool has_letter = false;
    for (std::size_t at = 0; at <= line.size();) {
      std::int32_t point = ' ';
      const auto bytes =
          at == line.size()
              ? 1
              : utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&line[at]),
                                 std::ssize(line) - static_cast<std::ptrdiff_t>(at), &point);
      if (bytes < 0 || point == 0)
        reader.fail(fmt::format("byte {} is not UTF-8 text; save the file as UTF-8", at + 1));
      const Character kind = classify(point);
      const bool is_in_word = kind == Character::letter || kind == Character::filler;
      if (is_in_word) {
        if (start == end) start = at;
        end = at + bytes;
        has_letter |= kind == Character::letter;
      } else if (kind == Character::other || end != at) {
        if (const std::int32_t id = has_letter ? id_of(line.substr(start, end - start)) : dropped;
            id != dropped)
          ids.push_back(id);
        start = end;
        has_letter = false;
      }
      at += bytes;
    }
  }

  std::vector<std::string> vocabulary;

 private:
  std::int32_t id_of(std::string_view written) {
    const auto [known, is_new] = as_written_.try_emplace(std::string(written), dropped);
    if (!is_new) return known->second;
    std::string word = normal_form(written, rules_.keeps_case);
    const auto characters =
        std::ranges::count_if(word, [](char byte) { return (byte & 0xc0) != 0x80; });
    if (characters < rules_.shortest_word ||
        std::ranges::binary_search(stop_words_, normal_form(word, false)))
      return dropped;
    const auto [numbered, is_new_word] = ids_.try_emplace(word, vocabulary.size());
    if (is_new_word) vocabulary.push_back(std::move(word));
    return known->second = numbered->second;
  }

  const TextRules& rules_;
  std::vector<std::string> stop_words_;
  std::unordered_map<std::string, std::int32_t> as_written_;
  std::unordered_map<std::string, std::int32_t> ids_;
};

}  // namespace

std::vector<std::string> english_stop_words() {
  std::istringstream words(
      // Determiners, pronouns, auxiliaries, prepositions, conjunctions, adverbs, contractions.
      "a an the this that these those each every either neither some any no all both few many much "
      "more most other another such own same "
      "i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his "
      "himself she her hers herself "
      "it its itself they them their theirs themselves one who whom whose which what "
      "be am is are was were been being have has had having do does did done doing will would "
      "shall should can cannot could may might must "
      "of in on at to for from by with without within into onto upon about above below over under "
      "between among through during before "
      "after against across along around off out up down per via "
      "and or nor but so yet if then than because as while whether although though unless until "
      "since when where why how "
      "not very too also just only even still here there now again ever never however therefore "
      "thus "
      "i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he'd he'll she'd she'll "
      "they're they've they'd they'll "
      "isn't aren't wasn't weren't hasn't haven't hadn't don't doesn't didn't won't wouldn't can't "
      "couldn't shouldn't");
  std::vector<std::string> list;
  for (std::string word; words >> word;) list.push_back(word);
  return list;
}

Corpus read_text_corpus(ByteReader& file, const TextRules& rules) {
  LineReader reader(file, LineReader::long_lines);
  Tokeniser tokeniser(rules);
  Corpus corpus{.counts = {}, .rules = rules, .is_text = true};
  auto& [rows, cols, starts, columns, values] = corpus.counts;
  std::vector<std::int32_t> ids;
  while (const auto line = reader.next()) {
    ids.clear();
    tokeniser.split(*line, reader, ids);
    std::ranges::sort(ids);
    for (std::size_t at = 0; at < ids.size(); ++at) {
      if (at == 0 || ids[at] != ids[at - 1]) {
        columns.push_back(ids[at]);
        values.push_back(0);
      }
      ++values.back();
    }
    starts.push_back(std::ssize(columns));
    ++rows;
  }
  corpus.vocabulary = std::move(tokeniser.vocabulary);
  cols = static_cast<std::int32_t>(corpus.vocabulary.size());
  return corpus;
}

}  // namespace convoy::io
