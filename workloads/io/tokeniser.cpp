#include "tokeniser.hpp"

#include <algorithm>

namespace convoy::io {
namespace {

bool is_ascii_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }
bool is_ascii_letter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }

std::string_view without_possessive(std::string_view word) {
  return word.ends_with("'s") || word.ends_with("'S") ? word.substr(0, word.size() - 2) : word;
}

/// A terminal's ESC[31m would lend its 31m to the next word.
std::string without_colour_codes(std::string_view text) {
  std::string plain(text);
  for (std::size_t at = 0; (at = plain.find("\x1b[", at)) != std::string::npos;) {
    const std::size_t last = plain.find_first_not_of("0123456789;", at + 2);
    plain.erase(at, last == std::string::npos ? last : last + 1 - at);
  }
  return plain;
}

/// Follows the text from one word to the next.
class Gap {
 public:
  Gap() = default;

  Link link() const { return link_; }

  void pass_word() { *this = Gap(Link::none, true); }
  void pass_space() { *this = Gap(touches_word_ ? Link::space : link_, false); }
  /// Anything that is no word, or is left out.
  void pass_other(std::string_view folded) {
    *this = Gap(touches_word_ && folded == "-"           ? Link::space
                : link_ == Link::space && folded == "of" ? Link::of
                : link_ == Link::of && folded == "the"   ? Link::of_the
                                                         : Link::none,
                false);
  }

 private:
  Gap(Link link, bool touches_word) : link_(link), touches_word_(touches_word) {}

  Link link_ = Link::none;
  bool touches_word_ = false;
};

}  // namespace

Tokeniser::Tokeniser(const TextRules& rules) : rules_(rules), breaker_(rules.breaks) {
  if (rules.breaks == WordBreaks::letter_runs) {
    for (const std::string& word : rules.stop_words) {
      const std::string folded = normal_form(word, rules.breaks, false);
      entries_[std::string(without_possessive(folded))].is_stop_word = true;
    }
    return;
  }
  for (const std::string& word : rules.stop_words) add_entry(forms_of(word)).is_stop_word = true;
  for (const std::string& word : rules.listed_words) {
    const Forms forms = forms_of(word);
    add_entry(forms).cased_and_listed.emplace_back(forms.cased, &word);
  }
  entries_.erase("");
  std::ranges::sort(phrases_);
  // What the entries left here was judged before all phrases were known.
  runs_.clear();
  segments_.clear();
}

/// If it has several segments, leaves them in `text_`.
Tokeniser::Forms Tokeniser::forms_of(std::string_view entry) {
  text_.clear();
  if (std::ranges::all_of(entry, is_ascii_letter))
    return {normal_form(entry, rules_.breaks, false), std::string(entry)};
  split(entry);
  Forms forms;
  for (const Segment* segment : text_) {
    forms.folded += segment->forms.folded;
    forms.cased += segment->forms.cased;
  }
  return forms;
}

Tokeniser::Entry& Tokeniser::add_entry(const Forms& forms) {
  // In scripts without spaces, where a word is cut depends on its neighbours. None is below U+0800.
  const auto is_from_0800 = [](unsigned char byte) { return byte >= 0xe0; };
  if (text_.size() > 1 || std::ranges::any_of(forms.folded, is_from_0800))
    phrases_.push_back(forms.folded);
  return entries_[forms.folded];
}

/// Fills `text_`, with one `space_` wherever there is white space between segments.
void Tokeniser::split(std::string_view text) {
  text_.clear();
  for (const char* at = text.begin(); at != text.end();) {
    const char* const end = std::find_if(at, text.end(), is_ascii_space);
    if (end != at) {
      split_run({at, end});
      if (!text_.empty() && text_.back() != &space_) text_.push_back(&space_);
    }
    at = end == text.end() ? end : end + 1;
  }
  if (!text_.empty()) text_.pop_back();
}

void Tokeniser::split_run(std::string_view run) {
  if (std::ranges::all_of(run, is_ascii_letter)) return text_.push_back(segment_of(run));
  const auto append = [&](const std::vector<Segment*>& segments) {
    for (Segment* segment : segments) {
      if (segment != &space_ || (!text_.empty() && text_.back() != &space_))
        text_.push_back(segment);
    }
  };
  if (const auto known = runs_.find(run); known != runs_.end()) return append(known->second);
  std::vector<Segment*> segments;
  for (const std::string& written : breaker_.segments(
           rules_.breaks == WordBreaks::unicode ? without_colour_codes(run) : std::string(run))) {
    Segment* const segment = segment_of(written);
    if (!segment->forms.folded.empty())
      segments.push_back(is_white_space(segment->forms.folded) ? &space_ : segment);
  }
  append(segments);
  constexpr std::size_t longest_that_recurs = 40;
  if (run.size() <= longest_that_recurs) runs_.emplace(run, std::move(segments));
}

