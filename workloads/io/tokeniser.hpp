// Cuts text into words.
#pragma once

#include <unordered_map>

#include "unicode_text.hpp"

namespace convoy::io {

/// What stands between a word and the one before it, if a phrase may have that inside it.
enum class Link : std::uint8_t { none, space, of, of_the };

/// A word's number times 4, plus its link.
using Token = std::uint32_t;

inline Token token_of(std::int32_t word, Link link) { return 4U * word + static_cast<Token>(link); }
inline std::int32_t word_of(Token token) { return static_cast<std::int32_t>(token / 4); }
inline Link link_of(Token token) { return static_cast<Link>(token % 4); }

class Tokeniser {
 public:
  /// The rules must outlive it.
  explicit Tokeniser(const TextRules& rules);

  /// Appends the words of UTF-8 text. They are numbered in the order in which they first appear.
  void add_tokens(std::string_view text, std::vector<Token>& tokens);
  std::vector<std::string> take_vocabulary() { return std::move(vocabulary_); }

  /// Whether the rules leave out a word of this spelling.
  bool drops(std::string_view word);

 private:
  /// Some text in normal form, with its case folded and with it kept.
  struct Forms {
    std::string folded;
    std::string cased;
  };
  /// What lies between two word boundaries.
  struct Segment {
    Forms forms;
    bool has_letter = false;
    bool may_start_phrase = false;
    /// Known once it has stood outside a phrase.
    std::optional<std::vector<std::int32_t>> words = {};
  };
  /// The stop words and listed words that have one folded form.
  struct Entry {
    bool is_stop_word = false;
    std::vector<std::pair<std::string, const std::string*>> cased_and_listed = {};
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  template <class Value>
  using ByText = std::unordered_map<std::string, Value, Hash, std::equal_to<>>;

  void split(std::string_view text);
  void split_run(std::string_view run);
  Segment* segment_of(std::string_view written);
  Forms forms_of(std::string_view entry);
  Entry& add_entry(const Forms& forms);

  std::size_t add_entry_at(std::size_t first, std::vector<Token>& tokens);
  std::vector<std::int32_t> words_of(const Segment& segment);
  std::vector<std::int32_t> listed_parts_of(std::string_view word);
  std::optional<std::string_view> look_up(std::string_view folded, std::string_view cased) const;
  bool is_too_short(std::string_view word) const;
  void number(std::string_view word, std::vector<std::int32_t>& ids);

  const TextRules& rules_;
  WordBreaker breaker_;
  ByText<Entry> entries_;
  /// The folded forms of the entries that may span several segments, sorted.
  std::vector<std::string> phrases_;

  // ICU sees each distinct run between spaces once, since it is slower than a look-up.
  ByText<std::vector<Segment*>> runs_;
  ByText<Segment> segments_;
  Segment space_{{" ", " "}};
  std::vector<Segment*> text_;

  ByText<std::int32_t> ids_;
  std::vector<std::string> vocabulary_;
};

}  // namespace convoy::io