Tokeniser::Segment* Tokeniser::segment_of(std::string_view written) {
  if (const auto known = segments_.find(written); known != segments_.end()) return &known->second;
  Segment segment{
      {normal_form(written, rules_.breaks, false), normal_form(written, rules_.breaks, true)},
      has_letter(written)};
  const auto next = std::ranges::upper_bound(phrases_, segment.forms.folded);
  segment.may_start_phrase = next != phrases_.end() && next->starts_with(segment.forms.folded);
  return &segments_.emplace(written, std::move(segment)).first->second;
}

/// The listed word of that form, or an empty one for a stop word. Of several, one in the same case
/// is best, and then one in lower case.
std::optional<std::string_view> Tokeniser::look_up(std::string_view folded,
                                                   std::string_view cased) const {
  if (const auto found = entries_.find(folded); found != entries_.end()) {
    const auto& [is_stop_word, words] = found->second;
    if (is_stop_word) return "";
    for (const std::string_view wanted : {cased, rules_.keeps_case ? cased : folded}) {
      for (const auto& [its_cased, listed] : words) {
        if (its_cased == wanted) return *listed;
      }
    }
    if (!rules_.keeps_case) return *words.front().second;
  }
  if (without_possessive(folded) == folded) return std::nullopt;
  return look_up(without_possessive(folded), without_possessive(cased));
}

/// One Chinese character is often a whole word, so it passes where two letters do.
bool Tokeniser::is_too_short(std::string_view word) const {
  const std::int64_t length = count_characters(word);
  return length < rules_.shortest_word &&
         (rules_.shortest_word > 2 || rules_.breaks != WordBreaks::unicode || !has_ideograph(word));
}

void Tokeniser::number(std::string_view word, std::vector<std::int32_t>& ids) {
  if (word.empty() || is_too_short(word)) return;
  const auto [numbered, is_new] = ids_.try_emplace(std::string(word), vocabulary_.size());
  if (is_new) vocabulary_.emplace_back(word);
  ids.push_back(numbered->second);
}

/// Adds the longest entry of several segments that starts here. Returns how many it has, or 0.
std::size_t Tokeniser::add_entry_at(std::size_t first, std::vector<Token>& tokens) {
  Forms forms = text_[first]->forms;
  std::optional<std::string_view> longest;
  std::size_t length = 0;
  for (std::size_t at = first + 1; at < text_.size(); ++at) {
    forms.folded += text_[at]->forms.folded;
    forms.cased += text_[at]->forms.cased;
    const std::string_view stem = without_possessive(forms.folded);
    const auto next = std::lower_bound(phrases_.begin(), phrases_.end(), stem);
    if (next == phrases_.end() || !next->starts_with(stem)) break;
    if (const auto word = look_up(forms.folded, forms.cased)) {
      longest = word;
      length = at + 1 - first;
    }
  }
  std::vector<std::int32_t> ids;
  if (longest) number(*longest, ids);
  for (const std::int32_t id : ids) tokens.push_back(token_of(id, Link::none));
  return length;
}

/// Most programs that make vocabularies cut l'homme and example.com in two.
std::vector<std::int32_t> Tokeniser::listed_parts_of(std::string_view word) {
  std::vector<std::int32_t> ids;
  for (std::size_t start = 0, end = 0; end < word.size(); start = end + 1) {
    end = std::min(word.find_first_of("'.,;", start), word.size());
    const std::string_view part = word.substr(start, end - start);
    if (part.size() < word.size() && count_characters(part) > 1)
      number(look_up(normal_form(part, rules_.breaks, false), part).value_or(""), ids);
  }
  return ids;
}

std::vector<std::int32_t> Tokeniser::words_of(const Segment& segment) {
  const auto& [folded, cased] = segment.forms;
  std::vector<std::int32_t> ids;
  if (const auto word = look_up(folded, cased)) {
    number(*word, ids);
    return ids;
  }
  if (!rules_.listed_words.empty()) ids = listed_parts_of(cased);
  if (ids.empty() && segment.has_letter)
    number(without_possessive(rules_.keeps_case ? cased : folded), ids);
  return ids;
}

bool Tokeniser::drops(std::string_view word) {
  const Forms forms = forms_of(word);
  const auto found = entries_.find(forms.folded);
  return is_too_short(word) || (found != entries_.end() && found->second.is_stop_word);
}

void Tokeniser::add_tokens(std::string_view text, std::vector<Token>& tokens) {
  split(text);
  Gap gap;
  for (std::size_t at = 0; at < text_.size(); ++at) {
    Segment& segment = *text_[at];
    if (&segment == &space_) {
      gap.pass_space();
      continue;
    }
    if (const std::size_t length = segment.may_start_phrase ? add_entry_at(at, tokens) : 0;
        length > 0) {
      at += length - 1;
      gap = {};
      continue;
    }
    if (!segment.words) segment.words = words_of(segment);
    if (segment.words->empty()) gap.pass_other(segment.forms.folded);
    for (const std::int32_t id : *segment.words) {
      tokens.push_back(token_of(id, gap.link()));
      gap.pass_word();
    }
  }
}

}  // namespace convoy::io
